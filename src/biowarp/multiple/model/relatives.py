"""What a first library says of how the sequences are related, and of each residue's column."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats, Singles
from biowarp.multiple.family import Family
from biowarp.multiple.library import CERTAIN, Library
from biowarp.multiple.model.features import classes_of, known_classes
from biowarp.multiple.pairs.steps import Steps

_ALL_VOTES = 1 << 15


class Kinship(NamedTuple):
    reliability: Floats
    """For each two sequences, the share of the shorter that is aligned beyond doubt."""
    identity: Floats
    """The share of the shorter that is aligned with its like."""
    weights: Floats
    """1 for a sequence unlike all others, 1/n for each of n copies."""


def kinship_of(family: Family, library: Library, steps: Steps) -> Kinship:
    agreement = steps.agreement(library, classes_of(family))
    shorter = np.minimum.outer(family.lengths, family.lengths)
    reliability = np.minimum(agreement.sharpness / (CERTAIN**2 * shorter), 1)
    identity = np.minimum(agreement.identity / (CERTAIN * shorter), 1)
    np.fill_diagonal(identity, 1)
    by_chance = 0.5 if family.nucleotide else 0.2
    alike = np.maximum(identity - by_chance, 0) / (1 - by_chance)
    return Kinship(reliability, identity, 1 / row_sums(alike * alike))


def row_sums(matrix: Floats) -> Floats:
    """Left to right: `sum` rounds as the machine's vectors fall."""
    return matrix.cumsum(axis=1)[:, -1]


def column_features(family: Family, library: Library, kinship: Kinship, steps: Steps) -> Singles:
    """The residues that each is aligned with: in all relatives, and in the closest."""
    squared = kinship.reliability * kinship.reliability
    return np.hstack(
        [
            _profile(family, library, trust * kinship.weights, kinship.weights, steps)
            for trust in (np.sqrt(kinship.reliability), squared * squared)
        ]
    )


def _profile(family: Family, library: Library, says: Floats, own: Floats, steps: Steps) -> Singles:
    known, classes = known_classes(family.nucleotide), classes_of(family)
    depth = row_sums(says)
    votes = (says * (_ALL_VOTES / (depth + own))[:, None]).astype(np.int32)
    counts = steps.neighbours(library, classes, votes).astype(np.float32)
    counts /= np.float32(_ALL_VOTES * CERTAIN)
    others = (depth / (depth + own)).astype(np.float32)[family.owners]
    letters, unbroken = counts[:, :known], counts[:, -1]
    present = letters.cumsum(axis=1)[:, -1]
    letters[np.arange(len(letters)), np.minimum(classes, known - 1)] += (1 - others) * (
        classes < known
    )
    letters /= (present + 1 - others)[:, None]
    conservation = (letters * letters).cumsum(axis=1)[:, -1]
    evidence = (depth / (depth + 4)).astype(np.float32)[family.owners]
    absent, broken = others - present, present - unbroken
    summary = np.stack([absent, np.sqrt(np.maximum(broken, 0)), conservation, evidence], axis=1)
    return np.hstack([letters, summary])
