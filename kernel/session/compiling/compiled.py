"""A cell as the frontend hands it over."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from livecxx.executor.messages import Call, Destroy, Overwrite, Patch, Step, Storage, Unit
from livecxx.kernel.session.compiling import diagnostics
from livecxx.kernel.session.compiling.frontend import Fields


@dataclass(frozen=True)
class Compiled:
    units: Sequence[Unit]  # The last has all the steps.
    positions: Sequence[int]  # of each step, among the things that the cell does
    warnings: str
    stale_notice: str
    printing_revision: int  # It changes when the way to show some type may have.

    @classmethod
    def decode(cls, answer: Fields, bitcode: bytes) -> "Compiled":
        units = []
        start = 0
        for fields in answer["units"]:
            end = start + fields["size"]
            storage = tuple(Storage(**each) for each in fields["storage"])
            patches = tuple(Patch(**each) for each in fields["patches"])
            units.append(Unit(bitcode[start:end], fields["level"], storage, patches))
            start = end
        last = units.pop() if units else Unit(b"", 0)
        units.append(dataclasses.replace(last, steps=tuple(map(_step, answer["steps"]))))
        return cls(
            units,
            [step["position"] for step in answer["steps"]],
            diagnostics.render(answer["diagnostics"]),
            diagnostics.stale_notice(answer["stale"]),
            answer["printing"],
        )


def _step(fields: Fields) -> Step:
    match fields["kind"]:
        case "call":
            return Call(fields["symbol"])
        case "destroy":
            return Destroy(fields["symbol"])
        case _:
            return Overwrite(*(fields[each.name] for each in dataclasses.fields(Overwrite)))
