"""The growing arrays that the parser fills."""

import contextlib
import sys

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Int64s, Scalar
from biowarp.errors import MemoryLimitError
from biowarp.sequences.alphabet import LETTERS
from biowarp.sequences.parsing_kernel import HEADER_BYTES, RECORDS, RESIDUES
from biowarp.sequences.sequence_set import SequenceSet

_SPARE_RECORDS = 1024
_OFFSET_BYTES_PER_RECORD = 16
_MOVE_BYTES = 1 << 23
_CHARACTERS = np.frombuffer(LETTERS.encode(), np.uint8)


class RecordBuffer:
    """Complete records, followed by what has been read of the next one.

    Spare room takes no memory until it is written. The arrays are shrunk in place, so no view of
    them may be kept outside this class. A `verbatim` buffer holds characters in place of codes.
    So does one for `reads`, which also keeps empty records, each record's qualities after its
    characters, and in `spans` where each record starts and ends in the text.
    """

    def __init__(
        self, max_bytes: int = sys.maxsize, *, verbatim: bool = False, reads: bool = False
    ) -> None:
        self.verbatim = verbatim or reads
        self.reads = reads
        self._max_bytes = max_bytes
        self.filled = np.zeros(3, np.int64)
        self.residues = np.zeros(0, np.uint8)
        self.offsets = np.zeros(1, np.int64)
        self.headers = np.zeros(0, np.uint8)
        self.header_offsets = np.zeros(1, np.int64)
        self.spans = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return int(self.filled[RECORDS])

    def record_offsets(self) -> Int64s:
        """Where each complete record starts, and where the last one ends."""
        return self.offsets[: len(self) + 1].copy()

    def complete_residues(self) -> int:
        return int(self.offsets[len(self)])

    def open_header(self) -> bytes:
        return self.headers[self.header_offsets[len(self)] : self.filled[HEADER_BYTES]].tobytes()

    def drop_open_header(self) -> None:
        self.filled[HEADER_BYTES] = self.header_offsets[len(self)]

    def expect(self, residue_count: int) -> None:
        """Spare a buffer that will hold a whole file the steps of growing. A guess will do."""
        used = int(self.filled[RESIDUES])
        size = min(used + residue_count, self._max_bytes)
        with contextlib.suppress(MemoryError):
            self.residues = grown(self.residues, used, size)

    def make_room(self, byte_count: int, label: str, record_count: int = _SPARE_RECORDS) -> None:
        """Room for whatever so many bytes of text hold, and for `record_count` records at least."""
        records, residues, header_bytes = self.filled.tolist()
        slots = records + 1 + record_count
        needed = residues + header_bytes + byte_count + slots * _OFFSET_BYTES_PER_RECORD
        if needed > self._max_bytes:
            raise self._too_large(label, self._max_bytes)
        try:
            self.residues = grown(self.residues, residues, residues + byte_count)
            self.headers = grown(self.headers, header_bytes, header_bytes + byte_count)
            self.offsets = grown(self.offsets, records + 1, slots)
            self.header_offsets = grown(self.header_offsets, records + 1, slots)
            if self.reads:
                self.spans = grown(self.spans, 2 * records, 2 * len(self.offsets))
        except MemoryError as error:
            raise self._too_large(label, needed) from error

    def extend(self, sequences: SequenceSet, label: str) -> None:
        """Add whole records, while none is open."""
        records, residues, header_bytes = self.filled.tolist()
        added = len(sequences), len(sequences.residues), len(sequences.headers)
        self.make_room(max(added[1:]), label, record_count=len(sequences))
        self.residues[residues : residues + added[1]] = (
            _CHARACTERS[sequences.residues] if self.verbatim else sequences.residues
        )
        self.headers[header_bytes : header_bytes + added[2]] = sequences.headers
        slots = slice(records, records + len(sequences) + 1)
        self.offsets[slots] = sequences.offsets + residues
        self.header_offsets[slots] = sequences.header_offsets + header_bytes
        self.filled += added

    def take(self, count: int) -> SequenceSet:
        """Remove the first `count` records, and return a copy of them."""
        records, residues, header_bytes = self.filled.tolist()
        residue_cut, header_cut = int(self.offsets[count]), int(self.header_offsets[count])
        taken = SequenceSet(
            self.residues[:residue_cut].copy(),
            self.offsets[: count + 1].copy(),
            self.headers[:header_cut].copy(),
            self.header_offsets[: count + 1].copy(),
        )
        self.residues[: residues - residue_cut] = self.residues[residue_cut:residues]
        self.headers[: header_bytes - header_cut] = self.headers[header_cut:header_bytes]
        for offsets, cut in ((self.offsets, residue_cut), (self.header_offsets, header_cut)):
            offsets[: records - count + 1] = offsets[count : records + 1] - cut
        self.filled -= (count, residue_cut, header_cut)
        return taken

    def finish(self) -> SequenceSet:
        """Give the arrays away without a copy. The buffer must not be used again."""
        records, residues, header_bytes = self.filled.tolist()
        self.residues.resize(residues, refcheck=False)
        self.offsets.resize(records + 1, refcheck=False)
        self.headers.resize(header_bytes, refcheck=False)
        self.header_offsets.resize(records + 1, refcheck=False)
        return SequenceSet(self.residues, self.offsets, self.headers, self.header_offsets)

    def _too_large(self, label: str, byte_count: int) -> MemoryLimitError:
        return MemoryLimitError(
            f"{label}: the sequences need more than the {byte_count / 1e6:,.0f} MB of memory that "
            f"this job has for them, which {len(self):,} records filled; give the job more "
            "memory, or split the input"
        )


def grown(array: NDArray[Scalar], used: int, size: int) -> NDArray[Scalar]:
    """An array of at least `size` items that starts with the `used` ones of `array`.

    Unlike growing in place, a new array gets huge pages, which makes reading twice as fast. The old
    one is emptied from its end as the new one fills, so that the two never both take memory.
    """
    if size <= len(array):
        return array
    larger = np.empty(max(size, 2 * len(array)), array.dtype)
    while used:
        start = max(0, used - _MOVE_BYTES // array.itemsize)
        larger[start:used] = array[start:used]
        array.resize(start, refcheck=False)
        used = start
    return larger
