"""The loop that each thread runs, and the chores before and after the steps."""

import math
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Flags, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import as_word, atomic_add, atomic_load, fence
from biowarp.inference import layout
from biowarp.inference.engine.arithmetic import Inputs, Outcome, Range
from biowarp.inference.engine.cpu.products import Arenas, Reals, multiply, power_of_two, scale_of
from biowarp.inference.layout import LEFT, LIST_LENGTHS, LIST_STARTS, RIGHT
from biowarp.inference.planning.program import Code

FINISHED = -2
NO_TICKET = -1
TAKEN, DONE = 0, 16  # among the counters, on cache lines of their own
COUNTERS = 32

_PATIENCE = 20_000  # looks at a counter, before Python gets the thread back
_UNITS_BETWEEN_RETURNS = 1 << 22


class Job(NamedTuple):
    """A range of cases that pass through one arena, a set of lanes at a time."""

    first_case: int
    last_case: int
    lanes: int
    batched: bool


@kernel
def work(
    code: Code,
    tasks: Int32s,
    job: Job,
    arenas: Arenas,
    inputs: Inputs,
    outcome: Outcome,
    limits: Range,
    counters: Int64s,
    spare: Reals,
    ticket: int,
) -> int:
    """Take tasks for a while, perhaps beside other threads. Returns the next call's `ticket`."""
    effort = 0
    while effort < _UNITS_BETWEEN_RETURNS:
        if ticket == NO_TICKET:
            ticket = atomic_add(counters, TAKEN, 1)
        turn, index = divmod(ticket, len(tasks))
        case = job.first_case + turn * job.lanes
        if case >= job.last_case:
            return FINISHED
        looks = 0
        while atomic_load(counters, DONE) < turn * len(tasks) + tasks[index, layout.AFTER]:
            looks += 1
            if looks == _PATIENCE:
                return ticket
        fence()
        kind = tasks[index, layout.STEP]
        first, last = (
            as_word(tasks[index, layout.FIRST_UNIT]),
            as_word(tasks[index, layout.LAST_UNIT]),
        )
        count = min(job.lanes, job.last_case - case)
        lost = outcome.lost[case : case + count]
        effort += last - first
        if kind >= 0:
            step = code.steps[kind]
            multiply(step, code.offsets, first, last, arenas, job.lanes, limits, spare, lost)
            effort += (last - first) * step[LIST_LENGTHS + layout.COLUMNS] << step[layout.TERM_BITS]
        elif kind == layout.RESET:
            _reset(code, job, arenas, limits, first, last)
        elif kind == layout.FILL:
            _fill(code, job, arenas, inputs, limits, case, first, last, lost)
        else:
            for lane in range(count):
                if kind == layout.COLLECT:
                    _collect(code, job, arenas, outcome, case + lane, lane, first, last)
                else:
                    _trace(code, job, arenas, outcome.choices[case + lane], lane)
        fence()
        atomic_add(counters, DONE, 1)
        ticket = NO_TICKET
    return NO_TICKET


@helper
def _reset(code: Code, job: Job, arenas: Arenas, limits: Range, first: int, last: int) -> None:
    scales = arenas.own_scales if job.batched else arenas.common_scales
    for index in range(first * job.lanes, last * job.lanes):
        is_leaf = index < len(code.leaves) * job.lanes
        scales[2 * index + layout.PEAK] = limits.top + layout.PEAK_BIAS if is_leaf else 0
        scales[2 * index + layout.EXPONENT] = -limits.top


@helper
def _fill(
    code: Code,
    job: Job,
    arenas: Arenas,
    inputs: Inputs,
    limits: Range,
    first_case: int,
    first: int,
    last: int,
    lost: Flags,
) -> None:
    """Spare lanes repeat the last case."""
    memory, top = arenas.own if job.batched else arenas.common, power_of_two(limits.top)
    for index in range(code.sources[first, 0], code.sources[last - 1, 0] + 1):
        leaf = code.leaves[index]
        kind, origin = leaf[layout.KIND], leaf[layout.ORIGIN]
        for lane in range(job.lanes if leaf[layout.IS_BATCHED] == job.batched else 0):
            case, shift = first_case + min(lane, len(lost) - 1), 0
            for pin in range(leaf[layout.FIRST_PIN], leaf[layout.LAST_PIN]):
                shift += code.pins[pin, 1] * inputs.states[case, code.pins[pin, 0]]
            observed = inputs.states[case, origin] if kind == layout.INDICATOR and index else -1
            values = inputs.likelihoods[case] if kind == layout.LIKELIHOOD else inputs.values
            for entry in range(max(first, leaf[layout.FIRST]), min(last, leaf[layout.LAST])):
                source = code.sources[entry, 1] + shift
                if kind == layout.INDICATOR:
                    value = top * ((observed < 0) | (observed == source))
                else:
                    value = top * values[source]
                    if (value < limits.floor) & (value > 0):
                        value, lost[case - first_case] = limits.replacement, True
                memory[(leaf[layout.PLACE] + entry - leaf[layout.FIRST]) * job.lanes + lane] = value


