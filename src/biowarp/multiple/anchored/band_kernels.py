"""The best path through a band, an antidiagonal at a time.

A profile comes as `terms`: one row for each cost below, then one row of floats for each letter.
Column c is at place c + 1, and there is padding behind. The first profile runs forwards and the
second backwards, so that a vector of cells reads both in order. Exchanging the two then gives the
mirrored problem, whose scores are those of the paths' other halves.

A match scores the logarithm of its columns' dot product. A gap over some columns costs the lesser
of `gap_open` plus their EXTEND, and BEFORE of the lowest plus AFTER of the highest. A gap at either
end of the path costs END_GAP.
"""

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.vectors import (
    VECTOR_BYTES,
    Vector,
    add,
    as_bits,
    as_floats,
    bits_right,
    first_lane,
    load,
    maximum,
    minimum,
    splat,
    store,
    subtract,
)
from biowarp.multiple.anchored.profile import BOTH, FIRST, SECOND

EXTEND, BEFORE, AFTER, LETTERS = range(4)
LANES = VECTOR_BYTES // 4

UNITS_PER_BIT = 32
LOG_SHIFT, LOG_OF_ONE = 18, 127 * UNITS_PER_BIT - 2
"""A float's bits, shifted, less this are its logarithm to within a tenth of a bit."""
END_GAP = 2 * UNITS_PER_BIT
IMPOSSIBLE = -(1 << 29)

MASKS = np.repeat(np.array([-IMPOSSIBLE, IMPOSSIBLE], np.int32), LANES)
SHORT, LONG, RIVAL, STATES = range(4)
"""What a sweep keeps for each column of one profile: the open gaps in the other, and the score of
its best match."""


@helper
def _match_scores(first: Int32s, place: int, second: Int32s, other_place: int) -> Vector:
    odds = as_floats(splat(first, 0))
    for row in range(LETTERS, len(first)):
        shares = as_floats(load(first, row * first.shape[1] + place))
        odds = odds + shares * as_floats(load(second, row * second.shape[1] + other_place))
    scores: Vector = subtract(bits_right(as_bits(odds), LOG_SHIFT), splat(first, LOG_OF_ONE))
    return scores


@helper
def _gap_scores(
    origin: Vector,
    terms: Int32s,
    place: int,
    opening: int,
    closing: int,
    gap_open: Vector,
    states: Int32s,
    at: int,
) -> Vector:
    """Skip the columns at `place`, in the gaps that `states` holds `at`."""
    stride, long_at = terms.shape[1], LONG * states.shape[1] + at
    short = maximum(load(states, at), subtract(origin, gap_open))
    short = subtract(short, load(terms, EXTEND * stride + place))
    long = maximum(load(states, long_at), subtract(origin, load(terms, opening + place)))
    store(states, at, short)
    store(states, long_at, long)
    scores: Vector = maximum(short, subtract(long, load(terms, closing + place)))
    return scores


