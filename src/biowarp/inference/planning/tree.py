"""A junction tree in binary form: each inner node multiplies two tables and sums some axes out.

A node's clique is the union of its children's scopes and is never stored. Its own scope is the
separator, and its table is the message to its parent.
"""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Flags, Floats, Int32s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import as_word
from biowarp.inference.layout import SUMMED, UNIT, WIDEST
from biowarp.inference.planning.graph import Graph

MESSAGE_COST = 6.0
"""Of storing one entry and loading it again, in multiply-adds."""

_MOST_COMPARED = 48  # tables of one bucket; more are first paired as they come


class Tree(NamedTuple):
    """By node: the graph's leaves, then the inner nodes. The root is the last."""

    children: Int32s
    """Two for each; -1 for a leaf. UNIT may be a child of many."""
    scopes: Int32s
    widths: Int32s
    operations: Bytes
    batched: Flags
    sizes: Floats
    cliques: Floats
    """Their entries."""


def copy_of(tree: Tree) -> Tree:
    return Tree(*(array.copy() for array in tree))  # type: ignore[arg-type]


def cost_of(tree: Tree, common_share: float) -> float:
    """For one case, in multiply-adds. A node that all cases have in common counts in part."""
    costs = tree.cliques + MESSAGE_COST * tree.sizes
    return float(costs @ np.where(tree.batched, 1.0, common_share))


def tree_of(graph: Graph, order: Int32s) -> Tree | None:
    """By bucket elimination. None if a message would be too wide."""
    most = 2 * len(graph.batched) + len(order) + 1
    tree = Tree(
        np.full((most, 2), -1, np.int32),
        np.empty((most, WIDEST), np.int32),
        np.zeros(most, np.int32),
        np.zeros(most, np.uint8),
        np.zeros(most, np.bool_),
        np.ones(most),
        np.zeros(most),
    )
    turns = np.full(len(graph.sizes), len(order), np.int32)
    turns[order] = np.arange(len(order))
    uses = np.bincount(graph.scopes, minlength=len(graph.sizes)).astype(np.int32)
    buckets = np.full(len(order) + 1, -1, np.int32), np.empty(most, np.int32)
    scratch = np.empty(2 * most, np.int32), np.full(len(graph.sizes), -1, np.int32)
    count = _eliminate_buckets(graph, order, turns, uses, *buckets, *scratch, tree)
    return Tree(*(array[:count] for array in tree)) if count else None  # type: ignore[arg-type]


def post_order(tree: Tree) -> Int32s:
    """The inner nodes, each after its children, and the child with more work below it first."""
    order = np.empty(np.count_nonzero(tree.children[:, 0] >= 0), np.int32)
    _list_nodes(tree, tree.cliques.copy(), np.empty(len(order) + 1, np.int32), order)
    return order


def elimination_turns(tree: Tree, nodes: Int32s, variable_count: int) -> Int32s:
    """For each variable, the place among `nodes` of the last whose clique has it, or else -1."""
    turns = np.full(variable_count, -1, np.int32)
    _find_turns(tree, nodes, turns)
    return turns


@helper
def _mark_scope(tree: Tree, node: int, marks: Int32s) -> None:
    """Afterwards a variable's mark equals the node just if the node has it."""
    for axis in range(tree.widths[node]):
        marks[tree.scopes[node, axis]] = node


@helper
def _join(
    graph: Graph, tree: Tree, node: int, one: int, other: int, uses: Int32s, marks: Int32s
) -> bool:
    """Make `node` of the two, without the variables that no other table has. False if too wide."""
    _mark_scope(tree, one, marks)
    clique, width = tree.sizes[one], 0
    for axis in range(tree.widths[other]):
        variable = tree.scopes[other, axis]
        if marks[variable] == one:
            uses[variable] -= 1
        else:
            clique *= graph.sizes[variable]
    for axis in range(tree.widths[one] + tree.widths[other]):
        if axis < tree.widths[one]:
            variable = tree.scopes[one, axis]
        else:
            variable = tree.scopes[other, axis - tree.widths[one]]
            if marks[variable] == one:
                continue
        if uses[variable] > 1 or graph.stages[variable] != tree.operations[node]:
            if width == WIDEST:
                return False
            tree.scopes[node, width] = variable
            tree.sizes[node] *= graph.sizes[variable]
            width += 1
    tree.children[node, 0], tree.children[node, 1] = one, other
    tree.widths[node], tree.cliques[node] = width, clique
    tree.batched[node] = tree.batched[one] or tree.batched[other]
    return True


