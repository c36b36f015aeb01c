"""The operators, the objectives and the search."""

import itertools
import math

import numba
import numpy as np
import pytest
from msa_annealing_cases import (
    Case,
    assert_valid,
    consistency,
    make_case,
    placed,
    rows_of,
    run,
    sum_of_pairs,
)

from biowarp.compute.arrays import offsets_of
from biowarp.compute.threads import Workers
from biowarp.errors import OptionError
from biowarp.multiple.annealing import layout, plan, search
from biowarp.multiple.annealing.compiling import address_of
from biowarp.multiple.annealing.cpu.crossover import take_better_blocks
from biowarp.multiple.annealing.cpu.scratch import new_scratch, work_on
from biowarp.multiple.annealing.guides import varied_guides
from biowarp.multiple.annealing.layout import FIRST, LEAF, MIDDLE, STOP, Round
from biowarp.multiple.annealing.randomness import LUCK, LUCK_BITS
from biowarp.multiple.family import Family
from biowarp.multiple.library import LARGEST_WEIGHT
from biowarp.multiple.settings import Annealing
from biowarp.multiple.tree import upgma
from biowarp.sequences import alphabet

PARTS = layout.SEQUENCE, layout.SUBTREE, layout.RANDOM_PART, layout.GAP_SHARERS
ACTIONS = layout.REALIGN, layout.SHIFT, layout.SHAKE
SCALDING = 1 << 40


def started(case, library, engine, ranks=1, **options):
    settings = Annealing(**options)
    search_plan = plan.Plan(case.family, len(library.entries), settings, 0, 0, ranks)
    population = search.population_for(search_plan, library, engine)
    tree = upgma(case.distances)
    guides = varied_guides(tree, case.distances, search_plan.individuals, 0, engine.workers)
    population.start(guides, plan.usual_widest(case.family))
    return population, search_plan


