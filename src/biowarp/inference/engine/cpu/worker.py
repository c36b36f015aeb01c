"""The loop that each thread runs, and the chores before and after the steps."""

import math
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Flags, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import as_word, atomic_add, atomic_load, fence
from biowarp.inference import layout
from biowarp.inference.engine.arithmetic import Inputs, Outcome, Range
from biowarp.inference.engine.cpu.products import (
    Arenas,
    Reals,
    entry_at,
    multiply,
    power_of_two,
    scale_of,
)
from biowarp.inference.engine.cpu.traceback import trace
from biowarp.inference.layout import LIST_LENGTHS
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
        first = as_word(tasks[index, layout.FIRST_UNIT])
        last = as_word(tasks[index, layout.LAST_UNIT])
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
                    trace(
                        code, arenas, outcome.choices[case + lane], job.lanes, lane, in_logs=False
                    )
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
            total += entry_at(arenas, is_batched, place + entry, job.lanes, lane)
        if index == 0:
            _, exponent = scale_of(arenas, output[layout.TENSOR], is_batched, job.lanes, lane)
            bits = int(np.float64(total).view(np.int64)) >> 52
            fraction = total * power_of_two(1023 - bits)  # so that large exponents cancel exactly
            outcome.log2_totals[case] = math.log2(fraction) + (exponent + bits - 1023)
        for entry in range(size if total > 0 else 0):
            value = entry_at(arenas, is_batched, place + entry, job.lanes, lane)
            outcome.probabilities[case, code.columns[output[layout.FIRST] + entry]] = value / total
