"""A scoring scheme: a substitution matrix and affine gap costs."""

import math
import os
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path

import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.errors import OptionError
from biowarp.files.input import label_of, read_text
from biowarp.sequences import alphabet
from biowarp.sequences.matrices import builtin
from biowarp.sequences.matrices.ncbi_format import parse_matrix
from biowarp.sequences.matrices.scale import scale_of, standard_scores

MAX_GAP_COST = 1_000_000

_MAX_FILE_BYTES = 1 << 20

# Close to what BLAST+ charges with BLOSUM45, BLOSUM50, BLOSUM62 and PAM250.
_OPEN_NATS = 3.3
_EXTEND_NATS = 0.45
# Below this many nats a pair, gaps must cost more, or chance alignments grow without end.
_WEAK_ENTROPY = 0.25


@dataclass(frozen=True, eq=False)
class Scoring:
    """A gap of k residues costs gap_open + k * gap_extend."""

    name: str
    matrix: Int32s = field(repr=False)  # [query code, target code]; read-only, maybe asymmetric
    gap_open: int
    gap_extend: int

    def __post_init__(self) -> None:
        matrix = np.array(self.matrix, np.int32, order="C")
        if matrix.shape != (alphabet.SIZE, alphabet.SIZE):
            raise OptionError(f"a matrix needs a row and a column for each of {alphabet.LETTERS}")
        matrix.flags.writeable = False
        object.__setattr__(self, "matrix", matrix)
        object.__setattr__(self, "gap_open", _checked_gap_cost(self.gap_open, "open"))
        object.__setattr__(self, "gap_extend", _checked_gap_cost(self.gap_extend, "extend"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scoring) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[str, bytes, int, int]:
        return self.name, self.matrix.tobytes(), self.gap_open, self.gap_extend


def load_scoring(
    matrix: str | os.PathLike[str] = "BLOSUM62",
    gap_open: int | None = None,
    gap_extend: int | None = None,
) -> Scoring:
    """The scheme for a built-in matrix, named in any letter case, or for a file in NCBI format.

    A built-in name wins over a file of that name. A gap cost left out follows the matrix.
    """
    name, figures = _find_matrix(matrix)
    default_open, default_extend = _default_gaps(figures)
    return Scoring(
        name,
        figures,
        default_open if gap_open is None else gap_open,
        default_extend if gap_extend is None else gap_extend,
    )


def _find_matrix(matrix: object) -> tuple[str, Int32s]:
    if isinstance(matrix, str):
        name = matrix.strip().upper()
        if (figures := builtin.builtin_matrix(name)) is not None:
            return name, figures
    if isinstance(matrix, os.PathLike) or (isinstance(matrix, str) and _means_a_file(matrix)):
        path = os.fspath(matrix)
        text = read_text(path, max_bytes=_MAX_FILE_BYTES)
        return Path(path).name, parse_matrix(text, label_of(path))
    shown = repr(matrix) if isinstance(matrix, str) else f"of type {type(matrix).__name__}"
    raise OptionError(
        f"unknown matrix {shown}: give a file in NCBI format or one of {builtin.NAMES_IN_BRIEF}"
    )


def _means_a_file(text: str) -> bool:
    """A missing file is best reported as such, and a mistyped name with the list of names."""
    return text == "-" or Path(text).name != text or "." in text or os.path.lexists(text)


def _default_gaps(matrix: Int32s) -> tuple[int, int]:
    if name := builtin.blast_name_of(matrix):
        return builtin.BLAST_DEFAULT_GAPS[name]
    scale = scale_of(matrix)
    if scale is None:
        # With no natural unit, keep the proportions of BLOSUM62, whose largest score is 11.
        largest = max(1, int(np.abs(standard_scores(matrix)).max()))
        return largest, max(1, round(largest / 11))
    open_nats = _OPEN_NATS + max(0.0, math.log(_WEAK_ENTROPY / scale.entropy))
    return (
        min(MAX_GAP_COST, max(1, round(open_nats / scale.decay))),
        min(MAX_GAP_COST, max(1, round(_EXTEND_NATS / scale.decay))),
    )


def _checked_gap_cost(cost: object, action: str) -> int:
    if isinstance(cost, Integral) and not isinstance(cost, bool) and 0 <= int(cost) <= MAX_GAP_COST:
        return int(cost)
    raise OptionError(
        f"the gap {action} cost must be a whole number from 0 to {MAX_GAP_COST:,}, not {cost!r}; "
        "costs are subtracted, so give them without a minus sign"
    )
