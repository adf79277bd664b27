"""Users' printers and ranges, which run in helpers."""

import pytest

DEFINITIONS = """
#include <format>
#include <ranges>
#include <sstream>
#include <valarray>
struct Metres { int n; };
std::ostream &operator<<(std::ostream &out, const Metres &m) { return out << m.n << " m"; }
struct Trip { Metres length; std::optional<Metres> rest; };
enum class Suit { Hearts };
std::ostream &operator<<(std::ostream &out, Suit) { return out << "♥"; }
class Secret {
  friend std::ostream &operator<<(std::ostream &out, Secret &) { return out << "hush"; }
};
struct Angle { int degrees; };
template <> struct std::formatter<Angle> : std::formatter<int> {
  auto format(Angle a, auto &to) const { return std::format_to(to.out(), "{}°", a.degrees); }
};
struct Name { Name(std::string) {} };
std::ostream &operator<<(std::ostream &out, const Name &) { return out << "a name"; }
struct Countdown {
  struct Step {
    int n;
    int operator*() const { return n; }
    void operator++() { --n; }
    bool operator!=(Step other) const { return n != other.n; }
  };
  Step begin() const { return {3}; }
  Step end() const { return {0}; }
};
namespace adl {
struct Two { Metres items[2]; };
const Metres *begin(const Two &two) { return two.items; }
const Metres *end(const Two &two) { return two.items + 2; }
}
struct Lines {};
std::ostream &operator<<(std::ostream &out, Lines) { return out << "1 2\\n3 4\\n"; }
struct Careless { int n; };
std::ostream &operator<<(std::ostream &out, Careless c) { std::cout << c.n; return out << '!'; }
struct Interval { int begin, end; };
"""

CASES = {
    "Trip{{1}, Metres{2}}": "(Trip) { length = 1 m, rest = 2 m }",
    "std::make_unique<Metres>(3)": "(std::unique_ptr<Metres>) @ -> 3 m",
    "std::vector{Suit::Hearts}": "(std::vector<Suit>) { ♥ }",
    "Secret{}": "(Secret) hush",
    "std::array{Angle{90}}": "(std::array<Angle, 1>) { 90° }",
    'std::string("no name")': '(std::string) "no name"',
    "std::pair{Careless{1}, Careless{2}}": "(std::pair<Careless, Careless>) { 1!, 2! }",
    "Countdown{}": "(Countdown) { 3, 2, 1 }",
    "adl::Two{{{1}, {2}}}": "(adl::Two) { 1 m, 2 m }",
    "Interval{1, 2}": "(Interval) { begin = 1, end = 2 }",
    "Lines{}": "(Lines)\n1 2\n3 4",
    "std::pair{1, Lines{}}": "(std::pair<int, Lines>) {\n  1,\n  1 2\n  3 4\n}",
}


@pytest.mark.parametrize("code", CASES)
def test_text(text_of, code):
    assert text_of(code) == CASES[code]


def test_views_and_what_they_make(execute):
    words = (
        "std::views::iota(8, 11) | std::views::transform([](int n) { return std::to_string(n); })"
    )
    assert execute(words).to_python() == ["8", "9", "10"]
    assert execute("std::views::iota(0, 5) | std::views::chunk(3)").to_python() == [
        [0, 1, 2],
        [3, 4],
    ]
    assert execute("std::views::iota(0, 1000)").omitted == 900
    assert execute("std::views::iota(0)").omitted is None


def test_each_element_of_a_grid_gets_its_own_text(execute):
    execute("""
        struct Word { int n; };
        std::ostream &operator<<(std::ostream &out, Word w) { return out << std::string(w.n, 'w'); }
        Word grid[2][20];
        for (int i = 0; i < 40; ++i) grid[i / 20][i % 20].n = 150 * i;""")
    expected = [["w" * 150 * (20 * row + column) for column in range(20)] for row in range(2)]
    assert execute("grid").to_python() == expected