@helper
def _choose_pair(
    graph: Graph, tree: Tree, queue: Int32s, first: int, last: int, marks: Int32s
) -> None:
    """Move to the front the smallest table and the one that makes the smallest clique with it."""
    for front in range(first, first + 2):
        best, least = front, np.inf
        for place in range(front, last):
            node = queue[place]
            size = tree.sizes[node] * (1.5 if tree.batched[node] else 1.0)
            for axis in range(tree.widths[node] if front > first else 0):
                variable = tree.scopes[node, axis]
                if marks[variable] == queue[first]:
                    size /= graph.sizes[variable]
            size *= 1 + 1e-3 * tree.widths[node]
            if size < least:
                best, least = place, size
        queue[front], queue[best] = queue[best], queue[front]
        _mark_scope(tree, as_word(queue[first]), marks)


@kernel
def _eliminate_buckets(
    graph: Graph,
    order: Int32s,
    turns: Int32s,
    uses: Int32s,
    heads: Int32s,
    links: Int32s,
    queue: Int32s,
    marks: Int32s,
    tree: Tree,
) -> int:
    """Returns the number of nodes, or 0. The last bucket takes the tables that nothing sums."""
    count = len(graph.batched)
    for leaf in range(count):
        first = graph.scope_starts[leaf]
        tree.widths[leaf] = graph.scope_starts[leaf + 1] - first
        tree.batched[leaf] = graph.batched[leaf]
        for axis in range(tree.widths[leaf]):
            tree.scopes[leaf, axis] = graph.scopes[first + axis]
            tree.sizes[leaf] *= graph.sizes[graph.scopes[first + axis]]
    filed, operation = 1, SUMMED
    for turn in range(len(order) + 1):
        for node in range(filed, count):
            bucket = len(order)
            for axis in range(tree.widths[node]):
                bucket = min(bucket, turns[tree.scopes[node, axis]])
            links[node], heads[bucket] = heads[bucket], node
        filed = count
        first, last, link = 0, 0, heads[turn]
        while link >= 0:
            queue[last], link = link, links[link]
            last += 1
        if turn < len(order):
            if last == 0:
                continue
            operation = graph.stages[order[turn]]
        while last < 2:
            queue[last] = UNIT
            last += 1
        while last - first > 1:
            if 2 < last - first <= _MOST_COMPARED:
                _choose_pair(graph, tree, queue, first, last, marks)
            tree.operations[count] = operation
            one, other = as_word(queue[first]), as_word(queue[first + 1])
            if not _join(graph, tree, count, one, other, uses, marks):
                return 0
            queue[last] = count
            first, last, count = first + 2, last + 1, count + 1
        filed = count - 1
    return count


@kernel
def _list_nodes(tree: Tree, work: Floats, stack: Int32s, order: Int32s) -> None:
    """Twice, since the first walk is what sums up the work below each node."""
    for walk in range(2):
        stack[0], height = len(work) - 1, 1
        for place in range(len(order) - 1, -1, -1):
            height -= 1
            order[place] = node = stack[height]
            heavier = int(work[tree.children[node, 1]] > work[tree.children[node, 0]])
            for side in (heavier, 1 - heavier):
                child = tree.children[node, side]
                if tree.children[child, 0] >= 0:
                    stack[height] = child
                    height += 1
        for place in range(0 if walk else len(order)):
            node = order[place]
            work[node] += work[tree.children[node, 0]] + work[tree.children[node, 1]]


@kernel
def _find_turns(tree: Tree, nodes: Int32s, turns: Int32s) -> None:
    for turn in range(len(nodes)):
        for side in range(2):
            child = tree.children[nodes[turn], side]
            for axis in range(tree.widths[child]):
                turns[tree.scopes[child, axis]] = turn
