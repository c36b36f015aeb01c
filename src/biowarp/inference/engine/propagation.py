"""One goal on one machine: from the planner's strategy to programs, and to their outcome."""

import contextlib
import dataclasses
import math
import pickle
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.errors import MemoryLimitError
from biowarp.inference.engine.arithmetic import Inputs, Outcome, Range
from biowarp.inference.engine.machine import Advance, Machine
from biowarp.inference.engine.slices import run_fitted
from biowarp.inference.planning.greedy import LARGEST_LOG2_CLIQUE
from biowarp.inference.planning.planner import MOST_PLANNERS, Built, Draft, Planner, Strategy
from biowarp.inference.planning.problem import Goal
from biowarp.inference.planning.program import Program, program_of
from biowarp.inference.planning.slicing import Fit, fitted, outline_within, with_pins
from biowarp.inference.planning.target import HOPELESS_SECONDS, Target
from biowarp.inference.questions import Plan
from biowarp.wording import byte_size, duration

if TYPE_CHECKING:
    from biowarp.compute.mpi import World

_LONGEST_SIDE_BY_SIDE_SECONDS = 0.25  # a longer case gets all threads, or the whole GPU
_SHARES_OF_A_GPU = 64


class CaseOutOfReachError(MemoryLimitError):
    def __init__(self, message: str, states: Int32s) -> None:
        super().__init__(message)
        self.states = states


