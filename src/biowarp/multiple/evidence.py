"""The library of a family: posteriors of sequences, then of their profiles, then consistency."""

from functools import partial
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats, Singles
from biowarp.multiple.consistency import relaxation_of, undiluted
from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Family
from biowarp.multiple.library import LARGEST_WEIGHT, Library
from biowarp.multiple.model.clades import LEVELS, Views, views_of
from biowarp.multiple.model.close_pairs import close_pairs, with_plain_sites
from biowarp.multiple.model.features import classes_of, own_features
from biowarp.multiple.model.kinship import Kinship, kinship_of
from biowarp.multiple.model.network import Network, sites_of, working_bytes
from biowarp.multiple.model.stored import Model, load_model
from biowarp.multiple.pairs.choice import scratch_bytes, steps_for, typical_entries
from biowarp.multiple.pairs.steps import Sites
from biowarp.multiple.tree import Tree

LEAST_POSTERIOR = 3
_LIGHTEST_SEQUENCE, _LIGHTEST_PAIR = 1 / 4, 1 / 24
_BYTES_PER_VIEWED_RESIDUE = 400


class Evidence(NamedTuple):
    library: Library
    certain: Floats
    """For each two sequences, the weight of a pair of their residues that is beyond doubt."""
    distances: Floats
    tree: Tree


def build_library(family: Family, engine: Engine, model: Model | None = None) -> Evidence:
    """For two sequences or more."""
    model = model or load_model(family.nucleotide)
    survey = Survey(family, engine)
    library, kinship = survey.first_look(model.alone)
    close, sites = close_pairs(family, kinship), None
    if model.in_clade and len(family) > 2:
        views = survey.views(library, kinship)
        features_of = partial(survey.features, views)
        sites = sites_of(model.in_clade, features_of, views.offsets, engine.workers)
        sites = sites._replace(facing=views.facing)
    if close.any():
        sites = with_plain_sites(sites or survey.own_sites(model.alone), family, close)
    if sites:
        del library
        library = survey.steps.posteriors(sites, LEAST_POSTERIOR)
    library = survey.steps.relaxed(library, relaxation_of(kinship))
    relaxation = relaxation_of(kinship, importance := _importance(kinship))
    certain = importance * undiluted(kinship, relaxation)
    library = survey.steps.relaxed(library, relaxation)
    return Evidence(library, certain, kinship.distances, kinship.tree)


def _importance(kinship: Kinship) -> Floats:
    """Close pairs count most, or annealing would trade their sure matches for doubtful ones."""
    root = np.sqrt(np.maximum(kinship.weights / kinship.weights.max(), _LIGHTEST_SEQUENCE))
    sureness = (1.05 - kinship.distances) / 1.05
    pairs = np.maximum(sureness * sureness * sureness, _LIGHTEST_PAIR)
    importance: Floats = LARGEST_WEIGHT * np.outer(root, root) * pairs
    return importance


def library_bytes(family: Family) -> int:
    return 4 * typical_entries(family)


def building_bytes(family: Family, threads: int) -> int:
    viewed = (LEVELS + 1) * len(family.residues)
    busy = max(scratch_bytes(family, threads), working_bytes(viewed, threads))
    return 2 * library_bytes(family) + viewed * _BYTES_PER_VIEWED_RESIDUE + busy


class Survey:
    """The steps up to the features of profiles, which training takes too."""

    def __init__(self, family: Family, engine: Engine) -> None:
        self._family, self._workers = family, engine.workers
        self.steps = steps_for(family, engine)
        self._classes = classes_of(family)
        self.own = own_features(family, engine.workers)

    def own_sites(self, network: Network) -> Sites:
        return sites_of(network, self.own.__getitem__, self._family.offsets, self._workers)

    def first_look(self, network: Network) -> tuple[Library, Kinship]:
        library = self.steps.posteriors(self.own_sites(network), LEAST_POSTERIOR)
        return library, kinship_of(self._family, library, self.steps)

    def views(self, library: Library, kinship: Kinship) -> Views:
        library = self.steps.relaxed(library, relaxation_of(kinship))
        tree, weights = kinship.tree, kinship.weights
        return views_of(self._family, self._classes, library, tree, weights, self.steps)

    def features(self, views: Views, rows: slice) -> Singles:
        return views.features(rows, self.own, self._classes)
