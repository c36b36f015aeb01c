"""Annealing for cost and balance, which depend on the whole schedule: each move is timed anew."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats, Int64s
from biowarp.compute.copying import copy
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import as_word, atomic_load
from biowarp.compute.random_streams import random_word
from biowarp.scheduling.search.cpu.moves import change
from biowarp.scheduling.search.cpu.passes import fill, run_through, unsigned
from biowarp.scheduling.search.jobs import LUCK, LUCK_BITS, Jobs, Rules
from biowarp.scheduling.search.model import Frogs, Indexes, Model, larger, smaller


class Scratch(NamedTuple):
    current: Frogs
    trial: Frogs
    places: Indexes
    current_ends: Floats
    """As the first pass finds them."""
    trial_ends: Floats
    late_ends: Floats
    busy: Floats
    free: Floats
    opening: Floats


class _Score(NamedTuple):
    lateness: float
    value: float
    guide: float
    """The value, and the unevenness of all loads, which the imbalance is blind to."""


def scratch_for(model: Model) -> Scratch:
    order, machines, trial_order, trial_machines, places = np.empty((5, model.tasks), np.uint32)
    current, trial = Frogs(order, machines), Frogs(trial_order, trial_machines)
    by_task, by_machine = np.empty((3, model.tasks)), np.empty((3, model.machines))
    return Scratch(current, trial, places, *by_task, *by_machine)


@kernel
def improve(
    model: Model, frogs: Frogs, jobs: Jobs, rules: Rules, stop: Int64s, scratch: Scratch
) -> None:
    current, trial, places = scratch.current, scratch.trial, scratch.places
    for row in range(len(jobs)):
        job, kept = jobs[row], Frogs(frogs.orders[row], frogs.machines[row])
        if job["evaluations"] == 0:
            continue
        best = score = _Score(np.inf, np.inf, np.inf)
        heat, penalty, made = job["heat"], job["penalty"], as_word(0)
        _copy_frog(kept, trial)
        current.orders[-job["direction"]] = len(places)  # no task, so nothing is taken as timed
        while True:
            key = random_word(job["key"], made)
            limit = score.guide + penalty * score.lateness
            limit += heat * LUCK[key & ((1 << LUCK_BITS) - 1)]
            tried = _score(model, rules, scratch, job["direction"], penalty, limit)
            if made == 0 or tried.guide + penalty * tried.lateness <= limit:
                score = tried
                _copy_frog(trial, current)
                copy(scratch.trial_ends, scratch.current_ends)
                for place in range(len(places)):
                    places[current.orders[place]] = place
                if score.lateness < best.lateness or (
                    score.lateness == best.lateness and score.value < best.value
                ):
                    best = score
                    _copy_frog(current, kept)
            else:
                _copy_frog(current, trial)
            made += 1
            done = best.lateness == 0 and best.value <= rules.enough
            if done or made == job["evaluations"] or atomic_load(stop, 0):
                break
            change(model, trial.orders, trial.machines, places, key)
            heat, penalty = heat * job["cooling"], penalty * job["hardening"]
        job["evaluations"], job["lateness"], job["value"] = made, best.lateness, best.value


@helper
def _copy_frog(source: Frogs, target: Frogs) -> None:
    copy(source.orders, target.orders)
    copy(source.machines, target.machines)


@helper
def _score(
    model: Model, rules: Rules, scratch: Scratch, direction: int, penalty: float, limit: float
) -> _Score:
    """Of the trial. A pass is left out if the score is over the limit without it."""
    trial, free, opening = scratch.trial, scratch.free, scratch.opening
    value = unevenness = 0.0
    if rules.imbalance > 0:
        imbalance, deviation = _balance(model, trial.machines, scratch.busy)
        value, unevenness = rules.imbalance * imbalance, rules.imbalance * deviation
        if value + unevenness > limit:
            return _Score(0.0, value, value + unevenness)
    timed = _take_unchanged_start(scratch, direction)
    makespan = run_through(model, trial, direction, timed, scratch.trial_ends, free)
    lateness, value = larger(makespan - rules.deadline, 0.0), value + rules.makespan * makespan
    if rules.cost > 0 and value + unevenness + penalty * lateness <= limit:
        # With each machine's last task held, a pass the other way starts its first one late.
        for machine in range(len(free)):
            free[machine] = opening[machine] = makespan - free[machine]
        run_through(model, trial, 1 - direction, as_word(0), scratch.late_ends, free)
        for machine in range(len(free)):
            value += rules.cost * (model.prices[machine] * (free[machine] - opening[machine]))
    return _Score(lateness, value, value + unevenness)


@helper
def _take_unchanged_start(scratch: Scratch, direction: int) -> int:
    """Tasks keep their ends up to the first that the move has changed. Returns how many do."""
    (order, machines), current, tasks = scratch.trial, scratch.current, len(scratch.places)
    fill(scratch.free, 0.0)
    for index in range(tasks):
        place = unsigned(tasks - 1 - index if direction else index)
        task = order[place]
        if task != current.orders[place] or machines[task] != current.machines[task]:
            return index
        scratch.trial_ends[task] = scratch.free[machines[task]] = scratch.current_ends[task]
    return tasks


@helper
def _balance(model: Model, machines: Indexes, busy: Floats) -> tuple[float, float]:
    """The range and the standard deviation of the busy times, as shares of their mean."""
    fill(busy, 0.0)
    for task in range(len(machines)):
        busy[machines[task]] += model.runtimes[task]
    least, most, total, squares = np.inf, 0.0, 0.0, 0.0
    for machine in range(len(busy)):
        time = busy[machine] * model.paces[machine]
        least, most = smaller(least, time), larger(most, time)
        total, squares = total + time, squares + time * time
    if total == 0:
        return 0.0, 0.0
    mean = total / len(busy)
    return (most - least) / mean, np.sqrt(larger(squares / len(busy) - mean * mean, 0.0)) / mean
