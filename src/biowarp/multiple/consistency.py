"""Rounds of consistency: two residues belong together if others pair with both."""

import numpy as np

from biowarp.compute.arrays import Floats, Int32s
from biowarp.multiple.library import CERTAIN
from biowarp.multiple.model.kinship import Kinship, ordered_sum
from biowarp.multiple.pairs.steps import Relaxation

MOST_INTERMEDIATES = 32
LEAST_PROBABILITY = 0.02
_ALL_SAY = 1 << 12
# A pair that is nearly sure of itself is not outvoted, as by fragments that have nothing in common.
_SAY_OF_THE_SURE, _SQUARINGS = 8000, 3
_ROWS_AT_ONCE = 64


def relaxation_of(kinship: Kinship, certain: Floats | int = CERTAIN) -> Relaxation:
    """A weighted mean over the intermediates, after which probability 1 weighs `certain`."""
    says = kinship.weights * (_ALL_SAY / ordered_sum(kinship.weights))
    through = np.bincount(_stand_ins(kinship), says, len(says)).astype(np.int32)
    sureness = 1 - kinship.distances
    for _ in range(_SQUARINGS):
        sureness = sureness * sureness
    own = np.ceil(np.add.outer(says, says) + _SAY_OF_THE_SURE * sureness)
    full = (own + through.sum() - np.add.outer(through, through)) * CERTAIN**2
    divisor = np.ceil(full / certain)
    least = np.maximum(full * LEAST_PROBABILITY, divisor)
    return Relaxation(through, *(each.astype(np.int32) for each in (own, least, divisor)))


def undiluted(kinship: Kinship, relaxation: Relaxation) -> Floats:
    """About how much of a sure match is left after two rounds, for each two sequences.

    An intermediate that knows less of them than they do of each other adds little to the mean.
    """
    sureness = (1 + CERTAIN * (1 - kinship.distances)).astype(np.int32)
    through = relaxation.through.astype(np.int64)
    middles = np.flatnonzero(through)
    knows = (sureness * ~np.eye(len(through), dtype=bool))[:, middles]
    kept = relaxation.own * sureness.astype(np.int64)
    for start in range(0, len(through), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        known = np.minimum(np.minimum(knows[rows, None], knows), sureness[rows, :, None])
        kept[rows] += known @ through[middles]
    whole = relaxation.own + through.sum() - np.add.outer(through, through)
    share: Floats = kept / (np.maximum(whole, 1) * sureness)
    return share * share


def _stand_ins(kinship: Kinship) -> Int32s:
    """In a large family, a few unlike sequences are intermediates for all that are like them."""
    count = len(kinship.weights)
    stand_ins = np.arange(count, dtype=np.int32)
    if count > MOST_INTERMEDIATES:
        closeness = np.full(count, -1.0)
        chosen = int(kinship.weights.argmin())
        for _ in range(MOST_INTERMEDIATES):
            closer = kinship.identity[chosen] > closeness
            stand_ins[closer], closeness[closer] = chosen, kinship.identity[chosen, closer]
            chosen = int(closeness.argmin())
    return stand_ins
