"""The tables that the products make, with their axes in order.

An axis is a variable's rank in the order of elimination, and the highest changes fastest. So the
operands of every step agree on their order, and neighbouring outputs read neighbouring inputs.
"""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Flags, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import as_word
from biowarp.inference.layout import LEFT, RIGHT, UNIT, WIDEST
from biowarp.inference.planning.graph import Graph
from biowarp.inference.planning.passes import Products
from biowarp.inference.planning.shape import Shape

_SHORT_SUM = 32  # is never cut
_LONGEST_SUM = 4096  # which also bounds the error of rounding
_SCATTERED_SUM = 256  # is cut if its terms, and not its outputs, are neighbours


class Tensors(NamedTuple):
    """The leaves, and then the steps' outputs."""

    axes: Int32s
    widths: Int32s
    sizes: Int64s
    batched: Flags
    operands: Int32s
    operations: Int32s


def tensors_of(
    graph: Graph, products: Products, ranks: Int32s, axis_sizes: Int64s, shape: Shape
) -> tuple[Tensors, Int32s]:
    """Also returns each product's tensor."""
    most = int(products.counts[0]) * 5 // 4 + 16
    of_product = np.arange(products.counts[0], dtype=np.int32)
    while True:
        tensors = Tensors(
            np.empty((most, WIDEST), np.int32),
            np.zeros(most, np.int32),
            np.ones(most, np.int64),
            np.zeros(most, np.bool_),
            np.zeros((most, 2), np.int32),
            np.zeros(most, np.int32),
        )
        scratch = np.zeros(len(ranks), np.int32), np.empty((2, 2 * WIDEST), np.int64)
        count = _make(graph, products, ranks, axis_sizes, shape, *scratch, of_product, tensors)
        if count:
            return Tensors(*(array[:count] for array in tensors)), of_product  # type: ignore[arg-type]
        most *= 2


@helper
def merge_axes(tensors: Tensors, left: int, right: int, clique: Int64s) -> int:
    """Row 0 of `clique` gets the axes of either, and row 1 a bit for each operand that has it."""
    count = in_left = in_right = 0
    while in_left < tensors.widths[left] or in_right < tensors.widths[right]:
        one = tensors.axes[left, in_left] if in_left < tensors.widths[left] else 1 << 31
        other = tensors.axes[right, in_right] if in_right < tensors.widths[right] else 1 << 31
        clique[0, count] = min(one, other)
        clique[1, count] = (one <= other) << LEFT | (other <= one) << RIGHT
        in_left += one <= other
        in_right += other <= one
        count += 1
    return count


@kernel
def _make(
    graph: Graph,
    products: Products,
    ranks: Int32s,
    axis_sizes: Int64s,
    shape: Shape,
    kept_by: Int32s,
    clique: Int64s,
    of_product: Int32s,
    tensors: Tensors,
) -> int:
    """Returns the number of tensors, or 0 if there is no room for them.

    A long sum with few outputs keeps its fastest axes, which further steps then sum.
    """
    count = len(graph.batched)
    for leaf in range(count):
        tensors.batched[leaf] = graph.batched[leaf]
        for index in range(graph.scope_starts[leaf], graph.scope_starts[leaf + 1]):
            axis, place = ranks[graph.scopes[index]], as_word(tensors.widths[leaf])
            while place and tensors.axes[leaf, place - 1] > axis:
                tensors.axes[leaf, place] = tensors.axes[leaf, place - 1]
                place -= 1
            tensors.axes[leaf, place] = axis
            tensors.widths[leaf] += 1
            tensors.sizes[leaf] *= axis_sizes[axis]
    for product in range(count, products.counts[0]):
        for index in range(products.kept_ranges[product, 0], products.kept_ranges[product, 1]):
            kept_by[ranks[products.kept[index]]] = product
        left = as_word(of_product[products.operands[product, 0]])
        right = as_word(of_product[products.operands[product, 1]])
        if left == UNIT:
            left, right = right, left
        while True:
            width = merge_axes(tensors, left, right, clique)
            size = terms = run = 1
            for place in range(width):
                clique[1, place] = kept_by[clique[0, place]] == product
                size *= axis_sizes[clique[0, place]] if clique[1, place] else 1
                terms *= 1 if clique[1, place] else axis_sizes[clique[0, place]]
            if right == UNIT and terms == 1:
                break
            is_batched = tensors.batched[left] or tensors.batched[right]
            lanes = shape.lanes if is_batched else 1
            for place in range(width - 1, -1, -1):
                states = axis_sizes[clique[0, place]]
                if not clique[1, place]:
                    is_scattered = 4 * run * lanes < shape.width and terms >= _SCATTERED_SUM
                    is_narrow = size * lanes < shape.enough and terms > _SHORT_SUM
                    if terms == states or not (is_scattered or is_narrow or terms > _LONGEST_SUM):
                        break
                    clique[1, place], size, terms = True, size * states, terms // states
                run *= states
            if count == len(tensors.sizes):
                return 0
            for place in range(width):
                if clique[1, place]:
                    tensors.axes[count, tensors.widths[count]] = clique[0, place]
                    tensors.widths[count] += 1
            tensors.sizes[count], tensors.batched[count] = size, is_batched
            tensors.operands[count, LEFT], tensors.operands[count, RIGHT] = left, right
            tensors.operations[count] = products.operations[product]
            left, right, count = count, UNIT, count + 1
        of_product[product] = left
    return count
