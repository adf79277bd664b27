"""Kernels, driven through Jupyter's protocol with a stopwatch."""

import contextlib
import enum
import os
import queue
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from jupyter_client.kernelspec import KernelSpec, get_kernel_spec
from jupyter_client.manager import KernelManager

from benchmarks.harness import cache, peers
from benchmarks.harness.report import WrongOutput, check

_PATIENCE = 300  # seconds


class Kind(enum.Enum):
    LIVECXX = "livecxx"
    XEUS_CLING = "xeus-cling"
    EMPTY = "empty ipykernel"

    def spec(self) -> KernelSpec:
        if self is Kind.LIVECXX:
            return get_kernel_spec("livecxx")
        if self is Kind.EMPTY:
            script = str(Path(__file__).with_name("empty_kernel.py"))
            return KernelSpec(argv=[sys.executable, "-P", script, "-f", "{connection_file}"])
        prefix = peers.xeus_cling()
        spec = KernelSpec.from_resource_dir(str(prefix / "share/jupyter/kernels/xcpp17"))
        # It runs its own environment's compiler to find the standard headers.
        spec.env["PATH"] = f"{prefix / 'bin'}:{os.environ['PATH']}"
        return spec


class _Manager(KernelManager):
    kernel_spec = None  # A property in the base, which knows only the installed kernels.


class Kernel:
    """A running kernel."""

    def __init__(self, manager: KernelManager, launched: float) -> None:
        self.launched = launched
        self.client = manager.client()

    def run(self, code: str) -> tuple[float, str]:
        """How long a cell took until the kernel was idle, and its output and result."""
        output, start = "", time.perf_counter()
        request = self.client.execute(code.strip())  # xeus-cling wants a `;` to come last.
        while True:
            message = self.client.get_iopub_msg(timeout=_PATIENCE)
            content = message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if content.get("execution_state") == "idle":
                break
            if content.get("name") == "stdout":
                output += content["text"]
            elif message["msg_type"] == "execute_result":
                output += content["data"]["text/plain"]
        seconds = time.perf_counter() - start
        replies = iter(lambda: self.client.get_shell_msg(timeout=_PATIENCE), None)
        reply = next(each for each in replies if each["msg_type"] == "execute_reply")
        if reply["content"]["status"] != "ok":
            raise WrongOutput(f"{code}\nfailed: {reply['content'].get('evalue')}")
        return seconds, output

    def time(self, code: str, expected: str = "") -> float:
        """How long a cell took to give the expected output."""
        seconds, output = self.run(code)
        check(output, expected)
        return seconds

    def connect(self) -> None:
        """As ``wait_for_ready``, whose polling would add up to a second to a launch."""
        self.client.start_channels(hb=False, stdin=False)
        while True:
            self.client.kernel_info(reply=True, timeout=_PATIENCE)
            with contextlib.suppress(queue.Empty):
                self.client.get_iopub_msg(timeout=0.01)
                return


@contextlib.contextmanager
def launch(kind: Kind, remember_cells: bool = False) -> Iterator[Kernel]:
    """Start a kernel in an empty folder, with warm headers and no other help from a cache."""
    manager = _Manager()
    manager.kernel_spec = kind.spec()
    if not remember_cells:
        cache.forget_cells()
    cache.settle()
    with tempfile.TemporaryDirectory() as folder:
        launched = time.perf_counter()
        manager.start_kernel(cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        kernel = Kernel(manager, launched)
        try:
            kernel.connect()
            yield kernel
        finally:
            kernel.client.stop_channels()
            manager.shutdown_kernel(now=True)
