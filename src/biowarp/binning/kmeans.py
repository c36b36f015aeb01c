"""More clusters than there are species, for merging to start from."""

import math

import numpy as np

from biowarp.binning import integers
from biowarp.binning.composition import AXIS_SPREAD, STANDARD_SPAN
from biowarp.binning.graph import Pairs
from biowarp.binning.layout import COMPOSITION_SIZE
from biowarp.binning.machine import Machine
from biowarp.binning.points import Points
from biowarp.compute.arrays import Int16s, Int64s

_MOST_CLUSTERS = 512
_POINTS_PER_CLUSTER = 32
_ITERATIONS = 6
_SPLIT_ITERATIONS = 10
_MOST_POINTS_SPLIT = 512
_MIXED_PERCENT = 15


def draws(count: int, seed: int) -> Int64s:
    """Numbers below 2 ** 20. A bit generator's stream stays the same in every NumPy."""
    return (np.random.PCG64(seed).random_raw(count) >> np.uint64(44)).astype(np.int64)


def over_cluster(machine: Machine, points: Points, frequencies: Points, seed: int) -> Int64s:
    """k-means by Spearman's footrule, which needs no fitted axes, and then on the fitted axes.

    The first centres are drawn with a bias to long points, and so is the sample that they train on.
    """
    count = min(len(points), 4 * math.isqrt(len(points)), _MOST_CLUSTERS)
    order = np.argsort((draws(len(points), seed) << 20) // points.spans, kind="stable")
    chosen = order[: count * _POINTS_PER_CLUSTER]
    sample, frequencies = points[chosen], frequencies[chosen]
    ranks = frequencies.ranked(machine)
    centres = ranks[:count]
    for _ in range(_ITERATIONS):
        labels = integers.renumbered(ranks.nearest(machine, centres, exact_centres=True).best)
        centres = frequencies.pooled(machine, labels).ranked(machine)
    for _ in range(_ITERATIONS):
        centres = sample.pooled(machine, labels)
        labels = integers.renumbered(sample.nearest(machine, centres, exact_centres=True).best)
    return integers.renumbered(points.nearest(machine, centres, exact_centres=True).best)


def members_of(labels: Int64s) -> list[Int64s]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels))[:-1])


def balanced(rows: Int16s, centre: Points) -> Int64s:
    """Rows less the centre's, with depth and shares as noisy as one axis of the composition."""
    bases = centre.bases * STANDARD_SPAN // centre.spans + 1
    standard = Points(centre.rows, np.array([STANDARD_SPAN]), bases)
    _, depth_spread, share_spread = integers.root(standard.noise(regional=True)[0])
    offsets: Int64s = rows.astype(np.int64) - centre.rows[0]
    offsets[:, COMPOSITION_SIZE] = offsets[:, COMPOSITION_SIZE] * AXIS_SPREAD // depth_spread
    offsets[:, COMPOSITION_SIZE + 1 :] = (
        offsets[:, COMPOSITION_SIZE + 1 :] * AXIS_SPREAD // share_spread
    )
    return offsets


def split_each(machine: Machine, points: Points, labels: Int64s, seed: int) -> Int64s:
    """Each point's side, 0 or 1, of the plane through its cluster's centre that parts it best."""
    centres, sides = points.pooled(machine, labels), draws(len(points), seed) & 1
    for cluster, members in enumerate(members_of(labels)):
        offsets = balanced(points.rows[members], centres[cluster : cluster + 1])
        step = -(-len(members) // _MOST_POINTS_SPLIT)
        sample, weights, side = (
            offsets[::step],
            points.spans[members[::step]],
            sides[members[::step]],
        )
        side[0] = 1 - side[-1]
        for _ in range(_SPLIT_ITERATIONS):
            axis = (weights * (2 * side - 1)) @ sample * 16 // weights.sum()
            side = (sample @ axis > 0).astype(np.int64)
        sides[members] = offsets @ axis > 0
    return sides


def part_relatives(machine: Machine, points: Points, homologues: Pairs, labels: Int64s) -> Int64s:
    """Each group's side, 0 or 1, in the clusters that are full of homologues; elsewhere 0.

    Homologues hold the same genes, so what they differ in most is their species.
    """
    inner = homologues.where(np.equal(*homologues.of(labels)))
    sizes, sides = np.bincount(labels), np.zeros(len(points), np.int64)
    having = np.bincount(labels[np.unique(np.concatenate(inner))], minlength=len(sizes))
    centres = points.pooled(machine, labels)
    for cluster in np.flatnonzero(100 * (having - 2) >= _MIXED_PERCENT * sizes):
        centre, members = centres[cluster : cluster + 1], np.flatnonzero(labels == cluster)
        pairs = inner.where(labels[inner.first] == cluster)
        ones, others = (balanced(points.rows[end[:_MOST_POINTS_SPLIT]], centre) for end in pairs)
        differences = ones - others
        signs = np.sign(differences @ differences[0])
        for _ in range(_SPLIT_ITERATIONS):
            signs = np.sign(differences @ (signs @ differences))
        places = balanced(points.rows[members], centre) @ (signs @ differences)
        sides[members] = places > integers.median((ones + others) @ (signs @ differences)) // 2
    return sides
