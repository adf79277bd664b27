"""How outputs look in a real JupyterLab, in its light and its dark theme."""

import nbformat
from nbconvert import HTMLExporter
from nbformat.v4 import new_code_cell, new_notebook, new_output
from playwright.sync_api import expect
from test_clients import open_lab

# WCAG's contrast of each piece of text, with all the backgrounds and opacities around it.
CONTRASTS = """root => {
  const parse = colour => colour.match(/[\\d.]+/g);
  const over = ([r, g, b, a = 1], under, opacity) =>
    [r, g, b].map((c, i) => c * a * opacity + under[i] * (1 - a * opacity));
  const light = colour => colour.map(c => c / 255)
    .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
  const found = [], texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode, styles = [];
    if (!text.data.trim() || text.parentElement.closest('.jp-OutputPrompt, script')) continue;
    for (let e = text.parentElement; e; e = e.parentElement) styles.unshift(getComputedStyle(e));
    let back = [255, 255, 255], opacity = 1;
    for (const style of styles)
      back = over(parse(style.backgroundColor), back, opacity *= style.opacity);
    const pair = [light(back), light(over(parse(styles.at(-1).color), back, opacity))];
    found.push([Math.max(...pair) / Math.min(...pair), text.data]);
  }
  return found;
}"""
# For each cell of a table, its text as it is drawn and the number of lines that it takes.
DRAWN_CELLS = """cells => cells.map(cell => {
  const range = document.createRange();
  range.selectNodeContents(cell);
  const middles = [...range.getClientRects()].map(box => box.top + box.height / 2);
  return [cell.innerText, Math.max(...middles) - Math.min(...middles) > 8];
})"""
REPORTS = {
    "int f(int); int y = f(1, 2); int z = yy": "candidate function",
    "void g(std::vector<int>); g(std::vector<long>{});": "no known conversion",
    "int one = 1; if (one = 2) {}": "warning:",
    "int big = INT_MAX; big += one;": "overflow",
    "int deep(int n) { return n ? deep(n - 1) + 1 : std::vector<int>(1)[4]; } deep(50)": "index",
    'throw std::runtime_error("no");': "runtime_error",
    "struct S { int a; }; int use(S s) { return s.a; } S{}": "a = 0",
    "struct S { long b; };": "run it again",
    "%%test\nCHECK(1 + one == 4);": "3 == 4",
    "#include <no_such_header>": "file not found",
}
PROFILED = """%%profile
auto spin = [](int n) { double sum = 0; while (n--)  sum += std::sin(n); return sum; };
volatile double sink = 0;
auto order = [] { std::map<int, std::string> m; for (int i = 0; i < 999; ++i) m[rand()] = "a"; };
for (auto start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 4;)
  sink = spin(9999), order();"""
TRACED = "%%trace\nint steps = 1;\n++steps;\n++steps;"
STEPPER = ".livecxx-trace"
SPEC = {"name": "livecxx", "display_name": "C++"}


def choose_theme(page, name):
    for label in ("Settings", "Theme", name):
        page.locator(".lm-MenuBar-itemLabel, .lm-Menu-itemLabel").get_by_text(
            label, exact=True
        ).click()
    expect(page.locator("body")).to_have_attribute("data-jp-theme-name", name)
    expect(page.locator("#jupyterlab-splash")).to_have_count(0)


def check_that_tables_keep_spaces_and_numbers_whole(lab):
    output = lab.run("std::vector(2, std::vector(30, -1.234567e-100))")
    expect(output.locator("td")).to_have_count(60)
    assert output.locator("td").evaluate_all(DRAWN_CELLS) == [["-1.234567e-100", False]] * 60

    output = lab.run(
        "struct Row { std::string text, price; char gap; std::array<double, 3> parts; long n; };\n"
        'std::vector<Row>{{"  a   b ", "$1  to $2", \' \', {-1e-5, -2e-5, -3e-5}, LONG_MIN}}'
    )
    expect(output.locator("td")).to_have_count(5)
    assert output.locator("td").evaluate_all(DRAWN_CELLS) == [
        [text, False]
        for text in (
            '"  a   b "',
            '"$1  to $2"',
            "' '",
            "{ -1e-05, -2e-05, -3e-05 }",
            str(-(2**63)),
        )
    ]


