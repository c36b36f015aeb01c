"""Which clusters are parts of one species.

No distance can decide that: stretches of one genome often differ more than two related species do.
Three things decide it here. The groups of two species leave a gap between them on the line through
their centres, and those of one do not. The parts of one genome are connected, by links or through
repeats. And related species have homologues all along their genomes, which parts of one do not.
"""

import math

import numpy as np

from biowarp.binning import integers
from biowarp.binning.composition import SCATTER, STANDARD_SPAN
from biowarp.binning.graph import DEEP, Graph, Pairs, connected_clusters
from biowarp.binning.kmeans import balanced, members_of
from biowarp.binning.layout import NAT
from biowarp.binning.machine import Machine
from biowarp.binning.points import Points, depth_misfits
from biowarp.compute.arrays import Flags, Int64s

LIMIT = 1000
"""Two clusters merge if their score is lower."""
_NEVER = 1 << 40

_SAME_DEPTH_MISFIT = 9
_ANY_DEPTH_MISFIT = 25
_DEPTH_LEEWAY = np.array([0, (NAT * 5 // 100) ** 2, 0])

# The gap that parts two species, in hundredths of the standard deviation of their groups.
_GAP_IF_DEEP, _MORE_IF_DEEP_AND_CONNECTED = 250, 150
_GAP_IF_SHALLOW, _MORE_IF_SHALLOW_AND_CONNECTED = 330, 60
_MORE_PER_DOUBLING = 50
"""Of the ratio of their sizes: a small cluster is more often an island than a species."""
_MORE_WITHOUT_HOMOLOGUES = 200

# Percentages of homologues. From the first to the last, the gap that is needed shrinks to nothing.
_BY_CHANCE, _SUSPECT, _RELATIVES = 4, 12, 35

_CHAINED_PERCENT = 85
_CANDIDATES = 3
_MOST_MEMBERS = 256
_PRIOR_MEMBERS = 2
_PRIOR_VARIANCE = SCATTER // 50

_MINOR_TIMES = 40, 20, 6
"""A cluster is no species if another of its depth is so many times larger. The ratio is lower if
they are attached or alike, and lowest if both."""
_ALIKE = 3 * SCATTER


class Clusters:
    """Of the long groups. Its tables have a row and a column for each cluster."""

    def __init__(
        self, machine: Machine, points: Points, graph: Graph, groups: int, labels: Int64s
    ) -> None:
        self.labels = labels
        self.centres = centres = points.pooled(machine, labels)
        self._machine, self._points, self._graph, self._groups = machine, points, graph, groups
        self._members = members_of(labels)
        coordinates = centres.compositions.astype(np.int64)
        products = np.einsum("ik,jk->ij", coordinates, coordinates)
        self._distances = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
        self._noise = np.add.outer(*[centres.noise()[:, 0]] * 2)
        indices = np.arange(len(centres))
        leeway = centres.noise(regional=True) + _DEPTH_LEEWAY
        self._misfits = depth_misfits(centres, indices[:, None], indices[None, :], leeway)
        self._homology = _excess_homology(graph.homologues, labels)
        self._apart = (self._homology >= _RELATIVES) | np.eye(len(centres), dtype=np.bool_)

    def __len__(self) -> int:
        return len(self.centres)

    def relabelled(self, labels: Int64s) -> "Clusters":
        dense = integers.renumbered(labels)
        return Clusters(self._machine, self._points, self._graph, self._groups, dense)

    def merged(self, families: Int64s | None = None) -> "Clusters":
        """In rounds, each of which joins the pairs that are each other's best.

        `families` has a number for each group. Clusters then merge only within one.
        """
        clusters = self
        while True:
            allowed = ~clusters._apart
            if families is not None:
                family = families[[members[0] for members in clusters._members]]
                allowed &= np.equal.outer(family, family)
            scores = clusters._scores_by_noise(allowed & (clusters._homology < _SUSPECT))
            if scores.min() >= LIMIT:
                scores = clusters._scores_by_gap(allowed)
            own, best = np.arange(len(clusters)), scores.argmin(axis=1)
            joins = (best[best] == own) & (scores[own, best] < LIMIT)
            if not joins.any():
                return clusters
            clusters = self.relabelled(np.where(joins, np.minimum(own, best), own)[clusters.labels])

    def with_closest_merged(self) -> "Clusters":
        """Those two merge whose union adds least to the groups' costs."""
        depth_part = self._misfits * SCATTER // 50
        spans = self.centres.spans // 256 + 1
        losses = (self._distances + depth_part) * (
            np.outer(spans, spans) // np.add.outer(spans, spans) + 1
        )
        np.fill_diagonal(losses, np.iinfo(np.int64).max)
        one, other = divmod(int(losses.argmin()), len(self))
        return self.relabelled(np.where(self.labels == other, one, self.labels))

    def minor(self) -> Flags:
        """Islands, plasmids and repeats, whose groups are better shared out among the others."""
        spans = self.centres.spans
        attached = self._connected() | self._in_fragments()
        alike = self._distances - self._noise < _ALIKE
        times = np.choose(attached.astype(int) + alike, _MINOR_TIMES)
        dwarfed = (spans[None, :] > spans[:, None] * times) & (self._misfits < _SAME_DEPTH_MISFIT)
        dwarfed[self._homology.max(axis=1) >= _RELATIVES] = False
        in_repeats = integers.sums_by(
            self.labels, self._points.spans * self._graph.repeats, len(self)
        )
        minor: Flags = dwarfed.any(axis=1) | ((2 * in_repeats > spans) & (2 * spans < spans.max()))
        return minor

    def gap(self, one: int, other: int) -> int:
        """Between two centres, in hundredths of their groups' spread along the line through both.

        What noise adds to the distance, and what each group adds to its own centre, is taken off.
        """
        centres = self.centres
        axis = balanced(centres.rows[one : one + 1], centres[other : other + 1])[0]
        length = int(axis @ axis) + 1
        squares, freedom = _PRIOR_MEMBERS * _PRIOR_VARIANCE * STANDARD_SPAN, _PRIOR_MEMBERS
        for cluster, direction in (one, axis), (other, -axis):
            members = self._members[cluster]
            members = members[:: -(-len(members) // _MOST_MEMBERS)]
            if len(members) < 2:
                continue
            offsets = balanced(self._points.rows[members], centres[cluster : cluster + 1])
            spans = self._points.spans[members]
            own_pull = (
                np.einsum("ij,ij->i", offsets, offsets) * spans // (centres.spans[cluster] - spans)
            )
            places = (offsets @ direction - own_pull) // math.isqrt(length)
            places -= spans @ places // spans.sum()
            squares += int(spans @ places**2)
            freedom += len(members) - 1
        variance = squares // (freedom * STANDARD_SPAN)
        return (
            100 * max(length - int(self._noise[one, other]), 0) // math.isqrt(length * variance + 1)
        )

    def _scores_by_noise(self, allowed: Flags) -> Int64s:
        """Low for clusters that differ by little more than chance."""
        by_chance = 3 * self._noise // 2 + SCATTER * 7 // 100
        scores = LIMIT * self._distances // by_chance + LIMIT * self._misfits // 30
        return np.where(allowed & (self._misfits < _SAME_DEPTH_MISFIT), scores, _NEVER)

    def _scores_by_gap(self, allowed: Flags) -> Int64s:
        connected = self._connected()
        excess = self._distances - self._noise
        plausible = excess < self._noise + SCATTER * np.where(connected, 16, 6) // 10
        plausible &= allowed & (self._misfits < _ANY_DEPTH_MISFIT)
        order = np.where(plausible, excess + self._misfits * SCATTER // 50, _NEVER)
        nearest = np.argsort(order, axis=1, kind="stable")[:, :_CANDIDATES]
        needed = self._gaps_needed(connected)
        scores = np.full_like(order, _NEVER)
        for one, others in enumerate(nearest):
            for other in others[plausible[one, others] & (scores[one, others] == _NEVER)]:
                score = LIMIT * self.gap(one, other) // needed[one, other]
                scores[one, other] = scores[other, one] = score
        return scores

    def _gaps_needed(self, connected: Flags) -> Int64s:
        deep, log_spans = self.centres.log_depths >= DEEP, integers.log(self.centres.spans)
        needed: Int64s = np.where(
            np.outer(deep, deep),
            _GAP_IF_DEEP + _MORE_IF_DEEP_AND_CONNECTED * connected,
            _GAP_IF_SHALLOW + _MORE_IF_SHALLOW_AND_CONNECTED * connected,
        )
        needed += (
            _MORE_PER_DOUBLING * abs(np.subtract.outer(log_spans, log_spans)) * 10 // (7 * NAT)
        )
        attached = connected | self._in_fragments()
        needed += _MORE_WITHOUT_HOMOLOGUES * (attached & (self._homology < _BY_CHANCE))
        needed *= _RELATIVES - np.maximum(self._homology, _BY_CHANCE)
        return needed // (_RELATIVES - _BY_CHANCE)

    def _in_fragments(self) -> Flags:
        """Whether two clusters' groups have too few neighbours to expect a connection."""
        ends = np.bincount(self.labels[np.concatenate(self._graph.neighbours)], minlength=len(self))
        sizes = np.bincount(self.labels)
        fragments: Flags = 100 * np.add.outer(ends, ends) < 2 * _CHAINED_PERCENT * (
            np.add.outer(sizes, sizes) - 2
        )
        return fragments

    def _connected(self) -> Flags:
        return connected_clusters(self._graph, self.labels, self._groups)


def _excess_homology(homologues: Pairs, labels: Int64s) -> Int64s:
    """The percentage of the smaller cluster's groups that have a homologue in the larger.

    What paralogues explain is taken off, and half as much again, judging by the homologues within
    each of the two. One pair counts for nothing.
    """
    sizes = np.bincount(labels)
    count, (one, other) = len(sizes), homologues.both_ways()
    groups, there = np.divmod(np.unique(one * count + labels[other]), count)
    having = np.bincount(labels[groups] * count + there, minlength=count**2).reshape(count, count)
    within = np.add.outer(having.diagonal(), having.diagonal())
    by_paralogues = 150 * within * np.outer(sizes, sizes) // np.add.outer(sizes**2, sizes**2)
    across = 100 * (np.minimum(having, having.T) - 1)
    excess: Int64s = (across - by_paralogues) // (np.minimum.outer(sizes, sizes) + 2)
    return excess
