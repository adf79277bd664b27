"""Each rule of the ranking, against libraries that the later rules would prefer."""

import csv
from pathlib import Path

import pytest

from livecxx.kernel import bundle
from livecxx.resolver import EXHAUSTIVE, Header, LibraryResolver


def best(shop, resolver, symbol="f", header=None, siblings=()):
    headers = header and {symbol: Header(shop.root / header, siblings)}
    return shop.ranking(resolver, symbol, headers=headers, policy=EXHAUSTIVE)[0]


def test_a_loaded_library_comes_first(shop):
    shop.shared("mine/libf.so", ["f"])
    shop.shared("usr/libloaded.so.1", ["f"])
    resolver = shop.resolver("mine", system=["usr"])
    resolver.manager.set_loaded(resolver.find_library("loaded"))
    assert best(shop, resolver) == "usr/libloaded.so.1"


def test_user_paths_come_in_their_order_and_before_the_runtime(shop):
    shop.shared("first/libzzz.so", ["f"])
    shop.shared("second/libf.so", ["f"])
    shop.shared("usr/libm.so", ["f"], "-Wl,-soname,libm.so.6")
    resolver = shop.resolver("first", variable=["second"], system=["usr"])
    expected = ["first/libzzz.so", "second/libf.so", "usr/libm.so"]
    assert shop.ranking(resolver, "f", policy=EXHAUSTIVE) == expected


def test_the_runtime_comes_before_other_libraries(shop):
    shop.shared("usr/libf.so", ["f"])
    shop.shared("usr/libm.so.6", ["f"], "-Wl,-soname,libm.so.6")
    assert best(shop, shop.resolver(system=["usr"])) == "usr/libm.so.6"


def test_a_library_that_l_can_name_beats_a_newer_one(shop):
    shop.shared("usr/libf.so.1", ["f"])
    shop.shared("usr/libf.so.2", ["f"])
    shop.link("usr/libf.so", "libf.so.1")
    assert best(shop, shop.resolver(system=["usr"])) == "usr/libf.so.1"


def test_the_prefix_of_the_header_decides_between_two_installations(shop):
    shop.shared("env/lib/libf.so", ["f"])
    shop.shared("usr/lib/arch/libf.so", ["f"])
    resolver = shop.resolver(environment=["env/lib"], system=["usr/lib/arch"])
    assert best(shop, resolver) == "env/lib/libf.so"
    assert best(shop, resolver, header="usr/include/f/f.h") == "usr/lib/arch/libf.so"


def test_the_library_that_exports_most_of_the_header_wins(shop):
    shop.shared("usr/lib/libf.so", ["f"])
    shop.shared("usr/lib/libwhole.so", ["f", "g", "h"])
    resolver = shop.resolver(system=["usr/lib"])
    chosen = best(shop, resolver, header="usr/include/f.h", siblings=("g", "h"))
    assert chosen == "usr/lib/libwhole.so"


def test_the_library_that_covers_most_of_the_batch_wins(shop):
    shop.shared("usr/libf.so", ["f"])
    shop.shared("usr/libwhole.so", ["f", "g"])
    assert shop.resolver(system=["usr"]).resolve(["f", "g"]).library("f").name == "libwhole.so"


def test_the_variant_that_builds_on_a_loaded_library_wins(shop):
    for variant in ("", "w"):
        shop.shared(f"usr/libbase{variant}.so", ["base"], f"-Wl,-soname,libbase{variant}.so")
        shop.shared(f"usr/libf{variant}.so", ["f"], "-Lusr", f"-lbase{variant}")
    resolver = shop.resolver(system=["usr"])
    assert best(shop, resolver) == "usr/libf.so"
    resolver.manager.set_loaded(resolver.find_library("basew"))
    assert best(shop, resolver) == "usr/libfw.so"


def test_a_strong_definition_beats_a_weak_one(shop):
    shop.shared("usr/libf.so", "__attribute__((weak)) int f(void) { return 1; }")
    shop.shared("usr/libstrong.so", ["f"])
    assert best(shop, shop.resolver(system=["usr"])) == "usr/libstrong.so"


def test_the_closest_name_wins(shop):
    for name in ("a", "pear", "plum", "tree"):
        shop.shared(f"usr/lib/lib{name}.so", ["pear_new"])
    resolver = shop.resolver(system=["usr/lib"])
    assert best(shop, resolver, "pear_new") == "usr/lib/libpear.so"
    assert best(shop, resolver, "pear_new", "usr/include/plum.h") == "usr/lib/libplum.so"
    assert best(shop, resolver, "pear_new", "usr/include/tree/plum.h") == "usr/lib/libtree.so"


def test_a_name_that_adds_to_the_headers_is_further_from_it(shop):
    shop.shared("usr/lib/libplum.so", ["f"])
    shop.shared("usr/lib/libtreecplum.so", ["f"])
    resolver = shop.resolver(system=["usr/lib"])
    assert best(shop, resolver, header="usr/include/cplum.h") == "usr/lib/libplum.so"


def test_the_newest_version_wins(shop):
    shop.shared("usr/libf.so.9", ["f"])
    shop.shared("usr/libf.so.10", ["f"])
    assert best(shop, shop.resolver(system=["usr"])) == "usr/libf.so.10"


def test_a_shared_object_beats_its_archive(shop):
    shop.archive("lib/libf.a", ["f"])
    shop.shared("lib/libf.so", ["f"])
    assert shop.ranking(shop.resolver("lib"), "f") == ["lib/libf.so", "lib/libf.a"]


def test_the_notebooks_folder_comes_last_unless_the_header_is_there_too(shop):
    shop.shared("notes/libf.so", ["f"])
    shop.shared("usr/lib/libother.so.1", ["f"])
    resolver = shop.resolver(system=["usr/lib"], notebook=["notes"])
    assert best(shop, resolver) == "usr/lib/libother.so.1"
    assert best(shop, resolver, header="notes/f.h") == "notes/libf.so"


@pytest.mark.parametrize("replaced", [["malloc"], ["getuid", "chown"]])
def test_an_interposer_is_no_answer_until_it_is_loaded(shop, replaced):
    shop.shared("lib/libwrapper.so", ["f", *replaced])
    resolver = shop.resolver("lib")
    assert resolver.resolve(["f"]).unresolved == ["f"]
    resolver.manager.set_loaded(resolver.find_library("wrapper"))
    assert best(shop, resolver) == "lib/libwrapper.so"


def test_one_name_of_the_c_library_does_not_make_an_interposer(shop):
    shop.shared("lib/libnet.so", ["f", "connect"])
    assert best(shop, shop.resolver("lib")) == "lib/libnet.so"


def test_the_choices_among_this_machines_libraries():
    with Path(__file__).with_name("expected.tsv").open() as file:
        rows = [row for row in csv.reader(file, delimiter="\t") if not row[0].startswith("#")]
    resolver, wrong = LibraryResolver(), {}
    for name, symbol, expected, _ in rows:
        path = next(
            folder / name for folder in bundle.include_folders() if (folder / name).exists()
        )
        chosen = resolver.resolve([symbol], headers={symbol: Header.read(path)}).library(symbol)
        if not chosen or chosen.name.partition(".")[0] not in (expected, expected + "w"):
            wrong[symbol] = chosen
    assert len(wrong) <= 0.05 * len(rows), wrong