def check_that_reports_can_be_read_in_both_themes(lab, folder):
    outputs = []
    for code, piece in REPORTS.items():
        outputs.append(lab.run(code))
        expect(outputs[-1]).to_contain_text(piece)
    outputs.append(lab.run('%%trace\nputs("out");\nabort();'))
    outputs[-1].get_by_role("button", name="Last").click()
    outputs.append(lab.run(PROFILED))
    expect(outputs[-1].get_by_label("Flame graph")).to_be_visible()
    faint = []
    for theme in ("JupyterLab Light", "JupyterLab Dark"):
        if "Dark" in theme:
            choose_theme(lab.page, theme)
        contrasts = [each for output in outputs for each in output.evaluate(CONTRASTS)]
        assert len(contrasts) > 50
        faint += [(theme, ratio, text) for ratio, text in contrasts if ratio < 4.5]
    assert not faint

    # JupyterLab takes some styles out of a notebook that another person ran.
    markup = outputs[-1].locator(".jp-RenderedHTML").inner_html()
    cell = new_code_cell(outputs=[new_output("display_data", data={"text/html": markup})])
    notebook = new_notebook(cells=[cell], metadata={"kernelspec": SPEC})
    sent = open_notebook(lab, folder / "sent.ipynb", notebook)
    expect(sent).to_contain_text("samples in")
    assert min(sent.locator(".jp-RenderedHTML").evaluate(CONTRASTS))[0] >= 4.5


def open_notebook(lab, path, notebook):
    """As one that another person ran, and that JupyterLab so does not trust."""
    nbformat.write(notebook, path)
    lab.page.locator('[data-command="filebrowser:refresh"]').click()
    lab.page.locator(".jp-DirListing-itemText", has_text=path.name).dblclick()
    return lab.page.get_by_role("tabpanel", name=path.name)


def check_stepper(stepper, role):
    """The cell is that of TRACED. Its controls are buttons, or links where no script runs."""

    def expect_step(number):
        expect(stepper.get_by_text(f"Step {number} of 4.")).to_be_visible()
        expect(stepper.get_by_text(f"Step {number} of 4.")).to_be_in_viewport()
        other = expect(stepper.get_by_text(f"Step {number % 4 + 1} of 4."))
        other.to_be_hidden() if role == "button" else other.not_to_be_in_viewport()

    stepper.scroll_into_view_if_needed()
    expect_step(now := 1)
    for name, then in (("Next", 2), ("Last", 4), ("Next", 4), ("Back", 3)):
        stepper.get_by_role(role, name=name).nth(0 if role == "button" else now - 1).click()
        expect_step(now := then)
    image = stepper.get_by_alt_text("top level = { steps = 2 }")
    expect(image).to_be_in_viewport()
    assert image.evaluate("image => image.naturalWidth") > 0
    if role == "button":
        stepper.get_by_role("slider").press("ArrowLeft")
        expect_step(2)


def check_a_trace_with_no_kernel(lab, folder, bundle):
    cell = new_code_cell(outputs=[new_output("display_data", data=bundle)])
    notebook = new_notebook(cells=[cell], metadata={"kernelspec": SPEC})
    stepper = open_notebook(lab, folder / "traced.ipynb", notebook).locator(STEPPER)
    stepper.evaluate("e => e.style.width = '190px'")  # as between two side panels
    check_stepper(stepper, "link")

    page = lab.page.context.browser.new_page()
    page.route("**", lambda route: route.abort())  # The export names scripts on other sites.
    page.set_content(HTMLExporter().from_notebook_node(notebook)[0])
    check_stepper(page.locator(STEPPER), "button")


def test_outputs_in_jupyterlab(tmp_path, run):
    with open_lab(tmp_path) as lab:
        lab.page.set_viewport_size({"width": 900, "height": 5000})
        check_that_tables_keep_spaces_and_numbers_whole(lab)
        check_stepper(lab.run(TRACED).locator(STEPPER), "button")
        check_that_reports_can_be_read_in_both_themes(lab, tmp_path)
        check_a_trace_with_no_kernel(lab, tmp_path, run(TRACED).displays[0])
