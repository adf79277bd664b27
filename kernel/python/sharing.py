"""Shared memory, in which arrays go to the executor and come back."""

from __future__ import annotations

import ctypes
import itertools
import os
from collections.abc import Collection, Sequence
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


class Loan:
    """Twins of some arrays in one segment, which overlap and are aligned just as the arrays are."""

    def __init__(self, arrays: Sequence[Array], segment: _Segment, offsets: Sequence[int]) -> None:
        self.segment = segment
        layouts = tuple(
            (offset, array.dtype.str, array.shape, array.strides, array.flags.writeable)
            for array, offset in zip(arrays, offsets, strict=True)
        )
        self._pairs = [
            (array, numpy().ndarray(array.shape, array.dtype, segment.memory, at, array.strides))
            for array, at in zip(arrays, offsets, strict=True)
        ]
        is_reused = len(segment.memory) <= _LARGEST_REUSED
        self.message = m.SharedArrays(segment.number, segment.path, is_reused, layouts)

    def copy_out(self) -> None:
        for array, twin in self._pairs:
            twin[...] = array

    def copy_back(self) -> None:
        for array, twin in self._pairs:
            if array.flags.writeable:
                array[...] = twin


class Lender:
    """Makes a loan for each call, and keeps in step those that C++ holds on to, as a view does."""

    def __init__(self) -> None:
        self._spare: _Segment | None = None
        self.kept: list[Loan] = []

    def lend(self, arrays: Sequence[Array]) -> Loan:
        offsets, size = _place(arrays)
        segment, self._spare = self._spare, None
        if segment is None or len(segment.memory) < size:
            if segment:
                segment.close()
            segment = _Segment(max(size, _SMALLEST))
        loan = Loan(arrays, segment, offsets)
        loan.copy_out()
        return loan

    def end(self, loan: Loan, held: Collection[int]) -> None:
        """``held`` has the numbers of the segments that the executor still uses."""
        if loan.segment.number in held:
            self.kept.append(loan)
        elif loan.message.is_reused and not self._spare:
            self._spare = loan.segment
            return
        loan.segment.close()

    def keep_only(self, held: Collection[int]) -> None:
        self.kept = [loan for loan in self.kept if loan.segment.number in held]

    def copy_out(self) -> None:
        for loan in self.kept:
            loan.copy_out()

    def copy_back(self) -> None:
        for loan in self.kept:
            loan.copy_back()

    def close(self) -> None:
        if self._spare:
            self._spare.close()
        self._spare, self.kept = None, []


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
