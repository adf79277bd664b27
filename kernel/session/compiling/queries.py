"""Every question that the frontend answers, with the type of its answer.

frontend/Query/Queries.h is the other side. No other module sees the JSON of a query.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from livecxx.kernel.session.compiling.frontend import Fields
from livecxx.valueprint import Category, Field, Form, Printer, Type, TypeQuery, limits

if TYPE_CHECKING:
    from livecxx.kernel.session.compiling.frame_tables import FrameTable


@dataclass(frozen=True)
class CompletionCandidate:
    """Something that may be typed at the cursor."""

    text: str
    kind: str  # such as "variable" or "function"
    signature: str
    priority: int  # Clang's: the lower, the likelier
    is_users: bool  # It is not a library's.


@dataclass(frozen=True)
class Entity:
    """One declaration or macro."""

    name: str  # qualified
    kind: str
    declaration: str
    file: str = ""  # a cell's name or a path
    line: int = 0
    comment: str = ""
    source: str = ""  # the whole definition, if it is the user's
    header: str = ""  # the standard header to include for it
    type: str = ""  # of a variable or a function
    type_id: int = 0
    symbol: str = ""  # of a variable that a cell has defined
    has_computed_address: bool = False  # It is a structured binding, or thread_local.
    image: str | None = None  # of a variable that is not linked yet: its bytes, in hexadecimal
    constant: str = ""  # the value, where the compiler knows it

    @property
    def signature(self) -> str:
        """The declaration, without the words that a caller need not know."""
        words = self.declaration.replace("__restrict ", "").split(" ")
        return " ".join(word for word in words if word not in ("extern", "inline"))


@dataclass(frozen=True)
class Member:
    """A field or a base class, in the layout of a class."""

    offset: int  # in bits
    size: int  # in bits; 0 for a base class, whose members follow it
    depth: int  # of nesting
    text: str


@dataclass(frozen=True)
class Layout:
    type: str
    size: int | None = None  # in bytes; None for an incomplete type
    align: int | None = None
    members: Sequence[Member] = ()


@dataclass(frozen=True)
class DiscardedValues:
    """What the optimiser could drop from a function's body, since nothing uses it."""

    expressions: Sequence[tuple[int, int]]  # where each begins and ends, in bytes of UTF-8
    variables: Sequence[str]


@dataclass(frozen=True, eq=False)
class TopLevelItem:
    """One top-level declaration or statement of a cell."""

    cell: str
    origin: str  # of the last cell that had it; see ``Source``
    last_run: int  # the number of that cell, among all that were compiled
    above: str  # the text since the item before it
    text: str
    scopes: Sequence[str]  # such as "namespace geometry"
    names: Sequence[str]  # that it declares
    variables: Sequence[int]  # the indexes of the items whose variables it uses
    uncaptured: Sequence[int]  # those of them that a lambda uses and does not capture
    is_statement: bool
    is_superseded: bool
    can_be_local: bool  # It declares only variables, of a kind that a function can have.
    needs_static: bool  # As locals, they would not be zeroed, or would not fit on the stack.
    runs_code: bool  # Their initialisers are not constant.
    is_expression: bool = False
    head: str = ""  # of a function definition: all before its body
    # Variables of C with run-time initialisers are declared without those, and then assigned.
    declaration: str = ""
    assignments: Sequence[tuple[str, str, bool]] = ()  # name, initialiser, and whether = takes it


@dataclass(frozen=True)
class Declaration:
    """The declaration of a symbol that a link is missing."""

    name: str  # for a vtable or a type_info, the key function of its class
    file: str  # a header's path or a cell's name
    line: int
    used_by: str | None  # the symbol of one of the user's definitions that refers to it
    siblings: Sequence[str]  # other symbols of its header, by which to tell libraries apart
    defined_alike: Sequence[str]  # the symbols that cells define with its name or its class's


@dataclass(frozen=True)
class ClassLayout:
    """One of the user's classes, in a list of them."""

    name: str
    file: str
    size: int
    hash: str  # of its size, its members' places, and its virtual functions
    reaches: Sequence[int]  # the indexes of those that its members and bases name
    is_replaced: bool

    @property
    def plain_name(self) -> str:
        return self.name.partition("<")[0].rpartition("::")[2]


@dataclass(frozen=True)
class Import:
    """A symbol that cells use, and leave to the user's sources or libraries."""

    header: str  # empty if a cell declares it, or nothing does
    is_replaced: bool  # Whether that declaration is.
    classes: Sequence[int]  # that its type names


@dataclass(frozen=True)
class Inclusion:
    """A cell's ``#include`` of one of the user's headers."""

    path: str
    scopes: Sequence[str] | None  # around it, as each is opened; None inside a definition


