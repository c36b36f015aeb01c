"""Subfamilies that follow the user's guide tree."""

import heapq

import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.multiple.large.pool import Pool
from biowarp.multiple.tree import Tree


def choose_clades(pool: Pool, tree: Tree, eligible: Int32s, count: int) -> tuple[Int32s, Tree]:
    """Cut the tree into at most `count` groups. Returns a seed for each, and the tree of those.

    The clade with the most branch length is split first, and then the one with the most sequences.
    A clade without an eligible seed goes with its sister.
    """
    leaves, joins = tree.leaf_count, tree.joins.tolist()
    branches = tree.branches.clip(min=0).tolist()
    sizes = np.bincount(eligible, minlength=leaves).tolist()
    extents = [0.0] * leaves
    forks = list(range(leaves))  # the highest node in each clade that parts eligible sequences
    for node, (left, right) in enumerate(joins, leaves):
        sizes.append(sizes[left] + sizes[right])
        extents.append(sum(extents[each] + branches[each] for each in (left, right) if sizes[each]))
        forks.append(
            node if sizes[left] and sizes[right] else forks[left if sizes[left] else right]
        )

    def entry(node: int) -> tuple[bool, float, int, int]:
        return sizes[node] == 1, -extents[forks[node]], -sizes[node], node

    clades, split = [entry(len(sizes) - 1)], []
    while len(clades) < min(count, len(eligible)):
        split.append(fork := forks[heapq.heappop(clades)[-1]])
        for child in joins[fork - leaves]:
            heapq.heappush(clades, entry(child))

    numbers = {forks[clade[-1]]: group for group, clade in enumerate(clades)}
    groups = [numbers.get(fork, -1) for fork in forks]
    split.sort()
    numbers |= {fork: number for number, fork in enumerate(split, len(clades))}
    top_joins = [[numbers[forks[child]] for child in joins[fork - leaves]] for fork in split]
    top = Tree(np.array(top_joins, np.int32).reshape(-1, 2), tree.branches[np.array(list(numbers))])
    pool.groups[:] = _spread(joins, groups)[:leaves]

    by_length = pool.by_group(eligible[np.argsort(pool.lengths[eligible], kind="stable")])
    members = np.bincount(pool.groups[eligible])
    return by_length[members.cumsum() - (members + 1) // 2], top


def _spread(joins: list[list[int]], groups: list[int]) -> list[int]:
    """Give the nodes that have no group (-1) one from below, or else that of their parent."""
    nodes = range(len(joins) + 1, len(groups))
    for node, (left, right) in zip(nodes, joins, strict=True):
        groups[node] = max(groups[node], groups[left], groups[right])
    for node, children in zip(reversed(nodes), reversed(joins), strict=True):
        for child in children:
            if groups[child] < 0:
                groups[child] = groups[node]
    return groups
