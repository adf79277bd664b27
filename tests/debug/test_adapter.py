"""Each request of JupyterLab's debugger, through a real kernel, as it sends them."""

import itertools
import time

import pytest
from ipykernel.compiler import murmur2_x86
from jupyter_client.kernelspec import KernelSpecManager

from livecxx.kernel.debug.sources import murmur2
from support import PATIENCE, Kernel, Recorder

MEAN = """struct Node { int data; Node *next; };
double mean(const std::vector<int> &values, Node *list) {
  std::map<std::string, int> seen{{"a", 1}}; int grid[2][2]{};
  double sum = 0;
  for (int value : values)
    sum += value;
  return sum / values.size();
}"""
CALL = "Node last{2, nullptr}, first{1, &last};\ndouble m = mean({3, 4, 8}, &first);\nm"


class Editor:
    """The other side of the debugger. It runs one cell at a time."""

    def __init__(self, kernel):
        self.kernel, self.client = kernel, kernel.client
        self._sequence = itertools.count()

    def attempt(self, command, **arguments):
        content = {"type": "request", "seq": next(self._sequence), "command": command}
        request = self.client.session.msg("debug_request", {**content, "arguments": arguments})
        self.client.control_channel.send(request)
        reply = self.client.get_control_msg(timeout=PATIENCE)["content"]
        assert (reply["type"], reply["command"]) == ("response", command)
        assert reply["request_seq"] == content["seq"]
        return reply

    def __call__(self, command, **arguments):
        reply = self.attempt(command, **arguments)
        assert reply["success"], reply
        return reply["body"]

    def start(self, client="test"):
        capabilities = self("initialize", clientID=client, linesStartAt1=True)
        self("attach")
        self("configurationDone")
        return capabilities

    def set_breakpoints(self, code, *lines, **options):
        path = self("dumpCell", code=code)["sourcePath"]
        breakpoints = [{"line": line, **options} for line in lines]
        return self("setBreakpoints", source={"path": path}, breakpoints=breakpoints)["breakpoints"]

    def run(self, code, until="stopped"):
        self.cell, self._request = Recorder(), self.client.execute(code, stop_on_error=False)
        return self.wait(until)

    def go(self, command):
        self(command, threadId=1)
        return self.wait()

    def wait(self, until="stopped"):
        """The body of the next event of that name, or of that output; None if the cell ends."""
        while True:
            message = self.client.get_iopub_msg(timeout=PATIENCE)
            kind, content = message["msg_type"], message["content"]
            if kind == "debug_event" and content["event"] == until:
                return content["body"]
            if message["parent_header"].get("msg_id") == self._request:
                self.cell.take(kind, content)
                if kind == until:
                    return content
                if content.get("execution_state") == "idle":
                    return None

    def frames(self):
        return self("stackTrace", threadId=1)["stackFrames"]

    def where(self):
        return [(frame["name"], frame["line"]) for frame in self.frames()]

    def scope(self, name="Locals", depth=0):
        scopes = self("scopes", frameId=self.frames()[depth]["id"])["scopes"]
        return self.open(next(each for each in scopes if each["name"] == name))

    def open(self, node):
        found = self("variables", variablesReference=node["variablesReference"])["variables"]
        return {each["name"]: each for each in found}

    def idle_variables(self):
        return {each["name"]: each for each in self("inspectVariables")["variables"]}


def values(variables):
    return {name: each["value"] for name, each in variables.items()}


@pytest.fixture
def editor(kernel):
    editor = Editor(kernel)
    editor.start()
    yield editor
    editor("disconnect", restart=False, terminateDebuggee=False)


@pytest.fixture
def stopped(editor):
    """At line 6 of ``mean``, in the first round."""
    editor.kernel(MEAN)
    editor.set_breakpoints(MEAN, 6)
    assert editor.run(CALL) == {"reason": "breakpoint", "threadId": 1, "allThreadsStopped": True}
    editor.set_breakpoints(MEAN)
    return editor


def test_every_kernel_says_that_it_has_a_debugger(kernel):
    specs = KernelSpecManager().get_all_specs()
    ours = [each["spec"] for name, each in specs.items() if name.startswith("livecxx")]
    assert len(ours) >= 5 and all(spec["metadata"]["debugger"] is True for spec in ours)
    info = kernel.ask("kernel_info")
    assert info["debugger"] and "debugger" in info["supported_features"]


