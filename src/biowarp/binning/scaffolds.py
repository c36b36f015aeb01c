"""Chains of long groups that follow one another on a genome."""

import numpy as np

from biowarp.binning import integers
from biowarp.binning.composition import SCATTER
from biowarp.binning.graph import DEEP, Graph, Pairs
from biowarp.binning.layout import NAT
from biowarp.binning.machine import Machine
from biowarp.binning.points import Points, squared_distances
from biowarp.compute.arrays import Int64s

_CUT_COST = 12 * NAT
_SMOOTHING_STEPS = 3


def chain_groups(machine: Machine, points: Points, graph: Graph) -> Int64s:
    """Each group's scaffold.

    At depth an unbranched link is trusted, which ties islands of foreign composition to their
    hosts. Among shallow groups one in a hundred is false, so there the most alike chains join
    first, and unlike ones never.
    """
    links = graph.unbranched
    trusted = np.minimum(*links.of(points.log_depths)) >= DEEP
    labels = integers.renumbered(integers.components(len(points), *links.where(trusted)))
    chains, links = points.pooled(machine, labels), links.where(~trusted).of(labels)
    while True:
        links = links.where(links.first != links.second)
        allowed = 3 * np.add(*links.of(chains.noise()[:, 0])) + SCATTER * 15 // 100
        ratios = squared_distances(*(chains.compositions[end] for end in links)) * 1024 // allowed
        if not (ratios < 1024).any():
            return labels
        keys = ratios << 32 | np.arange(len(ratios))
        best = np.full(len(chains), 1024 << 32)
        for end in links:
            np.minimum.at(best, end, keys)
        mutual = (best[links.first] == keys) & (best[links.second] == keys) & (ratios < 1024)
        joined = integers.renumbered(integers.components(len(chains), *links.where(mutual)))
        labels, chains, links = joined[labels], chains.pooled(machine, joined), links.of(joined)


def cut_chimeras(
    machine: Machine, points: Points, graph: Graph, scaffolds: Int64s, centres: Points
) -> Int64s:
    """Cut out each stretch that fits another centre so much better that it pays for the cuts."""
    if len(centres) < 2:
        return scaffolds
    pooled = points.pooled(machine, scaffolds)
    clusters = pooled.nearest(machine, centres, exact_centres=False).best[scaffolds]
    nearest = points.nearest(machine, centres, exact_centres=False)
    gains = np.where(nearest.best == clusters, -nearest.margin, nearest.margin)
    links = graph.unbranched.where(np.equal(*graph.unbranched.of(scaffolds)))
    one, other = links.both_ways()
    smooth = gains
    for _ in range(_SMOOTHING_STEPS):
        smooth = smooth + integers.sums_by(one, smooth[other], len(points))
    foreign = smooth > 0
    stretches = integers.components(
        len(points), *links.where(foreign[links.first] & foreign[links.second])
    )
    cuts = Pairs(one, other).where(foreign[one] & ~foreign[other]).first
    worth = integers.sums_by(stretches, gains, len(points))
    worth -= _CUT_COST * np.bincount(stretches[cuts], minlength=len(points))
    cut_out = foreign & (worth[stretches] > 0)
    kept = links.where(np.equal(*links.of(cut_out.astype(np.int64))))
    return integers.renumbered(integers.components(len(points), *kept))
