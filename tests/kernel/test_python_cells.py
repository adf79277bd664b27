"""``%%python``: what IPython would do, in the process and under the rollback of the C++."""

import pytest

from support import PATIENCE, plain

PY = "%%python\n"


def test_state_lasts_and_results_are_pythons(run):
    assert run(PY + "items = [1]\nprint('größe')").stdout == "größe\n"
    assert run(PY + "items + [2]").result == "[1, 2]"
    assert run(PY + "_ * 2").result == "[1, 2, 1, 2]"
    assert run(PY + "items;").result == ""
    assert run(PY + "import asyncio\nawait asyncio.sleep(0, 'later')").result == "'later'"
    assert "hello" in run(PY + "!echo hello").stdout
    assert "number of items" in run(PY + "len?").said


def test_files_are_utf8_and_the_folder_is_importable(run, tmp_path):
    (tmp_path / "local_module.py").write_text("answer = 42")
    assert run(PY + "from local_module import answer\nanswer").result == "42"
    run(PY + "file = open('left-open', 'w')\nfile.write('größe')")
    run("%reset")
    assert (tmp_path / "left-open").read_text() == "größe"


def test_a_crash_and_undo_take_python_back(run):
    run(PY + "import os, random\nitems = [1]")
    assert "abort" in run.fails(PY + "items.append(2)\nos.abort()")
    run(PY + "items.append(3)")
    run("%undo")
    assert run(PY + "items").result == "[1]"
    run.fails(PY + "items.append(4)\n1 / 0")
    assert run(PY + "items").result == "[1, 4]"


def test_a_rollback_survives_pythons_threads(run):
    run(
        PY + "import os, random, threading\nrandom.seed(1)\n"
        "def spin():\n    while True: pass\n"
        "threading.Thread(target=spin, daemon=True).start()"
    )
    drawn = run.attempt(PY + "print(random.random())\nos.abort()").stdout
    assert drawn and run(PY + "print(random.random())").stdout == drawn
    assert run(PY + "threading.active_count()").result == "1"


def test_a_broken_pipe_is_an_exception(run):
    code = "import os\nreader, writer = os.pipe()\nos.close(reader)\nos.write(writer, b'x')"
    assert "BrokenPipeError" in run.fails(PY + code)


@pytest.mark.parametrize(
    ("code", "name", "piece"),
    [
        ("def f():\n    return 1 / 0\nf()", "ZeroDivisionError", "line 3, in f"),
        ("1 +", "SyntaxError", "line 2"),
        ("%nothing", "UsageError", "%nothing"),
        ("raise SystemExit(3)", "SystemExit", "3"),
    ],
)
def test_an_error_is_reported_once_under_its_own_name(kernel, code, name, piece):
    messages = kernel.messages(kernel.client.execute(PY + code, stop_on_error=False))
    (error,) = [content for kind, content in messages if kind == "error"]
    assert error["ename"] == name
    assert piece in plain("\n".join(error["traceback"]))


def test_outputs_come_in_ipythons_order(kernel):
    code = (
        "import matplotlib.pyplot as plt, sys\nprint(1)\nprint(2, file=sys.stderr)\nplt.plot([1])"
    )
    messages = list(kernel.messages(kernel.client.execute(PY + code)))
    kinds = [content.get("name", kind) for kind, content in messages[2:]]
    assert list(dict.fromkeys(kinds)) == ["stdout", "stderr", "execute_result", "display_data"]
    assert messages[-2][1]["execution_count"] == messages[1][1]["execution_count"]
    assert messages[-1][1]["data"]["image/png"].startswith("iVBOR")


@pytest.mark.parametrize("function", ["input", "getpass.getpass"])
def test_input_has_its_prompt(kernel, function):
    request = kernel.client.execute(f"{PY}import getpass\n{function}('Name? ')", allow_stdin=True)
    asked = kernel.client.get_stdin_msg(timeout=PATIENCE)["content"]
    assert asked == {"prompt": "Name? ", "password": function != "input"}
    kernel.client.input("Ada")
    assert dict(kernel.messages(request))["execute_result"]["data"] == {"text/plain": "'Ada'"}


@pytest.mark.parametrize("wait", ["while True: pass", "time.sleep(1000)", "input()"])
def test_the_stop_button_raises_and_keeps_what_ran(kernel, wait):
    request = kernel.client.execute(
        f"{PY}import time\nkept = 7\nprint('waiting')\n{wait}",
        allow_stdin=True,
        stop_on_error=False,
    )
    while kernel.client.get_iopub_msg(timeout=PATIENCE)["msg_type"] != "stream":
        pass
    if wait == "input()":
        kernel.client.get_stdin_msg(timeout=PATIENCE)
    kernel.manager.interrupt_kernel()
    assert dict(kernel.messages(request))["error"]["ename"] == "KeyboardInterrupt"
    assert kernel(PY + "kept").result == "7"


def test_the_stop_button_rolls_back_what_python_cannot_stop(run):
    run(PY + "import itertools\nkept = 1")
    assert "Interrupted" in run.fails(PY + "kept = 2\nsum(itertools.repeat(0))", interrupt=0.5)
    assert run(PY + "kept").result == "1"


def test_tab_looks_inside_cxx(kernel):
    kernel("namespace geo { struct Point { int across; } origin; }")
    assert kernel.ask("complete", PY + "cxx.geo.origin.ac")["matches"][0].endswith("across")


def test_tab_and_shift_tab_leave_undo_alone(kernel):
    kernel(PY + "greeting = 'hello'")
    kernel("int later = 1;")
    code = PY + "greeting.upp"
    reply = kernel.ask("complete", code)
    assert [code[: reply["cursor_start"]] + each for each in reply["matches"]] == [code + "er"]
    assert "uppercase" in kernel.ask("inspect", code + "er")["data"]["text/plain"]
    kernel("%undo")
    assert "undeclared" in kernel.fails("later")
