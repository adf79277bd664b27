"""``%draw`` and ``livecxx::draw``. A diagram's text/plain says what its picture shows."""

import itertools
import re
import xml.etree.ElementTree as ElementTree

import psutil
import pytest

from livecxx.kernel import Session
from support import Notebook

DEFINITIONS = """
#include <livecxx/display.hpp>
struct Node { int v; Node *next; };
Node *count(int n) { Node *head{}; while (n) head = new Node{n--, head}; return head; }
struct Tree { int key; Tree *left, *right; };
void insert(Tree *&t, int k) {
  if (t) insert(k < t->key ? t->left : t->right, k);
  else t = new Tree{k};
}
struct Shape { virtual ~Shape() = default; };
struct Circle : Shape { double r = 2; };
[[gnu::noinline]] int *escape() { int local = 1; int *volatile p = &local; return p; }
"""

# Code that defines p, and the lines of its diagram.
CASES = {
    "Node *p = count(2);": [
        "p: Node * = -> #1",
        "#1: Node = { v = 1, next = -> #2 }",
        "#2: Node = { v = 2, next = null }",
    ],
    "Node *p = count(1); p->next = p;": ["p: Node * = -> #1", "#1: Node = { v = 1, next = -> #1 }"],
    "Node *one = count(1), *p[]{one, one};": [
        "p: Node *[2] = { -> #1, -> #1 }",
        "#1: Node = { v = 1, next = null }",
    ],
    "int *p = new int[3]{7, 8, 9} + 1;": ["p: int * = -> #1[1]", "#1: int[3] = { 7, 8, 9 }"],
    "int *p = new int[2]{} + 2;": ["p: int * = -> #1[2]", "#1: int[2] = { 0, 0, end }"],
    "auto *p = new int[2][2]{{1, 2}, {3, 4}};": [
        "p: int (*)[2] = -> #1[0]",
        "#1: int[2][2] = { { 1, 2 }, { 3, 4 } }",
    ],
    'auto *p = new std::string[2]{"a", "b"};': [
        "p: string * = -> #1[0]",
        '#1: string[2] = { "a", "b" }',
    ],
    'char *p = strdup("a");': ["p: char * = -> #1[0]", "#1: char[2] = { 'a', '\\0' }"],
    'const char *p = "literal";': ['p: const char * = "literal"'],
    "void *p = malloc(24);": ["p: void * = -> #1", "#1: 24 bytes = <opaque>"],
    "Node *whole = count(1); int *p = &whole->v;": [
        "p: int * = -> #1.v",
        "#1: Node = { v = 1, next = null }",
    ],
    "int grid[2][2]{}; int *p = &grid[1][0];": [
        "p: int * = -> grid[1][0]",
        "grid: int[2][2] = { { 0, 0 }, { 0, 0 } }",
    ],
    "int n = 4; int &p = n;": ["p: int & = -> n", "n: int = 4"],
    "Node last{2}, p{1, &last};": [
        "p: Node = { v = 1, next = -> last }",
        "last: Node = { v = 2, next = null }",
    ],
    "Node p[2]{{1}, {2}}; p->next = p + 1;": [
        "p[0]: Node = { v = 1, next = -> p[1] }",
        "p[1]: Node = { v = 2, next = null }",
    ],
    "int *gone = new int, *p[]{gone, gone}; delete gone;": [
        "p: int *[2] = { -> #1, -> #1 }",
        "#1 = freed",
    ],
    "int *p = escape();": ["p: int * = dangling"],
    "int *p = (int *)16;": ["p: int * = invalid 0x10"],
    "Node p = [] { Node n; n.v = 1; return n; }();": ["p: Node = { v = 1, next = uninitialised }"],
    "unsigned p = 0xAAAAAAAA;": ["p: unsigned int = 2863311530"],
    "std::vector<int> v{1, 2}; v.reserve(9); auto p = v.end();": [
        "p: vector<int>::iterator = -> v[2]",
        "v: vector<int> = { 1, 2, end }",
    ],
    "std::list<int> l{5, 6}; int *p = &l.back();": [
        "p: int * = -> l[1]",
        "l: list<int> = { 5, 6 }",
    ],
    "std::map<char, int *> p{{'a', new int(1)}};": [
        "p: map<char, int *> = { { key = 'a', value = -> #1 } }",
        "#1: int = 1",
    ],
    "auto p = std::make_shared<int>(3), also = p;": [
        "p: shared_ptr<int> = -> #1",
        "#1: int, 2 owners = 3",
    ],
    "Node *p = (new auto(std::make_shared<Node>(3)))->get();": [
        "p: Node * = -> #1",
        "#1: Node = { v = 3, next = null }",
    ],
    "std::weak_ptr p = std::make_shared<int>();": ["p: weak_ptr<int> = expired"],
    "std::unique_ptr<Shape> p(new Circle);": [
        "p: unique_ptr<Shape> = -> #1",
        "#1: Circle = { r = 2.0 }",
    ],
}
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def cells(shared_session):
    shared_session.reset()
    notebook = Notebook(shared_session)
    notebook(DEFINITIONS)
    return notebook


