"""The arrays that grow as reads come in."""

from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray

from biowarp.binning.pieces import MOST_PIECES
from biowarp.binning.reads.packing import Packed, Trimming
from biowarp.compute.arrays import Scalar
from biowarp.errors import InputError
from biowarp.sequences.parsing_buffer import grown


class Column(Generic[Scalar]):
    """Spare room takes no memory until it is written, and growing never holds the items twice."""

    def __init__(self, dtype: type[Scalar], zeros: int = 0) -> None:
        self._array: NDArray[Scalar] = np.zeros(zeros, dtype)
        self._size = zeros

    def __len__(self) -> int:
        return self._size

    def reserve(self, size: int) -> None:
        self._array = grown(self._array, self._size, size)

    def extend(self, items: NDArray[Any]) -> None:
        self.reserve(end := self._size + len(items))
        self._array[self._size : end] = items
        self._size = end

    def finish(self) -> NDArray[Scalar]:
        self._array.resize(self._size, refcheck=False)
        return self._array


class Store:
    def __init__(self) -> None:
        self.words = Column(np.uint64)
        self.lengths = Column(np.uint8)
        self.fragment_starts = Column(np.int32, zeros=1)
        self.reads_per_fragment = Column(np.uint8)
        self.name_bytes = Column(np.uint8)
        self.name_offsets = Column(np.int64, zeros=1)
        self._columns: list[Column[Any]] = list(vars(self).values())
        self._counts = np.zeros(len(Trimming._fields), np.int64)

    @property
    def fragments(self) -> int:
        return len(self.reads_per_fragment)

    @property
    def trimming(self) -> Trimming:
        return Trimming(*self._counts.tolist())

    @staticmethod
    def bytes_for(packed: Packed) -> int:
        arrays = packed.words, packed.lengths, packed.piece_ends, packed.names, packed.name_ends
        return sum(array.nbytes for array in arrays) + len(packed.piece_ends)

    def reserve(self, factor: float) -> None:
        """Spare the steps of growing to so many times the present size."""
        for column in self._columns:
            column.reserve(int(len(column) * factor))

    def add(self, packed: Packed) -> None:
        fragments = len(packed.piece_ends)
        if max(len(self.lengths) + len(packed.lengths), self.fragments + fragments) > MOST_PIECES:
            raise InputError(
                f"the input has more than the {MOST_PIECES:,} reads, or pieces of long reads, that "
                "one run can bin; give fewer samples at a time"
            )
        self.fragment_starts.extend(packed.piece_ends + len(self.lengths))
        self.words.extend(packed.words)
        self.lengths.extend(packed.lengths)
        self.name_offsets.extend(packed.name_ends + len(self.name_bytes))
        self.name_bytes.extend(packed.names)
        self.reads_per_fragment.extend(np.full(fragments, packed.mates, np.uint8))
        self._counts += packed.counts
