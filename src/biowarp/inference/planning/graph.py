"""The structure that orders and trees are searched for."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Flags, Int32s, Int64s, offsets_of
from biowarp.inference.layout import TABLE
from biowarp.inference.planning.pruning import Leaves


class Graph(NamedTuple):
    sizes: Int32s
    """1 for a variable that is no part of it."""
    stages: Bytes
    scopes: Int32s
    scope_starts: Int64s
    """By leaf."""
    batched: Flags
    """Which leaves differ between the cases that share the tree."""


def graph_of(leaves: Leaves, counts: Int32s, stages: Bytes, pinned: Flags, *, many: bool) -> Graph:
    """Each case gives the states of the `pinned` variables, so they join no clique."""
    is_pin = pinned[leaves.variables]
    pins_before = offsets_of(is_pin)[leaves.axis_starts]
    scopes = leaves.variables[~is_pin]
    sizes = np.ones_like(counts)
    sizes[scopes] = counts[scopes]
    batched = np.zeros(len(leaves.kinds), np.bool_)
    if many:
        batched[1:] = ((np.diff(pins_before) > 0) | (leaves.kinds != TABLE))[1:]
    return Graph(sizes, stages, scopes, leaves.axis_starts - pins_before, batched)
