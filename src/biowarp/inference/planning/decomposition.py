"""Elimination orders from goatd's tree decompositions, where that package is installed."""

import functools
import importlib.util
import itertools

import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.inference.layout import KEPT
from biowarp.inference.planning.graph import Graph


@functools.cache
def has_goatd() -> bool:
    return importlib.util.find_spec("goatd") is not None


def decomposed_order(graph: Graph, *, seconds: float, seed: int) -> Int32s | None:
    """It ignores the numbers of states, and may take twice the time.

    Only the order is taken from it: the caller builds the tree and counts its entries.
    """
    import goatd

    variables = np.flatnonzero(graph.sizes > 1).astype(np.int32)
    vertices = np.searchsorted(variables, graph.scopes).tolist()
    scopes = [vertices[first:last] for first, last in itertools.pairwise(graph.scope_starts)]
    edges = {pair for scope in scopes for pair in itertools.combinations(sorted(scope), 2)}
    try:
        found = goatd.decompose(
            goatd.Graph(len(variables), sorted(edges)),
            seed=seed,
            budget_ms=max(round(1000 * seconds), 1),
        )
    except goatd.Error:
        return None
    order = variables[_last_seen_first(found.bags, found.edges)]
    if not np.array_equal(np.sort(order), variables):
        return None
    order = order[np.argsort(graph.stages[order], kind="stable")]
    return order[graph.stages[order] != KEPT]  # type: ignore[no-any-return]


def _last_seen_first(bags: list[list[int]], edges: list[tuple[int, int]]) -> list[int]:
    """The vertices, in reverse of the order in which a walk down the tree meets them."""
    neighbours: list[list[int]] = [[] for _ in bags]
    for one, other in edges:
        neighbours[one].append(other)
        neighbours[other].append(one)
    met: dict[int, None] = {}
    visited = [False] * len(bags)
    waiting = list(range(len(bags)))
    while waiting:
        if not visited[bag := waiting.pop()]:
            visited[bag] = True
            met.update(dict.fromkeys(bags[bag]))
            waiting += neighbours[bag]
    return list(reversed(met))
