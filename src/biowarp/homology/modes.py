"""The four kinds of search, and which of them the sequences call for."""

import warnings
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Bytes
from biowarp.errors import BiowarpWarning, InputError
from biowarp.homology.settings import Settings
from biowarp.sequences import alphabet, frames
from biowarp.sequences.frames import Reading
from biowarp.sequences.nucleotide_check import Census, take_census
from biowarp.sequences.sequence_set import SequenceSet

Program = Literal["blastp", "blastn", "blastx", "tblastn"]

GLIMPSE = 100_000
"""So many of the first residues show which letters a set is written in."""

_LEAST_SHARE_OF_BASES = 0.7  # in a degenerate primer
_LEAST_SHARE_OF_PROTEIN_LETTERS = 0.1  # a typical protein has 35%


def _letters(text: str) -> NDArray[np.bool_]:
    return np.isin(np.arange(alphabet.SIZE), alphabet.encode(text))


_IS_BASE, _IS_PROTEIN_ONLY = _letters("ACGTUN"), ~_letters("ACGTUNXRYKMSWBDHV")


@dataclass(frozen=True)
class Mode:
    program: Program
    queries: Reading
    targets: Reading

    @classmethod
    def of(cls, program: Program, genetic_code: int) -> "Mode":
        readings = {
            "blastp": (frames.PROTEIN, frames.PROTEIN),
            "blastn": (frames.BOTH_STRANDS, frames.GIVEN_STRAND),
            "blastx": (frames.translated(genetic_code), frames.PROTEIN),
            "tblastn": (frames.PROTEIN, frames.translated(genetic_code)),
        }
        return cls(program, *readings[program])


class Evidence(NamedTuple):
    """What is known of the type of a set of sequences."""

    label: str
    census: Census
    glimpse: Bytes

    @classmethod
    def of(cls, sequences: SequenceSet, label: str) -> "Evidence":
        return cls(label, take_census(sequences), sequences.residues[:GLIMPSE])

    @property
    def could_be_dna(self) -> bool:
        """As primers and repeats, which are too short or too simple to leave no doubt."""
        return self.census.mostly_nucleotides or bool(
            len(self.glimpse)
            and not _IS_PROTEIN_ONLY[self.glimpse].any()
            and _IS_BASE[self.glimpse].sum() >= _LEAST_SHARE_OF_BASES * len(self.glimpse)
        )

    @property
    def is_protein(self) -> bool:
        found = _IS_PROTEIN_ONLY[self.glimpse].sum()
        return not self.census.mostly_nucleotides and bool(
            found > _LEAST_SHARE_OF_PROTEIN_LETTERS * len(self.glimpse)
        )


def settle(settings: Settings, queries: Evidence, targets: Evidence) -> Mode:
    """The mode that was asked for if the letters allow it, or else the one that they call for."""
    program = _detect(queries, targets) if settings.mode == "auto" else settings.mode
    mode = Mode.of(program, settings.genetic_code)
    if settings.mode == "auto":
        check = _warn_of_doubtful_dna if mode.targets.nucleotides else warn_of_dna
        check(targets.census, targets.label)
    for reading, found in ((mode.queries, queries), (mode.targets, targets)):
        if reading.nucleotides and found.is_protein:
            raise InputError(
                f"{found.label} looks like protein, but {program} reads it as DNA; leave out "
                "--mode to have the types detected"
            )
    return mode


def _detect(queries: Evidence, targets: Evidence) -> Program:
    if queries.could_be_dna and targets.could_be_dna:
        return "blastn"
    if targets.census.mostly_nucleotides:
        return "tblastn"
    return "blastx" if queries.census.mostly_nucleotides else "blastp"


def warn_of_dna(census: Census, label: str) -> bool:
    """Among proteins, DNA is a valid string of letters that gives plausible nonsense."""
    if census.nucleotide_records:
        _warn(label, census.first_nucleotide_name, census.nucleotide_records, "DNA", "protein")
    return census.nucleotide_records > 0


def warn_of_protein(sequences: SequenceSet, label: str) -> bool:
    counts = np.add.reduceat(
        _IS_PROTEIN_ONLY[sequences.residues], sequences.offsets[:-1], dtype=np.int64
    )
    found = np.flatnonzero(counts > _LEAST_SHARE_OF_PROTEIN_LETTERS * sequences.lengths)
    if len(found):
        _warn(label, sequences.name(found[0]), len(found), "protein", "DNA")
    return len(found) > 0


def _warn_of_doubtful_dna(census: Census, label: str) -> None:
    doubtful = census.residues - census.nucleotide_residues
    if not census.only_bases and census.mostly_nucleotides and doubtful > census.residues / 100:
        warnings.warn(
            f"{label}: {census.records - census.nucleotide_records:,} of {census.records:,} "
            "records do not look like DNA, but will be searched as DNA",
            BiowarpWarning,
            stacklevel=2,
        )


def _warn(label: str, first_name: str, count: int, seems: str, taken_for: str) -> None:
    others = f" and {count - 1:,} more look" if count > 1 else " looks"
    warnings.warn(
        f"{label}: {first_name!r}{others} like {seems}, and will be searched as {taken_for}",
        BiowarpWarning,
        stacklevel=3,
    )
