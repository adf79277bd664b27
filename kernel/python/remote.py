"""``cxx`` for a session whose cells run in another process.

The bridge runs there, and executor/python/exports.py applies to it whatever is done here.
"""

from __future__ import annotations

import contextlib
import copyreg
import functools
import itertools
import marshal
import numbers
import os
import pickle
import threading
import types
from collections.abc import Callable, Collection, Iterator, Mapping, Set
from typing import TYPE_CHECKING, Any

from livecxx.executor import messages as m
from livecxx.executor.bridge import Enumerator, FrozenDict, FrozenList, Handle, Record, Rows, arrays
from livecxx.executor.bridge.clang import TypeInfo
from livecxx.executor.python import wire
from livecxx.executor.python.wire import Address, Operation, Token
from livecxx.kernel.python.handles import STAND_INS, Remote
from livecxx.kernel.python.sharing import Lender, MemoryFile

if TYPE_CHECKING:
    from livecxx.executor.bridge.arrays import Array

_NO_KEYWORDS: Mapping[str, object] = types.MappingProxyType({})
_LOOKS = frozenset({Operation.GET, "__dir__", "__repr__", "__len__"})  # These change nothing.

# Gives the executor's answer. The flag says whether the request may change anything.
# Bytes are the data of an ``m.PlainCall``.
Send = Callable[[m.UseCxx | bytes, bool], object]


