"""Subfamilies around seeds that cover the family, by longest common subsequences."""

import math

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s
from biowarp.compute.jit import kernel
from biowarp.compute.machine_words import count_bits
from biowarp.multiple.large.layout import LANES
from biowarp.multiple.large.pool import Pool
from biowarp.multiple.large.stripes import WORD_BITS, advance_subsequences, splat

_KEPT_OF_A_DRAW = 8
_MOST_COVERED = 12_000
_FAR = 1 << 10
_DISTANCES = np.arange(_FAR + 1)
# High powers favour small outlying groups, which gain the most from a seed of their own.
_CHANCES, _COSTS = _DISTANCES**4, (_DISTANCES**6 >> 30).astype(np.int32)


def choose_seeds(pool: Pool, eligible: Int32s, count: int, seed: int) -> Int32s:
    """Choose up to `count` of the `eligible`, and put every sequence in its nearest one's group.

    Greedy k-means++: candidates are drawn far from all seeds so far, and the best of them stay.
    """
    covered = eligible[:_MOST_COVERED]
    random = np.random.default_rng(seed)
    nearest, groups = np.full(len(covered), _FAR), np.zeros(len(covered), np.int32)
    chosen: list[int] = []
    while len(chosen) < count and nearest.any():
        chances = _CHANCES[nearest].cumsum()
        drawn = np.unique(chances.searchsorted(random.integers(chances[-1], size=LANES), "right"))
        apart = distances(pool, covered[drawn], covered)
        costs = _COSTS[apart]
        for _ in range(min(_KEPT_OF_A_DRAW, count - len(chosen))):
            remaining = np.minimum(costs, _COSTS[nearest]).sum(axis=1, dtype=np.int64)
            useful = np.flatnonzero(nearest[drawn])
            if not len(useful):
                break
            best = useful[remaining[useful].argmin()]
            groups[apart[best] < nearest] = len(chosen)
            np.minimum(nearest, apart[best], out=nearest)
            chosen.append(drawn[best])
    seeds = covered[chosen]
    pool.groups[covered] = groups
    others = np.setdiff1d(pool.distinct, covered, assume_unique=True)
    nearest = np.full(len(others), _FAR + 1)  # so that even a stranger to all leaves its old group
    for first in range(0, len(seeds) if len(others) else 0, LANES):
        apart = distances(pool, seeds[first : first + LANES], others)
        closer = apart.min(axis=0) < nearest
        pool.groups[others[closer]] = first + apart.argmin(axis=0)[closer]
        np.minimum(nearest, apart.min(axis=0), out=nearest)
    return seeds


def distances(pool: Pool, seeds: Int32s, others: Int32s) -> Int32s:
    """From up to LANES seeds: 1 - common / sqrt(product of lengths), rounded up to 1 / _FAR."""
    words = -(-int(pool.lengths[seeds].max()) // WORD_BITS)
    apart = np.empty((len(seeds), len(others)), np.int32)

    def compare(part: slice) -> None:
        masks = np.zeros((pool.alphabet.known + 1, words, LANES), np.int32)
        state = np.empty((words, LANES), np.int32)
        _compare(
            pool.letters, pool.offsets, seeds, others, part.start, part.stop, masks, state, apart
        )

    pool.workers.run(compare, pool.tasks(pool.lengths[others] * (2 * words + 4)))
    return apart


@kernel
def _compare(
    letters: Bytes,
    offsets: Int64s,
    seeds: Int32s,
    others: Int32s,
    first: int,
    stop: int,
    masks: Int32s,
    state: Int32s,
    apart: Int32s,
) -> None:
    for lane in range(len(seeds)):
        start = offsets[seeds[lane]]
        for at in range(offsets[seeds[lane] + 1] - start):
            masks[letters[start + at], at // WORD_BITS, lane] |= 1 << at % WORD_BITS
    size = len(state) * LANES
    for other in range(first, stop):
        start, end = offsets[others[other]], offsets[others[other] + 1]
        for word in range(len(state)):
            for lane in range(LANES):
                state[word, lane] = (1 << WORD_BITS) - 1
        for residue in range(start, end):
            carry, mask = splat(0), letters[residue] * size
            for at in range(0, size, LANES):
                carry = advance_subsequences(state, at, masks, mask + at, carry)
        for lane in range(len(seeds)):
            common = 0
            for word in range(len(state)):
                common += WORD_BITS - count_bits(state[word, lane])
            lengths = (offsets[seeds[lane] + 1] - offsets[seeds[lane]]) * (end - start)
            apart[lane, other] = _FAR - int(_FAR * common / math.sqrt(lengths))
