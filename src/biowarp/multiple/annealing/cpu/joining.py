"""The steps that all moves share: lift some sequences out, pair columns anew, and merge.

The lifted part's columns are called rows, and a lifted residue's column is stored as ~row.
A pairing gives each row a column of the staying part or UNPAIRED, and rises; both count from the
move's `low`. Any such pairing merges into a valid alignment, which is why every operator is valid.
"""

import numpy as np

from biowarp.multiple.annealing.compiling import Pointer, step
from biowarp.multiple.annealing.cpu.scratch import Move, Work
from biowarp.multiple.annealing.layout import ABSENT, MOVING
from biowarp.multiple.library import LARGEST_WEIGHT, WEIGHT_BITS


@step
def first_from(columns: Pointer, first: int, stop: int, column: int) -> int:
    """The first residue of a sequence that is lifted, or in this column or a later one."""
    while first < stop:
        middle = (first + stop) >> 1
        if 0 <= columns[middle] < column:
            first = middle + 1
        else:
            stop = middle
    return first


@step
def lift(work: Work, source: Pointer, low: int, rows: int) -> None:
    """Chain up the moving residues of each row, which `source` gives them."""
    for row in range(rows):
        work.heads[row] = -1
    for sequence in range(work.sequences):
        if work.sides[sequence] == MOVING:
            stop = work.offsets[sequence + 1]
            residue = first_from(source, work.offsets[sequence], stop, low)
            while residue < stop and source[residue] < low + rows:
                row = source[residue] - low
                work.links[residue], work.heads[row] = work.heads[row], residue
                work.columns[residue] = ~row
                residue += 1


@step
def put_back(work: Work, low: int, rows: int) -> None:
    for row in range(rows):
        residue = work.heads[row]
        while residue >= 0:
            work.columns[residue] = low + row
            residue = work.links[residue]


@step
def weigh(work: Work, row: int, one: int, other: int) -> tuple[int, int]:
    """What a lifted row adds to the objective in each of two columns."""
    in_one = in_other = twice_within = 0
    residue = work.heads[row]
    while residue >= 0:
        for at in range(work.starts[residue], work.starts[residue + 1]):
            entry = work.entries[at]
            there = work.columns[entry >> WEIGHT_BITS]
            weight = entry & LARGEST_WEIGHT
            in_one += weight * (there == one)
            in_other += weight * (there == other)
            twice_within += weight * (there == ~row)
        residue = work.links[residue]
    return in_one + (twice_within >> 1), in_other + (twice_within >> 1)


@step
def merge(work: Work, move: Move, width: int) -> int:
    """Follow the pairing, and return the new width. If that is too wide, do nothing and return 0.

    Scores take what the rows gained and give up what the columns lost.
    """
    columns, scores, new_scores = work.columns, work.scores, work.new_scores
    low, rows, span = move.low, move.rows, move.span
    occupied = work.first_list
    numbers = work.second_list  # by the stored column plus `rows`
    for column in range(low + span):
        occupied[column], numbers[rows + column] = 0, column
    for sequence in range(work.sequences):
        if work.sides[sequence] != ABSENT:
            for residue in range(work.offsets[sequence], work.offsets[sequence + 1]):
                occupied[int(min(np.uint64(columns[residue] - low), np.uint64(span)))] = 1
    new, row, column = low, 0, 0
    while row < rows or low + column < width:
        takes_row = row < rows and work.pairing[row] <= column
        takes_column = not takes_row or work.pairing[row] == column
        filled, score = False, 0
        if takes_row:
            numbers[rows + ~row] = new
            filled, score = work.heads[row] >= 0, work.gained[row]
            row += 1
        if takes_column:
            numbers[rows + low + column] = new
            filled |= column >= span or occupied[column] == 1
            score += scores[low + column] - (work.lost[column] if column < span else 0)
            column += 1
        new_scores[new] = score
        new += filled
    if new > work.widest:
        return 0
    for column in range(low, new):
        scores[column] = new_scores[column]
    for sequence in range(work.sequences):
        if work.sides[sequence] != ABSENT:
            for residue in range(work.offsets[sequence], work.offsets[sequence + 1]):
                columns[residue] = numbers[rows + columns[residue]]
    return new


@step
def score_columns(work: Work, width: int) -> None:
    """From scratch. Partners rise, so each pair is met once by walking back from a row's end."""
    for column in range(width):
        work.scores[column] = 0
    for residue in range(work.offsets[work.sequences]):
        column, total = work.columns[residue], 0
        at = work.starts[residue + 1] - 1
        while at >= work.starts[residue] and work.entries[at] > residue << WEIGHT_BITS:
            entry = work.entries[at]
            total += (entry & LARGEST_WEIGHT) * (work.columns[entry >> WEIGHT_BITS] == column)
            at -= 1
        work.scores[column] += total
