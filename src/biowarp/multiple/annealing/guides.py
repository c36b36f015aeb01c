"""Guide trees for the starting population, in the form that kernels follow.

A guide is an array (sequences, 4). Its LEAF column lists the sequences so that each subtree is a
run of them. Row k joins the runs [FIRST, MIDDLE) and [MIDDLE, STOP), after the joins within them.
"""

import numpy as np

from biowarp.compute.arrays import Floats, Int32s
from biowarp.compute.jit import kernel
from biowarp.compute.threads import Workers
from biowarp.multiple.annealing.compiling import Pointer, address_of, step
from biowarp.multiple.annealing.layout import FIRST, GUIDE_FIELDS, LEAF, MIDDLE, STOP
from biowarp.multiple.annealing.randomness import below, branch
from biowarp.multiple.tree import Tree

_DISTANCE_UNITS = 1 << 20
_NOISE_UNITS = 1024
_MOST_NOISE = 512
_CELLS_PER_TASK = 1 << 18
_FAR = (1 << 31) - 1


def varied_guides(
    tree: Tree, distances: Floats, individuals: range, seed: int, workers: Workers
) -> Int32s:
    """Individual 0 follows `tree`. The others cluster noisy distances, by several linkages."""
    count = tree.leaf_count
    guides = np.zeros((len(individuals), count, GUIDE_FIELDS), np.int32)
    scale = _DISTANCE_UNITS / max(float(distances.max()), 1e-9)
    whole = np.ascontiguousarray(np.maximum(distances, 0) * scale, np.int32)
    batch = max(_CELLS_PER_TASK // count**2, 1)

    given = np.ascontiguousarray(tree.joins, np.int32)

    def make(first: int) -> None:
        scratch = np.empty(count * (count + 6), np.int32)
        some = guides[first : first + batch]
        _fill_guides(some, individuals[first], seed, given, whole, scratch)

    workers.run(make, range(0, len(individuals), batch))
    return guides


@kernel
def _fill_guides(
    guides: Int32s, first: int, seed: int, given: Int32s, distances: Int32s, scratch: Int32s
) -> None:
    count = len(distances)
    sizes, firsts = address_of(scratch, 0), address_of(scratch, 2 * count)
    for row in range(len(guides)):
        joins, guide = address_of(given, 0), address_of(guides, row * count * GUIDE_FIELDS)
        if first + row:
            joins, apart = address_of(scratch, 4 * count), address_of(scratch, 6 * count)
            key = branch(branch(seed, first + row), 0)
            _cluster(joins, count, key, address_of(distances, 0), apart, sizes, firsts)
        for node in range(2 * count - 1):
            at = 2 * (node - count)
            sizes[node] = 1 if at < 0 else sizes[joins[at]] + sizes[joins[at + 1]]
        firsts[2 * count - 2] = 0
        for join in range(count - 2, -1, -1):
            start, left, right = firsts[count + join], joins[2 * join], joins[2 * join + 1]
            firsts[left], firsts[right] = start, start + sizes[left]
            at = GUIDE_FIELDS * join
            guide[at + FIRST], guide[at + MIDDLE] = start, firsts[right]
            guide[at + STOP] = start + sizes[count + join]
        for leaf in range(count):
            guide[GUIDE_FIELDS * firsts[leaf] + LEAF] = leaf


@step
def _cluster(
    joins: Pointer,
    count: int,
    key: int,
    distances: Pointer,
    apart: Pointer,
    nodes: Pointer,
    chain: Pointer,
) -> None:
    """By nearest-neighbour chains."""
    noise = 1 + below(key, 0, _MOST_NOISE)
    nearer_share = 8 + below(key, 1, 9)  # sixteenths: from average linkage to single linkage
    for x in range(count):
        nodes[x], apart[x * count + x] = x, _FAR
        for y in range(x):
            factor = _NOISE_UNITS + below(key, 2 + x * count + y, noise)
            distance = (distances[x * count + y] + 1) * factor // _NOISE_UNITS
            apart[x * count + y] = apart[y * count + x] = distance
    depth = join = 0
    while join < count - 1:
        if depth == 0:
            chain[0], depth = 0, 1  # a cluster keeps its lower row, so row 0 is always in use
        last = chain[depth - 1]
        previous = nearest = chain[max(depth - 2, 0)]
        for other in range(count):
            if apart[last * count + other] < apart[last * count + nearest]:
                nearest = other
        if nearest != previous:
            chain[depth] = nearest
            depth += 1
            continue
        kept, gone = min(last, nearest), max(last, nearest)
        joins[2 * join], joins[2 * join + 1], nodes[kept] = nodes[kept], nodes[gone], count + join
        for other in range(count):
            a, b = apart[kept * count + other], apart[gone * count + other]
            linked = (nearer_share * min(a, b) + (16 - nearer_share) * max(a, b)) >> 4
            linked = _FAR if max(a, b) == _FAR else linked
            apart[kept * count + other] = apart[other * count + kept] = linked
            apart[other * count + gone] = _FAR
        depth -= 2
        join += 1
