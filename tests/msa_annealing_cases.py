"""Small families with made-up libraries, and slow, obvious versions of the objectives."""

import contextlib
import itertools
import re
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import offsets_of
from biowarp.compute.threads import Workers
from biowarp.multiple.annealing.plan import scoring_for
from biowarp.multiple.annealing.search import anneal
from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Family
from biowarp.multiple.library import LARGEST_WEIGHT, WEIGHT_BITS, Library
from biowarp.multiple.settings import Annealing, Settings
from biowarp.multiple.tree import upgma
from biowarp.sequences import alphabet


class Case(NamedTuple):
    family: Family
    weights: np.ndarray  # dense, between residues
    distances: np.ndarray

    @property
    def library(self):
        rows, partners = np.nonzero(self.weights)
        entries = partners << WEIGHT_BITS | self.weights[rows, partners]
        counts = np.bincount(rows, minlength=len(self.weights))
        return Library(offsets_of(counts), entries.astype(np.uint32))

    @property
    def certain(self):
        return np.full(self.distances.shape, float(LARGEST_WEIGHT))


def make_case(lengths, seed=0, strays=0.01, nucleotide=False):
    """Each pair of sequences has its own idea of the true alignment, so that they conflict."""
    random = np.random.default_rng(seed)
    width = max(lengths) * 5 // 4
    places = [np.sort(random.choice(width, length, replace=False)) for length in lengths]
    letters = alphabet.encode("ACGT" if nucleotide else alphabet.STANDARD_AMINO_ACIDS)
    residues = random.choice(letters, width)[np.concatenate(places)]
    mutated = random.random(len(residues)) < 0.3
    residues[mutated] = random.choice(letters, mutated.sum())
    family = Family(residues, offsets_of(np.array(lengths)), nucleotide)
    weights = np.zeros((len(residues), len(residues)), np.int16)
    for x, y in itertools.combinations(range(len(lengths)), 2):
        drift = np.repeat(random.integers(-2, 3, width), 6)[places[x]]
        apart = np.abs(np.subtract.outer(places[x] + drift, places[y]))
        block = random.integers(1, LARGEST_WEIGHT + 1, apart.shape) >> np.minimum(apart, 3)
        near = (apart <= 1) & (random.random(apart.shape) < 0.7)
        block *= near | (random.random(apart.shape) < strays)
        weights[slice(*family.offsets[x : x + 2]), slice(*family.offsets[y : y + 2])] = block
    distances = np.triu(random.random((len(lengths), len(lengths))), 1)
    return Case(family, weights + weights.T, distances + distances.T)


@contextlib.contextmanager
def placed(case, device="cpu", threads=1, world=None):
    """The library and an engine."""
    library = case.library
    with Workers(threads) as workers:
        if device == "cpu":
            yield library, Engine(workers, 1 << 30, None, world)
            return
        from biowarp.compute.cuda import open_gpu, upload

        with open_gpu(0).active():
            library = Library(upload(library.starts), upload(library.entries))
            yield library, Engine(workers, 1 << 30, open_gpu(0), world)


def run(case, device="cpu", threads=1, world=None, seed=0, **options):
    settings = Settings(seed=seed, annealing=Annealing(**options))
    tree = upgma(case.distances)
    with placed(case, device, threads, world) as (library, engine):
        return anneal(case.family, library, case.certain, case.distances, tree, settings, engine)


def assert_valid(family, columns):
    for first, stop in itertools.pairwise(family.offsets):
        assert (np.diff(columns[first:stop]) > 0).all()
    assert np.bincount(columns).all()


def consistency(case, columns):
    return int(case.weights[np.equal.outer(columns, columns)].sum()) // 2


def rows_of(family, columns):
    rows = np.full((len(family), columns.max() + 1), "-")
    rows[family.owners, columns] = list(alphabet.decode(family.residues))
    return ["".join(row) for row in rows]


def sum_of_pairs(family, columns):
    scoring, total = scoring_for(family.nucleotide), 0
    for one, other in itertools.combinations(rows_of(family, columns), 2):
        steps = [(a, b) for a, b in zip(one, other, strict=True) if (a, b) != ("-", "-")]
        total += sum(
            -scoring.gap_extend if "-" in pair else scoring.matrix[tuple(alphabet.encode(pair))]
            for pair in steps
        )
        for row in zip(*steps, strict=True):
            total -= scoring.gap_open * len(re.findall("-+", "".join(row).strip("-")))
    return total
