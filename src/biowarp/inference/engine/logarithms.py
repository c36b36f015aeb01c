"""Runs programs in logarithms, for the rare case whose messages span more than a double can.

It takes one entry at a time, on one thread.
"""

import math
from collections.abc import Callable

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.compute.machine_words import as_word
from biowarp.inference import layout
from biowarp.inference.engine.arithmetic import Inputs, Outcome, Range
from biowarp.inference.engine.cpu.products import Arenas, offset_at
from biowarp.inference.engine.cpu.traceback import trace
from biowarp.inference.engine.machine import Advance
from biowarp.inference.layout import COLUMNS, INNER_TERMS, LEFT, OUT, OUTER_TERMS, RIGHT
from biowarp.inference.planning.program import Code, Program

_STEPS_AT_ONCE = 64  # so that Ctrl-C is heard

_Memories = tuple[Floats, Floats]
"""By whether a tensor is batched."""


class LogMachine:
    """Its inputs are logarithms to base 2."""

    def __init__(self, memory: int) -> None:
        self._memory = memory

    def describe(self) -> str:
        return "cpu (in logarithms)"

    def spare_bytes(self) -> int:
        return self._memory

    def run(
        self, program: Program, inputs: Inputs, limits: Range, outcome: Outcome, advance: Advance
    ) -> None:
        self.run_each(lambda _: program, inputs, limits, outcome, advance)

    def run_each(
        self,
        program_for: Callable[[int], Program | None],
        inputs: Inputs,
        limits: Range,
        outcome: Outcome,
        advance: Advance,
    ) -> None:
        no_scales = np.empty(0, np.int32)
        for case in range(len(inputs.states)):
            if program := program_for(case):
                code, schedule = program.code, program.outline.schedule
                common, own = np.empty(schedule.common_entries), np.empty(schedule.own_entries)
                _fill(code, inputs, case, (common, own))
                for first in range(0, len(code.steps), _STEPS_AT_ONCE):
                    _multiply(
                        code.steps[first : first + _STEPS_AT_ONCE], code.offsets, (common, own)
                    )
                _collect(code, Arenas(common, own, no_scales, no_scales), outcome, case)
                advance(1)


@kernel
def _fill(code: Code, inputs: Inputs, case: int, memories: _Memories) -> None:
    for index in range(len(code.leaves)):
        leaf, shift = code.leaves[index], 0
        kind = leaf[layout.KIND]
        entries = memories[leaf[layout.IS_BATCHED]][leaf[layout.PLACE] :]
        for pin in range(leaf[layout.FIRST_PIN], leaf[layout.LAST_PIN]):
            shift += code.pins[pin, 1] * inputs.states[case, code.pins[pin, 0]]
        values = inputs.likelihoods[case] if kind == layout.LIKELIHOOD else inputs.values
        for entry in range(leaf[layout.LAST] - leaf[layout.FIRST]):
            source = code.sources[leaf[layout.FIRST] + entry, 1] + shift
            if kind == layout.INDICATOR:
                observed = inputs.states[case, leaf[layout.ORIGIN]] if index else -1
                entries[entry] = 0.0 if observed < 0 or observed == source else -np.inf
            else:
                entries[entry] = values[source]


@helper
def _place(step: Int64s, offsets: Int32s, which: int, first: int, last: int, index: int) -> int:
    """Of the index-th combination of the members of these lists."""
    place = 0
    for kind in range(last, first - 1, -1):
        index, member = divmod(index, step[layout.LIST_LENGTHS + kind])
        place += offset_at(step, offsets, kind, which, member)
    return place


@kernel
def _multiply(steps: Int64s, offsets: Int32s, memories: _Memories) -> None:
    for number in range(len(steps)):
        step, outputs = steps[number], 1
        left = memories[step[layout.BATCHED + LEFT]][step[layout.PLACES + LEFT] :]
        right = memories[step[layout.BATCHED + RIGHT]][step[layout.PLACES + RIGHT] :]
        out = memories[step[layout.BATCHED + OUT]][step[layout.PLACES + OUT] :]
        lengths, first, last = step[layout.LIST_LENGTHS :], as_word(0), as_word(COLUMNS)
        for kind in range(COLUMNS + 1):
            outputs *= lengths[kind]
        for output in range(outputs):
            ones = left[_place(step, offsets, as_word(LEFT), first, last, output) :]
            others = right[_place(step, offsets, as_word(RIGHT), first, last, output) :]
            out[_place(step, offsets, as_word(OUT), first, last, output)] = _reduced(
                step, offsets, ones, others
            )


@helper
def _reduced(step: Int64s, offsets: Int32s, left: Floats, right: Floats) -> float:
    """The sum is kept as a multiple of its largest term."""
    lengths, largest, multiple = step[layout.LIST_LENGTHS :], -np.inf, 0.0
    outer, inner = step[layout.LIST_STARTS + OUTER_TERMS], step[layout.LIST_STARTS + INNER_TERMS]
    for high in range(outer, outer + lengths[OUTER_TERMS]):
        for low in range(inner, inner + lengths[INNER_TERMS]):
            term = left[offsets[high] + offsets[low]]
            term += right[
                offsets[high + lengths[OUTER_TERMS]] + offsets[low + lengths[INNER_TERMS]]
            ]
            if term > largest:
                largest, multiple = term, 1 + multiple * 2 ** (largest - term)
            elif term > -np.inf:
                multiple += 2 ** (term - largest)
    return largest if step[layout.OPERATION] == layout.MAXIMISED else largest + math.log2(multiple)


@kernel
def _collect(code: Code, arenas: Arenas, outcome: Outcome, case: int) -> None:
    memories = arenas.common, arenas.own
    for index in range(len(code.outputs)):
        output, largest, total = code.outputs[index], -np.inf, 0.0
        entries = memories[output[layout.IS_BATCHED]][output[layout.PLACE] :]
        size = output[layout.LAST] - output[layout.FIRST]
        for entry in range(max(size, 1)):
            largest = max(largest, entries[entry])
        if largest == -np.inf:
            return
        for entry in range(max(size, 1)):
            total += 2 ** (entries[entry] - largest)
        if index == 0:
            outcome.log2_totals[case] = largest + math.log2(total)
        for entry in range(size):
            column = code.columns[output[layout.FIRST] + entry]
            outcome.probabilities[case, column] = 2 ** (entries[entry] - largest) / total
    if len(code.scopes):
        trace(code, arenas, outcome.choices[case], as_word(1), as_word(0), in_logs=True)
