"""The executor's side of ``cxx`` in another process. kernel/python/remote.py is the other."""

import ctypes
import functools
import itertools
import marshal
import os
import pickle
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from livecxx.executor import messages as m
from livecxx.executor.bridge import Bridge, Function, Handle, Namespace, Record, Rows, Type, arrays
from livecxx.executor.bridge.c import CFunction, CType
from livecxx.executor.bridge.clang import TypeInfo
from livecxx.executor.python import wire
from livecxx.executor.python.link import Link
from livecxx.executor.python.wire import Address, Operation, Token

_LARGEST_INLINE = 256 << 10  # bytes of one array
_HELD_BY_NAME = (Function, Namespace, Type, CFunction, CType)  # and so outlive a rollback


class _CallbackError(Exception):
    """Stands for an exception of the other process, which is given back the original."""

    number: int


class Exports:
    """Holds each object that the other process has a handle to."""

    def __init__(self, bridge: Bridge, link: Link) -> None:
        self._cxx = bridge.cxx
        self._link = link
        self._objects: dict[int, object] = {}
        self._type_numbers: dict[TypeInfo, int] = {}
        self._record_classes: dict[TypeInfo, type[Record]] = {}
        self._counter = itertools.count()
        self._dropped_callbacks: list[int] = []
        self._segment: tuple[int, ctypes.Array[ctypes.c_char]] | None = None  # the last, by number
        self._loans: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._lent: dict[int, tuple[int, int]] = {}  # by its id, each array's segment and index
        self._written: list[tuple[int, int]] = []  # of which the other process has yet to hear
        bridge.watch_writing(self._note_writing)

    def serve_plainly(self, request: bytes) -> bytes | m.CxxResult:
        """A call whose arguments are all ``wire.PLAIN``. Such a result comes back as plainly."""
        address, arguments = marshal.loads(request)
        try:
            result = self.take_handle(address)(*arguments)
        except BaseException as error:
            return self._finish(self._encode_error(error))
        if type(result) in wire.PLAIN and not self._dropped_callbacks:
            return marshal.dumps(result)
        return self._finish(self._encode(result))

    def serve(self, request: m.UseCxx) -> m.CxxResult:
        for number in request.dropped:
            self._objects.pop(number, None)
        try:
            answer = self._encode(self._perform(request))
        except BaseException as error:
            answer = self._encode_error(error)
        return self._finish(answer)

    # Tokens.

    def take_handle(self, address: Address) -> Any:
        if not isinstance(address, int):
            return functools.reduce(getattr, address, self._cxx)
        if address not in self._objects:
            raise ReferenceError("this C++ object is gone: the session has been taken back since")
        return self._objects[address]

    def take_record(self, info: TypeInfo, values: tuple[object, ...], copy: object) -> Record:
        record = self._record_classes[info](values)
        if copy is not None:
            vars(record)["_copy"] = copy
        return record

    def take_table(self, info: TypeInfo, columns: list[object], is_writable: bool) -> Rows:
        from livecxx.executor.bridge.tables import Table

        return Table.of(self._record_classes[info], columns, is_writable)

    def take_callback(self, number: int) -> object:
        def callback(*arguments: object) -> object:
            question = m.CallingBack(number, self._encode(arguments), _taken(self._written))
            answer = self._link.ask(question)
            if not answer:
                raise RuntimeError("C++ can call this Python function only during a cell or a call")
            result, filled = wire.loads(answer, self)
            for output, values in zip(arrays.outputs(arguments), filled, strict=True):
                output[...] = values
            return result

        weakref.finalize(callback, self._dropped_callbacks.append, number).atexit = False
        return callback

    def take_failure(self, number: int, name: str, text: str) -> None:
        raise type(name, (_CallbackError,), {"number": number})(text)

    take_pickle = staticmethod(pickle.loads)

    def take_copy(self, value: object) -> object:
        return value

    def _token_for(self, value: Any) -> Token | None:
        match value:
            case _Named(handle, path):
                return "handle", type(handle).__name__, path
            case Handle():
                return "handle", type(value).__name__, self._keep(value)
            case Record():
                self._record_classes[value._type] = type(value)
                return "record", value._type, tuple(value), value._copy
            case Rows():
                self._record_classes[value._record._type] = value._record
                return "table", value._record._type, value._columns(), value.flags.writeable
            case TypeInfo():
                if value not in self._type_numbers:
                    self._type_numbers[value] = self._keep(value)
                return "type", self._type_numbers[value], vars(value)
            case _CallbackError():
                return "failure", value.number
        return None

    def _keep(self, value: object) -> int:
        # A checkpoint would count the same numbers again, but it has another pid.
        number = os.getpid() << 40 | next(self._counter)
        self._objects[number] = value
        return number

    # Requests.

    def _perform(self, request: m.UseCxx) -> object:
        views = self._borrow(request.arrays) if request.arrays else []
        try:
            return self._apply(*wire.loads(request.operation, _WithArrays(self, views)))
        finally:
            for view in views:
                del self._lent[id(view)]

    def _apply(
        self, address: Address, operation: str, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> object:
        target = self.take_handle(address)
        match operation:
            case Operation.CALL:
                return target(*arguments, **keywords)
            case Operation.GET:
                found = getattr(target, *arguments)
                if isinstance(found, _HELD_BY_NAME) and isinstance(address, tuple):
                    return _Named(found, (*address, *arguments))
                return found
            case Operation.REBUILD:
                return type(arguments[0])._rebuild(arguments[0])
        result = getattr(type(target), operation)(target, *arguments, **keywords)
        return list(result) if isinstance(result, Iterator) else result

    def _borrow(self, shared: m.SharedArrays) -> list[object]:
        if not self._segment or self._segment[0] != shared.number:
            self._segment = shared.number, wire.map_file(shared.path, is_shared=True)
        np = arrays.numpy()
        # Each array has this as its base, so it lives as long as C++ keeps any of them.
        loan = self._loans[shared.number] = np.frombuffer(self._segment[1], np.uint8)
        if not shared.is_reused:
            self._segment = None
        views = []
        for offset, dtype, shape, strides, is_writable in shared.layouts:
            views.append(np.ndarray(shape, dtype, loan, offset, strides))
            views[-1].flags.writeable = is_writable
        self._lent |= {id(view): (shared.number, index) for index, view in enumerate(views)}
        return views

    def _note_writing(self, array: object) -> None:
        if place := self._lent.get(id(array)):
            self._written.append(place)

    def _encode(self, value: object) -> m.Pickled:
        large: list[memoryview] = []

        def is_inline(buffer: pickle.PickleBuffer) -> bool:
            if (data := buffer.raw()).nbytes <= _LARGEST_INLINE:
                return True
            large.append(data)
            return False

        data = wire.dumps(value, self._token_for, is_inline)
        if large:
            with open(self._link.ask(m.FileWanted()) or b"", "r+b") as file:
                for each in large:
                    file.seek(wire.aligned(file.tell()))
                    file.write(each)
        return m.Pickled(data, tuple(each.nbytes for each in large))

    def _encode_error(self, error: BaseException) -> m.Pickled:
        # Its frames would keep the arguments, and so the arrays, until a collection.
        error.__traceback__ = error.__context__ = error.__cause__ = None
        try:
            return replace(self._encode(error), is_raised=True)
        except (pickle.PicklingError, TypeError):
            return self._encode_error(RuntimeError(f"{type(error).__name__}: {error}"))

    def _finish(self, value: m.Pickled) -> m.CxxResult:
        dropped, written = _taken(self._dropped_callbacks), _taken(self._written)
        return m.CxxResult(value, dropped, tuple(self._loans), written)


def _taken(items: list[Any]) -> tuple[Any, ...]:
    """Empty a list, and lose nothing that another thread appends meanwhile."""
    taken = tuple(items)
    del items[: len(taken)]
    return taken


@dataclass(frozen=True)
class _Named:
    handle: Handle
    path: tuple[str, ...]


class _WithArrays:
    """Takes the tokens of one request."""

    def __init__(self, exports: Exports, views: list[object]) -> None:
        self._exports = exports
        self.take_array = views.__getitem__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._exports, name)
