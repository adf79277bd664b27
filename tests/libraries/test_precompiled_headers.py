"""A precompiled header must do exactly what its text does, or else give way to the text."""

import contextlib
import os
import time

import psutil
import pytest
from precompiling import BULK, await_headers, hurry_headers

from livecxx.kernel import Session, cache
from livecxx.kernel.jupyter.completion import complete
from livecxx.kernel.jupyter.cursor import inspect
from livecxx.kernel.session.compiling.headers import store
from support import PATIENCE, Notebook, plain

HEAVY = r"""
#pragma once
#include <heavy_part.h>
#include <vector>
#if __has_include(<heavy_extra.h>)
#define HEAVY_EXTRA 1
#else
#define HEAVY_EXTRA 0
#endif
#ifndef HEAVY_SCALE
#define HEAVY_SCALE 1
#endif
inline int heavy_say(const char *word) { return std::printf("%s ", word); }
inline long max(long, long) { return -1; }
namespace heavy { namespace inner { static int first = heavy_say("first"); } }
int heavy_second = heavy_say("second");
namespace heavy {
static int third = heavy_say("third");
inline int value() { int n = PART * HEAVY_SCALE; return n + HEAVY_EXTRA; }
inline long larger() { return max(1, 2); }
struct Packed { char c; int i; };
struct Shape { virtual int sides(); virtual ~Shape() = default; };
int Shape::sides() { return 3; }
template <class T> struct Box { T held; };
using Boxed = Box<int>;
template <class T> int hooked(T t) { return hook(t); }
template <class T> int later(T);
inline int early() { return later(1); }
inline std::size_t grown() { std::vector<short> v(2); v.push_back(1); return v.size(); }
inline void checked() { assert(value() < 0); }
int missing();
int also_missing();
template <class T> struct Trait { static constexpr int value = 1; };
static_assert(Trait<char>::value);
template <class T> std::string shown(T t) { return std::to_string(t); }
template <class T> auto sum(T t) -> decltype(t + t) { return t + t; }
inline int sum(...) { return -1; }
inline bool ordered() { return std::less<char16_t>()(1, 2); }
}
#define emplace_hint 11
#pragma clang diagnostic error "-Wunused-label"
"""
SAID = "first second third "
TO_STRING = 'struct P {}; namespace std { string to_string(P) { return "P"; } }'
PLUS = "namespace geo { struct P {}; } int operator+(geo::P, geo::P) { return 4; }"
LESS = "template <> struct std::less<char16_t> { bool operator()(int, int) { return false; } };"
INCLUDE = "#include <heavy.h>\n"


class Library:
    """Headers in a system folder, a cache of their own, and a notebook that includes them."""

    def __init__(self, root, notebook, patch):
        self.root, self.cache, self.run = root, root / "cache", notebook
        self.cache.mkdir()
        folder = cache.folder
        patch.setattr(cache, "folder", lambda n: self.cache if n == "headers" else folder(n))
        self.write("early/unrelated.h", "")
        self.write("system/heavy.h", HEAVY + BULK)
        self.write("system/heavy_part.h", "#define PART 7\n")
        notebook(f"%cd {root}\n%flags -isystem early -isystem system")

    def write(self, name, text):
        (self.root / name).parent.mkdir(exist_ok=True)
        (self.root / name).write_text(text)

    def afresh(self, *cells):
        """Run cells as a later notebook, and give the outcome of the last."""
        await_headers(self.run.session)
        self.run.session.reset()
        return [self.run(each) for each in cells][-1]

    @property
    def taken(self):
        """How many precompiled headers that notebook has loaded, and then kept."""
        return len(loaded_files(self.run.session, self.cache))


def loaded_files(session, folder):
    with session.compiler.wait().fork(session.compiler._fork_settings()) as frontend:
        maps = psutil.Process(frontend.greeting()["pid"]).memory_maps()
    return {each.path for each in maps if each.path.startswith(str(folder))}


def make_library(root, patch, **options):
    hurry_headers(patch)
    with Session(**options) as session:
        library = Library(root, Notebook(session), patch)
        assert library.afresh(INCLUDE).stdout == SAID
        assert library.taken == 0
        yield library


@pytest.fixture(scope="class")
def library(tmp_path_factory):
    """One whose header has been used once. Tests must leave that header and the flags alone."""
    with pytest.MonkeyPatch.context() as patch:
        yield from make_library(tmp_path_factory.mktemp("library"), patch)


@pytest.fixture
def own_library(tmp_path, monkeypatch):
    yield from make_library(tmp_path, monkeypatch)


