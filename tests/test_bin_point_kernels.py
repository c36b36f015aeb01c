"""The kernels of binning that work on points, on each device, against plain references."""

import math

import bin_reference as reference
import numpy as np
import pytest
from bin_kernel_calls import put, run

from biowarp.binning import layout
from biowarp.binning.layout import (
    COMPOSITION_SIZE,
    NAT,
    PROFILE_SIZE,
)


def test_a_composition_is_the_matrix_times_the_roots_of_frequencies(machine):
    draw = np.random.default_rng(0)
    profiles = draw.integers(10 ** draw.integers(7, size=(70, 1)), size=(70, PROFILE_SIZE))
    matrix = draw.integers(-9000, 9000, (COMPOSITION_SIZE, PROFILE_SIZE))
    found = machine.zeros(70 * COMPOSITION_SIZE, np.int16)
    inputs = put(machine, profiles, np.int32), put(machine, matrix, np.int32)
    run(machine, "compose_points", 70, *inputs, found)
    roots = [
        [math.isqrt(count * 4**layout.ROOT_BITS // (sum(row) + 1)) for count in row]
        for row in profiles.tolist()
    ]
    expected = np.floor(np.array(roots) @ matrix.T / 2**layout.MATRIX_BITS + 0.5).ravel()
    most = layout.MOST_COORDINATE
    assert expected.min() < -most < most < expected.max()
    np.testing.assert_array_equal(machine.get(found), expected.clip(-most, most))


@pytest.mark.parametrize("highest", [3, 1 << 15])
def test_ranks_break_ties_by_column_and_leave_the_depths(machine, highest):
    rows = np.random.default_rng(0).integers(highest, size=(20, PROFILE_SIZE + 3))
    given, ranked = put(machine, rows, np.int16), put(machine, rows, np.int16)
    run(machine, "rank_profiles", rows.size, given, rows.shape[1], ranked)
    assert machine.get(ranked).reshape(rows.shape).tolist() == [
        reference.ranks(row[:PROFILE_SIZE]) + row[PROFILE_SIZE:] for row in rows.tolist()
    ]


def test_pooling_sums_each_labels_weighted_rows(machine):
    draw, width = np.random.default_rng(0), COMPOSITION_SIZE + 3
    rows = draw.integers(-(1 << 15), 1 << 15, (600, width))
    weights, labels = draw.integers(1 << 24, size=600), draw.integers(5, size=600)
    sums, given = machine.zeros(5 * width, np.int64), put(machine, rows, np.int16)
    run(machine, "pool_points", 600, given, width, machine.put(weights), machine.put(labels), sums)
    expected = [weights[labels == label] @ rows[labels == label] for label in range(5)]
    np.testing.assert_array_equal(machine.get(sums).reshape(5, width), expected)


def nearest(machine, points, centres, footrule):
    """For each point: the best centre, the next, the margin and the best's cost of depth."""
    found = machine.zeros(4 * len(points), np.int32)
    arrays = []
    for rows in points, centres:
        arrays += put(machine, rows, np.int16), put(machine, [[500] * 3] * len(rows))
    sizes = len(centres), len(centres[0]), int(footrule)
    run(machine, "find_nearest", len(points), *arrays, *sizes, found)
    return machine.get(found).reshape(-1, 4).tolist()


@pytest.mark.parametrize("centre_count", [2, 37, 130])
@pytest.mark.parametrize("footrule", [True, False], ids=["footrule", "squares"])
def test_the_two_nearest_centres_are_found(machine, footrule, centre_count):
    draw, most = np.random.default_rng(0), layout.MOST_COORDINATE
    if footrule:
        rows = np.array([draw.permutation(PROFILE_SIZE) for _ in range(300 + centre_count)])
    else:
        rows = draw.integers(-most, most + 1, (300 + centre_count, COMPOSITION_SIZE))
        rows[0], rows[-1] = most, -most
    points, centres = np.split(np.pad(rows, ((0, 0), (0, 1)), constant_values=3000), [300])
    for point, found in zip(points, nearest(machine, points, centres, footrule), strict=True):
        best, second, margin, depth_cost = found
        apart = np.abs(centres - point)
        squares = apart.sum(axis=1) ** 2 if footrule else (apart**2).sum(axis=1)
        assert best != second
        # Costs are rounded logarithms, so near ties may go either way.
        assert squares[[best, second]] == pytest.approx(np.sort(squares)[:2], rel=2 / NAT)
        log_ratio = margin / NAT / layout.COMPOSITION_WEIGHT
        assert log_ratio == pytest.approx(math.log(squares[second] / squares[best]), abs=0.013)
        assert depth_cost == 0


@pytest.mark.parametrize("size", [PROFILE_SIZE, COMPOSITION_SIZE], ids=["footrule", "squares"])
def test_depths_and_shares_decide_between_like_compositions(machine, size):
    def rows(*ends):
        return [[*range(size), *end] for end in ends]

    centres = rows((2000, 900, 1800), (3000, 900, 1800), (3000, 1800, 900), (3000, 1800, 900))
    points = rows((2100, 900, 1800), (3000, 900, 1800), (3000, 1700, 1000))
    found = nearest(machine, points, centres, size == PROFILE_SIZE)
    assert [(best, second, margin > 0, cost > 0) for best, second, margin, cost in found] == [
        (0, 1, True, True),
        (1, 0, True, False),
        (2, 3, False, True),
    ]
