"""Queries against a tape, one stretch of it in each byte lane.

The passes are those of scan_kernels.py, and the recurrence is that of tape_bound.py. A cell is
stored as zero + score + (row + column + 2) x extend, with the column counted within the tile and
the row within a band. `ramp` holds a vector of k x extend for each k, and `floors` the lowest peak
at that slant.
"""

from typing import Any

import numpy as np

from biowarp.compute.arrays import Bytes, Int8s, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.vectors import (
    Vector,
    add,
    add_saturated,
    largest_lane,
    load,
    maximum,
    registers,
    splat,
    store,
    subtract,
)
from biowarp.homology.cpu.scan_kernels import LANES, PADDING, PROFILE_ROW, TILE, fill_profile
from biowarp.homology.scanning import SEGMENT

BLOCK_COLUMNS = 16 * TILE
"""The tape is interleaved this many columns at a time, so that no copy of it is kept."""

_LOWEST = -128


@helper
def _interleave(tape: Bytes, first: int, stretch: int, block: Bytes) -> None:
    """Lane k takes the columns from first + k x stretch on."""
    for lane in range(LANES):
        start = first + lane * stretch
        if start >= 0 and start + BLOCK_COLUMNS <= len(tape):
            columns = tape[start:]
            for column in range(BLOCK_COLUMNS):
                block[column * LANES + lane] = columns[column]
        else:
            for column in range(BLOCK_COLUMNS):
                inside = 0 <= start + column < len(tape)
                block[column * LANES + lane] = tape[start + column] if inside else PADDING


@helper
def _band(
    letters: Bytes,
    watched: bool,
    opening: Vector,
    ramp: Int8s,
    floors: Int8s,
    profile: Int8s,
    edge: Int8s,
    diagonal: Any,
    peaks: Any,
    best: Vector,
) -> Vector:
    """Advance the tile's registers by an even number of rows, and raise `best` if `watched`.

    Watched cells may wrap around, but only beside a peak that is above every threshold. The others
    saturate, which is slower on some processors.
    """
    for even_row in range(0, len(letters), 2):
        for odd in range(2):
            row = even_row + odd
            scores, at = letters[np.uint64(row)] * PROFILE_ROW, 2 * row * LANES
            h, peak = load(edge, at), load(edge, at + LANES)
            for column in range(TILE):
                score, slant = load(profile, scores + column * LANES), (row + column + 2) * LANES
                if watched:
                    match = add(diagonal[column], score)
                else:
                    match = add_saturated(diagonal[column], score)
                if odd and column % 2:
                    peaks[column] = maximum(peaks[column], load(floors, slant))
                peaks[column] = peak = maximum(peak, maximum(match, peaks[column]))
                diagonal[column], h = h, maximum(match, subtract(peak, opening))
                if watched and not (odd or column % 2):
                    best = maximum(best, subtract(peak, load(ramp, slant)))
            store(edge, at, h)
            store(edge, at + LANES, subtract(peak, load(ramp, TILE * LANES)))
    return best


@helper
def _pass(
    query: Bytes,
    top: int,
    unwatched_rows: int,
    band: int,
    gap_open: int,
    ramp: Int8s,
    floors: Int8s,
    profile: Int8s,
    edge: Int8s,
) -> Vector:
    """The highest watched peak, without its slant. `top` is h in the row above the query."""
    opening, best = splat(edge, gap_open), splat(edge, _LOWEST)
    diagonal, peaks = registers(edge, TILE), registers(edge, TILE)
    for column in range(TILE):
        # The profile expects the first column's neighbour in the frame of the tile before.
        diagonal[column] = add(splat(edge, top), load(ramp, (column if column else TILE) * LANES))
        above = add(splat(edge, top), load(ramp, (column + 1) * LANES))
        peaks[column] = maximum(above, load(floors, (column + 1) * LANES))
    first_row = 0
    while first_row < len(query):
        letters, rest = query[first_row : first_row + band], edge[2 * first_row * LANES :]
        if first_row < unwatched_rows:
            _band(letters, False, opening, ramp, floors, profile, rest, diagonal, peaks, best)
        else:
            best = _band(letters, True, opening, ramp, floors, profile, rest, diagonal, peaks, best)
        for column in range(TILE):
            diagonal[column] = subtract(diagonal[column], load(ramp, band * LANES))
            peaks[column] = subtract(peaks[column], load(ramp, band * LANES))
        first_row += band
    return best


@kernel
def scan_tape(
    queries: Bytes,
    offsets: Int64s,
    entries: Int32s,
    thresholds: Int32s,
    unwatched_rows: int,
    letters: Bytes,
    tape: Bytes,
    start: int,
    stretch: int,
    lead_in: int,
    tables: Int8s,
    zero: int,
    band: int,
    gap_open: int,
    ramp: Int8s,
    floors: Int8s,
    block: Bytes,
    profile: Int8s,
    edge: Int8s,
    marked: Bytes,
) -> None:
    """Watch LANES stretches from `start` on, and set marked[query, segment counted from there].

    Queries have an even length. With `unwatched_rows`, a multiple of `band`, they are entered from
    above as well. `stretch` and `lead_in` are multiples of TILE. `edge` has one spare vector.
    """
    spare = 2 * len(queries) * LANES
    for query in range(len(offsets) - 1):
        entry = splat(edge, zero + entries[query])
        for row in range(offsets[query + 1] - offsets[query]):
            at, slant = 2 * (offsets[query] + row) * LANES, (row % band + 1) * LANES
            store(edge, at, add(entry, load(ramp, slant + TILE * LANES)))
            store(edge, at + LANES, add(entry, load(ramp, slant)))
    for tile in range(-lead_in, stretch, TILE):
        in_block = (tile + lead_in) % BLOCK_COLUMNS
        if in_block == 0:
            _interleave(tape, start + tile, stretch, block)
        fill_profile(profile, tables, letters, block, in_block * LANES)
        for query in range(len(offsets) - 1):
            rows = queries[offsets[query] : offsets[query + 1]]
            own_edge = edge[2 * offsets[query] * LANES :]
            top = zero + (entries[query] if unwatched_rows else 0)
            unwatched = len(rows) if tile < 0 else unwatched_rows
            best = _pass(rows, top, unwatched, band, gap_open, ramp, floors, profile, own_edge)
            threshold = zero + thresholds[query]
            if tile >= 0 and largest_lane(best) >= threshold:
                store(edge, spare, best)
                for lane in range(LANES):
                    if edge[spare + lane] >= threshold:
                        marked[query, (lane * stretch + tile + TILE - 1) // SEGMENT] = 1
