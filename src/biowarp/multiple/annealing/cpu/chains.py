"""The best pairing under a library: the heaviest rising chain of sparse cells."""

import numpy as np

from biowarp.multiple.annealing.compiling import Pointer, step
from biowarp.multiple.annealing.cpu.scratch import BLOCK, SINKS, Move, Work
from biowarp.multiple.annealing.layout import CHAIN_BITS, MOST_PARTNERS, SHAKE, UNPAIRED
from biowarp.multiple.annealing.randomness import shaken
from biowarp.multiple.library import LARGEST_WEIGHT, WEIGHT_BITS

_COLUMN, _WEIGHT, _VALUE, _CELL = range(4)  # a cell's value is that of the best chain ending in it


@step
def pair_by_library(work: Work, move: Move, longest: int, key: int) -> None:
    cells, sums, touched, span = work.cells, work.sums, work.first_list, move.span
    # The best value left of a column is the larger of that in its block and that before its block.
    within, before = work.second_list, work.third_list
    row_starts = work.pairing  # until each is overwritten by its row's choice
    for column in range(span + BLOCK):
        sums[column] = column >= span  # a sink never seems newly touched
        within[column] = before[column] = 0
    coarseness = 0
    while move.sequence_pairs * longest * LARGEST_WEIGHT >> (CHAIN_BITS + coarseness):
        coarseness += 1
    stop = best = 0
    for row in range(move.rows):
        count = _sum_row(work, row, move.low, span)
        floor = _floor(sums, touched, count, work.new_scores) if count > MOST_PARTNERS else 0
        row_starts[row] = first = stop
        for index in range(count):
            column = touched[index]
            weight, sums[column] = sums[column], 0
            if weight > floor:
                if move.action == SHAKE:
                    weight = shaken(weight, key, row, column)
                weight = ((weight - 1) >> coarseness) + 1
                cells[stop + _COLUMN], cells[stop + _WEIGHT] = column, weight
                cells[stop + _VALUE] = weight + max(within[column], before[column // BLOCK])
                stop += _CELL
        for cell in range(first, stop, _CELL):
            column, value = cells[cell + _COLUMN], cells[cell + _VALUE]
            block = column // BLOCK
            for lane in range(BLOCK):
                reaches = np.int32(lane) > np.int32(column % BLOCK)
                there = block * BLOCK + lane
                within[there] = max(within[there], value if reaches else np.int32(0))  # type: ignore[assignment]
            for later in range(block + 1, span // BLOCK + 1):
                if before[later] >= value:
                    break
                before[later] = value
            best = max(best, value)

    # Back from the end: any cell with the value sought, above and to the left, continues the chain.
    limit = span
    for row in range(move.rows - 1, -1, -1):
        chosen, weight = UNPAIRED, 0
        for cell in range(row_starts[row], stop, _CELL):
            if cells[cell + _VALUE] == best and chosen < cells[cell + _COLUMN] < limit:
                chosen, weight = cells[cell + _COLUMN], cells[cell + _WEIGHT]
        stop, work.pairing[row] = row_starts[row], chosen
        if chosen != UNPAIRED:
            best, limit = best - weight, chosen


@step
def _sum_row(work: Work, row: int, low: int, span: int) -> int:
    """Add up the row's weights by column, and list the columns touched. Returns their number."""
    sums, touched = work.sums, work.first_list
    count = seen = 0
    residue = work.heads[row]
    while residue >= 0:
        first, stop = work.starts[residue], work.starts[residue + 1]
        seen += stop - first
        if seen <= span:
            for at in range(first, stop):
                column = _column_of(work, at, low, span)
                so_far = sums[column]
                touched[count], sums[column] = column, so_far + (work.entries[at] & LARGEST_WEIGHT)
                count += so_far == 0
        else:  # one look at every column afterwards is cheaper than keeping the list
            for at in range(first, stop):
                sums[_column_of(work, at, low, span)] += work.entries[at] & LARGEST_WEIGHT
        residue = work.links[residue]
    if seen > span:
        count = 0
        for column in range(span):
            touched[count] = column
            count += sums[column] != 0
    return count


@step
def _column_of(work: Work, at: int, low: int, span: int) -> int:
    """That of an entry's partner, or a sink if the partner is not staying within the window."""
    there = np.uint64(work.columns[work.entries[at] >> WEIGHT_BITS] - low)
    return int(min(there, np.uint64(span + (at & (SINKS - 1)))))


@step
def _floor(sums: Pointer, touched: Pointer, count: int, weights: Pointer) -> int:
    """The least number of the form 2^k - 1 that at most MOST_PARTNERS of the sums exceed."""
    for index in range(count):
        weights[index] = sums[touched[index]]
    floor, kept = 0, count
    while kept > MOST_PARTNERS:
        floor, kept = 2 * floor + 1, 0
        for index in range(count):
            kept += weights[index] > floor
    return floor


@step
def pair_leftovers(pairing: Pointer, rows: int, span: int) -> None:
    """Let what lies between two links of a chain share columns, so that alignments stay narrow."""
    row, column = 0, 0
    while row < rows:
        stop = row
        while stop < rows and pairing[stop] == UNPAIRED:
            stop += 1
        end = pairing[stop] if stop < rows else span
        shared = min(stop - row, end - column)
        if row == 0 and stop < rows:  # an overhang adjoins the aligned part
            row, column = stop - shared, end - shared
        for along in range(shared):
            pairing[row + along] = column + along
        row, column = stop + 1, end + 1
