"""papermill and nbgrader, run as docs/teaching.md tells a teacher to."""

import csv
import re
import subprocess
import sys

import nbformat
import papermill
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from papermill.translators import papermill_translators

from livecxx.kernel import Session
from support import ROOT, Notebook, plain

TRICKY = '"; abort(); //\\\n%reset\n??/ é\t1 \\'


def write_notebook(path, cells, kernel="livecxx", language="c++"):
    spec = {"name": kernel, "display_name": kernel, "language": language}
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": spec}), path)
    return path


def command(*arguments, cwd):
    done = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize(("kernel", "language"), [("livecxx", "c++"), ("livecxx-c", "c")])
def test_papermill(tmp_path, kernel, language):
    defaults = 'double rate = 0.5; // a year\nconst int years = 1;\nconst char *title = "none";'
    cells = [
        new_code_cell(defaults, metadata={"tags": ["parameters"]}),
        new_code_cell('#include <stdio.h>\nprintf("%g %d %s", rate / years, extra, title);'),
    ]
    write_notebook(tmp_path / "in.ipynb", cells, kernel, language)
    values = {"rate": "1", "years": "4", "title": TRICKY, "extra": "7"}
    options = [word for pair in values.items() for word in ("-p", *pair)]
    log = command("papermill", "in.ipynb", "out.ipynb", *options, cwd=tmp_path)
    assert log.count("unknown parameter") == log.count("unknown parameter: extra") == 1
    outputs = nbformat.read(tmp_path / "out.ipynb", 4).cells[-1].outputs
    assert "".join(each.text for each in outputs) == f"0.25 7 {TRICKY}"
    assert papermill.inspect_notebook(tmp_path / "in.ipynb")["rate"] == {
        "name": "rate",
        "inferred_type_name": "double",
        "default": "0.5",
        "help": "a year",
    }


def injected(declared, value, language="c++", name="x"):
    translator = papermill_translators.find_translator("any", language)
    translator.inspect(new_code_cell(declared))
    return translator.codify({name: value})


@pytest.mark.parametrize(
    ("declared", "value", "shown"),
    [
        ("", 3, "(int) 3"),
        ("", 1 << 63, "(unsigned long) 9223372036854775808"),
        ("", float("-inf"), "(double) -inf"),
        ("", False, "(bool) false"),
        ("", "a", '(std::string) "a"'),
        ("", [1, 2.5], "(std::vector<double>) { 1.0, 2.5 }"),
        ("", [["a", "b"]], '{ { "a", "b" } }'),
        ("", {"a": "b"}, '{ "a" => "b" }'),
        ("", {"a": [1], "b": []}, '{ "a" => { 1 }, "b" => {} }'),
        ("auto x = 0.5;", 1, "(double) 1.0"),
        ("constexpr auto x = 0.5;", 1, "double) 1.0"),
        ("#define x 2.0 // scale", 3, "(double) 3.0"),
        ("int f(int a) { return a; }\nlong w = f(1), x{2};", 1e6, "(long) 1000000"),
        ("%opt 2\nconst std::size_t w = 1, x = 2;", 5, ") 5"),
        ('std::string x = "a";', 65, '"65"'),
        ('char x[] = "a";', "longer", '"longer"'),
        ("char x = 'a';", "'", r"'\''"),
        ("bool x = true;", "false", "(bool) false"),
        ("std::vector<float> x{1};", [0.5, 2], "{ 0.5, 2.0 }"),
        ("const std::array<int, 2> x{};", [1, 2], "{ 1, 2 }"),
        ("std::vector<std::vector<std::string>> x;", [["a", "b"]], '{ { "a", "b" } }'),
        ("std::map<std::string, double> x;", {"a": 1}, '{ "a" => 1.0 }'),
        ('const char *x[2] = {"", ""};', ["a", "b"], '"b"'),
        ("std::optional<int> x = 1;", None, "nullopt"),
        ("const auto x = 1L;", 2, "long) 2"),
        ('const auto x{std::string("a")};', "b", 'std::string) "b"'),
        ("#define x 1UL", 2, "(unsigned long) 2"),
        ("using real = double;\nreal x[2];", [0.5, 1], "{ 0.5, 1.0 }"),
        ("std::uint64_t x;", (1 << 64) - 1, "18446744073709551615"),
    ],
)
def test_a_parameter_keeps_its_type_or_gets_one(run, declared, value, shown):
    run(declared)
    assert run(injected(declared, value)).said == ""
    assert shown in run("x").result


