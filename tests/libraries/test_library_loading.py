"""Libraries in a session: what loads itself, and the magics."""

import pytest

ANSWER = 'extern "C" int answer();\nanswer()'


def returning(value, name="answer"):
    return f"int {name}(void) {{ return {value}; }}\n"


def test_one_line_tells_of_a_load_and_libs_remembers_why(run, shop):
    library = shop.shared("libmine.so", returning(42))
    assert run("%libs").stdout == "No library has been loaded.\n"
    outcome = run(ANSWER)
    assert (outcome.result, outcome.stdout) == ("(int) 42", "")
    assert outcome.said == f"Loaded {library} for answer\n"
    assert run("answer()").said == ""
    assert run("%libs").stdout == f"{library}  for answer\n"


def test_data_threads_and_exceptions_cross_into_a_library(run, shop):
    source = """
        int counter = 5;
        __thread int mine = 6;
        int own() { return mine; }
        struct Trouble { int code; };
        void raise_trouble() { throw Trouble{counter}; }
    """
    shop.shared("libmine.so", source, "-lstdc++", language="c++")
    run("""
        extern int counter;
        extern __thread int mine;
        int own();
        struct Trouble { int code; };
        void raise_trouble();
    """)
    assert run("mine += 1; own()").result == "(int) 7"
    cell = "++counter; try { raise_trouble(); } catch (Trouble t) { std::cout << t.code; }"
    assert run(cell).stdout == "6"


def test_a_thread_local_variable_alone_loads_its_library(run, shop):
    cell = "extern __thread int mine;\nmine"
    assert "undefined symbol: mine" in run.fails(cell)
    shop.shared("libmine.so", "__thread int mine = 8;")
    assert run(cell).result == "(int) 8"


def test_the_header_chooses_between_libraries(run, shop):
    shop.shared("libanswer.so", returning(1))
    shop.shared("libwhole.so", returning(2) + returning(0, "other"))
    shop.file("api.h", 'extern "C" { int answer(); int other(); }')
    assert run('#include "api.h"\nanswer()').result == "(int) 2"


def test_a_symbol_keeps_its_library_when_another_that_has_it_loads(run, shop):
    shop.shared("libanswer.so", returning(1))
    run(ANSWER)
    shop.shared("liblater.so", returning(2) + returning(10, "later"))
    assert run('extern "C" int later();\nlater() + answer()').result == "(int) 11"


def test_what_a_library_lacks_is_loaded_for_it(run, shop):
    shop.shared("liblow.so", returning(6, "low"))
    shop.shared("libmid.so", returning("low() + 1", "mid"))
    shop.shared("libtop.so", returning("mid() * 2"))
    outcome = run(ANSWER)
    assert outcome.result == "(int) 14"
    assert "liblow.so for low, which libmid.so needs" in outcome.said


def test_libraries_that_need_each_other(run, shop):
    shop.shared("libone.so", returning("two()") + returning(20, "one"))
    shop.shared("libtwo.so", returning("one() + 1", "two"))
    assert run(ANSWER).result == "(int) 21"


def test_a_needed_library_is_found_where_the_loader_would_not_look(run, shop):
    shop.shared("liblow.so", returning(3, "low"))
    shop.shared("libtop.so", returning("low()"), "-L.", "-llow")
    assert run(ANSWER).result == "(int) 3"


@pytest.mark.parametrize(
    "fault",
    [
        "int lacking(void); int other(void) { return lacking(); }",
        "__attribute__((constructor)) void start(void) { *(volatile int *)0 = 1; }",
        "__attribute__((constructor)) void start(void) { exit(3); }",
    ],
)
def test_a_library_that_fails_to_load_costs_nothing_and_gives_way(run, shop, fault):
    run("int kept = 0; kept = 7;")
    shop.shared("libanswer.so", returning(1) + fault)
    assert "libanswer.so defines it, but cannot be loaded" in run.fails(ANSWER)
    shop.shared("libfallback.so", returning(2))
    shop.shared("libfirst.so", returning(100, "first"))
    cell = 'extern "C" int first(), answer();\nfirst() + answer() + kept'
    assert run(cell).result == "(int) 109"


def test_a_constructor_that_hangs_can_be_interrupted(run, shop):
    shop.shared("libstuck.so", returning(1) + "__attribute__((constructor)) f() { for (;;); }")
    run("int kept = 7;")
    assert "Interrupted" in run.fails(ANSWER, interrupt=1)
    assert run("kept").result == "(int) 7"


