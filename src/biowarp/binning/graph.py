"""What the links among groups say about their species."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from biowarp.binning import integers
from biowarp.binning.grouping import Groups
from biowarp.binning.layout import DEPTH_UNIT, NAT
from biowarp.binning.points import Points, depth_misfits, log_depth
from biowarp.compute.arrays import Flags, Int64s

DEEP = int(log_depth(np.array(8 * DEPTH_UNIT)))
"""From this log depth on, hardly a true link is missed, so a false one shows as a branch."""

# Percentages of the evidence that neighbours on a genome usually have.
_STRONG = 20
_WORTH_A_BRANCH = 12

_MOST_MISFIT = 12


class Pairs(NamedTuple):
    first: Int64s
    second: Int64s

    def where(self, chosen: Flags) -> "Pairs":
        return Pairs(self.first[chosen], self.second[chosen])

    def of(self, labels: Int64s) -> "Pairs":
        return Pairs(labels[self.first], labels[self.second])

    def both_ways(self) -> "Pairs":
        return Pairs(np.concatenate(self), np.concatenate(self[::-1]))


class Ties(NamedTuple):
    pairs: Pairs
    evidence: Int64s


@dataclass(frozen=True)
class Graph:
    """The long groups come first, and all pairs but the ties are of those."""

    neighbours: Pairs
    """Strongly linked and equally deep."""
    unbranched: Pairs
    """Neighbours that have at most one other long group beside them."""
    homologues: Pairs
    """They code for the same protein in different codons."""
    repeats: Flags
    """The long groups that are much deeper than one that they are linked with."""
    ties: Ties
    """Every link that is evidence of a shared species, among all groups."""
    loose_ties: Ties
    """Short groups' other links, by seeds alone. Errors kept such reads from an overlap."""
    strong_ties: Pairs
    """Without those of groups that are too shallow to be repeats or too short to be long."""


def build_graph(groups: Groups, long_groups: Points, homologues: Pairs) -> Graph:
    links, count, depths = groups.links, len(long_groups), groups.depths()
    pairs = Pairs(links.first, links.second)
    shallower, deeper = np.minimum(*pairs.of(depths)), np.maximum(*pairs.of(depths))
    is_long = pairs.second < count
    evidence = _evidence(groups, is_long)
    usual = _usual_strength(pairs.where(is_long), (evidence * 4096 // deeper)[is_long], count)
    percent = evidence * 4096 * 100 // usual

    among_long = pairs.where(is_long)
    noise = long_groups.noise(regional=True)
    alike = depth_misfits(long_groups, *among_long, noise) < _MOST_MISFIT
    neighbours = among_long.where(alike & (percent >= _STRONG * deeper)[is_long])
    branches = pairs.where(is_long & (percent >= _WORTH_A_BRANCH * shallower))
    degrees = np.bincount(np.concatenate(branches), minlength=count)

    strong = percent >= _STRONG * shallower
    repeats = _repeats(long_groups, pairs.where(is_long & strong & (evidence > 1)))
    loose = ~is_long & (evidence == 0) & (links.seeds > 0)
    solid = (pairs.first < count) | (shallower > 3 * DEPTH_UNIT)
    return Graph(
        neighbours=neighbours,
        unbranched=neighbours.where(np.maximum(*neighbours.of(degrees)) <= 2),
        homologues=homologues.where(~repeats[homologues.first] & ~repeats[homologues.second]),
        repeats=repeats,
        ties=Ties(pairs.where(evidence > 0), evidence[evidence > 0]),
        loose_ties=Ties(pairs.where(loose), links.seeds[loose]),
        strong_ties=pairs.where(strong & solid),
    )


def _evidence(groups: Groups, is_long: Flags) -> Int64s:
    """Mates, unless they span few of the places where groups meet. Seeds are more often false."""
    links = groups.links
    by_mates, by_seeds = (links.mates > 0)[is_long].sum(), (links.seeds > 0)[is_long].sum()
    if groups.has_mates and 4 * by_mates >= by_seeds:
        return links.mates
    return links.mates + links.seeds


def _usual_strength(pairs: Pairs, strengths: Int64s, count: int) -> int:
    best = np.zeros(count, np.int64)
    for end in pairs:
        np.maximum.at(best, end, strengths)
    return integers.median(best[best > 0]) if best.any() else 4096 // DEPTH_UNIT


def _repeats(points: Points, linked: Pairs) -> Flags:
    depths, noise = points.log_depths, points.noise()[:, 1]
    one, other = linked.both_ways()
    reach = NAT * 3 // 10 + 2 * integers.root(noise[one] + noise[other])
    repeats = np.zeros(len(points), np.bool_)
    repeats[one[depths[one] - depths[other] > reach]] = True
    return repeats


def connected_clusters(graph: Graph, clusters: Int64s, groups: int) -> Flags:
    """For each two clusters of long groups, whether a link or a run of repeats joins them."""
    count = int(clusters.max()) + 1
    labels = np.full(groups, -1)
    labels[: len(clusters)] = np.where(graph.repeats, -1, clusters)
    ends = graph.strong_ties.of(labels)
    crossing = graph.strong_ties.where((ends.first != ends.second) | (ends.first < 0))
    junctions = integers.components(groups, *crossing)
    members = np.concatenate(crossing)
    members = members[labels[members] >= 0]
    junction, cluster = np.divmod(np.unique(junctions[members] * count + labels[members]), count)
    connected = np.zeros((count, count), np.bool_)
    for distance in range(1, len(junction)):
        together = junction[distance:] == junction[:-distance]
        if not together.any():
            break
        connected[cluster[distance:][together], cluster[:-distance][together]] = True
    return connected | connected.T
