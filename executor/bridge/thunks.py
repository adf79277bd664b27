"""Generates thunks, keeps them until a C++ cell outdates them, and calls them."""

from __future__ import annotations

import ctypes
import functools
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from livecxx.executor import native
from livecxx.executor.bridge.clang import Clang, Meaning, Refusal, Scope
from livecxx.executor.bridge.kinds import PY, Kind, kind_of, object_kind
from livecxx.executor.bridge.values import Object, Place, Record

Thunk = Callable[..., Any]

# Its names are reserved ones, since a user may have a macro or a function of any other. Where no
# parameter's type is known beforehand, the warnings are all that checks a conversion.
_THUNK = """
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Weverything"
#pragma clang diagnostic error "-Wfloat-conversion"
#pragma clang diagnostic error "-Wimplicit-int-conversion"
#pragma clang diagnostic error "-Wshorten-64-to-32"
#pragma clang diagnostic {signs} "-Wsign-conversion"
extern "C" {PY}handle {symbol}({PY}handle *_Args) {{
{body}
}}
#pragma clang diagnostic pop
"""
_CALL = """return {PY}invoke<{PY}result::{result}, {signatures}{kinds}>(
  _Args, []({parameters}) -> decltype(({expression})) {{ return {expression}; }});"""
_SIGNATURES = "__livecxx_signatures_"
_EIGEN_MAP = "Eigen::Map<{0}Eigen::Matrix<{1}, -1, {2}>, 0, Eigen::Stride<-1, -1>>"
_EIGEN_COPY = "const Eigen::Matrix<{1}, -1, {2}> &"
_NUMBERS = re.compile(rf"{PY}array<(.+), ([12])>")
_MOST_CANDIDATES = 12


class Mismatch(Exception):
    """From a thunk: no overload takes the arguments ("none"), or none is the best ("ambiguous")."""


class Overloads(NamedTuple):
    """Where the frontend finds the functions that a call may mean."""

    scope: Scope
    name: str  # empty for the constructors of the scope
    is_member: bool = False  # Then the first argument is the object.
    is_operator: bool = False  # Then those beside the arguments' classes count too.


class Callee(NamedTuple):
    title: str  # in errors
    expression: str  # with {0} for the first argument, {all} for all, and {rest} for all but one
    overloads: Overloads | str  # or the types of the parameters, in C++
    result: str = "value"  # one of `result` in <livecxx/python/invoke.hpp>
    instance: str = ""  # the function, if it is a template's that has its arguments
    is_optional: bool = False  # Then a mismatch gives ``NotImplemented``, as Python's operators do.
    is_exact: bool = False  # whether to convert for the parameters of ``instance`` alone


class _Built(NamedTuple):
    symbol: str
    address: int
    function: Thunk


