"""Forward and backward sums on the CPU; `arithmetic` explains them.

Floats are stored as their bits, in int32 arrays. A border has BORDER numbers for each row: what one
panel hands to the next. A trace has TRACE vectors for each step of a panel's forward pass.
"""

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
TRACE = 2 * STRIP + 1

_CELL, _SHORT, _LONG, _EXPONENT = range(BORDER)
_ODDS, _TRACED_EXPONENT = PANEL, 2 * PANEL  # after the matches
_EXTEND, _LONG_WEIGHT, _TURN, _DIVIDEND, _THRESHOLD = range(5)
_EVEN_ODDS = BIAS * UNITS_PER_BIT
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
def _score(height: int, rows: Int32s, columns: Int32s, trace: Int32s) -> None:
    """Put a panel's odds into its trace."""
    stride = height + 2 * LANES
    scores = registers(rows, STRIP)
    for step in range(height + LANES):
        place = height + LANES - 1 - step
        for column in range(STRIP):
            scores[column] = splat(rows, _EVEN_ODDS)
        for word in range(WORDS):
            of_rows = load(rows, word * stride + place)
            for column in range(STRIP):
                product = dot_halves(of_rows, load(columns, word * PANEL + column * LANES))
                scores[column] = add(scores[column], product)
        # Outside the sequence gap_open is 0, and so become the odds; inside, its bits are higher.
        highest = minimum(
            load(rows, WORDS * stride + place), splat(rows, _EVEN_ODDS + HIGHEST_SCORE)
        )
        for column in range(STRIP):
            score = minimum(
                maximum(scores[column], splat(rows, _EVEN_ODDS + LOWEST_SCORE)), highest
            )
            store(
                trace, step * TRACE * LANES + _ODDS + column * LANES, bits_left(score, SCORE_SHIFT)
            )


@helper
def _forward(
    height: int,
    rows: Int32s,
    columns: Int32s,
    constants: Int32s,
    left: Int32s,
    right: Int32s,
    trace: Int32s,
) -> None:
    extend = as_floats(splat(rows, constants[_EXTEND]))
    long = as_floats(splat(rows, constants[_LONG_WEIGHT]))
    turn = as_floats(splat(rows, constants[_TURN]))
    zero = splat(rows, 0)
    cells, shorts, longs = registers(rows, STRIP), registers(rows, STRIP), registers(rows, STRIP)
    # What each lane hands on, as it stands above the first row.
    out_short, out_long, out_exponent = splat(rows, NEGLIGIBLE), splat(rows, UNIT), zero
    out_cell = as_bits(long * as_floats(out_long))
    corner, exponent = out_cell, zero
    for column in range(STRIP):
        cells[column], shorts[column], longs[column] = out_cell, zero, zero
    for step in range(height + LANES):
        source, traced = min(step, height) * BORDER, step * TRACE * LANES
        diagonal, corner = corner, shift_in(out_cell, left[source + _CELL])
        short = as_floats(shift_in(out_short, left[source + _SHORT]))
        across = as_floats(shift_in(out_long, left[source + _LONG]))
        before, exponent = exponent, shift_in(out_exponent, left[source + _EXPONENT])
        scale = as_floats(
            bits_left(add(subtract(before, exponent), splat(rows, BIAS)), MANTISSA_BITS)
        )
        row_opens = as_floats(load(rows, WORDS * (height + 2 * LANES) + height + LANES - 1 - step))
        store(trace, traced + _TRACED_EXPONENT, exponent)
        for column in range(STRIP):
            place = column * LANES
            opens = row_opens * as_floats(load(columns, WORDS * PANEL + place))
            match = as_floats(load(trace, traced + _ODDS + place)) * (as_floats(diagonal) * scale)
            store(trace, traced + place, as_bits(match))
            short_down, down = as_floats(shorts[column]) * scale, as_floats(longs[column]) * scale
            diagonal, entering = cells[column], match * opens
            cells[column] = as_bits(match + ((short_down + short) + long * (down + across)))
            shorts[column] = as_bits(entering + extend * short_down)
            longs[column] = as_bits(down + entering)
            short = entering + extend * short
            across = across + (entering + turn * down)
        growth = subtract(bits_right(as_bits(across), MANTISSA_BITS), splat(rows, UNIT_EXPONENT))
        growth = maximum(growth, zero)
        excess = bits_left(growth, MANTISSA_BITS)
        out_cell = maximum(subtract(cells[STRIP - 1], excess), zero)
        out_short = maximum(subtract(as_bits(short), excess), splat(rows, NEGLIGIBLE))
        out_long, out_exponent = subtract(as_bits(across), excess), add(exponent, growth)
        target = max(step - (LANES - 1), 0) * BORDER
        right[target + _CELL], right[target + _SHORT] = last_lane(out_cell), last_lane(out_short)
        right[target + _LONG] = last_lane(out_long)
        right[target + _EXPONENT] = last_lane(out_exponent)


