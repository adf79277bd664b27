"""Arguments and results of ``cxx``, between the process that uses it and the executor.

Values are pickled. What must not be, such as a C++ object or a Python function, goes as a *token*:
the name and the arguments of a method of the receiver's, which gives what stands for it there.
"""

import ctypes
import enum
import io
import mmap
import os
import pickle
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from livecxx.executor import native

Token = tuple[Any, ...]
# The attributes that lead from `cxx` to a namespace, a function or a type; or an object's number.
Address = tuple[str, ...] | int

# Values of these classes need no tokens.
PLAIN = frozenset({type(None), bool, int, float, str})
ALIGNMENT = 64


class Operation(enum.StrEnum):
    """What is done to a handle, besides calling one of its special methods by name."""

    CALL = "call"
    GET = "get"
    REBUILD = "rebuild"  # of no handle: make the object that a record is a copy of


def dumps(
    value: object,
    token_for: Callable[[Any], Token | None],
    is_inline: Callable[[pickle.PickleBuffer], bool] | None = None,
) -> bytes:
    """``token_for`` sees each object that is not of a built-in class."""
    file = io.BytesIO()
    pickler = _Pickler(file, pickle.HIGHEST_PROTOCOL, buffer_callback=is_inline)
    pickler.token_for = token_for
    pickler.dump(value)
    return file.getvalue()


def loads(data: bytes, receiver: object, buffers: Iterable[memoryview] = ()) -> Any:
    unpickler = _Unpickler(io.BytesIO(data), buffers=buffers)
    unpickler.receiver = receiver
    return unpickler.load()


def map_file(path: str, is_shared: bool) -> ctypes.Array[ctypes.c_char]:
    """All of a file, for as long as the result lives. Unlike ``mmap``'s, it holds no descriptor."""
    with open(path, "r+b", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        flags = mmap.MAP_SHARED if is_shared else mmap.MAP_PRIVATE
        address = native.libc.mmap(0, size, native.READ_WRITE, flags, file.fileno(), 0)
    if address == -1:
        raise MemoryError(f"cannot map {size:,} bytes of shared memory")
    memory = (ctypes.c_char * size).from_address(address)
    weakref.finalize(memory, native.libc.munmap, address, size).atexit = False
    return memory


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


def _redeem(*_: object) -> NoReturn:
    raise pickle.UnpicklingError("a token means nothing without its receiver")


class _Pickler(pickle.Pickler):
    token_for: Callable[[Any], Token | None]

    def reducer_override(self, value: object) -> Any:
        token = None if value is _redeem else self.token_for(value)
        return NotImplemented if token is None else (_redeem, token)


class _Unpickler(pickle.Unpickler):
    receiver: object

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) != (__name__, _redeem.__name__):
            return super().find_class(module, name)
        receiver = self.receiver  # The memo must not hold `self`, or only a collection frees it.
        return lambda method, *arguments: getattr(receiver, f"take_{method}")(*arguments)