def test_a_formatter_that_comes_later_inside_namespace_std(run):
    assert run("template <class T> struct Box { T n; };\nBox<int>{1}").result.endswith("{ n = 1 }")
    outcome = run("""
        namespace std {
        template <class T> struct formatter<Box<T>> : formatter<T> {
          auto format(Box<T> box, auto &to) const { return formatter<T>::format(box.n + 1, to); }
        };
        }
        Box<int>{1}""")
    assert outcome.result == "(Box<int>) 2"


def test_valarray_arithmetic(execute):
    assert execute("std::valarray<int> pair{1, 2};\npair * 2 + 1").to_python() == [3, 5]


def test_a_single_pass_range_is_not_read(text_of):
    text_of('std::istringstream text("1 2");')
    assert text_of("std::views::istream<int>(text)").endswith(") { ... }")
    assert text_of("text.get()") == "(int) 49"


def test_showing_changes_nothing(run):
    run("""
        struct Vain { int looks = 0; } vain;
        std::ostream &operator<<(std::ostream &out, Vain &v) { return out << ++v.looks; }""")
    assert [run("vain").result, run("vain").result] == ["(Vain) 1"] * 2


def test_a_printer_that_comes_later_or_again(text_of):
    printer = (
        "std::ostream &operator<<(std::ostream &o, const std::list<char> &) { return o << %d; }"
    )
    assert text_of("#include <list>\nstd::list<char> chars;\nchars") == "(std::list<char>) {}"
    for number in (1, 2):
        text_of(printer % number)
        assert text_of("chars") == f"(std::list<char>) {number}"


def test_a_printer_follows_what_it_calls_and_is_never_called_stale(run):
    run("""int digit() { return 1; }
           struct Dial {};
           std::ostream &operator<<(std::ostream &out, Dial) { return out << digit(); }
           Dial{}""")
    run("int digit() { return 2; }")
    assert run("Dial{}").result == "(Dial) 2"
    assert "livecxx" not in run("struct Dial { int n; };").said


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('throw std::runtime_error("no mood");', "no mood"),
        ("*(volatile int *)8 = 1;", "SIGSEGV"),
        ("std::exit(3);", "exit"),
        ("t.missing();", "missing"),
    ],
)
def test_a_broken_printer_costs_nothing(run, body, reason):
    run(f"""
        template <class> struct Moody {{ int n; }};
        template <class T>
        std::ostream &operator<<(std::ostream &o, Moody<T> t) {{ {body} return o; }}
        """)
    outcome = run("int kept = 1;\nstd::vector<Moody<int>>{{1}, {2}}")
    assert outcome.result.endswith("{ { n = 1 }, { n = 2 } }")
    assert outcome.said.count("shown without its operator<<") == 1
    assert reason in outcome.said
    assert run("kept").result == "(int) 1"


def test_a_printer_that_writes_without_end(run):
    outcome = run("""
        struct Bore {};
        std::ostream &operator<<(std::ostream &out, Bore) { for (;;) out << "on and "; }
        Bore{}""")
    assert outcome.result.endswith(" ...")
    assert len(outcome.result) < 11_000


def test_a_range_that_never_yields(run):
    outcome = run("""
        struct Stuck { int n = 1; int *begin() { for (;;); } int *end() { return nullptr; } };
        Stuck{}""")
    assert outcome.result == "(Stuck) { n = 1 }"
    assert "shown without its iteration" in outcome.said


def test_the_users_macros_do_not_reach_a_printers_helper(run):
    run("#define rows 3\n#define count 4\nint area() { return rows * count; }")
    outcome = run(
        "struct P {}; std::ostream &operator<<(std::ostream &out, P) { return out << rows; } P{}"
    )
    assert (outcome.result, outcome.said) == ("(P) 3", "")
    outcome = run("std::views::iota(rows, count + 1)")
    assert outcome.result.endswith("{ 3, 4 }")
    assert not outcome.said
    assert "area" in run("#undef rows\n#define rows 5").said