def column_weights(case, columns):
    together = case.weights * np.equal.outer(columns, columns)
    return (np.bincount(columns, together.sum(axis=1)) // 2).astype(np.int64)


def best_join(case, columns, moving):
    """The objective after the best realignment of some residues with the rest, by dense DP."""
    cells = np.zeros((columns.max() + 1,) * 2, np.int64)
    np.add.at(cells, np.ix_(columns[moving], columns[~moving]), case.weights[moving][:, ~moving])
    best = np.zeros(len(cells) + 1, np.int64)
    for row in cells:
        best[1:] = np.maximum.accumulate(np.maximum(best[1:], best[:-1] + row))
    return consistency(case, columns) - np.trace(cells) + best[-1]


def spelled(sequences, pairs):
    """A case from letters, and weights between (sequence, position)s."""
    offsets = offsets_of(np.array([len(each) for each in sequences]))
    weights = np.zeros((offsets[-1], offsets[-1]), np.int16)
    for (x, i), (y, j), weight in pairs:
        weights[offsets[x] + i, offsets[y] + j] = weight
    family = Family(alphabet.encode("".join(sequences)), offsets, False)
    return Case(family, weights + weights.T, 1 - np.eye(len(sequences)))


@pytest.mark.parametrize("objective", ["consistency", "sp"])
@pytest.mark.parametrize("mutation", [*itertools.product(PARTS, ACTIONS), "graft"])
def test_every_operator_keeps_alignments_valid_and_their_fitness_exact(
    cpu_or_cuda, monkeypatch, mutation, objective
):
    monkeypatch.setattr(plan, "GRAFT_PERCENT", 100 * (mutation == "graft"))
    monkeypatch.setattr(plan, "CROSSOVER_PERCENT", 0)
    if mutation != "graft":
        monkeypatch.setattr(plan, "MUTATIONS", {mutation: 1})
    case = make_case([30, 24, 1, 33, 7, 28, 31, 26], nucleotide=mutation == "graft")
    effort = 1e-9 if mutation == "graft" else 1 if objective == "consistency" else 0.3
    with placed(case, cpu_or_cuda) as (library, engine):
        options = {"population": 4, "islands": 1, "objective": objective, "effort": effort}
        population, search_plan = started(case, library, engine, **options)
        starts = {population.individual(row).columns.tobytes() for row in range(4)}
        seen = set()
        for generation in range(1, 5):
            [fitness] = population.breed([Round(generation, SCALDING, 0)])
            for row in range(4):
                columns, scores = population.individual(row)
                assert_valid(case.family, columns)
                assert scores.sum() == fitness[row]
                if objective == "sp":
                    assert fitness[row] + search_plan.baseline == sum_of_pairs(case.family, columns)
                else:
                    np.testing.assert_array_equal(scores, column_weights(case, columns))
                seen.add(columns.tobytes())
    assert seen - starts


@pytest.mark.parametrize("lengths", [(1, 1), (5, 300), (90, 80), (700, 600)])
def test_a_join_is_optimal(cpu_or_cuda, lengths):
    case = make_case(lengths, strays=0.02)
    aligned = run(case, cpu_or_cuda)
    optimum = best_join(case, aligned.columns, case.family.owners == 0)
    assert consistency(case, aligned.columns) == aligned.curve[-1].best == optimum


def test_realignment_ends_where_dense_realignment_of_any_sequence_gains_nothing(
    cpu_or_cuda, monkeypatch
):
    monkeypatch.setattr(plan, "MUTATIONS", {(layout.SEQUENCE, layout.REALIGN): 1})
    case = make_case([30, 35, 28, 33, 31])
    with placed(case, cpu_or_cuda) as (library, engine):
        population, _ = started(case, library, engine, population=1, effort=50)
        start = population.individual(0)
        population.breed([Round(1, 0, 0)])
        columns, scores = population.individual(0)
    assert scores.sum() > start.scores.sum()
    for sequence in range(5):
        assert best_join(case, columns, case.family.owners == sequence) == scores.sum()


@numba.njit
def crossed(problem, columns, scores, width, narrow, wide):
    """Row 0 takes the better blocks of row 1."""
    work = work_on(problem, columns, scores, 0, narrow, wide)
    other = address_of(columns, columns.shape[1]), address_of(scores, scores.shape[1])
    return take_better_blocks(work, width, other[0], other[1])


def test_crossover_takes_the_better_parent_between_each_two_shared_cuts():
    case = make_case([150] * 4)
    with placed(case) as (library, engine):
        population, _ = started(case, library, engine)
    problem = layout.Problem(case.family.offsets, library.starts, library.entries)
    children_above_both = 0
    for parents in itertools.permutations(map(population.individual, range(8)), 2):
        totals = [
            {(columns < cut).tobytes(): scores[:cut].sum() for cut in range(len(scores) + 1)}
            for columns, scores in parents
        ]
        blocks = np.diff([[each[cut] for cut in totals[0] if cut in totals[1]] for each in totals])
        columns = np.stack([parent.columns for parent in parents])
        scores = np.stack([np.resize(parent.scores, 600) for parent in parents])
        scratch = new_scratch(4, 600, 600)
        width = crossed(problem, columns, scores, len(parents[0].scores), *scratch)
        assert_valid(case.family, columns[0])
        np.testing.assert_array_equal(scores[0, :width], column_weights(case, columns[0]))
        assert scores[0, :width].sum() == blocks.max(axis=0).sum()
        children_above_both += scores[0, :width].sum() > blocks.sum(axis=1).max()
    assert children_above_both


@pytest.mark.parametrize("objective", ["consistency", "sp"])
def test_the_search_improves_on_its_starts_and_never_loses_its_best(objective):
    case = make_case([40] * 8)
    aligned = run(case, objective=objective, start_temperature=100, end_temperature=10, patience=0)
    bests = [point.best for point in aligned.curve]
    assert len(bests) == Annealing.generations + 1
    assert bests == sorted(bests)
    assert bests[-1] > bests[0] + abs(bests[0]) / 20
    assert [aligned.curve[at].temperature for at in (1, -1)] == pytest.approx([100, 10])
    if objective == "sp":
        assert sum_of_pairs(case.family, aligned.columns) == bests[-1]
    else:
        assert consistency(case, aligned.columns) >= bests[-1]


@pytest.mark.parametrize("objective", ["consistency", "sp"])
def test_only_heat_lets_an_individual_get_worse(cpu_or_cuda, objective):
    case = make_case([30] * 6)
    with placed(case, cpu_or_cuda) as (library, engine):
        options = {"population": 1, "objective": objective, "effort": 0.2}
        population, _ = started(case, library, engine, **options)
        cold = population.breed([Round(generation, 0, 0) for generation in range(1, 9)])
        population, _ = started(case, library, engine, population=8, objective=objective)
        hot = population.breed([Round(generation, SCALDING, 0) for generation in range(1, 9)])
    assert (np.diff(cold, axis=0) >= 0).all()
    assert (np.diff(hot, axis=0) < 0).any()
    assert (np.diff(hot.max(axis=1)) >= 0).all()


@pytest.mark.parametrize("loss", [0.1, 1, 3])
def test_acceptance_follows_boltzmann(loss):
    chance = (loss * (1 << LUCK_BITS) <= LUCK).mean()
    assert chance == pytest.approx(math.exp(-loss), abs=0.005)


@pytest.mark.parametrize("objective", ["consistency", "sp"])
@pytest.mark.parametrize(
    ("lengths", "strays", "population"),
    [
        ([40, 50, 45, 30, 50, 20, 48], 0.01, 7),
        ([1, 1, 1], 0.01, 3),
        ([12] * 5, 0.01, 1100),  # more than a GPU holds at once
        ([200, 180, 150, 190], 0.7, 3),  # more partners than are kept
        ([5, 2900, 800], 0.002, 3),  # wider than shared memory's window
        ([2900] + [3] * 20, 0.01, 3),  # chains whose weights are rounded
    ],
)
def test_devices_and_threads_agree(cpu_or_cuda, lengths, strays, population, objective):
    case = make_case(lengths, strays=strays)
    options = {"population": population, "objective": objective, "migration_interval": 2}
    options |= {"generations": 3, "effort": min(10 / population, 1)}
    alone, other = run(case, **options), run(case, cpu_or_cuda, threads=3, **options)
    assert_valid(case.family, other.columns)
    assert other.curve == alone.curve
    np.testing.assert_array_equal(other.columns, alone.columns)
    np.testing.assert_array_equal(other.confidence, alone.confidence)


@pytest.mark.parametrize("task_work", [1, 1 << 19, 1 << 40])
def test_threads_that_run_on_into_the_next_generation_change_nothing(monkeypatch, task_work):
    case, options = make_case([40, 50, 45, 30, 50]), {"population": 200, "patience": 0}
    alone = run(case, generations=7, **options)
    monkeypatch.setattr("biowarp.multiple.annealing.cpu.population._MOST_TASK_WORK", task_work)
    crowded = run(case, threads=8, generations=7, **options)
    assert crowded.curve == alone.curve
    np.testing.assert_array_equal(crowded.columns, alone.columns)


def test_seeds_differ():
    case = make_case([40] * 8)
    assert run(case, seed=1).curve != run(case, seed=2).curve


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"generations": 2}, "last generation"), ({}, "no more gain"), ({"time_limit": 0}, "limit")],
)
def test_the_log_says_why_the_search_ended(caplog, options, reason):
    with caplog.at_level("DEBUG", "biowarp"):
        run(make_case([5, 5, 5]), **options)
    assert caplog.messages[-1].endswith(reason)


