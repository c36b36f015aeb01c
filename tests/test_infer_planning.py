"""Which trees the planner chooses and keeps, and how ranks share one case."""

import json
import subprocess

import numpy as np
import pytest
import test_mpi
from infer_reference import grid, grid_by_rows, nothing_observed, tables_of
from test_cli import command
from test_infer_engine import all_marginals, engine

from biowarp.inference.planning import planner
from biowarp.inference.planning.decomposition import decomposed_order
from biowarp.inference.planning.greedy import greedy_order
from biowarp.inference.planning.patterns import own_pattern
from biowarp.inference.planning.problem import Goal, problem_of
from biowarp.inference.planning.pruning import tables_of as tables_for_kernels
from biowarp.inference.planning.search import Search
from biowarp.inference.planning.tree import tree_of
from biowarp.inference.questions import Cases


def scattered_cases(network, count, share):
    random = np.random.default_rng(1)
    states = random.integers(2, size=(count, len(network.sizes)), dtype=np.int32)
    return Cases(np.where(random.random(states.shape) < share, states, np.int32(-1)))


@pytest.mark.parametrize(("side", "trees"), [(6, "shared"), (26, "per-case")])
def test_cases_get_their_own_trees_where_evidence_cuts_a_large_one_up(side, trees):
    network = grid(np.random.default_rng(0), side)
    plan = engine(network, "cpu").plan(all_marginals(network), scattered_cases(network, 500, 0.5))
    assert plan.trees == trees
    assert plan.largest_clique < 2**12


def test_a_tree_is_made_once_for_cases_that_observe_the_same_variables(monkeypatch):
    network, made = grid(np.random.default_rng(0), 5), []
    monkeypatch.setattr(planner, "Search", lambda *given: made.append(given) or Search(*given))
    inference, totals = engine(network, "cpu"), set()
    for variable, state in (3, 0), (3, 1), (4, 1):
        cases = nothing_observed(network)
        cases.states[0, variable] = state
        [total] = inference.answer(all_marginals(network), cases).log10_evidence
        assert total == pytest.approx(grid_by_rows(network, cases, 0), abs=1e-10)
        totals.add(total)
    assert (len(made), len(totals)) == (2, 3)


@pytest.fixture(scope="module")
def wide_graph():
    """Min-fill does badly on a grid."""
    network = grid(np.random.default_rng(0), 20)
    goal, unobserved = Goal.of("marginals", np.arange(0), network.sizes), np.full(400, -1, np.int32)
    pattern = own_pattern(goal, unobserved, unobserved.astype(np.int64))
    return problem_of(tables_for_kernels(network), False, goal, pattern).graph


def test_more_search_gives_a_smaller_tree(wide_graph):
    search = Search(wide_graph, 1.0, threads=1)
    greedy = search.best
    search.improve(lambda _: 0.3)
    assert greedy.method == "min-fill"
    assert search.best.tree.cliques.sum() < greedy.tree.cliques.sum() / 4


def test_goatd_gives_a_whole_order(wide_graph):
    pytest.importorskip("goatd")
    order = decomposed_order(wide_graph, seconds=0.05, seed=1)
    assert sorted(order) == sorted(greedy_order(wide_graph, weighted=False)[0])
    assert tree_of(wide_graph, order).sizes[-1] == 1


def write_uai(network, path):
    tables = list(tables_of(network))
    lines = ["MARKOV", [len(network.sizes)], network.sizes, [len(tables)]]
    lines += [[len(scope), *scope] for scope, _ in tables]
    lines += [[values.size, *values.flat] for _, values in tables]
    path.write_text("\n".join([lines[0], *(" ".join(map(str, line)) for line in lines[1:])]))


@test_mpi.pytestmark
@pytest.mark.parametrize("task", ["marginals", "mpe"])
def test_ranks_share_the_slices_of_one_case(tmp_path, task):
    write_uai(grid(np.random.default_rng(0), 22), tmp_path / "grid.uai")
    alone = command("infer", tmp_path / "grid.uai", "--device=cpu", "--threads=1", "--task", task)
    alone += ["--format=json"]
    ranks = [test_mpi.MPIEXEC, "-n", "3", *alone, "--mpi"]
    options = {"env": test_mpi.ENVIRONMENT, "stdin": subprocess.DEVNULL, "timeout": 300}
    [expected], [found], plan = (
        json.loads(subprocess.check_output(each, **options))
        for each in (alone, ranks, [*ranks, "--plan"])
    )
    assert plan["slices"] >= 3
    assert found["log10_evidence"] == pytest.approx(expected["log10_evidence"], abs=1e-10)
    if task == "mpe":
        assert found["best_states"] == expected["best_states"]
    else:
        for name, posterior in expected["posteriors"].items():
            assert found["posteriors"][name] == pytest.approx(posterior, abs=1e-12)
