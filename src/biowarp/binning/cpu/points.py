"""Turn profiles into points, pool them, and find their nearest centres."""

import math

import numpy as np

from biowarp.binning.layout import (
    COMPOSITION_SIZE,
    COMPOSITION_WEIGHT,
    DEPTH_WEIGHT,
    MATRIX_BITS,
    MOST_COORDINATE,
    NAT,
    PROFILE_SIZE,
    ROOT_BITS,
)
from biowarp.compute.arrays import Int16s, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import (
    atomic_add,
    item,
    leading_zeros,
    on_stack,
    quotient,
    shift_right,
)

_NO_COST = 1 << 30


@helper
def _log(value: int) -> int:
    """In NATs, within 0.006 of the truth. A parabola bends the line between powers of two."""
    zeros = leading_zeros(value)
    fraction = shift_right(value << zeros, 47) & 0xFFFF
    fraction += (fraction * (0x10000 - fraction) * 355) >> 26
    return (((63 - zeros) << 16) + fraction) * 45426 >> 22


@kernel
def compose_points(
    start: int, stop: int, profiles: Int32s, matrix: Int32s, compositions: Int16s
) -> None:
    """For profiles. Multiplies the square roots of their frequencies by `matrix`."""
    roots = on_stack(PROFILE_SIZE)
    for row in range(start, stop):
        total = 1
        for column in range(PROFILE_SIZE):
            total += item(profiles, row * PROFILE_SIZE + column)
        for column in range(PROFILE_SIZE):
            count = item(profiles, row * PROFILE_SIZE + column)
            roots[column] = int(math.sqrt(quotient(count << 2 * ROOT_BITS, total)))
        for axis in range(COMPOSITION_SIZE):
            value = 1 << MATRIX_BITS - 1
            for column in range(PROFILE_SIZE):
                value += int(np.int32(roots[column])) * item(matrix, axis * PROFILE_SIZE + column)
            value = max(-MOST_COORDINATE, min(value >> MATRIX_BITS, MOST_COORDINATE))
            compositions[row * COMPOSITION_SIZE + axis] = value


@kernel
def rank_profiles(start: int, stop: int, rows: Int16s, width: int, ranked: Int16s) -> None:
    """For the entries of rows that start with a profile. Ties go by column."""
    for entry in range(start, stop):
        column = entry - quotient(entry, width) * width
        if column < PROFILE_SIZE:
            own, rank = np.int32(item(rows, entry) << 8 | column), np.int32(0)
            for other in range(PROFILE_SIZE):
                rank = np.int32(
                    rank + (np.int32(item(rows, entry - column + other) << 8 | other) < own)
                )
            ranked[entry] = rank


@kernel
def pool_points(
    start: int, stop: int, rows: Int16s, width: int, weights: Int64s, labels: Int64s, sums: Int64s
) -> None:
    """For rows. Adds each, weighted, to the sums of its label."""
    for row in range(start, stop):
        weight, target = item(weights, row), item(labels, row) * width
        for column in range(width):
            atomic_add(sums, target + column, weight * item(rows, row * width + column))


@helper
def _distance(points: Int16s, own: int, centres: Int16s, other: int, footrule: int) -> int:
    """Squared. The narrow types let the loops use the widest vectors."""
    total = np.int32(0)
    if footrule:
        for column in range(PROFILE_SIZE):
            apart = np.int16(item(points, own + column) - item(centres, other + column))
            total = np.int32(total + abs(apart))
        return int(total) * int(total)
    for column in range(COMPOSITION_SIZE):
        apart = np.int16(item(points, own + column) - item(centres, other + column))
        total = np.int32(total + apart * apart)
    return int(total)


@kernel
def find_nearest(
    start: int,
    stop: int,
    points: Int16s,
    noise: Int64s,
    centres: Int16s,
    centre_noise: Int64s,
    centre_count: int,
    width: int,
    footrule: int,
    found: Int32s,
) -> None:
    """For points. Gives each the best centre, the next, the margin and the best's cost of depth."""
    depth_column = PROFILE_SIZE if footrule else COMPOSITION_SIZE
    for point in range(start, stop):
        best = second = best_depth_cost = 0
        best_cost = second_cost = _NO_COST
        for centre in range(centre_count):
            own, other = point * width, centre * width
            apart = item(points, own + depth_column) - item(centres, other + depth_column)
            expected = item(noise, 3 * point + 1) + item(centre_noise, 3 * centre + 1)
            misfit = quotient(apart * apart * NAT, expected)
            if width > depth_column + 1:
                squares = 0
                for column in range(depth_column + 1, width):
                    apart = item(points, own + column) - item(centres, other + column)
                    squares += apart * apart
                expected = item(noise, 3 * point + 2) + item(centre_noise, 3 * centre + 2)
                misfit += quotient(squares * NAT, expected)
            depth_cost = DEPTH_WEIGHT * (_log(7 * NAT + misfit) - _log(7 * NAT))
            expected = item(noise, 3 * point) + item(centre_noise, 3 * centre)
            distance = _distance(points, own, centres, other, footrule)
            cost = (
                COMPOSITION_WEIGHT * (_log(3 * distance + expected) - _log(expected)) + depth_cost
            )
            if cost < best_cost:
                second, second_cost = best, best_cost
                best, best_cost, best_depth_cost = centre, cost, depth_cost
            elif cost < second_cost:
                second, second_cost = centre, cost
        found[4 * point], found[4 * point + 1] = best, second
        found[4 * point + 2], found[4 * point + 3] = second_cost - best_cost, best_depth_cost
