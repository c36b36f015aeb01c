"""Which upward messages a long tree keeps, so that its memory grows with the root of its length."""

import math

import numpy as np

from biowarp.compute.arrays import Flags, Int32s
from biowarp.inference.planning.tree import Tree


def dropped_nodes(tree: Tree, nodes: Int32s, *, many: bool) -> Flags:
    """All but the tops of stretches that hold about as much as all the tops together.

    `nodes` are in post-order. What `many` cases have in common has to be kept anyway.
    """
    candidates = nodes[tree.batched[nodes]] if many else nodes
    stretch = math.sqrt((tree.sizes[candidates] ** 2).sum())
    dropped, children = np.zeros(len(tree.sizes), np.bool_), tree.children.tolist()
    held = [0.0] * len(children)
    for node, size in zip(candidates.tolist(), tree.sizes[candidates].tolist(), strict=True):
        below = size + sum(held[child] for child in children[node])
        if below <= stretch:
            dropped[node], held[node] = True, below
    return dropped