def test_a_load_is_rolled_back_with_its_cell(run, shop):
    shop.shared("libmine.so", "int calls; " + returning("++calls"))
    run.fails('extern "C" int answer();\nanswer(); std::abort();')
    assert "libmine" not in run("%libs").stdout
    outcome = run(ANSWER)
    assert outcome.result == "(int) 1"
    assert "libmine.so" in outcome.said


def test_an_interposer_is_not_loaded_even_for_another_library(run, shop):
    shop.shared("libwrapper.so", ["getuid", "chown", "wrapped"])
    shop.shared("libmine.so", returning(1), "-L.", "-lwrapper")
    assert "loaded only by %load" in run.fails('extern "C" int wrapped();\nwrapped()')
    assert "it needs libwrapper.so" in run.fails(ANSWER)


def test_only_the_needed_members_of_an_archive_are_linked(run, shop):
    shop.archive(
        "libparts.a",
        "extern int base;" + returning("base + shared_part()"),
        "int base; __attribute__((constructor)) static void start(void) { base = 40; }",
        returning("defined_nowhere()", "unused"),
        "extern int base;" + returning("base + from_a_cell()", "later"),
    )
    shop.shared("libshared.so", returning(2, "shared_part"))
    assert run(ANSWER).result == "(int) 42"
    run('extern "C" int from_a_cell() { return 1; }\nfrom_a_cell();')
    assert run('extern "C" int later();\nlater()').result == "(int) 41"


@pytest.mark.parametrize(
    ("source", "flags", "reason"),
    [
        ("int table[2], at; " + returning("table[at]"), ["-fno-pic"], "-fPIC"),
        ("__thread int mine; " + returning("mine"), [], "thread-local"),
        (returning(1), ["-flto"], "-flto"),
    ],
    ids=["absolute", "thread-local", "lto"],
)
def test_an_archive_that_cannot_be_linked_says_why_and_gives_way(run, shop, source, flags, reason):
    shop.archive("libanswer.a", source, flags=flags)
    error = run.fails(ANSWER)
    assert reason in error
    assert "livecxx_" not in error
    shop.archive("libfallback.a", returning(2))
    outcome = run(ANSWER)
    assert outcome.result == "(int) 2"
    assert outcome.said == f"Linked {shop.root}/libfallback.a for answer\n"


def test_a_member_with_a_hidden_common_variable(run, shop):
    source = '__attribute__((visibility("hidden"))) int calls; ' + returning("++calls")
    shop.archive("libanswer.a", source, flags=["-fcommon"])
    assert run(ANSWER).result == "(int) 1"


def test_members_that_each_have_a_constructor_and_share_an_inline_function(run, shop):
    common = "inline int next() { static int count; return ++count; } static int mine = next();"
    sources = [f"{common} int {name}() {{ return mine; }}" for name in ("one", "two")]
    shop.archive("libpair.a", *sources, language="c++")
    assert run("int one(), two();\none() + two()").result == "(int) 3"


def test_members_of_a_cxx_archive_share_templates_and_throw(run, shop):
    source = """
        #include <vector>
        int pick(int n) { static std::vector<int> items{1, 2}; return items.at(n); }
    """
    shop.archive("libpick.a", source, language="c++")
    run("int pick(int);\nstd::vector<int> mine{1};\nmine.at(0);")
    assert run("pick(1)").result == "(int) 2"
    assert run("try { pick(5); } catch (std::out_of_range &) { std::cout << 1; }").stdout == "1"


@pytest.mark.parametrize(
    "cell",
    [
        "std::atexit([] {}) == 0",
        '__builtin_cpu_supports("sse2") != 0',
        "#include <stacktrace>\nstd::stacktrace::current().size() > 0",
        "#include <atomic>\nstd::atomic<std::array<long, 5>> big;\nbig.load()[0] == 0",
        "#include <omp.h>\nomp_get_max_threads() > 0",
    ],
)
def test_what_a_compiler_links_unasked_needs_no_word(run, cell):
    outcome = run(cell)
    assert (outcome.result, outcome.said) == ("(bool) true", "")


def test_a_library_that_was_built_again_is_followed(run, shop):
    shop.shared("libmine.so", returning(1))
    run(ANSWER)
    shop.shared("libmine.so", returning(2))
    outcome = run("answer()")
    assert outcome.result == "(int) 2"
    assert "libmine.so" in outcome.said
    run("%reset")
    assert run(ANSWER).result == "(int) 2"


