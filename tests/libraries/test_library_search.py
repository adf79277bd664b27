"""Where the resolver looks, when it looks, and what it remembers."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from livecxx.resolver import (
    EXHAUSTIVE,
    LibraryState,
    PathKind,
    SearchPolicy,
    Unusable,
    default_search_paths,
    strong_definition,
)


def test_the_order_of_the_default_paths(shop):
    shop.file("ld.so.conf", "/first # a comment\ninclude conf.d/*.conf\n")
    shop.file("conf.d/more.conf", "/second\ninclude ../ld.so.conf\n")
    variables = {
        "LD_LIBRARY_PATH": "/run:;relative",
        "LIBRARY_PATH": "/link",
        "CONDA_PREFIX": "/conda",
        "VIRTUAL_ENV": "/venv",
    }
    paths = default_search_paths(variables, Path("/notes"), shop.root / "ld.so.conf")
    folders = [str(path.folder) for path in paths]
    expected = "/run /notes/relative /link /conda/lib /venv/lib /first /second /usr/lib /notes"
    assert [folder for folder in folders if folder in expected.split()] == expected.split()
    assert [path.kind for path in paths] == sorted(path.kind for path in paths)


def test_system_folders_are_read_only_when_the_users_have_no_answer(shop):
    shop.shared("mine/libmine.so", ["f"])
    shop.shared("usr/libtheirs.so", ["f", "g"])
    read = set()
    resolver = shop.resolver("mine", system=["usr"], hook=lambda path: not read.add(path.name))
    assert read == set()
    assert shop.ranking(resolver, "f") == ["mine/libmine.so"]
    assert read == {"libmine.so"}
    assert shop.ranking(resolver, "g") == ["usr/libtheirs.so"]


def test_the_hook_turns_files_away(shop):
    shop.shared("lib/liba.so", ["f"])
    shop.shared("lib/libb.so", ["f"])
    resolver = shop.resolver("lib", hook=lambda path: path.name != "liba.so")
    assert shop.ranking(resolver, "f") == ["lib/libb.so"]


def test_a_batch_is_answered_together_and_handed_to_the_callback(shop):
    shop.shared("lib/liba.so", ["a"])
    shop.shared("lib/libb.so", ["b"])
    completed = []
    query = shop.resolver("lib").resolve(["a", "b", "c"], on_complete=completed.append)
    assert completed == [query]
    assert (query.library("a").name, query.library("b").name) == ("liba.so", "libb.so")
    assert query.unresolved == ["c"]


def test_one_string_is_not_taken_for_a_batch_of_letters(shop):
    with pytest.raises(TypeError, match="collection"):
        shop.resolver().resolve("deflate")


def test_a_policy_chooses_states_and_filters_symbols(shop):
    shop.shared("lib/libweak.so", "__attribute__((weak)) int f(void) { return 1; }")
    shop.shared("lib/libother.so", ["g"])
    resolver = shop.resolver("lib")
    other, weak = resolver.libraries()
    assert shop.ranking(resolver, "f", policy=SearchPolicy(symbol_filter=strong_definition)) == []
    assert (weak.state, other.state) == (LibraryState.QUERIED, LibraryState.UNLOADED)

    only_loaded = SearchPolicy(states=frozenset({LibraryState.LOADED}))
    assert shop.ranking(resolver, "f", policy=only_loaded) == []
    resolver.manager.set_loaded([weak])
    assert shop.ranking(resolver, "f", policy=only_loaded) == ["lib/libweak.so"]


def test_nothing_is_loaded_or_kept_open(shop):
    shop.shared("lib/libbomb.so", "__attribute__((constructor)) void f(void) { abort(); }")
    descriptors = len(os.listdir("/proc/self/fd"))
    assert shop.ranking(resolver := shop.resolver("lib"), "f") == ["lib/libbomb.so"]
    assert "libbomb" not in Path("/proc/self/maps").read_text()
    assert len(os.listdir("/proc/self/fd")) <= descriptors
    assert resolver.libraries()


@pytest.mark.parametrize("kind", ["user", "system", "notebook"])
def test_a_library_built_a_moment_ago_is_found(shop, kind):
    resolver = shop.resolver(**{kind: ["lib"]})
    assert shop.ranking(resolver, "f") == []
    library = shop.shared("lib/libnew.so", ["f"])
    assert shop.ranking(resolver, "f") == ["lib/libnew.so"]
    library.write_bytes(shop.shared("libnext.so", ["g"]).read_bytes())
    assert shop.ranking(resolver, "g") == ["lib/libnew.so"]
    assert shop.ranking(resolver, "f") == []
    library.unlink()
    assert shop.ranking(resolver, "g") == []


def test_a_folder_that_has_been_still_is_not_trusted_beyond_its_stamp(shop):
    library = shop.shared("usr/libf.so", ["f"])
    shop.link("usr/libblas.so", "../alternative")
    shop.link("alternative", shop.shared("old/libblas.so", ["gemm"]))
    time.sleep(2.1)  # Until then, a second change might not show in the folder's stamp.
    assert shop.ranking(shop.resolver(system=["usr"]), "gemm") == ["old/libblas.so"]
    assert shop.ranking(shop.resolver(system=["usr"], hook=lambda _: False), "gemm") == []

    (shop.root / "alternative").unlink()
    shop.link("alternative", shop.shared("new/libblas.so", ["gemm"]))
    assert shop.ranking(shop.resolver(system=["usr"]), "gemm") == ["new/libblas.so"]
    library.write_bytes(shop.shared("libnext.so", ["g"]).read_bytes())
    assert shop.ranking(shop.resolver(system=["usr"]), "g") == ["usr/libf.so"]


def test_a_new_process_with_a_warm_cache_parses_no_file(shop):
    shop.shared("lib/libf.so", ["f"])
    script = """if True:
        import sys
        from livecxx.resolver import LibraryResolver
        resolver = LibraryResolver(())
        resolver.add_search_path("lib")
        print(resolver.resolve(["f"]).library("f").name, "elftools" in sys.modules)
    """
    environment = {**os.environ, "XDG_CACHE_HOME": str(shop.root / "cache")}
    outputs = [
        subprocess.check_output([sys.executable, "-c", script], cwd=shop.root, env=environment)
        for _ in range(2)
    ]
    assert outputs == [b"libf.so True\n", b"libf.so False\n"]
    assert (shop.root / "cache/livecxx").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("kept", [0, 3, 60])
def test_a_damaged_cache_is_made_again(shop, kept):
    shop.shared("lib/libf.so", ["f"])
    shop.resolver("lib").libraries()
    (cache,) = (shop.root / "cache").iterdir()
    os.truncate(cache, kept)
    assert shop.ranking(shop.resolver("lib"), "f") == ["lib/libf.so"]
    assert cache.stat().st_size > kept


def test_a_cache_that_cannot_be_written_is_done_without(shop):
    shop.shared("lib/libf.so", ["f"])
    shop.file("cache", "a file, where the folder should be")
    assert shop.ranking(shop.resolver("lib"), "f") == ["lib/libf.so"]


def test_beside_the_notebook_only_what_others_cannot_write_is_taken(shop):
    shop.shared("notes/libmine.so", ["f"])
    shop.shared("notes/libanyones.so", ["f"]).chmod(0o666)
    shop.link("notes/liblinked.so", shop.shared("far/libfar.so", ["f"]))
    (shop.root / "far/libfar.so").chmod(0o666)
    assert shop.ranking(shop.resolver(notebook=["notes"]), "f") == ["notes/libmine.so"]
    assert len(shop.ranking(shop.resolver("notes"), "f")) == 3


def test_archives_of_the_system_are_not_searched(shop):
    shop.archive("usr/libparts.a", ["f"])
    assert shop.ranking(shop.resolver(system=["usr"]), "f") == []
    assert shop.ranking(shop.resolver(toolchain=["usr"]), "f") == ["usr/libparts.a"]


def test_a_library_under_several_names_is_one_candidate_known_by_its_soname(shop):
    shop.shared("lib/libf.so.1.2", ["f"], "-Wl,-soname,libf.so.1")
    shop.link("lib/libf.so.1", "libf.so.1.2")
    shop.link("lib/libf.so", "libf.so.1")
    shop.link("lib64", "lib")
    resolver = shop.resolver("lib64", system=["lib"])
    assert shop.ranking(resolver, "f", policy=EXHAUSTIVE) == ["lib/libf.so.1"]
    assert resolver.libraries()[0].kind is PathKind.USER


def test_a_library_is_found_by_any_of_its_names(shop):
    path = shop.shared("lib/libf.so", ["f"])
    shop.shared("lib/libbare.so.9", ["f"])
    shop.shared("lib/libbare.so.10", ["f"])
    resolver = shop.resolver("lib")
    for name in ("f", "-lf", "libf", "libf.so", "-l:libf.so", str(path)):
        assert [each.path for each in resolver.find_library(name)] == [path]
    assert resolver.find_library("bare")[0].name == "libbare.so.10"
    with pytest.raises(Unusable, match="no such library"):
        resolver.find_library("absent")


@pytest.mark.parametrize(("tags", "inherited"), [("enable", False), ("disable", True)])
def test_an_rpath_serves_indirect_dependencies_and_a_runpath_does_not(shop, tags, inherited):
    shop.shared("private/liblow.so", ["low"], "-nostdlib")
    shop.shared("private/libmid.so", ["mid"], "-nostdlib", "-Lprivate", "-llow")
    own_path = f"-Wl,--{tags}-new-dtags,-rpath,$ORIGIN/../private"
    shop.shared("lib/libtop.so", ["top"], "-nostdlib", "-Lprivate", "-lmid", own_path)
    resolver = shop.resolver("lib")
    (top,) = resolver.find_library("top")
    found = {each.name: each.library is not None for each in resolver.dependencies(top)}
    assert found == {"libmid.so": True, "liblow.so": inherited}
    assert shop.ranking(resolver, "mid") == ["private/libmid.so"]


# How libtop.so is linked to liblow.so, what LD_LIBRARY_PATH is, and the folder that then serves.
LOADER_RULES = {
    "rpath-before-variable": ("-llow -Wl,--disable-new-dtags,-rpath,$ORIGIN/../a", "b", "a"),
    "variable-before-runpath": ("-llow -Wl,--enable-new-dtags,-rpath,$ORIGIN/../a", "b", "b"),
    "relative-runpath": ("-llow -Wl,-rpath,b", "", "b"),
    "token-in-braces": ("-llow -Wl,-rpath,${ORIGIN}/../b", "", "b"),
    "longer-than-a-token": ("-llow -Wl,-rpath,$ORIGIN/../$LIBS", "", "$LIBS"),
    "needed-with-a-slash": ("b/liblow.so", "", "b"),
    "needed-with-a-token": ("stand-in.so", "", "b"),
}


@pytest.mark.parametrize("rule", LOADER_RULES)
def test_a_dependency_is_the_one_that_the_loader_takes(shop, monkeypatch, rule):
    flags, variable, expected = LOADER_RULES[rule]
    for folder in ("a", "b", "$LIBS", "lib", "lib/b"):
        shop.shared(f"{folder}/liblow.so", f'char *low(void) {{ return "{folder}"; }}', "-nostdlib")
    shop.shared("stand-in.so", ["low"], "-Wl,-soname,$ORIGIN/../b/liblow.so")
    shop.shared("lib/libtop.so", ["top"], "-nostdlib", "-La", *flags.split())
    monkeypatch.setenv("LD_LIBRARY_PATH", variable)

    script = "from ctypes import *; f = CDLL('lib/libtop.so').low; f.restype = c_char_p; print(f())"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=shop.root, text=True)
    assert loaded == f"b'{expected}'\n"
    resolver = shop.resolver("lib", notebook=["."])
    (low,) = resolver.dependencies(*resolver.find_library("top"))
    assert low.library.path == shop.root / expected / "liblow.so"


def test_what_an_underlinked_library_lacks(shop):
    shop.shared("lib/liblow.so", ["low"])
    source = """
        int low(void), lacking(void); __attribute__((weak)) int optional(void);
        int top(void) { return low() + lacking() + optional() + puts(""); }
    """
    shop.shared("lib/libtop.so", source, "-Llib", "-llow")
    resolver = shop.resolver("lib")
    assert resolver.undefined_symbols(*resolver.find_library("top")) == ["lacking"]