def drawn(cells, code, names="p"):
    (bundle,) = cells(f"{code}\n%draw {names}").displays
    return bundle


def boxes(bundle):
    """The words of each box, with its left, top, right and bottom."""
    found = []
    for group in ElementTree.fromstring(bundle["image/svg+xml"]).iterfind(f"{SVG}g[@transform]"):
        x, y = map(float, re.findall(r"-?[\d.]+", group.get("transform")))
        width, height = (float(group[0].get(each)) for each in ("width", "height"))
        words = [text.text for text in group.iter(f"{SVG}text")]
        found.append((words, (x, y, x + width, y + height)))
    for (_, a), (_, b) in itertools.combinations(found, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1], "two boxes overlap"
    return found


def centres(bundle):
    """Of each box that holds one number, by that."""
    return {
        int(word): ((left + right) / 2, (top + bottom) / 2)
        for words, (left, top, right, bottom) in boxes(bundle)
        for word in words
        if word.isdigit()
    }


@pytest.mark.parametrize("code", CASES)
def test_what_is_drawn(cells, code):
    bundle = drawn(cells, code)
    assert bundle["text/plain"].split("\n") == CASES[code]
    assert len(boxes(bundle)) == len(CASES[code])
    assert bundle["image/svg+xml"].count('class="line"') == bundle["text/plain"].count("->")


def test_a_list_runs_left_to_right_and_then_on_in_the_next_row(cells):
    at = centres(drawn(cells, "Node *p = count(12);"))
    assert sorted(at, key=lambda v: at[v][::-1]) == list(range(1, 13))
    assert len({y for _, y in at.values()}) == 2


def test_a_tree_runs_down_with_left_children_on_the_left(cells):
    at = centres(drawn(cells, "Tree *p{}; for (int k : {5, 2, 8, 3, 7, 1, 4, 6}) insert(p, k);"))
    for parent, child in [(5, 2), (5, 8), (2, 1), (2, 3), (3, 4), (8, 7), (7, 6)]:
        assert at[child][1] > at[parent][1]
        assert (at[child][0] - at[parent][0]) * (child - parent) > 0


def test_large_structures_are_cut_and_say_so(cells):
    bundle = drawn(cells, "Node *p = count(100'000);")
    assert len(boxes(bundle)) == 101
    assert "The diagram is full" in bundle["image/svg+xml"]
    text = drawn(cells, "int *p = new int[1'000'000]{} + 500;")["text/plain"]
    assert text.startswith("p: int * = -> #1[500]\n#1: int[1000000] = { 0,")
    assert text.endswith("… 999,960 more }")


def test_a_dense_graph_is_bounded(cells):
    code = """
        struct Vertex { Vertex *to[9]; } *all[300];
        for (auto &v : all) v = new Vertex;
        std::mt19937 random;
        for (auto v : all) for (auto &to : v->to) to = all[random() % 300];
        Vertex *p = all[0];"""
    bundle = drawn(cells, code)
    assert len(boxes(bundle)) == 101
    assert len(bundle["image/svg+xml"]) < 400_000


def test_text_stays_text(cells):
    bundle = drawn(cells, r'std::string p = "</text><script>&\"\x01\xff";')
    assert boxes(bundle)[0][0][-1] == r'"</text><script>&\"\x01\xff"'
    assert "<script" not in bundle["text/html"]
    bundle = drawn(cells, 'std::map<std::string, int> p{{"\\"><b>", 1}};', r'p["\"><b>"]')
    assert "<b>" not in bundle["text/html"] + bundle["image/svg+xml"]