def test_a_cells_path_is_the_one_that_the_editor_makes(editor):
    info = editor("debugInfo")
    assert info["isStarted"] and info["hashMethod"] == "Murmur2" and info["richRendering"]
    for code in ("", "int x", "int xy", "int xyz", "int x=1;"):
        digest = murmur2_x86(code, info["hashSeed"])
        path = f"{info['tmpFilePrefix']}{digest}{info['tmpFileSuffix']}"
        assert editor("dumpCell", code=code) == {"sourcePath": path}
    code = 'auto s = "é€";'
    path = editor("dumpCell", code=code)["sourcePath"]
    assert str(murmur2(code.encode(), info["hashSeed"])) in path
    assert editor("source", source={"path": path}, sourceReference=0)["content"] == code


def test_a_reloaded_editor_finds_the_state(stopped):
    (placed,) = stopped.set_breakpoints(MEAN, 7)
    assert placed["verified"] and placed["line"] == 7
    info = stopped("debugInfo")
    assert info["stoppedThreads"] == [1] == [each["id"] for each in stopped("threads")["threads"]]
    assert info["breakpoints"] == [
        {"source": placed["source"]["path"], "breakpoints": [{"line": 7}]}
    ]
    stopped("setExceptionBreakpoints", filters=[])
    stopped("disconnect")
    assert stopped.wait() is None and stopped.cell.outcome.result == "(double) 5.0"
    info = stopped("debugInfo")
    assert (info["isStarted"], info["breakpoints"], info["stoppedThreads"]) == (False, [], [])


def test_the_stack_and_its_variables(stopped):
    assert stopped.where() == [("mean", 6), ("top-level code", 2)]
    texts = [stopped("source", source=each["source"])["content"] for each in stopped.frames()]
    assert texts == [MEAN, CALL]
    local = stopped.scope()
    assert list(local) == ["values", "list", "seen", "grid", "sum", "value"]
    assert (local["values"]["type"], local["values"]["value"]) == (
        "std::vector<int>",
        "{ 3, 4, 8 }",
    )
    assert local["value"]["variablesReference"] == 0
    assert values(stopped.open(local["values"])) == {"[0]": "3", "[1]": "4", "[2]": "8"}
    assert values(stopped.open(local["seen"])) == {'["a"]': "1"}
    second = stopped.open(stopped.open(local["list"])["next"])
    assert values(second) == {"data": "2", "next": "nullptr"}
    assert list(stopped.scope("Globals", depth=1)) == ["last", "first"]


def test_steps(stopped):
    assert stopped.go("next")["reason"] == "step"
    assert stopped.where()[0] == ("mean", 5) and stopped.scope()["sum"]["value"] == "3.0"
    stopped.go("stepOut")
    assert stopped.where() == [("top-level code", 2)]
    stopped.go("next")
    assert stopped.scope("Globals")["m"]["value"] == "5.0"
    assert stopped.go("continue") is None
    stopped.set_breakpoints("mean({1}, 0)", 1)
    stopped.run("mean({1}, 0)")
    stopped.go("stepIn")
    assert stopped.where() == [("mean", 3), ("top-level code", 1)]


def test_a_condition(editor):
    editor.kernel(MEAN)
    editor.set_breakpoints(MEAN, 6, condition="sum > 5")
    editor.run(CALL)
    assert editor.scope()["value"]["value"] == "8"
    assert editor.go("continue") is None


def test_expressions_and_rich_views(stopped):
    inner, outer = (frame["id"] for frame in stopped.frames())
    answer = stopped("evaluate", expression="*list->next", frameId=inner, context="repl")
    assert answer["type"] == "Node" and values(stopped.open(answer))["data"] == "2"
    for wrong, why in (("sum", "undeclared"), ("first.next->next->data + 1", "null pointer")):
        reply = stopped.attempt("evaluate", expression=wrong, frameId=outer, context="repl")
        assert not reply["success"] and why in reply["message"]
    view = stopped("richInspectVariables", variableName="grid", frameId=inner)["data"]
    assert "<table" in view["text/html"]
    found = stopped("completions", text="1 + val", line=1, column=8, frameId=inner)["targets"]
    assert [(each["label"], each["start"]) for each in found] == [("value", 4), ("values", 4)]
    assert stopped.go("continue") is None and stopped.cell.outcome.result == "(double) 5.0"


