"""Whether a set of sequences is DNA or protein, by the same rules for every command."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Bytes, Int64s
from biowarp.errors import BiowarpWarning
from biowarp.sequences import alphabet
from biowarp.sequences.nucleotide_check import Census, take_census
from biowarp.sequences.sequence_set import SequenceSet

GLIMPSE = 100_000
"""So many of the first residues show which letters a set is written in."""

_LEAST_SHARE_OF_BASES = 0.6  # in a degenerate primer
_LEAST_SHARE_OF_PROTEIN_LETTERS = 0.1  # a typical protein has 35%
_SUSPECT_SHARE_OF_PROTEIN_LETTERS = 1 / 12  # a warning takes less than a refusal
_COUNTED_AT_ONCE = 1 << 18


def _letters(text: str) -> NDArray[np.bool_]:
    return np.isin(np.arange(alphabet.SIZE), alphabet.encode(text))


_IS_BASE, _IS_PROTEIN_ONLY = _letters("ACGTUN"), ~_letters("ACGTUNXRYKMSWBDHV")
_PROTEIN_ONLY_CODES = np.flatnonzero(_IS_PROTEIN_ONLY).tolist()


class Evidence(NamedTuple):
    """What is known of the type of a set of sequences."""

    label: str
    census: Census
    glimpse: Bytes

    @classmethod
    def of(cls, sequences: SequenceSet, label: str) -> "Evidence":
        return cls(label, take_census(sequences), sequences.residues[:GLIMPSE])

    @property
    def only_iupac_codes(self) -> bool:
        return bool(len(self.glimpse) and not _IS_PROTEIN_ONLY[self.glimpse].any())

    @property
    def could_be_dna(self) -> bool:
        """As primers and repeats, which are too short or too simple to leave no doubt."""
        return self.census.mostly_nucleotides or bool(
            self.only_iupac_codes
            and _IS_BASE[self.glimpse].sum() >= _LEAST_SHARE_OF_BASES * len(self.glimpse)
        )

    @property
    def could_be_a_primer(self) -> bool:
        """However degenerate, and with inosine."""
        foreign = self.glimpse[_IS_PROTEIN_ONLY[self.glimpse]]
        return bool(len(self.glimpse) and (foreign == alphabet.LETTERS.index("I")).all())

    @property
    def is_protein(self) -> bool:
        found = _IS_PROTEIN_ONLY[self.glimpse].sum()
        return not self.census.mostly_nucleotides and bool(
            found > _LEAST_SHARE_OF_PROTEIN_LETTERS * len(self.glimpse)
        )


def protein_records(sequences: SequenceSet) -> Int64s:
    """The indexes of those with many letters that no nucleotide code uses."""
    offsets, counts = sequences.offsets, np.zeros(len(sequences), np.int64)
    for start in range(0, len(sequences.residues), _COUNTED_AT_ONCE):
        codes = sequences.residues[start : start + _COUNTED_AT_ONCE]
        if any(map(codes.tobytes().__contains__, _PROTEIN_ONLY_CODES)):  # fast to rule out in DNA
            first, last = np.searchsorted(offsets, [start, start + len(codes) - 1], "right") - 1
            starts = np.maximum(offsets[first : last + 1] - start, 0)
            counts[first : last + 1] += np.add.reduceat(
                _IS_PROTEIN_ONLY[codes], starts, dtype=np.int64
            )
    return np.flatnonzero(counts > _SUSPECT_SHARE_OF_PROTEIN_LETTERS * sequences.lengths)


def warn_of_dna(census: Census, label: str) -> bool:
    """Among proteins, DNA is a valid string of letters that gives plausible nonsense."""
    if census.nucleotide_records:
        _warn(label, census.first_nucleotide_name, census.nucleotide_records, "DNA", "protein")
    return census.nucleotide_records > 0


def warn_of_protein(sequences: SequenceSet, label: str, taken_for: str = "DNA") -> bool:
    found = protein_records(sequences)
    if len(found):
        _warn(label, sequences.name(found[0]), len(found), "protein", taken_for)
    return len(found) > 0


def warn_of_doubtful_dna(census: Census, label: str) -> None:
    doubtful = census.residues - census.nucleotide_residues
    if not census.only_bases and census.mostly_nucleotides and doubtful > census.residues / 100:
        warnings.warn(
            f"{label}: {census.records - census.nucleotide_records:,} of {census.records:,} "
            "records do not look like DNA, but will be read as DNA",
            BiowarpWarning,
            stacklevel=2,
        )


def _warn(label: str, first_name: str, count: int, seems: str, taken_for: str) -> None:
    others = f" and {count - 1:,} more look" if count > 1 else " looks"
    warnings.warn(
        f"{label}: {first_name!r}{others} like {seems}, and will be read as {taken_for}",
        BiowarpWarning,
        stacklevel=3,
    )
