"""Which files are libraries, and which of their symbols are definitions."""

import os
import random
import struct

import pytest
from elftools.elf.elffile import ELFFile

from livecxx.resolver import Binding, LibraryResolver, SymbolKind, Unusable
from support import FUZZ_ROUNDS

EVERY_KIND = """
int plain(void) { return 1; }
int variable = 2;
__thread int per_thread;
__attribute__((weak)) int weak(void) { return 3; }
static void *choose(void) { return plain; }
int indirect(void) __attribute__((ifunc("choose")));
__attribute__((visibility("protected"))) int protected(void) { return 4; }
__attribute__((visibility("hidden"))) int hidden(void) { return 5; }
static int local(void) { return 6; }
int imported(void);
int user(void) { return imported() + hidden() + local(); }
__asm__(".data; .globl unique; .type unique, @gnu_unique_object; unique: .long 7");
"""


def definitions(resolver, *names):
    candidates = resolver.resolve(names).candidates
    return {name: (c.symbol.kind, c.symbol.binding) for name in names for c in candidates[name]}


def patch(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.mark.parametrize("hash_style", ["gnu", "sysv", "both"])
def test_each_kind_of_definition_is_found_and_nothing_else(shop, hash_style):
    shop.shared("lib/libkinds.so", EVERY_KIND, f"-Wl,--hash-style={hash_style}")
    expected = {
        "plain": (SymbolKind.FUNCTION, Binding.GLOBAL),
        "variable": (SymbolKind.VARIABLE, Binding.GLOBAL),
        "per_thread": (SymbolKind.THREAD_LOCAL, Binding.GLOBAL),
        "weak": (SymbolKind.FUNCTION, Binding.WEAK),
        "indirect": (SymbolKind.INDIRECT_FUNCTION, Binding.GLOBAL),
        "protected": (SymbolKind.FUNCTION, Binding.GLOBAL),
        "unique": (SymbolKind.VARIABLE, Binding.UNIQUE),
    }
    others = ("hidden", "local", "imported", "plai", "plain2", "")
    assert definitions(shop.resolver("lib"), *expected, *others) == expected


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_only_the_default_version_counts(shop, hash_style):
    shop.file("versions", "V1 { global: retired; renewed; }; V2 { global: renewed; } V1;")
    source = """
        int a(void) { return 1; } __asm__(".symver a, retired@V1");
        int b(void) { return 2; } __asm__(".symver b, renewed@V1");
        int c(void) { return 3; } __asm__(".symver c, renewed@@V2");
    """
    shop.shared("lib/libv.so", source, f"-Wl,--version-script=versions,--hash-style={hash_style}")
    assert list(definitions(shop.resolver("lib"), "retired", "renewed", "V1")) == ["renewed"]


def test_names_with_one_hash_are_told_apart(shop):
    shop.shared("both/libboth.so", ["f_Ez", "f_FY"])
    shop.shared("one/libone.so", ["f_Ez"])
    assert list(definitions(shop.resolver("both"), "f_Ez", "f_FY")) == ["f_Ez", "f_FY"]
    assert list(definitions(shop.resolver("one"), "f_Ez", "f_FY")) == ["f_Ez"]


def test_section_headers_may_be_missing(shop):
    library = shop.shared("lib/libbare.so", ["f"])
    patch(library, 0x28, bytes(8))  # e_shoff
    patch(library, 0x3C, bytes(4))  # e_shnum and e_shstrndx
    assert shop.ranking(shop.resolver("lib"), "f") == ["lib/libbare.so"]


def test_a_linker_script_leads_to_its_inputs(shop):
    far = shop.shared("elsewhere/libfar.so.1", ["far"])
    shop.shared("lib/libnear.so.2", ["near"])
    shop.file(
        "lib/libboth.so",
        f"/* INPUT(nothing.so) */ OUTPUT_FORMAT(elf64) GROUP ( libnear.so.2 AS_NEEDED ( {far} ) )",
    )
    resolver = shop.resolver("lib")
    assert shop.ranking(resolver, "far") == ["elsewhere/libfar.so.1"]
    assert resolver.resolve(["near"]).library("near").is_linkable
    assert [each.name for each in resolver.find_library("both")] == ["libnear.so.2", "libfar.so.1"]


def test_an_archive_gives_the_member_that_defines_a_symbol(shop):
    shop.archive("lib/libparts.a", ["first"], ["second", "third"])
    archive = shop.resolver("lib").resolve(["third"]).library("third")
    assert archive.member("third") == (shop.root / "lib/libparts.a-members/1.o").read_bytes()


def test_what_cannot_be_loaded_is_skipped(shop):
    good = shop.shared("lib/libgood.so", ["f"])
    patch(shop.file("lib/libarm.so", good.read_bytes()), 18, struct.pack("<H", 183))
    patch(shop.file("lib/lib32.so", good.read_bytes()), 4, b"\1")
    shop.run("objcopy", "--only-keep-debug", good, "lib/libgood.so.debug")
    shop.link("lib/libstub.so", shop.file("lib/stubs/libstub.so", good.read_bytes()))
    shop.program("lib/libprogram.so", ["f", "main"], "-pie", "-rdynamic")
    shop.program("lib/libfixed.so", ["f", "main"], "-no-pie", "-rdynamic")
    shop.program("lib/libobject.so", ["f"], "-c")
    shop.shared("lib/libnoopen.so", ["f"], "-Wl,-z,nodlopen")
    assert shop.ranking(shop.resolver("lib", "lib/stubs"), "f") == ["lib/libgood.so"]


def test_a_library_may_have_an_interpreter(shop):
    interpreter = 'const char loader[] __attribute__((section(".interp"))) = "/lib/ld.so";'
    shop.shared("lib/librunnable.so", interpreter + "int f(void) { return 1; }")
    assert shop.ranking(shop.resolver("lib"), "f") == ["lib/librunnable.so"]


def test_odd_files_and_folders_do_not_stop_a_search(shop):
    good = shop.shared("lib/libz_good.so", ["f"]).read_bytes()
    shop.file("lib/libempty.so", b"")
    shop.file("lib/libhalf.so", good[: len(good) // 2])
    shop.file("lib/libitself.so", "INPUT(libitself.so)")
    shop.file("lib/libnoindex.a", "!<arch>\nrubbish")
    shop.file("lib/libfolder.so/file", "")
    shop.link("lib/libloop.so", "libloop.so")
    shop.link("lib/libdangling.so", "nowhere")
    shop.link("lib/libendless.so", "/dev/zero")
    shop.link("loop", "loop")
    os.mkfifo(shop.root / "lib/libfifo.so")
    (shop.root / "closed").mkdir(mode=0)
    resolver = shop.resolver("absent", "loop", "closed", "lib/libfifo.so", "lib")
    assert shop.ranking(resolver, "f") == ["lib/libz_good.so"]
    for name in ("empty", "half", "itself", "noindex", "folder", "loop", "endless", "fifo"):
        with pytest.raises(Unusable):
            resolver.find_library(name)


def mutate(data, generator):
    data = bytearray(data)
    if generator.random() < 0.1:
        return bytes(data[: generator.randrange(len(data))])
    for _ in range(generator.choice((1, 2, 8))):
        size = generator.choice((1, 2, 4, 8))
        value = generator.choice((bytes(size), b"\xff" * size, generator.randbytes(size)))
        offset = generator.randrange(len(data) // size) * size
        data[offset : offset + size] = value
    return bytes(data)


@pytest.mark.parametrize("seed", range(2 * FUZZ_ROUNDS))
def test_mutated_libraries_raise_nothing(shop, seed):
    # With no padding between segments and no symbols for debuggers, most bytes matter.
    flags = ("-s", "-nostdlib", "-lm", "-Wl,-z,noseparate-code,-z,norelro,-rpath,$ORIGIN/x")
    originals = [
        shop.shared("libgnu.so", EVERY_KIND, *flags, "-Wl,-soname,libgnu.so,--default-symver"),
        shop.shared("libsysv.so", EVERY_KIND, *flags, "-Wl,--hash-style=sysv"),
        shop.archive("libparts.a", ["plain"], ["weak"]),
        shop.file("libscript.so", f"/* text */ GROUP ( {shop.root}/libgnu.so -lsysv )"),
    ]
    generator = random.Random(seed)
    for number, original in enumerate(generator.choices(originals, (4, 4, 1, 1), k=400)):
        shop.file(f"lib/lib{number}{original.suffix}", mutate(original.read_bytes(), generator))

    resolver = shop.resolver("lib")
    found = resolver.resolve(["plain", "weak", "unique", "absent"]).candidates
    assert 100 < len(found["plain"]) < 400
    assert not found["absent"]
    assert resolver.search(["plain"])
    for library in resolver.libraries():
        try:
            library.member("plain") if library.is_archive else resolver.undefined_symbols(library)
        except Unusable as error:
            assert str(error)


def test_the_look_up_agrees_with_the_symbol_table_of_the_c_library():
    (libc,) = (each for each in LibraryResolver().libraries() if each.soname == "libc.so.6")
    with libc.path.open("rb") as file:
        elf = ELFFile(file)
        versions = elf.get_section_by_name(".gnu.version").iter_symbols()
        entries = list(
            zip(elf.get_section_by_name(".dynsym").iter_symbols(), versions, strict=True)
        )
    expected = {
        symbol.name
        for symbol, version in entries
        if isinstance(symbol["st_shndx"], int)
        and (version["ndx"] == "VER_NDX_GLOBAL" or version["ndx"] in range(2, 0x8000))
    }
    resolver = LibraryResolver(())
    resolver.manager.set_loaded([libc])
    assert set(definitions(resolver, *{symbol.name for symbol, _ in entries})) == expected
