"""Annealing's random changes to a frog. All keep parents before their children."""

from biowarp.compute.jit import helper
from biowarp.compute.machine_words import as_word
from biowarp.compute.random_streams import random_below
from biowarp.scheduling.search.jobs import (
    CHAIN_END,
    LONGEST_CHAIN,
    NEARBY,
    REASSIGN_END,
    SHIFT_END,
    SWAP_END,
    TRIM_END,
)
from biowarp.scheduling.search.model import Indexes, Model


@helper
def _draw(key: int, counter: int, limit: int) -> int:
    return random_below(key, as_word(counter), as_word(limit))


@helper
def change(model: Model, order: Indexes, machines: Indexes, places: Indexes, key: int) -> None:
    """`places` tells where each task stood in the order, and is not kept up to date."""
    tasks = len(order)
    move, options = _draw(key, 0, 100), _draw(key, 1, 32)
    place, other_place = _draw(key, 2, tasks), _draw(key, 3, tasks)
    if options & 1:
        other_place = min(max(place - NEARBY + _draw(key, 3, 2 * NEARBY + 1), 0), tasks - 1)
    task, other = as_word(order[place]), as_word(order[other_place])
    home, away = as_word(machines[task]), as_word(machines[other])
    swapping = SHIFT_END <= move < SWAP_END or (move >= SWAP_END and options & 2 != 0)
    # Another task's machine is paid for already, so it is tried more often than an idle one.
    if home == away or (options & 12 == 0 and not (swapping and move < CHAIN_END)):
        away = _draw(key, 4, len(model.paces))
    if REASSIGN_END <= move < TRIM_END:  # a machine's first or last task bounds its paid time
        place, stride = (tasks - 1, -1) if options & 2 else (0, 1)
        while machines[order[place]] != home:
            place += stride
        task = as_word(order[place])
    if move < CHAIN_END:
        length = 2 + _draw(key, 5, LONGEST_CHAIN - 1) if move >= SWAP_END else 1
        direction = options >> 4
        if not TRIM_END <= move < SHIFT_END:
            for side in range(1 + swapping):
                first, target = (other, home) if side else (task, away)
                _move_chain(model, machines, first, target, length, direction, key + side + 1)
        if TRIM_END <= move < SHIFT_END or (move < SWAP_END and direction):
            _shift(model, order, places, task, key)
        return
    # A stretch of one machine's tasks goes to another: its first, its last, some between, or all.
    kind = _draw(key, 5, 4)
    start = 0 if kind & 1 else min(place, other_place)
    stop = tasks if kind & 2 else max(place, other_place) + 1
    for index in range(start, stop):
        task = as_word(order[index])
        if machines[task] == home:
            machines[task] = away
        elif swapping and machines[task] == away:
            machines[task] = home


@helper
def _move_chain(
    model: Model, machines: Indexes, task: int, target: int, length: int, direction: int, key: int
) -> None:
    """The task, then a random parent of it, and so on; or children, if BACKWARD."""
    for link in range(length):
        machines[task] = target
        row = direction * len(machines) + task
        first = as_word(model.offsets[row])
        count = model.offsets[row + 1] - first
        if count == 0:
            return
        task = as_word(model.neighbours[first + _draw(key, link, count)])


@helper
def _shift(model: Model, order: Indexes, places: Indexes, task: int, key: int) -> None:
    """To a random place after its parents and before its children."""
    tasks, place = len(order), as_word(places[task])
    lowest, highest = as_word(0), tasks - 1
    for edge in range(model.offsets[task], model.offsets[task + 1]):
        lowest = max(lowest, places[model.neighbours[edge]] + 1)
    for edge in range(model.offsets[tasks + task], model.offsets[tasks + task + 1]):
        highest = min(highest, places[model.neighbours[edge]] - 1)
    if _draw(key, 6, 2):
        lowest, highest = max(lowest, place - NEARBY), min(highest, place + NEARBY)
    target = lowest + _draw(key, 7, highest - lowest + 1)
    stride = 1 if target > place else -1
    while place != target:
        order[place] = order[place + stride]
        place += stride
    order[place] = task
