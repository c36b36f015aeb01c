"""What is kept of an alignment while it grows: a few figures for each column."""

import math
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int64s, Singles
from biowarp.compute.jit import kernel
from biowarp.multiple.anchored.letters import Letters

FILLED, LINKED, COVERED, COUNT, SURE, SHARES = range(6)
"""The rows of `figures`. The first three are shares of the sequences' weight: those with a residue
here; with one here and in the column before; and with a residue or a short gap. COUNT is the number
of residues, and SURE the number expected to belong. From SHARES on, each letter has its share."""

FIRST, SECOND, BOTH = 1, 2, 3
"""The steps of a path: which profiles give a column to their join."""

LONG_GAP = 50
"""Columns. Longer gaps, and those at the ends, are missing sequence rather than a vote."""


class Profile(NamedTuple):
    figures: Singles
    sequences: int

    @property
    def width(self) -> int:
        width: int = self.figures.shape[1]
        return width

    @property
    def confidence(self) -> Singles:
        """The share of the other residues in its column that a residue belongs with."""
        confidence: Singles = (self.figures[SURE] - 1) / np.maximum(self.figures[COUNT] - 1, 1)
        return confidence.clip(0, 1)


def profile_of_sequence(residues: Bytes, letters: Letters) -> Profile:
    figures = np.ones((SHARES + len(letters.odds), len(residues)), np.float32)
    figures[LINKED, 0] = 0
    letters.shares.take(residues, axis=1, out=figures[SHARES:], mode="clip")
    return Profile(figures, 1)


def joined(first: Profile, second: Profile, path: Bytes, sureness: Singles) -> Profile:
    """`sureness` is the probability of each step of the path, where that is a match."""
    figures = np.zeros((len(first.figures), len(path)), np.float32)
    # Many close relatives say less than as many independent sequences.
    weights = [math.sqrt(each.sequences * math.sqrt(each.sequences)) for each in (first, second)]
    for step, profile, weight in zip((FIRST, SECOND), (first, second), weights, strict=True):
        share = np.float32(weight / sum(weights))
        _add_columns(profile.figures, places_of(path, step), share, sureness, figures)
    return Profile(figures, first.sequences + second.sequences)


def places_of(path: Bytes, step: int) -> Int64s:
    """Where the columns of the FIRST or the SECOND profile go."""
    return np.flatnonzero(path != BOTH - step)


@kernel
def _add_columns(
    source: Singles, places: Int64s, weight: np.float32, sureness: Singles, target: Singles
) -> None:
    previous = -1
    for column in range(len(places)):
        place = places[column]
        target[FILLED, place] += weight * source[FILLED, column]
        target[COVERED, place] += weight * source[COVERED, column]
        target[COUNT, place] += source[COUNT, column]
        one, other = target[SURE, place], source[SURE, column]
        target[SURE, place] = max(one, other) + sureness[place] * min(one, other)
        if place == previous + 1:
            target[LINKED, place] += weight * source[LINKED, column]
        elif column and place - previous <= LONG_GAP:
            around = min(source[COVERED, column - 1], source[COVERED, column])
            for skipped in range(previous + 1, place):
                target[COVERED, skipped] += weight * around
        for row in range(SHARES, len(source)):
            target[row, place] += weight * source[row, column]
        previous = place
