"""Helps a test to have a header precompiled."""

import os
import time

from support import PATIENCE

# Enough tokens to count as heavy, which cost the parser next to nothing.
BULK = "".join(
    [
        "#define BULK0 ;;;;;;;;;;\n",
        *(f"#define BULK{n} {f'BULK{n - 1} ' * 10}\n" for n in (1, 2, 3)),
        "namespace bulk { BULK3 BULK3 BULK3 BULK3 BULK3 BULK3 }\n",
    ]
)


def hurry_headers(patch):
    """On a busy machine, a process of the lowest priority might not end for minutes."""
    patch.setattr(os, "setpriority", lambda *_: None)
    patch.setattr(os, "sched_setscheduler", lambda *_: None)


def await_headers(session):
    builder, deadline = session.compiler.precompiled._builder, time.monotonic() + PATIENCE
    while builder and builder._is_working:
        assert time.monotonic() < deadline
        time.sleep(0.01)
