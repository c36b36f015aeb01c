"""The tree of all sequences: that of the subfamilies, with a tree of its members under each."""

import numpy as np

from biowarp.compute.arrays import Bytes, Floats, Int32s, Int64s, Singles, offsets_of
from biowarp.compute.jit import kernel
from biowarp.multiple.large.layout import LANES, UNPLACED
from biowarp.multiple.large.pool import Pool
from biowarp.multiple.large.stripes import add, load, splat, store
from biowarp.multiple.tree import Tree

_DEEPEST_SORTING = 16
"""Sequences that so many levels could not tell apart are dealt out evenly, to bound the work."""
_CELLS_OF_A_RESIDUE = 20
_NODE, _SIZE, _CURSOR, _PLACED, _BRANCH_FIELDS = range(5)


def whole_tree(pool: Pool, top: Tree, width: int) -> Tree:
    """Within a subfamily, a join's height is half the share of placed residues that differ."""
    leaves = len(pool.lengths)
    joins, heights = np.empty((leaves - 1, 2), np.int32), np.zeros(2 * leaves - 1)
    nodes = _join_copies(pool.originals, joins)
    order = pool.by_group(pool.distinct)
    bounds = offsets_of(np.bincount(pool.groups[order]))
    first_joins = leaves - len(order) + bounds - np.arange(len(bounds))
    sizes = np.diff(bounds)
    roots = np.where(sizes > 1, leaves + first_joins[1:] - 1, nodes[order[bounds[:-1]]])

    def arrange(part: slice) -> None:
        table = np.zeros((width, pool.alphabet.known + 1, LANES), np.float32)
        ranges = np.zeros((sizes[part].sum(), 4), np.int64)
        chosen = part.start + np.flatnonzero(sizes[part] > 1)
        ranges[: len(chosen), :3] = np.c_[bounds[chosen], sizes[chosen], first_joins[chosen]]
        _divide(
            pool.letters, pool.offsets, pool.places, nodes, order, ranges, len(chosen), table,
            np.empty((LANES + 1, LANES), np.float32), np.empty((_BRANCH_FIELDS, LANES), np.int64),
            np.empty((2, sizes[part].max()), np.int32), joins, heights,
        )  # fmt: skip

    residues = np.add.reduceat(pool.lengths[order], bounds[:-1])
    pool.workers.run(arrange, pool.tasks(residues * _CELLS_OF_A_RESIDUE))

    top_nodes = np.concatenate([roots, np.arange(leaves + first_joins[-1], 2 * leaves - 1)])
    joins[first_joins[-1] :] = top_nodes[top.joins]
    branches = np.zeros(2 * leaves - 1)
    branches[joins] = (heights[leaves:, None] - heights[joins]).clip(min=0)
    branches[top_nodes] = top.branches
    return Tree(joins, branches)


def _join_copies(originals: Int32s, joins: Int32s) -> Int32s:
    """Pair equal sequences off in the first joins. Returns the top node of each original."""
    leaves = len(originals)
    nodes = np.argsort(originals, kind="stable").astype(np.int32)
    kinds, made = originals[nodes], 0
    while True:
        ranks = np.arange(len(kinds)) - kinds.searchsorted(kinds)
        seconds = np.flatnonzero(ranks % 2)
        if not len(seconds):
            break
        joins[made : made + len(seconds)] = np.c_[nodes[seconds - 1], nodes[seconds]]
        nodes[seconds - 1] = leaves + made + np.arange(len(seconds))
        made += len(seconds)
        nodes, kinds = np.delete(nodes, seconds), np.delete(kinds, seconds)
    above = np.empty(leaves, np.int32)
    above[kinds] = nodes
    return above


@kernel
def _divide(
    letters: Bytes,
    offsets: Int64s,
    places: Int32s,
    nodes: Int32s,
    order: Int32s,
    ranges: Int64s,
    waiting: int,
    table: Singles,
    same: Singles,
    branches: Int64s,
    sorting: Int32s,
    joins: Int32s,
    heights: Floats,
) -> None:
    """Make a tree of each waiting range of `order`: its start, size, first join and level.

    Its first LANES sequences are joined by average linkage, and each of the others goes to the one
    that it agrees with in the most columns. Those groups are then divided in turn.
    """
    leaves, kinds = len(nodes), table.shape[1]
    while waiting:
        waiting -= 1
        start, size = ranges[waiting, 0], ranges[waiting, 1]
        join, level = ranges[waiting, 2], ranges[waiting, 3]
        heads = min(size, LANES)
        for lane in range(heads):
            branches[_SIZE, lane] = 0
            for residue in range(offsets[order[start + lane]], offsets[order[start + lane] + 1]):
                if places[residue] != UNPLACED:
                    table[places[residue], letters[residue], lane] = 1
        for index in range(size):
            member, agreed, row = order[start + index], splat(0), min(index, LANES)
            for residue in range(offsets[member], offsets[member + 1]):
                if places[residue] != UNPLACED:
                    at = (places[residue] * kinds + letters[residue]) * LANES
                    agreed = add(agreed, load(table, at))
            store(same, row * LANES, agreed)
            nearest = index % LANES
            if index >= LANES and level < _DEEPEST_SORTING:
                for lane in range(LANES):
                    nearest = lane if same[row, lane] > same[row, nearest] else nearest
            sorting[0, index], sorting[1, index] = member, nearest
            branches[_SIZE, nearest] += 1

        cursor = start
        for lane in range(heads):
            head, members = sorting[0, lane], branches[_SIZE, lane]
            for residue in range(offsets[head], offsets[head + 1]):
                if places[residue] != UNPLACED:
                    table[places[residue], letters[residue], lane] = 0
            branches[_NODE, lane], branches[_CURSOR, lane] = nodes[head], cursor
            branches[_PLACED, lane] = max(same[lane, lane], 1)
            if members > 1:
                ranges[waiting, 0], ranges[waiting, 1] = cursor, members
                ranges[waiting, 2], ranges[waiting, 3] = join, level + 1
                waiting, join = waiting + 1, join + members - 1
                branches[_NODE, lane] = leaves + join - 1
            cursor += members
            for other in range(lane):
                shorter = min(branches[_PLACED, lane], branches[_PLACED, other])
                same[lane, other] = same[other, lane] = same[lane, other] / shorter
        for index in range(size - 1, -1, -1):  # reversed, so that the next heads are new ones
            order[branches[_CURSOR, sorting[1, index]]] = sorting[0, index]
            branches[_CURSOR, sorting[1, index]] += 1

        for made in range(join, join + heads - 1):
            kept, gone, closest = 0, 0, -1.0
            for lane in range(heads):
                for other in range(lane):
                    if same[lane, other] > closest:
                        kept, gone, closest = other, lane, same[lane, other]
            joins[made, 0], joins[made, 1] = branches[_NODE, kept], branches[_NODE, gone]
            heights[leaves + made], branches[_NODE, kept] = (1 - closest) / 2, leaves + made
            first, second = branches[_SIZE, kept], branches[_SIZE, gone]
            branches[_SIZE, kept] += second
            for lane in range(heads):
                mean = (first * same[kept, lane] + second * same[gone, lane]) / (first + second)
                same[kept, lane] = same[lane, kept] = mean
            for lane in range(heads):
                same[gone, lane] = same[lane, gone] = -2
