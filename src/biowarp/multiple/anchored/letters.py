"""How letters are classed and scored."""

import functools
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Singles
from biowarp.sequences import alphabet
from biowarp.sequences.matrices.builtin import builtin_matrix
from biowarp.sequences.matrices.nucleotide import BASES, IUPAC, iupac_code_of
from biowarp.sequences.matrices.scale import scores_and_background

UNKNOWN = 255
"""The class of N, X and the other codes for several letters. No word holds one."""

_UNKNOWN_SHARE = 2.0**-10  # so that any real letter in a column outweighs them

# Of sequences that are 75% identical. Closer ones align as well under these odds, and the variable
# regions of real genomes stay aligned.
_SAME, _TRANSITION, _TRANSVERSION = 3.0, 0.5, 0.25
_PROTEIN_BONUS = 1.25  # one path is a poor measure of a remote stretch, which would stay unaligned


class Letters(NamedTuple):
    classes: Bytes  # by alphabet code
    shares: Singles  # (classes, alphabet codes): what a residue adds to a column
    odds: Singles  # (classes, classes)
    class_bits: int
    information: int
    """About how many bits one letter of a word tells."""
    gap_open: float
    gap_extend: float
    """The bits that a short gap costs."""


@functools.cache
def letters_of(nucleotide: bool) -> Letters:
    if nucleotide:
        standard, background = BASES, np.full(4, 0.25)
        meanings = [IUPAC[iupac_code_of(letter)] for letter in alphabet.LETTERS]
        purine = np.array([base in "AG" for base in BASES])
        odds = np.where(np.equal.outer(purine, purine), _TRANSITION, _TRANSVERSION)
        np.fill_diagonal(odds, _SAME)
    else:
        standard, matrix = alphabet.STANDARD_AMINO_ACIDS, builtin_matrix("BLOSUM62")
        assert matrix is not None
        half_bits, background = scores_and_background(matrix, nucleotides=False)
        others = {"B": "DN", "Z": "EQ", "J": "IL", "U": "C", "O": "K"}
        meanings = [
            each if each in standard else others.get(each, standard) for each in alphabet.LETTERS
        ]
        odds = np.sqrt(np.ldexp(1.0, half_bits)) * _PROTEIN_BONUS
    classes = np.full(alphabet.SIZE, UNKNOWN, np.uint8)
    shares = np.zeros((len(standard), alphabet.SIZE), np.float32)
    for code, meaning in enumerate(meanings):
        meant = [standard.index(letter) for letter in meaning]
        shares[meant, code] = background[meant] / background[meant].sum()
        if len(meant) == 1:
            classes[code] = meant[0]
        else:
            shares[:, code] *= _UNKNOWN_SHARE
    figures = (2, 2, 6.5, 0.5) if nucleotide else (5, 4, 6.0, 0.5)
    return Letters(classes, shares, odds.astype(np.float32), *figures)
