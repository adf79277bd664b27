"""A notebook that has no Python in it loads nothing for Python."""

import re

from support import Kernel

# The kernel stands on ipykernel, which imports IPython itself.
UNWANTED = r"numpy|pandas|ipywidgets|livecxx\.executor\.(bridge|python)|livecxx\.kernel\.python"
IN_THE_KERNEL = re.compile(rf"({UNWANTED}|.*\.bridge\.(service|remote_calls))\b")
IN_THE_EXECUTOR = re.compile(rf"({UNWANTED}|IPython|comm)\b")

# Each Python of the session logs its imports, under the name of the module that it runs.
SPY = """
import os, sys

class Spy:
    @staticmethod
    def find_spec(name, *_):
        role = "executor" if "livecxx.executor" in sys.orig_argv else "kernel"
        with open(os.path.join(os.path.dirname(__file__), role), "a") as log:
            print(name, file=log)

sys.meta_path.insert(0, Spy)
"""


def test_plain_cells_import_nothing_of_the_bridge(tmp_path, monkeypatch):
    def unwanted():
        return [
            set(filter(pattern.match, (tmp_path / role).read_text().split()))
            for role, pattern in (("kernel", IN_THE_KERNEL), ("executor", IN_THE_EXECUTOR))
        ]

    (tmp_path / "sitecustomize.py").write_text(SPY)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Kernel(cwd=tmp_path) as kernel:
        kernel("std::vector<double> v{1, 2}; int f() { return 1; }\nv")
        kernel("int f() { return 2; }\nstd::cout << f();")
        kernel.fails("std::abort();")
        kernel("%undo")
        kernel.ask("complete", "v.si")
        assert unwanted() == [set(), set()]
        kernel("%%python\ncxx.v")
        in_kernel, in_executor = unwanted()
    assert "livecxx.kernel.session.bridge.service" in in_kernel
    assert {"IPython", "numpy", "livecxx.executor.bridge"} <= in_executor