def test_patience_and_the_time_limit_end_the_search():
    case = make_case([10] * 3)
    assert len(run(case, generations=10**6, patience=7).curve) == 11
    assert len(run(case, generations=10**6, patience=0, time_limit=1e-9).curve) == 1
    assert len(run(case, generations=0).curve) == 1


def test_starts_that_outgrow_their_room_are_made_again(cpu_or_cuda, monkeypatch):
    case = make_case([30] * 6)
    roomy = run(case, generations=2)
    monkeypatch.setattr(search, "usual_widest", lambda _: 30)
    assert run(case, cpu_or_cuda, generations=2).curve == roomy.curve


def test_moves_that_would_outgrow_the_room_are_refused(cpu_or_cuda, monkeypatch):
    case = make_case([30] * 6)
    monkeypatch.setattr(plan, "GRAFT_PERCENT", 50)
    with placed(case) as (library, engine):
        population, _ = started(case, library, engine)
        widest = max(len(population.individual(row).scores) for row in range(8))
    monkeypatch.setattr(plan, "usual_widest", lambda _: widest)
    with placed(case, cpu_or_cuda) as (library, engine):
        population, _ = started(case, library, engine)
        population.breed([Round(generation, SCALDING, 0) for generation in range(1, 9)])
        for columns, scores in map(population.individual, range(8)):
            assert_valid(case.family, columns)
            np.testing.assert_array_equal(scores, column_weights(case, columns))


