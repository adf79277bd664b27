"""``%%trace``, as its HTML has it. tests/kernel/test_lab_looks.py presses the buttons."""

import base64
import re
from dataclasses import dataclass
from html.parser import HTMLParser

import pytest

from livecxx.kernel import Session
from support import Notebook


@dataclass
class Panel:
    text: str = ""
    memory: str = ""
    svg: str = ""

    @property
    def caption(self):
        return re.search(r"Step \d+ of \d+\. (.*?)(In\[\d+\]|/\S+) ?[ ►]", self.text)[1]

    @property
    def line(self):
        return re.search(r"► *\d+ +(.*)", self.text)[1]

    @property
    def output(self):
        return [line.strip() for line in self.text.partition("Output")[2].splitlines()]


class Stepper(HTMLParser):
    def __init__(self, outcome):
        super().__init__()
        (self.bundle,) = [each for each in outcome.displays if "text/html" in each]
        self.panels, self.tags = [], set()
        self.feed(self.bundle["text/html"].rpartition("<script>")[0])

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        if "id" in attributes:
            self.panels.append(Panel())
        if tag == "img":
            self.panels[-1].memory = attributes["alt"].replace("\n", "; ")
            self.panels[-1].svg = base64.b64decode(attributes["src"].partition(",")[2]).decode()

    def handle_data(self, data):
        if self.panels:
            self.panels[-1].text += data


def steps(run, code, **options):
    return Stepper(run(f"%%trace\n{code}", **options)).panels


@pytest.fixture(scope="module")
def cells(shared_session):
    shared_session.reset()
    return Notebook(shared_session)


def test_it_steps_into_an_earlier_cell_and_draws_what_the_code_names(cells):
    cells("""struct Node { int v; Node *next; };
        int pushes = 0, v = 8, next = 9;
        void push(Node *&list, int v) {
          list = new Node{v, list};
          ++pushes;
        }""")
    found = steps(cells, "Node *head = nullptr;\npush(head, 7);  // next\nhead->next")
    top, node = "top level = { pushes = %d, head = %s }", "#1: Node = { v = 7, next = null }"
    call = "push = { list = -> top level.head, v = 7 }"
    assert [(each.line, each.memory) for each in found[:-1]] == [
        ("Node *head = nullptr;", ""),
        ("push(head, 7);  // next", "top level = { head = null }"),
        ("list = new Node{v, list};", f"{top % (0, 'null')}; {call}"),
        ("++pushes;", f"{top % (0, '-> #1')}; {call}; {node}"),
        ("}", f"{top % (1, '-> #1')}; {call}; {node}"),
        ("push(head, 7);  // next", f"{top % (1, '-> #1')}; {node}"),
        ("head->next", f"{top % (1, '-> #1')}; {node}"),
    ]
    assert [each.caption for each in found[-3:]] == [
        "push has returned to line 3",
        "Line 4 runs next",
        "The cell has ended",
    ]
    assert [each.svg.count('"cell new"') for each in found[2:6]] == [0, 1, 1, 0]


def test_it_is_one_ordinary_cell(cells):
    cells("int kept = 1;")
    outcome = cells('%%trace\nconst int two = 2;\nkept = two; puts("set");\nkept')
    assert (outcome.stdout, outcome.result) == ("set\n", "(int) 2")
    assert cells("%undo\nkept").result == "(int) 1"


def test_variables_that_no_code_reads_are_drawn_too(cells):
    code = (
        "auto [x, y] = std::pair(1, 2);\nint &alias = y;\nthread_local int own = 3;\nint last = 4;"
    )
    assert steps(cells, code)[-1].memory == (
        "top level = { x = 1, y = 2, alias = -> top level.y, own = 3, last = 4 }"
    )


def test_each_step_has_the_output_so_far(cells):
    code = 'int age;\nstd::cout << "Age? ";\nstd::cin >> age;\nstd::cerr << age + 1;'
    outputs = [each.output for each in steps(cells, code, stdin=["41"])]
    assert outputs[:2] + outputs[3:] == [[], [], ["Age? 41"], ["Age? 41", "42"]]


def test_the_users_text_stays_text(cells):
    stepper = Stepper(cells('%%trace\nstd::string s = "\\"></div><i>";\nputs(s.c_str());'))
    assert "i" not in stepper.tags
    assert stepper.panels[-1].output == ['"></div><i>']
    assert stepper.panels[0].line == 'std::string s = "\\"></div><i>";'


@pytest.mark.parametrize(
    ("statement", "caption", "has_frames"),
    [
        ("return *(int *)nullptr;", "read through a null pointer", True),
        ("return std::vector<int>(1)[n];", "index 4 is out of range", True),
        ('throw std::runtime_error("no");', "uncaught std::runtime_error: no", True),
        ("_exit(n);", "4", False),
    ],
)
def test_a_failure_is_the_last_step(cells, statement, caption, has_frames):
    outcome = cells.attempt(f"%%trace\nint fail(int n) {{\n{statement}\n}}\nfail(4);\nputs(0);")
    *_, before, last = Stepper(outcome).panels
    assert caption in last.caption
    assert caption in outcome.error
    assert (before.line, before.memory) == (statement, "fail = { n = 4 }")
    assert last.memory == before.memory * has_frames


