"""The columns that all subfamilies share, and the profiles that lead sequences to them."""

from typing import NamedTuple, Protocol

import numpy as np

from biowarp.compute.arrays import Int32s, Singles, offsets_of
from biowarp.multiple.family import Aligned, Family
from biowarp.multiple.large.counts import (
    LETTERS,
    count,
    group_totals,
    presence,
    sequence_weights,
)
from biowarp.multiple.large.layout import SURE, UNPLACED, Models
from biowarp.multiple.large.pool import Pool
from biowarp.multiple.large.profiles import Prior, build_models

_SEED_PRIOR = Prior(letters=4.0, moves=4.0, open=0.03, extend=0.7, elsewhere=0.01)
_FAMILY_PRIOR = Prior(letters=36.0, moves=4.0, open=0.03, extend=0.7, elsewhere=0.01)
_SEED_ROUNDS = 2
_LEAST_PRESENCE = 0.3
"""Of a subfamily's members, for a column of its seed to be in its consensus."""
_FAMILY_WORTH, _OWN_WORTH = 30.0, 0.5


class Placer(Protocol):
    def place(self, models: Models, members: Int32s) -> None:
        """Align the members to their groups' models, and set the pool's places and sureness."""


class Consensus(NamedTuple):
    sequences: Family
    kept: np.typing.NDArray[np.bool_]
    """By group and residue of its seed: whether the consensus has a letter for it."""


def consensus_of(pool: Pool, placer: Placer, seeds: Int32s, sample: Int32s) -> Consensus:
    """Align the sample to its seeds. A consensus lies nearer to the others than its seed does."""
    widths = pool.lengths[seeds].astype(np.int32)
    for start, width in zip(pool.offsets[seeds].tolist(), widths.tolist(), strict=True):
        pool.places[start : start + width] = np.arange(width)
        pool.sureness[start : start + width] = SURE

    def counts_of(members: Int32s) -> Singles:
        weights = np.ones(len(members), np.float32)
        return pool.aside(lambda: count(pool, members, pool.groups[members], weights, widths.max()))

    counts = own = counts_of(seeds)
    followers = pool.by_group(np.setdiff1d(sample, seeds, assume_unique=True))
    for _ in range(_SEED_ROUNDS):
        scales = 1 / np.sqrt(group_totals(counts), dtype=np.float64)
        nothing = np.zeros_like(counts[0])
        placer.place(build_models(pool, counts, scales, nothing, widths, _SEED_PRIOR), followers)
        counts = counts_of(sample)

    present = presence(counts)
    kept = present >= _LEAST_PRESENCE * present.max(axis=1, keepdims=True)
    votes = (8 * counts[kept, LETTERS:] + own[kept, LETTERS:]).astype(np.int32)  # seeds break ties
    letters = (votes @ pool.alphabet.scores).argmax(axis=1)
    letters[~votes[:, :-1].any(axis=1)] = pool.alphabet.known
    offsets = offsets_of(kept.sum(axis=1))
    return Consensus(Family(pool.alphabet.codes[letters], offsets, pool.family.nucleotide), kept)


def adopt_columns(
    pool: Pool, sample: Int32s, consensus: Consensus, joined: Aligned, most_columns: int
) -> int:
    """Move the sample to the columns of the aligned consensuses. Returns how many are kept."""
    sizes = np.bincount(pool.groups[pool.distinct])
    support = np.bincount(joined.columns, np.sqrt(sizes)[consensus.sequences.owners])
    ranked = np.argsort(-support, kind="stable")[:most_columns]
    used = np.sort(ranked[support[ranked] >= min(1.1, np.median(support))])
    numbers = np.full(joined.width, UNPLACED, np.int32)
    numbers[used] = np.arange(len(used))
    # The last place of each row serves the residues that are UNPLACED.
    moves = np.full((len(sizes), consensus.kept.shape[1] + 1), UNPLACED, np.int32)
    moves[:, :-1][consensus.kept] = numbers[joined.columns]
    residues = pool.family.residues_of(sample)
    groups = np.repeat(pool.groups[sample], pool.lengths[sample])
    pool.places[residues] = moves[groups, pool.places[residues]]
    return len(used)


def family_models(
    pool: Pool,
    sample: Int32s,
    width: int,
    prior: Prior = _FAMILY_PRIOR,
    family_worth: float = _FAMILY_WORTH,
    own_worth: float = _OWN_WORTH,
) -> Models:
    """For each subfamily, the whole family's profile with a lean to its own members.

    It counts the family as `family_worth` sequences, and its own n members as own_worth * sqrt(n).
    """
    groups = pool.groups[sample]
    counts = pool.aside(
        lambda: count(pool, sample, groups, sequence_weights(pool, sample, width), width)
    )
    totals = group_totals(counts)
    shared = counts.sum(axis=0) * np.float32(family_worth / totals.sum())
    scales = own_worth * np.sqrt(np.bincount(groups)) / totals
    widths = np.full(len(counts), width, np.int32)
    return build_models(pool, counts, scales, shared, widths, prior)
