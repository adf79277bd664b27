"""A cell as the frontend hands it over."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from livecxx.executor.messages import Call, Destroy, Overwrite, Patch, Step, Storage, Unit
from livecxx.kernel.session.compiling import diagnostics
from livecxx.kernel.session.compiling.frontend import Fields


@dataclass(frozen=True)
class CompiledCell:
    units: Sequence[Unit]  # The last has all the steps.
    positions: Sequence[int]  # each step's place in the cell, as ``Compiler.retract`` takes it
    warnings: str
    stale_notice: str
    printing_revision: int  # It changes when a cell may have changed how some type is shown.

    @classmethod
    def decode(cls, answer: Fields, bitcode: bytes) -> "CompiledCell":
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

    def link_plan(self) -> Iterator[str]:
        """Lines for the log, on what the executor is to link and run."""
        for number, unit in enumerate(self.units):
            size = len(unit.bitcode)
            yield f"unit {number}: {size} bytes of bitcode at level {unit.level}"
            yield from (f"  {each}" for each in (*unit.storage, *unit.patches, *unit.steps))


def _step(fields: Fields) -> Step:
    match fields["kind"]:
        case "call":
            return Call(fields["symbol"])
        case "destroy":
            return Destroy(fields["symbol"])
        case _:
            return Overwrite(*(fields[each.name] for each in dataclasses.fields(Overwrite)))
