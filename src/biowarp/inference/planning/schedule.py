"""When each step runs, and where its output lives meanwhile."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int64s
from biowarp.compute.jit import kernel
from biowarp.inference.layout import MAXIMISED
from biowarp.inference.planning.shape import Shape
from biowarp.inference.planning.tensors import Tensors

_NEVER = 1 << 62
_MOST_GAPS_TRIED = 512


class Schedule(NamedTuple):
    outputs: Int64s
    """The steps' tensors in the order of running: first those that all cases have in common."""
    waves: Int64s
    """For each of them. The steps of one wave can run together."""
    places: Int64s
    """By tensor, in entries from the start of its arena."""
    common_entries: int
    own_entries: int
    """For each case."""


def schedule_of(
    tensors: Tensors, leaf_count: int, root: int, results: Int64s, shape: Shape
) -> Schedule:
    """The `results` are kept to the end, as is all that a traceback will read."""
    count = len(tensors.sizes)
    births = np.arange(count)
    if shape.in_waves:
        _find_waves(tensors, leaf_count, root, births)
    births += 2 * count * tensors.batched
    births[:leaf_count] = -_NEVER
    by_birth = np.argsort(births, kind="stable")
    deaths = births.copy()
    _find_last_uses(tensors, leaf_count, births, deaths)
    deaths[results] = _NEVER
    by_death = np.argsort(deaths, kind="stable")
    places, gaps = np.empty(count, np.int64), np.empty((count + 2, 2), np.int64)
    lives = births, deaths, by_birth, by_death
    common = _allocate(tensors, False, shape.width, *lives, gaps, places)
    own = _allocate(tensors, True, shape.width // shape.lanes, *lives, gaps, places)
    outputs = by_birth[leaf_count:]
    return Schedule(outputs, births[outputs], places, common, own)


@kernel
def _find_waves(tensors: Tensors, leaf_count: int, root: int, waves: Int64s) -> None:
    """Up the tree as late as possible and down it as early, so that few messages wait."""
    last_up = max(root, leaf_count - 1)
    for tensor in range(last_up + 1):
        waves[tensor] = 0
    for tensor in range(last_up, leaf_count - 1, -1):
        for side in range(2):
            operand = tensors.operands[tensor, side]
            waves[operand] = min(waves[operand], waves[tensor] - 1)
    for tensor in range(last_up + 1, len(waves)):
        left, right = tensors.operands[tensor, 0], tensors.operands[tensor, 1]
        waves[tensor] = max(waves[left], waves[right], -1) + 1


@kernel
def _find_last_uses(tensors: Tensors, leaf_count: int, births: Int64s, deaths: Int64s) -> None:
    for tensor in range(leaf_count, len(births)):
        for side in range(2):
            operand = tensors.operands[tensor, side]
            serves_all_cases = tensors.batched[tensor] and not tensors.batched[operand]
            lasts = serves_all_cases or tensors.operations[tensor] == MAXIMISED
            deaths[operand] = _NEVER if lasts else max(deaths[operand], births[tensor])


@kernel
def _allocate(
    tensors: Tensors,
    batched: bool,
    alignment: int,
    births: Int64s,
    deaths: Int64s,
    by_birth: Int64s,
    by_death: Int64s,
    gaps: Int64s,
    places: Int64s,
) -> int:
    """Best fit in one arena, whose size it returns. `gaps` are in order; the last is endless."""
    gaps[0, 0], gaps[0, 1] = 0, _NEVER
    count, dead, top = 1, 0, 0
    for tensor in by_birth:
        if tensors.batched[tensor] != batched:
            continue
        while deaths[by_death[dead]] < births[tensor]:
            freed = by_death[dead]
            dead += 1
            if tensors.batched[freed] != batched:
                continue
            start = places[freed]
            stop = start + (tensors.sizes[freed] + alignment - 1 & -alignment)
            after = count - 1
            while after and gaps[after - 1, 0] > start:
                after -= 1
            joins_before = after > 0 and gaps[after - 1, 1] == start
            if gaps[after, 0] == stop and joins_before:
                gaps[after - 1, 1] = gaps[after, 1]
                count -= 1
                for gap in range(after, count):
                    gaps[gap, 0], gaps[gap, 1] = gaps[gap + 1, 0], gaps[gap + 1, 1]
            elif gaps[after, 0] == stop:
                gaps[after, 0] = start
            elif joins_before:
                gaps[after - 1, 1] = stop
            else:
                for gap in range(count, after, -1):
                    gaps[gap, 0], gaps[gap, 1] = gaps[gap - 1, 0], gaps[gap - 1, 1]
                gaps[after, 0], gaps[after, 1] = start, stop
                count += 1
        size, best = tensors.sizes[tensor] + alignment - 1 & -alignment, count - 1
        for gap in range(count - 2, max(count - 2 - _MOST_GAPS_TRIED, -1), -1):
            if size <= gaps[gap, 1] - gaps[gap, 0] <= gaps[best, 1] - gaps[best, 0]:
                best = gap
        places[tensor] = gaps[best, 0]
        gaps[best, 0] += size
        top = max(top, gaps[best, 0])
        if gaps[best, 0] == gaps[best, 1]:
            count -= 1
            for gap in range(best, count):
                gaps[gap, 0], gaps[gap, 1] = gaps[gap + 1, 0], gaps[gap + 1, 1]
    return top
