"""A guide tree from sketches."""

import numpy as np

from biowarp.compute.arrays import Int64s
from biowarp.multiple.anchored.sketches import SKETCH_BITS, Sketched
from biowarp.multiple.family import Family
from biowarp.multiple.tree import Tree, upgma

MOST_AT_ONCE = 1500
"""More sequences than this are first divided among SEEDS of them."""
SEEDS = 250
_WHOLE = 0.6  # of the longest sequence
_RELATED = 0.25


def bytes_for_tree(family: Family) -> int:
    return len(family) * SKETCH_BITS // 2 + 16 * min(len(family), MOST_AT_ONCE) ** 2


def guide_tree(sketched: Sketched) -> Tree:
    """Average linkage, but each fragment first joins the whole sequence that is closest to it.

    Otherwise fragments that do not overlap would be aligned with each other.
    """
    builder, lengths = _Builder(sketched), sketched.lengths
    by_length = np.argsort(-lengths, kind="stable")
    whole, short = np.split(by_length, [np.count_nonzero(lengths >= _WHOLE * lengths.max())])
    hosts, distances = sketched.nearest(short, whole)
    related = distances < _RELATED
    nodes = np.arange(len(lengths))
    for at in np.flatnonzero(related):
        host = whole[hosts[at]]
        nodes[host] = builder.join(nodes[host], short[at], distances[at] / 2)
    builder.cluster(np.sort(np.concatenate([whole, short[~related]])), nodes)
    return builder.tree()


class _Builder:
    def __init__(self, sketched: Sketched) -> None:
        self._sketched = sketched
        self._joins: list[tuple[int, int]] = []
        self._heights = [0.0] * len(sketched.lengths)

    def join(self, one: int, other: int, height: float) -> int:
        self._joins.append((one, other))
        self._heights.append(max(height, self._heights[one], self._heights[other]))
        return len(self._heights) - 1

    def cluster(self, members: Int64s, nodes: Int64s) -> int:
        """Join the `nodes` that these sequences stand for. Returns their root."""
        if len(members) == 1:
            return int(nodes[members[0]])
        roots = nodes[members].tolist()
        if len(members) > MOST_AT_ONCE:
            chosen = np.arange(SEEDS) * len(members) // SEEDS
            groups, _ = self._sketched.nearest(members, members[chosen])
            if 2 * np.bincount(groups).max() > len(members):  # copies, which any split suits
                crowded = np.flatnonzero(groups == np.bincount(groups).argmax())
                groups[crowded[::2]] = SEEDS
            parts = [members[groups == group] for group in np.unique(groups)]
            roots = [self.cluster(part, nodes) for part in parts]
            members = np.array([part[0] for part in parts])
        tree = upgma(self._sketched.distances(members, members))
        heights = [0.0] * len(members)
        for one, other in tree.joins.tolist():
            heights.append(heights[one] + tree.branches[one])
            roots.append(self.join(roots[one], roots[other], heights[-1]))
        return int(roots[-1])

    def tree(self) -> Tree:
        joins, heights = np.array(self._joins, np.int32).reshape(-1, 2), np.array(self._heights)
        branches = np.zeros(len(heights))
        branches[joins] = heights[len(joins) + 1 :, None] - heights[joins]
        return Tree(joins, branches)
