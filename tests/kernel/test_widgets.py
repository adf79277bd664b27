"""Comms, ipywidgets and <livecxx/widgets.hpp>, with the test as the front end."""

import pytest
from front_end import FrontEnd

PY = "%%python\n"
HEADER = "#include <livecxx/widgets.hpp>\n"


@pytest.fixture
def lab(kernel):
    return FrontEnd(kernel)


def test_each_control_gives_its_argument(lab):
    shown = lab.run(
        HEADER + "enum class Mode { fast, exact };\n"
        "livecxx::interact([](int n, double x, bool b, std::string c, float f, Mode m, auto t) {\n"
        '    std::print("{} {} {} {} {} {} {}", n, x, b, c, f, int(m), t);\n'
        '  }, livecxx::slider("n", 1, 9), livecxx::slider("x", 0, 1.0, 0.25, 0.75),\n'
        '  livecxx::checkbox("b"), livecxx::choice("c", {"sin", "cos"}),\n'
        '  livecxx::choice("f", {0.5, 2.0}),\n'
        '  livecxx::choice<Mode>("m", {{"fast", Mode::fast}, {"exact", Mode::exact}}),\n'
        '  livecxx::text("t", "größe"));'
    )
    assert "application/vnd.jupyter.widget-view+json" in shown.mimes, shown.error
    assert lab.captured.outcome.stdout == "5 0.75 false sin 0.5 0 größe"
    assert lab.states[lab.find("f")]["_options_labels"] == ["0.5", "2"]
    lab.move("n", value=2)
    lab.move("x", value=0.25)
    lab.move("b", value=True)
    for label in "cfm":
        lab.move(label, index=1)
    assert lab.move("t", value="<é>").stdout == "2 0.25 true cos 2 1 <é>"


def test_plots_and_results_are_redrawn_and_follow_a_redefinition(lab):
    lab.run(HEADER + "int f(int n) { livecxx::plot(std::vector<int>(n, 1)); return n; }")
    assert "image/png" not in lab.run('livecxx::interact(f, livecxx::slider("n", 1, 9));').mimes
    drawn = lab.move("n", value=3)
    assert "image/png" in drawn.mimes
    assert "(int) 3" in drawn.said
    lab.run("int f(int n) { return -n; }")
    assert lab.move("n", value=4).said == "(int) -4"


def test_a_crash_is_shown_in_the_output_and_costs_nothing_else(lab):
    lab.run(
        HEADER + "int calls = 0;\n"
        "void f(int n, bool safe) {\n"
        "  ++calls;\n"
        "  if (n == 7 && !safe) std::abort();\n"
        '  if (n == 8) throw std::range_error("eight");\n'
        "  std::cout << n;\n"
        "}\n"
        'livecxx::interact(f, livecxx::slider("n", 1, 9), livecxx::checkbox("safe"));'
    )
    lab.run("int later = 1;")
    assert "std::abort();" in lab.move("n", value=7).error
    assert lab.states[lab.find("n")]["value"] == 7
    assert lab.move("safe", value=True).stdout == "7"
    assert "std::range_error: eight" in lab.move("n", value=8).error
    assert lab.kernel("calls + later").result == "(int) 4"


def test_bad_controls_are_exceptions(lab):
    error = lab.run(HEADER + 'livecxx::interact([](int) {}, livecxx::slider("n", 5, 1));').error
    assert "low < high" in error


def test_ipywidgets(lab):
    lab.run(PY + "import ipywidgets\nipywidgets.interact(lambda k: print(10 // k), k=(0, 4));")
    assert lab.move("k", value=1).stdout == "10\n"
    assert "ZeroDivisionError" in lab.move("k", value=0).error
    assert lab.kernel.ask("comm_info", "jupyter.widget")["comms"].keys() == lab.states.keys()


def test_views_follow_a_rollback(lab):
    lab.run(PY + "import ipywidgets, os\nbox = ipywidgets.Text('old', description='box')")
    before = set(lab.states)
    assert lab.run(PY + "box.value = 'new'\nipywidgets.Button()\nos.abort()").error
    assert lab.states.keys() == before
    assert lab.states[lab.find("box")]["value"] == "old"
    lab.move("box", value="typed")
    lab.run("%undo")
    assert not lab.states


def test_the_front_end_can_open_a_comm(lab):
    lab.run(
        PY + "import comm\n"
        "def opened(new, message):\n"
        "    new.on_msg(lambda got: new.send({'echo': bytes(got['buffers'][0]).decode()}))\n"
        "comm.get_comm_manager().register_target('echo', opened)"
    )
    lab.send("comm_open", {"comm_id": "a", "target_name": "echo", "data": {}})
    lab.send("comm_msg", {"comm_id": "a", "data": {}}, buffers=[b"raw"])
    assert lab.states == {"a": {"echo": "raw"}}
    lab.send("comm_close", {"comm_id": "a", "data": {}})
    assert not lab.kernel.ask("comm_info")["comms"]


def test_without_ipywidgets_the_error_gives_the_install_line(run):
    run(PY + "import sys\nsys.modules['ipywidgets'] = None")
    error = run.fails(HEADER + 'livecxx::interact([](bool) {}, livecxx::checkbox("b"));')
    assert "pip install 'livecxx[python]'" in error
