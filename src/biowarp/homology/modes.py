"""The four kinds of search, and which of them the sequences call for."""

import warnings
from dataclasses import dataclass
from typing import Literal

from biowarp.errors import BiowarpWarning, InputError
from biowarp.homology.settings import Settings
from biowarp.sequences import frames
from biowarp.sequences.frames import Reading
from biowarp.sequences.type_evidence import Evidence, warn_of_dna, warn_of_doubtful_dna

Program = Literal["blastp", "blastn", "blastx", "tblastn"]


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


def choose_mode(settings: Settings, queries: Evidence, targets: Evidence) -> Mode:
    """The mode that was asked for if the letters allow it, or else the one that they call for."""
    program = _detect(queries, targets) if settings.mode == "auto" else settings.mode
    mode = Mode.of(program, settings.genetic_code)
    if settings.mode == "auto":
        check = warn_of_doubtful_dna if mode.targets.nucleotides else warn_of_dna
        check(targets.census, targets.label)
        if program == "tblastn" and queries.could_be_a_primer:
            warnings.warn(
                f"{queries.label}: read as protein; if this is DNA, give --mode blastn",
                BiowarpWarning,
                stacklevel=2,
            )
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