def test_load_takes_a_path_or_a_name_and_settles_a_choice(run, shop):
    shop.shared("libanswer.so", returning(1))
    shop.shared("a folder/plugin.bin", returning(2))
    assert run(ANSWER).result == "(int) 1"
    run("%load ./a folder/plugin.bin")
    assert run(ANSWER).result == "(int) 2"
    run("%load z\n%load -lm\n%load pthread\n%load stdc++")
    assert "libz.so.1" in run("%libs").stdout
    assert "no such library" in run.fails("%load absent")
    assert "#include" in run.fails(".L code.h")


def test_library_path_takes_folders_in_order(run_alone, shop):
    shop.shared("first/libb.so", returning(1))
    shop.shared("second one/liba.so", returning(2))
    run_alone("%library_path first\n%library_path second one")
    assert run_alone("%library_path").stdout.startswith(f"user         {shop.root / 'first'}\n")
    assert run_alone(ANSWER).result == "(int) 1"
    assert "not a folder" in run_alone.fails("%library_path absent")
    assert "not a folder" in run_alone.fails("%include_path absent")


def test_a_session_outlives_its_folder(run_alone, tmp_path):
    run_alone("#include <zlib.h>")
    tmp_path.rmdir()
    assert run_alone("crc32(0, nullptr, 0)").result == "(unsigned long) 0"


def test_which_ranks_the_candidates_of_any_spelling(run, shop):
    source = "namespace geo { inline namespace v2 { int area(int) {} int area(double, char) {} } }"
    best = shop.shared("libgeo.so", source, language="c++")
    other = shop.shared("libother.so", source, language="c++")
    one = f"geo::v2::area(int)\n  1. {best}\n  2. {other}\n"
    assert run("%which _ZN3geo2v24areaEi").stdout == one
    assert run("%which geo::area(int)").stdout == one
    assert "geo::v2::area(double, char)" in run("%which geo::area").stdout
    assert run("%which absent").stdout == "No library defines absent.\n"
    assert "1. /" in run("%which crypt").stdout


def test_which_names_first_the_library_that_came_with_another(run, shop):
    low = shop.shared("liblow.so", returning(1) + returning(0, "low"))
    shop.shared("libanswer.so", returning(2))
    shop.shared("libtop.so", returning("low()", "top"), "-L.", "-llow")
    run('extern "C" int top();\ntop();')
    assert f"1. {low} (loaded)" in run("%which answer").stdout
    assert run(ANSWER).result == "(int) 1"


def test_pkg_takes_flags_and_libraries(run_alone, shop):
    shop.shared("opt/lib/libwidget.so", returning("7"))
    shop.file("opt/include/widget-1/widget.h", 'extern "C" int answer();\nint scale = SCALE;')
    shop.file(
        "pc/widget.pc",
        f"prefix={shop.root}/opt\nName: w\nDescription: w\nVersion: 1\n"
        "Cflags: -I${prefix}/include/widget-1 -DSCALE=6\nLibs: -L${prefix}/lib -lwidget -lm\n",
    )
    run_alone.session.setenv("PKG_CONFIG_PATH", str(shop.root / "pc"))
    assert run_alone("%pkg widget\n#include <widget.h>\nanswer() * scale").result == "(int) 42"
    assert "absent" in run_alone.fails("%pkg absent")


def test_a_library_with_gnu_openmp_works_after_a_rollback(run, shop):
    source = """
        void GOMP_parallel(void (*)(void *), void *, unsigned, unsigned);
        static void count(void *total) { __atomic_add_fetch((int *)total, 1, __ATOMIC_SEQ_CST); }
        int answer(void) { int total = 0; GOMP_parallel(count, &total, 2, 0); return total; }
    """
    shop.shared("libteam.so", source, "-l:libgomp.so.1")
    assert run(ANSWER).result == "(int) 2"
    run.fails("std::abort();")
    assert run.attempt("answer()", interrupt=60).result == "(int) 2"


def test_which_and_export_follow_the_library_that_was_loaded_last(run, shop, tmp_path):
    first, last = (shop.shared(f"lib{name}.so", returning(n)) for n, name in enumerate("ab"))
    run(f"%load {first}\n%load {last}")
    assert run(ANSWER).result == "(int) 1"
    assert f"1. {last}" in run("%which answer").stdout
    said = run("%export main.cpp").said
    assert said.index(" -lb") < said.index(" -la")


def test_a_flag_that_cannot_be_honoured_is_refused_at_once(run):
    assert "cannot load -lnothing" in run.fails("%flags -lnothing")
    assert "%export" in run.fails("%flags -fsanitize=undefined,thread")
    assert "-lnothing" not in run("%flags").stdout
    assert run("1").result == "(int) 1"


def test_a_second_python_is_refused(run, shop):
    shop.shared("libpython3.99.so", returning(1))
    assert "cannot embed a second Python" in run.fails(ANSWER)
