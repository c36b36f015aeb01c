"""The options of a search, checked before any work starts."""

import os
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, TypedDict, get_args

from biowarp.errors import OptionError
from biowarp.sequences.scoring import Scoring, load_scoring

Matrix = str | os.PathLike[str]
Mask = Literal["seg", "none"]
Mode = Literal["auto", "blastp"]


class SearchOptions(TypedDict, total=False):
    """The keywords that `biowarp.search` describes, but for the device and the threads."""

    matrix: Matrix
    gap_open: int | None
    gap_extend: int | None
    evalue: float
    max_hits: int
    mask: Mask
    mode: Mode
    alignments: bool


@dataclass(frozen=True)
class Settings:
    scoring: Scoring
    evalue: float
    max_hits: int
    mask: Mask
    mode: Mode
    alignments: bool


def checked_settings(
    *,
    matrix: Matrix = "BLOSUM62",
    gap_open: int | None = None,
    gap_extend: int | None = None,
    evalue: float = 10.0,
    max_hits: int = 500,
    mask: Mask = "seg",
    mode: Mode = "auto",
    alignments: bool = True,
) -> Settings:
    if not isinstance(evalue, Real) or not evalue > 0:
        raise OptionError(f"the E-value cutoff must be a number above 0, not {evalue!r}")
    if not isinstance(max_hits, Integral) or max_hits < 0:
        raise OptionError(f"max hits must be a whole number, or 0 for all, not {max_hits!r}")
    for name, value, choices in (("mask", mask, get_args(Mask)), ("mode", mode, get_args(Mode))):
        if value not in choices:
            raise OptionError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    scoring = load_scoring(matrix, gap_open, gap_extend)
    return Settings(scoring, float(evalue), int(max_hits), mask, mode, bool(alignments))