def test_only_an_assignment_that_works_changes_the_cell(stopped):
    def evaluate(expression, context="repl"):
        return stopped.attempt("evaluate", expression=expression, frameId=1, context=context)

    assert evaluate("sum += 30")["body"]["result"] == "30.0"
    assert evaluate("sum = 1", "hover")["success"] and evaluate("(sum = 1) == 1")["success"]
    assert not evaluate("(sum = 1, list->next->next->data) = 2")["success"]
    assert "in a copy" in evaluate("seen.clear()")["body"]["result"]
    assert stopped.scope()["seen"]["value"] == '{ "a" => 1 }'
    assert stopped.go("continue") is None and stopped.cell.outcome.result == "(double) 15.0"


def test_trees_open_past_the_limits_of_a_result(editor):
    editor.kernel("""struct T { int d; T *l, *r; };
    T *grow(int d) { return d ? new T{d, grow(d - 1), grow(d - 1)} : nullptr; }
    T *root = grow(12); int *block = new int[3]{1, 2, 3};
    std::vector<int> many(20'000); many.back() = 7;""")
    found = editor.idle_variables()
    node = found["root"]
    for _ in range(11):
        node = editor.open(node)["r"]
    assert values(editor.open(node)) == {"d": "1", "l": "nullptr", "r": "nullptr"}
    assert values(editor.open(found["block"])) == {"[0]": "1", "[1]": "2", "[2]": "3"}
    node = found["many"]
    for name in ("...", "[10000 to 19999]", "[19900 to 19999]", "[19999]"):
        node = editor.open(node)[name]
    assert node["value"] == "7"


def test_terminate_lets_the_cell_finish(stopped):
    stopped("disconnect")
    stopped.start()
    stopped.set_breakpoints(MEAN, 6)
    assert stopped.wait() is None and stopped.cell.outcome.result == "(double) 5.0"


def test_breakpoints_follow_redefinitions_and_undo(editor):
    first, second = (f"int g() {{\n  return {n};\n}}" for n in (1, 2))
    editor.kernel(first), editor.kernel("int h() { return g(); }"), editor.kernel(second)
    editor.set_breakpoints(first, 2)
    assert editor.run("h()") is None
    editor.kernel(first), editor.kernel(second), editor.kernel("%undo")
    assert editor.run("h()") and editor.where()[:2] == [("g", 2), ("h", 1)]
    assert editor.go("continue") is None and editor.cell.outcome.result == "(int) 1"


def test_a_file_that_is_run_has_a_source(editor, tmp_path):
    (tmp_path / "own.cpp").write_text(text := "int n = 1;\nn++;\n")
    editor.set_breakpoints(text, 2)
    editor.run("%run own.cpp")
    assert editor("source", source=editor.frames()[0]["source"])["content"] == text


def test_copying_to_globals(stopped):
    frame = stopped.frames()[0]["id"]
    names = {"srcVariableName": "values", "dstVariableName": "values", "srcFrameId": frame}
    stopped("copyToGlobals", **names)
    assert stopped.scope("Globals")["values"]["value"] == "{ 3, 4, 8 }"
    assert not stopped.attempt("copyToGlobals", **names)["success"]
    assert stopped.go("continue") is None
    assert stopped.kernel("values").result == "(std::vector<int>) { 3, 4, 8 }"


def test_variables_while_nothing_runs(editor):
    assert editor.idle_variables() == {}
    editor.kernel("int unused = 7; std::vector<int> many(150); int table[2][2]{};")
    found = editor.idle_variables()
    assert found["unused"]["value"] == "7"
    assert editor.open(found["many"])["..."]["value"] == "50 more"
    assert "<table" in editor("richInspectVariables", variableName="table")["data"]["text/html"]
    assert editor("richInspectVariables", variableName="[0]")["data"] == {}
    assert not editor.attempt("evaluate", expression="++unused")["success"]
    editor.kernel("%undo")
    assert editor.idle_variables() == {}


def test_variables_that_only_code_can_find(editor):
    editor.kernel("int n = 1; int &ref = n; auto [a, b] = std::pair{2, 3}; thread_local int t = 4;")
    expected = {"n": "1", "ref": "1", "a": "2", "b": "3", "t": "4"}
    assert values(editor.idle_variables()) == expected
    editor.run("t++; abort();")
    assert values(editor.scope("Globals")) == {**expected, "t": "5"}


