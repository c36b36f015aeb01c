"""What the networks are told of each residue.

Only + - * / and square roots are used, in a fixed order, so every machine computes the same bits.
"""

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s, Singles
from biowarp.compute.jit import kernel
from biowarp.compute.threads import Workers
from biowarp.multiple.family import Family
from biowarp.multiple.library import CERTAIN
from biowarp.sequences import alphabet

AMINO_ACIDS, BASES = 20, 4
ALL_VOTES = 1 << 15
"""Of a sequence and its clade together."""
ENDS = 6
"""A residue's last features: its nearness to either end, on three scales."""

_SUMMARIES = 4
_END_REACHES = np.array([0.5, 4, 24], np.float32)
_END_SCALE = np.float32(6)  # few residues are near an end, so it takes large inputs to learn there
_FRAGMENT = 0.5  # of the length of the sequence that the median residue is in


def _table(groups: list[str]) -> Bytes:
    table = np.full(alphabet.SIZE, len(groups), np.uint8)
    for number, letters in enumerate(groups):
        table[alphabet.encode(letters)] = number
    return table


_LIKE = {"C": "U", "K": "O", "D": "B", "E": "Z", "L": "J"}
_AMINO_ACIDS = _table([each + _LIKE.get(each, "") for each in alphabet.STANDARD_AMINO_ACIDS])
_BASES = _table(["A", "C", "G", "TU"])


def classes_of(family: Family) -> Bytes:
    """The amino acids or the bases, then the unknown."""
    return (_BASES if family.nucleotide else _AMINO_ACIDS)[family.residues]


def own_features(family: Family, workers: Workers) -> Singles:
    """The amino acid, or the base and whether it opens a pair, closes one or has none; the ends."""
    classes, known = classes_of(family), BASES if family.nucleotide else AMINO_ACIDS
    traits = [np.eye(known + 1, known, dtype=np.float32)[classes]]
    if family.nucleotide:
        from biowarp.multiple.model.folding import pairing_of

        pairing = pairing_of(classes, family.offsets, workers)
        traits += pairing, 1 - pairing[:, :1] - pairing[:, 1:]
    return np.hstack([*traits, _nearness_to_ends(family)])


def _nearness_to_ends(family: Family) -> Singles:
    distances = np.arange(family.lengths.max(), dtype=np.float32)[:, None]
    nearness = _END_REACHES / (_END_REACHES + distances)
    nearness = _END_SCALE * nearness * nearness
    lengths = family.lengths[family.owners]
    before = np.arange(len(lengths)) - family.offsets[family.owners]
    both: Singles = np.hstack([nearness[before], nearness[lengths - 1 - before]])
    if family.nucleotide:  # whole RNAs have their ends in common, which fragments lack
        both[lengths < _FRAGMENT * np.median(lengths)] = 0
    return both


def column_features(
    own: Singles, classes: Bytes, residues: Int64s, counts: Int32s, shares: Singles, depths: Singles
) -> Singles:
    """Residues' own features, then those of what each is aligned with in its clade.

    That is counted by `Steps.neighbours`. The other sequences have these shares of the votes, and
    are worth `depths` unlike sequences.
    """
    features = np.empty((len(residues), own.shape[1] + AMINO_ACIDS + _SUMMARIES), np.float32)
    _describe_columns(own, classes, residues, counts, shares, depths, features)
    return features


@kernel
def _describe_columns(
    own: Singles,
    classes: Bytes,
    residues: Int64s,
    counts: Int32s,
    shares: Singles,
    depths: Singles,
    features: Singles,
) -> None:
    vote = 1 / (ALL_VOTES * CERTAIN)
    for at, residue in enumerate(residues):
        for feature in range(own.shape[1]):
            features[at, feature] = own[residue, feature]
        row, own_share, votes = features[at, own.shape[1] :], 1.0 - shares[at], 0
        for kind in range(AMINO_ACIDS + 1):
            votes += counts[at, kind]
        scale, conservation = 1 / (votes * vote + own_share), 0.0
        for kind in range(AMINO_ACIDS):
            frequency = (counts[at, kind] * vote + own_share * (kind == classes[residue])) * scale
            row[kind] = frequency
            conservation += frequency * frequency
        row[AMINO_ACIDS] = shares[at] - votes * vote  # in gaps
        row[AMINO_ACIDS + 1] = np.sqrt((votes - counts[at, -1]) * vote)  # before a gap
        row[AMINO_ACIDS + 2] = conservation
        row[AMINO_ACIDS + 3] = depths[at] / (depths[at] + 4.0)
