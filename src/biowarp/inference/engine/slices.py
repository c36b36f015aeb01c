"""Runs one program over the cases, or over all their slices, whose answers it puts together."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.inference.engine.arithmetic import Inputs, Outcome, Range
from biowarp.inference.engine.machine import Advance, Machine
from biowarp.inference.planning.problem import Problem
from biowarp.inference.planning.program import Program
from biowarp.inference.planning.slicing import Fit

if TYPE_CHECKING:
    from biowarp.compute.mpi import World

_ROWS_AT_ONCE_BYTES = 1 << 24
_FEWEST_ROWS = 32


def run_fitted(
    machine: Machine,
    fit: Fit,
    program: Program,
    inputs: Inputs,
    limits: Range,
    advance: Advance,
    world: "World | None",
) -> Outcome:
    """With a `world`, each rank takes a share of the slices, and all get the outcome."""
    if not fit.sliced and not world:
        return _run(machine, program, inputs, limits, advance)
    goal, cases, slices = fit.problem.goal, len(inputs.states), fit.slices
    rank, ranks = (world.rank, world.size) if world else (0, 1)
    first, last = (cases * slices * each // ranks for each in (rank, rank + 1))
    row_bytes = 8 * (3 * goal.width + 2 * inputs.states.shape[1] + inputs.likelihoods.shape[1] + 8)
    size = max(min(_ROWS_AT_ONCE_BYTES, machine.spare_bytes() // 8) // row_bytes, 1)
    size = max(size, _FEWEST_ROWS) if program.outline.shape.lanes > 1 else size
    outcome = Outcome.blank(cases, goal)
    for start in range(first, last, size):
        owners, numbers = np.divmod(np.arange(start, min(start + size, last)), slices)
        agrees = _agreeing(fit, inputs.states, owners, numbers)
        advance(np.count_nonzero(~agrees) * ranks / slices)
        if len(owners := owners[agrees]):
            rows = inputs.of(owners)
            rows.states[:, list(fit.sliced)] = _sliced_states(fit, numbers[agrees])
            part = _run(machine, program, rows, limits, lambda done: advance(done * ranks / slices))
            _merge(outcome, owners, part, maximise=goal.kind == "best")
    if not world:
        return outcome
    parts, outcome = Outcome(*gathered(outcome.arrays, world)), Outcome.blank(cases, goal)
    _merge(outcome, np.tile(np.arange(cases), ranks), parts, maximise=goal.kind == "best")
    return outcome


def gathered(arrays: Iterable[NDArray[Any]], world: "World") -> list[NDArray[Any]]:
    """The rows of all ranks, in their order. The first array has one dimension."""
    first, *rest = arrays
    whole = world.concatenated(first)
    rows = (world.concatenated(each.ravel()).reshape(len(whole), *each.shape[1:]) for each in rest)
    return [whole, *rows]


def _run(
    machine: Machine, program: Program, inputs: Inputs, limits: Range, advance: Advance
) -> Outcome:
    problem = program.outline.problem
    outcome = Outcome.blank(len(inputs.states), problem.goal)
    machine.run(program, inputs, limits, outcome, advance)
    _account_for_pins(problem, inputs.states, outcome)
    return outcome


def _account_for_pins(problem: Problem, states: Int32s, outcome: Outcome) -> None:
    """Programs take their states on trust, and do not report them."""
    pinned, goal = np.flatnonzero(problem.pattern.pinned), problem.goal
    starts, (counts, possible) = problem.tables.state_starts, problem.domains
    for variable in pinned[counts[pinned] < problem.tables.sizes[pinned]]:
        allowed = possible[starts[variable] :][: counts[variable]]
        outcome.log2_totals[~np.isin(states[:, variable], allowed)] = -np.inf
    asked = pinned[goal.columns[pinned] >= 0]
    np.put_along_axis(outcome.probabilities, goal.columns[asked] + states[:, asked], 1.0, axis=1)
    if goal.kind == "best":
        outcome.choices[:, pinned] = states[:, pinned]


def _sliced_states(fit: Fit, numbers: Int64s) -> Int32s:
    """By slice and sliced variable."""
    sliced, domains = list(fit.sliced), fit.problem.domains
    if not sliced:
        return np.empty((len(numbers), 0), np.int32)
    positions = np.column_stack(np.unravel_index(numbers, domains.counts[sliced]))
    return domains.states[fit.problem.tables.state_starts[sliced] + positions]  # type: ignore[no-any-return]


def _agreeing(fit: Fit, states: Int32s, owners: Int64s, numbers: Int64s) -> np.ndarray:
    """Which slices agree with what their cases observe."""
    observed = states[np.ix_(owners, np.array(fit.sliced, np.int64))]
    return ((observed < 0) | (observed == _sliced_states(fit, numbers))).all(axis=1)  # type: ignore[no-any-return]


def _merge(outcome: Outcome, owners: Int64s, part: Outcome, *, maximise: bool) -> None:
    """Add rows to the cases that own them."""
    outcome.lost[owners[part.lost]] = True
    possible = np.flatnonzero(part.log2_totals > -np.inf)
    if not len(possible):
        return
    # By case, and within it the likeliest first.
    order = possible[np.lexsort((-part.log2_totals[possible], owners[possible]))]
    cases, firsts, counts = np.unique(owners[order], return_index=True, return_counts=True)
    before, largest = outcome.log2_totals[cases], part.log2_totals[order[firsts]]
    largest = np.maximum(largest, before)
    if maximise:
        better = largest > before
        outcome.choices[cases[better]] = part.choices[order[firsts[better]]]
        outcome.log2_totals[cases] = largest
        return
    weights = np.exp2(part.log2_totals[order] - np.repeat(largest, counts))
    old_weights = np.exp2(before - largest)
    totals = np.add.reduceat(weights, firsts) + old_weights
    sums = np.add.reduceat(part.probabilities[order] * weights[:, None], firsts)
    sums += outcome.probabilities[cases] * old_weights[:, None]
    outcome.probabilities[cases] = sums / totals[:, None]
    outcome.log2_totals[cases] = largest + np.log2(totals)
