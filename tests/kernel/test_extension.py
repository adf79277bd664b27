"""``%load_ext livecxx`` in the Python kernel."""

import pytest
from front_end import FrontEnd

from support import PATIENCE, Kernel

CPP = "%%cpp\n"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    with Kernel("python3", cwd=tmp_path_factory.mktemp("python")) as kernel:
        kernel("%load_ext livecxx")
        yield kernel


def test_values_output_magics_and_input(python, tmp_path):
    shown = python(CPP + 'std::puts("hello");\nstd::map<int, int>{{1, 2}}')
    assert (shown.stdout, shown.result) == ("hello\n", "(std::map<int, int>) { 1 => 2 }")
    assert python(CPP + "int age; std::cin >> age; age", stdin=["41"]).result == "(int) 41"
    assert "age" in python(CPP + "%whos").stdout
    python(f"%cd {tmp_path}")
    python(CPP + 'std::ofstream("here") << age;')
    assert (tmp_path / "here").read_text() == "41"


def test_diagnostics_are_clangs_alone(python):
    error = python.fails(CPP + "int fine;\nint bad = nothing;")
    assert "CompileError" in error
    assert "]:3:11" in error
    assert "Traceback" not in error


def test_a_crash_costs_the_calls_of_its_cell(python):
    python(CPP + "int n = 0;\nint boom(int* p = nullptr) { return *p; }")
    python("cxx.n = 1")
    error = python.fails("frame = [1]\ncxx.n = 2\ncxx.boom()")
    assert "null pointer" in error
    assert "return *p;" in error
    assert "end of the last cell" in error
    assert "remote.py" not in error and "contextlib" not in error
    assert python("cxx.n, frame").result == "(1, [1])"


def test_the_threads_of_numpy_are_not_said_to_be_lost(python):
    python("%reload_ext livecxx\nimport numpy as np")
    python(CPP + "int at(std::span<const int> v, int i) { return v[i]; }")
    python("cxx.at(np.ones(1, np.int32), 0)")
    outcome = python.attempt("cxx.at(np.ones(1, np.int32), 1)")
    assert "out of range" in outcome.error
    assert "thread" not in outcome.said + outcome.error


@pytest.mark.parametrize("code", [CPP + "spin();", "cxx.spin()"])
def test_the_stop_button(python, code):
    python(CPP + 'int kept = 7;\nvoid spin() { std::puts("spinning"); for (;;) {} }')
    request = python.client.execute(code, stop_on_error=False)
    while "spinning" not in python.client.get_iopub_msg(timeout=PATIENCE)["content"].get(
        "text", ""
    ):
        pass
    python.manager.interrupt_kernel()
    assert "Interrupt" in dict(python.messages(request))["error"]["ename"]
    assert python("cxx.kept").result == "7"


@pytest.mark.parametrize("code", [CPP + "int x;\nlong_nam", "cxx.long_nam"])
def test_tab(python, code):
    python(CPP + "int long_name;")
    reply = python.ask("complete", code)
    assert [code[: reply["cursor_start"]] + each for each in reply["matches"]] == [code + "e"]


def test_interact(python):
    lab = FrontEnd(python)
    lab.run(
        CPP + "#include <livecxx/widgets.hpp>\n"
        'livecxx::interact([](int n) { std::cout << n * n; }, livecxx::slider("n", 1, 9));'
    )
    assert lab.move("n", value=3).stdout == "9"


def test_reloading_starts_afresh(python):
    python(CPP + "int old;")
    python("%reload_ext livecxx")
    assert python("hasattr(cxx, 'old')").result == "False"
