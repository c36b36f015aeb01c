"""What the networks are told of each residue.

Only + - * / and square roots are used, so every machine computes the same bits.
"""

import numpy as np

from biowarp.compute.arrays import Bytes, Singles
from biowarp.multiple.family import Family
from biowarp.sequences import alphabet

_END_REACHES = np.array([0.5, 4, 24], np.float32)
_END_SCALE = 6  # few residues are near an end, so it takes large inputs to learn from them


def _classes(groups: list[str]) -> Bytes:
    table = np.full(alphabet.SIZE, len(groups), np.uint8)
    for number, letters in enumerate(groups):
        table[alphabet.encode(letters)] = number
    return table


_LIKE = {"C": "U", "K": "O", "D": "B", "E": "Z", "L": "J"}
_AMINO_ACIDS = _classes([each + _LIKE.get(each, "") for each in alphabet.STANDARD_AMINO_ACIDS])
_BASES = _classes(["A", "C", "G", "TU"])


def known_classes(nucleotide: bool) -> int:
    return 4 if nucleotide else 20


def classes_of(family: Family) -> Bytes:
    """An unknown residue has the class after the known ones."""
    return (_BASES if family.nucleotide else _AMINO_ACIDS)[family.residues]


def own_features(family: Family) -> Singles:
    """The residue's class, and its nearness to each end of its sequence."""
    known = known_classes(family.nucleotide)
    before = np.arange(len(family.residues)) - family.offsets[family.owners]
    after = family.lengths[family.owners] - 1 - before
    nearness = [
        _END_REACHES / (_END_REACHES + d[:, None].astype(np.float32)) for d in (before, after)
    ]
    letters = np.eye(known + 1, known, dtype=np.float32)[classes_of(family)]
    return np.hstack([letters, *(_END_SCALE * each * each for each in nearness)])
