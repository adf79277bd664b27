"""Arrays in both directions. NumPy is imported when it is first needed."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

from livecxx.executor.bridge.values import Rows

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]

# By NumPy's character for each. <livecxx/python/types.hpp> has the reverse.
ELEMENTS = {
    "?": "bool",
    "b": "signed char",
    "B": "unsigned char",
    "h": "short",
    "H": "unsigned short",
    "i": "int",
    "I": "unsigned",
    "l": "long",
    "L": "unsigned long",
    "q": "long",
    "Q": "unsigned long",
    "f": "float",
    "d": "double",
    "g": "long double",
    "F": "std::complex<float>",
    "D": "std::complex<double>",
    "G": "std::complex<long double>",
}
# Each family of numbers converts to those after it.
_FAMILIES = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
# `layout` in <livecxx/python/runtime.hpp>, and what to tell of an array that lacks it.
_LAYOUTS = {
    "C": "is not contiguous in C's order: numpy.ascontiguousarray makes a copy that is",
    "F": "is not contiguous in Fortran's order: numpy.asfortranarray makes a copy that is",
    "c": "does not have contiguous rows: numpy.ascontiguousarray makes a copy that has",
    "f": "does not have contiguous columns: numpy.asfortranarray makes a copy that has",
    "A": "has a step that is not a positive number of elements",
}


def numpy() -> ModuleType:
    try:
        import numpy
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            "arrays need NumPy: pip install 'livecxx[python]'", name="numpy"
        ) from None
    return numpy


def is_array(value: object) -> bool:
    return hasattr(type(value), "__array__") or _has_buffer(value)


def outputs(arguments: Sequence[Any]) -> list[Array]:
    """Those of a callback's arguments that it may fill."""
    np = sys.modules.get("numpy")
    return [each for each in arguments if np and type(each) is np.ndarray and each.flags.writeable]


def as_rows(value: Any) -> Any:
    """A pandas table or an array of records as a list of dicts; anything else as it is."""
    if isinstance(value, Rows):
        return list(value)
    if hasattr(type(value), "columns") and hasattr(value, "to_dict"):
        return value.to_dict("records")
    if names := getattr(getattr(value, "dtype", None), "names", None):
        return [dict(zip(names, row, strict=True)) for row in value.tolist()]
    return value


def as_array(value: object) -> Array:
    np = numpy()
    if hasattr(value, "mask") and isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise TypeError("C++ would not see this array's mask: pass its filled() or compressed()")
    array: Array = np.asarray(memoryview(value) if isinstance(value, bytes) else value)
    return array


def from_memory(
    address: int, code: str, shape: Sequence[int], order: str, owner: object, is_frozen: bool
) -> Array:
    """An array over memory that ``owner`` keeps alive; or, without one, a copy of the memory."""
    np = numpy()
    interface = {
        "version": 3,
        "data": (address, False),
        "typestr": np.dtype(code).str,
        "shape": tuple(shape if order == "C" else reversed(shape)),
    }
    memory = SimpleNamespace(__array_interface__=interface, owner=owner)
    whole = np.empty(interface["shape"], code) if 0 in shape else np.asarray(memory)
    whole = whole.copy() if owner is None else whole
    array: Array = whole if order == "C" else whole.T
    if is_frozen:
        array.flags.writeable = False
    return array


def conform(
    value: object, code: str, shape: Sequence[int] | None, layout: str, writable: bool, target: str
) -> Array:
    """``value`` as C++ needs it, in place if it can be. ``shape`` has -1 for any length."""
    if writable and not is_array(value):
        raise TypeError(f"{target} writes in place, so it needs an array and not a copy of a list")
    array = as_array(value)
    dtype = numpy().dtype(code)
    if shape is not None and not (
        array.ndim == len(shape)
        and all(wanted in (-1, size) for wanted, size in zip(shape, array.shape, strict=True))
    ):
        wanted = ", ".join("n" if size < 0 else str(size) for size in shape)
        error = ValueError if array.ndim == len(shape) else TypeError
        raise error(f"{target} needs an array of shape ({wanted}), and this has {array.shape}")
    if not (obstacle := _obstacle(array, dtype, layout, writable)):
        return array
    if writable:
        raise TypeError(f"{target} writes in place, and this array {obstacle}")
    return _converted(array, dtype, "F" if layout in "Ff" else "C", target)


def _has_buffer(value: Any) -> bool:
    try:
        memoryview(value).release()
    except TypeError:
        return False
    return True


def _obstacle(array: Array, dtype: Any, layout: str, writable: bool) -> str:
    flags = array.flags
    if array.dtype != dtype:
        return f"holds {array.dtype}, not {dtype}"
    if writable and not flags.writeable:
        return "is read-only"
    if not flags.aligned:
        return "is not aligned"
    if flags.f_contiguous if layout in "Ff" else flags.c_contiguous:
        return ""
    steps = [
        step if size > 1 else array.itemsize
        for size, step in zip(array.shape, array.strides, strict=True)
    ]
    fits = (
        layout not in "CF"
        and all(step > 0 and step % array.itemsize == 0 for step in steps)
        and (layout == "A" or steps[0 if layout == "f" else -1] == array.itemsize)
    )
    return "" if fits else _LAYOUTS[layout]


def _converted(array: Array, dtype: Any, order: Any, target: str) -> Array:
    np = numpy()
    if array.size and _FAMILIES.get(array.dtype.kind, len(_FAMILIES)) > _FAMILIES[dtype.kind]:
        raise TypeError(f"{target} holds {dtype}, and this array holds {array.dtype}")
    if array.size and dtype.kind in "iu" and not np.can_cast(array.dtype, dtype):
        limits = np.iinfo(dtype)
        for extreme in (int(array.min()), int(array.max())):
            if not limits.min <= extreme <= limits.max:
                raise OverflowError(f"{extreme} is out of range for the elements of {target}")
    try:
        with np.errstate(over="raise"):
            return array.astype(dtype, order)
    except FloatingPointError:
        raise OverflowError(f"a number is out of range for the elements of {target}") from None
