"""What the placed sequences of each group do in each column."""

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s, Singles
from biowarp.compute.jit import kernel
from biowarp.multiple.large.layout import SURE, UNPLACED
from biowarp.multiple.large.pool import Pool

BEGUN, ENDED, STAYED, OPENED, EXTENDED, SKIPPED, RESUMED, LETTERS = range(8)
"""The fields of a column's counts. Those of the letters start at LETTERS."""

_LONGEST_COUNTED_INSERTION = 11


def count(pool: Pool, members: Int32s, groups: Int32s, weights: Singles, width: int) -> Singles:
    """By group, column and field. `groups` and `weights` are those of the members."""
    counts = np.zeros((groups.max() + 1, width, LETTERS + pool.alphabet.known + 1), np.float32)
    _count(pool.letters, pool.offsets, pool.places, pool.sureness, members, groups, weights, counts)
    return counts


def sequence_weights(pool: Pool, members: Int32s, width: int) -> Singles:
    """Position-based weights (Henikoff and Henikoff 1994), to which full columns matter most."""
    weights = np.ones(len(members), np.float32)
    seen = count(pool, members, np.zeros_like(members), weights, width)[0, :, LETTERS:]
    sizes = seen.sum(axis=1, keepdims=True)
    kinds = np.maximum((seen >= 0.5).sum(axis=1, keepdims=True, dtype=np.float32), 1)
    shares = sizes / (np.maximum(seen, 1) * kinds)
    _mean_shares(pool.letters, pool.offsets, pool.places, members, shares, sizes, weights)
    return weights


@kernel
def _count(
    letters: Bytes,
    offsets: Int64s,
    places: Int32s,
    sureness: Bytes,
    members: Int32s,
    groups: Int32s,
    weights: Singles,
    counts: Singles,
) -> None:
    for index in range(len(members)):
        group, weight = groups[index], weights[index]
        previous, inserted = UNPLACED, 0
        for residue in range(offsets[members[index]], offsets[members[index] + 1]):
            column = places[residue]
            if column == UNPLACED:
                inserted += 1
                continue
            counts[group, column, LETTERS + letters[residue]] += weight / SURE * sureness[residue]
            if previous == UNPLACED:
                counts[group, column, BEGUN] += weight
            elif column > previous + 1:
                counts[group, previous, SKIPPED] += weight
                counts[group, column - 1, RESUMED] += weight
            elif inserted:
                further = min(inserted, _LONGEST_COUNTED_INSERTION) - 1
                counts[group, previous, OPENED] += weight
                counts[group, previous, EXTENDED] += weight * further
            else:
                counts[group, previous, STAYED] += weight
            previous, inserted = column, 0
        if previous != UNPLACED:
            counts[group, previous, ENDED] += weight


@kernel
def _mean_shares(
    letters: Bytes,
    offsets: Int64s,
    places: Int32s,
    members: Int32s,
    shares: Singles,
    sizes: Singles,
    means: Singles,
) -> None:
    for index in range(len(members)):
        share = size = 1e-3
        for residue in range(offsets[members[index]], offsets[members[index] + 1]):
            column = places[residue]
            if column != UNPLACED:
                share += shares[column, letters[residue]] * sizes[column, 0]
                size += sizes[column, 0]
        means[index] = share / size


def presence(counts: Singles) -> Singles:
    """The weight of the sequences that have a residue in each column."""
    return counts[..., ENDED] + counts[..., STAYED] + counts[..., OPENED] + counts[..., SKIPPED]


def group_totals(counts: Singles) -> Singles:
    """The weight of each group's placed sequences, and never zero."""
    totals: Singles = counts[..., BEGUN].sum(axis=1) + np.float32(1e-6)
    return totals
