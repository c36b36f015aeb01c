"""From places on the backbone to the columns of the whole alignment."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Floats, Int32s, Int64s, offsets_of
from biowarp.compute.jit import kernel
from biowarp.multiple.large.layout import SURE, UNPLACED
from biowarp.multiple.large.pool import Pool

_MOST_GAPS = 24
"""Within one inserted run."""
_GAP_OPEN = 9  # half bits


class _Runs(NamedTuple):
    """Of residues without a place."""

    starts: Int64s
    lengths: Int64s
    slots: Int64s  # the column of the backbone before which each is inserted


def finish_columns(pool: Pool, width: int) -> Floats:
    """Turn the pool's places into every residue's column, and return the columns' confidence.

    The runs inserted between two columns share as many new columns as the longest needs.
    """
    runs = _fill_free_columns(pool, width)
    room = np.zeros(width + 1, np.int64)
    np.maximum.at(room, runs.slots, runs.lengths)
    firsts = width + offsets_of(room)  # inserted columns are numbered behind the backbone's
    longest = int(room.max())
    _align_runs(
        pool.letters, *runs, firsts, pool.alphabet.scores,
        np.empty((longest, pool.alphabet.known + 2), np.int32),
        np.empty((longest + 1, _MOST_GAPS + 1), np.int32), pool.places,
    )  # fmt: skip

    sizes, sums = np.zeros((2, firsts[-1]), np.int64)
    _add_up(pool.offsets, pool.originals, pool.places, pool.sureness, sizes, sums)
    ranks = np.concatenate([2 * np.arange(width) + 1, np.repeat(2 * np.arange(width + 1), room)])
    order = np.argsort(ranks, kind="stable")
    order = order[sizes[order] > 0]
    numbers = np.zeros(len(sizes), np.int32)
    numbers[order] = np.arange(len(order))
    _renumber(pool.places, numbers)
    confidence: Floats = (sums[order] / (SURE * sizes[order])) ** 2
    return confidence


def _fill_free_columns(pool: Pool, width: int) -> _Runs:
    """Place the runs that fit between their neighbours. Returns the others, slot by slot."""
    residues = np.flatnonzero(pool.places == UNPLACED)
    owners = pool.offsets.searchsorted(residues, "right") - 1
    heads = np.flatnonzero(np.diff(residues + owners, prepend=-2) > 1)
    starts, lengths, owners = residues[heads], np.diff(heads, append=len(residues)), owners[heads]
    leads, trails = starts == pool.offsets[owners], starts + lengths == pool.offsets[owners + 1]
    left = np.where(leads, -1, pool.places[starts - 1]).astype(np.int64)
    right = np.where(trails, width, pool.places.take(starts + lengths, mode="clip"))
    fits = lengths < right - left

    # A run continues its neighbours: half of it each, or all of it if there is only one.
    runs = np.repeat(np.arange(len(starts)), lengths)
    steps = residues - starts[runs]
    to_left = np.where(leads, 0, np.where(trails, lengths, (lengths + 1) // 2))
    columns = steps + np.where(steps < to_left[runs], left[runs] + 1, (right - lengths)[runs])
    pool.places[residues] = columns  # those that do not fit are overwritten later

    slots = np.where(trails, width, left + 1)
    ranks = np.empty(len(pool.lengths), np.int64)
    ranks[pool.by_group(pool.distinct)] = np.arange(len(pool.distinct))
    order = np.lexsort((ranks[owners], -lengths, slots))
    order = order[~fits[order]]
    return _Runs(starts[order], lengths[order], slots[order])


@kernel
def _align_runs(
    letters: Bytes,
    starts: Int64s,
    lengths: Int64s,
    slots: Int64s,
    firsts: Int64s,
    scores: Int32s,
    profile: Int32s,
    best: Int32s,
    places: Int32s,
) -> None:
    """Align each run to the longer ones of its slot, with gaps in itself alone.

    Runs before the backbone are read backwards, so that they end next to it. `profile` sums the
    scores of a column's residues, and counts them last. best[n, g] is the score of the first n
    residues with g gaps, where the next residue needs no further gap.
    """
    size = len(scores)
    for run in range(len(starts)):
        slot, length = slots[run], lengths[run]
        room = firsts[slot + 1] - firsts[slot]
        if run == 0 or slot != slots[run - 1]:
            for column in range(room):
                for letter in range(size + 1):
                    profile[column, letter] = 0
        step = 1 if slot else -1
        start = starts[run] if slot else starts[run] + length - 1
        most_gaps = min(room - length, _MOST_GAPS)
        for gaps in range(most_gaps + 1):
            best[0, gaps] = -_GAP_OPEN * (gaps > 0)
        for at in range(length):
            letter, opened = letters[start + step * at], -(1 << 30)
            for gaps in range(most_gaps + 1):
                gain = int(profile[at + gaps, letter] / (profile[at + gaps, size] + 0.1))
                best[at + 1, gaps] = max(best[at, gaps] + gain, opened)
                opened = max(opened, best[at, gaps] + gain - _GAP_OPEN)
        # An inner run needs no closing gap if it reaches the next column of the backbone.
        gaps, highest = 0, -(1 << 30)
        for more in range(most_gaps + 1):
            closed = 0 < slot < len(firsts) - 2 and more == room - length
            if best[length, more] + closed * _GAP_OPEN > highest:
                gaps, highest = more, best[length, more] + closed * _GAP_OPEN
        for at in range(length - 1, -1, -1):
            letter, score = letters[start + step * at], best[at + 1, gaps]
            wanted = score
            while True:
                gain = int(profile[at + gaps, letter] / (profile[at + gaps, size] + 0.1))
                if best[at, gaps] + gain == wanted:
                    break
                gaps, wanted = gaps - 1, score + _GAP_OPEN
            column = at + gaps
            places[start + step * at] = firsts[slot] + (column if slot else room - 1 - column)
        for at in range(length):
            column = places[start + step * at] - firsts[slot]
            column = column if slot else room - 1 - column
            profile[column, size] += 1
            for letter in range(size):
                profile[column, letter] += scores[letters[start + step * at], letter]


@kernel
def _add_up(
    offsets: Int64s, originals: Int32s, places: Int32s, sureness: Bytes, sizes: Int64s, sums: Int64s
) -> None:
    """Give copies their originals' places, and sum each column's residues and their sureness."""
    for sequence in range(len(originals)):
        shift = offsets[originals[sequence]] - offsets[sequence]
        for residue in range(offsets[sequence], offsets[sequence + 1]):
            places[residue] = column = places[residue + shift]
            sizes[column] += 1
            sums[column] += sureness[residue + shift]


@kernel
def _renumber(places: Int32s, numbers: Int32s) -> None:
    for residue in range(len(places)):
        places[residue] = numbers[places[residue]]
