"""Compiles an expression so that it sees a frame's variables by their names."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass

from livecxx.executor.messages import Call
from livecxx.kernel.session.compiling.compiler import Compiler
from livecxx.kernel.session.compiling.frame_tables import FrameTable, LocalName, Site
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
_LITERAL = re.compile(r"""(["'])(?:\\.|(?!\1).)*\1|//.*""")
_BRACKETS = re.compile(r"[(\[{][^()\[\]{}]*[)\]}]")
_ASSIGNMENT = re.compile(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--")


def is_assignment(expression: str) -> bool:
    """Whether it assigns, increments or decrements, outside any brackets."""
    text, count = _LITERAL.sub(" ", expression), 1
    while count:
        text, count = _BRACKETS.subn(" ", text)
    return bool(_ASSIGNMENT.search(text))


@dataclass(frozen=True)
class _Scope:
    """What can be named at a site, and the aliases of its types in one helper."""

    symbol: str
    table: FrameTable
    site: Site

    @property
    def types(self) -> Mapping[str, object]:
        slots = self.table.slots
        types: dict[str, object] = {self._type(i): slots[i].type_id for i in self._visible}
        types |= {alias: each.type_id for alias, each in self._local_names}
        if self.table.class_id:
            types[self._type("class")] = {"base": self.table.class_id}
        return types

    def cxx_function(self, body: str, const: str = "") -> str:
        slots = self.table.slots
        lines = [f'extern "C" bool {self.symbol}({_PARAMETER}) {{']
        namespaces = (f"::{each}" for each in self.table.namespace.split("::")[:-1])
        lines += (f"using namespace {each};" for each in itertools.accumulate(namespaces))
        inner = [
            f"constexpr auto {each.name} = ({alias}){each.value};"
            if each.value
            else f"using {each.name} = {alias};"
            for alias, each in self._local_names
        ]
        inner.append("{")  # A variable may hide one of those.
        for index in self._visible:
            if slots[index].name.isidentifier():
                binding = "*" if slots[index].lengths else "&"
                name, found = slots[index].name, self._object(index, "_Slots")
                inner.append(f"{const} auto {binding}{name} = {found};")
        inner += [body, "}"]
        if not self.table.class_id:
            return "\n".join([*lines, *inner, "}"])
        # In a member function of a derived class, `this` and the members mean what they should.
        this = next((index for index in self._visible if slots[index].name == "*this"), None)
        if this is None:
            head, callee = f"static bool _Run({_PARAMETER})", "_Object::_Run"
        else:
            head, callee = f"bool _Run({_PARAMETER}) {const}", f"((_Object *)_Slots[{this}])->_Run"
        lines.append(f"struct _Object : {self._type('class')} {{ {head} {{")
        return "\n".join([*lines, *inner, f"}} }}; return {callee}(_Slots); }}"])

    def c_expression(self, code: str, slots: str, const: str = "") -> str:
        """C has no references, so each variable's name gives way to the way to its object."""
        meanings = {
            each.name: f"(({alias}){each.value})" if each.value else alias
            for alias, each in self._local_names
        }
        meanings |= {self.table.slots[i].name: self._object(i, slots, const) for i in self._visible}
        return _C_WORD.sub(lambda word: meanings.get(" ".join(word[0].split()), word[0]), code)

    @property
    def _visible(self) -> list[int]:
        return self.table.visible_at(self.site)

    @property
    def _local_names(self) -> list[tuple[str, LocalName]]:
        innermost = {each.name: each for each in reversed(self.table.local_names)}
        return [(self._type(f"name{n}"), each) for n, each in enumerate(innermost.values())]

    def _type(self, key: int | str) -> str:
        return f"{self.symbol}_{key}"

    def _object(self, index: int, slots: str, const: str = "") -> str:
        slot = self.table.slots[index]
        bounds = "".join(f"[(unsigned long){slots}[{index + 1 + n}]]" for n in range(slot.lengths))
        stars = "**" if slot.is_pointer else "*"
        return f"(*({const} {self._type(index)} ({stars}){bounds}){slots}[{index}])"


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
            return self._link_statement(scope.c_expression(code, _slots_of(frame)), scope.types)
        try:
            self._link(scope.cxx_function(f"{_SEND}({code}); return 0;"), scope.types)
        except (
            CompileError
        ):  # It is void, or a statement; or this gives an error in its text alone.
            self._link(scope.cxx_function(f"{{ {expression}\n; }} return 0;"), scope.types)
        self._runner.run_helpers()
        return scope.symbol

    def perform(self, frame: Frame, expression: str) -> None:
        """Evaluate in the program itself."""
        scope, slots = _Scope(next(self._symbols), frame.table, frame.site), _slots_of(frame)
        statement = f"(void){_bracketed(expression)};"
        if self._is_cxx:
            code = f"{scope.cxx_function(f'{statement} return 0;')}\n{scope.symbol}({slots});"
        else:
            code = scope.c_expression(statement, slots)
        self._link(code, scope.types)
        self._runner.run_helpers()

    def send(self, name: str) -> None:
        """Between cells, have the program send a top-level variable as a cell does its result."""
        self._link(f"{_SEND}({name});" if self._is_cxx else _bracketed(name), {})
        self._runner.run_helpers()

    def condition(self, table: FrameTable, site: Site, expression: str) -> str:
        """A function that tests a frame's slots. It sees constants, so `i = 5` is an error."""
        scope, code = _Scope(next(self._symbols), table, site), _bracketed(expression)
        if self._is_cxx:
            function = scope.cxx_function(f"return (bool){code};", "const")
        else:
            test = scope.c_expression(code, "_Slots", "const")
            function = f"_Bool {scope.symbol}({_PARAMETER}) {{ return {test}; }}"
        self._link(function, scope.types)
        self._runner.run_helpers()
        return scope.symbol

    def define_copy(self, variable: Variable, name: str) -> None:
        """Define a top-level variable, in the program itself."""
        if variable.type_id < 0:
            raise UsageError("the type of a top-level variable cannot have a variable length")
        alias = next(self._symbols)
        self._link(f"{alias} {name} = *({alias} *){variable.address}ul;", {alias: variable.type_id})
        self._runner.run_helpers()

    @property
    def _is_cxx(self) -> bool:
        return self._compiler.profile.language is CXX

    def _link_statement(self, code: str, types: Mapping[str, object]) -> str:
        """Give the function of a top-level statement, and do not run it."""
        self._link(code, types)
        *patches, last = self._runner.take_steps()
        assert isinstance(last, Call)
        self._runner.run(patches)
        return last.symbol

    def _link(self, code: str, types: Mapping[str, object]) -> None:
        helper = self._compiler.compile_helper(code, types, sees_private=True)
        try:
            self._libraries.link(helper.units, self._runner.console)
        except CellError:
            self._compiler.drop_last()
            raise


def _slots_of(frame: Frame) -> str:
    return f"((void *const *){frame.slots_address}ul)"


def _bracketed(expression: str) -> str:
    """The line break ends a comment."""
    return f"({expression.strip().rstrip(';')}\n)"
