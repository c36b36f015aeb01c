"""The accurate method: posteriors for all pairs, consistency, then annealing."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats, Int32s
from biowarp.multiple.annealing import search
from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Aligned, Family, lone_sequence
from biowarp.multiple.library import CERTAIN, LARGEST_WEIGHT, Library
from biowarp.multiple.model.features import own_features
from biowarp.multiple.model.network import load_network, sites_of
from biowarp.multiple.model.relatives import Kinship, column_features, kinship_of
from biowarp.multiple.pairs.choice import scratch_bytes, steps_for, typical_entries
from biowarp.multiple.pairs.steps import Relaxation, Steps
from biowarp.multiple.settings import Settings
from biowarp.multiple.tree import Tree, upgma

LEAST_POSTERIOR = 3
_MOST_INTERMEDIATES = 48
_BYTES_PER_RESIDUE = 600  # features and sites
_THROUGH_TOTAL = 1 << 12


class Evidence(NamedTuple):
    library: Library
    certain: Floats
    """For each two sequences, the weight of a pair of their residues that is beyond doubt."""
    distances: Floats


def align_accurately(
    family: Family, settings: Settings, engine: Engine, tree: Tree | None = None
) -> Aligned:
    if len(family) == 1:
        return lone_sequence(family)
    library, certain, distances = build_library(family, engine)
    return search.anneal(
        family, library, certain, distances, tree or upgma(distances), settings, engine
    )


def bytes_needed(family: Family, settings: Settings, threads: int = 1) -> int:
    """Of the host, when the CPU does the work."""
    library = 4 * typical_entries(family)
    building = (
        2 * library + scratch_bytes(family, threads) + _BYTES_PER_RESIDUE * len(family.residues)
    )
    return max(building, library + search.bytes_needed(family, settings.annealing, threads))


def build_library(family: Family, engine: Engine) -> Evidence:
    steps = steps_for(family, engine)
    kind = "nucleotide" if family.nucleotide else "protein"
    sites = sites_of(
        load_network(f"{kind}_alone"), own_features(family), family.offsets, engine.workers
    )
    library = steps.posteriors(sites, LEAST_POSTERIOR)
    kinship = kinship_of(family, library, steps)
    through = _intermediates(kinship)
    ones = np.ones_like(kinship.identity)
    library = steps.relaxed(library, _relaxation(through, kinship.weights, CERTAIN * ones))
    root = np.sqrt(np.maximum(kinship.weights / kinship.weights.max(), 1 / 16))
    certain = LARGEST_WEIGHT * np.outer(root, root)
    library = steps.relaxed(library, _relaxation(through, kinship.weights, certain))
    distances = 1 - kinship.reliability
    np.fill_diagonal(distances, 0)
    return Evidence(library, certain, distances)


def _intermediates(kinship: Kinship) -> Int32s:
    """The weight of each sequence as a go-between. A few unlike ones stand for a large family."""
    count = len(kinship.weights)
    stand_ins = np.arange(count)
    if count > _MOST_INTERMEDIATES:
        first = int(kinship.weights.argmin())
        stand_ins[:], closeness = first, kinship.identity[first].copy()
        for _ in range(_MOST_INTERMEDIATES - 1):
            furthest = int(closeness.argmin())
            closer = kinship.identity[furthest] > closeness
            stand_ins[closer], closeness[closer] = furthest, kinship.identity[furthest, closer]
    weights = np.bincount(stand_ins, kinship.weights, count)
    return (weights * (_THROUGH_TOTAL / weights.cumsum()[-1])).astype(np.int32)


def _relaxation(through: Int32s, weights: Floats, certain: Floats) -> Relaxation:
    own = np.add.outer(*[np.ceil(weights * (_THROUGH_TOTAL / weights.cumsum()[-1]))] * 2)
    full = (own + through.sum() - np.add.outer(through, through)) * CERTAIN**2
    divisor = np.ceil(full / certain)
    least = np.maximum(full * 0.012, divisor)
    return Relaxation(through, *(each.astype(np.int32) for each in (own, least, divisor)))
