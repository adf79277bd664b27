"""What C++ values become where Python has no class for them, and the base of all handles."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, NamedTuple, NoReturn

from livecxx.executor.bridge.clang import TypeInfo


class Handle:
    """Stands for something in C++, and means nothing in another process. All else is a value."""

    __slots__ = ()


def initialise(handle: Handle, **slots: object) -> None:
    """Set the slots of a handle, whose own ``__setattr__`` would assign in C++."""
    for name, value in slots.items():
        object.__setattr__(handle, name, value)


def is_pythons(name: str) -> bool:
    """Whether it is one that Python or IPython probes for, such as ``_repr_html_``."""
    return (name.startswith("_") and name.endswith("_")) or not name.isidentifier()


class Place(NamedTuple):
    """Where an object is now. It must be used at once, since C++ may move or destroy the object."""

    type: TypeInfo
    is_const: bool
    address: int
    argument: int = -1  # In the result of a call: the argument that the object is a part of.


class Object(Handle):
    """A C++ object, which is found anew for each use."""

    __slots__ = ("_locate",)
    _locate: Callable[[], Place]


class Owner:
    """Gives the place of an object that Python owns, and destroys that when it is dropped."""

    __slots__ = ("_capsule", "_check", "_place", "lenders")

    def __init__(self, place: Place, capsule: object, check: Callable[[TypeInfo], None]) -> None:
        self._place, self._capsule, self._check = place, capsule, check
        self.lenders: list[object] = []  # what the object may point into, as a view does

    def __call__(self) -> Place:
        self._check(self._place.type)
        return self._place

    def borrow(self, arguments: Iterable[object]) -> None:
        """Keep the arguments of the call that made the object."""
        for each in arguments:
            owner = each._locate if isinstance(each, Object) else None
            # Or `x = x + y` in a loop would keep every earlier x.
            if isinstance(owner, Owner) and owner._place.type is self._place.type:
                continue
            if owner or isinstance(each, str | bytes):
                self.lenders.append(each)

    def __del__(self) -> None:
        del self._capsule  # The destructor may use the lenders, so it runs first.


def _read_only(*_: object, **__: object) -> NoReturn:
    raise TypeError(
        "this copy of a C++ value is read-only, since C++ would not see a change: "
        "assign a whole new value in its place"
    )


class FrozenList(list[Any]):
    """A copy of a C++ sequence. ``list()`` of it can be changed."""

    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _read_only
    append = clear = extend = insert = pop = remove = reverse = sort = _read_only

    def __reduce__(self) -> tuple[object, ...]:
        return FrozenList, (list(self),)


class FrozenDict(dict[Any, Any]):
    """A copy of a C++ map. ``dict()`` of it can be changed."""

    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = _read_only
    clear = pop = popitem = setdefault = update = _read_only

    def __reduce__(self) -> tuple[object, ...]:
        return FrozenDict, (dict(self),)


class Enumerator(int):
    """A value of a C++ enumeration."""

    _type: TypeInfo

    def __new__(cls, value: int, type: TypeInfo) -> Enumerator:
        self = super().__new__(cls, value)
        self._type = type
        return self

    def __getnewargs__(self) -> tuple[int, TypeInfo]:  # type: ignore[override]
        return int(self), self._type

    @property
    def name(self) -> str | None:
        return self._type.enumerators.get(self)

    def __repr__(self) -> str:
        return f"{self._type.name}::{self.name}" if self.name else f"{self._type.name}({int(self)})"


class Record(tuple[Any, ...]):
    """A copy of a struct that was inside a container: a named tuple, as pandas takes for a row."""

    _type: ClassVar[TypeInfo]
    _fields: ClassVar[tuple[str, ...]]
    _rebuild: ClassVar[Callable[[Record], Object] | None] = None
    _copy: Object | None = None  # of a struct that its fields alone cannot rebuild

    @staticmethod
    def of(info: TypeInfo, rebuild: Callable[[Record], Object] | None = None) -> type[Record]:
        """The class for one struct. Its methods are called on what ``rebuild`` makes."""
        members: dict[str, object] = {
            name: property(operator.itemgetter(index)) for index, name in enumerate(info.fields)
        }
        members |= {"_type": info, "_fields": tuple(info.fields), "_rebuild": rebuild}
        return type(info.name, (Record,), members)

    def __getattr__(self, name: str) -> Any:
        rebuild = type(self)._rebuild
        if name.startswith("_") or not rebuild:
            raise AttributeError(f"{self._type.name} has no field {name}")
        return getattr(rebuild(self) if self._copy is None else self._copy, name)

    __setattr__ = __setitem__ = _read_only

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
        return f"{self._type.name}({fields})"

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickle_record, (self._type, tuple(self))


class Rows:
    """The base of ``tables.Table``, by which one is known without importing NumPy."""

    __slots__ = ()
    _record: type[Record]
    flags: Any

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError

    def _columns(self) -> list[Any]:
        raise NotImplementedError


plain_record_class = functools.lru_cache(Record.of)


def _unpickle_record(info: TypeInfo, values: Iterable[object]) -> Record:
    return plain_record_class(info)(values)
