"""From long groups to species."""

from typing import NamedTuple

import numpy as np

from biowarp.binning import integers, kmeans
from biowarp.binning.graph import Graph, Pairs
from biowarp.binning.layout import NAT
from biowarp.binning.machine import Machine, Report
from biowarp.binning.merging import Clusters
from biowarp.binning.points import Points
from biowarp.binning.scaffolds import chain_groups, cut_chimeras
from biowarp.binning.settings import Settings
from biowarp.compute.arrays import Flags, Int32s, Int64s

_LEAST_ROUNDS, _MOST_ROUNDS = 3, 8
_SETTLED_GROWTH_PERCENT = 2

_NEIGHBOUR_BONUS, _HOMOLOGUE_BONUS = 5 * NAT, -2 * NAT
_MOST_VOTES = 6
_MOVES = 3
_LACKING_PER_SPLIT = 4


class Species(NamedTuple):
    centres: Points
    labels: Int64s
    """For each long group, like the rest."""
    margins: Int64s
    """The log odds of its scaffold's species against the next best, in NATs."""
    strays: Flags
    """Whether it came from a cluster that was no species."""


def find_species(
    machine: Machine,
    points: Points,
    profiles: Int32s,
    graph: Graph,
    groups: int,
    settings: Settings,
    report: Report,
) -> Species:
    """Merge too many clusters down; then halve each and merge again, while that finds more."""
    scaffolds = chain_groups(machine, points, graph)
    pooled = points.pooled(machine, scaffolds)
    frequencies = points.with_frequencies(profiles).pooled(machine, scaffolds)
    labels = kmeans.over_cluster(machine, pooled, frequencies, settings.seed)[scaffolds]
    del frequencies
    clusters = Clusters(machine, points, graph, groups, labels)
    counts: list[int] = []
    while True:
        report(len(counts), _MOST_ROUNDS)
        clusters = clusters.merged()
        minor = clusters.minor()
        assigned = _assigned(machine, graph, pooled, scaffolds, clusters.centres[~minor])
        species = Species(*assigned, strays=minor[clusters.labels])
        counts.append(len(species.centres))
        if _has_settled(counts):
            break
        sides = kmeans.part_relatives(machine, points, graph.homologues, species.labels)
        centres = points.pooled(machine, integers.renumbered(2 * species.labels + sides))
        scaffolds = cut_chimeras(machine, points, graph, scaffolds, centres)
        pooled = points.pooled(machine, scaffolds)
        _, labels, _ = _assigned(machine, graph, pooled, scaffolds, centres)
        if sides.any():
            labels = clusters.relabelled(labels).merged().labels
        halves = _halved(machine, pooled, scaffolds, labels, settings.seed + len(counts))
        # Halves may rejoin first, or one could drift to a relative and draw the other after it.
        clusters = clusters.relabelled(halves).merged(families=labels)
    if settings.species in (None, len(species.centres)):
        return species
    clusters = _to_count(machine, points, scaffolds, clusters.relabelled(species.labels), settings)
    parts = integers.renumbered(scaffolds * len(clusters) + clusters.labels)
    nearest = points.pooled(machine, parts).nearest(machine, clusters.centres, exact_centres=False)
    margins = np.where(
        nearest.best[parts] == clusters.labels, nearest.margin[parts], species.margins
    )
    return Species(clusters.centres, clusters.labels, margins, species.strays)


def _has_settled(counts: list[int]) -> bool:
    """`counts` are the species that each round found."""
    if not _LEAST_ROUNDS <= len(counts) < _MOST_ROUNDS:
        return len(counts) == _MOST_ROUNDS
    return 100 * counts[-1] <= (100 + _SETTLED_GROWTH_PERCENT) * counts[-2]


def _halved(machine: Machine, pooled: Points, parts: Int64s, labels: Int64s, seed: int) -> Int64s:
    """Split every cluster in two. The groups of each of `parts` stay together."""
    of_part = np.zeros(len(pooled), np.int64)
    of_part[parts] = labels
    sides = kmeans.split_each(machine, pooled, of_part, seed)
    return integers.renumbered(2 * labels + sides[parts])


def _assigned(
    machine: Machine, graph: Graph, pooled: Points, scaffolds: Int64s, centres: Points
) -> tuple[Points, Int64s, Int64s]:
    """The first three fields of `Species`.

    Each scaffold moves to its nearest centre or the next: toward its neighbours, and away from its
    homologues.
    """
    voters = [
        (_toward_longer(graph.neighbours.of(scaffolds), pooled), _NEIGHBOUR_BONUS),
        (_toward_longer(graph.homologues.of(scaffolds), pooled), _HOMOLOGUE_BONUS),
    ]
    for _ in range(_MOVES):
        best, second, margins, _ = pooled.nearest(machine, centres, exact_centres=False)
        for (one, other), bonus in voters:
            votes = (best[other] == best[one]).astype(np.int64) - (best[other] == second[one])
            margins += bonus * integers.sums_by(one, votes, len(pooled)).clip(
                -_MOST_VOTES, _MOST_VOTES
            )
        labels = integers.renumbered(np.where(margins < 0, second, best))
        centres = pooled.pooled(machine, labels)
    return centres, labels[scaffolds], np.abs(margins)[scaffolds]


def _toward_longer(pairs: Pairs, points: Points) -> Pairs:
    """Only one of each two heeds the other, or both might change places."""
    pairs = pairs.both_ways()
    return pairs.where(points.spans[pairs.second] > points.spans[pairs.first])


def _to_count(
    machine: Machine, points: Points, scaffolds: Int64s, clusters: Clusters, settings: Settings
) -> Clusters:
    """Merge the closest or split at the widest gap until there are as many as the user said."""
    assert settings.species is not None
    while len(clusters) > settings.species:
        clusters = clusters.with_closest_merged()
    for parts in scaffolds, np.arange(len(points)):
        pooled = points.pooled(machine, parts)
        while len(clusters) < settings.species:
            halves = clusters.relabelled(
                _halved(machine, pooled, parts, clusters.labels, settings.seed)
            )
            parents = np.zeros(len(halves), np.int64)
            parents[halves.labels] = clusters.labels
            firsts = np.flatnonzero(parents[1:] == parents[:-1])
            if not len(firsts):
                break
            smaller = np.minimum(halves.centres.spans[firsts], halves.centres.spans[firsts + 1])
            worth = integers.root(smaller) * [
                halves.gap(first, first + 1) for first in firsts.tolist()
            ]
            # Many at once while many are lacking, or the time would grow with the cube.
            wanted = min(settings.species - len(clusters), len(firsts)) // _LACKING_PER_SPLIT + 1
            split_off = np.isin(halves.labels, firsts[np.argsort(-worth, kind="stable")[:wanted]])
            clusters = clusters.relabelled(clusters.labels + len(clusters) * split_off)
    return clusters
