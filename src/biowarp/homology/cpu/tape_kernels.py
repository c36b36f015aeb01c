"""Queries against a tape, one stretch of it in each byte lane.

The passes are those of scan_kernels.py, and the recurrence is that of tape_bound.py. A cell is
stored as zero + score + (row + column + 2) x extend, with the column counted within the tile and
the row within a band. The floor applies in even rows and columns, and the peak is watched in even
rows and odd columns.
"""

from typing import Any, NamedTuple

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


class Frame(NamedTuple):
    """A TapeBound in bytes."""

    tables: Int8s  # for fill_profile
    ramp: Int8s  # a vector of k x extend for each k
    floors: Int8s  # the lowest peak at that slant
    zero: int
    band: int
    gap_open: int
    doubt: int
    certain: int  # a peak this high is marked unchecked, since a neighbour may have wrapped around
    shares_peaks: bool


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
def _match(diagonal: Vector, score: Vector, watched: bool) -> Vector:
    """A watched cell may wrap around, but only beside a peak that is marked unchecked.

    The others saturate, which is slower on some processors.
    """
    match: Vector = add(diagonal, score) if watched else add_saturated(diagonal, score)
    return match


@helper
def _band(
    letters: Bytes,
    frame: Frame,
    profile: Int8s,
    edge: Int8s,
    diagonal: Any,
    peaks: Any,
    watched: bool,
    shares_peaks: bool,
) -> Vector:
    """Advance the tile's registers by an even number of rows. Gives the highest watched peak.

    With `shares_peaks`, a gap that comes down the second of two columns may end in the first. That
    saves a fifth of the operations, and a quarter of the registers.
    """
    opening = splat(edge, frame.gap_open)
    best: Vector = splat(edge, _LOWEST)
    for even_row in range(0, len(letters), 2):
        for odd in range(2):
            row = even_row + odd
            scores, at = letters[np.uint64(row)] * PROFILE_ROW, 2 * row * LANES
            h, peak = load(edge, at), load(edge, at + LANES)
            for column in range(0, TILE, 2):
                slant = (row + column + 2) * LANES
                first = _match(diagonal[column], load(profile, scores), watched)
                second = _match(diagonal[column + 1], load(profile, scores + LANES), watched)
                entering = maximum(first, peaks[column + 1 if shares_peaks else column])
                if not odd:
                    entering = maximum(entering, load(frame.floors, slant))
                peak = maximum(peak, entering)
                gapped = subtract(peak, opening)
                diagonal[column], diagonal[column + 1] = h, maximum(first, gapped)
                if shares_peaks:
                    peak = maximum(peak, second)
                else:
                    peaks[column], peak = peak, maximum(peak, maximum(second, peaks[column + 1]))
                    gapped = subtract(peak, opening)
                h, peaks[column + 1] = maximum(second, gapped), peak
                if watched and not odd:
                    best = maximum(best, subtract(peak, load(frame.ramp, slant + LANES)))
                scores += 2 * LANES
            store(edge, at, h)
            store(edge, at + LANES, subtract(peak, load(frame.ramp, TILE * LANES)))
    return best


@helper
def _pass(
    query: Bytes,
    top: int,
    unwatched_rows: int,
    frame: Frame,
    profile: Int8s,
    edge: Int8s,
    bests: Int8s,
) -> Vector:
    """The highest watched peak; `bests` takes that of each band. `top` is the row above."""
    ramp = frame.ramp
    best: Vector = splat(edge, _LOWEST)
    diagonal, peaks = registers(edge, TILE), registers(edge, TILE)
    for column in range(TILE):
        # The profile expects the first column's neighbour in the frame of the tile before.
        diagonal[column] = add(splat(edge, top), load(ramp, (column if column else TILE) * LANES))
        peaks[column] = add(splat(edge, top), load(ramp, (column + 1) * LANES))
    first_row = at = 0
    while first_row < len(query):
        letters, rest = query[first_row : first_row + frame.band], edge[2 * first_row * LANES :]
        if first_row < unwatched_rows:
            in_band = _band(letters, frame, profile, rest, diagonal, peaks, False, False)
        elif frame.shares_peaks:
            in_band = _band(letters, frame, profile, rest, diagonal, peaks, True, True)
        else:
            in_band = _band(letters, frame, profile, rest, diagonal, peaks, True, False)
        store(bests, at, in_band)
        best, band_slant = maximum(best, in_band), load(ramp, frame.band * LANES)
        for column in range(TILE):
            diagonal[column] = subtract(diagonal[column], band_slant)
            peaks[column] = subtract(peaks[column], band_slant)
        first_row, at = first_row + frame.band, at + LANES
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
    frame: Frame,
    block: Bytes,
    profile: Int8s,
    edge: Int8s,
    bests: Int8s,
    marked: Bytes,
    suspects: Int64s,
) -> int:
    """Watch LANES stretches from `start` on, and set marked[query, segment counted from there].

    Gives the number of `suspects` filled with a query, a band and the last column of a tile. When
    they are full, the rest are marked.

    Queries have an even length. With `unwatched_rows`, a multiple of the band, they are entered
    from above as well. `stretch` and `lead_in` are multiples of TILE.
    """
    for query in range(len(offsets) - 1):
        entry = splat(edge, frame.zero + entries[query])
        for row in range(offsets[query + 1] - offsets[query]):
            at, slant = 2 * (offsets[query] + row) * LANES, (row % frame.band + 1) * LANES
            store(edge, at, add(entry, load(frame.ramp, slant + TILE * LANES)))
            store(edge, at + LANES, add(entry, load(frame.ramp, slant)))
    count = 0
    for tile in range(-lead_in, stretch, TILE):
        in_block = (tile + lead_in) % BLOCK_COLUMNS
        if in_block == 0:
            _interleave(tape, start + tile, stretch, block)
        fill_profile(profile, frame.tables, letters, block, in_block * LANES)
        for query in range(len(offsets) - 1):
            rows = queries[offsets[query] : offsets[query + 1]]
            own_edge = edge[2 * offsets[query] * LANES :]
            top = frame.zero + (entries[query] if unwatched_rows else 0)
            unwatched = len(rows) if tile < 0 else unwatched_rows
            best = _pass(rows, top, unwatched, frame, profile, own_edge, bests)
            threshold = frame.zero + thresholds[query]
            if tile < 0 or largest_lane(best) < threshold:
                continue
            bands, certain = (
                -(-len(rows) // frame.band),
                min(threshold + frame.doubt, frame.certain),
            )
            store(bests, bands * LANES, best)
            for lane in range(LANES):
                highest, column = bests[bands * LANES + lane], lane * stretch + tile + TILE - 1
                if highest < threshold or marked[query, column // SEGMENT]:
                    continue
                if highest >= certain or count + bands > len(suspects):
                    marked[query, column // SEGMENT] = 1
                    continue
                for band in range(unwatched_rows // frame.band, bands):
                    if bests[band * LANES + lane] >= threshold:
                        suspects[count, 0], suspects[count, 1] = query, band
                        suspects[count, 2] = start + column
                        count += 1
    return count
