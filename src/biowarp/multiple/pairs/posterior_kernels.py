"""Forward and backward sums on the CPU; `arithmetic` explains them.

Floats are stored as their bits, in int32 arrays. A border has BORDER numbers for each row: what one
panel hands to the next. A trace has TRACE vectors for each step of a panel's forward pass.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.vectors import (
    VECTOR_BYTES,
    add,
    as_bits,
    as_floats,
    bits_left,
    bits_right,
    dot_halves,
    first_lane,
    lanes_at_least,
    last_lane,
    load,
    lowest_bit,
    maximum,
    minimum,
    registers,
    shift_down_in,
    shift_in,
    splat,
    store,
    subtract,
)
from biowarp.multiple.library import CERTAIN, WEIGHT_BITS
from biowarp.multiple.pairs.arithmetic import (
    BIAS,
    MANTISSA_BITS,
    MATCH_BITS,
    NEGLIGIBLE,
    SCORE_SHIFT,
    STRIP,
    UNIT,
    UNIT_EXPONENT,
)
from biowarp.multiple.pairs.steps import DIMENSIONS, HIGHEST_SCORE, LOWEST_SCORE, UNITS_PER_BIT

LANES = VECTOR_BYTES // 4
PANEL = LANES * STRIP
WORDS = DIMENSIONS // 2
"""A site is this many pairs of 16-bit numbers, and then its gap_open."""
SITE = WORDS + 1
BORDER = 4
TRACE = STRIP + 1
STRIPS = 5 * PANEL + LANES
"""The size of the strips' state. It is too large for registers, and spills would be unaligned."""

_CELL, _SHORT, _LONG, _EXPONENT = range(BORDER)
_CELLS, _SHORTS, _LONGS, _ODDS, _PRODUCTS, _SHIFTS = range(0, STRIPS, PANEL)
_OPENS = WORDS * PANEL
_TRACED_EXPONENT = PANEL  # after the cells' words
_EXTEND, _LONG_WEIGHT, _TURN, _DIVIDEND, _THRESHOLD = range(5)
_EVEN_ODDS = BIAS * UNITS_PER_BIT
_LOWEST_ODDS = _EVEN_ODDS + LOWEST_SCORE << SCORE_SHIFT
_DROPPED_BITS, _SCORE_BITS = 31 - MATCH_BITS, 32 - MATCH_BITS
_ODDS_TO_WORD = MATCH_BITS - SCORE_SHIFT
_QUARTER = (BIAS - 2) << MANTISSA_BITS
_LOWEST_SHIFT = -255


@helper
def _lay_out_rows(sites: Int32s, first: int, height: int, rows: Int32s) -> None:
    """Each word's values backwards between zeros, so that one load gives every lane its row."""
    stride = height + 2 * LANES
    for place in range(SITE * stride):
        rows[place] = 0
    for row in range(height):
        for word in range(SITE):
            rows[word * stride + height + LANES - 1 - row] = sites[(first + row) * SITE + word]


