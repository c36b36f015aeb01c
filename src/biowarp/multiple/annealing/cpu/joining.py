"""The steps that all moves share: lift some sequences out, pair columns anew, and merge.

Within a window of columns, the lifted part has `rows` columns and the staying part has `span`.
Both are counted from the window's start, `low`. A lifted residue's column is stored as ~row.
A pairing gives each row a column of the staying part or UNPAIRED, and rises. Any such pairing
merges into a valid alignment, which is why every operator is valid.
"""

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.compute.jit import helper
from biowarp.multiple.annealing.cpu.scratch import (
    BEFORE_BLOCKS,
    BLOCK,
    CELL_STARTS,
    GAINED,
    HEADS,
    LOST,
    NEW_SCORES,
    PAIRING,
    SINKS,
    SUMS,
    TOUCHED,
    WITHIN_BLOCKS,
    Scratch,
)
from biowarp.multiple.annealing.layout import ABSENT, MOST_PARTNERS, MOVING, UNPAIRED, Problem
from biowarp.multiple.annealing.randomness import below
from biowarp.multiple.library import LARGEST_WEIGHT, WEIGHT_BITS

_at = np.uint64  # an unsigned index needs no test for counting from the end


@helper
def first_from(columns: Int32s, first: int, stop: int, column: int) -> int:
    """The first residue of a sequence that is in this column or a later one."""
    while first < stop:
        middle = (first + stop) >> 1
        if columns[_at(middle)] < column:
            first = middle + 1
        else:
            stop = middle
    return first


@helper
def lift(
    offsets: Int64s, columns: Int32s, source: Int32s, low: int, rows: int, scratch: Scratch
) -> None:
    """Chain up the moving residues of each row, which `source` gives them."""
    heads, links = scratch.lists[HEADS], scratch.links
    for row in range(rows):
        heads[row] = -1
    for sequence in range(len(scratch.sides)):
        if scratch.sides[sequence] == MOVING:
            stop = offsets[sequence + 1]
            for residue in range(first_from(source, offsets[sequence], stop, low), stop):
                row = source[_at(residue)] - low
                if row >= rows:
                    break
                links[_at(residue)], heads[_at(row)] = heads[_at(row)], residue
                columns[_at(residue)] = ~row


@helper
def put_back(columns: Int32s, low: int, rows: int, scratch: Scratch) -> None:
    for row in range(rows):
        residue = scratch.lists[HEADS, row]
        while residue >= 0:
            columns[_at(residue)] = low + row
            residue = scratch.links[_at(residue)]


@helper
def weigh(problem: Problem, columns: Int32s, row: int, column: int, scratch: Scratch) -> int:
    """What a lifted row adds to the objective in this column."""
    twice = 0
    residue = scratch.lists[HEADS, row]
    while residue >= 0:
        for at in range(_at(problem.starts[residue]), _at(problem.starts[residue + 1])):
            entry = problem.entries[at]
            there = columns[_at(entry >> WEIGHT_BITS)]
            twice += (entry & LARGEST_WEIGHT) * (2 * (there == column) + (there == ~row))
        residue = scratch.links[_at(residue)]
    return twice >> 1


