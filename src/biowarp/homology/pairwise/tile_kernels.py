"""One tile on the CPU: filling it, and walking back through it. See grid.py for the frame.

The rows are striped across the lanes (Farrar 2007), and the lanes count from just below the lowest
score that the tile can hold. A gap that runs down from one lane into the next is found by a prefix
scan after each column. It is stored after the column's cells, and applied by whoever reads them.
"""

from typing import Any, NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int64s, Integers, aligned_empty
from biowarp.compute.jit import helper
from biowarp.compute.vectors import (
    VECTOR_BYTES,
    add,
    lane_count,
    largest_lane,
    last_lane,
    load,
    maximum,
    shift_in,
    shift_up,
    splat,
    store,
    subtract,
)
from biowarp.homology.pairwise.grid import LOCAL, PEAK, H, Region, Scheme
from biowarp.sequences import alphabet

PAIR, QUERY_GAP, TARGET_GAP = range(3)
"""The kinds of column in an alignment."""
SEEKING_END, FINISHED = range(3, 5)

ROW, COLUMN, SCORE, STATE, MOVES, END_ROW, END_COLUMN = range(7)
"""A walk's cursor. SCORE is the H of its cell or, inside a gap, of the cell that opened the gap."""
CURSOR_FIELDS = 7

_PADDING = alphabet.SIZE


class Scratch(NamedTuple):
    """One thread's working memory. The profile is kept for as long as the rows stay the same."""

    rows: Bytes  # the query's letters in the tile, then _PADDING
    places: Int64s  # of each row in a striped column
    striped_rows: Bytes
    profiled: Bytes  # by target letter: whether the profile has its gains
    profile: Integers
    peaks: Integers  # of the rows
    slants: Integers  # row x extend, for the first row of each lane
    cells: Integers


