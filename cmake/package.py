"""C++ cells for Jupyter. In IPython, ``%load_ext livecxx`` gives ``%%cpp`` and ``cxx``."""

from typing import Any


def load_ipython_extension(ipython: Any) -> None:
    from livecxx.kernel.jupyter import extension

    extension.load(ipython)


def unload_ipython_extension(ipython: Any) -> None:
    from livecxx.kernel.jupyter import extension

    extension.unload(ipython)
