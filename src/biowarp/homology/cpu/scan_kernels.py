"""One query against many targets, one target in each byte lane (Rognes 2011).

A block holds LANES targets column by column: residue j of every target, then residue j + 1. A pass
down the query covers a tile of TILE columns, whose state stays in registers; only the last column
goes to memory. In the recurrences h is a cell's best score, and e and f its best that ends in a
gap along the target and along the query.
"""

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
import os

LANES = VECTOR_BYTES
TILE = int(
    os.environ.get("TILE", 8 if INSTRUCTION_SET.registers >= 32 else 5)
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
                    h = maximum(maximum(match, f[column]), e)
                    best = maximum(best, h)
                    opened = subtract_saturated(h, opening)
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

    A cell is stored as score + bias + (row + column) x extend, with the column counted within the
    tile and the row within a band. In that slanted frame extending a gap changes nothing, so a
    cell takes six operations instead of nine. The floor at zero and the running maximum are applied
    once a tile row, to e, which has then seen every cell of the row. Each errs upward only.

    floors[r] is a vector of e's floor on entering row r of a band, and floors[r + TILE] the same
    score on leaving it. `tables` include the frame's step from the diagonal neighbour. Adds wrap
    around, but only after `results` has recorded a number that the caller treats as an overflow.
    """
    band = len(floors) // LANES - TILE
    zero, opening = splat(edge, 0), splat(edge, gap_open)
    band_slant = subtract(load(floors, band * LANES), load(floors, 0))
    top = subtract(load(floors, (band - 1) * LANES), band_slant)
    diagonal, f = registers(edge, TILE), registers(edge, TILE)
    for block in range(len(block_starts) - 1):
        for first_row in range(0, len(query), band):
            for row in range(first_row, min(first_row + band, len(query))):
                store(edge, 2 * row * LANES, load(floors, (row - first_row) * LANES))
                store(edge, (2 * row + 1) * LANES, zero)
        best = zero
        for tile in range(block_starts[block], block_starts[block + 1], TILE * LANES):
            _fill_profile(profile, tables, letters, blocks, tile)
            for column in range(TILE):
                diagonal[column], f[column] = top, zero
            for first_row in range(0, len(query), band):
                rows = query[first_row : first_row + band]
                for row in range(len(rows)):
                    scores, at = rows[row] * PROFILE_ROW, 2 * (first_row + row) * LANES
                    h = load(edge, at)
                    e = add(load(edge, at + LANES), load(floors, row * LANES))
                    for column in range(TILE):
                        match = add(diagonal[column], load(profile, scores + column * LANES))
                        diagonal[column] = h
                        h = maximum(maximum(match, f[column]), e)
                        opened = subtract(h, opening)
                        e = maximum(e, opened)
                        f[column] = maximum(f[column], opened)
                    above_floor = subtract_saturated(e, load(floors, (row + TILE) * LANES))
                    best = maximum(best, above_floor)
                    store(edge, at, h)
                    store(edge, at + LANES, above_floor)
                for column in range(TILE):
                    diagonal[column] = subtract(diagonal[column], band_slant)
                    f[column] = subtract(f[column], band_slant)
        store(results, block * LANES, best)
