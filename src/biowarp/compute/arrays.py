"""Array types that kernels and their callers share."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Int8s = NDArray[np.int8]
Int16s = NDArray[np.int16]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Flags = NDArray[np.bool_]
Singles = NDArray[np.float32]
Floats = NDArray[np.float64]
Integers = NDArray[np.signedinteger[Any]]

Scalar = TypeVar("Scalar", bound=np.generic)

CACHE_LINE = 64


def aligned_empty(size: int, dtype: type[Scalar]) -> NDArray[Scalar]:
    """An uninitialised array that starts on a cache line, so that no vector straddles two."""
    byte_count = size * np.dtype(dtype).itemsize
    spare = np.empty(byte_count + CACHE_LINE, np.uint8)
    start = -spare.ctypes.data % CACHE_LINE
    return spare[start : start + byte_count].view(dtype)


def plain(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """Contiguous and writable, since a kernel would be compiled again for any other kind."""
    return np.require(array, requirements=("C", "W"))


def bytes_in(arrays: Iterable[Any]) -> int:
    return sum(array.nbytes for array in arrays)


def offsets_of(lengths: Integers | Flags) -> Int64s:
    """Where items of these lengths start when laid end to end, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(offsets: Int64s, size: int, most_items: int | None = None) -> Iterator[tuple[int, int]]:
    """Cut items laid end to end into runs of at most `size` units, but of one item at least."""
    start, count = 0, len(offsets) - 1
    while start < count:
        stop = int(np.searchsorted(offsets, offsets[start] + size, side="right")) - 1
        stop = max(min(stop, start + (most_items or count)), start + 1)
        yield start, stop
        start = stop
