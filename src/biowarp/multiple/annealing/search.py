"""The search for the alignment with the highest objective."""

import dataclasses
import logging
import time

import numpy as np

from biowarp.compute.arrays import Floats, Int64s
from biowarp.errors import OptionError
from biowarp.multiple.annealing.cpu.population import CpuPopulation
from biowarp.multiple.annealing.cpu.scratch import scratch_sizes
from biowarp.multiple.annealing.cuda import builds
from biowarp.multiple.annealing.finishing import confidence_of, packed
from biowarp.multiple.annealing.guides import varied_guides
from biowarp.multiple.annealing.layout import FITNESS, MOST_SEQUENCES, WIDTH, Round
from biowarp.multiple.annealing.plan import Plan, usual_widest
from biowarp.multiple.annealing.population import Individual, Population
from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Aligned, Family, Generation
from biowarp.multiple.library import Library
from biowarp.multiple.settings import Annealing, Settings
from biowarp.multiple.tree import Tree

_CHECK_INTERVAL = 5
"""Generations between looks at the fitness, each of which waits for the device and all ranks."""
_HOTTEST = 1 << 50

_log = logging.getLogger("biowarp")


def anneal(
    family: Family,
    library: Library,
    certain: Floats,
    distances: Floats,
    tree: Tree,
    settings: Settings,
    engine: Engine,
) -> Aligned:
    """For two sequences or more. The first start follows `tree`; others follow varied `distances`.

    `certain[x, y]` is the weight that a sure pair of residues of sequences x and y would have.
    """
    if len(family) > MOST_SEQUENCES:
        raise OptionError(
            f"annealing takes at most {MOST_SEQUENCES:,} sequences, not {len(family):,}; "
            "use the method for large families"
        )
    annealing = settings.annealing
    if len(family) == 2 and annealing.objective == "consistency":  # one join is optimal
        annealing = dataclasses.replace(annealing, population=1, generations=0)
    place = (engine.world.rank, engine.world.size) if engine.world else ()
    plan = Plan(family, len(library.entries), annealing, settings.seed, *place)
    population = population_for(plan, library, engine)
    search = _Search(plan, population, engine)
    search.start(tree, distances)
    search.cool()
    columns = search.best().columns
    if annealing.objective == "consistency":
        columns = packed(family, columns, population.support(columns))
    confidence = confidence_of(family, columns, population.support(columns), certain)
    return Aligned(columns, confidence, tree, search.curve)


def bytes_needed(family: Family, annealing: Annealing, threads: int) -> int:
    """On the host, besides the library, when the CPU does the work."""
    count, residues, widest = len(family), len(family.residues), usual_widest(family)
    narrow, wide = scratch_sizes(count, residues, widest)
    working = 4 * narrow + 8 * wide + 4 * count**2
    busy = min(threads, annealing.population)
    return _population_bytes(family, annealing) + busy * working + 100 * residues


def gpu_bytes_needed(family: Family, annealing: Annealing) -> int:
    """Besides the library."""
    shape = len(family), len(family.residues), usual_widest(family)
    narrow, wide = builds.scratch_sizes(*shape, builds.MOST_THREADS)
    busy = min(builds.FEW_BLOCKS, annealing.population)
    return _population_bytes(family, annealing) + busy * (4 * narrow + 8 * wide)


def _population_bytes(family: Family, annealing: Annealing) -> int:
    individual = 2 * (4 * len(family.residues) + 8 * usual_widest(family)) + 16 * len(family)
    return (annealing.population + 1) * individual


def population_for(plan: Plan, library: Library, engine: Engine) -> Population:
    if engine.gpu is None:
        return CpuPopulation(plan, library, engine.workers)
    from biowarp.multiple.annealing.cuda.population import CudaPopulation

    return CudaPopulation(plan, library, engine.gpu)


