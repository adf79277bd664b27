"""What the diagram of each step of a trace holds: the calls, and some top-level variables."""

import re
from collections.abc import Iterable, Sequence

from livecxx.kernel.debug.dangling import DeadLocals
from livecxx.kernel.session import Session
from livecxx.kernel.session.compiling.queries import Entity
from livecxx.kernel.session.debugging.stops import Frame, Variable
from livecxx.kernel.session.display.diagrams import Located, StillMemory
from livecxx.valueprint import diagram, limits

_INNERMOST_CALLS, _OUTERMOST_CALLS = 9, 3
# Comments, literals and members match too, so that no word of theirs is taken for a name.
_NAME = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    r"|\d[\w.']*|(?:\.|(?<!-)->)\s*\w+|(\w+)"
)


class Scenes:
    """Reads the steps of one trace, in their order.

    A notebook has many variables, so a step has only those that the traced code names, and those
    that a pointer leads to.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._diagrams = session.display.diagrams
        self._names: set[str] = set()
        self._snapshot: object = None  # of the compiler, which gave the entities
        self._entities: Sequence[Entity] = ()
        self._located: dict[str, Located | None] = {}
        self._linked: set[str] = set()  # or at least tried
        self._undefined: set[str] = set()
        self._dead = DeadLocals()

    def mention(self, lines: Sequence[str], own: Iterable[str] = ()) -> None:
        """From now on, draw the variables that this code names. It declares ``own`` itself."""
        self._names |= set(_NAME.findall("\n".join(lines))).difference(own)

    def read(self, frames: Sequence[Frame], has_failed: bool) -> diagram.Diagram:
        """The cell is stopped in ``frames``. If there are none it has ended, and is amended."""
        # The stack of a thread, or one that was too deep to send whole, has no top-level code.
        has_top_level = bool(frames) and frames[-1].is_top_level
        if has_top_level or not frames:
            self._undefined = self._session.debugger.undefined_at(frames[-1]) if frames else set()
        named = self._named(may_link=not has_failed)
        memory = self._diagrams.memory()

        def drawn(frame: Frame) -> diagram.Frame:
            variables = [_object(memory, each) for each in frame.variables]
            return diagram.Frame(frame.function, variables)

        calls = list(reversed(frames))
        top_level = list(map(memory.variable, named[: limits.DRAWN_VARIABLES]))
        top_level += drawn(calls.pop(0)).variables if has_top_level else ()
        stack = [diagram.Frame("top level", top_level, is_call=False)] if top_level else []
        if (hidden := len(calls) - _OUTERMOST_CALLS - _INNERMOST_CALLS) > 1:
            outer = calls[:_OUTERMOST_CALLS] if has_top_level else ()
            gap = f"… {hidden:,} more calls" if has_top_level else "… more calls"
            stack += [*map(drawn, outer), diagram.Frame(gap, ())]
            calls = calls[-_INNERMOST_CALLS:]
        stack += map(drawn, calls)

        def others() -> list[diagram.Variable]:
            return list(map(memory.variable, self._locate(self._defined())))

        is_gone = self._dead.at(frames, memory)
        scene = diagram.Scene(memory.heap, frames=stack, others=others, is_gone=is_gone)
        found = diagram.explore(scene)
        if left_out := len(named[limits.DRAWN_VARIABLES :]):
            found.omissions.append(f"{left_out} more top-level variables are left out.")
        return found

    def _named(self, may_link: bool) -> list[Located]:
        if self._session.compiler.wait() is not self._snapshot:  # A cell may be compiled in parts.
            self._entities = [each for each in self._session.queries.entities() if each.type_id]
            self._located.clear()
            self._linked.clear()
        named = [each for each in self._defined() if each.name.split("::")[-1] in self._names]
        if may_link:  # Code that only defines a variable, or folds a constant, gives it no address.
            new = [each for each in named if each.name not in self._linked]
            self._linked.update(each.name for each in new)
            self._located |= {each.name: each for each in self._diagrams.link(new)}
        self._snapshot = self._session.compiler.wait()
        return self._locate(named)

    def _defined(self) -> list[Entity]:
        return [each for each in self._entities if each.name not in self._undefined]

    def _locate(self, entities: Sequence[Entity]) -> list[Located]:
        new = [each for each in entities if each.name not in self._located]
        self._located |= dict.fromkeys(each.name for each in new)
        self._located |= {each.name: each for each in self._diagrams.linked(new)}
        return [found for each in entities if (found := self._located[each.name])]


def _object(memory: StillMemory, of: Variable) -> diagram.Variable:
    name = "this" if of.name == "*this" else of.name
    return memory.variable(Located(name, of.type_id, of.address, of.is_reference))