class TestInALaterNotebook:
    def test_it_does_all_that_the_text_does(self, library):
        outcome = library.afresh(f'{INCLUDE}std::cout << "cell"; heavy::value()')
        assert (outcome.stdout, outcome.result, library.taken) == (f"{SAID}cell", "(int) 7", 1)
        run = library.run
        assert run("std::make_unique<heavy::Shape>()->sides()").result == "(int) 3"
        assert run("heavy::Box<int>{4}").result.startswith("(heavy::Boxed)")
        assert run(f"{INCLUDE}#include <heavy_part.h>\nPART").stdout == ""
        assert "heavy::missing" in run.fails("heavy::missing()")
        error = run.fails("heavy::hooked(1)")
        assert "return hook(t);" in error
        assert ".cell" not in error

    def test_its_other_functions_tell_libraries_apart(self, library):
        library.afresh(INCLUDE, "int use() { return heavy::missing(); }")
        assert library.taken == 1
        (found,) = library.run.session.queries.declarations(["_ZN5heavy7missingEv"]).values()
        assert found.file.endswith("system/heavy.h")
        assert list(found.siblings) == ["_ZN5heavy7missingEv", "_ZN5heavy12also_missingEv"]

    def test_its_macros_and_pragmas_apply_after_it(self, library):
        """The prelude has that identifier too."""
        assert library.afresh(INCLUDE, "emplace_hint").result == "(int) 11"
        assert library.taken == 1
        assert "unused label" in library.run.fails("void f() { unused:; }")

    def test_completion_and_inspection_see_it(self, library):
        library.afresh(INCLUDE)
        for code, word in (("heavy::gro", "grown"), ("HEAVY_SC", "HEAVY_SCALE")):
            assert [each.text for each in complete(library.run.shell, code, len(code)).matches] == [
                word
            ]
        assert "int value()" in plain(
            inspect(library.run.shell, "heavy::value", 12, detailed=False)
        )
        library.afresh("0")
        code = f"{INCLUDE}heavy::gro"
        assert complete(library.run.shell, code, len(code)).matches[0].text == "grown"

    def test_an_instance_that_it_made_can_be_specialised(self, library):
        special = "template <> struct heavy::Trait<char> { static constexpr int value = 2; };"
        assert library.afresh(INCLUDE, special, "heavy::Trait<char>::value").result.endswith(" 2")
        assert library.taken == 1

    def test_a_template_that_it_uses_may_be_defined_after_it(self, library):
        definition = "template <class T> int heavy::later(T) { return 5; }\n"
        assert library.afresh(f"{INCLUDE}{definition}heavy::early()").result == "(int) 5"
        assert library.taken == 1

    def test_earlier_cells_keep_their_objects_and_follow_redefinitions(self, library):
        library.afresh(
            "#include <bit>\n#include <sys/utsname.h>\nusing namespace std;",
            "#define UNRELATED 2\nint n = 1; vector<short> v(2); v.push_back(UNRELATED);",
            "struct P { int a; }; template <> struct std::hash<P> {};",
            "int rate() { return 2; } int total() { return rate() + v.size(); }",
            INCLUDE,
        )
        assert library.taken == 1
        cell = "int rate() { return 10; } v.push_back(UNRELATED); total() + heavy::grown()"
        assert library.run(cell).result == "(unsigned long) 17"

    def test_code_above_it_in_its_cell(self, library):
        cell = f"#include <sys/utsname.h>\nusing namespace std;\nint k = 3;\n{INCLUDE}k"
        assert (library.afresh(cell).result, library.taken) == ("(int) 3", 1)
        library.afresh("0")
        assert "undeclared identifier 'heavy'" in library.run.fails(f"heavy::Boxed b;\n{INCLUDE}")

    def test_undo_takes_it_back(self, library):
        library.afresh("int kept = 1;", INCLUDE, "%undo")
        assert "undeclared identifier 'heavy'" in library.run.fails("heavy::value()")
        assert (library.run(INCLUDE).stdout, library.taken) == (SAID, 1)

    def test_through_a_header_of_the_users_which_is_then_edited(self, library):
        mine = "#include <heavy.h>\n#ifdef __AVX__\n#error\n#endif\nint mine() {{ return {}; }}\n"
        library.write("mine.h", mine.format("heavy::value()"))
        assert library.afresh('#include "mine.h"', "mine()").result == "(int) 7"
        assert library.taken == 1
        library.write("mine.h", mine.format("heavy::value() + 1"))
        assert library.run("mine()").result == "(int) 8"

    def test_export_includes_only_what_the_notebook_did(self, library):
        library.afresh(INCLUDE, "int s = heavy_second + PART;", "%export program.cpp")
        assert library.taken == 1
        program = (library.root / "program.cpp").read_text()
        assert "#include <heavy.h>" in program
        assert "heavy_part" not in program

    @pytest.mark.parametrize(
        ("before", "probe", "result"),
        [
            ("#define HEAVY_SCALE 3", "heavy::value()", "(int) 21"),
            ("#define NDEBUG\n#include <cassert>", "heavy::checked(), 1", "(int) 1"),
            ("#pragma pack(1)", "sizeof(heavy::Packed)", "(unsigned long) 5"),
            ("int hook(int) { return 9; }", "heavy::hooked(1)", "(int) 9"),
            ("using std::max;", "heavy::larger()", "(long) 2"),
            ("using namespace std;", "heavy::larger()", "(long) 2"),
            ("namespace m { using std::max; } using namespace m;", "heavy::larger()", "(long) 2"),
            (TO_STRING, "heavy::shown(P())", '(std::string) "P"'),
            (PLUS, "heavy::sum(geo::P())", "(int) 4"),
            (LESS, "heavy::ordered()", "(bool) false"),
            ("int unrelated;", "heavy::larger()", "(long) -1"),
        ],
    )  # fmt: skip
    def test_what_comes_before_it_keeps_its_effect(self, library, before, probe, result):
        assert library.afresh(before, INCLUDE, probe).result == result
        assert library.afresh(f"{before}\n{INCLUDE}{probe}").result == result

    def test_inside_a_namespace_it_is_text(self, library):
        cell = f"namespace outer {{\n{INCLUDE}}}\nouter::heavy::value()"
        assert (library.afresh(cell).result, library.taken) == ("(int) 7", 0)

    def test_one_is_made_for_the_macros_and_headers_of_a_notebook(self, library):
        library.write("system/light.h", "#pragma once\nnamespace heavy { int light = 100; }\n")
        library.write("system/second.h", f"{INCLUDE}int second = heavy::light + PART;\n{BULK}")
        includes = f"#define HEAVY_SCALE 2\n#include <light.h>\n{INCLUDE}#include <second.h>\n"
        for taken in (0, 3):
            outcome = library.afresh(f"{includes}second + heavy::value()")
            assert (outcome.stdout, outcome.result, library.taken) == (SAID, "(int) 121", taken)
        assert library.run("#undef HEAVY_SCALE\n#ifdef HEAVY_SCALE\n#error\n#endif").said == ""
        assert library.afresh(INCLUDE, "heavy::value()").result == "(int) 7"

    def test_a_long_chain_keeps_every_name(self, library):
        """Past four files, Clang writes one table of names that overrides the earlier files'."""
        links = range(6)
        for n in links:
            text = f"#pragma once\nnamespace std {{ const int link{n} = {n}; }}\n"
            library.write(f"system/link{n}.h", text + BULK * (n == links[-1]))
        includes = "".join(f"#include <link{n}.h>\n" for n in links)
        total = " + ".join(f"std::link{n}" for n in links)
        for taken in (0, len(links)):
            assert (library.afresh(includes, total).result, library.taken) == ("(int) 15", taken)

    def test_one_that_leaves_a_macro_pushed_stays_text(self, library):
        library.write("system/push.h", f'#pragma push_macro("EOF")\n#undef EOF\n{BULK}')
        for _ in range(2):
            cells = ("#include <push.h>", '#pragma pop_macro("EOF")\nEOF')
            assert library.afresh(*cells).result == "(int) -1"

    @pytest.mark.parametrize(
        ("name", "text", "said"),
        [("warns", "#warning old\n", "old"), ("dated", "const char *when = __TIME__;\n", "")],
    )
    def test_one_that_warns_or_reads_the_clock_stays_text(self, library, name, text, said):
        library.write(f"system/{name}.h", text + BULK)
        for _ in range(2):
            assert said in library.afresh(f"#include <{name}.h>").said
            assert library.taken == 0


