"""Completion and inspection. In each sample, | is the cursor."""

import pytest

from livecxx.kernel import Session
from livecxx.kernel.jupyter.completion import complete
from livecxx.kernel.jupyter.cursor import inspect
from support import Notebook, plain

DEFINITIONS = """
#define SIDES 4
/// A place on the plane.
struct Point {
  double x, y;
  /// How far it is from the origin.
  double norm() const { return std::hypot(x, y); }
private:
  int secret = 0;
public:
  Point(double x, double y) : x(x), y(y) {}
};
// The area of a square.
double area(double side) { return side * side; }
double area(double width, double height) { return width * height; }
namespace shapes { int corners = 4; }
enum class Colour { Red, Green };
Point origin(3, 4);
auto owner = std::make_unique<Point>(1, 2);
std::vector<int> scores{1, 2, 3};
struct Loud { int n = 7; };
std::ostream &operator<<(std::ostream &out, const Loud &) { std::abort(); }
Loud loud;
double ratios[] = {0.5, 2};
const char *motto = "hi";
const std::string label = "x";
auto halve = [](double whole) { return whole / 2; };
struct Again { int old_member; };
struct Size { int wide, tall; };
struct Window { Size size; int weight; };
void show(Window);
#define IGNORE(x)
"""


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    folder = tmp_path_factory.mktemp("editing")
    (folder / "my data").mkdir()
    (folder / "my data" / "own.h").touch()
    with Session() as session:
        session.chdir(folder)
        run = Notebook(session)
        run(DEFINITIONS)
        run("struct Again { int new_member; }; Again again; scores.push_back(4);")
        yield run


def completion(notebook, sample):
    return complete(notebook.shell, sample.replace("|", ""), sample.index("|"))


def offers(notebook, sample):
    return [match.text for match in completion(notebook, sample).matches]


def page(notebook, sample, detailed=False):
    cell = sample.replace("|", "")
    return plain(inspect(notebook.shell, cell, sample.index("|"), detailed=detailed))


@pytest.mark.parametrize(
    ("sample", "best"),
    [
        ("sco|", "scores"),
        ("int n = 1 + ar| * 2;", "area"),
        ("SID|", "SIDES"),
        ("INT_MA|", "INT_MAX"),
        ("origin.no|", "norm"),
        ("owner->no|", "norm"),
        ("scores.push|", "push_back"),
        ("shapes::|", "corners"),
        ("namespace all { using namespace shapes; }\nall::|", "corners"),
        ("namespace v { inline namespace one { int _inner; } }\nv::_|", "_inner"),
        ("::sco|", "scores"),
        ("Colour::G|", "Green"),
        ("std::accum|", "accumulate"),
        ("std::ranges::stable_so|", "stable_sort"),
        ("using namespace std;\nunordered_ma|", "unordered_map"),
        ("std::cout << std::end|", "end"),
        ("snpr|", "snprintf"),
        ("conste|", "constexpr"),
        ("whi|", "while"),
        ("struct S { int f() { return lat|; } int later; };", "later"),
        ("int fresh_name = 1;\nfresh|", "fresh_name"),
        ("int f(int parameter) {\n  std::string local;\n  local.subs|", "substr"),
        ("for (auto &element : scores) { elem|", "element"),
        ("auto f = [](Point p) { return p.no|", "norm"),
        ("int broken = ;\norigin.no|", "norm"),
        ("std::string scores;\nscores.subs|", "substr"),
        ("double area(double edge) { return edg|", "edge"),
        ("again.|", "new_member"),
        ("Size s = {.wide = 1, .t|};", "tall"),
        ("Window w{.size = {.wi|", "wide"),
        ("std::vector<Size> all{{1, 2}, {.wi|}};", "wide"),
        ("Size all[] = {\n  {.ta|", "tall"),
        ("void f(int limit) { assert(lim|); }", "limit"),
        ("void f(Size s) { assert(abs(s.ta|", "tall"),
        ("IGNORE(origin.no|)", "norm"),
        ("offsetof(Window, size.ta|)", "tall"),
        ("%%test\nCHECK_THROWS_A|", "CHECK_THROWS_AS"),
        ('%%test\nTEST_CASE("a") { int mine; CHECK(min|); }', "mine"),
        ("int n;\r\n%who\r\nsco|", "scores"),
        ("%timeit -n 3 origin.no|", "norm"),
        ("%%time\nsco|", "scores"),
        ("?std::accum|", "accumulate"),
        ("#include <unordered_m|", "unordered_map>"),
        ("#include <sys/sysi|>", "sysinfo.h"),
        ('#include "my data/o|', 'own.h"'),
        ("#incl|", "include"),
        ("%tim|", "%time"),
        ("%%as|", "%%asm"),
        ("%help lay|", "%layout"),
        ("%run my d|", "my data/"),
        ("%run my data/|", "own.h"),
        ("!ls my|", "my data/"),
        ('std::ifstream in("my data/|', "own.h"),
    ],
)
def test_the_best_match(notebook, sample, best):
    assert offers(notebook, sample)[:1] == [best]