class RemoteCxx:
    """Threads take turns. A callback may use ``cxx`` again."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._pid = os.getpid()
        self._lock = threading.RLock()
        self._lender = Lender()
        self._results: MemoryFile | None = None  # that the executor is filling
        self._dropped: list[int] = []
        self._remembered: list[Remote] = []
        self._types: dict[int, TypeInfo] = {}
        self._type_numbers: dict[TypeInfo, int] = {}
        self._record_classes: dict[TypeInfo, type[Record]] = {}
        self._numbers = itertools.count()
        self._callbacks: dict[int, Callable[..., object]] = {}
        self._first_unsaved = 0  # A checkpoint may hold any callback with a lower number.
        self._failures: dict[int, BaseException] = {}  # of callbacks, on their way through C++
        self._depth = 0
        self.cxx = STAND_INS["Namespace"](self, ())

    # For handles.

    def call(self, address: Address, arguments: tuple[Any, ...]) -> Any:
        self._check_process()
        if self._dropped or self._lender.loans or not wire.PLAIN.issuperset(map(type, arguments)):
            return self.use(address, Operation.CALL, arguments)
        with self._lock:
            self._depth += 1
            try:
                answer = self._send(marshal.dumps((address, arguments)), True)
            finally:
                self._depth -= 1
            return marshal.loads(answer) if type(answer) is bytes else self._result(answer)

    def use(
        self,
        address: Address,
        operation: str,
        arguments: tuple[object, ...],
        keywords: Mapping[str, object] = _NO_KEYWORDS,
    ) -> Any:
        self._check_process()
        if operation == Operation.CALL:
            # Pickle would copy a bytearray without asking for a token, and lose what C++ writes.
            arguments = tuple(memoryview(a) if type(a) is bytearray else a for a in arguments)
        with self._lock:
            shared: list[Array] = []
            request = (address, str(operation), arguments, dict(keywords))
            data = wire.dumps(request, functools.partial(self._token_for, shared))
            if operation == "__setattr__":  # It may define a name that hides another.
                self.forget()
            with self._nested():
                answer = self._send_with_arrays(data, shared, operation not in _LOOKS)
            return self._result(answer)

    def remember(self, namespace: Remote, name: str, found: Remote) -> None:
        vars(namespace)[name] = found
        self._remembered.append(namespace)

    def drop(self, number: int) -> None:
        self._dropped.append(number)

    # For the session.

    def forget(self) -> None:
        """Any name may now mean something else."""
        while self._remembered:
            vars(self._remembered.pop()).clear()

    def note_checkpoint(self) -> None:
        self._first_unsaved = next(self._numbers)

    @contextlib.contextmanager
    def during_cell(self) -> Iterator[None]:
        with self._lock, self._nested():
            self.forget()
            self.note_checkpoint()
            self._lender.copy_out()
            try:
                yield
            except BaseException:
                self._lender.discard_writes()
                raise
            self._lender.copy_back()

    @contextlib.contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def answer(self, question: m.CallingBack | m.FileWanted) -> bytes:
        if isinstance(question, m.FileWanted):
            self._close_results()
            self._results = MemoryFile()
            return self._results.path.encode()
        token_for = functools.partial(self._token_for, None)
        self._lender.copy_back(question.written)
        try:
            arguments = self._load(question.arguments)
            outputs = arrays.outputs(arguments)
            answer = wire.dumps((self._callbacks[question.number](*arguments), outputs), token_for)
            for output in outputs:
                output.flags.writeable = False
            return answer
        except BaseException as error:
            self._failures[number := next(self._numbers)] = error
            return wire.dumps(_Failure(number, error), token_for)
        finally:
            self._lender.copy_out()

    def close(self) -> None:
        self.forget()
        self._close_results()
        self._lender.close()

    # Tokens.

    def take_handle(self, kind: str, address: Address) -> Remote:
        return STAND_INS[kind](self, address)

    def take_type(self, number: int, fields: dict[str, Any]) -> TypeInfo:
        if number not in self._types:
            info = self._types[number] = TypeInfo(**fields)
            self._type_numbers[info] = number
        return self._types[number]

    def take_record(self, info: TypeInfo, values: tuple[object, ...], copy: object) -> Record:
        record = self._record_class(info)(values)
        if copy is not None:
            vars(record)["_copy"] = copy
        return record

    def take_table(self, info: TypeInfo, columns: list[Array], is_writable: bool) -> Rows:
        from livecxx.executor.bridge.tables import Table

        return Table.of(self._record_class(info), columns, is_writable)

    def _record_class(self, info: TypeInfo) -> type[Record]:
        if info not in self._record_classes:
            self._record_classes[info] = Record.of(
                info, lambda record: self.use((), Operation.REBUILD, (record,))
            )
        return self._record_classes[info]

    def take_failure(self, number: int) -> BaseException:
        return self._failures.get(number) or RuntimeError("a Python callback failed earlier")

    def _token_for(self, shared: list[Array] | None, value: Any) -> Token | None:
        """Arrays are added to ``shared``, or go by value if there is none."""
        match value:
            case Remote() if value._connection is self:
                return "handle", value._address
            case TypeInfo() if value in self._type_numbers:
                return "handle", self._type_numbers[value]
            case Handle() | TypeInfo():
                raise ReferenceError("this C++ value belongs to another session")
            case Record():
                return "record", value._type, tuple(value), value._copy
            case Rows():
                return "table", value._record._type, value._columns(), True
            case _Failure():
                return "failure", value.number, type(value.error).__name__, str(value.error)
            case Enumerator() | FrozenDict() | FrozenList() | slice() | range():
                return None
            case _ if type(value) is complex or value is copyreg.__newobj__:  # type: ignore[attr-defined]
                return None
            case type() if _is_importable(value):
                return None
        if callable(value):
            self._callbacks[number := next(self._numbers)] = value
            return "callback", number
        if type(value).__module__.startswith("pandas") and hasattr(value, "columns"):
            return "pickle", pickle.dumps(value)  # As an array, it would lose their names.
        if arrays.is_array(value):
            array = arrays.as_array(value)
            if shared is not None and array.ndim and array.dtype.kind in "biufc":
                shared.append(array)
                return "array", len(shared) - 1
            return "pickle", pickle.dumps(array if array.ndim else array[()])
        return "copy", _as_built_in(value)

    # Requests.

    def _check_process(self) -> None:
        """A fork shares the channel, and would take the answers that are meant for its parent."""
        if os.getpid() != self._pid:
            raise RuntimeError(
                "cxx cannot be used from a forked process, such as a worker of multiprocessing: "
                "run the loop in parallel in C++, or start a Session in each worker"
            )

    def _send_with_arrays(self, data: bytes, shared: list[Array], may_change: bool) -> m.CxxResult:
        dropped = tuple(self._dropped)
        del self._dropped[: len(dropped)]
        loan = self._lender.lend(shared) if shared else None
        try:
            self._lender.copy_out()
            answer = self._send(m.UseCxx(data, loan.message if loan else None, dropped), may_change)
        except BaseException:
            self._lender.discard_writes()
            if loan:
                self._lender.end(loan)
            raise
        assert isinstance(answer, m.CxxResult)
        if loan:
            loan.is_in_call = False
        if may_change or dropped:
            self._lender.copy_back(answer.written, answer.held_segments)
        return answer

    def _result(self, answer: object) -> Any:
        assert isinstance(answer, m.CxxResult)
        for number in answer.dropped_callbacks:
            if number > self._first_unsaved:
                self._callbacks.pop(number, None)
        value = self._load(answer.value)
        if not self._depth:
            self._failures.clear()
        if answer.value.is_raised:
            raise value
        return value

    def _load(self, pickled: m.Pickled) -> Any:
        parts = self._results.parts(pickled.sizes) if self._results and pickled.sizes else []
        self._close_results()
        return wire.loads(pickled.data, self, parts)

    def _close_results(self) -> None:
        if self._results:
            self._results.close()
        self._results = None


class _Failure:
    def __init__(self, number: int, error: BaseException) -> None:
        self.number, self.error = number, error


def _is_importable(cls: type) -> bool:
    """Whether the executor is sure to have that class."""
    return cls.__module__.partition(".")[0] in ("builtins", "livecxx", "numpy")


def _as_built_in(value: Any) -> object:
    """All that the bridge would see in an object whose class the executor may lack."""
    for abstract, convert in _BUILT_IN:
        if isinstance(value, abstract):
            return convert(value)
    raise TypeError(f"C++ has no type for a Python {type(value).__name__}")


_BUILT_IN: tuple[tuple[type, Callable[[Any], object]], ...] = (
    (numbers.Integral, int),
    (numbers.Real, float),
    (numbers.Complex, complex),
    (str, lambda text: "".join(text)),
    (os.PathLike, os.fspath),
    (tuple, tuple),
    (Mapping, dict),
    (Set, set),
    (Collection, list),
)
