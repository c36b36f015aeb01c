"""Guide trees for the starting population, in the form that kernels follow.

A guide is an array (sequences, 4). Its LEAF column lists the sequences so that each subtree is a
run of them. Row k joins the runs [FIRST, MIDDLE) and [MIDDLE, STOP), after the joins within them.
"""

import numpy as np

from biowarp.compute.arrays import Floats, Int32s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.threads import Workers
from biowarp.multiple.annealing.layout import FIRST, LEAF, MIDDLE, STOP
from biowarp.multiple.annealing.randomness import below, branch
from biowarp.multiple.tree import Tree

_DISTANCE_UNITS = 1 << 20
_NOISE_UNITS = 1024
_MOST_NOISE = 512
_NEARER_SHARES = (8, 12, 15, 16)  # sixteenths: from average linkage to single linkage
_CELLS_PER_TASK = 1 << 18
_FAR = (1 << 31) - 1


def varied_guides(
    tree: Tree, distances: Floats, individuals: range, seed: int, workers: Workers
) -> Int32s:
    """Individual 0 follows `tree`. The others cluster noisy distances, by several linkages."""
    count = tree.leaf_count
    guides = np.zeros((len(individuals), count, 4), np.int32)
    scale = _DISTANCE_UNITS / max(float(distances.max()), 1e-9)
    whole = np.ascontiguousarray(np.maximum(distances, 0) * scale, np.int32)
    step = max(_CELLS_PER_TASK // count**2, 1)

    def make(first: int) -> None:
        scratch = np.empty((count, count), np.int32), np.empty((2, 2 * count), np.int32)
        joins, some = np.empty((count - 1, 2), np.int32), guides[first : first + step]
        _fill_guides(some, individuals[first], seed, given, whole, joins, *scratch)

    given = np.ascontiguousarray(tree.joins, np.int32)
    workers.run(make, range(0, len(individuals), step))
    return guides


@kernel
def _fill_guides(
    guides: Int32s,
    first_individual: int,
    seed: int,
    given: Int32s,
    distances: Int32s,
    made: Int32s,
    apart: Int32s,
    lists: Int32s,
) -> None:
    count = len(distances)
    for row in range(len(guides)):
        joins = given
        if first_individual + row:
            joins = made
            _cluster(
                joins, branch(branch(seed, first_individual + row), 0), distances, apart, lists
            )
        sizes, firsts = lists[0], lists[1]
        for node in range(2 * count - 1):
            join = node - count
            sizes[node] = 1 if join < 0 else sizes[joins[join, 0]] + sizes[joins[join, 1]]
        firsts[2 * count - 2] = 0
        for join in range(count - 2, -1, -1):
            first, left, right = firsts[count + join], joins[join, 0], joins[join, 1]
            firsts[left], firsts[right] = first, first + sizes[left]
            guides[row, join, FIRST] = first
            guides[row, join, MIDDLE] = firsts[right]
            guides[row, join, STOP] = first + sizes[count + join]
        for leaf in range(count):
            guides[row, firsts[leaf], LEAF] = leaf


@helper
def _cluster(joins: Int32s, key: int, distances: Int32s, apart: Int32s, lists: Int32s) -> None:
    """By nearest-neighbour chains."""
    count = len(distances)
    nodes, chain = lists[0], lists[1]
    noise = 1 + below(key, 0, _MOST_NOISE)
    nearer_share = _NEARER_SHARES[below(key, 1, len(_NEARER_SHARES))]
    for x in range(count):
        nodes[x], apart[x, x] = x, _FAR
        for y in range(x):
            factor = _NOISE_UNITS + below(key, 2 + x * count + y, noise)
            apart[x, y] = apart[y, x] = (distances[x, y] + 1) * factor // _NOISE_UNITS
    depth = join = 0
    while join < count - 1:
        if depth == 0:
            chain[0], depth = 0, 1  # a cluster keeps its lower row, so row 0 is always in use
        last = chain[depth - 1]
        previous = nearest = chain[max(depth - 2, 0)]
        for other in range(count):
            if apart[last, other] < apart[last, nearest]:
                nearest = other
        if nearest != previous:
            chain[depth] = nearest
            depth += 1
            continue
        kept, gone = min(last, nearest), max(last, nearest)
        joins[join, 0], joins[join, 1] = nodes[kept], nodes[gone]
        nodes[kept] = count + join
        for other in range(count):
            a, b = apart[kept, other], apart[gone, other]
            linked = (nearer_share * min(a, b) + (16 - nearer_share) * max(a, b)) >> 4
            apart[kept, other] = apart[other, kept] = _FAR if max(a, b) == _FAR else linked
            apart[gone, other] = apart[other, gone] = _FAR
        depth -= 2
        join += 1
