"""Shortening the critical paths by sweeps, forward and backward in turn.

A sweep times the tasks one by one. Behind it the ends are new, and ahead of it the tails (the
longest paths onward) are the ends of the sweep before. So the longest paths through a task on any
machine are known exactly from its own edges, and it is placed before it is timed.
"""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats, Int64s
from biowarp.compute.copying import copy
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import as_word, atomic_load, shift_right
from biowarp.compute.random_streams import random_word
from biowarp.compute.vectors import lowest_bit
from biowarp.scheduling.search.cpu.lanes import (
    Lanes,
    gather,
    lane,
    lanes_of,
    mask_of,
    shifted,
    where,
)
from biowarp.scheduling.search.cpu.passes import (
    arrival,
    edges_of,
    fill,
    lag_between,
    next_edge,
    run_through,
    unsigned,
)
from biowarp.scheduling.search.jobs import (
    LUCK,
    LUCK_BITS,
    MARGIN,
    MOST_PARTNER_EDGES,
    SORTING_REACH,
    TRIALS,
    Jobs,
    Rules,
)
from biowarp.scheduling.search.model import FORWARD, Frogs, Indexes, Model, larger, smaller

# What happens to the task in hand. Its partner is the next task of the machine that is tried.
_MOVE, _SWAP, _GIVE_WAY = 0, 1, 2
_ZEROS, _NO_WORDS = (0.0,) * TRIALS, (0,) * TRIALS
_NO_MOMENTS, _NO_TASKS = (-np.inf,) * SORTING_REACH, (0,) * SORTING_REACH


class Scratch(NamedTuple):
    """The number after the last task's stands for no task, whose tail is 0."""

    orders: Indexes
    """By direction, as the last such sweep met the tasks."""
    ends: Floats
    """By direction. Infinite for a task that the sweep has yet to time."""
    moments: Floats
    """By place in the order that is being written: a time while that task runs."""
    partner_runtimes: Floats
    """Infinite for a task that may not be a partner."""
    machines: Indexes
    links: Indexes
    """The next task on the same machine, away from the sweep's place."""
    ahead: Indexes
    """By machine: its first task that is yet to be timed."""
    behind: Indexes
    free: Floats


def scratch_for(model: Model) -> Scratch:
    tasks, machines = model.tasks, model.machines
    edges = np.diff(model.offsets).reshape(2, tasks).sum(axis=0)
    return Scratch(
        np.empty((2, tasks), np.uint32),
        np.zeros((2, tasks + 1)),
        np.empty(tasks),
        np.append(np.where(edges <= MOST_PARTNER_EDGES, model.runtimes, np.inf), np.inf),
        np.empty(tasks, np.uint32),
        np.full(tasks + 1, tasks, np.uint32),
        np.empty(machines, np.uint32),
        np.empty(machines, np.uint32),
        np.empty(machines),
    )


@kernel
def improve(
    model: Model, frogs: Frogs, jobs: Jobs, rules: Rules, stop: Int64s, scratch: Scratch
) -> None:
    tasks = len(model.runtimes)
    for row in range(len(jobs)):
        job, order, machines = jobs[row], frogs.orders[row], frogs.machines[row]
        if job["evaluations"] == 0:
            continue
        best = makespan = _load(model, order, machines, scratch)
        heat, made = job["heat"], as_word(1)
        while made < job["evaluations"] and best > rules.enough and not atomic_load(stop, 0):
            direction = made & 1
            key = random_word(job["key"], made)
            makespan = _sweep(model, scratch, direction, key, heat, makespan - MARGIN * heat)
            if makespan < best or made == 1:  # the pond still has the frog that this began with
                best, met = makespan, scratch.orders[direction]
                copy(scratch.machines, machines)
                for index in range(tasks):
                    order[index] = met[tasks - 1 - index if direction else index]
            heat *= job["cooling"]
            made += 1
        job["evaluations"], job["lateness"], job["value"] = made, 0.0, best