def scratch_for(scheme: Scheme, *, tracing: bool) -> Scratch:
    lanes = VECTOR_BYTES // np.dtype(scheme.lane_type).itemsize
    height = -(-scheme.side // lanes) * lanes
    return Scratch(
        np.full(height + 1, _PADDING, np.uint8),
        np.empty(height, np.int64),
        np.empty(height, np.uint8),
        np.empty(alphabet.SIZE, np.uint8),
        aligned_empty(alphabet.SIZE * height, scheme.lane_type),
        aligned_empty(height, scheme.lane_type),
        aligned_empty(lanes, scheme.lane_type),
        aligned_empty((height + lanes) * (scheme.side + 1 if tracing else 1), scheme.lane_type),
    )


@helper
def _height(scratch: Scratch, tile: Region) -> int:
    lanes: int = lane_count(scratch.cells)
    return (len(tile.query) + lanes - 1) // lanes * lanes


@helper
def _base(scheme: Scheme, tile: Region) -> int:
    base: int = tile.top[0, H] - 2 * scheme.open - 1
    return base


@helper
def _prepare_profile(scheme: Scheme, scratch: Scratch, tile: Region) -> None:
    lanes, height, rows = lane_count(scratch.cells), _height(scratch, tile), len(tile.query)
    differences = scratch.rows[rows] ^ _PADDING
    for row in range(rows):
        differences |= scratch.rows[row] ^ tile.query[row]
    if differences:
        row = 0
        for lane in range(lanes):
            scratch.slants[lane] = (row + 1) * scheme.extend
            for place in range(lane, height, lanes):
                letter = tile.query[row] if row < rows else _PADDING
                scratch.rows[row] = scratch.striped_rows[np.uint64(place)] = letter
                scratch.places[row] = place
                row += 1
        scratch.rows[height] = _PADDING
        for letter in range(alphabet.SIZE):
            scratch.profiled[letter] = False
    for letter in tile.target:
        if not scratch.profiled[letter]:
            scratch.profiled[letter] = True
            gains, profile = scheme.gains[letter], scratch.profile[letter * height :]
            for place in range(height):
                profile[place] = gains[np.uint64(min(scratch.striped_rows[place], _PADDING - 1))]
            for row in range(rows, height):
                profile[scratch.places[row]] = scheme.open - scheme.lane_limit


@helper
def _running_maximum(vector: Any, lanes: int) -> Any:
    peaks = maximum(vector, shift_up(vector, 1))
    peaks = maximum(peaks, shift_up(peaks, 2))
    if lanes > 4:
        peaks = maximum(peaks, shift_up(peaks, 4))
    if lanes > 8:
        peaks = maximum(peaks, shift_up(peaks, 8))
    if lanes > 16:
        peaks = maximum(peaks, shift_up(peaks, 16))
    return peaks


@helper
def _cell(scratch: Scratch, column_start: int, height: int, row: int) -> int:
    """Rows count from 0 here."""
    place = scratch.places[np.uint64(row)]
    carried = np.uint64(column_start + height + (place & (lane_count(scratch.cells) - 1)))
    h: int = max(scratch.cells[np.uint64(column_start + place)], scratch.cells[carried]) + 0
    return h


@helper
def fill(
    scheme: Scheme, scratch: Scratch, tile: Region, bottom: Integers, right: Integers, keep: bool
) -> tuple[int, int]:
    """Write the borders that leave a tile, which may be the arrays that enter it.

    With `keep`, every column stays in the scratch for `walk`. In local mode, returns the best
    score and the first column of the pair's matrix that has it.
    """
    _prepare_profile(scheme, scratch, tile)
    cells, peaks, profile = scratch.cells, scratch.peaks, scratch.profile
    lanes, height, rows = lane_count(cells), _height(scratch, tile), len(tile.query)
    base, stride = _base(scheme, tile), (height + lanes) * keep
    for row in range(height):
        place = np.uint64(scratch.places[row])
        cells[place] = tile.left[row, H] - base if row < rows else 0
        peaks[place] = tile.left[row, PEAK] - base if row < rows else 0
    carried = zero = splat(cells, 0)
    store(cells, height, carried)
    opening, extension = splat(cells, scheme.open), splat(cells, scheme.extend)
    first_slants = load(scratch.slants, 0)
    last_slants = add(first_slants, splat(cells, (height // lanes - 1) * scheme.extend))
    best = best_column = source = 0
    for column in range(len(tile.target)):
        gains, destination = tile.target[column] * height, source + stride
        last = maximum(load(cells, source + height - lanes), carried)
        diagonal = shift_in(last, tile.top[column, H] - base)
        column_peaks = shift_in(zero, max(tile.top[column, PEAK] - base, 0))
        bottom[column, H] = base + _cell(scratch, source, height, rows - 1)
        if scheme.mode == LOCAL:
            empty = (tile.row + tile.column + column + 1) * scheme.extend - base
            floor = add(first_slants, splat(cells, max(empty, -height * scheme.extend)))
            highest = zero  # slanted as the row in hand is
            for at in range(0, height, lanes):
                left = maximum(load(cells, source + at), carried)
                row_peaks = maximum(load(peaks, at), left)
                paired = add(diagonal, load(profile, gains + at))
                gapped = subtract(maximum(row_peaks, column_peaks), opening)
                store(cells, destination + at, maximum(maximum(paired, floor), gapped))
                store(peaks, at, row_peaks)
                column_peaks, diagonal = maximum(column_peaks, paired), left
                highest, floor = maximum(add(highest, extension), paired), add(floor, extension)
            score = largest_lane(subtract(highest, last_slants)) - empty
            if score > best:
                best, best_column = score, tile.column + column + 1
        else:
            for at in range(0, height, lanes):
                left = maximum(load(cells, source + at), carried)
                row_peaks = maximum(load(peaks, at), left)
                paired = add(diagonal, load(profile, gains + at))
                gapped = subtract(maximum(row_peaks, column_peaks), opening)
                store(cells, destination + at, maximum(paired, gapped))
                store(peaks, at, row_peaks)
                column_peaks, diagonal = maximum(column_peaks, paired), left
        column_peaks = _running_maximum(column_peaks, lanes)
        bottom[column, PEAK] = base + last_lane(column_peaks)
        carried = subtract(shift_up(column_peaks, 1), opening)
        store(cells, destination + height, carried)
        source = destination
    for row in range(rows):
        h = _cell(scratch, source, height, row)
        right[row, H] = base + h
        right[row, PEAK] = base + max(peaks[np.uint64(scratch.places[row])], h)
    return best, best_column


@helper
def walk(scheme: Scheme, scratch: Scratch, tile: Region, cursor: Int64s, moves: Bytes) -> None:
    """Follow the tie rule back from the cursor until it leaves a kept tile, or is FINISHED."""
    height, base = _height(scratch, tile), _base(scheme, tile)
    stride = height + lane_count(scratch.cells)
    row, column = cursor[ROW] - tile.row, cursor[COLUMN] - tile.column
    h, state, count = cursor[SCORE] - base, cursor[STATE], cursor[MOVES]
    if state == SEEKING_END:
        # The cursor's H is slanted for its own row, which may lie below the best cell.
        lowest, row, state = row, 1, PAIR
        h -= (lowest - 1) * scheme.extend
        while row < lowest and _cell(scratch, column * stride, height, row - 1) != h:
            row, h = row + 1, h + scheme.extend
        cursor[END_ROW] = tile.row + row
    while row > 0 and column > 0:
        if state != PAIR and _cell(scratch, column * stride, height, row - 1) == h:
            state = PAIR
        if state == PAIR:
            slant = (tile.row + row + tile.column + column) * scheme.extend
            if scheme.mode == LOCAL and base + h == slant:
                state = FINISHED
                break
            diagonal = tile.top[column - 1, H] - base
            if row > 1:
                diagonal = _cell(scratch, (column - 1) * stride, height, row - 2)
            if h == diagonal + scheme.gains[tile.target[column - 1], tile.query[row - 1]]:
                h = diagonal
            else:
                # A gap along the row passes only through cells that score h or more.
                opener, found = column, h
                while opener > 0:
                    opener -= 1
                    found = _cell(scratch, opener * stride, height, row - 1)
                    if not h <= found < h + scheme.open:
                        break
                else:
                    found = tile.left[row - 1, PEAK] - base
                h += scheme.open
                state = QUERY_GAP if found == h else TARGET_GAP
        moves[count] = state
        count += 1
        row -= state != QUERY_GAP
        column -= state != TARGET_GAP
    cursor[ROW], cursor[COLUMN] = tile.row + row, tile.column + column
    cursor[SCORE], cursor[STATE], cursor[MOVES] = base + h, state, count