@kernel
def sweep(
    first: Int32s,
    second: Int32s,
    second_width: int,
    gap_open: int,
    masks: Int32s,
    lows: Int64s,
    sizes: Int64s,
    starts: Int64s,
    scores: Int32s,
    other_starts: Int64s,
    other_scores: Int32s,
    first_states: Int32s,
    second_states: Int32s,
) -> None:
    """Write each antidiagonal's scores from its place in `starts`, between two IMPOSSIBLE ones.

    With the `other_scores` of the mirrored problem, find the RIVAL scores too.
    """
    floor, opens = splat(scores, IMPOSSIBLE), splat(scores, gap_open)
    before, after = BEFORE * first.shape[1], AFTER * first.shape[1]
    other_before, other_after = BEFORE * second.shape[1], AFTER * second.shape[1]
    for antidiagonal in range(len(lows)):
        low, size, start = lows[antidiagonal], sizes[antidiagonal], starts[antidiagonal]
        last = starts[antidiagonal - 1] - lows[antidiagonal - 1]
        before_last = starts[antidiagonal - 2] - lows[antidiagonal - 2]
        for lane in range(0, size if antidiagonal > 1 else 0, LANES):
            row = low + lane
            place = second_width - antidiagonal + row + 1
            inside = load(masks, max(LANES + lane - size, 0))
            match = add(
                load(scores, before_last + row - 1), _match_scores(first, row, second, place)
            )
            # Lanes beyond the band would spoil rows that enter it later; their columns have left.
            above = load(scores, last + row - 1)
            left = maximum(minimum(load(scores, last + row), inside), floor)
            down = _gap_scores(above, first, row, before, after, opens, second_states, place)
            across = _gap_scores(
                left, second, place, other_after, other_before, opens, first_states, row
            )
            store(scores, start + lane, maximum(match, maximum(down, across)))
            if len(other_starts):
                rest = load(other_scores, other_starts[len(lows) - 1 - antidiagonal] + lane)
                whole = minimum(add(match, rest), inside)
                at = RIVAL * first_states.shape[1] + row
                store(first_states, at, maximum(load(first_states, at), whole))
                at = RIVAL * second_states.shape[1] + place
                store(second_states, at, maximum(load(second_states, at), whole))
        scores[start - 1] = scores[start + size] = IMPOSSIBLE
        if low == 0:
            scores[start] = -END_GAP
        if low + size > antidiagonal:
            scores[start + size - 1] = -END_GAP if antidiagonal else 0


@kernel
def trace(
    first: Int32s,
    second: Int32s,
    second_width: int,
    gap_open: int,
    lows: Int64s,
    sizes: Int64s,
    starts: Int64s,
    scores: Int32s,
    steps: Bytes,
    cramped: Bytes,
) -> int:
    """The best path's score. Its steps go to the antidiagonals that they reach.

    Gaps lie as far left as they can. The cells that its matches start from become IMPOSSIBLE, which
    leaves the mirrored sweep only their rivals. Where it meets the band's edge, `cramped` is set.
    """
    final = len(lows) - 1
    first_width = final - second_width
    best, row, column = scores[starts[final]], first_width, second_width
    for antidiagonal in range(final - 1, min(first_width, second_width) - 1, -1):
        for lane in (0, sizes[antidiagonal] - 1):
            at = lows[antidiagonal] + lane
            score = scores[starts[antidiagonal] + lane] - END_GAP
            if score > best and (at == first_width or antidiagonal - at == second_width):
                best, row, column = score, at, antidiagonal - at
    for antidiagonal in range(row + column + 1, final + 1):
        steps[antidiagonal] = FIRST if row < first_width else SECOND
    score = scores[starts[row + column] + row - lows[row + column]]
    while row and column:
        antidiagonal, place = row + column, second_width - column + 1
        lane = row - lows[antidiagonal]
        if (lane == 0 or lane == sizes[antidiagonal] - 1) and row < first_width and place > 1:
            cramped[antidiagonal] = 1
        origin = starts[antidiagonal - 2] + row - 1 - lows[antidiagonal - 2]
        if scores[origin] + first_lane(_match_scores(first, row, second, place)) == score:
            steps[antidiagonal], score, scores[origin] = BOTH, scores[origin], IMPOSSIBLE
            row, column = row - 1, column - 1
            continue
        # Only scores are kept, so look for the nearest cell from which a gap gives this one.
        length, step, down, across = 0, 0, gap_open, gap_open
        while not step:
            length += 1
            start, size = starts[antidiagonal - length], sizes[antidiagonal - length]
            lane = row - lows[antidiagonal - length]
            if 0 <= lane - length < size:
                down += first[EXTEND, row - length + 1]
                cost = min(down, first[BEFORE, row - length + 1] + first[AFTER, row])
                if scores[start + lane - length] - cost == score:
                    step, score, row = FIRST, score + cost, row - length
            if not step and lane < size:
                across += second[EXTEND, place + length - 1]
                cost = min(across, second[AFTER, place + length - 1] + second[BEFORE, place])
                if scores[start + lane] - cost == score:
                    step, score, column = SECOND, score + cost, column - length
        for reached in range(row + column + 1, antidiagonal + 1):
            steps[reached] = step
    for antidiagonal in range(1, row + column + 1):
        steps[antidiagonal] = FIRST if row else SECOND
    return int(best)