@helper
def pair_best(
    problem: Problem,
    columns: Int32s,
    low: int,
    rows: int,
    span: int,
    coarseness: int,
    noise_key: int,
    scratch: Scratch,
) -> None:
    """Pair by the heaviest rising chain of cells, whose weights are noisy if there is a key."""
    lists, cells, sums = scratch.lists, scratch.cells, scratch.sums[SUMS]
    touched, pairing = lists[TOUCHED], lists[PAIRING]
    within, before = lists[WITHIN_BLOCKS], lists[BEFORE_BLOCKS]
    blocks = span // BLOCK + 1
    for column in range(span + BLOCK):
        sums[column] = column >= span  # a sink never seems newly touched
        within[column] = before[column] = 0
    stop = best = 0
    for row in range(rows):
        count = 0
        residue = lists[HEADS, row]
        while residue >= 0:
            for at in range(_at(problem.starts[residue]), _at(problem.starts[residue + 1])):
                entry = problem.entries[at]
                there = _at(columns[_at(entry >> WEIGHT_BITS)] - low)
                there = min(there, _at(span) + (at & _at(SINKS - 1)))
                touched[_at(count)] = there
                count += sums[there] == 0
                sums[there] += entry & LARGEST_WEIGHT
            residue = scratch.links[_at(residue)]
        floor = _floor(sums, touched, count, scratch.sums[NEW_SCORES])
        lists[CELL_STARTS, row] = first = stop
        for index in range(count):
            column = touched[index]
            weight, sums[_at(column)] = sums[_at(column)], 0
            if weight > floor:
                if noise_key:
                    weight = (
                        weight * (64 + below(noise_key, (row >> 3 << 20) + column - row, 192)) >> 8
                    )
                weight = (weight >> coarseness) + (coarseness > 0 or weight == 0)
                value = weight + max(within[_at(column)], before[_at(column) // _at(BLOCK)])
                cells[_at(stop), 0], cells[_at(stop), 1], cells[_at(stop), 2] = (
                    column,
                    weight,
                    value,
                )
                stop += 1
        for cell in range(_at(first), _at(stop)):
            column, value = cells[cell, 0], cells[cell, 2]
            block = _at(column) // _at(BLOCK)
            for lane in range(BLOCK):
                there = block * _at(BLOCK) + _at(lane)
                reaches = np.int32(there) > column
                within[there] = max(within[there], value if reaches else np.int32(0))
            for later in range(block + _at(1), _at(blocks)):
                if before[later] >= value:
                    break
                before[later] = value
            best = max(best, value)

    # Back from the end: any cell with the value sought, above and to the left, continues the chain.
    limit = span
    for row in range(rows - 1, -1, -1):
        chosen, weight = UNPAIRED, 0
        for cell in range(_at(lists[CELL_STARTS, row]), _at(stop)):
            if cells[cell, 2] == best and chosen < cells[cell, 0] < limit:
                chosen, weight = cells[cell, 0], cells[cell, 1]
        pairing[row], stop = chosen, lists[CELL_STARTS, row]
        if chosen != UNPAIRED:
            best, limit = best - weight, chosen
    _pair_leftovers(pairing, rows, span)


@helper
def _floor(sums: Int64s, touched: Int32s, count: int, weights: Int64s) -> int:
    """The least number of the form 2^k - 1 that at most MOST_PARTNERS of the sums exceed."""
    floor = 0
    if count > MOST_PARTNERS:
        for index in range(count):
            weights[index] = sums[_at(touched[index])]
        kept = count
        while kept > MOST_PARTNERS:
            floor, kept = 2 * floor + 1, 0
            for index in range(count):
                kept += weights[index] > floor
    return floor


@helper
def _pair_leftovers(pairing: Int32s, rows: int, span: int) -> None:
    """Let what lies between two links of the chain share columns, so that alignments stay narrow."""
    row, column = 0, 0
    while row < rows:
        stop = row
        while stop < rows and pairing[stop] == UNPAIRED:
            stop += 1
        end = pairing[stop] if stop < rows else span
        shared = min(stop - row, end - column)
        if row == 0 and stop < rows:  # an overhang adjoins the aligned part
            row, column = stop - shared, end - shared
        for step in range(shared):
            pairing[row + step] = column + step
        row, column = stop + 1, end + 1


@helper
def merge(
    offsets: Int64s,
    columns: Int32s,
    scores: Int64s,
    width: int,
    low: int,
    rows: int,
    span: int,
    scratch: Scratch,
) -> int:
    """Follow the pairing, and return the new width. If that is too wide, do nothing and return 0.

    Scores take the rows' GAINED and give up the columns' LOST.
    """
    lists, sums, sides = scratch.lists, scratch.sums, scratch.sides
    occupied, pairing, new_scores = lists[TOUCHED], lists[PAIRING], sums[NEW_SCORES]
    moves = lists[CELL_STARTS]  # by the stored column plus `rows`
    for column in range(span):
        occupied[column] = 0
    for sequence in range(len(sides)):
        if sides[sequence] != ABSENT:
            for residue in range(_at(offsets[sequence]), _at(offsets[sequence + 1])):
                occupied[min(_at(columns[residue] - low), _at(span))] = 1
    for column in range(low):
        moves[rows + column] = column
    new, row, column = low, 0, 0
    while row < rows or column < span:
        takes_row = row < rows and pairing[row] <= column
        takes_column = not takes_row or pairing[row] == column
        filled, score = False, 0
        if takes_row:
            moves[rows + ~row] = new
            filled, score = lists[HEADS, row] >= 0, sums[GAINED, row]
            row += 1
        if takes_column:
            moves[rows + low + column] = new
            filled |= occupied[column] == 1
            score += scores[low + column] - sums[LOST, column]
            column += 1
        new_scores[new] = score
        new += filled
    for column in range(low + span, width):
        moves[rows + column], new_scores[new] = new, scores[column]
        new += 1
    if new > len(scores):
        return 0
    for column in range(low, new):
        scores[column] = new_scores[column]
    for sequence in range(len(sides)):
        if sides[sequence] != ABSENT:
            for residue in range(_at(offsets[sequence]), _at(offsets[sequence + 1])):
                columns[residue] = moves[_at(rows + columns[residue])]
    return new