@helper
def _lay_out_columns(sites: Int32s, first: int, stop: int, words: int, columns: Int32s) -> None:
    """The last `words` of each site, by word, place in the strip and lane; then zeros."""
    for column in range(PANEL):
        place = np.uint64(column % STRIP * LANES + column // STRIP)
        site, inside = np.uint64(min(first + column, stop - 1) * SITE), first + column < stop
        for word in range(SITE - words, SITE):
            columns[place + np.uint64(word * PANEL)] = sites[site + np.uint64(word)] * inside


@helper
def _opens_of_rows(height: int, step: int, rows: Int32s) -> Any:
    return load(rows, WORDS * (height + 2 * LANES) + height + LANES - 1 - step)


@helper
def _score(height: int, step: int, rows: Int32s, columns: Int32s, strips: Int32s) -> None:
    """Give the strips the odds of this step."""
    scores, lowest = registers(rows, STRIP), splat(rows, _EVEN_ODDS + LOWEST_SCORE)
    for column in range(STRIP):
        scores[column] = splat(rows, _EVEN_ODDS)
    for word in range(WORDS):
        of_rows = load(rows, word * (height + 2 * LANES) + height + LANES - 1 - step)
        for column in range(STRIP):
            product = dot_halves(of_rows, load(columns, word * PANEL + column * LANES))
            scores[column] = add(scores[column], product)
    # Outside the sequence gap_open is 0, and so become the odds; inside, its bits are higher.
    highest = minimum(_opens_of_rows(height, step, rows), splat(rows, _EVEN_ODDS + HIGHEST_SCORE))
    for column in range(STRIP):
        odds = bits_left(minimum(maximum(scores[column], lowest), highest), SCORE_SHIFT)
        store(strips, _ODDS + column * LANES, odds)


@helper
def _word_of(odds: Any, match: Any, like: Int32s) -> Any:
    """Odds of 0 are not kept, but the backward pass has no use for them."""
    score = bits_left(subtract(odds, splat(like, _LOWEST_ODDS)), _ODDS_TO_WORD)
    return add(score, bits_right(add(match, splat(like, 1 << _DROPPED_BITS - 1)), _DROPPED_BITS))


@helper
def _odds_and_match(word: Any, like: Int32s) -> tuple[Any, Any]:
    odds = add(bits_left(bits_right(word, MATCH_BITS), SCORE_SHIFT), splat(like, _LOWEST_ODDS))
    return as_floats(odds), as_floats(bits_right(bits_left(word, _SCORE_BITS), 1))


@helper
def _begin_panel(cell: Any, constants: Int32s, strips: Int32s) -> tuple[Any, Any, Any]:
    """Returns extend, long and turn."""
    for place in range(0, PANEL, LANES):
        store(strips, _CELLS + place, cell)
        store(strips, _SHORTS + place, splat(strips, 0))
        store(strips, _LONGS + place, splat(strips, 0))
    return (
        as_floats(splat(strips, constants[_EXTEND])),
        as_floats(splat(strips, constants[_LONG_WEIGHT])),
        as_floats(splat(strips, constants[_TURN])),
    )


@helper
def _scale_between(before: Any, after: Any, like: Int32s) -> Any:
    return as_floats(bits_left(add(subtract(before, after), splat(like, BIAS)), MANTISSA_BITS))


@helper
def _pass_gaps(
    strips: Int32s, place: int, scale: Any, entering: Any, short: Any, across: Any, gaps: Any
) -> tuple[Any, Any, Any]:
    """The weight of the gaps that reach a cell, and the two that go on across from it."""
    extend, long, turn = gaps
    short_down = as_floats(load(strips, _SHORTS + place)) * scale
    down = as_floats(load(strips, _LONGS + place)) * scale
    store(strips, _SHORTS + place, as_bits(entering + extend * short_down))
    store(strips, _LONGS + place, as_bits(down + entering))
    reaching = (short_down + short) + long * (down + across)
    return reaching, entering + extend * short, across + (entering + turn * down)


@helper
def _handover(strips: Int32s, place: int, short: Any, across: Any, exponent: Any) -> Any:
    """What the next strip gets, in the order of a border."""
    growth = subtract(bits_right(as_bits(across), MANTISSA_BITS), splat(strips, UNIT_EXPONENT))
    growth = maximum(growth, splat(strips, 0))
    excess = bits_left(growth, MANTISSA_BITS)
    return (
        maximum(subtract(load(strips, _CELLS + place), excess), splat(strips, 0)),
        maximum(subtract(as_bits(short), excess), splat(strips, NEGLIGIBLE)),
        subtract(as_bits(across), excess),
        add(exponent, growth),
    )


@helper
def _forward(
    height: int,
    rows: Int32s,
    columns: Int32s,
    strips: Int32s,
    constants: Int32s,
    left: Int32s,
    right: Int32s,
    trace: Int32s,
) -> None:
    unit, exponent = splat(rows, UNIT), splat(rows, 0)
    corner = as_bits(as_floats(splat(rows, constants[_LONG_WEIGHT])) * as_floats(unit))
    out = corner, splat(rows, NEGLIGIBLE), unit, exponent  # as above the first row
    gaps = _begin_panel(corner, constants, strips)
    for step in range(height + LANES):
        _score(height, step, rows, columns, strips)
        source, traced = np.uint32(min(step, height)) * BORDER, step * TRACE * LANES
        diagonal, corner = corner, shift_in(out[_CELL], left[source + _CELL])
        short = as_floats(shift_in(out[_SHORT], left[source + _SHORT]))
        across = as_floats(shift_in(out[_LONG], left[source + _LONG]))
        before, exponent = exponent, shift_in(out[_EXPONENT], left[source + _EXPONENT])
        scale = _scale_between(before, exponent, rows)
        row_opens = as_floats(_opens_of_rows(height, step, rows))
        store(trace, traced + _TRACED_EXPONENT, exponent)
        for column in range(STRIP):
            place = column * LANES
            odds = load(strips, _ODDS + place)
            match = as_floats(odds) * (as_floats(diagonal) * scale)
            store(trace, traced + place, _word_of(odds, as_bits(match), trace))
            entering = match * (row_opens * as_floats(load(columns, _OPENS + place)))
            reaching, short, across = _pass_gaps(
                strips, place, scale, entering, short, across, gaps
            )
            diagonal = load(strips, _CELLS + place)
            store(strips, _CELLS + place, as_bits(match + reaching))
        out = _handover(strips, PANEL - LANES, short, across, exponent)
        target = max(step - (LANES - 1), 0) * BORDER
        for field in range(BORDER):
            right[np.uint64(target + field)] = last_lane(out[field])


@helper
def _add_matches(
    columns: Int32s, strips: Int32s, threshold: int, first: int, matches: Int64s, count: int
) -> int:
    """Those of the strip in the arrays' first lane, with no branches."""
    for column in range(STRIP - 1, -1, -1):
        bits = strips[_PRODUCTS + column * LANES] + strips[_SHIFTS]
        weight = np.int32(max(bits, _QUARTER)).view(np.float32) + np.float32(0.5)
        matches[np.uint64(count)] = first + (column << WEIGHT_BITS) + min(int(weight), CERTAIN)
        count += (bits >= threshold) & (columns[_OPENS + column * LANES] != 0)
    return count


@helper
def _backward(
    height: int,
    rows: Int32s,
    columns: Int32s,
    strips: Int32s,
    constants: Int32s,
    border: Int32s,
    trace: Int32s,
    origin: int,
    matches: Int64s,
    count: int,
) -> int:
    """Add the panel's likely matches, last first. `origin` is the match of its first cell."""
    corner, exponent = splat(rows, 0), splat(rows, border[height * BORDER + _EXPONENT])
    start = splat(rows, border[height * BORDER + _LONG])
    out = corner, splat(rows, NEGLIGIBLE), start, exponent  # as below the last row
    gaps, threshold = _begin_panel(corner, constants, strips), constants[_THRESHOLD]
    for step in range(height + LANES - 2, -1, -1):
        source, traced = np.uint32(max(step - (LANES - 1), 0)) * BORDER, step * TRACE * LANES
        diagonal, corner = corner, shift_down_in(out[_CELL], border[source + _CELL])
        short = as_floats(shift_down_in(out[_SHORT], border[source + _SHORT]))
        across = as_floats(shift_down_in(out[_LONG], border[source + _LONG]))
        before, exponent = exponent, shift_down_in(out[_EXPONENT], border[source + _EXPONENT])
        scale = _scale_between(before, exponent, rows)
        row_opens, best = as_floats(_opens_of_rows(height, step, rows)), splat(rows, 0)
        for column in range(STRIP - 1, -1, -1):
            place = column * LANES
            entering, diagonal = as_floats(diagonal) * scale, load(strips, _CELLS + place)
            reaching, short, across = _pass_gaps(
                strips, place, scale, entering, short, across, gaps
            )
            rest = entering + (row_opens * as_floats(load(columns, _OPENS + place))) * reaching
            odds, match = _odds_and_match(load(trace, traced + place), trace)
            product = as_bits(match * rest)
            store(strips, _CELLS + place, as_bits(odds * rest))
            store(strips, _PRODUCTS + place, product)
            best = maximum(best, product)
        out = _handover(strips, 0, short, across, exponent)
        target = min(step, height) * BORDER  # below the last row nothing changes
        for field in range(BORDER):
            border[np.uint64(target + field)] = first_lane(out[field])

        shift = add(load(trace, traced + _TRACED_EXPONENT), exponent)
        shift = bits_left(maximum(shift, splat(rows, _LOWEST_SHIFT)), MANTISSA_BITS)
        store(strips, _SHIFTS, shift)
        likely = lanes_at_least(add(best, shift), splat(rows, threshold))
        while likely and count + STRIP <= len(matches):
            lane = lowest_bit(likely)
            likely &= likely - 1
            first = origin + (step - lane << 32) + (lane * STRIP << WEIGHT_BITS)
            if 0 <= step - lane < height:
                count = _add_matches(
                    columns[lane:], strips[lane:], threshold, first, matches, count
                )
    return count


@helper
def _fill_border(border: Int32s, height: int, cell: int, long: int, exponent: int) -> None:
    for row in range(height + 1):
        border[row * BORDER + _CELL], border[row * BORDER + _SHORT] = cell, NEGLIGIBLE
        border[row * BORDER + _LONG], border[row * BORDER + _EXPONENT] = long, exponent


@kernel
def find_matches(
    vectors: Int32s,
    duals: Int32s,
    facing: Int64s,
    offsets: Int64s,
    firsts: Int64s,
    seconds: Int64s,
    floats: NDArray[np.float32],
    constants: Int32s,
    most_per_residue: int,
    rows: Int32s,
    columns: Int32s,
    strips: Int32s,
    borders: Int32s,
    traces: Int32s,
    matches: Int64s,
) -> tuple[int, int]:
    """Do pairs while `matches` is sure to hold them. Returns the numbers of pairs and of matches.

    `floats` and `constants` are the same bytes. A pair keeps as many of its last panels' traces as
    fit, one at least, and makes the others again from their borders.
    """
    count, laid_out = 0, -1
    for pair in range(len(firsts)):
        top, start, stop = offsets[firsts[pair]], offsets[seconds[pair]], offsets[seconds[pair] + 1]
        height = offsets[firsts[pair] + 1] - top
        if count + min(height, stop - start) * most_per_residue + STRIP > len(matches):
            return pair, count
        if facing[firsts[pair], seconds[pair]] != laid_out:
            laid_out = facing[firsts[pair], seconds[pair]]
            _lay_out_rows(vectors, laid_out, height, rows)
        sites = facing[seconds[pair], firsts[pair]]
        panels = (stop - start + PANEL - 1) // PANEL
        border_size, trace_size = (height + 1) * BORDER, (height + LANES) * TRACE * LANES
        dropped = max(panels - len(traces) // trace_size, 0)
        last_border, total_place = borders[panels * border_size :], height * BORDER + _LONG
        edge = np.float32(floats[_LONG_WEIGHT] * np.int32(UNIT).view(np.float32)).view(np.int32)
        _fill_border(borders, height, int(edge), UNIT, 0)
        borders[total_place] = 0
        first_match = count
        for visit in range(2 * panels):
            panel = min(visit, 2 * panels - 1 - visit)
            trace = traces[max(panel - dropped, 0) * trace_size :]
            needs_trace = visit < panels or panel < dropped
            _lay_out_columns(
                duals,
                sites + panel * PANEL,
                sites + stop - start,
                SITE if needs_trace else 1,
                columns,
            )
            if needs_trace:
                left, right = borders[panel * border_size :], borders[(panel + 1) * border_size :]
                _forward(height, rows, columns, strips, constants, left, right, trace)
            if visit == panels:  # start from the total's inverse, so that products are weights
                total = np.int32(last_border[total_place]).view(np.float32)
                inverse = np.float32(floats[_DIVIDEND] / total).view(np.int32)
                growth = (inverse >> MANTISSA_BITS) - UNIT_EXPONENT
                unit = int(inverse - (growth << MANTISSA_BITS))
                exponent = growth - last_border[height * BORDER + _EXPONENT]
                _fill_border(last_border, height, 0, unit, exponent)
            if visit >= panels:
                origin = (top << 32) + (start + panel * PANEL << WEIGHT_BITS)
                count = _backward(
                    height,
                    rows,
                    columns,
                    strips,
                    constants,
                    last_border,
                    trace,
                    origin,
                    matches,
                    count,
                )
        for low in range(first_match, (first_match + count) // 2):
            high = first_match + count - 1 - low
            matches[low], matches[high] = matches[high], matches[low]
    return len(firsts), count
