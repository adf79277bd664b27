"""Draws the session's variables, for ``%draw``, ``livecxx::draw`` and the steps of a trace."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from livecxx.executor import log
from livecxx.executor.messages import Block, BlockState
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.compiling.queries import Entity
from livecxx.kernel.session.console import SilentConsole
from livecxx.kernel.session.errors import CompileError, LinkError, UsageError
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.running.runner import Runner
from livecxx.valueprint import MemoryAccess, limits
from livecxx.valueprint.diagram import (
    Diagram,
    Graphviz,
    HeapBlock,
    LayoutError,
    Part,
    Picture,
    Scene,
    Variable,
    explore,
    picture,
)
from livecxx.valueprint.memory import Memory
from livecxx.valueprint.objects import Object
from livecxx.valueprint.types import TypeTable

# It sends a pointer as a cell's result would be sent, in C and in C++ alike.
_SEND_ADDRESS = (
    "{{ const volatile void *_At = __builtin_addressof({}); __livecxx_send(0, 0, &_At); }}"
)


@dataclass(frozen=True)
class Located:
    """Where a variable is. Unlike its value, that holds while code runs."""

    name: str
    type_id: int
    address: int
    is_referent: bool = False  # It is a reference, and the address is of what it refers to.


class StillMemory:
    """The executor's memory, for as long as no code runs."""

    def __init__(self, runner: Runner, access: MemoryAccess, types: TypeTable) -> None:
        self._memory = Memory(access)
        self._types = types
        self._block_at: Callable[[int], Block | None] = functools.cache(runner.block_at)

    def variable(self, of: Located) -> Variable:
        type = self._types[of.type_id]
        if of.is_referent and type.name.endswith("&"):
            type = self._types[type.target]
        return Variable(
            of.name, Object(type, of.address, self._memory, self._types), of.is_referent
        )

    def sent(self, capture_id: int, address: int) -> Object:
        return Object(self._types.captured(capture_id), address, self._memory, self._types)

    def heap(self, address: int) -> HeapBlock | None:
        block = self._block_at(address)
        if block is None or block.state not in (BlockState.LIVE, BlockState.FREED):
            return None
        return HeapBlock(block.start, block.size, block.state is BlockState.FREED)

    def is_on_stack(self, address: int) -> bool:
        block = self._block_at(address)
        return block is not None and block.state is BlockState.STACK

    def is_dead_local(self, address: int) -> bool:
        """As far as all checks know. They keep locals off the stack."""
        block = self._block_at(address)
        return block is not None and block.state is BlockState.DEAD_LOCAL


class Diagrams:
    """Owns Graphviz's process. Drawing raises ``UsageError`` if that is missing, or fails."""

    def __init__(
        self,
        compiler: Compiler,
        libraries: Libraries,
        runner: Runner,
        types: TypeTable,
        access: MemoryAccess,
    ) -> None:
        self._compiler = compiler
        self._libraries = libraries
        self._runner = runner
        self._types = types
        self._access = access
        self._graphviz = Graphviz()
        self.pointers: list[tuple[int, int]] | None = None  # of ``taking_pointers``

    def close(self) -> None:
        self._graphviz.close()

    def memory(self) -> StillMemory:
        return StillMemory(self._runner, self._access, self._types)

    def require(self) -> None:
        """Fail now if drawing would."""
        self.picture(Diagram())

    def picture(self, diagram: Diagram, changed: Collection[Part] = ()) -> Picture:
        try:
            return picture(diagram, self._graphviz, changed)
        except LayoutError as error:
            raise UsageError(str(error)) from error

    def show(
        self, memory: StillMemory, variables: Sequence[Variable], innermost: int | None = None
    ) -> dict[str, str]:
        """A diagram's MIME bundle. Within a cell, the stack is in use down to ``innermost``."""

        def is_gone(address: int) -> bool:
            is_in_use = innermost and (address >= innermost or not memory.is_on_stack(innermost))
            return memory.is_dead_local(address) or (memory.is_on_stack(address) and not is_in_use)

        @functools.cache
        def others() -> list[Variable]:
            return list(map(memory.variable, self.linked(self._compiler.queries.entities())))

        shown = [each if each.name else _named(each, others()) for each in variables]
        shown, left_out = shown[: limits.DRAWN_VARIABLES], len(shown[limits.DRAWN_VARIABLES :])
        diagram = explore(Scene(memory.heap, shown, others=others, is_gone=is_gone))
        if left_out:
            diagram.omissions.append(f"{left_out} more are left out: %draw takes their names.")
        drawn = self.picture(diagram)
        image = drawn.html("A diagram of " + ", ".join(each.name or "a value" for each in shown))
        return {
            "text/plain": str(diagram),
            "image/svg+xml": drawn.svg,
            "text/html": f'<div style="overflow-x:auto">{image}</div>',
        }

    def show_sent(self, name: str, capture_id: int, address: int, innermost: int) -> dict[str, str]:
        memory = self.memory()
        return self.show(memory, [Variable(name, memory.sent(capture_id, address))], innermost)

    def linked(self, entities: Sequence[Entity]) -> list[Located]:
        """Those of the entities that are variables which code has reached."""
        places = ((each, self._runner.address_of(each.symbol)) for each in entities if each.symbol)
        return [Located(each.name, each.type_id, at) for each, at in places if at]

    def link(self, variables: Sequence[Entity]) -> list[Located]:
        """Give the other variables their addresses, as more of the cell in progress.

        One whose initialiser names what nothing defines is left out.
        """
        unlinked = [each for each in variables if not each.symbol]
        if not unlinked:
            return []
        with log.suppress(CompileError, LinkError):
            addresses = self._addresses([each.name for each in unlinked])
            return [
                Located(each.name, each.type_id, at, each.type.endswith("&"))
                for each, at in zip(unlinked, addresses, strict=True)
            ]
        return [found for each in unlinked if unlinked[1:] for found in self.link([each])]

    @contextlib.contextmanager
    def taking_pointers(self) -> Iterator[list[tuple[int, int]]]:
        """Meanwhile a result is a pointer, and is not shown: a list gets its type and value."""
        self.pointers = []
        try:
            yield self.pointers
        finally:
            self.pointers = None

    def _addresses(self, names: Sequence[str]) -> list[int]:
        helper = self._compiler.compile_helper("".join(map(_SEND_ADDRESS.format, names)), {})
        try:
            self._libraries.link(helper.units, SilentConsole())
        except LinkError:
            self._compiler.drop_last()
            raise
        with self.taking_pointers() as pointers:
            self._runner.run_helpers()
        return [address for _, address in pointers]


def _named(variable: Variable, known: Sequence[Variable]) -> Variable:
    """Running code passes an object without its name, which a top-level variable does have."""
    for each in known:
        if (each.object.address, each.object.type) == (
            variable.object.address,
            variable.object.type,
        ):
            return replace(variable, name=each.name)
    return variable
