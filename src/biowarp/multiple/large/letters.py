"""The letters that profiles tell apart, and how they replace one another."""

import functools
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Floats, Int32s
from biowarp.sequences import alphabet
from biowarp.sequences.matrices.builtin import builtin_matrix
from biowarp.sequences.matrices.scale import BACKGROUND, standard_scores

_BLOSUM62_BITS = 0.46  # in a unit of its rounded scores
_BALANCING_ROUNDS = 30
_SAME_BASE, _TRANSITION, _TRANSVERSION = 0.66, 0.17, 0.085


class Letters(NamedTuple):
    """The known letters are numbered from 0. One more stands for all that are ambiguous."""

    of_code: Bytes
    codes: Bytes
    background: Floats  # of the known letters
    replacement: Floats  # [a, b]: the probability of b in a relative that has a
    scores: Int32s  # in half bits, for all letters

    @property
    def known(self) -> int:
        return len(self.background)


@functools.cache
def letters_for(nucleotide: bool) -> Letters:
    if nucleotide:
        names, synonyms, background = "AGCTN", "UT", np.full(4, 0.25)
        kinds = np.minimum(np.bitwise_xor.outer(np.arange(4), np.arange(4)), 2)
        replacement = np.array([_SAME_BASE, _TRANSITION, _TRANSVERSION])[kinds]
    else:
        names, synonyms, background = alphabet.STANDARD_AMINO_ACIDS + "X", "UC", BACKGROUND
        replacement = _amino_acid_replacement()
    codes = alphabet.encode(names)
    of_code = np.full(alphabet.SIZE, len(background), np.uint8)
    of_code[codes] = np.arange(len(codes))
    synonym, meaning = alphabet.encode(synonyms)
    of_code[synonym] = of_code[meaning]
    scores = np.pad(np.rint(2 * np.log2(replacement / background)), (0, 1)).astype(np.int32)
    return Letters(of_code, codes, background, replacement, scores)


def _amino_acid_replacement() -> Floats:
    matrix = builtin_matrix("BLOSUM62")
    assert matrix is not None
    joint = 2 ** (_BLOSUM62_BITS * standard_scores(matrix)) * np.outer(BACKGROUND, BACKGROUND)
    for _ in range(_BALANCING_ROUNDS):  # until the margins are the background
        factors = np.sqrt(BACKGROUND / joint.sum(axis=1))
        joint *= np.outer(factors, factors)
    replacement: Floats = (joint / BACKGROUND[:, None]).round(6)  # hides how a platform rounds
    return replacement
