"""Two profiles against each other."""

import math
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s, Singles, offsets_of
from biowarp.errors import InputError
from biowarp.multiple.anchored import band_kernels as kernels
from biowarp.multiple.anchored.anchors import find_anchors
from biowarp.multiple.anchored.band import Band, band_through, margins_along, widen
from biowarp.multiple.anchored.band_kernels import IMPOSSIBLE, LANES, UNITS_PER_BIT
from biowarp.multiple.anchored.letters import UNKNOWN, Letters
from biowarp.multiple.anchored.profile import (
    COVERED,
    FILLED,
    FIRST,
    LINKED,
    SECOND,
    SHARES,
    Profile,
    places_of,
)

_LONG_GAP_ODDS = np.float32(2.0**-16)
"""Of a gap of any length where no sequence has one yet."""
_TINY = np.float32(1e-30)
_WIDENINGS = 64, 256
"""The margins to try again with, where the path meets the band's edge."""
_KNOWN_SHARE = 1 / 64  # a column with less of its commonest letter is one of unknown letters

_RIVAL_ODDS = np.exp2(np.arange(16 * UNITS_PER_BIT) / -UNITS_PER_BIT)
_SURENESS = ((1 - _RIVAL_ODDS) / (1 + _RIVAL_ODDS)).astype(np.float32)
"""Of a match, by its lead over the best path that matches one of its columns otherwise. That rival
counts twice, for the others that come with it, which fits the errors in simulated genomes."""


class Side(NamedTuple):
    """A profile, ready for one of the two roles."""

    terms: Int32s
    width: int
    consensus: Bytes
    consensus_columns: Int64s


class Pairing(NamedTuple):
    path: Bytes
    sureness: Singles
    """Of each step that is a match."""


class TooLargeError(Exception):
    """A band needs more memory than it may have."""

    def __init__(self, byte_count: int) -> None:
        self.byte_count = byte_count


def bytes_to_pair(columns: int, cells: int, letters: Letters) -> int:
    """For so many columns in both profiles together, which count too, as does their join."""
    return 4 * cells + columns * (200 + 16 * len(letters.odds))


def side_of(profile: Profile, letters: Letters, role: int) -> Side:
    """Gaps are cheap where the profile has them, and its rare insertions are dear to enter."""
    figures, width = profile.figures, profile.width
    filled, covered = figures[FILLED], figures[COVERED] + _TINY
    opening, closing = np.zeros((2, width), np.float32)
    opening[1:] = np.abs(filled[:-1] - figures[LINKED, 1:])
    closing[:-1] = np.abs(filled[1:] - figures[LINKED, 1:])
    shares = figures[SHARES:]
    total, most, consensus = shares[0] + _TINY, shares[0], np.zeros(width, np.uint8)
    for letter in range(1, len(shares)):
        consensus = np.maximum(consensus, (shares[letter] > most) * np.uint8(letter))
        total, most = total + shares[letter], np.maximum(most, shares[letter])
    consensus[most < _KNOWN_SHARE * filled] = UNKNOWN
    common = np.flatnonzero(2 * filled >= 0.99 * covered)
    scaled = shares * (np.minimum(filled / (opening + _TINY), 1) / total)
    if role == SECOND:
        scaled = sum(letters.odds[:, [at]] * row for at, row in enumerate(scaled))
        opening, closing = closing, opening

    terms = np.zeros((kernels.LETTERS + len(shares), width + LANES + 2), np.int32)
    inner = terms[:, 1 : width + 1] if role == FIRST else terms[:, width:0:-1]
    inner[kernels.EXTEND] = filled / covered * (letters.gap_extend * UNITS_PER_BIT) + 0.5
    for row, known in (kernels.BEFORE, opening), (kernels.AFTER, closing):
        odds = np.minimum(known / covered + _LONG_GAP_ODDS, 1)
        inner[row] = (127 * UNITS_PER_BIT - (odds.view(np.int32) >> kernels.LOG_SHIFT)) >> 1
    inner[kernels.LETTERS :] = scaled.view(np.int32)
    return Side(terms, width, consensus[common], common)


def pair(first: Side, second: Side, letters: Letters, memory: int) -> Pairing:
    """A band that needs more than `memory` is refused: narrowing it would change the result."""
    most_columns = -IMPOSSIBLE // (UNITS_PER_BIT * math.frexp(letters.odds.max())[1])
    if min(first.width, second.width) >= most_columns:  # their scores could overflow
        raise InputError(
            f"sequences and their alignment must be shorter than {most_columns:,} columns, not "
            f"{min(first.width, second.width):,}; align them in pieces"
        )
    anchors = find_anchors(first.consensus, second.consensus, letters)
    rows = np.concatenate([[0], first.consensus_columns[anchors[0]], [first.width]])
    columns = np.concatenate([[0], second.consensus_columns[anchors[1]], [second.width]])
    gap_open = round(letters.gap_open * UNITS_PER_BIT)
    margins = margins_along(rows, columns)

    def searched() -> BandSearch:
        band = band_through(rows, columns, margins)
        needed = bytes_to_pair(first.width + second.width, int((band.sizes + 1).sum()), letters)
        if needed > memory:
            raise TooLargeError(needed)
        return BandSearch(first, second, gap_open, band)

    search = searched()
    for margin in _WIDENINGS:
        cramped = search.cramped[margins[search.cramped] < margin]
        if len(cramped):
            for start in np.unique(cramped // margin * margin).tolist():
                widen(margins, start, start + margin, margin)
            del search  # before the next one takes as much memory
            search = searched()
    return Pairing(search.path, search.sureness())


class BandSearch:
    """The best path in one band."""

    def __init__(self, first: Side, second: Side, gap_open: int, band: Band) -> None:
        self._first, self._second, self._gap_open, self._band = first, second, gap_open, band
        self._starts = offsets_of(band.sizes + 1) + 1
        self._scores = np.empty(self._starts[-1] + LANES + 1, np.int32)
        problem = first.terms, second.terms, second.width, gap_open
        stored = self._starts, self._scores
        no_mirror = self._starts[:0], self._scores
        kernels.sweep(*problem, kernels.MASKS, *band, *stored, *no_mirror, *_states(first, second))
        steps, cramped = np.zeros((2, len(band.lows)), np.uint8)
        self.score = kernels.trace(*problem, *band, *stored, steps, cramped)
        self.path: Bytes = steps.compress(steps != 0)
        self.cramped = np.flatnonzero(cramped != 0)
        """The antidiagonals on which the path meets the band's edge."""

    def sureness(self) -> Singles:
        first, second = self._first, self._second
        band = self._band.mirrored(second.width)
        stride = int(band.sizes.max()) + LANES + 2
        ring = (np.arange(len(band.lows)) & 3) * stride + 1, np.empty(4 * stride, np.int32)
        problem = second.terms, first.terms, first.width, self._gap_open
        states = _states(second, first)
        kernels.sweep(*problem, kernels.MASKS, *band, *ring, self._starts, self._scores, *states)
        rivals = np.full((2, len(self.path)), IMPOSSIBLE, np.int32)
        rivals[0, places_of(self.path, SECOND)] = states[0][kernels.RIVAL, second.width : 0 : -1]
        rivals[1, places_of(self.path, FIRST)] = states[1][kernels.RIVAL, 1 : first.width + 1]
        sureness: Singles = _SURENESS.take(self.score - np.maximum(*rivals), mode="clip")
        return sureness


def _states(*sides: Side) -> tuple[Int32s, Int32s]:
    one, other = (
        np.full((kernels.STATES, each.terms.shape[1]), IMPOSSIBLE, np.int32) for each in sides
    )
    return one, other
