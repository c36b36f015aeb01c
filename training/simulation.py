"""Evolved families, whose true alignments are known.

References from structures hold no fragments or peptides, and say nothing of their loops. A model
that saw only them would shun gaps, and tie every sequence's ends to every other's.
"""

from itertools import count

import numpy as np
from references import SIMULATED, Reference

from biowarp.compute.arrays import Floats, offsets_of
from biowarp.multiple.family import Family
from biowarp.sequences import alphabet
from biowarp.sequences.matrices.builtin import builtin_matrix

_SIZE = 12
_LENGTHS = 8, 12, 20, 40, 80, 120, 160, 240, 320


def simulated(nucleotide: bool, random: np.random.Generator) -> Reference:
    """Its length, rates and truncations are drawn at random."""
    codes = alphabet.encode("ACGT" if nucleotide else alphabet.STANDARD_AMINO_ACIDS)
    changes = _changes(nucleotide, random).cumsum(axis=1)
    change = random.uniform(0.02, 0.09) if nucleotide else random.uniform(0.04, 0.2)
    gap_rate, gap_length = change * random.uniform(0.03, 0.15), random.uniform(1.5, 5)
    numbers, order = count(), []

    def inserted(size: int, before: int | None) -> list[tuple[int, int]]:
        residues = [(int(random.integers(len(codes))), next(numbers)) for _ in range(size)]
        at = len(order) if before is None else order.index(before)
        order[at:at] = [number for _, number in residues]
        return residues

    def child(parent: list[tuple[int, int]]) -> list[tuple[int, int]]:
        residues = list(parent)
        for at in np.flatnonzero(random.random(len(parent)) < change):
            letter, number = parent[at]
            residues[at] = int(np.searchsorted(changes[letter, :-1], random.random())), number
        for _ in range(random.poisson(gap_rate * len(parent))):
            at = random.integers(len(residues))
            size = min(random.geometric(1 / gap_length), len(residues) // 5)
            if random.random() < 0.5:
                del residues[at : at + size]
            else:
                residues[at:at] = inserted(size, residues[at][1])
        return residues

    living = [inserted(random.choice(_LENGTHS), None)]
    while len(living) < _SIZE:
        parent = living.pop(random.integers(min(len(living), 3)))
        living += child(parent), child(parent)
    if len(order) > 100 and random.random() < 0.4:
        for number in random.choice(_SIZE, _SIZE // 3, replace=False):
            kept = int(len(living[number]) * random.uniform(0.3, 0.8))
            living[number] = living[number][random.integers(len(living[number]) - kept) :][:kept]
    letters, origins = np.concatenate(living).T
    family = Family(codes[letters], offsets_of(np.array([*map(len, living)])), nucleotide)
    columns, core = np.argsort(order)[origins], np.ones(len(letters), bool)
    return Reference(SIMULATED, SIMULATED, family, columns, core)


def _changes(nucleotide: bool, random: np.random.Generator) -> Floats:
    """What each letter turns into: anything alike, or its like by preference."""
    if nucleotide:
        scores = np.roll(np.eye(4), 2, axis=1) * 4  # transitions
    else:
        codes, matrix = alphabet.encode(alphabet.STANDARD_AMINO_ACIDS), builtin_matrix("BLOSUM62")
        assert matrix is not None
        scores = matrix[np.ix_(codes, codes)]
    odds: Floats = np.exp(random.uniform(0, 0.6) * scores) * (1 - np.eye(len(scores)))
    return odds / odds.sum(axis=1, keepdims=True)