@pytest.mark.parametrize("sample", ["// sco|", "/* a\n sco|", 'R"(\nsco|', "1.5|", "nothing.|"])
def test_nothing_to_offer(notebook, sample):
    assert offers(notebook, sample) == []


@pytest.mark.parametrize("sample", ["|", "_|", "std::|", "scores.|", "origin.|", "again.|"])
def test_nothing_reserved_private_or_replaced(notebook, sample):
    for match in completion(notebook, sample).matches:
        assert not match.text.startswith(("_", "operator=", "~"))
        assert match.text not in ("secret", "old_member")
        assert not match.signature.startswith("::") or not sample.endswith(".|")
        assert "lcx" not in match.signature


@pytest.mark.parametrize(
    ("sample", "members"),
    [
        ("Size s{.|", ["tall", "wide"]),
        ("show({.|});", ["size", "weight"]),
        ("Window w = {.size = {.|}};", ["tall", "wide"]),
        ("Window w = {.size.|", ["tall", "wide"]),
        ("timespec t{.|", ["tv_nsec", "tv_sec"]),
    ],
)
def test_a_designator_has_the_members_of_its_type(notebook, sample, members):
    assert offers(notebook, sample) == members


def test_kinds_and_signatures(notebook):
    area, corners = (completion(notebook, each).matches[0] for each in ("area|", "shapes::|"))
    assert (area.kind, area.signature) == ("function", "(double side) -> double  (+1)")
    assert (corners.kind, corners.signature) == ("variable", ": int")


@pytest.mark.parametrize(
    ("sample", "pieces"),
    [
        ("ar|ea", ["double area(double side)", "double height", "area of a square", "In[1]:14"]),
        ("area(1, |", ["double width"]),
        ("std::max(area(2), |)", ["<algorithm>"]),
        ("std::make_shared<std::vector<int>>(|", ["make_shared", "<memory>"]),
        ("origin.norm|()", ["double norm() const", "How far it is"]),
        ("Point|", ["struct Point", "A place on the plane"]),
        ("scores|", ["std::vector<int>", "{ 1, 2, 3, 4 }"]),
        ("loud|", ["{ n = 7 }"]),
        ("ratios|", ["{ 0.5, 2.0 }"]),
        ("motto|", ['Value:     "hi"']),
        ("label|", ['Value:     "x"']),
        ("Point(|", ["Point(double x, double y)"]),
        ("Point corner(1, |", ["Point(double x, double y)"]),
        ("halve(|", ["(double whole)"]),
        ("std::string().substr(|", ["pos = 0", "    Get a substring.", "@param pos "]),
        ("SIDES|", ["#define SIDES 4"]),
        ("Colour::Green|", ["Value:     1"]),
        ("std::sort|", ["<algorithm>", "cppreference.com", "search=std::sort"]),
        ("scores.push_back(|", ["<vector>", "search=std::vector::push_back"]),
        ("long fre|sh = 1;", ["long fresh"]),
        ("%time|it", ["native loop"]),
        ("%cd |", ["current folder"]),
    ],
)
def test_inspection(notebook, sample, pieces):
    text = page(notebook, sample)
    assert [piece for piece in pieces if piece not in text] == [], text
    assert "__" not in text.partition("\n")[0]


def test_detail_adds_the_source(notebook):
    assert "side * side" not in page(notebook, "area|")
    assert "side * side" in page(notebook, "area|", detailed=True)


@pytest.mark.parametrize("sample", ["nothing|", "|", "1 + |", "// area|"])
def test_nothing_to_inspect(notebook, sample):
    assert page(notebook, sample) == ""


def test_asking_leaves_no_trace(notebook):
    offers(notebook, "int ghost = 1; std::abort(); gho|")
    page(notebook, "int ghost = 1; ghost|")
    assert "undeclared" in notebook.fails("ghost")


def test_question_marks(notebook):
    assert "side * side" in notebook("?area").said
    assert "How far" in notebook("origin.norm?").said
    for cell in ("?std::vector<int>::at", "std::vector::at()?", "?std::vector.at", "?vector::at"):
        assert "search=std::vector::at" in notebook(cell).said
    assert "<map>" in notebook("?std::map<int, int>").said
    assert "native loop" in notebook("%timeit?").stdout
    assert "?%timeit" in notebook.fails("?timeit")
