"""Ways to run a cell and see all that it did: in this process, or through a real kernel."""

import contextlib
import functools
import os
import queue
import re
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from jupyter_client.manager import start_new_kernel

from livecxx.kernel import CellError, Console
from livecxx.kernel.jupyter.status import ID_PREFIX
from livecxx.kernel.magics import Shell

ROOT = Path(__file__).parent.parent
FUZZ_ROUNDS = int(os.environ.get("LIVECXX_FUZZ_ROUNDS", "1"))
PATIENCE = 120  # seconds for one cell, on a busy machine

PIECES = ("stdout_has", "result_has", "says", "error_has", "lacks")
CELL_KEYS = {"code", "id", "stdin", "interrupt", "stdout", "result", "silent", "mime", *PIECES}

_ANSI = re.compile(r"\x1b\[[0-9;]*m")


def plain(text):
    return _ANSI.sub("", text)


@functools.cache
def toolchain():
    """The prefix of the Clang that the frontend was built from."""
    script = [sys.executable, ROOT / "cmake/toolchain.py"]
    return Path(
        os.environ.get("LIVECXX_TOOLCHAIN") or subprocess.check_output(script, text=True).strip()
    )


@dataclass
class Outcome:
    """What a cell did, with no colours."""

    stdout: str = ""
    said: str = ""  # standard error, warnings, notices, and the text of displays
    displays: list = field(default_factory=list)
    bundle: dict = field(default_factory=dict)  # the result's
    error: str | None = None  # its name, summary and report

    @property
    def result(self):
        return self.bundle.get("text/plain", "")

    @property
    def mimes(self):
        return {mime for bundle in (self.bundle, *self.displays) for mime in bundle}


def validate(cell):
    """Refuse expectations that would check less than they seem to."""
    if unknown := cell.keys() - CELL_KEYS:
        raise ValueError(f"unknown keys: {sorted(unknown)}")
    for key in cell.keys() & PIECES:
        if not (isinstance(cell[key], list) and cell[key] and all(cell[key])):
            raise ValueError(f"{key} must list at least one piece of text, and no empty one")


def check(cell, outcome):
    """Hold an outcome against a cell's expectations, which test_cases.py lists."""
    validate(cell)
    assert (outcome.error is not None) == ("error_has" in cell), outcome.error
    assert outcome.stdout == cell.get("stdout", outcome.stdout)
    assert outcome.result == cell.get("result", outcome.result)
    texts = {
        "stdout_has": outcome.stdout,
        "result_has": outcome.result,
        "says": outcome.said,
        "error_has": outcome.error or "",
    }
    for key, text in texts.items():
        for piece in cell.get(key, ()):
            assert piece in text
        for piece in cell.get("lacks", ()):
            assert piece not in text
    if cell.get("silent"):
        assert not outcome.said
    if "mime" in cell:
        assert cell["mime"] in outcome.mimes


class Recorder(Console):
    """A console that fills in an ``Outcome``, and answers with the given lines of input."""

    def __init__(self, stdin=()):
        self.outcome = Outcome()
        self._lines = iter(stdin)

    def stdout(self, text):
        self.outcome.stdout += text

    def stderr(self, text):
        self.outcome.said += plain(text)

    def display(self, bundle, display_id=None, update=False):
        self.outcome.displays.append(dict(bundle))
        self.outcome.said += plain(bundle.get("text/plain", ""))

    def read_line(self):
        return next(self._lines, None)

    def take(self, kind, content, *_):
        """Record one of Jupyter's messages, or a notebook's output."""
        if kind == "stream":
            getattr(self, content["name"])(content["text"])
        elif kind in ("display_data", "update_display_data"):
            self.display(content["data"])
        elif kind == "execute_result":
            self.outcome.bundle = content["data"]
        elif kind == "error":
            parts = [content["ename"], content["evalue"], *content["traceback"]]
            self.outcome.error = plain("\n".join(parts))


class Cells:
    def __call__(self, code, **options):
        """Run a cell that must succeed."""
        outcome = self.attempt(code, **options)
        assert outcome.error is None, outcome.error
        return outcome

    def fails(self, code, **options):
        """Run a cell that must fail, and give the text of its error."""
        outcome = self.attempt(code, **options)
        assert outcome.error is not None, f"it succeeded: {outcome}"
        return outcome.error


class Notebook(Cells):
    """Runs cells, magics included, in a session of this process."""

    def __init__(self, session):
        self.session = session
        self.shell = Shell(session)
        self._count = 0

    def attempt(self, code, stdin=(), interrupt=None, cell_id=None):
        self._count += 1
        recorder = Recorder(stdin)
        timer = threading.Timer(interrupt or 0, self.shell.interrupt)
        if interrupt is not None:
            timer.start()
        try:
            value = self.shell.execute(
                code, name=f"In[{self._count}]", console=recorder, cell_id=cell_id
            )
            if value is not None:
                recorder.outcome.bundle = value.mime_bundle()
        except CellError as error:
            recorder.outcome.error = plain(f"{type(error).__name__}\n{error}\n{error.report}")
        finally:
            timer.cancel()
        return recorder.outcome


class Kernel(Cells):
    """Runs cells in an installed kernel, through Jupyter's protocol."""

    def __init__(self, name="livecxx", **options):
        self.manager, self.client = start_new_kernel(
            kernel_name=name, startup_timeout=PATIENCE, **options
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def ask(self, request, *arguments, **options):
        """The content of the reply to one of the client's requests, such as "complete"."""
        send = getattr(self.client, request)
        return send(*arguments, **options, reply=True, timeout=PATIENCE)["content"]

    def messages(self, request, stdin=(), interrupt=None):
        """What a request publishes, less the status line that a busy machine may bring."""
        has_line = False
        for kind, content in self.all_messages(request, stdin, interrupt):
            is_ours = content.get("transient", {}).get("display_id", "").startswith(ID_PREFIX)
            if is_ours and "text/plain" not in content["data"]:
                has_line = True
            elif has_line and kind == "clear_output":
                has_line = False
            elif not (is_ours and kind == "update_display_data"):
                yield kind, content

    def all_messages(self, request, stdin=(), interrupt=None):
        """What a request publishes, until the kernel is idle."""
        lines, started = iter(stdin), time.monotonic()
        while (elapsed := time.monotonic() - started) < PATIENCE:
            if interrupt is not None and elapsed > interrupt:
                self.manager.interrupt_kernel()
                interrupt = None
            if self.client.stdin_channel.msg_ready():
                self.client.get_stdin_msg()
                self.client.input(next(lines, "\x04"))
            with contextlib.suppress(queue.Empty):
                message = self.client.get_iopub_msg(timeout=0.05)
                if message["parent_header"].get("msg_id") != request:
                    continue
                if message["content"].get("execution_state") == "idle":
                    return
                yield message["msg_type"], message["content"]
            assert self.manager.is_alive(), "the kernel died"
        raise TimeoutError

    def attempt(self, code, stdin=(), interrupt=None, cell_id=None):
        request = self.client.session.msg(
            "execute_request",
            {"code": code, "silent": False, "allow_stdin": True, "stop_on_error": False},
            metadata={"cellId": cell_id} if cell_id else {},
        )
        self.client.shell_channel.send(request)
        recorder = Recorder()
        for kind, content in self.messages(request["header"]["msg_id"], stdin, interrupt):
            recorder.take(kind, content)
        return recorder.outcome
