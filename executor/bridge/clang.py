"""Every question that the bridge asks of Clang. kernel/session/bridge/service.py answers them."""

import enum
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

_ALIAS = "__livecxx_type_"
_ALIASES = re.compile(rf"{_ALIAS}(\d+)")
_ALIAS_AND_TYPE = re.compile(rf"'[^']*{_ALIAS}[^']*' \(aka ('[^']*')\)")


class Refusal(Exception):
    """Clang refused generated code. The message is its report."""


class Scope(NamedTuple):
    """A namespace, by its path from the top level; or a class, by its capture id."""

    path: tuple[str, ...] = ()
    type: int = 0

    def qualify(self, name: str) -> str:
        """The C++ for a member."""
        return "::".join((f"{_ALIAS}{self.type}" if self.type else "", *self.path, name))


class Meaning(enum.Enum):
    NOTHING = "nothing"
    NAMESPACE = "namespace"
    TYPE = "type"
    CLASS_TEMPLATE = "class template"
    FUNCTION = "function"
    VARIABLE = "variable"  # or an enumerator, or a static member
    FIELD = "field"
    BIT_FIELD = "bit-field"
    MACRO = "macro"


@dataclass(frozen=True)
class Found:
    meaning: Meaning
    is_users: bool  # It is not a library's.


@dataclass(frozen=True, eq=False)
class TypeInfo:
    """A canonical type without qualifiers."""

    id: int  # its capture id
    name: str
    fields: Sequence[str]  # those that are public, in order
    enumerators: Mapping[int, str]
    is_aggregate: bool
    is_pointer: bool  # a raw one
    has_arrow: bool  # It is a raw pointer to a class, or has an `operator->`.

    @property
    def scope(self) -> Scope:
        return Scope(type=self.id)


class Clang:
    def __init__(self, ask: Callable[[bytes], bytes]) -> None:
        self._send = ask
        self._found: dict[tuple[Scope, str], Found] = {}
        self._types: dict[int, TypeInfo] = {}
        self._aliases: set[str] = set()  # that are declared

    def look_up(self, scope: Scope, name: str) -> Found:
        if (found := self._found.get((scope, name))) is None:
            answer = self._ask("look_up", **scope._asdict(), name=name)
            found = self._found[scope, name] = Found(Meaning(answer["meaning"]), answer["is_users"])
        return found

    def names(self, scope: Scope) -> list[str]:
        """The public names in a scope. At the top level, only the user's."""
        return list(self._ask("names", **scope._asdict()))

    def declarations(self, scope: Scope, name: str) -> list[tuple[str, str]]:
        """Each declaration of a name, with its comment. An empty name means the constructors."""
        answer = self._ask("signatures", **scope._asdict(), name=name)
        return [(declaration, comment) for declaration, comment in answer]

    def is_c(self) -> bool:
        return bool(self._ask("language") == "c")

    def lay_out(self, code: str) -> list[Mapping[str, Any]]:
        """For C: a pointer to the type of ``code``, and then the types that it leads to."""
        return list(self._ask("describe_types", code=code, known=[], passing=-1))

    def describe(self, capture_id: int) -> TypeInfo:
        if (info := self._types.get(capture_id)) is None:
            answer = self._ask("describe", type=capture_id)
            # Of two names for one value, the first counts.
            answer["enumerators"] = {int(n): name for name, n in reversed(answer["enumerators"])}
            info = self._types.setdefault(capture_id, TypeInfo(capture_id, **answer))
        return info

    def spell(self, info: TypeInfo) -> str:
        """The C++ for a type, which serves even if it has no name, or has been replaced."""
        self.check(info)
        return f"{_ALIAS}{info.id}"

    def check(self, info: TypeInfo) -> None:
        if self._types.get(info.id) is not info:
            raise ReferenceError(
                f"this {info.name} belongs to another session, or to one that was reset or closed"
            )

    def build(
        self, code: str, symbol: str = "", overloads: Mapping[str, object] | None = None
    ) -> int:
        """Compile, link and run ``code``, and give the address of ``symbol``. Raises ``Refusal``.

        ``overloads`` are aliases to declare first: see ``generatedType`` in the frontend.
        """
        aliases = {
            match[0]: {"type": int(match[1])}
            for match in _ALIASES.finditer(code)
            if match[0] not in self._aliases
        }
        types = {**aliases, **(overloads or {})}
        address: int = self._ask("build", code=code, symbol=symbol, types=types)
        self._aliases.update(aliases)
        return address

    def current_thunks(self, symbols: Sequence[str]) -> set[str]:
        """Those that would come out the same if they were built again."""
        return set(self._ask("current_thunks", symbols=symbols))

    def readable(self, text: str) -> str:
        """``text`` with the names of types in place of their aliases."""
        text = _ALIAS_AND_TYPE.sub(r"\1", text)
        return _ALIASES.sub(lambda match: self.describe(int(match[1])).name, text)

    def forget(self) -> None:
        self._found.clear()

    def reset(self) -> None:
        self._types.clear()
        self._aliases.clear()

    def _ask(self, operation: str, **fields: object) -> Any:
        answer = json.loads(self._send(json.dumps([operation, fields]).encode()))
        if "refused" in answer:
            raise Refusal(self.readable(answer["refused"]))
        if "failed" in answer:
            raise RuntimeError(answer["failed"])
        return answer["answer"]
