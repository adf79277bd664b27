"""The debugger's panel in a real JupyterLab, clicked as a person would."""

from playwright.sync_api import expect
from test_clients import open_lab

MEAN = """double mean(const std::vector<int> &values) {
  int sum = 0;
  for (int value : values)
    sum += value;
  return 1.0 * sum / values.size();
}"""


class Panel:
    def __init__(self, page):
        self.page = page
        self.frames = page.locator(".jp-DebuggerCallstackFrame-name")
        self.current_line = page.locator(".jp-Notebook .jp-DebuggerEditor-highlight")

    def toggle(self):
        self.page.locator(".jp-DebuggerBugButton").click()

    def toggle_breakpoint(self, text):
        line = self.page.locator(".jp-Notebook .cm-line", has_text=text)
        gutter = line.locator("xpath=ancestor::*[contains(@class, 'cm-scroller')]")
        across = gutter.locator(".cm-gutter.cm-breakpoint-gutter").bounding_box()
        down = line.bounding_box()
        self.page.mouse.click(across["x"] + across["width"] / 2, down["y"] + down["height"] / 2)

    def press(self, command):
        self.page.locator(f'.jp-DebuggerSidebar [data-command="debugger:{command}"]').click()

    def evaluate(self, expression):
        self.press("evaluate")
        self.page.locator(".jp-CodeConsole-promptCell .cm-content").click()
        self.page.keyboard.insert_text(expression)
        self.page.keyboard.press("Shift+Enter")

    def variable(self, name):
        """The text beside a name in the tree."""
        label = self.page.locator(".jp-DebuggerVariables-name").get_by_text(name, exact=True)
        return label.locator("xpath=following-sibling::span")


def test_a_breakpoint_a_vector_a_step_and_a_crash(tmp_path):
    with open_lab(tmp_path) as lab:
        panel = Panel(lab.page)
        lab.run(MEAN)
        expect(lab.run("std::vector<int> scores{3, 4, 8}")).to_contain_text("{ 3, 4, 8 }")
        panel.toggle()
        expect(panel.variable("scores")).to_contain_text("{ 3, 4, 8 }")
        panel.toggle_breakpoint("sum += value;")
        expect(lab.page.locator(".jp-DebuggerBreakpoint")).to_contain_text("Cell [1]")

        output = lab.run("mean(scores)")
        expect(panel.frames).to_have_text(["mean", "top-level code"])
        expect(panel.current_line).to_contain_text("sum += value;")
        panel.variable("values").click()
        expect(panel.variable("[2]")).to_have_text("8")
        expect(panel.variable("sum")).to_have_text("0")
        panel.press("next")
        expect(panel.current_line).to_contain_text("for (")
        expect(panel.variable("sum")).to_have_text("3")
        panel.toggle_breakpoint("sum += value;")
        expect(lab.page.locator(".jp-DebuggerBreakpoint")).to_have_count(0)
        panel.evaluate("sum += 30")
        expect(panel.variable("sum")).to_have_text("33")
        panel.press("continue")
        expect(output).to_contain_text("(double) 15.0")

        output = lab.run("for (int i = 0; i <= 3; i++)\n  scores[i] = 0;")
        expect(panel.variable("(stopped)")).to_contain_text("index 3 is out of range")
        expect(panel.variable("i")).to_have_text("3")
        panel.press("continue")
        expect(output).to_contain_text("rolled back")
        expect(panel.variable("scores")).to_contain_text("{ 3, 4, 8 }")
