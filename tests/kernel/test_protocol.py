"""The kernel, held against Jupyter's messaging specification."""

import itertools
import json
import os
import time
from typing import ClassVar

import jupyter_kernel_test
import psutil
import pytest

from support import PATIENCE, Kernel, plain


class TestConformance(jupyter_kernel_test.KernelTests):
    kernel_name = "livecxx"
    language_name = "c++"
    file_extension = ".cpp"
    code_hello_world = 'std::cout << "hello, world" << std::endl;'
    code_stderr = 'std::cerr << "oops" << std::endl;'
    code_generate_error = "no_such_name"
    code_inspect_sample = "std::sort"
    code_history_pattern = "6*7"
    code_clear_output = "#include <livecxx/display.hpp>\nlivecxx::clear_output();"
    supported_history_operations = ("tail", "range", "search")
    complete_code_samples = ("1", "int f() { return 1; }", "%who")
    incomplete_code_samples = ("int f() {", 'auto s = R"(', "1 +")
    invalid_code_samples = ("f(]",)
    completion_samples: ClassVar = [{"text": "std::stable_so", "matches": {"stable_sort"}}]
    code_execute_result: ClassVar = [{"code": "6 * 7", "result": "(int) 42"}]
    code_display_data: ClassVar = [
        {
            "code": '#include <livecxx/display.hpp>\nlivecxx::display(livecxx::html("<b>a</b>"));',
            "mime": "text/html",
        }
    ]
    test_pager = None  # Help is shown in the cell, where a saved notebook keeps it.

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # The suite allows 15 s for a cell, and the first ever waits for the standard headers.
        cls.kc.execute("0", silent=True, reply=True, timeout=PATIENCE)


def published(kernel, code, **options):
    request = kernel.client.execute(code, **options)
    return [each for each in kernel.messages(request) if each[0] != "status"]


def test_kernel_info_claims_only_what_is_there(kernel):
    info = kernel.ask("kernel_info")
    assert (info["implementation"], info["language_info"]["version"]) == ("livecxx", "23")
    assert info["supported_features"] == ["debugger"]


@pytest.mark.parametrize(("name", "year"), [("livecxx17", 2017), ("livecxx20", 2020)])
def test_each_kernelspec_has_its_standard(name, year):
    with Kernel(name) as kernel:
        assert kernel("__cplusplus / 100").result == f"(long) {year}"


def test_only_cells_in_the_history_are_counted(kernel):
    count = kernel.ask("execute", "1")["execution_count"]
    assert kernel.ask("execute", "2", silent=True)["execution_count"] == count
    assert kernel.ask("execute", "3", store_history=False)["execution_count"] == count
    failed = kernel.ask("execute", "\nnothing")
    assert failed["execution_count"] == count + 1
    assert f"In[{count + 1}]:2:1" in plain("\n".join(failed["traceback"]))
    history = kernel.ask("history", hist_access_type="tail", n=2, output=True)["history"]
    assert [row[1:] for row in history] == [
        [count, ["1", "(int) 1"]],
        [count + 1, ["\nnothing", None]],
    ]


def test_a_silent_cell_runs_and_publishes_nothing(kernel):
    assert published(kernel, 'int n = 3; std::puts("hush"); n', silent=True) == []
    assert published(kernel, "nothing", silent=True) == []
    assert kernel("n").result == "(int) 3"


def test_output_comes_in_order(kernel):
    kinds = [kind for kind, _ in published(kernel, 'std::puts("a");\n1')]
    assert [kind for kind, _ in itertools.groupby(kinds)] == [
        "execute_input",
        "stream",
        "execute_result",
    ]


@pytest.mark.parametrize(("stop", "status"), [(True, "aborted"), (False, "ok")])
def test_stop_on_error(kernel, stop, status):
    slow_failure = 'std::system("sleep 0.3"); throw 1;'
    kernel.client.execute(slow_failure, stop_on_error=stop)
    assert kernel.ask("execute", "1")["status"] == status
    assert kernel("2").result == "(int) 2"


def test_user_expressions(kernel):
    reply = kernel.ask("execute", "int n = 20;", user_expressions={"a": "n + 1", "b": "nothing"})
    good, bad = reply["user_expressions"]["a"], reply["user_expressions"]["b"]
    assert good == {"status": "ok", "data": {"text/plain": "(int) 21"}, "metadata": {}}
    assert (bad["status"], bad["ename"]) == ("error", "CompileError")


@pytest.mark.parametrize("expression", ["n + 1", "throw 1", "std::abort()", "nothing"])
def test_user_expressions_do_not_use_up_undo(kernel, expression):
    kernel("int n = 1;")
    kernel.ask("execute", "n = 2;", user_expressions={"a": expression, "b": "n"})
    kernel("%undo")
    assert kernel("n").result == "(int) 1"


