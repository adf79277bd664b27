"""After a restart, library code that is cached is not instantiated again, and is never stale."""

import os

import pytest
from precompiling import BULK, await_headers, hurry_headers

from livecxx.kernel import Session, cache
from support import Notebook

TOTAL = "heavy::total<int>(1)"
SKIPPED = "bodies are skipped"
CUSTOMISATIONS = [
    "template <> struct heavy::Traits<int> { static constexpr long bonus = 7; };",
    "template <class T> requires(sizeof(T) == 4)\n"
    "struct heavy::Traits<T> { static constexpr long bonus = 7; };",
    "template <> constexpr long heavy::folded<int>() { return 7; }",
    "template <> long heavy::called<int>() { return 7; }",
    "namespace NAMESPACE { constexpr long by_local(Local) { return 7; } }",
    "long by_global(Global) { return 7; }",
]


def restart(run, *cells):
    """Run the cells in a blank session, and give the last one's result."""
    run("%reset")
    return [run(cell) for cell in cells][-1].result


def test_a_restart_skips_the_bodies(run, library, logged):
    cells = (library.include, TOTAL, "heavy::total<char>(2) + heavy::calls()")
    assert restart(run, *cells) == "(long) 42"
    assert SKIPPED not in logged()
    assert restart(run, *cells) == "(long) 42"
    log = logged()
    assert log.count(SKIPPED) == 2
    assert "stageILi10E" not in log


def test_so_does_a_notebook_of_one_cell(run, library, logged):
    assert [restart(run, f"{library.include}\n{TOTAL}") for _ in range(2)] == ["(long) 20"] * 2
    assert logged().count(SKIPPED) == 1


def test_so_does_the_printer_of_a_result(run, library, logged):
    cells = (library.include, "heavy::Lazy<int>()")
    assert restart(run, *cells).endswith(" 20")
    assert SKIPPED not in logged()
    assert restart(run, *cells).endswith(" 20")
    assert SKIPPED in logged()
    assert restart(run, library.include, CUSTOMISATIONS[-1], cells[-1]).endswith(" 27")


def test_other_statements_and_variables_make_no_difference(run, library, logged):
    restart(run, library.include, TOTAL)
    assert restart(run, library.include, "int n = 3;", "heavy::total<int>(n)") == "(long) 60"
    assert SKIPPED in logged()


def test_a_function_is_linked_only_when_it_is_called(run, library, logged):
    cells = (library.include, f"long f() {{ return {TOTAL}; }}", "f()")
    restart(run, *cells)
    restart(run, *cells[:2])
    assert "tiered" not in logged().rpartition(SKIPPED)[2]
    run("int unrelated() { return 1; }")
    assert run("f() + heavy::calls()").result == "(long) 21"


def test_a_variable_that_is_linked_already_stays_the_only_one(run, library):
    restart(run, library.include, TOTAL)
    cells = ("heavy::calls() = 10;", TOTAL, "heavy::calls()")
    assert restart(run, library.include, *cells) == "(long) 11"


