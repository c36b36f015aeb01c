"""Sequencing reads as places in a text, so that the commonest files need no copying."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from biowarp.compute.arrays import Bytes, Int64s
from biowarp.files.encoding import decode

# The columns of `ReadBatch.places`.
HEADER = 0  # after the "@" or ">"
HEADER_END = 1
BASES = 2
LENGTH = 3
QUALITIES = 4  # where the bases are, in FASTA
RECORD = 5  # as it is written in the file; the line break that ends it may be cut or missing
RECORD_END = 6
COLUMNS = 7

PADDING = 128
"""The zeros that end a text, so that kernels may load whole vectors anywhere before them."""

_LONGEST_NAME_SHOWN = 200


@dataclass(frozen=True, eq=False)
class ReadBatch:
    """Bases are ASCII letters in either case, or "*". A read may have none."""

    text: Bytes
    places: Int64s
    is_fastq: bool

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: slice) -> "ReadBatch":
        return replace(self, places=np.ascontiguousarray(self.places[rows]))

    def header(self, row: int) -> bytes:
        return self.text[self.places[row, HEADER] : self.places[row, HEADER_END]].tobytes()

    def name(self, row: int) -> str:
        """For messages."""
        return decode(b"".join(self.header(row).split(maxsplit=1)[:1]))[:_LONGEST_NAME_SHOWN]


def padded(parts: Sequence[bytes | bytearray | Bytes]) -> Bytes:
    return np.concatenate([np.frombuffer(part, np.uint8) for part in (*parts, bytes(PADDING))])
