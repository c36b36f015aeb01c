"""Improves a tree by rotations, (A x B) x C to A x (B x C), under simulated annealing.

The moves and their rule of acceptance are those of Kalachev, Panteleev and Yung (2021), who used
them on quantum circuits.
"""

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import as_word
from biowarp.inference.layout import WIDEST
from biowarp.inference.planning.graph import Graph
from biowarp.inference.planning.tree import MESSAGE_COST, Tree

_DRAWS = 64
_EXPONENTIAL_QUANTILES = -np.log((np.arange(_DRAWS) + 0.5) / _DRAWS)
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407  # Knuth's generator
_MOST_STAGES = 64


def anneal(
    graph: Graph, tree: Tree, common_share: float, *, sweeps: int, heat: float, seed: int
) -> None:
    """In place, cooling from `heat` to nothing. At heat h, a factor of e**h is a typical loss."""
    stages = min(sweeps, _MOST_STAGES)
    heats = heat * (1 - np.arange(1, stages + 1) / stages)
    tolerances = np.exp(np.outer(heats, _EXPONENTIAL_QUANTILES))
    stamps = np.zeros((3, len(graph.sizes)), np.int64)
    scope = np.empty(2 * WIDEST + 1, np.int32)
    sizes = graph.sizes.astype(np.float64)
    _sweep(sizes, tree, len(graph.batched), common_share, tolerances, sweeps, seed, stamps, scope)


@helper
def _stamp(tree: Tree, node: int, stamps: Int64s, row: int, stamp: int) -> None:
    for axis in range(tree.widths[node]):
        stamps[row, tree.scopes[node, axis]] = stamp


@kernel
def _sweep(
    sizes: Floats,
    tree: Tree,
    first_inner: int,
    common_share: float,
    tolerances: Floats,
    sweeps: int,
    random: int,
    stamps: Int64s,
    scope: Int32s,
) -> None:
    stamp = 0
    for sweep in range(sweeps):
        stage = sweep * len(tolerances) // sweeps
        for top in range(first_inner, len(tree.sizes)):
            random = random * _MULTIPLIER + _INCREMENT
            side, turn, draw = random >> 62 & 1, random >> 61 & 1, random >> 50 & _DRAWS - 1
            if tree.children[top, side] < first_inner:
                side = 1 - side
            middle, lowered = tree.children[top, side], tree.children[top, 1 - side]
            if middle < first_inner or tree.operations[middle] != tree.operations[top]:
                continue
            raised, staying = tree.children[middle, turn], tree.children[middle, 1 - turn]
            stamp += 1
            _stamp(tree, as_word(top), stamps, as_word(0), stamp)
            _stamp(tree, as_word(raised), stamps, as_word(1), stamp)
            low_clique, size, top_clique, width = 1.0, 1.0, tree.sizes[raised], 0
            for child in (staying, lowered):
                for axis in range(tree.widths[child]):
                    variable = tree.scopes[child, axis]
                    is_new = stamps[2, variable] != stamp
                    stamps[2, variable] = stamp
                    in_raised = stamps[1, variable] == stamp
                    is_kept = is_new & (in_raised | (stamps[0, variable] == stamp))
                    scope[width] = variable
                    width += is_kept
                    low_clique *= sizes[variable] if is_new else 1.0
                    size *= sizes[variable] if is_kept else 1.0
                    top_clique *= sizes[variable] if is_kept & (not in_raised) else 1.0
            is_batched = tree.batched[staying] or tree.batched[lowered]
            top_share = 1.0 if tree.batched[top] else common_share
            before = tree.cliques[middle] + MESSAGE_COST * tree.sizes[middle]
            before *= 1.0 if tree.batched[middle] else common_share
            before += top_share * tree.cliques[top]
            after = (low_clique + MESSAGE_COST * size) * (1.0 if is_batched else common_share)
            after += top_share * top_clique
            if after > before * tolerances[stage, draw] or width > WIDEST:
                continue
            tree.children[top, 1 - side], tree.children[middle, turn] = raised, lowered
            tree.cliques[top], tree.cliques[middle] = top_clique, low_clique
            tree.sizes[middle], tree.widths[middle] = size, width
            tree.batched[middle] = is_batched
            for axis in range(width):
                tree.scopes[middle, axis] = scope[axis]
