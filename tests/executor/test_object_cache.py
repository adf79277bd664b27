"""The cache of object code gives the right code or none."""

import os
import resource
import signal
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from livecxx.executor.cache import ObjectCache
from livecxx.kernel import Session
from livecxx.kernel.cache import path as cache_path

CODE = bytes(range(256)) * 16


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "livecxx" / "objects"


@pytest.fixture
def cache(folder):
    cache = ObjectCache(str(folder), "target")
    cache.put("key", CODE)
    assert cache.get("key") == CODE
    return cache


def test_the_key_has_all_that_the_code_depends_on():
    variants = [("a", b"x", 0), ("b", b"x", 0), ("a", b"y", 0), ("a", b"x", 2)]
    keys = {ObjectCache(None, target).key(bitcode, level) for target, bitcode, level in variants}
    assert len(keys) == len(variants)


def test_it_is_private(cache, folder):
    for path in (folder.parent, folder, folder / "key"):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077


@pytest.mark.parametrize(
    "harm",
    [
        lambda file: os.truncate(file, 0),
        lambda file: os.truncate(file, 2000),
        lambda file: file.write_bytes(file.read_bytes()[:-1] + b"?"),
        lambda file: file.chmod(0o666),
    ],
)
def test_a_harmed_file_is_a_miss_and_is_replaced(cache, folder, harm):
    harm(folder / "key")
    assert cache.get("key") is None
    cache.put("key", CODE)
    assert cache.get("key") == CODE


def test_a_file_under_another_key_is_a_miss(cache, folder):
    (folder / "key").rename(folder / "other")
    assert cache.get("other") is None


def test_a_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    cache = ObjectCache(str(tmp_path / "file" / "objects"), "target")
    cache.put("key", CODE)
    assert cache.get("key") is None


def test_a_write_that_fails_half_way_leaves_nothing(cache, folder):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 24, limits[1]))
    try:
        cache.put("large", bytes(1 << 25))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(folder) == ["key"]


def test_what_was_used_longest_ago_goes_first(folder):
    cache = ObjectCache(str(folder), "target", limit=4 * len(CODE))
    for age, key in enumerate("abc"):
        cache.put(key, CODE)
        os.utime(folder / key, (age, age))
    cache.get("a")
    cache.put("d", CODE)
    assert sorted(os.listdir(folder)) == ["a", "c", "d"]


def test_many_writers(folder):
    def use(_):
        cache = ObjectCache(str(folder), "target")
        cache.put("key", CODE)
        return cache.get("key")

    with ThreadPoolExecutor(12) as pool:
        assert set(pool.map(use, range(100))) == {CODE}


def test_a_second_session_takes_its_code_from_the_cache():
    # The number makes it a cell that no earlier run has had. It stands in the comparison, which is
    # inlined into the sort: only what was slow to build is kept.
    seed = int.from_bytes(os.urandom(3)) + (0x5B << 24)
    code = f"""
        std::vector<int> v{{0, {seed}}};
        std::stable_sort(v.begin(), v.end(), [](int a, int b) {{
            return (a ^ {seed}) < (b ^ {seed});
        }});
        v[0]
    """
    folder = cache_path() / "objects"

    def entries_with_the_seed():
        with Session() as session:
            assert str(session.execute(code)) == f"(int) {seed}"
        found = (path for path in folder.glob("?" * 64) if path.stat().st_ctime >= start)
        return {path: path.stat().st_ino for path in found if mark in path.read_bytes()}

    start, mark = time.time() - 1, seed.to_bytes(4, "little")
    first = entries_with_the_seed()
    assert first
    assert entries_with_the_seed().items() >= first.items()  # A miss would have written new files.
