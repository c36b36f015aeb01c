"""Greedy elimination orders. Fill is kept up to date edge by edge, never counted afresh."""

import math
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Flags, Floats, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import as_word
from biowarp.inference.layout import KEPT
from biowarp.inference.planning.graph import Graph

LARGEST_LOG2_CLIQUE = 100.0
"""An order is given up at a clique beyond this."""

_OUT_OF_EDGES = -1.0
_STAGE_GAP = 1e4  # above the logarithm of any score
_SCATTER = 0x2545F4914F6CDD1D


class _Edges(NamedTuple):
    slots: Int64s
    """A hash set."""
    heads: Int32s
    """Of each variable's linked list of neighbours, which may still hold eliminated ones."""
    links: Int32s
    neighbours: Int32s
    used: Int64s


class _Scores(NamedTuple):
    weights: Floats
    bits: Floats
    degrees: Int32s
    weight_around: Floats
    bits_around: Floats
    fill: Floats
    """The weight of the missing edges among a variable's neighbours."""
    gone: Flags
    is_stale: Flags
    stale: Int32s
    """A count, then the variables whose keys are out of date."""


def greedy_order(
    graph: Graph, *, weighted: bool, noise: Floats | None = None
) -> tuple[Int32s | None, float]:
    """Min-fill, with an edge's weight the product of its ends' sizes if `weighted`.

    `noise` scales each variable's fill. Also returns log2 of the largest clique.
    """
    count, sizes = len(graph.sizes), graph.sizes.astype(np.float64)
    order = np.empty(np.count_nonzero((graph.sizes > 1) & (graph.stages != KEPT)), np.int32)
    capacity = 1 << (8 * len(graph.scopes) + 1).bit_length()
    places = 1 << count.bit_length()
    while True:
        edges = _Edges(
            np.zeros(capacity, np.int64),
            np.full(count, -1, np.int32),
            np.empty(capacity, np.int32),
            np.empty(capacity, np.int32),
            np.zeros(1, np.int64),
        )
        scores = _Scores(
            sizes if weighted else np.ones(count),
            np.log2(sizes),
            np.zeros(count, np.int32),
            np.zeros(count),
            np.zeros(count),
            np.zeros(count),
            np.zeros(count, np.bool_),
            np.zeros(count, np.bool_),
            np.zeros(count + 1, np.int32),
        )
        tournament = np.full(count + 1, np.inf), np.full(2 * places, count, np.int32)
        clique = np.empty(count, np.int32)
        factors = np.ones(count) if noise is None else noise
        largest = _eliminate(graph, factors, edges, scores, *tournament, clique, order)
        if largest != _OUT_OF_EDGES:
            return order if largest <= LARGEST_LOG2_CLIQUE else None, largest
        capacity *= 4


@helper
def _slot(edges: _Edges, one: int, other: int) -> tuple[int, int]:
    """Where the edge is or would go, and its key."""
    key = (min(one, other) << 32) + max(one, other)
    mask = len(edges.slots) - 1
    slot = (key * _SCATTER >> 33) & mask
    while edges.slots[slot] != 0 and edges.slots[slot] != key:
        slot = (slot + 1) & mask
    return slot, key


@helper
def _touch(scores: _Scores, variable: int) -> None:
    if not scores.is_stale[variable]:
        scores.is_stale[variable] = True
        scores.stale[0] += 1
        scores.stale[scores.stale[0]] = variable


@helper
def _connect(edges: _Edges, scores: _Scores, members: Int32s, first: int, last: int) -> bool:
    """Make a clique of the members in this range. False if there is no room for its edges."""
    if edges.used[0] + (last - first) ** 2 > len(edges.links):
        return False
    for later in range(first, last):
        for earlier in range(first, later):
            one, other = as_word(members[earlier]), as_word(members[later])
            slot, key = _slot(edges, one, other)
            if edges.slots[slot]:
                continue
            edges.slots[slot] = key
            if scores.degrees[one] > scores.degrees[other]:
                one, other = other, one
            common, link = 0.0, edges.heads[one]
            while link >= 0:
                third = as_word(edges.neighbours[link])
                if not scores.gone[third] and edges.slots[_slot(edges, third, other)[0]]:
                    common += scores.weights[third]
                    scores.fill[third] -= scores.weights[one] * scores.weights[other]
                    _touch(scores, third)
                link = edges.links[link]
            for _ in range(2):
                scores.fill[one] += scores.weights[other] * (scores.weight_around[one] - common)
                scores.weight_around[one] += scores.weights[other]
                scores.bits_around[one] += scores.bits[other]
                scores.degrees[one] += 1
                new = edges.used[0]
                edges.neighbours[new], edges.links[new] = other, edges.heads[one]
                edges.heads[one] = new
                edges.used[0] += 1
                one, other = other, one
    return True


@kernel
def _eliminate(
    graph: Graph,
    noise: Floats,
    edges: _Edges,
    scores: _Scores,
    keys: Floats,
    winners: Int32s,
    clique: Int32s,
    order: Int32s,
) -> float:
    """`winners` is a binary tree whose root names the variable with the least key."""
    for leaf in range(len(graph.batched)):
        first, last = graph.scope_starts[leaf], graph.scope_starts[leaf + 1]
        if not _connect(edges, scores, graph.scopes, first, last):
            return _OUT_OF_EDGES
    for variable in range(len(graph.sizes)):
        if graph.sizes[variable] > 1:
            _touch(scores, variable)
    largest = 0.0
    for turn in range(len(order)):
        for index in range(1, scores.stale[0] + 1):
            stale = scores.stale[index]
            scores.is_stale[stale] = False
            score = scores.fill[stale] * noise[stale] + 0.01 * scores.bits_around[stale]
            key = _STAGE_GAP * graph.stages[stale] + math.log(1 + score)
            keys[stale] = np.inf if scores.gone[stale] else key
            place = len(winners) // 2 + stale
            winners[place] = stale
            while place > 1:
                own, rival = winners[place], winners[place ^ 1]
                place //= 2
                winner = own if keys[own] < keys[rival] else rival
                if winner == winners[place] and winner != stale:
                    break
                winners[place] = winner
        scores.stale[0] = 0
        order[turn] = chosen = winners[1]
        largest = max(largest, scores.bits_around[chosen] + scores.bits[chosen])
        if largest > LARGEST_LOG2_CLIQUE:
            break
        count, link = 0, edges.heads[chosen]
        while link >= 0:
            clique[count] = edges.neighbours[link]
            count += not scores.gone[edges.neighbours[link]]
            link = edges.links[link]
        if scores.fill[chosen] > 0 and not _connect(edges, scores, clique, as_word(0), count):
            return _OUT_OF_EDGES
        scores.gone[chosen] = True
        _touch(scores, as_word(chosen))
        for index in range(count):
            member = as_word(clique[index])
            scores.weight_around[member] -= scores.weights[chosen]
            scores.bits_around[member] -= scores.bits[chosen]
            scores.degrees[member] -= 1
            in_clique = scores.weight_around[chosen] - scores.weights[member]
            outside = scores.weight_around[member] - in_clique
            scores.fill[member] -= scores.weights[chosen] * outside
            _touch(scores, member)
    return largest
