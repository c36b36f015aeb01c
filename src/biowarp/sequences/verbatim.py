"""Records as they were written, for output that must spell them the same way."""

from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Bytes, Int64s, offsets_of
from biowarp.files.encoding import decode
from biowarp.sequences import alphabet
from biowarp.sequences.sequence_set import SequenceSet

GAPS = b"-.~"
NO_RESIDUE = alphabet.SIZE

_STOP = ord("*")
_TO_CODES = bytes(
    alphabet.LETTERS.encode().find(bytes([byte]).upper()) % (NO_RESIDUE + 1) for byte in range(256)
)


def translated(characters: Bytes, table: bytes) -> Bytes:
    """Unlike indexing a table, this needs no array of 8-byte indexes."""
    return np.frombuffer(bytearray(characters.data).translate(table), np.uint8)


def codes_of(characters: Bytes) -> Bytes:
    """Alphabet codes, whatever the case, and NO_RESIDUE for gaps."""
    return translated(characters, _TO_CODES)


def name_in(header: bytes) -> bytes:
    return header.split(None, 1)[0]


@dataclass(frozen=True, eq=False)
class Verbatim:
    characters: Bytes  # ASCII letters, "*" and gaps, end to end
    offsets: Int64s
    headers: list[bytes]  # none is blank

    @classmethod
    def of(cls, parsed: SequenceSet) -> "Verbatim":
        """From a set that holds characters in place of codes."""
        text = parsed.headers.tobytes()
        headers = (text[start:stop] for start, stop in pairwise(parsed.header_offsets.tolist()))
        return cls(
            parsed.residues, parsed.offsets, [each.strip() or b"unnamed" for each in headers]
        )

    def __len__(self) -> int:
        return len(self.headers)

    @property
    def lengths(self) -> Int64s:
        return np.diff(self.offsets)

    def name(self, index: int) -> str:
        return decode(name_in(self.headers[index]))

    def keeping(self, kept: NDArray[np.bool_]) -> "Verbatim":
        """Only these characters. Records may become empty."""
        if kept.all():
            return self
        counts = [np.count_nonzero(kept[a:b]) for a, b in pairwise(self.offsets.tolist())]
        return Verbatim(self.characters[kept], offsets_of(np.array(counts)), self.headers)

    def without_gaps(self) -> "Verbatim":
        return self.keeping(codes_of(self.characters) != NO_RESIDUE)

    def without_closing_stops(self) -> "Verbatim":
        kept = self.characters != _STOP
        for index in np.unique(np.searchsorted(self.offsets, np.flatnonzero(~kept), "right") - 1):
            start, stop = self.offsets[index : index + 2]
            kept[start : start + len(self.characters[start:stop].tobytes().rstrip(b"*"))] = True
        return self.keeping(kept)

    def without_empty_records(self) -> "Verbatim":
        lengths = self.lengths
        headers = list(compress(self.headers, lengths.tolist()))
        return Verbatim(self.characters, offsets_of(lengths[lengths > 0]), headers)

    def followed_by(self, later: "Verbatim") -> "Verbatim":
        return Verbatim(
            np.concatenate([self.characters, later.characters]),
            np.concatenate([self.offsets, self.offsets[-1] + later.offsets[1:]]),
            self.headers + later.headers,
        )

    def encoded(self) -> SequenceSet:
        """For records without gaps, of which none is empty."""
        return SequenceSet(
            codes_of(self.characters),
            self.offsets,
            np.frombuffer(b"".join(self.headers), np.uint8),
            offsets_of(np.array([len(header) for header in self.headers], np.int64)),
        )
