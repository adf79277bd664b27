"""Tracebacks that end at a use of ``cxx``, as they do at the call of a built-in function."""

import sys
from collections.abc import Callable
from types import TracebackType
from typing import Any


def without_our_frames(show: Callable[..., None]) -> Callable[..., None]:
    """Wrap IPython's ``showtraceback``."""

    def show_trimmed(exc_tuple: Any = None, *arguments: object, **options: object) -> None:
        entry = (exc_tuple or sys.exc_info())[2]
        while entry:
            inner = entry.tb_next
            if inner and _is_ours(inner):
                entry.tb_next = inner.tb_next
            else:
                entry = inner
        show(exc_tuple, *arguments, **options)

    return show_trimmed


def _is_ours(entry: TracebackType) -> bool:
    module = str(entry.tb_frame.f_globals.get("__name__"))
    if module == "contextlib" and entry.tb_next:  # It passes the error through a `with` of ours.
        return _is_ours(entry.tb_next)
    return module.startswith("livecxx.")