def test_an_edited_header(run, library):
    assert restart(run, library.include, TOTAL) == "(long) 20"
    before = library.path.stat()
    library.path.write_text(library.path.read_text().replace("/* edit */ 0", "/* edit */ 5"))
    os.utime(library.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert restart(run, library.include, TOTAL) == "(long) 25"


def test_a_precompiled_header_counts_as_its_text(run, library, logged, monkeypatch):
    hurry_headers(monkeypatch)
    outer = library.path.with_suffix(".outer")
    outer.write_text(f"{library.include}\n{BULK}")
    include = f"#include <{outer.name}>"
    assert restart(run, include, TOTAL) == "(long) 20"
    await_headers(run.session)
    logged()
    assert restart(run, include, TOTAL) == "(long) 20"
    assert SKIPPED in logged()

    library.path.write_text(library.path.read_text().replace("/* edit */ 0", "/* edit */ 5"))
    restart(run, include)
    await_headers(run.session)
    logged()
    assert restart(run, include, TOTAL) == "(long) 25"
    assert "taking the precompiled header" in logged()


def test_a_header_that_comes_to_exist(run, library):
    optional = library.path.with_suffix(".optional")
    probe = f"#if __has_include(<{optional.name}>)\n#define SCALE 2\n#endif\n"
    library.path.write_text(probe + library.path.read_text())
    assert restart(run, library.include, TOTAL) == "(long) 20"
    optional.touch()
    assert restart(run, library.include, TOTAL) == "(long) 40"


def test_another_macro(run, library):
    for scale in (2, 3):
        cells = (f"#define SCALE {scale}", library.include, TOTAL)
        assert restart(run, *cells) == f"(long) {20 * scale}"


def test_two_kernels_share_the_cache_and_not_their_flags(run, library, logged):
    cells = (library.include, TOTAL, "heavy::calls()")
    with Session(flags=run.session.flags) as session:
        other = Notebook(session)
        other(library.include)
        assert restart(run, *cells) == "(long) 1"
        assert other(f"{TOTAL} + heavy::calls()").result == "(long) 21"
        assert SKIPPED in logged()
        other("%flags -DSCALE=4")
        assert restart(other, library.include, TOTAL) == "(long) 80"
        assert restart(run, library.include, TOTAL) == "(long) 20"


@pytest.mark.parametrize("way_back", ["crash", "undo"])
def test_cached_code_that_is_taken_back_is_linked_again(run, library, way_back):
    restart(run, library.include, TOTAL)
    restart(run, library.include)
    if way_back == "crash":
        run.fails(f"{TOTAL}; abort();")
    else:
        run(TOTAL)
        run("%undo")
    assert run(f"{TOTAL} + heavy::calls()").result == "(long) 21"


def test_a_type_that_is_defined_again(run, library):
    use = f"heavy::sized<S>() + {TOTAL}"
    for sizes in ((1, 2), (2, 1), (1, 3)):
        restart(run, library.include)
        for size in sizes:
            run(f"struct S {{ char c[{size}]; }};")
            assert run(use).result == f"(long) {20 + 20 * size}"


@pytest.mark.parametrize("customisation", CUSTOMISATIONS)
def test_a_customisation_before_the_use(run, library, customisation):
    customisation = customisation.replace("NAMESPACE", library.namespace)
    assert restart(run, library.include, TOTAL) == "(long) 20"
    assert restart(run, library.include, customisation, TOTAL) == "(long) 27"
    assert restart(run, library.include, customisation.replace(" 7", " 8"), TOTAL) == "(long) 28"
    assert restart(run, library.include, TOTAL) == "(long) 20"


@pytest.mark.parametrize("customisation", CUSTOMISATIONS[:4])
def test_a_specialisation_after_the_use_is_followed(run, library, logged, customisation):
    first = (library.include, "auto held = heavy::address<int>();")
    restart(run, *first)
    restart(run, *first)
    assert SKIPPED in logged()
    run(customisation)
    assert run(f"held(1) + {TOTAL} + heavy::calls()").result == "(long) 57"


def test_code_that_was_cached_but_not_used_sees_a_later_overload(run, library, logged):
    restart(run, library.include, f"{TOTAL} + heavy::total<char>(1)")
    cells = (TOTAL, CUSTOMISATIONS[-1], "heavy::total<char>(1)")
    assert restart(run, library.include, *cells) == "(long) 27"
    assert SKIPPED in logged()


def test_a_type_inside_a_statement(run, library):
    for size in (1, 2):
        use = f"{{ struct S {{ char c[{size}]; }}; std::cout << heavy::sized<S>() + {TOTAL}; }}"
        run("%reset")
        run(library.include)
        assert run(use).stdout == str(20 + 20 * size)


def test_an_instance_that_registers_itself(run, library):
    cells = (library.include, "heavy::registering<int>(1);", "heavy::registered")
    assert [restart(run, *cells) for _ in range(2)] == ["(int) 1"] * 2


def test_a_librarys_pointer_keeps_an_old_object_alive(run, library):
    cells = (
        library.include,
        "std::vector<int> v(100, 5);",
        "heavy::remember(v.data());",
        "std::vector<int> v(100, 6);",
        "*heavy::remember<int>(nullptr)",
    )
    assert [restart(run, *cells) for _ in range(2)] == ["(int) 5"] * 2


def test_another_level_of_checks(run, library, logged):
    restart(run, library.include, TOTAL)
    restart(run, library.include, TOTAL)
    assert SKIPPED in logged()
    run("%check off")
    assert run(f"{TOTAL} + heavy::calls()").result == "(long) 22"
    assert "stageILi10E" in logged()


@pytest.mark.parametrize(
    "harm",
    [lambda file: os.truncate(file, file.stat().st_size - 9), lambda file: file.chmod(0o666)],
)
def test_a_file_that_cannot_be_trusted_is_not_used(run, library, logged, harm):
    restart(run, library.include, TOTAL)
    name = library.namespace.partition("::")[2].encode()
    (file,) = (f for f in (cache.path() / "instances").iterdir() if name in f.read_bytes())
    harm(file)
    assert restart(run, library.include, TOTAL) == "(long) 20"
    assert SKIPPED not in logged()
