"""Which products a question needs: those up the tree, and for marginals those down it.

A node's downward message is the product of all that lies outside it, so nothing is ever divided.
"""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Flags, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import as_word
from biowarp.inference.layout import SUMMED, UNIT
from biowarp.inference.planning.graph import Graph
from biowarp.inference.planning.tree import Tree

# The rows of the table of messages, which is by node.
_UP, _DOWN, _IS_DROPPED, _STACK = range(4)


class Products(NamedTuple):
    """The leaves, and then each product after its operands."""

    operands: Int32s
    operations: Int32s
    kept_ranges: Int64s
    """In `kept`: the variables to keep, of those that the operands have."""
    kept: Int32s
    counts: Int64s
    """Of products, and of those among them that go up the tree. The last of those is the root."""
    marginals: Int32s
    """By variable: its product, or UNIT."""


def products_of(
    graph: Graph, tree: Tree, nodes: Int32s, turns: Int32s, asked: Flags, dropped: Flags
) -> Products:
    """`nodes` are in post-order, and `turns` say where among them each variable is summed out.

    The `dropped` nodes' upward messages are made again when the way down needs them.
    """
    node_count, variable_count = len(tree.sizes), len(graph.sizes)
    queried = np.flatnonzero(asked & (graph.sizes > 1))
    queried = queried[np.argsort(turns[queried], kind="stable")]
    needed, hosts = np.zeros(node_count, np.bool_), np.full(variable_count, -1, np.int32)
    if len(queried):
        holders = np.full((2, variable_count), -1, np.int32)
        _choose_hosts(tree, nodes, turns, queried, needed, holders, hosts)
    guests = queried[np.argsort(hosts[queried], kind="stable")].astype(np.int32)
    guest_starts = np.searchsorted(hosts[guests], np.arange(node_count + 1))
    widest = int(tree.widths.max())
    most = 2 * node_count + 2 * len(queried) + int(dropped.sum())
    products = Products(
        np.zeros((most, 2), np.int32),
        np.zeros(most, np.int32),
        np.zeros((most, 2), np.int64),
        np.concatenate([guests, tree.scopes[:, :widest].ravel()]),
        np.array([len(graph.batched), 0]),
        np.full(variable_count, UNIT, np.int32),
    )
    products.kept_ranges[:node_count, 0] = len(guests) + widest * np.arange(node_count)
    products.kept_ranges[:node_count, 1] = products.kept_ranges[:node_count, 0] + tree.widths
    scope_ranges = products.kept_ranges[:node_count].copy()
    messages = np.zeros((4, node_count), np.int64)
    messages[_UP], messages[_IS_DROPPED] = np.arange(node_count), dropped
    groups = np.empty((2 * widest + 2, 5), np.int64)
    _list_products(
        graph, tree, nodes, needed, guest_starts, scope_ranges, messages, groups, products
    )
    return products


@helper
def _offer(tree: Tree, node: int, holders: Int32s) -> None:
    """Keep, for each variable, the smallest and the latest of the nodes offered that have it."""
    for axis in range(tree.widths[node]):
        variable = tree.scopes[node, axis]
        if holders[0, variable] < 0 or tree.sizes[node] < tree.sizes[holders[0, variable]]:
            holders[0, variable] = node
        holders[1, variable] = node


@kernel
def _choose_hosts(
    tree: Tree,
    nodes: Int32s,
    turns: Int32s,
    queried: Int64s,
    needed: Flags,
    holders: Int32s,
    hosts: Int32s,
) -> None:
    """A variable's marginal comes from the two messages at its host, which must be `needed`.

    One large host can serve many variables in two readings, and the messages between such hosts
    need not be kept.
    """
    upcoming = 0
    for turn in range(len(nodes)):
        node = nodes[turn]
        one, other = as_word(tree.children[node, 0]), as_word(tree.children[node, 1])
        if tree.sizes[other] < tree.sizes[one]:
            one, other = other, one
        while upcoming < len(queried) and turns[queried[upcoming]] == turn:
            for child in (one, other):
                if holders[0, queried[upcoming]] < 0:
                    for axis in range(tree.widths[child]):
                        needed[child] |= tree.scopes[child, axis] == queried[upcoming]
                    if needed[child]:
                        _offer(tree, child, holders)
            needed[node] = True
            upcoming += 1
        needed[node] |= needed[one] | needed[other]
        if needed[node]:
            _offer(tree, as_word(node), holders)
    for variable in queried:
        hosts[variable] = -2  # waiting for one
    for variable in queried:
        if hosts[variable] != -2:
            continue
        latest, apart = holders[1, variable], 0.0
        for axis in range(tree.widths[latest]):
            guest = tree.scopes[latest, axis]
            if hosts[guest] == -2:
                apart += tree.sizes[holders[0, guest]]
        hosts[variable] = holders[0, variable]
        if apart > 2 * tree.sizes[latest]:
            for axis in range(tree.widths[latest]):
                guest = tree.scopes[latest, axis]
                is_waiting = hosts[guest] == -2 or guest == variable
                if is_waiting and 16 * tree.sizes[holders[0, guest]] > tree.sizes[latest]:
                    hosts[guest] = latest