def test_a_long_run_says_what_is_left_out_and_still_has_its_crash(cells):
    code = "%%trace\nfor (int i = 0; i < 100000; ++i)\n  assert(i < 99999);"
    stepper = Stepper(cells.attempt(code))
    assert len(stepper.panels) == 500
    assert stepper.panels[-1].memory == "top level = { i = 99999 }"
    assert all("limited to 500 steps" in each for each in stepper.bundle.values())


def test_large_diagrams_reach_the_limit_on_size(cells):
    stepper = Stepper(cells("%%trace\nint big[40][16], n = 0;\nwhile (n < 400) big[0][0] = ++n;"))
    assert "limited to 4 MB" in stepper.bundle["text/html"]
    assert len(stepper.bundle["text/html"]) < 4_400_000
    assert "n = 400" in stepper.panels[-1].memory


def test_a_deep_stack_and_a_long_cell_are_cut_to_what_matters(cells):
    padding = "// nothing\n" * 40
    found = steps(
        cells, f"{padding}int down(int n) {{ return n ? down(n - 1) : 0; }}\n{padding}down(19);"
    )
    calls = [f"down = {{ n = {n} }}" for n in range(19, -1, -1)]
    assert found[20].memory == "; ".join([*calls[:3], "… 8 more calls = {}", *calls[-9:]])
    assert found[20].line.startswith("int down")
    assert found[20].text.count("nothing") == 17


def test_the_stop_button_keeps_the_steps_so_far(cells):
    def press_stop():
        cells.shell.interrupt()
        yield "a line"

    outcome = cells.attempt("%%trace\ngetchar();\nfor (;;) pause();", stdin=press_stop())
    assert "interrupted" in outcome.error
    assert Stepper(outcome).panels[-1].caption == "interrupted"


ESCAPE = """int *escape() {
  int local = 1, *p = &local;
  return p;
}
int *gone = escape();
{ int *inner; { int brief = 2; inner = &brief; }
  (void)inner; }"""


def check_dangling(run):
    *_, in_block, last = steps(run, ESCAPE)
    assert in_block.memory == "top level = { gone = dangling, inner = dangling }"
    assert last.memory == "top level = { gone = dangling }"


def test_a_pointer_to_a_dead_local_dangles(cells):
    check_dangling(cells)


def test_with_all_checks():
    with Session(check="full") as session:
        run = Notebook(session)
        check_dangling(run)
        assert run("int *fresh = new int;\n%draw gone fresh").said.split("\n") == [
            "gone: int * = dangling",
            "fresh: int * = -> #1",
            "#1: int = ?",
        ]


def test_temporaries_and_shadowed_locals_do_not_dangle(cells):
    code = """
        std::string make() { std::string made = "m"; return made; }
        char first(const std::string &text) { const std::string *p = &text; return (*p)[0]; }
        { first(make()); const auto &held = make();
          int x = 1, *p = &x; { int x = 2; ++x; ++*p; } }"""
    memories = [each.memory for each in steps(cells, code)]
    assert 'first = { text = -> #1, p = -> #1 }; #1: string = "m"' in memories
    assert "x = 3" in memories[-2]
    assert not [each for each in memories if "dangling" in each]


def test_a_header_is_stepped_into(cells, tmp_path):
    (tmp_path / "twice.hpp").write_text("inline int twice(int n) {\n  return 2 * n;\n}\n")
    inside = steps(cells, f'#include "{tmp_path}/twice.hpp"\ntwice(4);')[1]
    assert (inside.line, inside.memory) == ("return 2 * n;", "twice = { n = 4 }")


def test_afterwards_code_has_no_hooks(cells):
    cells('extern "C" void **__livecxx_newest_frame();')
    cells("bool hooked() { return *__livecxx_newest_frame(); }\nbool (*held)() = hooked;")
    assert cells("%%trace\nhooked() && held()").result == "(bool) true"
    assert cells("hooked() || held()").result == "(bool) false"


def test_cells_with_nothing_to_show(cells):
    assert "nothing to trace" in cells("%%trace\nint unused() { return 1; }").said
    assert "Write the code below" in cells.fails("%%trace\n")
    outcome = cells.attempt("%%trace\nint wrong = ;")
    assert ":2:13: error" in outcome.error
    assert not outcome.displays


def test_in_c(run_c):
    code = """struct node { int v; };
        int main(void) {
          struct node *n = calloc(1, sizeof *n);
          free(n);
          return n->v;
        }"""
    *_, allocated, freed, crash = Stepper(run_c.attempt(f"%%trace\n{code}")).panels
    assert allocated.memory == "main = { n = -> #1 }; #1: struct node = { v = 0 }"
    assert freed.memory == crash.memory == "main = { n = -> #1 }; #1 = freed"
    assert crash.caption.startswith("read of memory that was freed")