def value_twice(library):
    """What a notebook gets from the text, and the next from a new precompiled header."""
    results = []
    for taken in (0, 1):
        results.append(library.afresh(INCLUDE, "heavy::value()").result)
        assert library.taken == taken
    assert results[0] == results[1]
    return results[0]


def test_it_follows_the_disk(own_library):
    library = own_library
    assert library.afresh(INCLUDE).stdout == SAID
    part = library.root / "system/heavy_part.h"
    times = part.stat().st_atime_ns, part.stat().st_mtime_ns
    part.write_text("#define PART 8\n")
    os.utime(part, ns=times)
    assert value_twice(library) == "(int) 8"
    library.write("early/heavy_part.h", "#define PART 20\n")
    assert value_twice(library) == "(int) 20"
    library.write("system/heavy_extra.h", "")
    assert value_twice(library) == "(int) 21"
    (library.root / "system/heavy_extra.h").unlink()
    assert value_twice(library) == "(int) 20"


def test_a_notebook_keeps_the_version_that_it_loaded(own_library):
    library = own_library
    library.afresh(INCLUDE)
    assert library.taken == 1
    library.write("system/heavy.h", "")
    for file in library.cache.iterdir():
        file.unlink()
    assert library.run("heavy::value()").result == "(int) 7"
    assert "return hook(t);" in library.run.fails("heavy::hooked(1)")


