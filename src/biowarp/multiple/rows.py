"""The rows of an alignment, kept without their gaps and spelled out block by block."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s, offsets_of
from biowarp.sequences.verbatim import Verbatim

GAP = ord("-")
_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True, eq=False)
class Rows:
    records: Verbatim
    """Every character but "-". An alignment that was added to may have gaps written otherwise."""
    columns: Int32s
    """Of each character."""
    width: int

    def __len__(self) -> int:
        return len(self.records)

    def cells(self, start: int, stop: int) -> Bytes:
        """The matrix of these rows."""
        offsets = self.records.offsets[start : stop + 1]
        inside = slice(offsets[0], offsets[-1])
        return self._matrix(np.diff(offsets), self.columns[inside], inside, self.width)

    def row_blocks(self) -> Iterator[tuple[slice, Bytes]]:
        step = max(_BLOCK_CELLS // self.width, 1)
        for start in range(0, len(self), step):
            yield slice(start, start + step), self.cells(start, start + step)

    def column_blocks(self, unit: int) -> Iterator[tuple[slice, Bytes]]:
        """All rows, in a multiple of `unit` columns at a time."""
        step = max(_BLOCK_CELLS // (len(self) * unit), 1) * unit
        row_starts = np.arange(len(self)) * self.width
        places = np.repeat(row_starts, self.records.lengths)
        places += self.columns
        firsts = self.records.offsets[:-1]
        for start in range(0, self.width, step):
            stop = min(start + step, self.width)
            lasts = np.searchsorted(places, row_starts + stop)
            counts = lasts - firsts
            inside = np.repeat(firsts - offsets_of(counts)[:-1], counts) + np.arange(counts.sum())
            columns = self.columns[inside] - start
            yield slice(start, stop), self._matrix(counts, columns, inside, stop - start)
            firsts = lasts

    def _matrix(self, counts: Int64s, columns: Int32s, inside: slice | Int64s, width: int) -> Bytes:
        cells = np.full(len(counts) * width, GAP, np.uint8)
        places = np.repeat(np.arange(len(counts)) * width, counts)
        places += columns
        cells[places] = self.records.characters[inside]
        return cells.reshape(len(counts), width)
