"""The matrices that have a name: those of BLAST+, and the rest of the BLOSUM and PAM family."""

import functools
import re
from importlib import resources

import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.sequences.matrices.letters import complete_matrix
from biowarp.sequences.matrices.ncbi_format import parse_matrix
from biowarp.sequences.matrices.scale import standard_scores

BLAST_DEFAULT_GAPS = {
    "BLOSUM62": (11, 1),
    "BLOSUM45": (14, 2),
    "BLOSUM50": (13, 2),
    "BLOSUM80": (10, 1),
    "BLOSUM90": (10, 1),
    "PAM30": (9, 1),
    "PAM70": (10, 1),
    "PAM250": (14, 2),
    "IDENTITY": (15, 2),
}
"""The matrices of BLAST+, each with the costs to open and to extend a gap that it uses."""

NAMES_IN_BRIEF = (
    "BLOSUM30 to BLOSUM90 in steps of 5, BLOSUM62, BLOSUM100, "
    "PAM1, PAM10 to PAM500 in steps of 10, IDENTITY"
)


def builtin_matrix(name: str) -> Int32s | None:
    """The matrix of this upper-case name, if there is one."""
    if name in BLAST_DEFAULT_GAPS:
        return _blast_matrix(name)
    if re.fullmatch(r"(BLOSUM|PAM)[0-9]+", name):
        return _family_matrix(name)
    return None


def blast_name_of(matrix: Int32s) -> str | None:
    """The matrix of BLAST+ that scores the 20 standard amino acids as this one does."""
    scores = standard_scores(matrix)
    for name in BLAST_DEFAULT_GAPS:
        if np.array_equal(scores, standard_scores(_blast_matrix(name))):
            return name
    return None


@functools.cache
def _blast_matrix(name: str) -> Int32s:
    # Shipped, as scoring-matrices has older B, Z and X rows, no J, and BLOSUM80 in other units.
    text = (resources.files(__package__) / "ncbi" / name).read_text("ascii")
    matrix = parse_matrix(text, name)
    matrix.flags.writeable = False
    return matrix


def _family_matrix(name: str) -> Int32s | None:
    from scoring_matrices.lib import ScoringMatrix

    try:
        published = ScoringMatrix.from_name(name)
    except ValueError:
        return None
    # The published X rows hold zeros, which would let masked regions align for free.
    letters = published.alphabet.replace("X", "")
    figures = np.array([[published[row, column] for column in letters] for row in letters])
    # PAM1 gives minus infinity to replacements that were never observed.
    figures = figures.clip(min=figures[np.isfinite(figures)].min())
    return complete_matrix(letters, figures.astype(np.int32))
