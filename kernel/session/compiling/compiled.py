"""A cell as the frontend takes it, and as it hands it over."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from livecxx.executor.messages import Call, Overwrite, Patch, Step, Storage, Unit
from livecxx.kernel.session.compiling import diagnostics
from livecxx.kernel.session.compiling.diagnostics import Stale, User
from livecxx.kernel.session.compiling.frontend import Fields

if TYPE_CHECKING:
    from livecxx.kernel.session.compiling.objects import Holder, Replacement


@dataclass(frozen=True)
class Source:
    code: str
    name: str  # in diagnostics and backtraces
    origin: str = ""  # the same each time that one cell or file is run; empty if not known
    is_file: bool = False  # Then it loses all that its last version had and this one lacks.
    is_edit: bool = False  # Whether it only reads edited headers again: what they repeat stays.
    follows_edits: bool = True  # Whether edited files are taken up first.
    deleted: Sequence[str] = ()  # names to forget before the code
    is_program: bool = False  # Whether it is a whole translation unit, under no notebook's rules.
    is_test: bool = False  # Then it runs no ``main`` by itself.
    # The values of array bounds, each by the offset of its [ in the code's UTF-8.
    bounds: Mapping[int, int] = dataclasses.field(default_factory=dict)


@dataclass(frozen=True)
class CompiledCell:
    units: Sequence[Unit]
    opening_patches: int  # how many of its first steps are patches that old destructors must see
    positions: Sequence[int]  # of each step but the patches, as ``Compiler.retract`` takes it
    replacements: Sequence[Replacement]
    holders: Sequence[Holder]  # if there are old objects that they could point into
    settled_after: int  # steps, after which no exception can bring back a name of another type
    generation: int  # the number in the newest ABI tag
    warnings: str
    stale: Sequence[Stale]
    rivals: Sequence[User]  # earlier overloads that the user may think the cell has replaced
    headers: Mapping[str, str] | None  # as ``Compiler.headers``, if the cell has changed that
    printing_revision: int  # It changes when a cell may have changed how some type is shown.
    exports: Mapping[str, str]  # the link name of each symbol that was built for a library
    libraries: Sequence[str]  # that the pragmas of its headers ask to have loaded

    @classmethod
    def decode(cls, answer: Fields, bitcode: bytes, libraries: Sequence[str]) -> CompiledCell:
        phases = answer["phases"]
        return cls(
            list(_units(phases, bitcode)),
            sum(len(unit["patches"]) for unit in phases[0]["units"]),
            [step["position"] for phase in phases for step in phase["steps"]],
            *_objects(answer),
            answer["settled_after"],
            answer["generation"],
            diagnostics.render(answer["diagnostics"]),
            [Stale.decode(each) for each in answer["stale"]],
            [User(**each) for each in answer["rivals"]],
            answer.get("headers"),
            answer["printing"],
            answer["exports"],
            libraries,
        )

    def link_plan(self) -> Iterator[str]:
        """Lines for the log, on what the executor is to link and run."""
        for number, unit in enumerate(self.units):
            size = len(unit.bitcode)
            tiered = ", tiered" if unit.is_tiered else ""
            yield f"unit {number}: {size} bytes of bitcode at level {unit.level}{tiered}"
            yield from (f"  {each}" for each in (*unit.storage, *unit.steps))


def _units(phases: Sequence[Fields], bitcode: bytes) -> Iterator[Unit]:
    """Each unit starts with its patches, and the last of a phase goes on with that one's steps."""
    start = 0
    for phase in phases:
        units = []
        for fields in phase["units"]:
            end = start + fields["size"]
            storage = tuple(Storage(**each) for each in fields["storage"])
            patches = tuple(Patch(**each) for each in fields["patches"])
            tiering = {name: fields[name] for name in ("is_tiered", "is_timed")}
            units.append(Unit(bitcode[start:end], fields["level"], storage, patches, **tiering))
            start = end
        last = units.pop() if units else Unit(b"", 0)
        yield from units
        yield dataclasses.replace(last, steps=(*last.steps, *map(_step, phase["steps"])))


def _step(fields: Fields) -> Step:
    if fields["kind"] == "call":
        return Call(fields["symbol"])
    return Overwrite(*(fields[each.name] for each in dataclasses.fields(Overwrite)))


def _objects(answer: Fields) -> tuple[Sequence[Replacement], Sequence[Holder]]:
    if not answer["replacements"] and not answer["holders"]:
        return (), ()
    from livecxx.kernel.session.compiling.objects import Holder, Replacement

    replacements = [Replacement.decode(each) for each in answer["replacements"]]
    return replacements, [Holder.decode(each) for each in answer["holders"]]