class _Search:
    """Every rank runs this with the same figures for the whole population, so they act alike."""

    def __init__(self, plan: Plan, population: Population, engine: Engine) -> None:
        self._plan, self._population, self._engine = plan, population, engine
        self._settings = plan.settings
        self._began = time.monotonic()
        self.curve: list[Generation] = []

    def start(self, tree: Tree, distances: Floats) -> None:
        plan, workers = self._plan, self._engine.workers
        guides = varied_guides(tree, distances, plan.individuals, plan.rules.seed, workers)
        widest = usual_widest(plan.family)
        while True:
            vitals = self._shared(self._population.start(guides, widest))
            if vitals[:, WIDTH].all():
                break
            widest = min(4 * widest, len(plan.family.residues))
        self._record(vitals[:, FITNESS])
        self._degree = plan.degree(self.curve[0].best)

    def cool(self) -> None:
        while not (reason := self._reason_to_stop()):
            rounds = self._next_rounds()
            if rounds[0].migrating and self._plan.ranks > 1:
                self._pass_migrants()
            for fitness in self._shared(self._population.breed(rounds).T).T:
                self._record(fitness)
        _log.debug("annealed %s sequences until %s", f"{len(self._plan.family):,}", reason)

    def best(self) -> Individual:
        """Elitism keeps the best of all generations in the last one."""
        number, own = int(self._fitness.argmax()), self._plan.individuals
        [best] = self._exchange(number - own.start if number in own else None)
        return best

    def _record(self, fitness: Int64s) -> None:
        self._fitness = fitness = fitness + self._plan.baseline
        mean = int(fitness.sum()) / len(fitness)
        temperature = self._plan.temperature(len(self.curve))
        self.curve.append(Generation(int(fitness.max()), mean, temperature))

    def _reason_to_stop(self) -> str:
        """Empty if there is none."""
        done, patience = len(self.curve) - 1, self._settings.patience
        if done >= self._settings.generations:
            return "the last generation"
        stalled = 0 < patience <= done and self.curve[-1].best == self.curve[-1 - patience].best
        if stalled and done % _CHECK_INTERVAL == 0:
            return "there was no more gain"
        if self._settings.time_limit is None:
            return ""
        late = time.monotonic() - self._began >= self._settings.time_limit
        return "the time limit" if self._shared(np.array([late], np.int64)).any() else ""

    def _next_rounds(self) -> list[Round]:
        """Up to the next look at the fitness or the clock, or the next migration."""
        settings, rounds = self._settings, []
        several = min(settings.islands, settings.population) > 1
        interval = settings.migration_interval or settings.generations
        for generation in range(len(self.curve), settings.generations + 1):
            temperature = round(min(self._plan.temperature(generation) * self._degree, _HOTTEST))
            migrating = several and generation > 1 and (generation - 1) % interval == 0
            rounds.append(Round(generation, temperature, int(migrating)))
            timed = settings.time_limit is not None
            if timed or generation % _CHECK_INTERVAL == 0 or generation % interval == 0:
                break
        return rounds

    def _pass_migrants(self) -> None:
        """Islands form a ring, so a rank needs only the best of the island before its first."""
        own = self._plan.individuals
        if not own:
            self._exchange(None)
            return
        island = self._plan.last_island
        best = island.start + int(self._fitness[own.start : own.stop][island].argmax())
        self._population.host(self._exchange(best)[self._plan.busy_ranks_before - 1])

    def _exchange(self, row: int | None) -> list[Individual]:
        """The individuals that the ranks offer, in rank order."""
        offered = [] if row is None else [self._population.individual(row)]
        if self._plan.ranks == 1:
            return offered
        residues = len(self._plan.family.residues)
        parts = [part for each in offered for part in ([len(each.scores)], *each)]
        numbers, received = self._shared(np.concatenate([np.empty(0, np.int64), *parts])), []
        while len(numbers):
            _, columns, scores, numbers = np.split(numbers, np.cumsum([1, residues, numbers[0]]))
            received.append(Individual(columns.astype(np.int32), scores))
        return received

    def _shared(self, rows: Int64s) -> Int64s:
        """All ranks' rows."""
        if self._engine.world is None:
            return rows
        return self._engine.world.concatenated(rows.ravel()).reshape(-1, *rows.shape[1:])
