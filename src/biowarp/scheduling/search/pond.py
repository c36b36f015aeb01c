"""Shuffled frog leaping (Eusuff and Lansey 2003) on islands, with a local search for every frog.

Every rank holds the whole pond and draws the same random numbers. Only the jobs are shared out.
"""

import math
import threading
import time
from collections.abc import Iterator

import numpy as np

from biowarp.compute.arrays import Floats, Int64s
from biowarp.scheduling.search.budget import Allowance
from biowarp.scheduling.search.heats import fill_heats
from biowarp.scheduling.search.jobs import JOB, Improver, Jobs, Rules
from biowarp.scheduling.search.leaps import leap
from biowarp.scheduling.search.model import Frogs, Model
from biowarp.scheduling.search.plan import ISLAND, MEMEPLEXES, method_for
from biowarp.scheduling.search.seeds import Seed

_ROUNDS = 10
_SHORTEST_JOB = 100  # evaluations; with fewer there are fewer rounds
_MIGRATION_INTERVAL = 2
_TOWARD_THE_BEST = 0.25  # the chance that a leap aims past the memeplex's leader


class Pond:
    def __init__(
        self,
        model: Model,
        rules: Rules,
        seeds: list[Seed],
        size: int,
        random: np.random.Generator,
    ) -> None:
        """The seeds are dealt round the islands, as often as it takes to fill them."""
        self._model, self._rules, self._random, self._size = model, rules, random, size
        seeds = sorted(seeds, key=lambda seed: seed[:2])
        dealt = np.arange(size).reshape(ISLAND, -1).T.ravel() % len(seeds)
        self._frogs = Frogs(*(np.stack([seeds[at].frog[part] for at in dealt]) for part in (0, 1)))
        self._lateness: Floats = np.array([seeds[at].lateness for at in dealt])
        self._values: Floats = np.array([seeds[at].value for at in dealt])

    def best(self) -> Seed:
        row = self._ranked(1)[0, 0]
        frog = Frogs(self._frogs.orders[row].copy(), self._frogs.machines[row].copy())
        return Seed(float(self._lateness[row]), float(self._values[row]), frog)

    def evolve(self, improver: Improver, allowance: Allowance, rate: float) -> Iterator[None]:
        """Yields after each round. `rate` guesses at the evaluations a second."""
        method, done = method_for(self._rules), 0
        longest = method.evaluations_per_frog(self._model)  # so that long runs have more rounds
        while not self._rules.is_enough(*self.best()[:2]):
            seconds = allowance.seconds()
            left = min(allowance.evaluations, max(rate * seconds, 2 * self._size))
            if seconds <= 0 or left < 1:
                return
            rounds = max(min(_ROUNDS - done, left // (self._size * _SHORTEST_JOB)), 1)
            began = time.monotonic()
            made = self._round(
                improver, allowance, int(min(left // rounds, longest * self._size)), done, seconds
            )
            allowance.spend(made)
            if seconds < math.inf:
                rate = made / allowance.of_all_ranks(time.monotonic() - began).max()
            done += 1
            yield

    def _round(
        self, improver: Improver, allowance: Allowance, evaluations: int, done: int, seconds: float
    ) -> int:
        size, world = self._size, allowance.world
        jobs = np.zeros(size, JOB)
        jobs["evaluations"] = evaluations // size + (np.arange(size) < evaluations % size)
        jobs["key"] = self._random.integers(1 << 63, size=size)
        jobs["direction"] = self._random.integers(2, size=size)
        fill_heats(jobs, self._model, self._rules, self._random)
        frogs, leaping = Frogs(*map(np.copy, self._frogs)), np.zeros(size, bool)
        if done:
            rows, leaders = self._shuffle(migrating=done % _MIGRATION_INTERVAL == 0)
            leap(frogs, self._frogs, rows, leaders, self._stretches(len(rows)))
            leaping[rows] = True
        rank, ranks = (world.rank, world.size) if world else (0, 1)
        own = slice(size * rank // ranks, size * (rank + 1) // ranks)
        _improve_in_time(improver, frogs.at(own), jobs[own], self._rules, seconds)
        if world:
            jobs = world.concatenated(jobs[own])
            frogs = Frogs(*(world.concatenated(each[own].ravel()) for each in frogs))
            frogs = Frogs(*(each.reshape(size, -1) for each in frogs))
        lateness, values = jobs["lateness"], jobs["value"]
        as_good = np.where(
            lateness == self._lateness, values <= self._values, lateness < self._lateness
        )
        kept = (as_good | leaping) & (jobs["evaluations"] > 0)
        for old, new in zip(self._frogs, frogs, strict=True):
            np.copyto(old, new, where=kept[:, None])
        self._lateness[kept], self._values[kept] = lateness[kept], values[kept]
        return int(jobs["evaluations"].sum())

    def _ranked(self, groups: int) -> Int64s:
        """The rows of each of so many equal parts of the pond, the best first."""
        keys = self._values.reshape(groups, -1), self._lateness.reshape(groups, -1)
        firsts = np.arange(0, self._size, self._size // groups)
        ranked: Int64s = np.lexsort(keys) + firsts[:, None]
        return ranked

    def _shuffle(self, *, migrating: bool) -> tuple[Int64s, Int64s]:
        """The worst frog of each memeplex, and whom it leaps toward.

        An island's frogs are dealt to its memeplexes by rank, as cards are.
        """
        ranked = self._ranked(self._size // ISLAND)
        worst, leaders = ranked[:, -MEMEPLEXES:], ranked[:, :MEMEPLEXES]
        bold = self._random.random(leaders.shape) < _TOWARD_THE_BEST
        leaders = np.where(bold, ranked[:, :1], leaders)
        if migrating:
            leaders[:, -1] = self._random.permutation(ranked[:, 0])
            leaders[:, -2] = self._ranked(1)[0, 0]
        return worst.ravel(), leaders.ravel()

    def _stretches(self, count: int) -> Int64s:
        """From the list's start, up to its end, or the whole of it."""
        tasks = self._model.tasks
        cuts = self._random.integers(tasks + 1, size=count)
        kinds = self._random.integers(3, size=count)
        return np.stack([np.where(kinds == 0, cuts, 0), np.where(kinds == 1, cuts, tasks)], axis=1)


def _improve_in_time(
    improver: Improver, frogs: Frogs, jobs: Jobs, rules: Rules, seconds: float
) -> None:
    def stop() -> None:
        improver.stop[0] = 1

    improver.stop[0] = 0
    alarm = threading.Timer(min(seconds, threading.TIMEOUT_MAX), stop)
    alarm.daemon = True
    try:
        if seconds < math.inf:
            alarm.start()
        improver.improve(frogs, jobs, rules)
    finally:
        alarm.cancel()
        stop()  # after Ctrl-C, jobs are still running