class Propagation:
    def __init__(
        self,
        planner: Planner,
        machine: Machine,
        target: Target,
        goal: Goal,
        states: Int32s,
        likelihood_starts: Int64s,
        world: "World | None",
    ) -> None:
        """With a `world`, the ranks share each case's slices."""
        self._planner, self.machine, self._target, self._world = planner, machine, target, world
        self.goal, self._likelihood_starts, self._cases = goal, likelihood_starts, len(states)
        self._states, self._strategy = states, Strategy(None, {}, 0.0)
        if len(states):
            self._strategy = planner.choose(goal, states, likelihood_starts, target)

    @property
    def seconds(self) -> float:
        """An estimate that leaves slicing out."""
        return self._strategy.seconds

    def plan(self) -> Plan:
        shared, samples = self._strategy.shared, self._strategy.samples
        parts = [self._plan_of(shared, self._cases, 1)] if shared else []
        for case, draft in samples.items():
            with self._blaming(self._states[case]):
                parts.append(self._plan_of(draft, 1, self._shares(self._cases)))
        count = max(len(parts), 1)
        return Plan(
            device=self.machine.describe(),
            trees="per-case" if samples else "shared",
            cases=self._cases,
            entries=sum(part.entries for part in parts) / count,
            largest_clique=max((part.largest_clique for part in parts), default=0.0),
            messages=sum(part.messages for part in parts) // count,
            slices=max((part.slices for part in parts), default=1),
            memory=max((part.memory for part in parts), default=0),
            seconds=self._strategy.seconds + sum(part.seconds for part in parts) / count,
            search=max((part.search for part in parts), default="none", key=len),
        )

    def _plan_of(self, draft: Draft, cases: int, trees: int) -> Plan:
        """For up to so many `trees` at once. Its seconds are those that slicing adds."""
        target, (found, _, fit, program) = self._target, self._built(draft, cases, None)
        common, own = program.outline.memory(target.item_bytes)
        memory = common + own * target.arenas(program.outline, fit.slices * cases)
        seconds = 0.0
        if fit.sliced:
            seconds = target.seconds(fit.problem, fit.tree, fit.slices * self._cases)
            seconds = max(seconds - draft.seconds(target, cases) * self._cases / cases, 0.0)
        return Plan(
            device=self.machine.describe(),
            trees="shared",
            cases=cases,
            entries=fit.slices * float(fit.tree.cliques.sum()),
            largest_clique=float(fit.tree.cliques.max()),
            messages=len(program.code.steps),
            slices=fit.slices,
            memory=memory * max(min(trees, target.memory // memory), 1),
            seconds=seconds,
            search=found.method,
        )

    def run(self, inputs: Inputs, limits: Range, advance: Advance) -> Outcome:
        """For the cases that it was planned for, or some of them."""
        shared, cases = self._strategy.shared, len(inputs.states)
        if shared and not self._world:
            return self._run_draft(shared, self._cases, inputs, limits, advance)
        outcome = Outcome.blank(cases, self.goal)
        waiting = [*range(cases)]
        if cases > 1 and not self._world:
            waiting = self._run_side_by_side(inputs, limits, outcome, advance)
        for case in waiting:
            alone = slice(case, case + 1)
            if draft := self._own_draft(inputs.states[case], self._target, keep=True):
                draft.improve(self._target, 1)
                with self._blaming(inputs.states[case]):
                    outcome.put(alone, self._run_draft(draft, 1, inputs.of(alone), limits, advance))
            else:
                advance(1)
        return outcome

    @contextlib.contextmanager
    def _blaming(self, states: Int32s) -> Iterator[None]:
        try:
            yield
        except MemoryLimitError as error:
            raise CaseOutOfReachError(str(error), states) from None

    def _shares(self, cases: int) -> int:
        """How many cases with trees of their own run at once."""
        return min(_SHARES_OF_A_GPU if self._target.is_gpu else self._target.threads, cases)

    def _own_draft(self, states: Int32s, target: Target, *, keep: bool) -> Draft | None:
        return self._planner.own_draft(
            self.goal, states, self._likelihood_starts, target, keep=keep
        )

    def _run_side_by_side(
        self, inputs: Inputs, limits: Range, outcome: Outcome, advance: Advance
    ) -> list[int]:
        """Returns the cases that are too large for that, or plainly impossible."""
        whole, cases, large = self._target, len(inputs.states), []
        shares = self._shares(cases)
        target = dataclasses.replace(
            whole, threads=1, memory=whole.memory // shares, sharers=shares
        )
        planners = threading.Semaphore(MOST_PLANNERS)

        def program_for(case: int) -> Program | None:
            with planners:
                program = self._small_program(inputs.states[case], target)
            if not program:
                large.append(case)
            return program

        self.machine.run_each(program_for, inputs, limits, outcome, advance)
        return sorted(large)

    def _small_program(self, states: Int32s, share: Target) -> Program | None:
        if not (draft := self._own_draft(states, share, keep=False)):
            return None
        draft.improve(share, 1, _LONGEST_SIDE_BY_SIDE_SECONDS)
        best = draft.search.best
        if not best or draft.seconds(share, 1) > _LONGEST_SIDE_BY_SIDE_SECONDS:
            return None
        outline = outline_within(draft.problem, best.tree, share, 1)
        return program_of(outline) if outline else None

    def _run_draft(
        self, draft: Draft, cases: int, inputs: Inputs, limits: Range, advance: Advance
    ) -> Outcome:
        _, _, fit, program = self._built(draft, cases, self._world)
        draft.cases_served += len(inputs.states)
        return run_fitted(self.machine, fit, program, inputs, limits, advance, self._world)

    def _built(self, draft: Draft, cases: int, world: "World | None") -> Built:
        target, best = self._target, draft.search.best
        purpose = target.item_bytes, target.ranks, *target.shapes(cases)
        if draft.built and draft.built.found is best and draft.built.purpose == purpose:
            memory = sum(draft.built.program.outline.memory(target.item_bytes))
            if memory <= target.memory and not world:
                return draft.built
        if best is None:
            raise MemoryLimitError(_too_wide(draft))
        self._planner.make_room_for(draft)
        fit, outline = fitted(draft.problem, best.tree, target, cases)
        if world:  # searches may end differently, and the slices must be the same
            own = pickle.dumps((fit.tree, fit.sliced)) if world.rank == 0 else b""
            tree, sliced = pickle.loads(world.concatenated(np.frombuffer(own, np.uint8)).tobytes())
            fit = Fit(with_pins(draft.problem, sliced), tree, sliced)
            if outline or world.rank:
                outline = outline_within(fit.problem, tree, target, -(-fit.slices // world.size))
        if outline is None:
            raise MemoryLimitError(_out_of_reach(draft, fit, target, cases))
        draft.built = Built(best, purpose, fit, program_of(outline))
        return draft.built


_REMEDY = "observe more variables, ask about fewer, or simplify the model"


def _too_wide(draft: Draft) -> str:
    bits = draft.search.log2_clique
    size = f"over 2^{LARGEST_LOG2_CLIQUE:.0f}" if bits > LARGEST_LOG2_CLIQUE else f"2^{bits:.0f}"
    return (
        f"exact inference is out of reach: the best junction tree found has a clique of {size} "
        f"entries; {_REMEDY}"
    )


def _out_of_reach(draft: Draft, fit: Fit, target: Target, cases: int) -> str:
    assert draft.search.best
    tree = draft.search.best.tree
    size = (
        f"the best junction tree found has 2^{math.log2(tree.cliques.sum()):.1f} entries, and its "
        f"largest message takes {byte_size(int(tree.sizes.max()) * target.item_bytes)}"
    )
    seconds = target.seconds(fit.problem, fit.tree, cases * fit.slices) / cases
    if not fit.sliced and seconds > HOPELESS_SECONDS:
        return (
            f"exact inference is out of reach: {size}; it would take {duration(seconds)}; {_REMEDY}"
        )
    return (
        f"exact inference is out of reach within {byte_size(target.memory)} for tables: {size}, "
        f"and no slicing that fits would end within a day; allow more memory, or {_REMEDY}"
    )
