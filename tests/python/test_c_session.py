"""``cxx`` in a session of C."""

import copy

import numpy as np
import pytest

from livecxx.kernel import Crash, Session

CODE = """
#define LIMIT (6 * 7)
#define GREETING "hi"
enum colour { RED, GREEN = 5 };
typedef struct { double x, y; } Point;
struct node { int class; struct node *new; };
struct flags { unsigned ready : 1; int step : 3; union { char letter; short code; }; };
int count = 3;
const int fixed = 1;
char name[8] = "Ada", *title = "Dr";
double grid[2][2] = {{1, 2}, {3, 4}};
Point origin, corners[2] = {{1, 2}, {3, 4}};
struct node last = {2}, first = {1, &last};
struct flags flags;
static int twice(int n) { return 2 * n; }
int (*held)(int) = twice;
int apply(int f(int), int n) { return f(n); }
Point shifted(Point p, float by) { return (Point){p.x + by, p.y + by}; }
void reset(Point *p) { *p = (Point){0}; }
int sum(int *values, int n) { return n ? *values + sum(values + 1, n - 1) : 0; }
void scale(int n, double a[n][n], double k) {
    for (int i = 0; i < n * n; i++) a[i / n][i % n] *= k;
}
struct node *make(int n) {
    struct node *made = calloc(1, sizeof *made);
    made->class = n;
    return made;
}
int letters(char **words, int n) { return n ? strlen(*words) + letters(words + 1, n - 1) : 0; }
"""


@pytest.fixture
def cxx(run_c):
    run_c(CODE)
    return run_c.session.cxx


def test_variables(cxx, run_c):
    assert (cxx.count, cxx.LIMIT, cxx.GREETING, cxx.GREEN) == (3, 42, "hi", 5)
    assert (cxx.name, cxx.title, cxx.grid.tolist()) == ("Ada", "Dr", [[1, 2], [3, 4]])
    cxx.count, cxx.name, cxx.grid = 4, "Grace", np.eye(2)
    cxx.rate, cxx.word, cxx.samples = 0.5, "abc", np.arange(3.0)
    assert run_c("count + grid[1][1] + name[4] + rate + samples[2]").result == "(double) 108.5"
    assert run_c("word").result == '(char[4]) "abc"'
    assert {"count", "Point", "twice"} <= set(dir(cxx))
    assert not hasattr(cxx, "nothing")


def test_a_bad_value_changes_nothing(cxx, run_c):
    for name, value, error in [
        ("count", 2**40, OverflowError),
        ("count", 1.5, TypeError),
        ("fixed", 2, AttributeError),
        ("RED", 2, AttributeError),
        ("twice", 2, AttributeError),
        ("name", "Margaret", ValueError),
        ("title", "Prof", TypeError),
        ("grid", [[9, 9], [9, "a"]], TypeError),
        ("origin", {"x": 9, "z": 1}, TypeError),
        ("held", cxx.origin, TypeError),
        ("unknown", {}, TypeError),
    ]:
        with pytest.raises(error):
            setattr(cxx, name, value)
    assert run_c("count + grid[0][0] + origin.x + *name + *title").result == "(double) 137.0"


def test_structs(cxx, run_c):
    cxx.origin.y = 2
    cxx.corners[-1] = cxx.shifted(cxx.origin, 1)
    assert repr(cxx.corners) == "[Point(x=1.0, y=2.0), Point(x=1.0, y=3.0)]"
    own = cxx.Point(1, y=5)
    twin = copy.copy(own)
    cxx.reset(own)
    assert (own.y, twin.y, isinstance(own, cxx.Point)) == (0, 5, True)
    assert getattr(cxx.first.new, "class") == 2
    assert cxx.first.new.new is None
    cxx.flags.step, cxx.flags.letter = -2, "A"
    assert run_c("flags.step + flags.code + flags.ready").result == "(int) 63"
    with pytest.raises(OverflowError):
        cxx.flags.step = 4
    with pytest.raises(IndexError):
        cxx.corners[2]


def test_calls(cxx):
    assert (cxx.twice(4), cxx.held(5), cxx.apply(cxx.twice, 6), cxx.sqrt(4)) == (8, 10, 12, 2)
    assert cxx.shifted((1, 2), 0.5).y == 2.5
    assert cxx.sum([1, 2], 2) == cxx.sum(np.array([1, 2]), 2) == cxx.letters(["a", "bc"], 2) == 3
    assert cxx.snprintf(None, 0, "%d %s %.1f", 10, "abc", 0.5) == 10
    matrix = np.ones((2, 2))
    cxx.scale(2, matrix, 3)
    assert matrix.sum() == 12
    with pytest.raises(TypeError, match="went to a copy"):
        cxx.scale(2, cxx.grid, 3)
    with pytest.raises(TypeError, match="takes 1 argument, not 2"):
        cxx.twice(1, 2)


def test_qualifiers_widths_and_alignments(cxx, run_c):
    run_c("""struct key { const int id, low : 2; int self; _BitInt(12) narrow; } key = {1};
        struct __attribute__((aligned(256))) line { char bytes[256]; };
        int misalignment(struct line *p) { return (long)p % 256; }
        struct key made(struct key k) { return k; } typedef struct key Key;""")
    for field, error in [
        ("id", AttributeError),
        ("low", AttributeError),
        ("narrow", OverflowError),
    ]:
        with pytest.raises(error):
            setattr(cxx.key, field, 1 if error is AttributeError else 2048)
    key = cxx.made(cxx.Key(low=-2, self=3, narrow=-2048))
    assert (key.low, key.self, key.narrow, cxx.key.id) == (-2, 3, -2048, 1)
    assert not any(cxx.misalignment(line) for line in [cxx.line() for _ in range(4)])


def test_a_returned_pointer_is_followed_only_from_c(cxx):
    with pytest.raises(AttributeError, match="may free"):
        _ = cxx.make(7).new
    cxx.kept = cxx.make(7)
    assert getattr(cxx.kept, "class") == 7


def test_handles_follow_redefinitions_and_outlive_a_crash(cxx, run_c):
    twice, origin, own = cxx.twice, cxx.origin, cxx.Point(1, 2)
    run_c("static int twice(int n) { return 3 * n; }\ntypedef struct { int y; } Point;")
    run_c("Point origin = {9};\nvoid reset(Point *p) {}")
    assert (twice(1), origin.y) == (3, 9)
    with pytest.raises(TypeError, match="cannot take"):
        cxx.reset(own)
    with pytest.raises(Crash):
        cxx.sum(None, 1)
    assert twice(2) == 6


def test_python_cells(run_c):
    run_c("int squares[3] = {0, 1, 4};\nvoid say(const char *text) { puts(text); }")
    assert run_c("%%python\ncxx.say(str(cxx.squares.sum()))").stdout == "5\n"


def test_in_process():
    with Session(std="gnu17", in_process=True) as session:
        session.execute('void fill(char *text) { strcpy(text, "ok"); }')
        session.cxx.fill(text := bytearray(3))
        assert text == b"ok\0"