def test_names_may_be_expressions(cells):
    text = drawn(cells, "Node *p = count(2); int a[]{4, 5};", "*p->next, a[2 - 1];")["text/plain"]
    assert text == "*p->next: Node = { v = 2, next = null }\na[2 - 1]: int = 5"
    assert "undeclared identifier 'absent'" in cells.fails("%draw absent")
    assert "cannot draw 1+2" in cells.fails("%draw 1+2")


def test_draw_from_running_code(cells):
    outcome = cells("""
        Node *named = count(1);
        void show() {
          int n = 3;
          struct { int *alive, *dead, *unset, number; } view;
          view.alive = &n;
          view.dead = escape();
          livecxx::draw(view);
        }
        show(); livecxx::draw(named);""")
    inside, outside = (each["text/plain"] for each in outcome.displays)
    assert "{ alive = -> #2, dead = dangling, unset = uninitialised, number = ? }" in inside
    assert inside.endswith("#2: int = 3")
    assert outside.startswith("named: Node * = -> #1")


def graphviz_servers():
    children = psutil.Process().children()
    return {each for each in children if "graphviz_server" in " ".join(each.cmdline())}


def test_a_program_leaves_no_graphviz_behind(cells):
    before = graphviz_servers()
    code = "%%program\n#include <livecxx/draw.hpp>\nint main() { int n = 1; livecxx::draw(n); }"
    assert cells(code).displays
    assert graphviz_servers() <= before


def test_a_crash_of_graphviz_costs_nothing(cells):
    drawn(cells, "Tree *p{}; insert(p, 1);")
    servers = graphviz_servers()
    assert servers  # one for each session that has drawn
    for graphviz in servers:
        graphviz.kill()
        while graphviz.status() != psutil.STATUS_ZOMBIE:
            pass
    assert len(boxes(drawn(cells, "insert(p, 77); insert(p, 78); insert(p, 76);"))) == 5


@pytest.mark.parametrize("check", ["on", "full"])
def test_all_variables_and_what_undo_then_takes_back(check):
    with Session(check=check) as session:
        run = Notebook(session)
        assert "nothing to draw" in run.fails("%draw")
        run("int n = 1, *two = new int[2]{}, *gone = new int; delete gone;")
        run("extern int nowhere; int *unlinkable = &nowhere; const int k = 2;")
        run("auto [bound] = std::tuple(3); thread_local int own = 4;")
        run("n = 5;")
        assert run("%draw").displays[0]["text/plain"].split("\n") == [
            "n: int = 5",
            "two: int * = -> #1[0]",
            "gone: int * = -> #2",
            "k: int = 2",
            "bound: int = 3",
            "own: int = 4",
            "#1: int[2] = { 0, 0 }",
            "#2 = freed",
        ]
        assert run("%undo\nn").result == "(int) 1"


def test_in_c():
    with Session(std="c17") as session:
        run = Notebook(session)
        run("""
            struct node { int v; struct node *next; } last = {2}, *head = calloc(1, sizeof *head);
            struct text { long size; char letters[]; } *text = calloc(1, 32);
            head->next = &last;""")
        assert run("%draw head->next text").displays[0]["text/plain"].split("\n") == [
            "head->next: struct node * = -> last",
            "text: struct text * = -> #1",
            "#1: struct text = { size = 0, letters = <incomplete type> }",
            "last: struct node = { v = 2, next = null }",
        ]
        outcome = run("""
            #include <livecxx/draw.h>
            void show(void) { int *row = calloc(2, sizeof *row); if (row) livecxx_draw(row); }
            show();""")
        assert outcome.said == "row: int * = -> #1[0]\n#1: int[2] = { 0, 0 }"


def test_without_graphviz_the_error_says_how_to_install_it(run_alone, tmp_path, monkeypatch):
    (tmp_path / "pygraphviz.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    for cell in (
        "int n;\n%draw n",
        "#include <livecxx/draw.hpp>\nlivecxx::draw(n);",
        "%%trace\nn++;",
    ):
        assert "pip install 'livecxx[draw]'" in run_alone.fails(cell)
    assert run_alone("n").result == "(int) 0"
