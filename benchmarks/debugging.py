"""What the debugger costs a cell in which no breakpoint is hit, through Jupyter.

Each time is the whole cell's, with compiling. Its function has a breakpoint that is never reached,
or one whose condition never holds.
"""

from functools import partial

from benchmarks.harness import cells
from benchmarks.harness.jupyter import Kernel, Kind, launch
from benchmarks.harness.report import (
    WrongOutput,
    in_turn,
    milliseconds,
    options,
    print_head,
    print_row,
)

_STEPS = 1_000_000
_LOOP = """long total{number}(int steps) {{
  long sum = 0;
  for (int i = 0; i < steps; i++) {{
    if (i < 0)
      return -1;
    sum += i % 7;
  }}
  return sum;
}}
total{number}({steps})"""
_ROWS = {
    "loop": ("A loop of a million steps", {"line": 5}),
    "condition": ("The same, with a condition tested in each", {"line": 6, "condition": "i < 0"}),
}


def _request(kernel: Kernel, command: str, **arguments: object) -> dict[str, object]:
    content = {"type": "request", "seq": 0, "command": command, "arguments": arguments}
    kernel.client.control_channel.send(kernel.client.session.msg("debug_request", content))
    reply = kernel.client.get_control_msg(timeout=60)["content"]
    if not reply["success"]:
        raise WrongOutput(f"{command} failed: {reply['message']}")
    return dict(reply["body"])


def _cell(kernel: Kernel, breakpoint: object, is_on: bool) -> list[float]:
    code = _LOOP.format(number=cells.new_number(), steps=_STEPS)
    _request(kernel, "initialize" if is_on else "disconnect")
    if is_on:
        source = {"path": _request(kernel, "dumpCell", code=code)["sourcePath"]}
        _request(kernel, "setBreakpoints", source=source, breakpoints=[breakpoint])
    return [kernel.time(code, f"(long) {sum(i % 7 for i in range(_STEPS))}")]


def main() -> None:
    chosen = options(__doc__, _ROWS, rounds=11)
    print_head("Cell", "Debugger off", "Debugger on")
    with launch(Kind.LIVECXX) as kernel:
        for row in chosen.rows:
            title, breakpoint = _ROWS[row]
            times = in_turn([False, True], partial(_cell, kernel, breakpoint), chosen.rounds)
            print_row(title, *(milliseconds(seconds) for (seconds,) in times))