@helper
def _entry(arenas: Arenas, is_batched: int, place: int, lanes: int, lane: int) -> float:
    return np.float64(arenas.own[place * lanes + lane] if is_batched else arenas.common[place])


@helper
def _collect(
    code: Code,
    job: Job,
    arenas: Arenas,
    outcome: Outcome,
    case: int,
    lane: int,
    first: int,
    last: int,
) -> None:
    for index in range(first, last):
        output = code.outputs[index]
        is_batched, place = output[layout.IS_BATCHED], output[layout.PLACE]
        size, total = output[layout.LAST] - output[layout.FIRST], 0.0
        for entry in range(max(size, 1)):
            total += _entry(arenas, is_batched, place + entry, job.lanes, lane)
        if index == 0:
            _, exponent = scale_of(arenas, output[layout.TENSOR], is_batched, job.lanes, lane)
            bits = int(np.float64(total).view(np.int64)) >> 52
            fraction = total * power_of_two(1023 - bits)  # so that large exponents cancel exactly
            outcome.log2_totals[case] = math.log2(fraction) + (exponent + bits - 1023)
        for entry in range(size if total > 0 else 0):
            value = _entry(arenas, is_batched, place + entry, job.lanes, lane)
            outcome.probabilities[case, code.columns[output[layout.FIRST] + entry]] = value / total


@helper
def _trace(code: Code, job: Job, arenas: Arenas, choices: Int32s, lane: int) -> None:
    """From the root down, find each maximum's term again. `choices` starts as zeros."""
    for index in range(len(code.steps) - 1, -1, -1):
        step = code.steps[index]
        if step[layout.OPERATION] != layout.MAXIMISED or step[layout.TERM_BITS] == 0:
            continue
        left = _offset_of(code, step[layout.TENSORS + LEFT], choices)
        right = _offset_of(code, step[layout.TENSORS + RIGHT], choices)
        outer, outer_count = (
            step[LIST_STARTS + layout.OUTER_TERMS],
            step[LIST_LENGTHS + layout.OUTER_TERMS],
        )
        inner, inner_count = (
            step[LIST_STARTS + layout.INNER_TERMS],
            step[LIST_LENGTHS + layout.INNER_TERMS],
        )
        best, best_left, best_right = -1.0, left, right
        for high in range(outer, outer + outer_count):
            for low in range(inner, inner + inner_count):
                one = left + code.offsets[high] + code.offsets[low]
                other = right + code.offsets[high + outer_count] + code.offsets[low + inner_count]
                at = step[layout.PLACES + LEFT] + one
                value = _entry(arenas, step[layout.BATCHED + LEFT], at, job.lanes, lane)
                at = step[layout.PLACES + RIGHT] + other
                value *= _entry(arenas, step[layout.BATCHED + RIGHT], at, job.lanes, lane)
                if value > best:
                    best, best_left, best_right = value, one, other
        for which in range(2):
            scope = code.scopes[step[layout.TENSORS + which]]
            offset = best_right if which else best_left
            for place in range(scope[0], 0, -1):
                offset, choices[scope[place]] = divmod(offset, as_word(code.counts[scope[place]]))
    for variable in range(len(choices)):
        choices[variable] = code.states[code.state_starts[variable] + choices[variable]]


@helper
def _offset_of(code: Code, tensor: int, choices: Int32s) -> int:
    offset = 0
    for place in range(1, code.scopes[tensor, 0] + 1):
        variable = code.scopes[tensor, place]
        offset = offset * code.counts[variable] + choices[variable]
    return offset