@helper
def _append(products: Products, one: int, other: int, first_kept: int, last_kept: int) -> int:
    product = products.counts[0]
    products.operands[product, 0], products.operands[product, 1] = one, other
    products.kept_ranges[product, 0], products.kept_ranges[product, 1] = first_kept, last_kept
    products.operations[product] = SUMMED
    products.counts[0] += 1
    return int(product)


@helper
def _list_marginals(graph: Graph, groups: Int64s, products: Products) -> None:
    """Halve the group of variables in row 0 until each is alone.

    A row has two operands, the size of their product, and a range of `products.kept`.
    """
    height = 1
    while height:
        height -= 1
        one, other, size = groups[height, 0], groups[height, 1], groups[height, 2]
        first, last = groups[height, 3], groups[height, 4]
        own_size = 1
        for guest in range(first, last):
            own_size *= graph.sizes[products.kept[guest]]
        if last - first == 1 or 4 * own_size <= size:
            one, other, size = _append(products, one, other, first, last), UNIT, own_size
        if last - first == 1:
            products.marginals[products.kept[first]] = one
            continue
        for half in range(2):
            groups[height, 0], groups[height, 1], groups[height, 2] = one, other, size
            groups[height, 3 + half] = (first + last) // 2
            groups[height, 4 - half] = first if half else last
            height += 1


@helper
def _restore(
    tree: Tree, node: int, scope_ranges: Int64s, messages: Int64s, products: Products
) -> None:
    """Make a dropped upward message again, after those that it needs."""
    messages[_STACK, 0], height = node, messages[_IS_DROPPED, node]
    while height:
        top = messages[_STACK, height - 1]
        one, other = tree.children[top, 0], tree.children[top, 1]
        if messages[_IS_DROPPED, one] or messages[_IS_DROPPED, other]:
            messages[_STACK, height] = one if messages[_IS_DROPPED, one] else other
            height += 1
        else:
            left, right = messages[_UP, one], messages[_UP, other]
            first, last = scope_ranges[top, 0], scope_ranges[top, 1]
            messages[_UP, top] = _append(products, left, right, first, last)
            messages[_IS_DROPPED, top] = False
            height -= 1


@kernel
def _list_products(
    graph: Graph,
    tree: Tree,
    nodes: Int32s,
    needed: Flags,
    guest_starts: Int64s,
    scope_ranges: Int64s,
    messages: Int64s,
    groups: Int64s,
    products: Products,
) -> None:
    for node in nodes:
        one, other = messages[_UP, tree.children[node, 0]], messages[_UP, tree.children[node, 1]]
        up = _append(products, one, other, scope_ranges[node, 0], scope_ranges[node, 1])
        messages[_UP, node], products.operations[up] = up, tree.operations[node]
    products.counts[1] = products.counts[0]
    for turn in range(len(nodes) - 1, -1, -1):
        node = nodes[turn]
        for side in range(2):
            child, sibling = tree.children[node, side], tree.children[node, 1 - side]
            if not needed[child]:
                continue
            _restore(tree, as_word(sibling), scope_ranges, messages, products)
            first, last = scope_ranges[child, 0], scope_ranges[child, 1]
            down = _append(products, messages[_DOWN, node], messages[_UP, sibling], first, last)
            messages[_DOWN, child] = down
            if guest_starts[child] < guest_starts[child + 1]:
                _restore(tree, as_word(child), scope_ranges, messages, products)
                groups[0, 0], groups[0, 1] = messages[_UP, child], down
                groups[0, 2] = tree.sizes[child]
                groups[0, 3], groups[0, 4] = guest_starts[child], guest_starts[child + 1]
                _list_marginals(graph, groups, products)
