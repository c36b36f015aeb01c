"""Looks for a cheap tree for as long as the work that it would save repays looking.

Effort is counted in estimated seconds, not measured ones, so a plan does not depend on the load.
Only goatd watches the clock.
"""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from biowarp.compute.threads import Workers
from biowarp.inference.planning.annealing import anneal
from biowarp.inference.planning.decomposition import decomposed_order, has_goatd
from biowarp.inference.planning.graph import Graph
from biowarp.inference.planning.greedy import greedy_order
from biowarp.inference.planning.tree import Tree, copy_of, cost_of, tree_of

SECONDS_PER_ROTATION = 5e-8
HEAT = 0.5

_GREEDY_SECONDS_PER_AXIS = 6e-7
_QUENCH_SWEEPS, _FIRST_SWEEPS, _SWEEPS_WORTH_A_NEW_START = 6, 32, 256
_SHORTEST_THREADED_SECONDS = 0.002
_FILL_NOISE = 0.3


class Found(NamedTuple):
    tree: Tree
    cost: float
    method: str


_Attempt = Callable[["Search"], Found | None]
"""Is not bound to its search, since that cycle would keep dropped trees in memory."""


class Search:
    """Can be taken up again when more work for the same tree turns up."""

    def __init__(self, graph: Graph, common_share: float, threads: int) -> None:
        self.best: Found | None = None
        self.log2_clique = np.inf
        """The largest of the best min-fill order, which may be too wide to make a tree of."""
        self.spent = 0.0
        self._graph, self._common_share, self._threads = graph, common_share, threads
        self._level = 0
        self._pending: list[tuple[float, list[_Attempt]]] = []
        self._keep(self._greedy(weighted=True))

    def improve(self, allowance: Callable[[Found | None], float]) -> None:
        """`allowance` gives the seconds that may be spent in all, in view of the best so far."""
        while True:
            if not self._pending:
                self._pending, self._level = self._rounds(self._level), self._level + 1
            seconds, attempts = self._pending[0]
            if self.spent + seconds > allowance(self.best):
                return
            if len(attempts) == 1:
                self._keep(attempts[0](self))
            else:
                with Workers(len(attempts)) as workers:
                    for found in workers.map(lambda attempt: attempt(self), attempts):
                        self._keep(found)
            self.spent, self._pending = self.spent + seconds, self._pending[1:]

    def _keep(self, found: Found | None) -> None:
        if found and (self.best is None or found.cost < self.best.cost):
            self.best = found

    def _rounds(self, level: int) -> list[tuple[float, list[_Attempt]]]:
        """The seconds and the simultaneous attempts of each. Every level doubles the effort."""
        greedy_seconds = _GREEDY_SECONDS_PER_AXIS * (len(self._graph.scopes) + 200)
        sweep_seconds = SECONDS_PER_ROTATION * (len(self._graph.batched) + 100)
        if level == 0:
            quench_seconds = sweep_seconds * _QUENCH_SWEEPS
            return [
                (quench_seconds, [Search._quenched]),
                (greedy_seconds, [Search._quenched_greedy]),
            ]
        sweeps = _FIRST_SWEEPS << level - 1
        seconds = sweep_seconds * sweeps
        threads = self._threads if seconds >= _SHORTEST_THREADED_SECONDS else 1
        kinds = [Search._reheated]
        if sweeps >= _SWEEPS_WORTH_A_NEW_START or threads > 2 or self.best is None:
            kinds += [Search._decomposed] * (has_goatd() and sweeps >= _SWEEPS_WORTH_A_NEW_START)
            kinds += [Search._restarted]
        count = -(-len(kinds) // threads) * threads
        attempts: list[_Attempt] = [
            functools.partial(kind, sweeps=sweeps, seconds=seconds, seed=1024 * level + seed)
            for seed, kind in zip(range(count), itertools.cycle(kinds))
        ]
        return [(seconds, attempts[first : first + threads]) for first in range(0, count, threads)]

    def _found(self, tree: Tree | None, method: str) -> Found | None:
        return Found(tree, cost_of(tree, self._common_share), method) if tree else None

    def _greedy(self, *, weighted: bool, seed: int = 0) -> Found | None:
        noise = None
        if seed:
            noise = np.random.default_rng(seed).lognormal(0, _FILL_NOISE, len(self._graph.sizes))
        order, log2_clique = greedy_order(self._graph, weighted=weighted, noise=noise)
        self.log2_clique = min(self.log2_clique, log2_clique)
        return None if order is None else self._found(tree_of(self._graph, order), "min-fill")

    def _annealed(self, start: Found | None, sweeps: int, seed: int) -> Found | None:
        if start is None:
            return None
        tree, heat = copy_of(start.tree), HEAT * min(sweeps / (2 * _FIRST_SWEEPS), 1)
        anneal(self._graph, tree, self._common_share, sweeps=sweeps, heat=heat, seed=seed)
        found = self._found(tree, start.method.partition(",")[0] + ", then annealing")
        return found if found and found.cost < start.cost else start

    def _quenched(self) -> Found | None:
        return self._annealed(self.best, _QUENCH_SWEEPS, 0)

    def _quenched_greedy(self) -> Found | None:
        return self._annealed(self._greedy(weighted=False), _QUENCH_SWEEPS, 0)

    def _reheated(self, sweeps: int, seconds: float, seed: int) -> Found | None:
        return self._annealed(self.best, sweeps, seed)

    def _restarted(self, sweeps: int, seconds: float, seed: int) -> Found | None:
        tries = [self._greedy(weighted=bool(each % 2), seed=4 * seed + each) for each in range(4)]
        best = min(filter(None, tries), key=lambda found: found.cost, default=None)
        return self._annealed(best, sweeps * 3 // 4, seed)

    def _decomposed(self, sweeps: int, seconds: float, seed: int) -> Found | None:
        order = decomposed_order(self._graph, seconds=seconds / 4, seed=seed)
        tree = None if order is None else tree_of(self._graph, order)
        return self._annealed(self._found(tree, "goatd"), sweeps // 2, seed)