def test_guides_are_trees_and_only_the_first_is_the_given_one():
    distances = make_case([1] * 12).distances
    tree = upgma(distances)
    with Workers(1) as workers:
        guides = varied_guides(tree, distances, range(20), 0, workers)
        np.testing.assert_array_equal(
            varied_guides(tree, distances, range(5, 9), 0, workers), guides[5:9]
        )
    shapes = []
    for guide in guides:
        made = [frozenset([leaf]) for leaf in range(12)]
        for first, middle, stop in guide[:-1, [FIRST, MIDDLE, STOP]]:
            assert set(guide[first:middle, LEAF]) in made
            assert set(guide[middle:stop, LEAF]) in made
            made.append(frozenset(guide[first:stop, LEAF]))
        assert len(made[-1]) == 12
        shapes.append(made)
    assert all(
        shapes[0][12 + k] == shapes[0][a] | shapes[0][b] for k, (a, b) in enumerate(tree.joins)
    )
    assert len({frozenset(shape) for shape in shapes}) > 5


def test_unpaired_residues_adjoin_the_aligned_part_and_share_columns(cpu_or_cuda):
    core = [[4, 5, 11], [1, 2, 5], [0, 1, 3]]
    pairs = [
        ((x, core[x][k]), (y, core[y][k]), LARGEST_WEIGHT // (k + 1))
        for x, y in itertools.combinations(range(3), 2)
        for k in range(3)
    ]
    case = spelled(["AAAAWCGGGGGHK", "DWCEEHRRR", "WCPH"], pairs)
    aligned = run(case, cpu_or_cuda)
    assert rows_of(case.family, aligned.columns) == [
        "AAAAWCGGGGGHK--",
        "---DWCE---EHRRR",
        "----WCP----H---",
    ]
    expected = np.zeros(15)
    expected[[4, 5, 11]] = 1, 1 / 2, 1 / 3
    np.testing.assert_allclose(aligned.confidence, expected, atol=0.001)


def test_an_empty_library_stacks_the_sequences(cpu_or_cuda):
    case = spelled(["MKV", "ACDEF", "W"], [])
    aligned = run(case, cpu_or_cuda)
    assert rows_of(case.family, aligned.columns) == ["MKV--", "ACDEF", "W----"]
    assert not aligned.confidence.any()


@pytest.mark.parametrize("seed", range(10))
def test_packing_is_valid_and_loses_no_weight(seed):
    case = make_case([25, 40, 3, 33, 18], seed)
    faint = np.random.default_rng(seed).random(len(case.weights)) < 0.6
    case.weights[faint] = case.weights[:, faint] = 0
    aligned = run(case, generations=2)
    assert_valid(case.family, aligned.columns)
    assert consistency(case, aligned.columns) >= aligned.curve[-1].best
    sizes = np.bincount(aligned.columns)
    possible = np.maximum(sizes * (sizes - 1) // 2, 1) * LARGEST_WEIGHT
    np.testing.assert_allclose(aligned.confidence, column_weights(case, aligned.columns) / possible)


def test_too_many_sequences_are_refused():
    count = layout.MOST_SEQUENCES + 1
    family = Family(np.zeros(count, np.uint8), np.arange(count + 1), False)
    with pytest.raises(OptionError, match="at most 2,048 sequences"):
        search.anneal(family, *[None] * 6)