class Queries:
    """Each is answered in a fork of the newest snapshot, which is then thrown away.

    Any of them may raise ``CompileError``, as when Clang crashes, or ``Interrupted``.
    """

    def __init__(self, ask: Callable[[str, Fields], Any]) -> None:
        self._ask = ask

    def complete(self, code: str, prefix: str, rest: str) -> list[CompletionCandidate]:
        """What starts with ``prefix``, and may stand between ``code`` and ``rest``."""
        answer = self._ask("complete", {"code": code, "prefix": prefix, "rest": rest})
        return [CompletionCandidate(**each) for each in answer]

    def inspect(self, code: str, name: str, is_called: bool) -> list[Entity]:
        """What ``name`` would mean after ``code``.

        With ``is_called``, a class or an object is followed by what a call of it could run.
        """
        answer = self._ask("inspect", {"code": code, "name": name, "is_called": is_called})
        return [Entity(**each) for each in answer]

    def entities(self) -> list[Entity]:
        """All that cells have defined."""
        return [Entity(**each) for each in self._ask("entities", {})]

    def is_declared(self, name: str) -> bool:
        """Whether a cell has declared a variable, function, enumerator or macro of that name."""
        return bool(self._ask("is_declared", {"name": name}))

    def layout(self, code: str) -> Layout | None:
        """The layout of a type, or of the type of an expression. None if ``code`` is neither."""
        if (answer := self._ask("layout", {"code": code})) is None:
            return None
        members = [Member(**each) for each in answer.pop("members", ())]
        return Layout(**answer, members=members)

    def discarded_values(self, body: str) -> DiscardedValues | None:
        """None if the body has an error."""
        if (answer := self._ask("discarded_values", {"code": body})) is None:
            return None
        return DiscardedValues(list(map(tuple, answer["expressions"])), answer["variables"])

    def items(self) -> list[TopLevelItem]:
        """The items of all cells, in order."""
        return [TopLevelItem(**each) for each in self._ask("items", {})]

    def origins(self) -> list[str]:
        """The origin of each cell that was compiled, by its number."""
        return list(self._ask("origins", {}))

    def headers(self, words: Iterable[str]) -> list[str]:
        """The standard headers that declare these identifiers, each as ``<name>``."""
        return list(self._ask("headers", {"words": sorted(words)}))

    def declarations(self, symbols: Iterable[str]) -> dict[str, Declaration]:
        """The declarations of those of the symbols that have one."""
        answer = self._ask("declarations", {"symbols": list(symbols)})
        return {symbol: Declaration(**fields) for symbol, fields in answer.items()}

    def reflect(self, question: str, fields: Fields) -> object:
        """Pass on a question from ``cxx``, which reads the answer itself."""
        return self._ask(question, fields)

    def imports(self, symbols: Iterable[str]) -> tuple[dict[str, Import], list[ClassLayout]]:
        """Those of the symbols that are imports, and the classes that they lead to."""
        answer = self._ask("imports", {"symbols": list(symbols)})
        imports = {symbol: Import(**fields) for symbol, fields in answer["imports"].items()}
        return imports, [ClassLayout(**each) for each in answer["classes"]]

    def defines(self, symbol: str) -> bool:
        """Whether a cell, or a header that it included, has a definition of ``symbol``."""
        return bool(self._ask("imports", {"symbols": [symbol]})["defined"])

    def replaced_classes(self) -> list[str]:
        """The plain name of each class that was replaced, once for each time."""
        return list(self._ask("imports", {"symbols": []})["replaced"])

    def outdated_inclusions(self) -> list[Inclusion]:
        """Those that lead to a header which has changed since it was read."""
        return [Inclusion(**each) for each in self._ask("outdated_inclusions", {})]

    def definitions(self, symbols: Iterable[str]) -> dict[str, bool]:
        """Those of the symbols that the session defines, each with whether it is a function."""
        return dict(self._ask("definitions", {"symbols": list(symbols)}))

    def frame_tables(self) -> list["FrameTable"]:
        """The sites and variables of each of the user's functions."""
        from livecxx.kernel.session.compiling.frame_tables import FrameTable

        return list(map(FrameTable.decode, self._ask("frame_tables", {})))

    def describe_types(self, query: TypeQuery) -> list[Type]:
        """The type that was asked for, and then those that it leads to. Empty if there is none."""
        names = {"type": query.type_id, "capture": query.capture_id, "rtti": query.rtti}
        request = {key: value for key, value in names.items() if value is not None}
        answer = self._ask(
            "describe_types", {**request, "known": query.known, "passing": query.first_temporary_id}
        )
        return list(map(_type, answer))


def _shortened(name: str) -> str:
    return name[: limits.NAME_CHARACTERS] + "..." * (len(name) > limits.NAME_CHARACTERS)


def _fields(descriptions: Sequence[Fields]) -> list[Field]:
    return [Field(**description) for description in descriptions]


_TYPE_DECODERS: Mapping[str, Callable[[Any], object]] = {
    "name": _shortened,
    "category": Category,
    "fields": _fields,
    "bases": _fields,
    "virtual_bases": _fields,
    "numbers": lambda numbers: [int(number) for number in numbers],
    # Of two names for one value, the first counts.
    "enumerators": lambda pairs: {int(number): name for name, number in reversed(pairs)},
    "printers": lambda printers: [Printer(Form(p["form"]), p["origin"]) for p in printers],
}


def _type(description: dict[str, Any]) -> Type:
    """A description has the keys of ``Type``, without those that do not apply."""
    for key in description.keys() & _TYPE_DECODERS.keys():
        description[key] = _TYPE_DECODERS[key](description[key])
    return Type(**description)