@pytest.mark.parametrize(
    ("declared", "value", "piece"),
    [
        ("int x;", 2.5, "takes an integer"),
        ("double x;", "abort()", "takes a number"),
        ("#define x 1", "abort()", "takes an integer"),
        ("bool x;", "no", "true or false"),
        ("int x;", None, "no pointer"),
        ("auto x = 1;", 1 << 31, "to 2147483647,"),
        ("std::size_t x;", -1, "from 0 to"),
        ("unsigned char x[2];", [1, 256], "from 0 to 255"),
        ("std::string x;", ["a", "b"], "one value"),
        ('char x[3] = "ab";', "abc", "room for 3"),
        ("", [1, "a"], "no one type"),
        ("", 1 << 64, "64 bits"),
        ("", "a\0b", "NUL"),
    ],
)
def test_a_value_that_would_change_is_refused(declared, value, piece):
    with pytest.raises(papermill.PapermillException, match=piece):
        injected(declared, value)


def test_a_name_is_no_code():
    with pytest.raises(papermill.PapermillException, match="not an identifier"):
        injected("", 1, name="x; abort(); int y")


def test_parameters_in_c():
    with Session(std="gnu17") as session:
        run = Notebook(session)
        run("0")  # The first session of C says that it prepares its headers.
        for name, value in {"flag": True, "sizes": [1, 2.5], "words": ["a", "bc"]}.items():
            assert run(injected("", value, "c", name)).said == ""
        assert run("flag + sizes[1] + words[1][1] - 'c'").result == "(double) 3.5"


SOLUTION = """int total(const std::vector<int> &v) {
  // BEGIN SOLUTION
  return std::accumulate(v.begin(), v.end(), 0);
  // END SOLUTION
}"""
ANSWERS = {
    "right": "int sum = 0; for (int x : v) sum += x; return sum;",
    "wrong": "return v.size();",
    "crashing": "int sum = v[0]; for (size_t i = 1; i < v.size(); ++i) sum += v[i]; return sum;",
}
CHECKS = {
    "empty": (1, "CHECK(total({}) == 0);"),
    "some": (
        2,
        "CHECK(total({4}) == 4);\n"
        "// BEGIN HIDDEN TESTS\nCHECK(total({1, 2}) == 3);\n// END HIDDEN TESTS",
    ),
}


def graded_cell(source, name, points=None):
    is_test = points is not None
    marks = {"grade_id": name, "grade": is_test, "locked": is_test, "solution": not is_test}
    marks |= {"schema_version": 3, "task": False} | ({"points": points} if is_test else {})
    return new_code_cell(source, metadata={"nbgrader": marks})


def test_nbgrader_grades_a_right_a_wrong_and_a_crashing_submission(tmp_path):
    manual = (ROOT / "docs/teaching.md").read_text()
    (config,) = re.findall(r"```python\n(# nbgrader_config.py.*?)```", manual, re.DOTALL)
    (tmp_path / "nbgrader_config.py").write_text(config)
    tests = [
        graded_cell(f"%%test\n{code}", name, points) for name, (points, code) in CHECKS.items()
    ]
    write_notebook(tmp_path / "source/week1/sums.ipynb", [graded_cell(SOLUTION, "total"), *tests])
    command("nbgrader", "generate_assignment", "week1", cwd=tmp_path)

    released = (tmp_path / "release/week1/sums.ipynb").read_text()
    assert "accumulate" not in released and "{1, 2}" not in released
    for student, answer in ANSWERS.items():
        notebook = nbformat.reads(released, 4)
        stub = notebook.cells[0].source
        assert "// YOUR CODE HERE" in stub
        notebook.cells[0].source = stub.partition("// YOUR CODE HERE")[0] + answer + "\n}"
        (tmp_path / f"submitted/{student}/week1").mkdir(parents=True)
        nbformat.write(notebook, tmp_path / f"submitted/{student}/week1/sums.ipynb")
    command("nbgrader", "autograde", "week1", cwd=tmp_path)
    command("nbgrader", "export", cwd=tmp_path)

    with open(tmp_path / "grades.csv") as file:
        scores = {row["student_id"]: float(row["score"]) for row in csv.DictReader(file)}
    # A crash costs the points of its own cell, and the checks below it still run.
    assert scores == {"right": 3, "wrong": 1, "crashing": 2}

    def report(student, cell):
        graded = nbformat.read(tmp_path / f"autograded/{student}/week1/sums.ipynb", 4)
        return plain("\n".join(graded.cells[cell].outputs[-1].traceback))

    assert "1 == 4" in report("wrong", 2)
    assert "index 0 is out of range" in report("crashing", 1)