def test_looking_does_not_hide_a_threads_crash(editor, tmp_path):
    editor.kernel("int n = 1; n++;")
    editor.kernel('std::thread([] { while (access("go", F_OK)) usleep(1000); abort(); }).detach();')
    (tmp_path / "go").touch()
    deadline = time.monotonic() + PATIENCE
    while "(stopped)" not in editor.idle_variables():
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert not editor.attempt("richInspectVariables", variableName="n")["success"]
    assert "Since the last cell" in editor.kernel("n").said


def test_jupyterlab_is_given_values_and_errors_to_show(editor):
    editor.start("jupyterlab")
    editor.kernel("int n = 1; double x = 1.5;")
    assert [each["type"] for each in editor.idle_variables().values()] == ["int", "1.5 (double)"]
    editor("pause", threadId=1)
    editor.run("n++;")
    assert "undeclared" in editor("evaluate", expression="nothing", frameId=1)["result"]


def test_headers_are_modules(editor, tmp_path):
    (tmp_path / "own.h").write_text(text := "inline int one() {\n  return 1;\n}\n")
    (tmp_path / "other.h").write_text("")
    editor.kernel('#include "own.h"')
    (module,) = editor("modules")["modules"]
    assert editor("source", source={"path": module["path"]})["content"] == text
    assert not editor.attempt("source", source={"path": str(tmp_path / "other.h")})["success"]
    editor("setBreakpoints", source={"path": module["path"]}, breakpoints=[{"line": 2}])
    editor.run("one()")
    assert editor.frames()[0]["source"]["path"] == module["path"]


SPIN = 'long n = 0; std::cout << "go" << std::endl;\nwhile (n >= 0)\n  n = 1;'


def test_pause_and_a_breakpoint_that_is_set_while_the_cell_runs(editor):
    editor.run(SPIN, until="stream")
    editor("inspectVariables")
    assert not editor.attempt("next", threadId=1)["success"]
    assert editor.go("pause")["reason"] == "pause"
    editor("continue", threadId=1)
    editor.set_breakpoints(SPIN, 3)
    assert editor.wait()["reason"] == "breakpoint"
    editor.kernel.manager.interrupt_kernel()
    assert editor.wait("continued") and editor.wait() is None


def test_the_stop_button_while_stopped(stopped):
    stopped.kernel.manager.interrupt_kernel()
    assert stopped.wait() is None
    assert "interrupted" in stopped.cell.outcome.error and "In[" in stopped.cell.outcome.error
    assert stopped.kernel("mean({1, 2}, nullptr)").result == "(double) 1.5"


def test_a_crash_stops_before_the_rollback(editor):
    editor.kernel("int kept = 1;")
    stop = editor.run("int get(int *p) { int tried = ++kept; return *p; }\nget(nullptr)")
    assert stop["reason"] == "exception" and "null pointer" in stop["text"]
    assert values(editor.scope()) == {"(stopped)": stop["text"], "p": "nullptr", "tried": "2"}
    assert stop["text"] in editor.cell.outcome.said
    assert not editor.attempt("evaluate", expression="tried = 1", frameId=1)["success"]
    assert editor.go("continue") is None and "rolled back" in editor.cell.outcome.error
    assert values(editor.idle_variables()) == {"kept": "1"}


def test_bad_requests_are_refused(editor):
    for command, arguments in {"goto": {}, "dumpCell": {}, "continue": {"threadId": 1}}.items():
        reply = editor.attempt(command, **arguments)
        assert not reply["success"] and reply["message"]
    assert editor.frames() == []


def test_c_and_a_shutdown_while_stopped(tmp_path):
    code = """int sum(int *a, int n) {
      int row[2] = {a[0], n};
      return row[0];
    }
    int x = 4;
    sum(&x, 1)"""
    with Kernel("livecxx-c", cwd=tmp_path) as kernel:
        editor = Editor(kernel)
        editor.start()
        assert editor.set_breakpoints(code, 3)[0]["source"]["path"].endswith(".c")
        editor.run(code)
        assert values(editor.open(editor.scope()["row"])) == {"[0]": "4", "[1]": "1"}
        assert editor("evaluate", expression="*a + n", frameId=1)["result"] == "5"
        kernel.client.shutdown()
        assert kernel.manager.provisioner.process.wait(PATIENCE) == 0
