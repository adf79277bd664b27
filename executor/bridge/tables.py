"""A range of structs, as one NumPy array. Only an array reaches pandas without a loop over rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from livecxx.executor.bridge.clang import TypeInfo
from livecxx.executor.bridge.values import Record, Rows, plain_record_class

_ROWS_AT_ONCE = 4096


class Table(np.ndarray[Any, Any], Rows):
    """A structured array that is also a sequence of named tuples. A field's name gives a column."""

    @staticmethod
    def empty(record: type[Record], codes: Sequence[Any], count: int) -> Table:
        """``codes`` has the dtype of each field. Rows have no padding, as C++ expects."""
        # Where a field holds objects, ``np.empty`` takes several times as long.
        make = np.zeros if "O" in codes else np.empty
        table = make(count, list(zip(record._fields, codes, strict=True))).view(Table)
        table._record = record
        return table

    @staticmethod
    def of(record: type[Record], columns: Sequence[Any], is_writable: bool) -> Table:
        table = Table.empty(record, [column.dtype for column in columns], len(columns[0]))
        for name, column in zip(record._fields, columns, strict=True):
            table[name] = column
        table.flags.writeable = is_writable
        return table

    def _columns(self) -> list[Any]:
        return [np.ascontiguousarray(self[name]) for name in self._record._fields]

    def __array_finalize__(self, original: Any) -> None:
        if isinstance(original, Table):
            self._record = original._record

    def __getitem__(self, key: Any) -> Any:
        found = np.asarray(self)[key]
        if isinstance(found, np.void):
            return self._record(found.item())
        if not isinstance(found, np.ndarray) or (found.dtype, found.ndim) != (self.dtype, 1):
            return found
        rows = found.view(Table)
        rows._record = self._record
        return rows

    # What these give has other fields or another shape, and so is a plain array.

    def astype(self, *arguments: Any, **keywords: Any) -> Any:
        return np.asarray(self).astype(*arguments, **keywords)

    def reshape(self, *arguments: Any, **keywords: Any) -> Any:
        return np.asarray(self).reshape(*arguments, **keywords)

    def view(self, *arguments: Any, **keywords: Any) -> Any:
        return np.asarray(self).view(*arguments, **keywords)

    def __iter__(self) -> Iterator[Any]:
        rows = np.asarray(self)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            yield from map(self._record, rows[start : start + _ROWS_AT_ONCE].tolist())

    def __contains__(self, row: object) -> bool:
        return row in iter(self)

    def __bool__(self) -> bool:
        return len(self) > 0

    def __eq__(self, other: object) -> Any:
        return isinstance(other, list | Table) and list(self) == list(other)

    def __ne__(self, other: object) -> Any:
        return not self == other

    def __repr__(self) -> str:
        options = np.get_printoptions()
        edge = options["edgeitems"]
        if len(self) <= max(options["threshold"], 2 * edge):
            return repr(list(self))
        shown = [*map(repr, self[:edge]), "...", *map(repr, self[len(self) - edge :])]
        return f"[{', '.join(shown)}]"

    __str__ = __repr__

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return _unpickle, (self._record._type, self._columns(), self.flags.writeable)


def _unpickle(info: TypeInfo, columns: Sequence[Any], is_writable: bool) -> Table:
    return Table.of(plain_record_class(info), columns, is_writable)
