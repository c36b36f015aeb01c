"""Guide trees."""

from dataclasses import dataclass

import numpy as np

from biowarp.compute.arrays import Floats, Int32s


@dataclass(frozen=True, eq=False)
class Tree:
    """A rooted binary tree. Nodes 0 to n - 1 are the sequences, and node n + k is join k.

    A join comes after its children, so the last node is the root.
    """

    joins: Int32s  # (n - 1, 2): the children
    branches: Floats  # (2n - 1): the length above each node

    @property
    def leaf_count(self) -> int:
        return len(self.joins) + 1


def upgma(distances: Floats) -> Tree:
    """Average linkage of a symmetric matrix, by nearest-neighbour chains: quadratic time."""
    count = len(distances)
    apart = distances.astype(np.float64)
    np.fill_diagonal(apart, np.inf)
    nodes, sizes = list(range(count)), [1] * count
    joins, heights = np.empty((count - 1, 2), np.int32), np.zeros(2 * count - 1)
    chain: list[int] = []
    for join in range(count - 1):
        chain = chain or [0]  # a cluster keeps its lower row, so row 0 is always in use
        while True:
            row = apart[chain[-1]]
            nearest = int(row.argmin())
            if len(chain) > 1 and row[chain[-2]] <= row[nearest]:
                break
            chain.append(nearest)
        kept, gone = sorted((chain.pop(), chain.pop()))
        joins[join] = nodes[kept], nodes[gone]
        heights[count + join] = max(apart[kept, gone] / 2, *heights[joins[join]])
        size = sizes[kept] + sizes[gone]
        apart[kept] = apart[:, kept] = (
            apart[kept] * sizes[kept] + apart[gone] * sizes[gone]
        ) / size
        apart[gone] = apart[:, gone] = np.inf
        nodes[kept], sizes[kept] = count + join, size
    branches = np.zeros(2 * count - 1)
    branches[joins] = heights[count:, None] - heights[joins]
    return Tree(joins, branches)