@helper
def _backward(
    height: int,
    rows: Int32s,
    columns: Int32s,
    constants: Int32s,
    border: Int32s,
    trace: Int32s,
    origin: int,
    matches: Int64s,
    count: int,
) -> int:
    """Add the panel's likely matches, last first. `origin` is the match of its first cell."""
    extend = as_floats(splat(rows, constants[_EXTEND]))
    long = as_floats(splat(rows, constants[_LONG_WEIGHT]))
    turn = as_floats(splat(rows, constants[_TURN]))
    threshold, zero = constants[_THRESHOLD], splat(rows, 0)
    cells, shorts, longs = registers(rows, STRIP), registers(rows, STRIP), registers(rows, STRIP)
    # What each lane hands on, as it stands below the last row.
    out_cell, out_short = zero, splat(rows, NEGLIGIBLE)
    out_long = splat(rows, border[height * BORDER + _LONG])
    out_exponent = splat(rows, border[height * BORDER + _EXPONENT])
    corner, exponent = zero, out_exponent
    for column in range(STRIP):
        cells[column], shorts[column], longs[column] = zero, zero, zero
    for step in range(height + LANES - 2, -1, -1):
        source, traced = max(step - (LANES - 1), 0) * BORDER, step * TRACE * LANES
        diagonal, corner = corner, shift_down_in(out_cell, border[source + _CELL])
        short = as_floats(shift_down_in(out_short, border[source + _SHORT]))
        across = as_floats(shift_down_in(out_long, border[source + _LONG]))
        before, exponent = exponent, shift_down_in(out_exponent, border[source + _EXPONENT])
        scale = as_floats(
            bits_left(add(subtract(before, exponent), splat(rows, BIAS)), MANTISSA_BITS)
        )
        row_opens = as_floats(load(rows, WORDS * (height + 2 * LANES) + height + LANES - 1 - step))
        best = zero
        for column in range(STRIP - 1, -1, -1):
            place = column * LANES
            opens = row_opens * as_floats(load(columns, WORDS * PANEL + place))
            short_down, down = as_floats(shorts[column]) * scale, as_floats(longs[column]) * scale
            entering, diagonal = as_floats(diagonal) * scale, cells[column]
            rest = entering + opens * ((short_down + short) + long * (down + across))
            cells[column] = as_bits(as_floats(load(trace, traced + _ODDS + place)) * rest)
            shorts[column] = as_bits(entering + extend * short_down)
            longs[column] = as_bits(down + entering)
            short = entering + extend * short
            across = across + (entering + turn * down)
            product = as_bits(as_floats(load(trace, traced + place)) * rest)
            store(columns, place, product)  # the scores are done with this space
            best = maximum(best, product)
        growth = subtract(bits_right(as_bits(across), MANTISSA_BITS), splat(rows, UNIT_EXPONENT))
        excess = bits_left(growth, MANTISSA_BITS)
        out_cell = maximum(subtract(cells[0], excess), zero)
        out_short = maximum(subtract(as_bits(short), excess), splat(rows, NEGLIGIBLE))
        out_long, out_exponent = subtract(as_bits(across), excess), add(exponent, growth)
        target = min(step, height) * BORDER  # below the last row nothing changes
        border[target + _CELL], border[target + _SHORT] = (
            first_lane(out_cell),
            first_lane(out_short),
        )
        border[target + _LONG] = first_lane(out_long)
        border[target + _EXPONENT] = first_lane(out_exponent)

        shift = add(load(trace, traced + _TRACED_EXPONENT), exponent)
        shift = bits_left(maximum(shift, splat(rows, _LOWEST_SHIFT)), MANTISSA_BITS)
        likely = lanes_at_least(add(best, shift), splat(rows, threshold))
        store(columns, PANEL, shift)
        while likely and count + STRIP <= len(matches):
            lane = lowest_bit(likely)
            likely &= likely - 1
            strip = origin + (step - lane << 32) + (lane * STRIP << WEIGHT_BITS)
            for column in range(STRIP - 1, -1, -1):
                bits = columns[column * LANES + lane] + columns[PANEL + lane]
                weight = np.int32(max(bits, _QUARTER)).view(np.float32) + np.float32(0.5)
                packed = strip + (column << WEIGHT_BITS) + min(np.int64(weight), CERTAIN)
                matches[np.uint64(count)] = packed
                inside = columns[WORDS * PANEL + column * LANES + lane] != 0
                count += (bits >= threshold) & inside & (0 <= step - lane < height)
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
    offsets: Int64s,
    firsts: Int64s,
    seconds: Int64s,
    floats: NDArray[np.float32],
    constants: Int32s,
    most_per_residue: int,
    rows: Int32s,
    columns: Int32s,
    borders: Int32s,
    traces: Int32s,
    matches: Int64s,
) -> tuple[int, int]:
    """Do pairs while `matches` is sure to hold them. Returns the numbers of pairs and of matches.

    `floats` and `constants` are the same bytes. A pair whose traces do not fit keeps only the last,
    and makes each other one again from its border.
    """
    count = 0
    for pair in range(len(firsts)):
        top, start, stop = offsets[firsts[pair]], offsets[seconds[pair]], offsets[seconds[pair] + 1]
        height = offsets[firsts[pair] + 1] - top
        if count + min(height, stop - start) * most_per_residue + STRIP > len(matches):
            return pair, count
        if pair == 0 or firsts[pair] != firsts[pair - 1]:
            _lay_out_rows(vectors, top, height, rows)
        panels = (stop - start + PANEL - 1) // PANEL
        border_size, trace_size = (height + 1) * BORDER, (height + LANES) * TRACE * LANES
        dropped = 0 if panels * trace_size <= len(traces) else panels - 1
        last_border, total_place = borders[panels * border_size :], height * BORDER + _LONG
        edge = np.float32(floats[_LONG_WEIGHT] * np.int32(UNIT).view(np.float32)).view(np.int32)
        _fill_border(borders, height, edge, UNIT, 0)
        borders[total_place] = 0
        first_match = count
        for visit in range(2 * panels):
            panel = min(visit, 2 * panels - 1 - visit)
            trace = traces[max(panel - dropped, 0) * trace_size :]
            needs_trace = visit < panels or panel < dropped
            _lay_out_columns(
                duals, start + panel * PANEL, stop, SITE if needs_trace else 1, columns
            )
            if needs_trace:
                left, right = borders[panel * border_size :], borders[(panel + 1) * border_size :]
                _score(height, rows, columns, trace)
                _forward(height, rows, columns, constants, left, right, trace)
            if visit == panels:  # start from the total's inverse, so that products are weights
                total = np.int32(last_border[total_place]).view(np.float32)
                inverse = np.float32(floats[_DIVIDEND] / total).view(np.int32)
                growth = (inverse >> MANTISSA_BITS) - UNIT_EXPONENT
                exponent = growth - last_border[height * BORDER + _EXPONENT]
                _fill_border(last_border, height, 0, inverse - (growth << MANTISSA_BITS), exponent)
            if visit >= panels:
                origin = (top << 32) + (start + panel * PANEL << WEIGHT_BITS)
                count = _backward(
                    height, rows, columns, constants, last_border, trace, origin, matches, count
                )
        for low in range(first_match, (first_match + count) // 2):
            high = first_match + count - 1 - low
            matches[low], matches[high] = matches[high], matches[low]
    return len(firsts), count
