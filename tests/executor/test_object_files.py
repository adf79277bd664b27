"""Objects from archives may be anything."""

import contextlib
import random
import subprocess

import pytest

from livecxx.executor import native
from livecxx.executor.objects import BadObject, ObjectFile
from livecxx.kernel import bundle
from support import FUZZ_ROUNDS, toolchain


def compiled(code):
    command = [toolchain() / "bin/clang", "-xc", "-c", "-fPIC", "-o", "-", "-"]
    return subprocess.check_output(command, input=code.encode())


def test_thread_locals_are_refused_and_not_misread():
    with pytest.raises(BadObject, match="thread-local"):
        ObjectFile(compiled("__thread int n; int f(void) { return n; }")).image(0)


def test_damage_is_refused_or_harmless():
    data = compiled("""int atexit(void (*)(void)), n; void g(void);
        __attribute__((constructor)) void f(void) { n = atexit(g); }""")
    assert ObjectFile(data).image(0).constructors
    rng = random.Random(3)
    for _ in range(3000 * FUZZ_ROUNDS):
        damaged = bytearray(data[: rng.choice((len(data), rng.randint(1, len(data))))])
        for _ in range(rng.randint(1, 4)):
            damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        with contextlib.suppress(BadObject):
            assert len(ObjectFile(bytes(damaged)).image(0).data) >= len(damaged)


def test_the_stated_version_of_libstdcxx_is_the_bundled_one():
    library = (bundle.ROOT / "lib/libstdc++.so.6").read_bytes()
    assert f"GLIBCXX_3.4.{native.BUNDLED_LIBSTDCXX}\0".encode() in library
    assert f"GLIBCXX_3.4.{native.BUNDLED_LIBSTDCXX + 1}\0".encode() not in library
