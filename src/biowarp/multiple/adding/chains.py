"""The heaviest rising chain among weighted pairs of columns."""

import numpy as np

from biowarp.compute.arrays import Int64s, Integers
from biowarp.compute.jit import kernel


def heaviest_chain(rows: Integers, columns: Integers, weights: Integers) -> tuple[Int64s, Int64s]:
    """Rows and columns that both rise strictly. The weights of equal pairs add up."""
    if not len(rows):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    width = int(columns.max()) + 1
    # A row's columns fall, so that none of them can follow another.
    keys = rows.astype(np.int64) * width + (width - 1 - columns)
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    heads = np.flatnonzero(np.diff(keys, prepend=-1) != 0)
    rows, falling = np.divmod(keys[heads], width)
    columns = width - 1 - falling
    totals = np.add.reduceat(weights[order], heads, dtype=np.int64)
    chain, ends = np.empty(len(heads), np.int64), np.full(width + 1, -1)
    chain = chain[_chain(columns, totals, ends, np.empty_like(chain), chain) :]
    return rows[chain], columns[chain]


@kernel
def _chain(columns: Int64s, totals: Int64s, ends: Int64s, before: Int64s, chain: Int64s) -> int:
    """Returns where in `chain` it starts. `ends` is a Fenwick tree of the best chains' ends."""
    last = 0
    for pair in range(len(columns)):
        best, most, node = -1, 0, columns[pair]
        while node:
            if ends[node] >= 0 and totals[ends[node]] > most:
                best, most = ends[node], totals[ends[node]]
            node &= node - 1
        before[pair] = best
        totals[pair] += most
        last = pair if totals[pair] > totals[last] else last
        node = columns[pair] + 1
        while node < len(ends) and (ends[node] < 0 or totals[ends[node]] < totals[pair]):
            ends[node] = pair
            node += node & -node
    start = len(chain)
    while last >= 0:
        start -= 1
        chain[start], last = last, before[last]
    return start
