"""Crossover between the cuts that two alignments share."""

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.compute.jit import helper
from biowarp.multiple.annealing.cpu.scratch import (
    CELL_STARTS,
    HEADS,
    NEW_SCORES,
    PAIRING,
    TOUCHED,
    Scratch,
)
from biowarp.multiple.annealing.layout import PARKED
from biowarp.multiple.annealing.randomness import allowance


@helper
def take_better_blocks(
    columns: Int32s,
    scores: Int64s,
    width: int,
    other_columns: Int32s,
    other_scores: Int64s,
    key: int,
    temperature: int,
    scratch: Scratch,
) -> int:
    """Keep each own block that passes Metropolis's test against the other's. Returns the width.

    A cut is shared if the same residues lie before it in both. Scores add up by column, so at
    temperature 0 this finds the best of all children that switch parents at shared cuts.
    """
    lists, new_scores = scratch.lists, scratch.sums[NEW_SCORES]
    lowest, highest, taken, shifts = (
        lists[HEADS],
        lists[PAIRING],
        lists[TOUCHED],
        lists[CELL_STARTS],
    )
    for column in range(width + 1):
        lowest[column], highest[column] = PARKED, 0
    for residue in range(len(columns)):
        column, there = np.uint32(columns[residue]), other_columns[residue]
        lowest[column], highest[column] = min(lowest[column], there), max(highest[column], there)
    for column in range(width - 1, 0, -1):
        lowest[column] = min(lowest[column], lowest[column + 1])
    new = first = other_first = other_stop = lead = 0
    changed = False
    for last in range(width):
        other_stop = max(other_stop, highest[last] + 1)
        lead -= scores[last]
        if other_stop > lowest[last + 1]:
            continue
        for column in range(other_first, other_stop):
            lead += other_scores[column]
        takes = lead > 0 and lead > allowance(key, last, temperature)
        source, start, stop = (
            (other_scores, other_first, other_stop) if takes else (scores, first, last + 1)
        )
        for column in range(first, last + 1):
            taken[column], shifts[column] = takes, new - start
        for column in range(start, stop):
            new_scores[new] = source[column]
            new += 1
        changed |= takes
        first, other_first, lead = last + 1, other_stop, 0
    if not changed or new > len(scores):
        return width
    for column in range(new):
        scores[column] = new_scores[column]
    for residue in range(len(columns)):
        column = np.uint32(columns[residue])
        columns[residue] = shifts[column] + (other_columns[residue] if taken[column] else column)
    return new
