"""The ponds that a goal calls for, one after another."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from biowarp.compute.threads import Workers
from biowarp.scheduling.problem import Timetable
from biowarp.scheduling.search import plan
from biowarp.scheduling.search.budget import Allowance
from biowarp.scheduling.search.devices import Device
from biowarp.scheduling.search.jobs import Rules
from biowarp.scheduling.search.judging import Champion, balancing, shortening
from biowarp.scheduling.search.listing import Placed
from biowarp.scheduling.search.model import FORWARD, Frogs, Model
from biowarp.scheduling.search.pond import Pond
from biowarp.scheduling.search.seeds import Seeder
from biowarp.scheduling.search.timetables import cheap_timetable, frog_of

# Shares of the evaluations and of the time. A sweep takes as long as ten moves of annealing.
_BALANCING = 0.25, 0.05
_BALANCE_ALONE = 0.5
_SHORTENING_A_MIX = 0.02, 0.2
_MEETING_A_DEADLINE = 0.1, 0.8
_SEEDING_TIME = 0.25

_COST_IN_BALANCING = 0.05  # of the whole cost, against an imbalance of 1


@dataclass
class Stages:
    model: Model
    heft: Timetable
    heft_seconds: float
    champion: Champion
    whole: Allowance
    device: Device
    workers: Workers
    random: np.random.Generator
    seeded: bool
    progress: Callable[[float], None] | None

    def run(self, rules: Rules, least_makespan: float) -> None:
        """HEFT's schedule counts as the first evaluation, and stands unless it is beaten."""
        heft = frog_of(Placed(self.heft.machines, self.heft.starts, self.heft.ends), FORWARD)
        self.whole.spend(1)
        starts = [heft] if self.seeded else []
        if self.seeded:
            self._offer_heft(heft)
        if rules.by_sweeps:
            for_balance = self._for_balance(self.whole.evaluations)
            allowance = self.whole.part(self.whole.evaluations - for_balance, 1 - _BALANCING[1])
            self._evolve(shortening(rules.enough), starts, allowance, first=True)
            self._offer_heft(heft)
            self._balance(self.whole.part(for_balance, 1.0))
        else:
            starts += self._shortened(rules, starts, least_makespan)
            self._evolve(rules, starts, self.whole, first=True)
            self._offer_heft(heft)

    def _offer_heft(self, frog: Frogs) -> None:
        self.champion.offer(self.heft, frog, self.whole.spent)
        self._offer(frog)

    def _offer(self, frog: Frogs) -> None:
        self.champion.offer(cheap_timetable(self.model, frog), frog, self.whole.spent)
        if self.progress:
            self.progress(self.whole.share_done())

    def _balance(self, allowance: Allowance) -> None:
        """Balancing scatters tasks at no gain too, so a dear schedule is then gathered again."""
        if self.champion.lateness:
            return
        makespan, share = self.champion.timetable.measures.makespan, _BALANCE_ALONE
        first = allowance.part(math.ceil(allowance.evaluations * share), share)
        self._evolve(balancing(makespan), [self.champion.frog], first, first=False)
        cost = self.champion.timetable.measures.cost
        weight = _COST_IN_BALANCING / cost if cost > self.heft.measures.cost else 0.0
        self._evolve(balancing(makespan, weight), [self.champion.frog], allowance, first=False)

    def _for_balance(self, evaluations: float) -> int:
        default = plan.SWEEPS.default_evaluations(self.model)
        return math.floor(min(evaluations, default) * _BALANCING[0])

    def _shortened(self, rules: Rules, starts: list[Frogs], least_makespan: float) -> list[Frogs]:
        """Sweeps find a short schedule far sooner than annealing does."""
        if self.heft.measures.makespan > rules.deadline:
            return self._on_time(rules.deadline, starts)
        if not rules.makespan:
            return []
        share, share_of_time = _SHORTENING_A_MIX
        allowance = self.whole.part(np.floor(self.whole.evaluations * share), share_of_time)
        return self._evolve(shortening(least_makespan), starts, allowance, first=True)

    def _on_time(self, deadline: float, starts: list[Frogs]) -> list[Frogs]:
        """First the very sweeps of the default objective, whose makespan users give as deadline."""
        share, share_of_time = _MEETING_A_DEADLINE
        default, left = plan.SWEEPS.default_evaluations(self.model) - 1, self.whole.evaluations
        usual = min(default - self._for_balance(default), np.floor(left * share_of_time))
        for evaluations in usual, np.floor((left - usual) * share):
            allowance = self.whole.part(evaluations, share_of_time)
            starts = self._evolve(shortening(deadline), starts, allowance, first=True)
            if starts and not self.champion.lateness:
                break
        return starts

    def _evolve(
        self, rules: Rules, starts: list[Frogs], allowance: Allowance, *, first: bool
    ) -> list[Frogs]:
        """Returns the best frog, if there was any. A `first` pond adds seeds to the starts."""
        horizon = rules.deadline if rules.deadline < math.inf else self.heft.measures.makespan
        seeder = Seeder(self.model, rules, horizon, self.heft_seconds, self.workers)
        seeds = [seeder.seed_of(frog) for frog in starts]
        if first and not any(rules.is_enough(*seed[:2]) for seed in seeds):
            count = plan.seed_count(self.model, allowance.evaluations)
            make = seeder.listed if self.seeded else seeder.drawn
            seeds += make(count, allowance.part(count, _SEEDING_TIME), self.random)
        if not seeds:
            return []
        rate = float(allowance.of_all_ranks(self.device.rate(rules)).sum())
        evaluations = min(allowance.evaluations, rate * max(allowance.seconds(), 0))
        size = self.device.frogs(rules, evaluations, allowance)
        pond = Pond(self.model, rules, seeds, size, self.random)
        self._offer(pond.best().frog)
        for _ in pond.evolve(self.device.improver, allowance, rate):
            self._offer(pond.best().frog)
        return [pond.best().frog]