class Thunks:
    """``hooks`` makes the object that thunks call for what they leave to Python."""

    def __init__(
        self, runtime: native.Runtime, clang: Clang, hooks: Callable[[Thunks], object]
    ) -> None:
        self.clang = clang
        self.on_forget: list[Callable[[], None]] = []  # each is called once
        self.on_writing: Callable[[object], None] = lambda _: None  # C++ may write to this array.
        self._hooks = hooks(self)
        self._numbers = itertools.count(1)
        self._current: dict[object, _Built] = {}  # by its body, or by its callee and kinds
        self._doubtful: dict[object, _Built] = {}  # from before the last C++ cell
        self._shortcuts: dict[object, Thunk] = {}
        self._made: list[Thunk] = []  # One may still be running when it is forgotten.
        prototype = ctypes.PYFUNCTYPE(
            ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p, ctypes.py_object
        )
        self._wrap = prototype(runtime.find("livecxx_python_function") or 0)

    def evaluate(self, body: str, *arguments: object) -> Any:
        """Run the body of a thunk, whose arguments are ``_Args``. Raises ``Refusal``."""
        if (built := self._current.get(body) or self._revive(body)) is None:
            built = self._current[body] = self._build(body, {})
        return built.function(*arguments)

    def call(self, callee: Callee, arguments: Sequence[object], *assigned: object) -> Any:
        """A result that is an object in its own place comes as a ``Place``."""
        kinds, values = [], []
        for value in arguments:
            if isinstance(value, Record) and value._copy is not None:
                value = value._copy
            if isinstance(value, Object):
                value = value._locate()
            if type(value) is Place:
                kinds.append(object_kind(value, self.clang))
                values.append(value.address)
            else:
                kinds.append(kind_of(value, self.clang))
                values.append(value)  # type: ignore[arg-type]
        key = (callee, *kinds)
        try:
            if (built := self._current.get(key) or self._revive(key)) is None:
                built = self._current[key] = self._build_call(callee, kinds)
            return built.function(*values, *assigned)
        except Mismatch as error:
            if callee.instance and not callee.is_exact and error.args == ("none",):
                return self.call(callee._replace(is_exact=True), arguments, *assigned)
            if callee.is_optional:
                return NotImplemented
            raise TypeError(self._explain(callee, kinds, *error.args)) from None

    def shortcut(
        self, callee: Callee, arguments: Sequence[object], otherwise: Thunk
    ) -> Thunk | None:
        """A function that takes more arguments like those just passed, and runs no Python.

        It gives any others to ``otherwise``.
        """
        if not all(type(each) in (float, int, bool, str) for each in arguments):
            return None
        kinds = [kind_of(each, self.clang) for each in arguments]
        built = self._current.get((callee, *kinds))
        if not built or not all(kind.guard for kind in kinds):
            return None
        key = (built.symbol, otherwise)
        if key not in self._shortcuts:
            guards = "".join(kind.guard for kind in kinds)
            self._shortcuts[key] = self._function(built.address, guards, otherwise)
        return self._shortcuts[key]

    def forget(self) -> None:
        """Any name may now mean something else, so no thunk is used until Clang vouches for it."""
        self._doubtful |= self._current
        self._current.clear()
        self._shortcuts.clear()
        self.clang.forget()
        while self.on_forget:
            self.on_forget.pop()()

    def reset(self) -> None:
        self.forget()
        self._doubtful.clear()
        self.clang.reset()

    def _revive(self, key: object) -> _Built | None:
        """If ``key`` has a doubtful thunk, settle them all with one question."""
        if key not in self._doubtful:
            return None
        doubtful, self._doubtful = self._doubtful, {}
        kept = self.clang.current_thunks([built.symbol for built in doubtful.values()])
        self._current |= {key: built for key, built in doubtful.items() if built.symbol in kept}
        return self._current.get(key)

    def _function(self, address: int, guards: str = "", otherwise: Thunk | None = None) -> Thunk:
        checked = guards.encode() if otherwise else None
        thunk: Thunk = self._wrap(address, self._hooks, checked, otherwise)
        self._made.append(thunk)
        return thunk

    def _build(self, body: str, overloads: Mapping[str, object], signs: str = "error") -> _Built:
        symbol = f"__livecxx_thunk_{next(self._numbers)}"
        code = _THUNK.format(PY=PY, symbol=symbol, body=body, signs=signs)
        address = self.clang.build(code, symbol, overloads)
        return _Built(symbol, address, self._function(address))

    def _build_call(self, callee: Callee, kinds: Sequence[Kind]) -> _Built:
        names = [f"_A{index}" for index in range(len(kinds))]
        passed = [f"static_cast<decltype({name})>({name})" for name in names]
        aliases: dict[str, object] = {}
        if isinstance(wanted := callee.overloads, str):
            signatures = f"void(void (*)({wanted}))"
        else:
            signatures = f"{_SIGNATURES}{next(self._numbers)}"
            aliases[signatures] = {
                **wanted._asdict(),
                **wanted.scope._asdict(),
                "count": len(kinds),
                "operands": [int(n) for k in kinds for n in re.findall(r"_type_(\d+)", k.own)],
            }
        body = functools.partial(
            _CALL.format,
            PY=PY,
            result=callee.result,
            kinds="".join(f", {self._with_eigen(kind).argument}" for kind in kinds),
            parameters=", ".join(f"auto &&{name}" for name in names),
            expression=callee.expression.format(
                *passed, all=", ".join(passed), rest=", ".join(passed[1:])
            ),
        )
        # A deduced argument may end up narrowed. Then the parameter's own type is tried, for which
        # its range is checked; and last, a sign is left to C++, as for a `T::size_type`.
        exact = f"{PY}without_templates<{signatures}>"
        if callee.instance:
            exact = f"decltype({PY}only(&{callee.instance}))::type"
        attempts = [(signatures, "error"), (exact, "error"), (signatures, "ignored")]
        report = ""
        for listed, signs in attempts[1:2] if callee.is_exact else attempts:
            try:
                return self._build(body(signatures=listed), aliases, signs)
            except Refusal as refusal:
                report = report or str(refusal)
                if "implicit conversion" not in report:
                    break
        raise Mismatch("none", "" if callee.is_exact else report)

    def _with_eigen(self, kind: Kind) -> Kind:
        """Let a template deduce a matrix too, in a session that has Eigen."""
        numbers = _NUMBERS.fullmatch(kind.tag)
        if not numbers or self.clang.look_up(Scope(("Eigen",)), "Map").meaning is Meaning.NOTHING:
            return kind
        constness = "const " * kind.forms[-1].startswith("const ")
        words = (constness, numbers[1], 1 if numbers[2] == "1" else -1)
        return kind._replace(
            forms=(*kind.forms, _EIGEN_MAP.format(*words), _EIGEN_COPY.format(*words))
        )

    def _explain(self, callee: Callee, kinds: Sequence[Kind], why: str, report: str = "") -> str:
        wanted = callee.overloads
        given = [self._title(kind) for kind in kinds]
        if isinstance(wanted, str):
            return "\n".join(filter(None, [f"{callee.title} cannot take {given[-1]}", report]))
        is_method = wanted.is_member and not wanted.is_operator
        verb = "is ambiguous for" if why == "ambiguous" else "cannot be called with"
        lines = [f"{callee.title} {verb} ({', '.join(given[is_method:])})"]
        if is_method and given[0].startswith("const "):
            lines[0] += " on an object that is read-only"
        if candidates := [text for text, _ in self.clang.declarations(wanted.scope, wanted.name)]:
            lines += ["Candidates:", *(f"  {each}" for each in candidates[:_MOST_CANDIDATES])]
            if len(candidates) > _MOST_CANDIDATES:
                lines.append(f"  and {len(candidates) - _MOST_CANDIDATES} more")
        if any(re.search(r"[(,] ?(?!const )[^(),]+[^&]&(?!&)", each) for each in candidates):
            lines.append(
                "A reference that is not const takes only a C++ object, since a change to a copy "
                "would be lost. An array passes in place to a span, a pointer or an Eigen::Ref."
            )
        return "\n".join(filter(None, [*lines, report]))

    def _title(self, kind: Kind) -> str:
        """A kind as Python's annotations would have it."""
        text = re.sub(rf", {PY}family::\w+", "", kind.tag).replace(PY, "")
        text = re.sub(r"(?:number|instance|exactly)<((?:[^<>]|<[^<>]*>)*)>", r"\1", text)
        text = re.sub(r"array<((?:[^<>]|<[^<>]*>)*), (\d+)>", r"\2-D array of \1", text)
        for tag, title in _TITLES.items():
            text = re.sub(rf"\b{tag}\b", title, text)
        return self.clang.readable(re.sub(r"either<([^<>]*)>", r"\1", text).replace("<>", ""))


_TITLES = {"text": "str", "nothing": "None", "sequence": "list", "mapping": "dict"}
