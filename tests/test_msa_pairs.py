"""Posteriors and consistency: every device against slow references, and against each other."""

import contextlib
import hashlib
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pairs_reference as reference
import pytest

from biowarp.compute import instruction_sets
from biowarp.compute.threads import Workers
from biowarp.multiple.engine import Engine
from biowarp.multiple.library import CERTAIN, LARGEST_WEIGHT, Library
from biowarp.multiple.pairs import cpu, cuda_plan
from biowarp.multiple.pairs.choice import scratch_bytes, steps_for
from biowarp.multiple.pairs.steps import DIMENSIONS, LEAST_GAP_OPEN, Gaps, Sites

LEAST = 3


@contextlib.contextmanager
def steps_on(device, family, threads=2, gpu_bytes=None, world=None):
    with Workers(threads) as workers:
        if device == "cpu":
            yield steps_for(family, Engine(workers, 1 << 30, world=world))
            return
        from biowarp.compute.cuda import open_gpu

        gpu = open_gpu(0).with_own_pool(gpu_bytes)
        with gpu.active():
            yield steps_for(family, Engine(workers, 1 << 30, gpu))


def on_host(library):
    if isinstance(library.starts, np.ndarray):
        return library
    return Library(library.starts.get(), library.entries.get())


def digest(device, lengths, **options):
    """Of all that the steps give for one random family."""
    random = np.random.default_rng(1)
    family = reference.relatives(random, lengths)
    votes = random.integers(0, 2**16 // len(family), (len(family),) * 2, np.int32)
    with steps_on(device, family, **options) as steps:
        library = steps.posteriors(reference.sites_of(random, family), LEAST)
        relaxed = steps.relaxed(library, reference.relaxation_of(random, len(family)))
        arrays = [*steps.agreement(library, family.residues)]
        arrays.append(steps.neighbours(library, family.residues, votes))
        for each in map(on_host, (library, relaxed)):
            arrays += each.starts, each.entries
    return [hashlib.sha256(each.tobytes()).hexdigest()[:16] for each in arrays]


def check_posteriors(device, family, sites, least=LEAST):
    with steps_on(device, family) as steps:
        library = on_host(steps.posteriors(sites, least))
    found, expected = reference.dense(library), reference.posteriors(family, sites)
    np.testing.assert_array_equal(found, found.T)
    assert (abs(found - expected) < 0.51 + expected / 900)[found > 0].all()
    assert expected[found == 0].max() < least - 0.49 + least / 900
    assert found[found > 0].min(initial=least) >= least
    if device != "cpu":
        np.testing.assert_array_equal(found, check_posteriors("cpu", family, sites, least))
    return found


def test_a_sequence_shows_each_other_one_the_sites_meant_for_it(cpu_or_cuda):
    random = np.random.default_rng(2)
    family = reference.relatives(random, [70, 90, 40, 66])
    layers = [reference.sites_of(random, family) for _ in range(2)]
    layer_of = random.integers(2, size=(4, 4))
    facing = layer_of * len(family.residues) + family.offsets[:-1, None]
    both = Sites(*map(np.concatenate, list(zip(*layers, strict=True))[:3]), layers[0].gaps, facing)
    with steps_on(cpu_or_cuda, family) as steps:
        found = reference.dense(on_host(steps.posteriors(both, LEAST)))
    for x, y in zip(*np.triu_indices(4, 1), strict=True):
        pair, own = family.subset(np.array([x, y])), family.residues_of(np.array([x, y]))
        rows = own + np.repeat([layer_of[x, y], layer_of[y, x]], pair.lengths) * len(
            family.residues
        )
        alone = Sites(*(each[rows] for each in both[:3]), both.gaps)
        np.testing.assert_array_equal(found[np.ix_(own, own)], check_posteriors("cpu", pair, alone))


def two_scores(family, equal, unequal, gap_open, gaps):
    """Sites whose scores, in bits, depend only on whether the residues are equal."""
    vectors = np.zeros((len(family.residues), DIMENSIONS), np.int8)
    duals = vectors.copy()
    places = np.arange(len(vectors)), family.residues
    vectors[places], duals[places] = 127, min((equal - unequal) * 8, 127)
    vectors[:, -1], duals[:, -1] = 127, unequal * 8
    return Sites(vectors, duals, np.broadcast_to(gap_open, len(vectors)).astype(np.float32), gaps)


@pytest.mark.parametrize("lengths", [(1, 1), (1, 4), (5, 2), (5, 6)])
def test_the_reference_sums_over_every_alignment(lengths):
    random = np.random.default_rng(sum(lengths))
    terms = 2.0 ** random.uniform(-4, 4, lengths), random.uniform(0.01, 1, lengths)
    gaps = Gaps(0.7, 0.1, 0.4)
    expected = reference.enumerated(*terms, gaps)
    np.testing.assert_allclose(reference.probabilities(*terms, gaps), expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("lengths", "least"),
    [([7], 3), ([1, 1], 3), ([1, 65, 8, 9, 64, 2, 1], 1), ([130, 257, 256], 3), ([40, 33], 200)],
)
def test_posteriors_equal_the_reference(cpu_or_cuda, lengths, least):
    random = np.random.default_rng(len(lengths))
    family = reference.relatives(random, lengths)
    check_posteriors(cpu_or_cuda, family, reference.sites_of(random, family), least)


def test_posteriors_hold_at_the_ends_of_every_range(cpu_or_cuda):
    random = np.random.default_rng(2)
    letters = [[0], [1], [0] * 70, [0] * 9, random.integers(2, size=41)]
    family = reference.family_of(letters)
    mixed = random.choice([LEAST_GAP_OPEN, 1], len(family.residues))
    for scores, gap_open, *gaps in product(
        [(9, 9), (-11, -11), (8, -8)],
        [LEAST_GAP_OPEN, 1, mixed],
        [0.1, 0.95],
        [2**-14, 1],
        [2**-10, 1],
    ):
        check_posteriors(cpu_or_cuda, family, two_scores(family, *scores, gap_open, Gaps(*gaps)))


@pytest.mark.parametrize("lengths", [(2000, 17), (17, 2000), (1, 2000), (2000, 1)])
def test_the_fastest_growth_allowed_does_not_overflow(cpu_or_cuda, lengths):
    family = reference.family_of([[0] * length for length in lengths])
    check_posteriors(cpu_or_cuda, family, two_scores(family, 9, 9, 1, Gaps(0.95, 1, 1)), 1)


def test_swapped_domains_share_the_probability(cpu_or_cuda):
    """Each is worth thousands of bits, far beyond one exponent for a whole row."""
    one = np.random.default_rng(3).integers(10, size=300)
    family = reference.family_of([np.r_[one, one + 10], np.r_[one + 10, one]])
    found = check_posteriors(cpu_or_cuda, family, two_scores(family, 8, -8, 0.1, reference.GAPS))
    assert abs(found[150, 1050] - CERTAIN / 2) < 1
    assert abs(found[450, 750] - CERTAIN / 2) < 1


def test_long_copies_match_with_certainty(cpu_or_cuda):
    length = 3000
    family = reference.family_of([np.random.default_rng(4).integers(20, size=length)] * 2)
    with steps_on(cpu_or_cuda, family) as steps:
        library = on_host(steps.posteriors(two_scores(family, 8, -8, 0.02, reference.GAPS), LEAST))
    np.testing.assert_array_equal(library.starts, np.arange(2 * length + 1))
    np.testing.assert_array_equal(library.entries >> 12, np.roll(np.arange(2 * length), length))
    assert (library.entries & LARGEST_WEIGHT).min() >= CERTAIN - 1


@pytest.mark.parametrize("lengths", [[5], [1, 1, 1], [90, 1, 70, 2, 85, 33], [9] * 70])
def test_sums_and_relaxation_equal_the_reference(cpu_or_cuda, lengths):
    random = np.random.default_rng(len(lengths))
    family = reference.relatives(random, lengths)
    classes = random.integers(20, 24, len(family.residues), np.uint8)
    votes = random.integers(0, 2**16 // len(family), (len(family),) * 2, np.int32)
    relaxation = reference.relaxation_of(random, len(family))
    saturating = relaxation._replace(least=relaxation.least // 50, divisor=relaxation.divisor // 50)
    with steps_on(cpu_or_cuda, family) as steps:
        library = steps.posteriors(reference.sites_of(random, family), LEAST)
        weights = reference.dense(on_host(library))
        np.testing.assert_array_equal(
            steps.agreement(library, classes), reference.agreement(family, weights, classes)
        )
        np.testing.assert_array_equal(
            steps.neighbours(library, classes, votes),
            reference.neighbours(family, weights, classes, votes),
        )
        for terms in (relaxation, saturating):
            found = reference.dense(on_host(steps.relaxed(library, terms)))
            np.testing.assert_array_equal(found, reference.relaxed(family, weights, terms))


def test_a_library_may_be_empty(cpu_or_cuda):
    family = reference.family_of([[0] * 20, [1] * 30])
    with steps_on(cpu_or_cuda, family) as steps:
        library = steps.posteriors(two_scores(family, -9, -9, 0.1, reference.GAPS), 100)
        relaxed = steps.relaxed(library, reference.relaxation_of(np.random.default_rng(0), 2))
        assert not reference.dense(on_host(relaxed)).any()
        assert not np.any(steps.agreement(library, family.residues))


MIXED = [300, 1, 520, 64, 280, 77, 150]


def test_tasks_and_buffers_leave_no_trace(monkeypatch):
    expected = digest("cpu", MIXED, threads=1)
    monkeypatch.setattr(cpu, "_LEAST_TASK", 100)
    monkeypatch.setattr(cpu, "_MATCHES_AT_ONCE", 16)
    monkeypatch.setattr(cpu, "_TRACE_WORDS", 1)
    assert digest("cpu", MIXED, threads=5) == expected
    assert digest("cpu", MIXED, threads=1) == expected


class ThreadAsRank:
    def __init__(self, rank, shelf, barrier):
        self.rank, self.size, self._shelf, self._barrier = rank, len(shelf), shelf, barrier

    def concatenated(self, array):
        self._shelf[self.rank] = array
        self._barrier.wait()
        whole = np.concatenate(self._shelf)
        self._barrier.wait()
        return whole


@pytest.mark.parametrize("lengths", [MIXED, [3, 4]])
def test_every_rank_ends_with_the_whole_library(lengths):
    shelf, barrier = [None] * 3, threading.Barrier(3, timeout=120)
    worlds = [ThreadAsRank(rank, shelf, barrier) for rank in range(3)]
    with ThreadPoolExecutor(3) as ranks:
        found = list(ranks.map(lambda world: digest("cpu", lengths, world=world), worlds))
    assert found == [digest("cpu", lengths)] * 3


@pytest.mark.parametrize("team", cuda_plan.TEAMS, ids=["warp", "block"])
@pytest.mark.parametrize(
    ("lengths", "gpu_bytes"),
    [
        (MIXED, None),
        (MIXED, 8 << 20),
        ([30, 2048, 1, 4100], 32 << 20),
        ([*range(150, 250), 1100, 700], None),
    ],
    ids=["small", "little memory", "long", "several tiles"],
)
def test_the_gpu_equals_the_cpu(gpu, lengths, gpu_bytes, team, monkeypatch):
    monkeypatch.setattr(cuda_plan, "TEAMS", [team, team])
    monkeypatch.setattr("biowarp.multiple.pairs.cuda._SHARE_OF_MEMORY", 16)  # lists overflow
    assert digest(gpu, lengths, gpu_bytes=gpu_bytes) == digest("cpu", lengths)


@pytest.mark.parametrize(
    ("lengths", "byte_count", "threads"),
    [([3000] * 4, 1 << 30, 256), ([3000] * 4, 1 << 24, 32), ([300] * 200, 1 << 28, 32)],
)
def test_few_long_pairs_get_whole_blocks_if_memory_allows(lengths, byte_count, threads):
    family = reference.family_of([np.zeros(length) for length in lengths])
    schedule = cuda_plan.schedule_of(family, 100, byte_count)
    assert schedule.team.threads == threads
    assert schedule.scratch_offsets[-1] <= byte_count


def test_another_vector_width_gives_the_same_library():
    """The plainest set has no special instructions, so it also stands for NEON."""
    if instruction_sets.GENERIC not in instruction_sets.runnable():
        pytest.skip("needs an x86 processor")
    printed = subprocess.check_output(
        [sys.executable, "-c", "from test_msa_pairs import *; print(*digest('cpu', MIXED))"],
        cwd=Path(__file__).parent,
        env=os.environ | {"BIOWARP_SIMD": "generic", "NUMBA_BOUNDSCHECK": "1"},
        text=True,
    )
    assert printed.split() == digest("cpu", MIXED)


def test_scratch_grows_far_slower_than_a_pairs_matrix():
    family = reference.family_of([np.zeros(20_000)] * 2)
    assert 10**7 < scratch_bytes(family, 16) < 20_000**2
    assert 10**7 < cuda_plan.schedule_of(family, 100, 0).scratch_offsets[-1] < 20_000**2
