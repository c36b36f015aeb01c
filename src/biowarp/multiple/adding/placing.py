"""New sequences onto profile HMMs of the sequences that already have their columns."""

import math

import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.multiple.large.backbone import Placer, family_models
from biowarp.multiple.large.layout import UNPLACED
from biowarp.multiple.large.pool import Pool
from biowarp.multiple.large.profiles import Prior

_PROTEIN_PRIOR = Prior(letters=28.0, moves=4.0, open=0.025, extend=0.8, elsewhere=300.0, bonus=1.4)
"""Unlike in a family aligned afresh, fragments are expected, and may begin anywhere."""
_NUCLEOTIDE_PRIOR = _PROTEIN_PRIOR._replace(letters=8.0)
_SAMPLED_OF_A_GROUP = 64


def place_on_profiles(
    pool: Pool, placer: Placer, seeds: Int32s, settled: Int32s, others: Int32s, most_columns: int
) -> None:
    """The profiles have only the fullest columns, which a sample is moved to meanwhile."""
    settled = pool.by_group(np.concatenate([seeds, settled[~np.isin(settled, seeds)]]))
    groups = pool.groups[settled]
    sample = settled[np.arange(len(settled)) - groups.searchsorted(groups) < _SAMPLED_OF_A_GROUP]
    residues = pool.family.residues_of(sample)
    places = pool.places[residues]
    sizes = np.bincount(places[places != UNPLACED], minlength=1)
    backbone = np.sort(np.argsort(-sizes, kind="stable")[:most_columns])
    # The last place of each table serves the residues that are UNPLACED.
    numbers = np.full(len(sizes) + 1, UNPLACED, np.int32)
    numbers[backbone] = np.arange(len(backbone))
    pool.places[residues] = numbers[places]

    prior = _NUCLEOTIDE_PRIOR if pool.family.nucleotide else _PROTEIN_PRIOR
    worth = 2 * math.sqrt(len(sample))
    models = family_models(pool, sample, len(backbone), prior, worth, own_worth=1)
    placer.place(models, pool.by_group(others))
    pool.places[residues] = places
    residues = pool.family.residues_of(others)
    pool.places[residues] = np.append(backbone, UNPLACED)[pool.places[residues]]
