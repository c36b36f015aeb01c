"""Fits a tree into memory by conditioning: each state of the sliced variables runs as a case."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Flags, Int32s
from biowarp.inference.layout import MAXIMISED, SUMMED
from biowarp.inference.planning.annealing import anneal
from biowarp.inference.planning.graph import graph_of
from biowarp.inference.planning.problem import Problem
from biowarp.inference.planning.program import Outline, outline_of
from biowarp.inference.planning.search import HEAT, SECONDS_PER_ROTATION
from biowarp.inference.planning.shape import Shape
from biowarp.inference.planning.target import HOPELESS_SECONDS, Target, common_share
from biowarp.inference.planning.tree import MESSAGE_COST, Tree, copy_of, cost_of, post_order

_LARGEST_MESSAGE, _LARGEST_IN_LANES = 1 << 30, 1 << 32  # offsets and a GPU's indexes have 32 bits
_MOST_SWEEPS = 300  # after each cut
_SEARCH_SHARE = 0.02  # of the run, after each cut
_BARELY_CHANGED = 0.98
_SHORTEST_SHARED_SECONDS = 0.05


class Fit(NamedTuple):
    problem: Problem
    """With the sliced variables pinned."""
    tree: Tree
    sliced: tuple[int, ...]

    @property
    def slices(self) -> int:
        return math.prod(int(self.problem.domains.counts[variable]) for variable in self.sliced)


def outline_within(problem: Problem, tree: Tree, target: Target, cases: int) -> Outline | None:
    """In the fastest shape that fits."""
    largest = tree.sizes.max()
    if largest > min(_LARGEST_MESSAGE, target.memory // target.item_bytes):
        return None
    has_way_down = problem.goal.kind == "marginals" and len(problem.goal.variables) > 0
    shapes = [shape for shape in target.shapes(cases) if has_way_down or not shape.recomputes]

    def if_it_fits(shape: Shape) -> Outline | None:
        outline = outline_of(problem, tree, shape)
        fits = _is_indexable(outline) and target.holds(*outline.memory(target.item_bytes), shape)
        return outline if fits else None

    return next(filter(None, map(if_it_fits, shapes)), None)


def _is_indexable(outline: Outline) -> bool:
    """The parts of a long sum can be larger than any message."""
    sizes, batched = outline.tensors.sizes, outline.tensors.batched
    in_lanes = int(sizes[batched].max(initial=0)) * outline.shape.lanes
    return int(sizes.max()) <= _LARGEST_MESSAGE and in_lanes <= _LARGEST_IN_LANES


def fitted(problem: Problem, tree: Tree, target: Target, cases: int) -> tuple[Fit, Outline | None]:
    """There is no outline if no slicing fits, or none that would end in time.

    Ranks that share a case each get a slice, if the work is long enough.
    """
    fit = Fit(problem, tree, ())
    while True:
        rows = cases * fit.slices
        seconds = target.seconds(fit.problem, fit.tree, rows)
        if seconds / cases > HOPELESS_SECONDS:
            return fit, None
        variable = _best_cut(fit)
        can_spread = variable is not None and seconds > _SHORTEST_SHARED_SECONDS
        if rows >= target.ranks or not can_spread:
            outline = outline_within(fit.problem, fit.tree, target, -(-rows // target.ranks))
            if outline or variable is None:
                return fit, outline
        assert variable is not None
        before, fit = cost_of(fit.tree, 1.0), _cut(fit, variable)
        if cost_of(fit.tree, 1.0) < _BARELY_CHANGED * before:
            fit = _improved(fit, cases, _SEARCH_SHARE * seconds)


def with_pins(problem: Problem, sliced: tuple[int, ...]) -> Problem:
    if not sliced:
        return problem
    pinned = problem.pattern.pinned.copy()
    pinned[list(sliced)] = True
    pattern = dataclasses.replace(problem.pattern, pinned=pinned, many=True)
    graph = graph_of(problem.leaves, problem.domains.counts, problem.goal.stages, pinned, many=True)
    return dataclasses.replace(problem, pattern=pattern, graph=graph)


def _held(tree: Tree) -> Flags:
    """Which places of `tree.scopes` are in use."""
    return np.arange(tree.scopes.shape[1]) < tree.widths[:, None]


def _best_cut(fit: Fit) -> int | None:
    """The variable that saves most memory for the work that it adds."""
    graph, tree = fit.problem.graph, fit.tree
    # A maximum of sums cannot be put together from parts of the sums.
    stage = MAXIMISED if fit.problem.goal.kind == "best" else SUMMED
    candidates = np.flatnonzero((graph.sizes > 1) & (graph.stages == stage))
    if not len(candidates):
        return None
    variables: Int32s = tree.scopes[_held(tree)]

    def share_with_each(amounts: np.ndarray) -> np.ndarray:
        held = np.bincount(variables, np.repeat(amounts, tree.widths), len(graph.sizes))
        return held[candidates] / amounts.sum()  # type: ignore[no-any-return]

    # A clique's work is put down to its larger child, which has most of its variables.
    work = MESSAGE_COST * tree.sizes
    inner = np.flatnonzero(tree.children[:, 0] >= 0)
    larger = tree.children[inner, tree.sizes[tree.children[inner]].argmax(axis=1)]
    np.add.at(work, larger, tree.cliques[inner])
    states = graph.sizes[candidates]
    saved = -np.log1p(-share_with_each(tree.sizes**1.5) * (1 - 1 / states))
    added = np.log(states - share_with_each(work) * (states - 1))
    return int(candidates[np.argmax(saved / (added + 0.1))])


def _cut(fit: Fit, variable: int) -> Fit:
    problem, tree = with_pins(fit.problem, (variable,)), copy_of(fit.tree)
    states = fit.problem.graph.sizes[variable]
    nodes, places = np.nonzero(_held(tree) & (tree.scopes == variable))
    tree.widths[nodes] -= 1
    tree.scopes[nodes, places] = tree.scopes[nodes, tree.widths[nodes]]
    tree.sizes[nodes] /= states
    tree.cliques[np.isin(tree.children, nodes).any(axis=1)] /= states
    batched = problem.graph.batched.tolist() + [False] * (
        len(tree.sizes) - len(problem.graph.batched)
    )
    children = tree.children.tolist()
    for node in post_order(tree).tolist():
        batched[node] = batched[children[node][0]] or batched[children[node][1]]
    tree.batched[:] = batched
    return Fit(problem, tree, (*fit.sliced, variable))


def _improved(fit: Fit, cases: int, seconds: float) -> Fit:
    """The tree was made for the variable that has just left it."""
    sweeps = min(int(seconds / (SECONDS_PER_ROTATION * len(fit.tree.sizes))), _MOST_SWEEPS)
    if sweeps < 2:
        return fit
    # Work that slices have in common is cheap, but its results take memory throughout.
    tree, share = copy_of(fit.tree), max(common_share(fit.problem, cases * fit.slices), 0.7)
    anneal(fit.problem.graph, tree, share, sweeps=sweeps, heat=HEAT / 2, seed=len(fit.sliced))
    return fit._replace(tree=tree) if cost_of(tree, share) < cost_of(fit.tree, share) else fit
