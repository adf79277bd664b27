"""What thunks leave to Python: the objects that are not built in, and every error.

<livecxx/python/> calls these methods by name. It tells a type by its capture id.
"""

import numbers
import operator
import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NoReturn

from livecxx.executor.bridge import arrays, places
from livecxx.executor.bridge.proxies import Proxy
from livecxx.executor.bridge.thunks import Mismatch, Thunks
from livecxx.executor.bridge.values import (
    Enumerator,
    FrozenDict,
    FrozenList,
    Object,
    Owner,
    Place,
    Record,
    Rows,
)

RecordClass = type[Record]

_EXCEPTIONS: Mapping[str, type[BaseException]] = {
    "std::bad_alloc": MemoryError,
    "std::domain_error": ValueError,
    "std::invalid_argument": ValueError,
    "std::length_error": ValueError,
    "std::out_of_range": IndexError,
    "std::overflow_error": OverflowError,
    "std::range_error": ValueError,
}


class Hooks:
    def __init__(self, thunks: Thunks) -> None:
        self._thunks = thunks
        self._describe = thunks.clang.describe
        self._records: dict[object, RecordClass] = {}
        self._pinned: list[object] = []  # Python's objects to which C++ keeps a pointer

    # To Python.

    from_memory = staticmethod(arrays.from_memory)
    frozen_list = FrozenList

    def dictionary(self, keys: list[object], values: list[object], is_frozen: bool) -> object:
        make = FrozenDict if is_frozen else dict
        try:
            return make(zip(keys, values, strict=True))
        except TypeError:
            return make(zip(map(_hashable, keys), values, strict=True))

    def set(self, keys: list[object], is_frozen: bool) -> object:
        return (frozenset if is_frozen else set)(map(_hashable, keys))

    def enumerator(self, type: int, value: int) -> Enumerator:
        return Enumerator(value, self._describe(type))

    def record_class(self, type: int) -> RecordClass:
        info = self._describe(type)
        if info not in self._records:
            self._records[info] = Record.of(
                info, lambda record: places.convert(self._thunks, record, info, is_const=True)
            )
        return self._records[info]

    def record(self, type: int, values: list[object], copy: Object | None) -> Record:
        record = self.record_class(type)(values)
        if copy is not None:
            vars(record)["_copy"] = copy
        return record

    def empty_table(self, type: int, codes: str, count: int, is_frozen: int) -> object:
        """For C++ to fill; or None, if the rows are to be a list."""
        try:
            from livecxx.executor.bridge.tables import Table
        except ModuleNotFoundError:
            return None
        record = self.record_class(type)
        if len(record._fields) != len(codes):
            return None
        table = Table.empty(record, codes, count)
        table.flags.writeable = not is_frozen
        return table

    def address_of(self, array: Any) -> int:
        return int(array.ctypes.data)

    def writable_copy(self, array: Any) -> object:
        return array.copy("K")

    def freeze(self, array: Any) -> None:
        array.flags.writeable = False

    def uncopied(self, type: int) -> str:
        return f"<{self._describe(type).name}>"

    def place(self, type: int, is_const: int, address: int, argument: int) -> Place:
        return Place(self._describe(type), bool(is_const), address, argument)

    def owned(self, type: int, is_const: int, address: int, capsule: object) -> Proxy:
        """``capsule`` deletes the object when Python drops it."""
        place = Place(self._describe(type), bool(is_const), address)
        owner = Owner(place, capsule, self._thunks.clang.check)
        return Proxy(self._thunks, owner, is_loose=place.type.is_pointer)

    def lend(self, made: Any, arguments: object) -> object:
        """Keep the converted arguments for as long as the object that was made from them."""
        made._locate.lenders.append(arguments)
        return made

    # From Python.

    def integer(self, value: Any, type: int) -> int:
        if getattr(getattr(value, "dtype", None), "kind", "") == "b" and not value.ndim:
            return int(value)
        return operator.index(value) if hasattr(value, "__index__") else self.refuse(value, type)

    def real(self, value: Any, type: int) -> float:
        value = _plain(value)
        return float(value) if isinstance(value, numbers.Real) else self.refuse(value, type)

    def complex(self, value: Any, type: int) -> list[float]:
        value = _plain(value)
        if not isinstance(value, numbers.Complex):
            self.refuse(value, type)
        return [float(value.real), float(value.imag)]

    def enumerated(self, value: object, type: int) -> int:
        info = self._describe(type)
        if not isinstance(value, int) or getattr(value, "_type", info).name != info.name:
            self.refuse(value, type)
        if not isinstance(value, Enumerator) and value not in info.enumerators:
            raise ValueError(f"{info.name} has no enumerator of the value {value}")
        return value

    def encoded(self, value: object, width: int, type: int) -> bytes:
        """Text in units of so many bytes."""
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        if isinstance(value, bytes | bytearray) and width == 1:
            return bytes(value)
        if not isinstance(value, str):
            self.refuse(value, type)
        if width == 1:
            return value.encode(errors="surrogateescape")
        return value.encode(f"utf-{8 * width}-le", "surrogatepass")

    def items(self, value: object, is_map: int, type: int) -> tuple[object, ...]:
        if isinstance(value, Mapping) and is_map:
            return tuple(value.items())
        if isinstance(value, Mapping | str) or not isinstance(value, Collection):
            self.refuse(value, type)
        return tuple(arrays.as_rows(value))

    def fields(self, value: object, type: int) -> tuple[object, ...] | None:
        """The values for the fields of an aggregate, if ``value`` lists them."""
        info = self._describe(type)
        if isinstance(value, Record) and value._type.name != info.name:
            self.refuse(value, type)
        if isinstance(value, Mapping):
            if value.keys() != set(info.fields):
                raise TypeError(f"the fields of {info.name} are {info.fields}, not {list(value)}")
            return tuple(value[name] for name in info.fields)
        if isinstance(value, tuple | list):
            return tuple(value)
        return tuple(arrays.as_array(value)) if self.is_array(value) else None

    def conform(
        self,
        value: object,
        code: str,
        shape: Sequence[int] | None,
        layout: str,
        writable: int,
        type: int,
    ) -> object:
        if writable:
            self._thunks.on_writing(value)
        try:
            return arrays.conform(value, code, shape, layout, bool(writable), "")
        except (TypeError, ValueError, OverflowError):
            pass  # Only now is the name worth a question to Clang.
        return arrays.conform(value, code, shape, layout, bool(writable), self._describe(type).name)

    def is_array(self, value: Any) -> bool:
        return (
            not isinstance(value, Object | Rows)
            and arrays.is_array(value)
            and arrays.as_array(value).dtype.kind != "O"
        )

    def is_object(self, value: object) -> bool:
        return isinstance(value, Object)

    def converted(self, value: object, type: int) -> list[object]:
        """A new object, and its address."""
        info = self._describe(type)
        made = places.convert(self._thunks, value, info)
        if info.is_pointer and isinstance(value, Object) and not value._locate().type.is_pointer:
            self._pinned.append(value)
        return [made, made._locate().address]

    # Errors.

    def refuse(self, value: object, type: int) -> NoReturn:
        given = value._locate().type.name if isinstance(value, Object) else value.__class__.__name__
        raise TypeError(f"{self._describe(type).name} cannot take a value of type {given}")

    def overflow(self, value: object, type: int) -> NoReturn:
        is_huge = isinstance(value, int) and value.bit_length() > 256
        shown = "this integer" if is_huge else repr(value)
        raise OverflowError(f"{shown} is out of range for {self._describe(type).name}")

    def too_wide(self, value: object) -> NoReturn:
        raise OverflowError(f"{value!r} is out of range for this bit-field")

    def wrong_length(self, given: int, wanted: int, type: int) -> NoReturn:
        raise ValueError(f"{self._describe(type).name} has room for {wanted}, and this has {given}")

    def borrows(self, type: int) -> NoReturn:
        raise TypeError(
            f"a {self._describe(type).name} would point into a Python object that may be freed: "
            "use a type that owns its contents, such as std::string or std::vector"
        )

    def embedded_null(self) -> NoReturn:
        raise ValueError("a C string cannot hold a null character")

    def null_pointer(self) -> NoReturn:
        raise ValueError("this pointer is null, and the parameter needs an object")

    def read_only(self) -> NoReturn:
        raise TypeError("this element is read-only")

    def not_callable(self, value: object) -> NoReturn:
        raise TypeError(f"C++ needs a function, and a {type(value).__name__} cannot be called")

    def mismatch(self, why: str) -> NoReturn:
        raise Mismatch(why)

    def thrown(self, base: str, name: str, message: bytes | None) -> NoReturn:
        """``base`` is the nearest of the standard exceptions."""
        text = name if message is None else message.decode(errors="backslashreplace")
        error = _EXCEPTIONS.get(base, RuntimeError)(text)
        error.add_note(f"C++ threw {name}")
        raise error


def _plain(value: Any) -> Any:
    """NumPy's scalars as Python's own."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def _hashable(key: Any) -> object:
    if isinstance(key, Record):
        return type(key)(map(_hashable, key)) if key._copy is None else key
    if isinstance(key, dict):
        return _hashable(list(key.items()))
    if isinstance(key, set):
        return frozenset(key)
    if isinstance(key, list | tuple):
        return tuple(map(_hashable, key))
    return _hashable(key.tolist()) if getattr(key, "ndim", 0) else key