def test_it_follows_the_flags(own_library):
    library = own_library
    library.write("harmless/other.h", "")
    library.run("%flags -I harmless -DUNRELATED -Werror=unused-variable")
    assert library.afresh(INCLUDE, "heavy::value()").result == "(int) 7"
    assert library.taken == 1
    assert "unused variable" in library.run.fails("void f() { int unused; }")
    library.write("mine/heavy_extra.h", "")
    library.run("%flags -I mine")
    assert value_twice(library) == "(int) 8"
    library.run("%flags -DHEAVY_SCALE=2")
    assert value_twice(library) == "(int) 15"


def test_another_standard_has_its_own(own_library):
    library = own_library
    library.run("%flags -std=c++17")
    assert value_twice(library) == "(int) 7"
    library.afresh("#undef EOF\nstd::vector<short> v(2); v.push_back(1);", INCLUDE)
    assert library.taken == 1
    cell = "#ifdef EOF\n#error\n#endif\nv.push_back(2); v.size() + heavy::grown()"
    assert library.run(cell).result == "(unsigned long) 7"


@pytest.mark.parametrize("suffix", ["pch", "facts", "record"])
def test_a_damaged_one_is_made_again(own_library, suffix):
    own_library.afresh("0")
    for file in own_library.cache.glob(f"*.{suffix}"):
        contents = file.read_bytes()
        file.write_bytes(contents[:100] + bytes(len(contents) - 100))
    assert value_twice(own_library) == "(int) 7"


def test_the_least_recently_used_go_first(tmp_path):
    for age, name in enumerate("abc"):
        (tmp_path / f"{name}-1.pch").write_bytes(bytes(100))
        (tmp_path / f"{name}.record").touch()
        os.utime(tmp_path / f"{name}.record", (0, 100 - age))
    (tmp_path / "orphan.pch").touch()
    store.prune(tmp_path, 250)
    assert sorted(os.listdir(tmp_path)) == ["a-1.pch", "a.record", "b-1.pch", "b.record"]


def wait_for(find):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def builders(folder):
    children = psutil.Process().children(recursive=True)
    return [p for p in children if str(folder) in " ".join(command_of(p))]


def command_of(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.cmdline()
    return []


def test_the_builder_yields_to_cells_and_ends_with_the_session(tmp_path, monkeypatch):
    with Session() as session:
        library = Library(tmp_path, Notebook(session), monkeypatch)
        with session.compiler.precompiled.paused():
            library.run(INCLUDE)
            (builder,) = wait_for(lambda: builders(tmp_path))
            wait_for(lambda: builder.status() == psutil.STATUS_STOPPED)
            assert builder.nice() == 19
            session.close()
    assert not builder.is_running()
    assert not list(library.cache.glob("*.record"))


def test_another_kernel_takes_over_from_a_builder_that_is_killed(tmp_path, monkeypatch):
    hurry_headers(monkeypatch)
    with Session() as first, Session() as second:
        library = Library(tmp_path, Notebook(first), monkeypatch)
        other = Notebook(second)
        other(f"%cd {tmp_path}\n%flags -isystem early -isystem system")
        with first.compiler.precompiled.paused():
            library.run(INCLUDE)
            (builder,) = wait_for(lambda: builders(tmp_path))
            wait_for(lambda: builder.status() == psutil.STATUS_STOPPED)
            assert other(INCLUDE).stdout == SAID
            assert builders(tmp_path) == [builder]
            builder.kill()
        await_headers(second)
        assert (library.afresh(INCLUDE, "heavy::value()").result, library.taken) == ("(int) 7", 1)
