"""The first pond: many list schedules, of which the poorer half is dropped."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.compute.threads import Workers
from biowarp.scheduling.search.budget import Allowance
from biowarp.scheduling.search.jobs import Rules
from biowarp.scheduling.search.listing import Terms, mean_durations, mean_lag, place, ranks_of
from biowarp.scheduling.search.model import BACKWARD, FORWARD, Frogs, Model
from biowarp.scheduling.search.timetables import cheap_timetable, frog_of, timed

_BATCH = 8  # made at once, whatever the threads
_NARROWINGS = 6


class Seed(NamedTuple):
    lateness: float
    value: float
    frog: Frogs


class _Recipe(NamedTuple):
    """Plain HEFT, but for what is given."""

    opened: float
    """How many machines are used, the best first. A fraction is one that closes early."""
    direction: int = FORWARD
    shunned: tuple[int, ...] = ()
    """Machines that count as the worst."""
    by_level: int = 0
    """Balance the load level by level, with the longest tasks first (1) or the shortest (-1)."""
    noise: float = 0.0
    lag_factor: float = 1.0
    surcharge: float = 0.0
    key: int = 0


class Seeder:
    def __init__(
        self, model: Model, rules: Rules, horizon: float, heft_seconds: float, workers: Workers
    ) -> None:
        """`horizon` is about as long as a good schedule; making HEFT's took `heft_seconds`."""
        self._heft_seconds = max(heft_seconds, 1e-6)
        self._model, self._rules, self._horizon, self._workers = model, rules, horizon, workers
        self._durations, self._lag = mean_durations(model), mean_lag(model)
        self._thrifty = rules.cost > 0 and bool(model.prices.any())
        rates = model.prices / model.speeds if self._thrifty else np.zeros(model.machines)
        self._preference = np.lexsort((-model.speeds, rates))

    def seed_of(self, frog: Frogs) -> Seed:
        rules = self._rules
        if rules.by_sweeps:
            placed = timed(self._model, frog, FORWARD, np.zeros(self._model.machines))
            return Seed(0.0, float(placed.ends.max()), frog)
        measures = cheap_timetable(self._model, frog).measures
        return Seed(max(measures.makespan - rules.deadline, 0.0), rules.value_of(measures), frog)

    def listed(self, count: int, allowance: Allowance, random: np.random.Generator) -> list[Seed]:
        """The better half of `count` list schedules. Later ones vary the best recipe so far."""
        made: list[tuple[Seed, _Recipe]] = []
        while size := self._batch_size(count - len(made), allowance):
            recipes = self._first_recipes()[:size]
            if made:
                _, best = min(made, key=lambda each: each[0][:2])
                recipes = [self._varied(best, len(made) // _BATCH, random) for _ in range(size)]
            made += zip(self._workers.map(self._follow, recipes), recipes, strict=True)
            allowance.spend(size)
            if any(self._rules.is_enough(*seed[:2]) for seed, _ in made):
                break
        return sorted((seed for seed, _ in made), key=lambda seed: seed[:2])[: -(-len(made) // 2)]

    def drawn(self, count: int, allowance: Allowance, random: np.random.Generator) -> list[Seed]:
        """Random lists on random machines."""
        model, seeds = self._model, list[Seed]()
        while size := self._batch_size(count - len(seeds), allowance):
            for _ in range(size):
                ranks = ranks_of(model, random.exponential(size=model.tasks), 0.0, FORWARD)
                order = np.argsort(-ranks, kind="stable").astype(np.uint32)
                machines = random.integers(model.machines, size=model.tasks, dtype=np.uint32)
                seeds.append(self.seed_of(Frogs(order, machines)))
            allowance.spend(size)
        return seeds

    def _batch_size(self, missing: int, allowance: Allowance) -> int:
        """A list schedule cannot be cut short, so none is begun that would not end in time."""
        in_time = max(allowance.seconds(), 0) / self._heft_seconds
        return int(min(_BATCH, missing, allowance.evaluations, in_time))

    def _first_recipes(self) -> list[_Recipe]:
        every = float(self._model.machines)
        if self._thrifty:
            counts = np.linspace(1, every, _BATCH)
            return [_Recipe(count, place % 2) for place, count in enumerate(counts)]
        ways = FORWARD, BACKWARD
        levelled = [_Recipe(every, way, by_level=by) for by in (1, -1) for way in ways]
        fewer = [_Recipe(count) for count in (1.0, max(every // 2, 1.0))]
        return [_Recipe(every, BACKWARD), *fewer, *levelled, _Recipe(every, lag_factor=0.0)]

    def _varied(self, best: _Recipe, batch: int, random: np.random.Generator) -> _Recipe:
        every = float(self._model.machines)
        reach = every / 2 ** (2 + (batch - 1) % _NARROWINGS)
        opened = float(np.clip(best.opened + reach * random.uniform(-1, 1), 1, every))
        if self._thrifty and random.random() < 0.5:
            return best._replace(opened=opened)
        surcharge = random.uniform(0, 0.5)
        if self._thrifty:
            surcharge = np.exp(random.uniform(np.log(0.1), np.log(10 + self._model.tasks)))
            opened = random.choice([opened, random.uniform(opened, every)])
        else:
            opened = random.choice([every, every, float(round(opened))])
        shunned = best.shunned
        if self._thrifty and random.random() < 0.5:
            # A critical path may need one fast machine more than it needs the middling ones.
            shunned = tuple(np.flatnonzero(random.random(self._model.machines) < random.random()))
            opened = max(every - len(shunned), 1.0)
        return _Recipe(
            opened,
            shunned=shunned,
            direction=int(random.integers(2)),
            by_level=int(random.random() < 0.1),
            noise=random.choice([0.02, 0.1, 0.4]),
            lag_factor=random.uniform(0, 2),
            surcharge=surcharge * (random.random() < 0.6),
            key=int(random.integers(1 << 63)),
        )

    def _follow(self, recipe: _Recipe) -> Seed:
        model = self._model
        whole, closing = int(recipe.opened), np.full(model.machines, -1.0)
        preference = self._preference
        preference = preference[np.argsort(np.isin(preference, recipe.shunned), kind="stable")]
        closing[preference[:whole]] = np.inf
        if recipe.opened > whole:
            closing[preference[whole]] = (recipe.opened - whole) * self._horizon
        # Without prices, a surcharge spares the slow machines.
        charges = model.prices / model.prices.max() if self._thrifty else np.ones(model.machines)
        terms = Terms(recipe.surcharge * charges, closing)
        placed = place(model, self._ranks(recipe), recipe.direction, terms)
        return self.seed_of(frog_of(placed, recipe.direction))

    def _ranks(self, recipe: _Recipe) -> Floats:
        model = self._model
        noise = np.random.default_rng(recipe.key).uniform(-1, 1, model.tasks)
        durations = self._durations * (1 + 2 * recipe.noise * noise)
        if not recipe.by_level:
            return ranks_of(model, durations, self._lag * recipe.lag_factor, recipe.direction)
        levels = ranks_of(model, np.ones(model.tasks), 0.0, recipe.direction)
        return levels + 0.5 * recipe.by_level * durations / (float(durations.max()) or 1.0)
