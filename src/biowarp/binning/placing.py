"""The last pass: give every group, and then every fragment, a species if one is sure enough."""

import math
from typing import NamedTuple

import numpy as np

from biowarp.binning import integers
from biowarp.binning.clustering import Species
from biowarp.binning.graph import Graph, Ties
from biowarp.binning.grouping import Groups
from biowarp.binning.layout import NAT
from biowarp.binning.machine import Machine, Report
from biowarp.binning.outcome import UNBINNED
from biowarp.binning.points import Points
from biowarp.binning.profiling import Profiler
from biowarp.compute.arrays import Flags, Int32s, Int64s

_STRANGER_COST = 4 * NAT
"""A cost of depth beyond which a group more likely belongs to a species that has no bin."""
_LINKS_PER_FALSE_LINK = 50
_VOTING_ROUNDS = 3
_MOST_MARGIN = 30 * NAT
_EVEN_ODDS_DILUTION = 8


class _Choices(NamedTuple):
    groups: Int64s
    labels: Int64s
    margins: Int64s


class Placement:
    """Each group's species or UNBINNED."""

    def __init__(self, groups: int, min_confidence: float) -> None:
        self.labels = np.full(groups, UNBINNED, np.int32)
        self.decided = np.zeros(groups, np.bool_)
        self._least_margin = _log_odds(min_confidence)

    def decide(self, groups: Int64s, labels: Int64s, margins: Int64s) -> None:
        margins = np.clip(margins, -_MOST_MARGIN, _MOST_MARGIN)
        self.labels[groups] = np.where(margins >= self._least_margin, labels, UNBINNED)
        self.decided[groups] = True


def place_groups(
    machine: Machine,
    groups: Groups,
    graph: Graph,
    long_groups: Points,
    species: Species,
    profiler: Profiler,
    axes: Int32s,
    min_confidence: float,
    report: Report,
) -> Placement:
    """Long groups go with their scaffolds, others with their links, the rest by their points."""
    placement = Placement(len(groups), min_confidence)
    excess = long_groups.log_depths - species.centres.log_depths[species.labels]
    settled = np.flatnonzero(~species.strays & ~(graph.repeats & (excess > NAT * 3 // 10)))
    placement.decide(settled, species.labels[settled], species.margins[settled])
    for _ in range(_VOTING_ROUNDS):
        _place_by_links(placement, graph.ties, len(species.centres))

    def by_points(first: int, points: Points, open_: Flags) -> _Choices:
        nearest = points[open_].nearest(machine, species.centres, exact_centres=False)
        margins = np.minimum(nearest.margin, _STRANGER_COST - nearest.depth_cost)
        return _Choices(first + np.flatnonzero(open_), nearest.best, margins)

    placement.decide(*by_points(0, long_groups, ~placement.decided[: len(long_groups)]))
    for ties in graph.ties, graph.loose_ties, graph.ties:
        _place_by_links(placement, ties, len(species.centres))
    blocks: list[_Choices] = []
    for block in profiler.blocks(len(long_groups), len(groups)):
        report(block.start, len(groups))
        if not placement.decided[block].all():
            points = profiler.points(block, profiler.profiles(block), axes)
            blocks.append(by_points(block.start, points, ~placement.decided[block]))
    most_margins = _margins_by_dilution(blocks, groups.spans(), species.centres.spans)
    for chosen, labels, margins in blocks:
        placement.decide(chosen, labels, np.minimum(margins, most_margins[labels]))
    return placement


def _margins_by_dilution(blocks: list[_Choices], spans: Int64s, long_spans: Int64s) -> Int64s:
    """How sure a short group can be of each species.

    One that draws far more span in short groups than it has in long ones stands for all the
    species that are too scarce to be clustered.
    """
    drawn = np.ones_like(long_spans)
    for chosen, labels, margins in blocks:
        drawn += integers.sums_by(labels, spans[chosen] * (margins >= 0), len(drawn))
    return integers.log(_EVEN_ODDS_DILUTION * long_spans) - integers.log(drawn)


def _place_by_links(placement: Placement, ties: Ties, species: int) -> None:
    """A repeat's links lead to each species as often as its reads come from there."""
    keys, weights = [], []
    for own, other in ties.pairs, ties.pairs[::-1]:
        voting = ~placement.decided[own] & (placement.labels[other] != UNBINNED)
        keys.append(own[voting] * species + placement.labels[other[voting]])
        weights.append(ties.evidence[voting])
    choices, places = np.unique(np.concatenate(keys), return_inverse=True)
    votes = integers.sums_by(places, np.concatenate(weights), len(choices))
    groups, labels = np.divmod(choices, species)
    voted, firsts = np.unique(groups, return_index=True)
    winners = np.lexsort((-votes, groups))[firsts]
    against = np.add.reduceat(votes, firsts) - votes[winners]
    odds = [integers.log(_LINKS_PER_FALSE_LINK * side + 1) for side in (votes[winners], against)]
    placement.decide(voted, labels[winners], odds[0] - odds[1])


def _log_odds(probability: float) -> int:
    if not 0 < probability < 1:
        return _MOST_MARGIN if probability else -_MOST_MARGIN
    odds = np.array([math.ceil(share * (1 << 44)) for share in (probability, 1 - probability)])
    return int(np.clip(np.subtract(*integers.log(odds)), -_MOST_MARGIN, _MOST_MARGIN))
