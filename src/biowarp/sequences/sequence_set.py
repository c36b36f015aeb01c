"""Many sequences in a few flat arrays, with no Python object for each record."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from biowarp.compute.arrays import Bytes, Int64s, Integers, offsets_of
from biowarp.files.encoding import decode
from biowarp.sequences import alphabet


@dataclass(frozen=True, eq=False)
class SequenceSet:
    """Sequences in input order; none is empty. Both offset arrays start at 0."""

    residues: Bytes  # alphabet codes, end to end
    offsets: Int64s  # sequence i is residues[offsets[i] : offsets[i + 1]]
    headers: Bytes  # header lines without their marker, end to end, as the file had them
    header_offsets: Int64s

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Int64s:
        return np.diff(self.offsets)

    @property
    def byte_count(self) -> int:
        arrays = self.residues, self.offsets, self.headers, self.header_offsets
        return sum(array.nbytes for array in arrays)

    def codes(self, index: int) -> Bytes:
        return self.residues[self.offsets[index] : self.offsets[index + 1]]

    def text(self, index: int) -> str:
        return alphabet.decode(self.codes(index))

    def title(self, index: int) -> str:
        """The whole header."""
        return self.labels(np.array([index]))[0][1]

    def name(self, index: int) -> str:
        """The header up to the first white space."""
        return self.labels(np.array([index]))[0][0]

    def labels(self, indexes: Integers) -> list[tuple[str, str]]:
        """Names with their titles. For many, this is several times faster than one by one."""
        text, labels = self.headers.data, []
        starts, stops = (self.header_offsets[at].tolist() for at in (indexes, indexes + 1))
        for start, stop in zip(starts, stops, strict=True):
            # Split as bytes, in which only ASCII counts as white space.
            header = bytes(text[start:stop]).strip()
            labels.append(
                (decode(header.split(None, 1)[0]) if header else "unnamed", decode(header))
            )
        return labels

    def slice(self, start: int, stop: int) -> "SequenceSet":
        """Sequences start to stop, sharing this set's memory."""
        offsets = self.offsets[start : stop + 1]
        header_offsets = self.header_offsets[start : stop + 1]
        return SequenceSet(
            self.residues[offsets[0] : offsets[-1]],
            offsets - offsets[0],
            self.headers[header_offsets[0] : header_offsets[-1]],
            header_offsets - header_offsets[0],
        )


def concatenate(parts: Sequence[SequenceSet]) -> SequenceSet:
    if len(parts) == 1:
        return parts[0]
    no_bytes, no_lengths = np.empty(0, np.uint8), np.empty(0, np.int64)
    return SequenceSet(
        np.concatenate([no_bytes, *(part.residues for part in parts)]),
        offsets_of(np.concatenate([no_lengths, *(np.diff(part.offsets) for part in parts)])),
        np.concatenate([no_bytes, *(part.headers for part in parts)]),
        offsets_of(np.concatenate([no_lengths, *(np.diff(part.header_offsets) for part in parts)])),
    )
