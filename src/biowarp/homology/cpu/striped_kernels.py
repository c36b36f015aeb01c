"""One query against one target, with the query striped across the lanes (Farrar 2007).

Row i of the query lies in lane i // segments of vector i % segments. A gap that runs from one lane
into the next is not chased: a prefix scan finds the score that it carries into each lane, and the
next column applies that while it reads this one. The work is thus the same for any gap costs.

A column's state is a vector of h and one of e for each segment, then the vector of carried gaps.
The lanes are those of the state array, 16 or 32 bits wide. They saturate at their maximum.

A box is a part of a matrix, given as the start and stop of its rows in an array of queries, and
those of its columns in an array of targets.
"""

from typing import NamedTuple

from biowarp.compute.arrays import Bytes, Int32s, Int64s, Integers
from biowarp.compute.jit import helper, kernel
from biowarp.compute.vectors import (
    Vector,
    add_saturated,
    lane_count,
    largest_lane,
    load,
    maximum,
    shift_up,
    splat,
    store,
    subtract_to_zero,
)
from biowarp.sequences import alphabet

_COLUMNS_BETWEEN_CHECKS = 256


class Striping(NamedTuple):
    """A scoring scheme in one width of lanes, with room for the profile of a query."""

    matrix: Int32s
    costs: tuple[int, int, int]  # the first gap, the next gap, and the lanes' maximum
    letters: Bytes  # those that the targets hold
    rows: Bytes
    profile: Integers


@helper
def fill_profile(striping: Striping, query: Bytes) -> int:
    """For each target letter, its scores against the query in striped order. Returns the size."""
    lanes = lane_count(striping.profile)
    segments = (len(query) + lanes - 1) // lanes
    rows = striping.rows[: segments * lanes]
    for lane in range(lanes):
        for segment in range(segments):
            rows[segment * lanes + lane] = query[min(lane * segments + segment, len(query) - 1)]
    for letter in striping.letters:
        scores = striping.profile[letter * len(rows) :]
        for at in range(len(rows)):
            scores[at] = striping.matrix[rows[at], letter]
        for row in range(len(query), len(rows)):
            scores[row % segments * lanes + row // segments] = -1
    return alphabet.SIZE * len(rows)


@helper
def starts_other_rows(boxes: Int64s, box: int) -> bool:
    """Whether this box needs another profile than the one before it."""
    return box == 0 or boxes[box, 0] != boxes[box - 1, 0] or boxes[box, 1] != boxes[box - 1, 1]


@helper
def segment_count(profile: Integers) -> int:
    segments: int = len(profile) // (alphabet.SIZE * lane_count(profile))
    return segments


@helper
def state_size(profile: Integers) -> int:
    size: int = (2 * segment_count(profile) + 1) * lane_count(profile)
    return size


@helper
def advance_lanes(
    profile: Integers,
    columns: Bytes,
    costs: tuple[int, int, int],
    states: Integers,
    source: int,
    destination: int,
) -> Vector:
    """Take the state at `source` through one or more columns, and return each lane's best score.

    The result goes to `destination`, which may be `source`.
    """
    first_gap, next_gap, limit = costs
    lanes, segments = lane_count(states), segment_count(profile)
    opening, extension = splat(states, min(first_gap, limit)), splat(states, min(next_gap, limit))
    to_last_segment = splat(states, min((segments - 1) * next_gap, limit))
    across_lane = splat(states, min(segments * next_gap, limit))
    zero = splat(states, 0)
    best: Vector = zero
    carried = load(states, source + 2 * segments * lanes)
    for residue in columns:
        scores = residue * segments * lanes
        last = load(states, source + 2 * (segments - 1) * lanes)
        diagonal = shift_up(maximum(last, subtract_to_zero(carried, to_last_segment)), 1)
        f = zero
        for at in range(0, segments * lanes, lanes):
            left = maximum(load(states, source + 2 * at), carried)
            carried = subtract_to_zero(carried, extension)
            e = subtract_to_zero(load(states, source + 2 * at + lanes), extension)
            e = maximum(e, subtract_to_zero(left, opening))
            h = maximum(add_saturated(diagonal, load(profile, scores + at)), e)
            best = maximum(best, h)
            store(states, destination + 2 * at, maximum(h, f))
            store(states, destination + 2 * at + lanes, e)
            f = maximum(subtract_to_zero(f, extension), subtract_to_zero(h, opening))
            diagonal = left
        carried, cost = shift_up(f, 1), across_lane
        carried = maximum(carried, subtract_to_zero(shift_up(carried, 1), cost))
        cost = add_saturated(cost, cost)
        carried = maximum(carried, subtract_to_zero(shift_up(carried, 2), cost))
        if lanes > 4:
            cost = add_saturated(cost, cost)
            carried = maximum(carried, subtract_to_zero(shift_up(carried, 4), cost))
        if lanes > 8:
            cost = add_saturated(cost, cost)
            carried = maximum(carried, subtract_to_zero(shift_up(carried, 8), cost))
        if lanes > 16:
            cost = add_saturated(cost, cost)
            carried = maximum(carried, subtract_to_zero(shift_up(carried, 16), cost))
        source = destination
    store(states, destination + 2 * segments * lanes, carried)
    return best


@helper
def advance(
    profile: Integers,
    columns: Bytes,
    costs: tuple[int, int, int],
    states: Integers,
    source: int,
    destination: int,
) -> int:
    """The same, with the best score of all."""
    score: int = largest_lane(advance_lanes(profile, columns, costs, states, source, destination))
    return score


@helper
def stored_h(states: Integers, state: int, segments: int, row: int, next_gap: int) -> int:
    """A cell's best score, with the carried gap applied."""
    lanes = lane_count(states)
    lane, segment = row // segments, row % segments
    carried = states[state + 2 * segments * lanes + lane] - segment * next_gap
    h: int = max(states[state + 2 * segment * lanes + lane] + 0, carried)
    return h


@helper
def stored_e(states: Integers, state: int, segments: int, row: int) -> int:
    """A cell's best score that ends in a gap along the target."""
    e: int = states[state + (2 * (row % segments) + 1) * lane_count(states) + row // segments] + 0
    return e


@kernel
def score_boxes(
    striping: Striping,
    queries: Bytes,
    targets: Bytes,
    boxes: Int64s,
    state: Integers,
    scores: Int32s,
    stops: Int64s,
) -> None:
    """Lower each box's score, given as an upper bound, to its best, or to the lanes' maximum.

    `stops` gets a column before which the box first has that score.
    """
    profile, limit = striping.profile, striping.costs[2]
    for box in range(len(boxes)):
        if starts_other_rows(boxes, box):
            query = queries[boxes[box, 0] : boxes[box, 1]]
            profile = striping.profile[: fill_profile(striping, query)]
        for at in range(state_size(profile)):
            state[at] = 0
        best, start, end = 0, boxes[box, 2], boxes[box, 3]
        stops[box] = end
        while start < end and best < min(scores[box], limit):
            columns = targets[start : min(start + _COLUMNS_BETWEEN_CHECKS, end)]
            reached = advance(profile, columns, striping.costs, state, 0, 0)
            start += len(columns)
            if reached > best:
                best, stops[box] = reached, start
        scores[box] = best
