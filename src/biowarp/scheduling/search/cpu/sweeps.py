"""Shortening the critical paths by sweeps, forward and backward in turn.

A sweep times the tasks one by one. Behind it the ends are new, and ahead of it the tails (the
longest paths onward) are the ends of the sweep before. So the longest paths through a task on any
machine are known exactly from its own edges, and it is placed before it is timed.
"""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import as_word, atomic_load, shift_right
from biowarp.compute.random_streams import random_word
from biowarp.scheduling.search.cpu.passes import arrival, copy, fill, run_through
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
from biowarp.scheduling.search.model import FORWARD, Frogs, Indexes, Model, larger

# What happens to the task in hand. Its partner is the next task of the machine that is tried.
_MOVE, _SWAP, _GIVE_WAY = 0, 1, 2


class Scratch(NamedTuple):
    """The number after the last task's stands for no task, whose tail is 0."""

    orders: Indexes
    """By direction, as the last such sweep met the tasks."""
    ends: Floats
    """By direction. Infinite for a task that the sweep has yet to time."""
    moments: Floats
    """By place in the order that is being written: a time while that task runs."""
    machines: Indexes
    links: Indexes
    """The next task on the same machine, away from the sweep's place."""
    ahead: Indexes
    """By machine: its first task that is yet to be timed."""
    behind: Indexes
    free: Floats


def scratch_for(model: Model) -> Scratch:
    tasks, machines = model.tasks, model.machines
    return Scratch(
        np.empty((2, tasks), np.uint32),
        np.zeros((2, tasks + 1)),
        np.empty(tasks),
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
    return run_through(model, order, machines, FORWARD, scratch.ends[FORWARD], scratch.free)


@helper
def _edges(model: Model, task: int) -> int:
    inward, onward = model.offsets[task:], model.offsets[len(model.runtimes) + task :]
    return as_word(inward[1] - inward[0]) + as_word(onward[1] - onward[0])


@helper
def _strain(one: float, other: float, floor: float) -> float:
    """Of two paths. Unlike the makespan, it falls when one of several critical paths shortens."""
    one, other = larger(one - floor, 0.0), larger(other - floor, 0.0)
    return one * one + other * other


@helper
def _sweep(
    model: Model, scratch: Scratch, direction: int, key: int, heat: float, floor: float
) -> float:
    """Returns the new makespan. Each step times one task: the one in hand, or its partner."""
    tasks, makespan = len(model.runtimes), 0.0
    _, _, moments, machines, links, ahead, behind, free = scratch
    waiting, met = scratch.orders[1 - direction], scratch.orders[direction]
    ends = scratch.ends[direction]
    for task in range(tasks):
        ends[task] = np.inf
    for machine in range(len(free)):
        ahead[machine], behind[machine], free[machine] = behind[machine], tasks, 0.0
    place, hand = tasks - 1, tasks
    for step in range(tasks):
        if hand == tasks:
            while ends[waiting[place]] < np.inf:
                place -= 1
            hand = waiting[place]
            ahead[machines[hand]] = links[hand]
        home, word = machines[hand], random_word(key, step)
        leeway = 2 * MARGIN * heat * heat * LUCK[word & ((1 << LUCK_BITS) - 1)] * 2.0**-16
        action, machine, start = _choose(model, scratch, direction, hand, word, leeway, floor)
        task, hand = hand, tasks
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
        moment, slot = start + duration * (shift_right(word, 48) * 2.0**-16), step
        while slot > max(step - SORTING_REACH, 0) and moments[slot - 1] > moment:
            moments[slot], met[slot] = moments[slot - 1], met[slot - 1]
            slot -= 1
        moments[slot], met[slot] = moment, task
    return makespan


@helper
def _choose(
    model: Model, scratch: Scratch, direction: int, task: int, key: int, leeway: float, floor: float
) -> tuple[int, int, float]:
    """The action that eases the strain most, give or take chance; its machine; and the start.

    Bounds that ignore the edges rule out most trials before any edge is read.
    """
    tasks = len(model.runtimes)
    _, _, _, machines, links, ahead, _, free = scratch
    ends, tails = scratch.ends[direction], scratch.ends[1 - direction]
    inward, onward = direction * tasks, (1 - direction) * tasks
    home, runtime = as_word(machines[task]), model.runtimes[task]
    home_free, home_tail, home_pace = free[home], tails[ahead[home]], model.paces[home]
    home_start = larger(home_free, arrival(model, machines, ends, inward + task, home))
    own_tail = arrival(model, machines, tails, onward + task, home)
    home_path = home_start + runtime * home_pace + larger(own_tail, home_tail)
    least, choice = 0.0, (as_word(_MOVE), home, home_start)
    for trial in range(TRIALS):
        word = random_word(key, trial)
        away = shift_right(word, 32) * len(free) >> 32
        partner = ahead[away]
        away_tail, later_tail = tails[partner], tails[links[partner]]
        duration = runtime * model.paces[away]
        partner_duration = model.runtimes[min(as_word(partner), tasks - 1)] * home_pace
        earliest_end = free[away] + duration
        before = _strain(home_path, free[away] + away_tail, floor)
        if away == home:
            before = _strain(home_path, home_start + duration + away_tail, floor)
        for_move = before + leeway * (word & 0xFFFF)
        for_swap = before + leeway * (shift_right(word, 16) & 0xFFFF)
        may_move, may_swap = False, partner < tasks
        if away != home:
            left, swapped = home_free + home_tail, home_free + partner_duration + home_tail
            may_move = _strain(left, earliest_end + away_tail, floor) - for_move < least
            may_swap &= _strain(swapped, earliest_end + later_tail, floor) - for_swap < least
        partner_start = partner_tail = 0.0
        may_swap = may_swap and _edges(model, partner) <= MOST_PARTNER_EDGES
        if may_swap:
            ready = arrival(model, machines, ends, inward + partner, home)
            partner_start, may_swap = larger(home_free, ready), ready < np.inf
        if may_swap:
            partner_tail = arrival(model, machines, tails, onward + partner, home)
        partner_end = partner_start + partner_duration
        if away == home:
            path = larger(partner_end, home_start) + duration + larger(own_tail, later_tail)
            change = _strain(partner_end + partner_tail, path, floor) - for_swap
            if may_swap and change < least:
                least, choice = change, (as_word(_GIVE_WAY), home, partner_start)
        elif may_move or may_swap:
            start = larger(free[away], arrival(model, machines, ends, inward + task, away))
            tail = arrival(model, machines, tails, onward + task, away)
            path = start + duration + larger(tail, away_tail)
            change = _strain(home_free + home_tail, path, floor) - for_move
            if change < least:
                least, choice = change, (as_word(_MOVE), away, start)
            path = start + duration + larger(tail, later_tail)
            change = _strain(partner_end + larger(partner_tail, home_tail), path, floor) - for_swap
            if may_swap and change < least:
                least, choice = change, (as_word(_SWAP), away, start)
    return choice
