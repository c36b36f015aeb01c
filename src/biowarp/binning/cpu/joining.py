"""A union-find with a size guard, in rounds whose result does not depend on any order.

In a round every small group chooses its best edge (`choices`), hooks itself to the group at the
other end, and then `labels` are flattened. Large groups choose nothing, so two never join.
"""

from biowarp.binning.cpu.seeds import LOW_HALF
from biowarp.binning.layout import DEPTH_UNIT, MOST_COUNT, SET_ASIDE, SPAN_UNIT
from biowarp.compute.arrays import Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import (
    atomic_add,
    atomic_max,
    item,
    prefetch,
    quotient,
    shift_right,
)

AHEAD = 16


@helper
def depth_of(mass: int) -> int:
    """In DEPTH_UNITs."""
    return quotient(shift_right(mass, 32) * (SPAN_UNIT * DEPTH_UNIT), max(mass & LOW_HALF, 1))


@helper
def within_reach(depth: int, higher: int) -> bool:
    """Whether chance could raise `depth` so far: by a third, and by four counts more."""
    return 3 * higher <= 4 * depth + 12 * DEPTH_UNIT


@helper
def offer(
    first: int, second: int, strength: int, masses: Int64s, large: int, choices: Int64s
) -> None:
    """Ties go by first ^ second, which both ends see alike, so no cycle is longer than two."""
    choice = strength << 32 | (first ^ second)
    for group in (first, second):
        if item(masses, group) & LOW_HALF < large and choice > item(choices, group):
            atomic_max(choices, group, choice)


@kernel
def weigh_pieces(start: int, stop: int, masses: Int64s, labels: Int32s) -> None:
    """Turns seed sums into masses, and makes each piece a group or sets it aside.

    Where counts have stopped the span is unknown. It is taken as 0, so that copies of one read
    never pass for a genome.
    """
    for piece in range(start, stop):
        shared, counts = masses[piece] >> 32, masses[piece] & LOW_HALF
        labels[piece] = piece if shared else SET_ASIDE
        if shared:
            span = max(quotient(shared * shared * SPAN_UNIT, counts), 1)
            masses[piece] = shared << 32 | (span if 2 * counts < shared * MOST_COUNT else 0)


@kernel
def offer_overlaps(
    start: int,
    stop: int,
    overlaps: Int64s,
    least_score: int,
    most_depth: int,
    labels: Int32s,
    masses: Int64s,
    large: int,
    choices: Int64s,
) -> None:
    """For the sides of pieces. An overlap that can never join anything again is erased."""
    for side in range(start, stop):
        if side + 2 * AHEAD < stop:
            prefetch(labels, item(overlaps, side + 2 * AHEAD) & LOW_HALF)
            soon = item(overlaps, side + AHEAD)
            if soon:
                for group in (item(labels, (side + AHEAD) >> 1), item(labels, soon & LOW_HALF)):
                    prefetch(masses, group)
                    prefetch(choices, group)
        score = item(overlaps, side) >> 32
        if score < least_score:
            continue
        first, second = item(labels, side >> 1), item(labels, item(overlaps, side) & LOW_HALF)
        if first == second:
            overlaps[side] = 0
            continue
        one, other = item(masses, first), item(masses, second)
        if min(one & LOW_HALF, other & LOW_HALF) >= large:
            overlaps[side] = 0
            continue
        one, other = depth_of(one), depth_of(other)
        if max(one, other) <= most_depth and within_reach(min(one, other), max(one, other)):
            offer(first, second, score, masses, large, choices)


@kernel
def hook_groups(start: int, stop: int, choices: Int64s, labels: Int32s, hooked: Int64s) -> None:
    """For pieces. Of two groups that chose each other, the lower stays a root."""
    count = 0
    for group in range(start, stop):
        if group + AHEAD < stop:
            prefetch(choices, (group + AHEAD) ^ (item(choices, group + AHEAD) & LOW_HALF))
        choice = item(choices, group)
        if choice:
            chosen = group ^ (choice & LOW_HALF)
            if chosen < group or item(choices, chosen) != choice:
                labels[group] = chosen
                count += 1
    atomic_add(hooked, 0, count)


@kernel
def flatten_groups(start: int, stop: int, choices: Int64s, labels: Int32s, masses: Int64s) -> None:
    """For pieces. A label that another thread is rewriting leads to the same root either way."""
    for piece in range(start, stop):
        if piece + AHEAD < stop:
            prefetch(labels, item(labels, piece + AHEAD))
        root = item(labels, piece)
        if root == SET_ASIDE:
            continue
        while item(labels, root) != root:
            root = item(labels, root)
        labels[piece] = root
        if item(choices, piece):
            choices[piece] = 0
            if root != piece:
                atomic_add(masses, root, item(masses, piece))


@kernel
def list_groups(
    start: int, stop: int, labels: Int32s, masses: Int64s, listed: Int64s, count: Int64s
) -> None:
    """For pieces. Appends each root and its mass, in any order."""
    roots = 0
    for piece in range(start, stop):
        roots += item(labels, piece) == piece
    row = atomic_add(count, 0, roots)
    for piece in range(start, stop):
        if item(labels, piece) == piece:
            listed[2 * row], listed[2 * row + 1] = piece, masses[piece]
            row += 1


@kernel
def number_roots(start: int, stop: int, roots: Int64s, numbers: Int64s) -> None:
    for number in range(start, stop):
        numbers[roots[number]] = number


@kernel
def renumber_labels(start: int, stop: int, numbers: Int64s, labels: Int32s) -> None:
    for piece in range(start, stop):
        root = item(labels, piece)
        if root != SET_ASIDE:
            labels[piece] = item(numbers, root)
