"""Plain sites, from a substitution matrix, for sequences that are closely related.

The networks know distant relatives, among which a gap's surroundings say more than a change of
letter does. Between close ones they would give up identities to move a gap.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Int8s
from biowarp.multiple.family import Family
from biowarp.multiple.model.features import BASES, classes_of
from biowarp.multiple.model.kinship import Kinship
from biowarp.multiple.pairs.steps import DIMENSIONS, UNITS_PER_BIT, Sites
from biowarp.sequences import alphabet
from biowarp.sequences.scoring import load_scoring

_LEAST_IDENTITY = {False: 0.4, True: 0.8}  # by nucleotide
_SAME_AMINO_ACID_BITS = 5  # changes score as in BLOSUM62; harsher ones would be left unaligned
_SAME_BASE_BITS, _OTHER_BASE_BITS = 3, -1
_GAP_OPEN = 0.1
_END_BITS = 3  # for two first residues, or two last ones
_ONE = 64
_DUAL_BIT = UNITS_PER_BIT // _ONE


def close_pairs(family: Family, kinship: Kinship) -> NDArray[np.bool_]:
    """For each two sequences."""
    close = kinship.identity >= _LEAST_IDENTITY[family.nucleotide]
    np.fill_diagonal(close, False)
    return close


def with_plain_sites(sites: Sites, family: Family, close: NDArray[np.bool_]) -> Sites:
    """Each sequence gets one more run of sites, with which it meets those that are close."""
    classes = classes_of(family)
    vectors, duals = (table[classes] for table in _tables(family.nucleotide))
    for dimension, ends in (-2, family.offsets[:-1]), (-1, family.offsets[1:] - 1):
        vectors[ends, dimension], duals[ends, dimension] = _ONE, _END_BITS * _DUAL_BIT
    own_rows = len(sites.vectors) + family.offsets[:-1, None]
    return Sites(
        np.vstack([sites.vectors, vectors]),
        np.vstack([sites.duals, duals]),
        np.append(sites.gap_open, np.full(len(classes), _GAP_OPEN, np.float32)),
        sites.gaps,
        np.where(close, own_rows, sites.first_rows(family.offsets)),
    )


@cache
def _tables(nucleotide: bool) -> tuple[Int8s, Int8s]:
    """By class: a vector picks its score out of a dual. The unknown residue scores 0."""
    if nucleotide:
        bits = np.where(np.eye(BASES), _SAME_BASE_BITS, _OTHER_BASE_BITS)
    else:
        codes = alphabet.encode(alphabet.STANDARD_AMINO_ACIDS)
        bits = load_scoring("BLOSUM62").matrix[np.ix_(codes, codes)] / 2
        np.fill_diagonal(bits, _SAME_AMINO_ACID_BITS)
    known = len(bits)
    vectors, duals = np.zeros((2, known + 1, DIMENSIONS), np.int8)
    vectors[:-1, :known], duals[:-1, :known] = _ONE * np.eye(known), bits * _DUAL_BIT
    return vectors, duals
