"""What a library says of how the sequences are related."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.multiple.family import Family
from biowarp.multiple.library import CERTAIN, Library
from biowarp.multiple.model.features import classes_of
from biowarp.multiple.pairs.steps import Steps
from biowarp.multiple.tree import Tree, upgma


class Kinship(NamedTuple):
    distances: Floats
    """For each two sequences, the share of the shorter whose alignment is in doubt."""
    identity: Floats
    """The share of the shorter that is aligned with its like."""
    weights: Floats
    """1 for a sequence unlike all others, 1/n for each of n copies."""
    tree: Tree


def kinship_of(family: Family, library: Library, steps: Steps) -> Kinship:
    agreement = steps.agreement(library, classes_of(family))
    shorter = np.minimum.outer(family.lengths, family.lengths)
    distances = np.maximum(1 - agreement.sharpness / (CERTAIN**2 * shorter), 0)
    identity = np.minimum(agreement.identity / (CERTAIN * shorter), 1)
    np.fill_diagonal(distances, 0)
    np.fill_diagonal(identity, 1)
    by_chance = 0.5 if family.nucleotide else 0.2
    alike = np.maximum(identity - by_chance, 0) / (1 - by_chance)
    return Kinship(distances, identity, 1 / ordered_sum(alike * alike), upgma(distances))


def ordered_sum(terms: Floats) -> Floats:
    """Along the last axis, left to right: `sum` rounds as the machine's vectors fall."""
    return terms.cumsum(axis=-1)[..., -1]
