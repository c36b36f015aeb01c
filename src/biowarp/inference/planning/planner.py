"""Chooses between one tree for the batch and one for each case, and keeps the trees it has made."""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s, bytes_in
from biowarp.inference.network import Network
from biowarp.inference.planning.greedy import LARGEST_LOG2_CLIQUE
from biowarp.inference.planning.patterns import own_pattern, shared_pattern
from biowarp.inference.planning.problem import Goal, Pattern, Problem, problem_of
from biowarp.inference.planning.program import Program
from biowarp.inference.planning.pruning import tables_of
from biowarp.inference.planning.search import Found, Search
from biowarp.inference.planning.slicing import Fit
from biowarp.inference.planning.target import HOPELESS_SECONDS, Target, common_share
from biowarp.inference.questions import Trees

_SEARCH_SHARE = 0.4  # of the time that the best tree so far would take
_RIVAL_SHARE = 0.05  # of the time of a tree for each case, for a shared tree to catch up in
_LARGEST_CATCH_UP = 20
_LONGEST_SEARCH_SECONDS = 60.0
_SAMPLED_CASES = 8
_KEPT_TREES = 32

# Planning one case: the part that holds Python's lock, which rivals slow down, and the rest.
_SERIAL_SECONDS = 5.5e-4
_SECONDS_PER_TABLE, _SECONDS_PER_VALUE = 3.5e-6, 1.8e-8
MOST_PLANNERS = 4
"""More threads than this only fight over Python's lock."""


class Built(NamedTuple):
    """A program, and what it was made from and for."""

    found: Found
    purpose: object
    fit: Fit
    program: Program


@dataclass(eq=False)
class Draft:
    """A problem and the search for its tree."""

    problem: Problem
    search: Search
    cases_served: int = 0
    built: Built | None = None

    @property
    def nbytes(self) -> int:
        tree = bytes_in(self.search.best.tree) if self.search.best else 0
        return (
            bytes_in(self.problem.leaves) + tree + (self.built.program.nbytes if self.built else 0)
        )

    def seconds(self, target: Target, cases: int) -> float:
        best = self.search.best
        return target.seconds(self.problem, best.tree, cases) if best else math.inf

    def seconds_with_search(self, target: Target, cases: int) -> float:
        return (1 + _SEARCH_SHARE) * self.seconds(target, cases)

    def improve(self, target: Target, cases: int, most_seconds: float = math.inf) -> None:
        """Cases that it has served count too, since as many may follow."""

        def allowance(_: object) -> float:
            if self.search.log2_clique > LARGEST_LOG2_CLIQUE:
                return 0.0
            each = self.seconds(target, cases) / cases
            if each > HOPELESS_SECONDS:  # the further out of reach, the sooner it is refused
                excess = each / HOPELESS_SECONDS
                return min(10.0 if excess < 4 else 1.5 if excess < 4096 else 0.3, most_seconds)
            worthwhile = _SEARCH_SHARE * each * (cases + self.cases_served)
            return min(worthwhile, most_seconds, _LONGEST_SEARCH_SECONDS)

        self.search.improve(allowance)


@dataclass(frozen=True)
class Strategy:
    shared: Draft | None
    """None if each case is to have its own tree, or none is possible."""
    samples: dict[int, Draft]
    """Some cases' own trees."""
    seconds: float


class Planner:
    def __init__(self, network: Network, trees: Trees, kept_bytes: int) -> None:
        self._kept_bytes = kept_bytes
        self._network, self.tables, self._trees = network, tables_of(network), trees
        self._drafts: OrderedDict[object, Draft | None] = OrderedDict()
        self._lock = threading.RLock()

    def choose(
        self,
        goal: Goal,
        states: Int32s,
        likelihood_starts: Int64s,
        target: Target,
        most_seconds: float = math.inf,
    ) -> Strategy:
        """No search takes longer than `most_seconds`."""
        cases, shared = len(states), None
        overhead = self._seconds_to_plan(cases, target.threads)
        if self._trees != "per-case":
            shared = self._kept(
                goal, shared_pattern(goal, states, likelihood_starts), target, cases
            )
            if shared is None:
                return Strategy(None, {}, 0.0)
            is_forced = self._trees == "shared"
            limit = math.inf if is_forced else _RIVAL_SHARE * overhead
            shared.improve(target, cases, min(limit, most_seconds))
            if is_forced or shared.seconds_with_search(target, cases) <= overhead:
                shared.improve(target, cases, most_seconds)
                return Strategy(shared, {}, shared.seconds(target, cases))
        samples, seconds = {}, 0.0
        sampled = np.linspace(0, cases - 1, min(cases, _SAMPLED_CASES)).astype(np.int64)
        for case in sampled:
            pattern = own_pattern(goal, states[case], likelihood_starts)
            if draft := self._kept(goal, pattern, target, 1):
                draft.improve(target, 1, most_seconds)
                samples[int(case)] = draft
                seconds += draft.seconds_with_search(target, 1) * cases / len(sampled)
        seconds += overhead
        if shared and cases > 1 and shared.seconds(target, cases) < _LARGEST_CATCH_UP * seconds:
            shared.improve(target, cases, min(_RIVAL_SHARE * seconds, most_seconds))
            if shared.seconds_with_search(target, cases) < seconds:
                shared.improve(target, cases, most_seconds)
                return Strategy(shared, {}, shared.seconds(target, cases))
        return Strategy(None, samples, seconds)

    def own_draft(
        self, goal: Goal, states: Int32s, likelihood_starts: Int64s, target: Target, *, keep: bool
    ) -> Draft | None:
        """For one case, not yet improved. None if it is plainly impossible."""
        make: Callable[..., Draft | None] = self._kept if keep else self._draft
        return make(goal, own_pattern(goal, states, likelihood_starts), target, 1)

    def make_room_for(self, upcoming: Draft) -> None:
        """For its next program. The other drafts keep what fits, the latest first."""
        upcoming.built, room = None, self._kept_bytes
        with self._lock:
            for key, draft in [*reversed(self._drafts.items())]:
                if draft and draft is not upcoming:
                    if draft.nbytes > room:
                        draft.built = None
                    if draft.nbytes > room:
                        del self._drafts[key]
                    else:
                        room -= draft.nbytes

    def _seconds_to_plan(self, cases: int, threads: int) -> float:
        network = self._network
        rest = _SECONDS_PER_TABLE * network.table_count + _SECONDS_PER_VALUE * len(network.values)
        planners = min(threads, cases, MOST_PLANNERS)
        return cases * (_SERIAL_SECONDS * math.sqrt(planners) + rest / planners)

    def _draft(self, goal: Goal, pattern: Pattern, target: Target, cases: int) -> Draft | None:
        problem = problem_of(self.tables, self._network.is_bayesian, goal, pattern)
        if problem is None:
            return None
        return Draft(problem, Search(problem.graph, common_share(problem, cases), target.threads))

    def _kept(self, goal: Goal, pattern: Pattern, target: Target, cases: int) -> Draft | None:
        arrays = pattern.known, pattern.pinned, pattern.sometimes, pattern.likelihood_starts
        key = (
            goal.kind,
            goal.variables.tobytes(),
            pattern.many,
            *(each.tobytes() for each in arrays),
        )
        with self._lock:
            if key not in self._drafts:
                self._drafts[key] = draft = self._draft(goal, pattern, target, cases)
                if draft:
                    self.make_room_for(draft)
                if len(self._drafts) > _KEPT_TREES:
                    self._drafts.popitem(last=False)
            self._drafts.move_to_end(key)
            return self._drafts[key]
