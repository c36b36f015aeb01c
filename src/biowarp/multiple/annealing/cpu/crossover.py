"""Crossover between the cuts that two alignments share."""

from biowarp.multiple.annealing.compiling import Pointer, step
from biowarp.multiple.annealing.cpu.scratch import Work
from biowarp.multiple.annealing.layout import PARKED


@step
def take_better_blocks(
    work: Work, width: int, other_columns: Pointer, other_scores: Pointer
) -> int:
    """Become the best of all children that switch parents at shared cuts. Returns the width.

    A cut is shared if the same residues lie before it in both. Scores add up by column, so each
    block between two such cuts is chosen by itself.
    """
    columns, scores, new_scores = work.columns, work.scores, work.new_scores
    lowest, highest = work.heads, work.pairing  # of the other's columns for a column's residues
    taken, shifts = work.first_list, work.second_list
    for column in range(width + 1):
        lowest[column], highest[column] = PARKED, 0
    for residue in range(work.offsets[work.sequences]):
        column, there = columns[residue], other_columns[residue]
        lowest[column], highest[column] = min(lowest[column], there), max(highest[column], there)
    for column in range(width - 1, 0, -1):
        lowest[column] = min(lowest[column], lowest[column + 1])
    new = first = other_first = other_stop = lead = 0
    changed = False
    for last in range(width):
        while other_stop <= highest[last]:
            lead += other_scores[other_stop]
            other_stop += 1
        lead -= scores[last]
        if other_stop > lowest[last + 1]:
            continue
        takes = lead > 0
        start, stop = (other_first, other_stop) if takes else (first, last + 1)
        for column in range(first, last + 1):
            taken[column], shifts[column] = takes, new - start
        for column in range(start, stop):
            new_scores[new] = other_scores[column] if takes else scores[column]
            new += 1
        changed |= takes
        first, other_first, lead = last + 1, other_stop, 0
    if not changed or new > work.widest:
        return width
    for column in range(new):
        scores[column] = new_scores[column]
    for residue in range(work.offsets[work.sequences]):
        column = columns[residue]
        columns[residue] = shifts[column] + (other_columns[residue] if taken[column] else column)
    return new