def test_prompts_and_the_end_of_input(kernel):
    code = """std::string name, line;
        std::cout << "Hello\\nName? "; std::getline(std::cin, name);
        printf("Age? "); scanf("%*d%*c");
        int count = 0;
        while (std::cout << "Line " << count << ": " && std::getline(std::cin, line)) ++count;
        count"""
    request = kernel.client.execute(code, allow_stdin=True)
    prompts = []
    for answer in ("Ada", "36", "x", "^D"):
        prompts.append(kernel.client.get_stdin_msg(timeout=PATIENCE)["content"]["prompt"])
        kernel.client.input(answer)
    messages = list(kernel.messages(request))
    assert prompts == ["Name? ", "Age? ", "Line 0: ", "Line 1: [^D ends the input] "]
    assert [content["text"] for kind, content in messages if kind == "stream"] == ["Hello\n"]
    assert dict(messages)["execute_result"]["data"]["text/plain"] == "(int) 1"


def test_input_ends_where_the_client_allows_none(kernel):
    messages = published(kernel, "std::cin.get()", allow_stdin=False)
    assert messages[-1][1]["data"]["text/plain"] == "(int) -1"


def test_stop_ends_a_wait_for_input(kernel):
    kernel("int n = 1;")
    request = kernel.client.execute("n = 2; std::cin >> n;", allow_stdin=True, stop_on_error=False)
    kernel.client.get_stdin_msg(timeout=PATIENCE)
    kernel.manager.interrupt_kernel()
    assert dict(kernel.messages(request))["error"]["ename"] == "Interrupted"
    assert kernel("n").result == "(int) 2"


def test_stop_while_idle_does_nothing(kernel):
    kernel.manager.interrupt_kernel()
    kernel.ask("kernel_info")
    assert kernel("1").result == "(int) 1"


def test_an_unknown_comm_is_closed(kernel):
    message = kernel.client.session.msg("comm_open", {"comm_id": "c", "target_name": "widgets"})
    kernel.client.shell_channel.send(message)
    assert dict(kernel.messages(message["header"]["msg_id"]))["comm_close"]["comm_id"] == "c"


def test_a_lone_surrogate_is_answered(kernel, monkeypatch):
    monkeypatch.setattr(
        kernel.client.session, "pack", lambda value: json.dumps(value, default=str).encode()
    )
    assert "surrogate" in kernel.fails('"\ud800"')
    assert "surrogate" in kernel.fails("%%file a\n\ud800")


def test_positions_count_code_points(kernel):
    kernel("int größe = 1;")
    code = "/* 𝑥😀 */ grö + 1"  # noqa: RUF001
    reply = kernel.ask("complete", code, code.index(" +"))
    assert reply["matches"] == ["größe"]
    assert code[reply["cursor_start"] : reply["cursor_end"]] == "grö"
    assert reply["metadata"]["_jupyter_types_experimental"][0]["type"] == "variable"


def test_restart_forgets_names_and_remembers_history(tmp_path):
    with Kernel(cwd=tmp_path) as kernel:
        kernel("int before_restart = 1;")
        kernel.manager.restart_kernel()
        # The old client could take the last kernel's messages for a sign that it has subscribed.
        kernel.client.stop_channels()
        kernel.client = kernel.manager.client()
        kernel.client.start_channels()
        kernel.client.wait_for_ready(PATIENCE)
        assert "In[1]" in kernel.fails("before_restart")
        found = kernel.ask("history", hist_access_type="search", pattern="int before_*")["history"]
        assert [row[2] for row in found] == ["int before_restart = 1;"]


def test_shutdown_in_an_endless_loop_is_clean():
    with Kernel() as kernel:
        request = kernel.client.execute('std::puts("in"); std::fflush(stdout); for (;;) {}')
        next(kind for kind, _ in kernel.messages(request) if kind == "stream")
        process = kernel.manager.provisioner.process
        children = psutil.Process(process.pid).children(recursive=True)
        assert kernel.client.shutdown(reply=True, timeout=PATIENCE)["content"]["status"] == "ok"
        assert process.wait(PATIENCE) == 0
        assert psutil.wait_procs(children, timeout=PATIENCE)[1] == []


def test_an_idle_kernel_imports_what_a_backtrace_needs(tmp_path):
    log = tmp_path / "imports.txt"
    with (
        log.open("w") as file,
        Kernel(env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, stderr=file) as kernel,
    ):
        assert "elftools" not in log.read_text()
        kernel("1")
        deadline = time.monotonic() + PATIENCE
        while "running.line_table" not in log.read_text():
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_python_files_beside_the_notebook_are_not_imported(tmp_path):
    for name in ("kernel", "json", "livecxx", "clang", "difflib", "socket", "llvmlite", "elftools"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported')")
    with Kernel(cwd=tmp_path) as kernel:
        assert kernel("#include <zlib.h>\nint n;\n%who\ncrc32(0, nullptr, 0)").result.endswith(" 0")