@helper
def _load(model: Model, order: Indexes, machines: Indexes, scratch: Scratch) -> float:
    """Leave the scratch as a forward sweep would."""
    copy(order, scratch.orders[FORWARD])
    copy(machines, scratch.machines)
    for machine in range(len(scratch.behind)):
        scratch.behind[machine] = len(order)
    for task in order:
        scratch.links[task], scratch.behind[machines[task]] = scratch.behind[machines[task]], task
    fill(scratch.free, 0.0)
    frog, ends = Frogs(order, machines), scratch.ends[FORWARD]
    return run_through(model, frog, FORWARD, as_word(0), ends, scratch.free)


@helper
def _later(one: Lanes, other: Lanes) -> Lanes:
    """`larger`, for lanes too."""
    return where(one > other, one, other)


@helper
def _strain(one: Lanes, other: Lanes, floor: float) -> Lanes:
    """Of two paths. Unlike the makespan, it falls when one of several critical paths shortens."""
    one, other = _later(one - floor, 0.0), _later(other - floor, 0.0)
    return one * one + other * other


@helper
def _sweep(
    model: Model, scratch: Scratch, direction: int, key: int, heat: float, floor: float
) -> float:
    """Returns the new makespan. Each step times one task: the one in hand, or its partner."""
    tasks, makespan = len(model.runtimes), 0.0
    _, _, moments, _, machines, links, ahead, behind, free = scratch
    waiting, met = scratch.orders[1 - direction], scratch.orders[direction]
    ends = scratch.ends[direction]
    for task in range(tasks):
        ends[task] = np.inf
    for machine in range(len(free)):
        ahead[machine], behind[machine], free[machine] = behind[machine], tasks, 0.0
    place, hand = tasks - 1, unsigned(tasks)
    for step in range(tasks):
        if hand == unsigned(tasks):
            while ends[waiting[unsigned(place)]] < np.inf:
                place -= 1
            hand = waiting[unsigned(place)]
            ahead[machines[hand]] = links[hand]
        home, word = machines[hand], random_word(key, step)
        leeway = 2 * MARGIN * heat * heat * LUCK[word & ((1 << LUCK_BITS) - 1)] * 2.0**-16
        action, machine, start = _choose(model, scratch, direction, hand, word, leeway, floor)
        task, hand = hand, unsigned(tasks)
        if action != _MOVE:
            hand = ahead[machine]
            ahead[machine], machines[hand] = links[hand], home
            if action == _GIVE_WAY:
                task, hand = hand, task
        duration = model.runtimes[task] * model.paces[machine]
        ends[task] = free[machine] = start + duration
        machines[task], links[task], behind[machine] = machine, behind[machine], task
        makespan = larger(makespan, start + duration)
        # A random moment varies which tasks meet as partners in the next sweep.
        moments[step], met[step] = start + duration * (shift_right(word, 48) * 2.0**-16), task
    _sort_nearby(moments, met)
    return makespan


@helper
def _sort_nearby(moments: Floats, order: Indexes) -> None:
    """An insertion sort of limited reach, without its unpredictable branches.

    The tasks within reach wait in lanes, sorted. As one enters, the earliest of all leaves.
    """
    held, tasks = lanes_of(_NO_MOMENTS), lanes_of(_NO_TASKS)
    for step in range(len(order) + SORTING_REACH):
        moment, task = (moments[step], order[step]) if step < len(order) else (np.inf, order[0])
        if step >= SORTING_REACH:
            order[step - SORTING_REACH] = task if lane(held, 0) > moment else lane(tasks, 0)
        following = shifted(held, np.inf)
        stays, sinks = held > moment, following <= moment
        tasks = where(stays, tasks, where(sinks, shifted(tasks, task), task))
        held = where(stays, held, where(sinks, following, moment))


