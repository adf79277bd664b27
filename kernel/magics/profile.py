"""The magics that say where code spends its time."""

from __future__ import annotations

from typing import TYPE_CHECKING

from livecxx.kernel.magics.registry import Call, magic

if TYPE_CHECKING:
    from livecxx.valueprint import Value


@magic("%profile CODE")
@magic("%%profile")
def profile(call: Call) -> Value | None:
    """Run C++ once, and show the functions and lines that took its time, with a flame graph.

    It samples every thread while that uses the processor, so waiting does not count. The code is
    optimised as usual, and should run for a tenth of a second or more.
    """
    from livecxx.kernel.magics.profile_report import bundle

    if not call.code().strip() or (call.magic.takes_cell and call.argument):
        raise call.misuse()
    with call.session.sampling():
        value = call.session.execute(
            call.code(), name=call.cell, console=call.console, cell_id=call.cell_id
        )
    found = call.session.take_profile()
    if found.total:
        call.console.display(bundle(found))
    else:
        call.console.notice("That took too little of the processor's time for a sample: repeat it")
    return value
