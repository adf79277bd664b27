"""Compiles an expression so that it sees a frame's variables by their names."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from livecxx.executor.messages import Call
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.compiling.frame_tables import FrameTable, Site
from livecxx.kernel.session.debugging.stops import Frame, Variable
from livecxx.kernel.session.display.publisher import Message
from livecxx.kernel.session.errors import CellError, CompileError, UsageError
from livecxx.kernel.session.language import CXX
from livecxx.kernel.session.linking.libraries import Libraries
from livecxx.kernel.session.running.runner import Runner

# The names are reserved ones, since a user may have a macro such as `slots`.
_PARAMETER = "void *const *_Slots"
_SEND = f"""[](const auto &_Value) {{
    __livecxx_send({Message.RESULT}, __livecxx::type_id<__remove_cvref(decltype(_Value))>(),
                   (const void *)__builtin_addressof(_Value));
}}"""
# In C: a literal, or a member's or a tag's name; or else a word that may name a variable.
_C_WORD = re.compile(
    r"""(["'])(?:\\.|(?!\1).)*\1|(?:\.|(?<!-)->|\b(?:struct|union|enum)\b)\s*\w+|\w+"""
)


@dataclass(frozen=True)
class _Scope:
    """The variables at a site, and the names of their types in one helper."""

    symbol: str
    table: FrameTable
    site: Site

    @property
    def types(self) -> Mapping[str, int]:
        slots = self.table.slots
        return {self._type(index): slots[index].type_id for index in self._visible}

    def cxx_function(self, body: str, const: str = "") -> Iterator[str]:
        slots = self.table.slots
        yield f'extern "C" bool {self.symbol}({_PARAMETER}) {{'
        namespaces = (f"::{each}" for each in self.table.namespace.split("::")[:-1])
        yield from (f"using namespace {each};" for each in itertools.accumulate(namespaces))
        # In a member function of a derived class, `this` and the members mean what they should.
        this = next((index for index in self._visible if slots[index].can_be_base), None)
        if this is not None:
            yield f"struct _Object : {self._type(this)} {{ bool _Run({_PARAMETER}) {const} {{"
        for index in self._visible:
            if slots[index].name != "*this":
                binding = "*" if slots[index].has_length else "&"
                name, found = slots[index].name, self._object(index, "_Slots")
                yield f"{const} auto {binding}{name} = {found};"
        yield body
        if this is not None:
            yield f"}} }}; return ((_Object *)_Slots[{this}])->_Run(_Slots);"
        yield "}"

    def c_expression(self, code: str, slots: str, const: str = "") -> str:
        """C has no references, so each variable's name gives way to the way to its object."""
        objects = {self.table.slots[i].name: self._object(i, slots, const) for i in self._visible}
        return _C_WORD.sub(lambda word: objects.get(word[0], word[0]), code)

    @property
    def _visible(self) -> list[int]:
        return self.table.visible_at(self.site)

    def _type(self, index: int) -> str:
        return f"{self.symbol}_{index}"

    def _object(self, index: int, slots: str, const: str = "") -> str:
        length = f"[(unsigned long){slots}[{index + 1}]]" * self.table.slots[index].has_length
        return f"(*({const} {self._type(index)} (*){length}){slots}[{index}])"


class Expressions:
    """Its methods raise ``CellError``, and then keep nothing."""

    def __init__(self, compiler: Compiler, libraries: Libraries, runner: Runner) -> None:
        self._compiler = compiler
        self._libraries = libraries
        self._runner = runner
        self._symbols = (f"__livecxx_expression_{number}" for number in itertools.count(1))

    def value(self, frame: Frame, expression: str) -> str:
        """A function of the frame's slots, which sends the value as a cell does its result."""
        scope, code = _Scope(next(self._symbols), frame.table, frame.site), _bracketed(expression)
        if not self._is_cxx:
            slots = f"((void *const *){frame.slots_address}ul)"
            return self._link_statement(scope.c_expression(code, slots), scope.types)
        try:
            self._link("\n".join(scope.cxx_function(f"{_SEND}({code}); return 0;")), scope.types)
        except CompileError:  # If it is not void, this gives an error about the user's text alone.
            self._link("\n".join(scope.cxx_function(f"(void){code}; return 0;")), scope.types)
        self._runner.run_helpers()
        return scope.symbol

    def condition(self, table: FrameTable, site: Site, expression: str) -> str:
        """A function that tests a frame's slots. It sees constants, so `i = 5` is an error."""
        scope, code = _Scope(next(self._symbols), table, site), _bracketed(expression)
        if self._is_cxx:
            function = "\n".join(scope.cxx_function(f"return (bool){code};", "const"))
        else:
            test = scope.c_expression(code, "_Slots", "const")
            function = f"_Bool {scope.symbol}({_PARAMETER}) {{ return {test}; }}"
        self._link(function, scope.types)
        self._runner.run_helpers()
        return scope.symbol

    def define_copy(self, variable: Variable, name: str) -> None:
        """Define a top-level variable, in the program itself."""
        if variable.type_id < 0:
            raise UsageError("a top-level array cannot have a variable length")
        alias = next(self._symbols)
        self._link(f"{alias} {name} = *({alias} *){variable.address}ul;", {alias: variable.type_id})
        self._runner.run_helpers()

    @property
    def _is_cxx(self) -> bool:
        return self._compiler.profile.language is CXX

    def _link_statement(self, code: str, types: Mapping[str, int]) -> str:
        """Give the function of a top-level statement, and do not run it."""
        self._link(code, types)
        *patches, last = self._runner.take_steps()
        assert isinstance(last, Call)
        self._runner.run(patches)
        return last.symbol

    def _link(self, code: str, types: Mapping[str, int]) -> None:
        helper = self._compiler.compile_helper(code, types, sees_private=True)
        try:
            self._libraries.link(helper.units, self._runner.console)
        except CellError:
            self._compiler.drop_last()
            raise


def _bracketed(expression: str) -> str:
    """The line break ends a comment."""
    return f"({expression.strip().rstrip(';')}\n)"
