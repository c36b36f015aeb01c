"""The growing arrays that the parser fills."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Int64s
from biowarp.errors import MemoryLimitError
from biowarp.sequences.parsing_kernel import HEADER_BYTES, RECORDS
from biowarp.sequences.sequence_set import SequenceSet

_SPARE_RECORDS = 1024
_GROWTH_DIVISOR = 16  # spare room is zeroed and so takes real memory: grow by small steps


class RecordBuffer:
    """Complete records, followed by what has been read of the next one.

    The arrays are resized in place, which for large ones remaps pages and copies nothing. So no
    view of them may be kept outside this class.
    """

    def __init__(self, max_bytes: int | None = None) -> None:
        self._max_bytes = max_bytes
        self.filled = np.zeros(3, np.int64)
        self.residues = np.zeros(0, np.uint8)
        self.offsets = np.zeros(1, np.int64)
        self.headers = np.zeros(0, np.uint8)
        self.header_offsets = np.zeros(1, np.int64)

    def __len__(self) -> int:
        return int(self.filled[RECORDS])

    def record_ends(self) -> Int64s:
        """The number of residues up to the end of each complete record."""
        return self.offsets[1 : len(self) + 1].copy()

    def complete_residues(self) -> int:
        return int(self.offsets[len(self)])

    def open_header(self) -> bytes:
        return self.headers[self.header_offsets[len(self)] : self.filled[HEADER_BYTES]].tobytes()

    def drop_open_header(self) -> None:
        self.filled[HEADER_BYTES] = self.header_offsets[len(self)]

    def make_room(self, byte_count: int, label: str) -> None:
        """Room for whatever so many bytes of text hold, and for one more record at least."""
        records, residues, header_bytes = self.filled.tolist()
        self._grow(self.residues, residues + byte_count, label)
        self._grow(self.headers, header_bytes + byte_count, label)
        self._grow(self.offsets, records + 1 + _SPARE_RECORDS, label)
        self._grow(self.header_offsets, records + 1 + _SPARE_RECORDS, label)

    def take(self, count: int) -> SequenceSet:
        """Remove the first `count` records. The set gets the arrays; the rest is copied."""
        records, residues, header_bytes = self.filled.tolist()
        taken = SequenceSet(self.residues, self.offsets, self.headers, self.header_offsets)
        residue_cut, header_cut = int(self.offsets[count]), int(self.header_offsets[count])
        self.residues = self.residues[residue_cut:residues].copy()
        self.offsets = self.offsets[count : records + 1] - residue_cut
        self.headers = self.headers[header_cut:header_bytes].copy()
        self.header_offsets = self.header_offsets[count : records + 1] - header_cut
        self.filled -= (count, residue_cut, header_cut)
        taken.residues.resize(residue_cut, refcheck=False)
        taken.offsets.resize(count + 1, refcheck=False)
        taken.headers.resize(header_cut, refcheck=False)
        taken.header_offsets.resize(count + 1, refcheck=False)
        return taken

    def _grow(self, array: NDArray[Any], size: int, label: str) -> None:
        if size <= len(array):
            return
        size += size // _GROWTH_DIVISOR
        arrays = (self.residues, self.offsets, self.headers, self.header_offsets)
        needed = sum(each.nbytes for each in arrays) + (size - len(array)) * array.itemsize
        if self._max_bytes is not None and needed > self._max_bytes:
            raise self._too_large(label, needed)
        try:
            array.resize(size, refcheck=False)
        except MemoryError as error:
            raise self._too_large(label, needed) from error

    def _too_large(self, label: str, needed: int) -> MemoryLimitError:
        return MemoryLimitError(
            f"{label}: the sequences need more than {needed / 1e6:,.0f} MB (reached after "
            f"{len(self):,} records), which is all the memory that this job has for them; "
            "give the job more memory, or split the input"
        )