@helper
def _arrivals(
    model: Model, machines: Indexes, ends: Floats, row: int, home: int, aways: Lanes
) -> tuple[float, Lanes]:
    """`arrival` at home and on the machines that are tried, with each edge read once."""
    lags, (edge, stop) = gather(model.lags, aways), edges_of(model, row)
    at_home, away = 0.0, lanes_of(_ZEROS)
    while edge != stop:
        other, size = model.neighbours[edge], model.sizes[edge]
        source, end = machines[other], ends[other]
        at_home = larger(at_home, end + size * lag_between(model, source, home))
        lags_away = where(aways == source, 0.0, _later(lags, model.lags[source]))
        away = _later(away, end + size * lags_away)
        edge = next_edge(edge)
    return at_home, away


@helper
def _choose(
    model: Model, scratch: Scratch, direction: int, task: int, key: int, leeway: float, floor: float
) -> tuple[int, int, float]:
    """The action that eases the strain most, give or take chance; its machine; and the start.

    Each trial has a lane. Ties go to the earliest trial, and then to its move.
    """
    tasks = len(model.runtimes)
    _, _, _, partner_runtimes, machines, links, ahead, _, free = scratch
    ends, tails = scratch.ends[direction], scratch.ends[1 - direction]
    inward, onward = direction * tasks, (1 - direction) * tasks
    words = _trial_words(key)
    home, aways = unsigned(machines[task]), (words >> 32) * len(free) >> 32
    partners, at_home = gather(ahead, aways), aways == home
    home_free, home_tail, home_pace = free[home], tails[ahead[home]], model.paces[home]
    away_free, away_tails = gather(free, aways), gather(tails, partners)
    later_tails = gather(tails, gather(links, partners))
    runtime = model.runtimes[task]
    durations = runtime * gather(model.paces, aways)
    partner_durations = gather(partner_runtimes, partners) * home_pace

    home_ready, ready = _arrivals(model, machines, ends, inward + as_word(task), home, aways)
    own_tail, own_tails = _arrivals(model, machines, tails, onward + as_word(task), home, aways)
    home_start, starts = larger(home_free, home_ready), _later(away_free, ready)
    home_path = home_start + runtime * home_pace + larger(own_tail, home_tail)
    away_ends = starts + durations
    before = _strain(home_path, where(at_home, away_ends, away_free) + away_tails, floor)
    for_move = before + leeway * (words & 0xFFFF)
    for_swap = before + leeway * (words >> 16 & 0xFFFF)

    moves = _strain(home_free + home_tail, away_ends + _later(own_tails, away_tails), floor)
    moves = where(at_home, 0.0, moves - for_move)
    least, best, choice = 0.0, as_word(-1), (as_word(_MOVE), home, home_start)
    for trial in range(TRIALS):
        least = smaller(lane(moves, trial), least)
    if least < 0:
        best = lowest_bit(mask_of(moves == least))
        choice = as_word(_MOVE), unsigned(lane(aways, best)), lane(starts, best)

    # A bound that ignores the partners' edges rules out most of them.
    paths = away_ends + _later(own_tails, later_tails)
    partner_paths = home_free + partner_durations + where(at_home, 0.0, home_tail)
    hopeful = mask_of(_strain(partner_paths, paths, floor) - for_swap <= least)
    while hopeful:
        trial, hopeful = lowest_bit(hopeful), hopeful & (hopeful - 1)
        away, partner = unsigned(lane(aways, trial)), lane(partners, trial)
        start = larger(home_free, arrival(model, machines, ends, inward + partner, home))
        if start == np.inf:
            continue
        end = start + lane(partner_durations, trial)
        tail = arrival(model, machines, tails, onward + partner, home)
        if away == home:
            path = larger(end, home_start) + runtime * home_pace
            path += larger(own_tail, lane(later_tails, trial))
            strain, action = _strain(end + tail, path, floor), _GIVE_WAY
        else:
            strain = _strain(end + larger(tail, home_tail), lane(paths, trial), floor)
            action, start = _SWAP, lane(starts, trial)
        change = strain - lane(for_swap, trial)
        if change < least or (change == least and trial < best):
            least, best, choice = change, trial, (as_word(action), away, start)
    return choice


@helper
def _trial_words(key: int) -> Lanes:
    words = lanes_of(_NO_WORDS)
    for trial in range(TRIALS):
        words = shifted(words, random_word(key, trial))
    return words
