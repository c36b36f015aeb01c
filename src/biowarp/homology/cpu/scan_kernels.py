"""One query against many targets, one target in each byte lane (Rognes 2011).

A block holds LANES targets column by column: residue j of every target, then residue j + 1. A pass
down the query covers a tile of TILE columns, whose state stays in registers; only the last column
goes to memory. In the recurrences h is a cell's best score, and e and f its best that ends in a
gap along the target and along the query.

No gap is opened from e, which keeps the chain of dependent instructions along a row short. That
loses no score: two adjacent gaps cost the same in either order, and e can still follow f.
"""

import os

from biowarp.compute.arrays import Bytes, Int8s, Int32s, Int64s
from biowarp.compute.jit import INSTRUCTION_SET, helper, kernel
from biowarp.compute.vectors import (
    TABLE_SIZE,
    VECTOR_BYTES,
    add,
    add_saturated,
    load,
    look_up,
    maximum,
    registers,
    splat,
    store,
    subtract,
    subtract_saturated,
)
from biowarp.sequences import alphabet

LANES = VECTOR_BYTES
TILE = int(
    os.environ.get("TILE", 8 if INSTRUCTION_SET.registers >= 32 else 6)
)  # a column takes two registers
PADDING = alphabet.SIZE
"""The code that fills a lane after its target's end. It must not score above zero."""

PROFILE_ROW = TILE * LANES
PROFILE_SIZE = alphabet.SIZE * PROFILE_ROW
EXACT_ZERO = -128
"""The exact scan's zero. Saturation at this end of a signed byte gives local alignment's floor."""


@kernel
def interleave(
    residues: Bytes, offsets: Int64s, order: Int32s, block_starts: Int64s, blocks: Bytes
) -> None:
    """Lay out the targets in `order`, LANES to a block."""
    for block in range(len(block_starts) - 1):
        for at in range(block_starts[block], block_starts[block + 1]):
            blocks[at] = PADDING
        for lane in range(min(LANES, len(order) - block * LANES)):
            target = order[block * LANES + lane]
            at = block_starts[block] + lane
            for source in range(offsets[target], offsets[target + 1]):
                blocks[at] = residues[source]
                at += LANES


@helper
def _fill_profile(
    profile: Bytes | Int8s, tables: Bytes | Int8s, letters: Bytes, blocks: Bytes, tile: int
) -> None:
    """Score each letter of the query against the tile's columns.

    `tables` holds a row of scores for each letter, and then the same again for the first column.
    """
    for column in range(TILE):
        residues = load(blocks, tile + column * LANES)
        first_table = alphabet.SIZE * TABLE_SIZE if column == 0 else 0
        for letter in letters:
            scores = look_up(tables, first_table + letter * TABLE_SIZE, residues)
            store(profile, letter * PROFILE_ROW + column * LANES, scores)


@kernel
def scan_exactly(
    query: Bytes,
    letters: Bytes,
    blocks: Bytes,
    block_starts: Int64s,
    tables: Int8s,
    first_gap: int,
    next_gap: int,
    profile: Int8s,
    edge: Int8s,
    results: Int8s,
) -> None:
    """Write each target's score + EXACT_ZERO, saturated. `edge` holds two vectors a query row."""
    zero, opening, extension = (
        splat(edge, EXACT_ZERO),
        splat(edge, first_gap),
        splat(edge, next_gap),
    )
    diagonal, f = registers(edge, TILE), registers(edge, TILE)
    for block in range(len(block_starts) - 1):
        for row in range(2 * len(query)):
            store(edge, row * LANES, zero)
        best = zero
        for tile in range(block_starts[block], block_starts[block + 1], TILE * LANES):
            _fill_profile(profile, tables, letters, blocks, tile)
            for column in range(TILE):
                diagonal[column] = f[column] = zero
            for row in range(len(query)):
                scores, at = query[row] * PROFILE_ROW, 2 * row * LANES
                h, e = load(edge, at), load(edge, at + LANES)
                for column in range(TILE):
                    match = add_saturated(diagonal[column], load(profile, scores + column * LANES))
                    diagonal[column] = h
                    without_e = maximum(match, f[column])
                    h, best = maximum(without_e, e), maximum(best, without_e)
                    opened = subtract_saturated(without_e, opening)
                    e = maximum(subtract_saturated(e, extension), opened)
                    f[column] = maximum(subtract_saturated(f[column], extension), opened)
                store(edge, at, h)
                store(edge, at + LANES, e)
        store(results, block * LANES, best)


@kernel
def scan_for_bounds(
    query: Bytes,
    letters: Bytes,
    blocks: Bytes,
    block_starts: Int64s,
    tables: Bytes,
    gap_open: int,
    floors: Bytes,
    profile: Bytes,
    edge: Bytes,
    results: Bytes,
) -> None:
    """Write a number for each target that, plus a margin, is at least its score.

    This takes four operations a cell instead of nine; docs/architecture.md derives it.

    - A cell is stored as score + bias + (row + column) x extend, with the column counted within
      the tile and the row within a band. In this slanted frame, extending a gap changes nothing.
    - A gap may turn corners. So e and f merge into `peak`, the largest match above and to the left.
    - Two columns share one peak.
    - The floor at zero and the running maximum are applied to the peak, once a tile row.

    floors[r] is a vector of the lowest peak on entering row r of a band, and floors[r + TILE] is
    the same score on leaving it. `tables` include the frame's step from the diagonal neighbour.
    Adds wrap around, but only after `results` has a number that the caller takes for an overflow.
    """
    band = len(floors) // LANES - TILE
    zero, opening = splat(edge, 0), splat(edge, gap_open)
    band_slant = subtract(load(floors, band * LANES), load(floors, 0))
    top = subtract(subtract(load(floors, (band - 1) * LANES), band_slant), opening)
    diagonal, peaks_above = registers(edge, TILE), registers(edge, TILE)
    for block in range(len(block_starts) - 1):
        for first_row in range(0, len(query), band):
            for row in range(first_row, min(first_row + band, len(query))):
                left = subtract(load(floors, (row - first_row) * LANES), opening)
                store(edge, 2 * row * LANES, left)
                store(edge, (2 * row + 1) * LANES, zero)
        best = zero
        for tile in range(block_starts[block], block_starts[block + 1], TILE * LANES):
            _fill_profile(profile, tables, letters, blocks, tile)
            for column in range(TILE):
                diagonal[column], peaks_above[column] = top, zero
            for first_row in range(0, len(query), band):
                rows = query[first_row : first_row + band]
                for row in range(len(rows)):
                    scores, at = rows[row] * PROFILE_ROW, 2 * (first_row + row) * LANES
                    h = load(edge, at)
                    peak = add(load(edge, at + LANES), load(floors, row * LANES))
                    for column in range(0, TILE, 2):
                        first = add(diagonal[column], load(profile, scores))
                        second = add(diagonal[column + 1], load(profile, scores + LANES))
                        peak = maximum(peak, maximum(maximum(first, second), peaks_above[column]))
                        gapped = subtract(peak, opening)
                        diagonal[column], diagonal[column + 1] = h, maximum(first, gapped)
                        h, peaks_above[column] = maximum(second, gapped), peak
                        scores += 2 * LANES
                    above_floor = subtract_saturated(peak, load(floors, (row + TILE) * LANES))
                    best = maximum(best, above_floor)
                    store(edge, at, h)
                    store(edge, at + LANES, above_floor)
                for column in range(TILE):
                    diagonal[column] = subtract(diagonal[column], band_slant)
                    peaks_above[column] = subtract(peaks_above[column], band_slant)
        store(results, block * LANES, best)
