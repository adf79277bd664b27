"""A chain of pointers reads flat, and is still a tree of values for programs."""

import pytest

DEFINITIONS = """
struct Node { int v; Node *next; };
Node *count(int n) { Node *head{}; while (n) head = new Node{n--, head}; return head; }
Node *last(Node *n) { return n->next ? last(n->next) : n; }
struct Two { int v; Two *prev, *next; };
Two a{1}, b{2, &a}, c{3, &b};
a.next = &b, b.next = &c;
struct Unnamed { int v; Unnamed *east, *west; } east{2}, west{1, &east};
east.west = &west;
struct Owning { int v; std::unique_ptr<Owning> rest; };
struct Shared { int v; std::shared_ptr<Shared> next; std::weak_ptr<Shared> prev; };
auto shared = std::make_shared<Shared>(1, std::make_shared<Shared>(2));
shared->next->prev = shared;
struct Base { virtual ~Base() = default; Base *next{}; };
struct Text : Base { char c = 'x'; };
struct Skip { int v; Skip *next, *other; } far{2}, near{1, &far, &far};
"""

CASES = {
    "count(1)": "(Node *) @ -> { v = 1, next = nullptr }",
    "count(3)": "(Node *) @ -> { v = 1 } -> { v = 2 } -> { v = 3 } -> nullptr",
    "auto *r = count(3); last(r)->next = r->next; *r": (
        "(Node) { v = 1 } -> { v = 2 } -> { v = 3 } -> <cycle> to node 2"
    ),
    "auto *bad = count(2); bad->next->next = (Node *)16; *bad": (
        "(Node) { v = 1 } -> { v = 2 } -> 0x10 <unreadable>"
    ),
    "a": "(Two) { v = 1, prev = nullptr } <-> { v = 2 } <-> { v = 3 } -> nullptr",
    "c": "(Two) { v = 3, next = nullptr } <-> { v = 2 } <-> { v = 1 } -> nullptr",
    "Two z{0, nullptr, new Two{1}}; z": (
        "(Two) { v = 0, prev = nullptr } -> { v = 1, prev = nullptr } -> nullptr"
    ),
    "west": "(Unnamed) { v = 1, west = nullptr } <-> { v = 2 } -> nullptr",
    "Owning{1, std::make_unique<Owning>(2)}": "(Owning) { v = 1 } -> { v = 2 } -> nullptr",
    "*shared": "(Shared) { v = 1, prev = nullptr } <-> { v = 2 } -> nullptr",
    "Base mixed; mixed.next = new Text; mixed": "(Base) {} -> (Text) { c = 'x' } -> nullptr",
    "near": "(Skip) { v = 1, other = @ <node 2> } -> { v = 2, other = nullptr } -> nullptr",
}


@pytest.mark.parametrize("code", CASES)
def test_text(text_of, code):
    assert text_of(code) == CASES[code]


def test_a_hundred_nodes_are_shown_in_filled_lines(text_of):
    whole, cut = text_of("count(100)"), text_of("count(101)")
    assert whole.endswith("{ v = 100 } -> nullptr")
    assert cut.endswith("{ v = 100 } -> ...")
    assert len(cut.split("\n")) < 20
    assert max(map(len, cut.split("\n"))) <= 100


def test_programs_still_find_each_node_within_the_one_before(execute):
    value = execute("count(3)")
    assert value["next"]["next"]["v"].to_python() == 3
    assert value.to_python() == {"v": 1, "next": {"v": 2, "next": {"v": 3, "next": None}}}


def test_lists_within_lists_are_bounded(execute):
    value = execute("""
        struct Row { Row *next, *down; } *rows;
        for (int level = 0; level < 99; ++level) {
          rows = new Row{nullptr, rows};
          for (int i = 0; i < 98; ++i) rows = new Row{rows};
        }
        rows""")
    assert 1_000 < str(value).count("down =") < 5_000
    assert value.to_python()["down"] is None
