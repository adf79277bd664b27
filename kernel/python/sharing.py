"""Shared memory, in which arrays go to the executor and come back."""

from __future__ import annotations

import ctypes
import itertools
import os
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from livecxx.executor import messages as m
from livecxx.executor.bridge.arrays import numpy
from livecxx.executor.memory_file import memory_file
from livecxx.executor.python import wire

if TYPE_CHECKING:
    from livecxx.executor.bridge.arrays import Array

_SMALLEST = 1 << 20
_LARGEST_REUSED = 256 << 20  # New pages cost more than the copy, but these stay until the end.
_numbers = itertools.count()


class MemoryFile:
    """A file that is on no disk, with a path by which an executor can open it until ``close``."""

    def __init__(self, size: int = 0) -> None:
        self._file = open(memory_file("livecxx-arrays"), "r+b", buffering=0)  # noqa: SIM115
        self._file.truncate(size)
        self.path = f"/proc/{os.getpid()}/fd/{self._file.fileno()}"

    def close(self) -> None:
        self._file.close()

    def parts(self, sizes: Sequence[int]) -> list[memoryview]:
        """What the executor has written, for as long as any of it is in use."""
        whole = memoryview(wire.map_file(self.path, is_shared=False)).cast("B")
        starts = itertools.accumulate(map(wire.aligned, sizes), initial=0)
        return [whole[start : start + size] for start, size in zip(starts, sizes, strict=False)]


class _Segment(MemoryFile):
    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.number = next(_numbers)
        self.memory: ctypes.Array[ctypes.c_char] = wire.map_file(self.path, is_shared=True)


class _Twin:
    """An array, and its copy in shared memory."""

    def __init__(self, array: Array, copy: Array) -> None:
        self.is_written = False  # whether C++ has it as writable
        self._array, self._copy = array, copy
        self._seen: Array | None = None  # the array, as it last came back

    def copy_out(self) -> None:
        if self._seen is None:
            self._copy[...] = self._array
            return
        # A thread of C++ may have written on, so only what Python has changed goes out.
        size = self._array.itemsize
        bits = f"u{size}" if size <= 8 else f"V{size}"
        if (changed := self._array.view(bits) != self._seen.view(bits)).any():
            numpy().copyto(self._copy, self._array, where=changed)
            self._seen[...] = self._array

    def discard_writes(self) -> None:
        self._seen = None

    def copy_back(self, stays_lent: bool) -> None:
        if self.is_written and self._array.flags.writeable:
            self._array[...] = self._copy
            if stays_lent:
                self._seen = self._array.copy("K")


class Loan:
    """Twins of some arrays in one segment, which overlap and are aligned just as the arrays are."""

    def __init__(self, arrays: Sequence[Array], segment: _Segment, offsets: Sequence[int]) -> None:
        self.segment = segment
        self.is_in_call = True
        layouts = tuple(
            (offset, array.dtype.str, array.shape, array.strides, array.flags.writeable)
            for array, offset in zip(arrays, offsets, strict=True)
        )
        self.twins = [
            _Twin(a, numpy().ndarray(a.shape, a.dtype, segment.memory, offset, a.strides))
            for a, offset in zip(arrays, offsets, strict=True)
        ]
        is_reused = len(segment.memory) <= _LARGEST_REUSED
        self.message = m.SharedArrays(segment.number, segment.path, is_reused, layouts)


class Lender:
    """Keeps arrays in step with their twins for as long as C++ has those: in a call, or in a view.

    ``copy_out`` goes before C++ runs, and ``copy_back`` before Python does.
    """

    def __init__(self) -> None:
        self._spare: _Segment | None = None
        self.loans: dict[int, Loan] = {}  # by their segments' numbers, oldest first

    def lend(self, arrays: Sequence[Array]) -> Loan:
        offsets, size = _place(arrays)
        segment, self._spare = self._spare, None
        if segment is None or len(segment.memory) < size:
            if segment:
                segment.close()
            segment = _Segment(max(size, _SMALLEST))
        loan = self.loans[segment.number] = Loan(arrays, segment, offsets)
        return loan

    def copy_out(self) -> None:
        for loan in self.loans.values():
            for twin in loan.twins:
                twin.copy_out()

    def copy_back(
        self, written: Iterable[tuple[int, int]] = (), held: Collection[int] | None = None
    ) -> None:
        """``written`` is as in ``m.CxxResult``. With ``held``, end the loans that it lacks."""
        for number, index in written:
            self.loans[number].twins[index].is_written = True
        for number, loan in list(self.loans.items()):
            stays = held is None or loan.is_in_call or number in held
            for twin in loan.twins:
                twin.copy_back(stays)
            if not stays:
                self.end(loan)

    def discard_writes(self) -> None:
        """C++ has been rolled back, which does not restore shared memory."""
        for loan in self.loans.values():
            for twin in loan.twins:
                twin.discard_writes()

    def end(self, loan: Loan) -> None:
        del self.loans[loan.segment.number]
        if loan.message.is_reused and not self._spare:
            self._spare = loan.segment
        else:
            loan.segment.close()

    def close(self) -> None:
        for loan in list(self.loans.values()):
            self.end(loan)
        if self._spare:
            self._spare.close()
        self._spare = None


def _place(arrays: Sequence[Array]) -> tuple[list[int], int]:
    """The offset of each array's first element, and the size of the whole."""
    offsets = [0] * len(arrays)
    shift = end = 0  # what to add to an address in the current run of overlapping arrays; its end
    for low, high, first, index in sorted((*_bounds(a), i) for i, a in enumerate(arrays)):
        if low >= end:
            shift = wire.aligned(end + shift) + low % wire.ALIGNMENT - low
        end = max(end, high)
        offsets[index] = first + shift
    return offsets, end + shift


def _bounds(array: Array) -> tuple[int, int, int]:
    """The addresses of its lowest byte, past its highest, and of its first element."""
    first = array.__array_interface__["data"][0]
    reaches = [max(n - 1, 0) * step for n, step in zip(array.shape, array.strides, strict=True)]
    low = first + sum(reach for reach in reaches if reach < 0)
    return low, first + sum(reach for reach in reaches if reach > 0) + array.itemsize, first
