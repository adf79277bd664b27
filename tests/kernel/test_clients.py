"""Real front ends. Each server listens on loopback only."""

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
import urllib.request

import nbformat
import pexpect
import websocket
from jupyter_client.session import Session as Messages
from playwright.sync_api import expect, sync_playwright

from support import PATIENCE

TOKEN = secrets.token_hex()
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]
LAB_FLAGS = [
    "--no-browser",
    "--allow-root",
    f"--IdentityProvider.token={TOKEN}",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]
LAB_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false"},
    "completer-extension/manager": {"providerTimeout": PATIENCE * 1000},
}


@contextlib.contextmanager
def server(module, flags, folder):
    """Run a Jupyter server, and give its address once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", module, "--ip=127.0.0.1", f"--port={port}", *flags]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            while not listens(port):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            yield f"127.0.0.1:{port}"
        finally:
            process.terminate()


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Lab:
    """A new notebook in JupyterLab, typed into as a person would."""

    def __init__(self, page, address):
        self.page = page
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(f"http://{address}/lab?token={TOKEN}")
        card = page.locator(
            '.jp-LauncherCard[data-category="Notebook"]', has_text="C++23 (livecxx)"
        )
        expect(card.locator("img")).to_have_js_property("complete", True)
        assert card.locator("img").evaluate("logo => logo.naturalWidth") > 0
        card.click()
        expect(page.locator("#jp-main-statusbar")).to_contain_text("C++23 (livecxx) | Idle")

    def type(self, code):
        self.page.locator(".jp-Notebook .jp-CodeCell .cm-content").last.click()
        self.page.keyboard.insert_text(code)

    def run(self, code=""):
        """Run the last cell, and give its output area."""
        cells = self.page.locator(".jp-Notebook .jp-CodeCell")
        count = cells.count()
        if code:
            self.type(code)
        self.page.keyboard.press("Shift+Enter")
        expect(cells).to_have_count(count + 1)
        return cells.nth(count - 1).locator(".jp-OutputArea")


@contextlib.contextmanager
def open_lab(folder):
    expect.set_options(timeout=PATIENCE * 1000)
    for plugin, settings in LAB_SETTINGS.items():
        file = folder / f".settings/@jupyterlab/{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
    # A shared workspace would open the panels that the last test left open.
    own = {"user_settings_dir": ".settings", "workspaces_dir": ".workspaces"}
    flags = [*LAB_FLAGS, *(f"--LabApp.{option}={folder}/{name}" for option, name in own.items())]
    with server("jupyterlab", flags, folder) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS
        )
        # Tall enough that JupyterLab draws every cell.
        yield Lab(browser.new_page(viewport={"width": 1100, "height": 1600}), address)


def test_jupyterlab(tmp_path):
    with open_lab(tmp_path) as lab:
        page = lab.page
        expect(lab.run("std::vector<int> scores{3, 1, 2}")).to_contain_text("{ 3, 1, 2 }")
        expect(page.locator(".jp-CodeCell .cm-line span").first).to_be_visible()  # highlighted

        lab.type("scores.s")
        expect(page.locator(".jp-mod-active .jp-mod-completer-enabled")).to_be_visible()
        page.keyboard.press("Tab")
        page.locator(".jp-Completer-item", has_text="size").click()
        expect(page.locator(".jp-CodeCell .cm-content").last).to_have_text("scores.size")
        page.keyboard.press("Shift+Tab")
        expect(page.locator(".jp-Tooltip")).to_contain_text("number of elements")
        page.keyboard.insert_text("()")
        expect(lab.run()).to_contain_text("3")

        output = lab.run("int age; std::cin >> age; age + 1")
        output.locator(".jp-Stdin-input").fill("41")
        output.locator(".jp-Stdin-input").press("Enter")
        expect(output).to_contain_text("(int) 42")

        output = lab.run('age = 0; std::cout << "spinning" << std::endl; for (;;) {}')
        expect(output).to_contain_text("spinning")
        page.locator('[data-command="notebook:interrupt-kernel"]').click()
        expect(output.locator('[data-mime-type="application/vnd.jupyter.stderr"]')).to_be_visible()
        expect(output).to_contain_text("%undo")
        expect(lab.run("age")).to_contain_text("(int) 0")

        output = lab.run(
            'int lines = 0; std::cout << "Text? ";\n'
            "for (std::string line; std::getline(std::cin, line);) ++lines;\nlines"
        )
        for prompt, line in (("Text?", "one"), ("^D ends the input", "^D")):
            expect(output.locator(".jp-Stdin-prompt").last).to_contain_text(prompt)
            expect(output.locator(".jp-Stdin-input").last).to_be_focused()
            page.keyboard.type(line)
            page.keyboard.press("Enter")
        expect(output).to_contain_text("(int) 1")

        cells = page.locator(".jp-Notebook .jp-CodeCell")
        defining = cells.nth(cells.count() - 1).locator(".cm-content")
        lab.run("int half(int x) { return x / 2; }")
        output = lab.run("half(5)")
        expect(output).to_contain_text("(int) 2")
        defining.click()
        page.keyboard.press("Control+A")
        page.keyboard.insert_text("double half(double x) { return x / 2; }")
        page.keyboard.press("Shift+Enter")
        page.keyboard.press("Shift+Enter")
        expect(output).to_contain_text("(double) 2.5")

        output = lab.run("#include <livecxx/plot.hpp>\nlivecxx::plot(scores)")
        expect(output.locator("img")).to_be_visible()

        output = lab.run('while (true) std::cout << "hello\\n";')
        expect(output).to_contain_text("has printed 5,000 lines")
        page.locator('[data-command="notebook:interrupt-kernel"]').click()
        expect(output).to_contain_text("interrupted")
        assert output.text_content().count("hello\n") <= 5_100
        expect(lab.run("scores")).to_contain_text("{ 3, 1, 2 }")


def test_dragging_a_slider_redraws_a_plot(tmp_path):
    with open_lab(tmp_path) as lab:
        output = lab.run(
            "#include <livecxx/widgets.hpp>\n"
            "livecxx::interact([](int n) {\n"
            "  if (n == 1) std::abort();\n"
            '  std::cout << "points: " << n << std::endl;\n'
            "  livecxx::plot(std::views::iota(0, n));\n"
            '}, livecxx::slider("n", 1, 9));'
        ).first  # The output widget has an area of its own, inside the cell's.
        plot = output.locator(".widget-output img")

        def drag(distance):
            output.locator(".noUi-handle").hover()
            lab.page.mouse.down()
            handle = output.locator(".noUi-handle").bounding_box()
            lab.page.mouse.move(handle["x"] + distance, handle["y"], steps=5)
            lab.page.mouse.up()

        expect(output).to_contain_text("points: 5")
        first = plot.get_attribute("src")
        drag(300)
        expect(output).to_contain_text("points: 9")
        expect(plot).not_to_have_attribute("src", first)
        drag(-300)
        expect(output.locator(".widget-output")).to_contain_text("std::abort();")
        drag(300)
        expect(output).to_contain_text("points: 9")
        expect(plot).to_be_visible()


def test_console_takes_a_function_over_several_lines_and_recalls_it(tmp_path):
    command = ["-m", "jupyter_console", "--kernel=livecxx"]
    # By default it gives is_complete one second, and then never asks again.
    command.append(f"--ZMQTerminalInteractiveShell.kernel_is_complete_timeout={PATIENCE}")
    environment = {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "XDG_STATE_HOME": str(tmp_path)}

    @contextlib.contextmanager
    def console():
        options = {"env": os.environ | environment, "timeout": PATIENCE, "encoding": "utf-8"}
        with pexpect.spawn(sys.executable, command, **options) as terminal:
            terminal.expect(r"In \[")
            yield terminal
            terminal.expect(r"In \[")
            terminal.sendeof()
            terminal.expect("really want to exit")
            terminal.sendline("y")
            terminal.expect(pexpect.EOF)

    with console() as terminal:
        terminal.send("int triple(int n) {\rreturn 3 * n;\r} triple(14)\r")
        terminal.expect(r"\(int\) 42")
    with console() as terminal:
        terminal.send("\x1b[A")
        terminal.expect("triple")
        terminal.send("\r")
        terminal.expect(r"\(int\) 42")


def test_nbconvert_highlights(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("double d = 6 * 7")])
    notebook.metadata.kernelspec = {"name": "livecxx", "display_name": "C++23"}
    nbformat.write(notebook, tmp_path / "a.ipynb")
    # nbconvert chooses its lexer from what was saved, so the first run saves the kernel's answer.
    for output in ("--inplace", "--to=html"):
        command = [sys.executable, "-m", "nbconvert", "--execute", output, "a.ipynb"]
        subprocess.run(command, cwd=tmp_path, check=True)
    page = (tmp_path / "a.html").read_text()
    assert '<span class="kt">double</span>' in page
    assert "(double) 42.0" in page


def test_kernel_gateway(tmp_path):
    flags = [f"--KernelGatewayApp.auth_token={TOKEN}"]
    headers = {"Authorization": f"token {TOKEN}"}
    with server("kernel_gateway", flags, tmp_path) as address:
        request = urllib.request.Request(
            f"http://{address}/api/kernels", b'{"name": "livecxx"}', headers
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=PATIENCE) as response:
            url = f"ws://{address}/api/kernels/{json.load(response)['id']}/channels"
        channel = websocket.create_connection(
            url, PATIENCE, header=headers, http_no_proxy=["127.0.0.1"]
        )
        with contextlib.closing(channel):

            def run(code):
                content = {"code": code, "silent": False, "stop_on_error": False}
                message = Messages().msg("execute_request", content) | {"channel": "shell"}
                channel.send(json.dumps(message, default=str))
                while True:
                    answer = json.loads(channel.recv())
                    if answer["msg_type"] in ("execute_result", "error"):
                        return answer["content"]

            assert run("int n = 42")["data"]["text/plain"] == "(int) 42"
            assert run("n = 0; std::abort();")["ename"] == "Crash"
            assert run("n")["data"]["text/plain"] == "(int) 42"
