"""Which sequences are worth pair posteriors."""

from itertools import zip_longest

import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.multiple.family import Family
from biowarp.multiple.large.layout import LANES
from biowarp.multiple.large.pool import Pool
from biowarp.multiple.large.seeds import choose_seeds, distances

MOST_OLD, MOST_NEW = 48, 48
MOST_RESIDUES = 40_000
LONGEST = 8000
_SHORTEST_WHOLE = 0.6
"""Of the old rows' lower quartile. The pair model expects ends to meet, so fragments do better on
profiles."""


def choose_representatives(
    pool: Pool, old: Int32s, new: Int32s, seed: int
) -> tuple[Int32s, Int32s]:
    """Old sequences that are close to the new ones or unlike each other, and unlike new ones.

    There are some of both kinds, or no new ones.
    """
    shortest = _SHORTEST_WHOLE * np.sort(pool.lengths[old])[len(old) // 4]
    old = old[pool.lengths[old] <= LONGEST]
    new = new[(pool.lengths[new] >= shortest) & (pool.lengths[new] <= LONGEST)]
    if not len(old) or not len(new):
        return old[:0], new[:0]
    if len(new) > MOST_NEW:
        new = choose_seeds(pool, new, MOST_NEW, seed)
    new = _within(pool, new, max(MOST_RESIDUES // 2, MOST_RESIDUES - int(pool.lengths[old].sum())))
    room = MOST_RESIDUES - int(pool.lengths[new].sum())
    if len(old) > MOST_OLD or pool.lengths[old].sum() > room:
        parts = [distances(pool, new[at : at + LANES], old) for at in range(0, len(new), LANES)]
        closest = old[np.argsort(np.concatenate(parts), kind="stable")[:, :MOST_OLD].T.ravel()]
        lists = _distinct(closest).tolist(), choose_seeds(pool, old, MOST_OLD, seed).tolist()
        in_turn = [each for both in zip_longest(*lists) for each in both if each is not None]
        old = _distinct(np.array(in_turn, np.int32))[:MOST_OLD]
    return np.sort(_within(pool, old, room)), np.sort(new)


def costliest_choice(family: Family) -> Family:
    """Stands in for the representatives where their memory is estimated."""
    ordered = np.argsort(-family.lengths, kind="stable")
    members = ordered[family.lengths[ordered] <= LONGEST][: MOST_OLD + MOST_NEW]
    members = members[: family.lengths[members].cumsum().searchsorted(MOST_RESIDUES, "right")]
    return family.subset(members if len(members) else ordered[-1:])


def _within(pool: Pool, members: Int32s, residues: int) -> Int32s:
    return members[: pool.lengths[members].cumsum().searchsorted(residues, "right")]


def _distinct(members: Int32s) -> Int32s:
    """In the order of their first mention."""
    return members[np.sort(np.unique(members, return_index=True)[1])]
