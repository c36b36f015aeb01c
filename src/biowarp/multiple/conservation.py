"""What each column of an alignment holds."""

from dataclasses import dataclass

import numpy as np

from biowarp.compute.arrays import Bytes, Floats, Int32s
from biowarp.multiple.rows import Rows
from biowarp.sequences import alphabet
from biowarp.sequences.verbatim import NO_RESIDUE, codes_of

_COUNTED_AT_ONCE = 1 << 20
_CLUSTAL_GROUPS = {
    ".": "CSA ATV SAG STNK STPA SGND SNDEQK NDEQHK NEQHRK FVLIM HFY",
    ":": "STA NEQK NHQK NDEQ QHRK MILV MILF HY FYW",
}


@dataclass(frozen=True, eq=False)
class Composition:
    """Case does not count, and among nucleotides U is T."""

    codes: Bytes  # those that occur
    counts: Int32s  # (codes, columns)
    row_count: int
    nucleotide: bool

    @classmethod
    def of(cls, rows: Rows, *, nucleotide: bool) -> "Composition":
        codes = codes_of(rows.records.characters)
        if nucleotide:
            codes[codes == alphabet.LETTERS.index("U")] = alphabet.LETTERS.index("T")
        text = codes.tobytes()
        present = np.array([code for code in range(NO_RESIDUE) if code in text], np.uint8)
        line_starts = np.full(NO_RESIDUE + 1, len(present) * rows.width)  # a last line takes gaps
        line_starts[present] = np.arange(len(present)) * rows.width
        counts = np.zeros((len(present) + 1) * rows.width, np.int32)
        for start in range(0, len(codes), _COUNTED_AT_ONCE):
            part = slice(start, start + _COUNTED_AT_ONCE)
            np.add.at(counts, line_starts[codes[part]] + rows.columns[part], np.int32(1))
        return cls(present, counts.reshape(-1, rows.width)[:-1], len(rows), nucleotide)

    @property
    def occupancy(self) -> Floats:
        shares: Floats = np.divide(self.counts.sum(axis=0), self.row_count)
        return shares

    @property
    def conservation(self) -> Floats:
        """The share of the rows that have the column's commonest residue, unless it is unknown."""
        shares: Floats = np.divide(self._known_counts().max(axis=0), self.row_count)
        return shares

    @property
    def consensus(self) -> Bytes:
        """The code of that residue."""
        codes: Bytes = self.codes[self._known_counts().argmax(axis=0)]
        return codes

    def clustal_marks(self) -> Bytes:
        """For columns without gaps: one residue, or ones of a strongly or weakly similar group."""
        marks = np.full(self.counts.shape[1], ord(" "), np.uint8)
        for mark, groups in () if self.nucleotide else _CLUSTAL_GROUPS.items():
            for group in groups.split():
                within = self.counts[np.isin(self.codes, alphabet.encode(group))].sum(axis=0)
                marks[within == self.row_count] = ord(mark)
        marks[self.conservation == 1] = ord("*")
        return marks

    def _known_counts(self) -> Int32s:
        known = ~np.isin(self.codes, alphabet.encode("NX*" if self.nucleotide else "X*"))
        return np.multiply(self.counts, known[:, None])
