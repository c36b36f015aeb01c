"""Runs programs in logarithms, for the rare case whose messages span more than a double can.

It is plain NumPy, and about a hundred times slower than the kernels.
"""

from collections.abc import Callable

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s
from biowarp.inference import layout
from biowarp.inference.engine.arithmetic import Inputs, Outcome, Range
from biowarp.inference.engine.machine import Advance
from biowarp.inference.layout import LEFT, OUT, RIGHT
from biowarp.inference.planning.program import Code, Program

_TERMS_AT_ONCE = 1 << 16
_OUTPUT_LISTS = (layout.OUTER, layout.INNER, layout.ROWS, layout.COLUMNS)
_TERM_LISTS = (layout.OUTER_TERMS, layout.INNER_TERMS)

_Arenas = tuple[Floats, Floats]
"""The common one and the case's own."""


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
        for case in range(len(inputs.states)):
            if program := program_for(case):
                code, schedule = program.code, program.outline.schedule
                arenas = np.empty(schedule.common_entries), np.empty(schedule.own_entries)
                _fill(code, inputs, case, arenas)
                for step in code.steps:
                    _multiply(code, step, arenas)
                _collect(code, arenas, outcome, case)
                if len(code.scopes):
                    outcome.choices[case] = _trace(code, arenas)
                advance(1)


def _entries(record: Int64s, arenas: _Arenas) -> Floats:
    size = max(record[layout.LAST] - record[layout.FIRST], 1)
    return arenas[record[layout.IS_BATCHED]][record[layout.PLACE] :][:size]


def _fill(code: Code, inputs: Inputs, case: int, arenas: _Arenas) -> None:
    states = inputs.states[case]
    for leaf in code.leaves:
        variables, strides = code.pins[leaf[layout.FIRST_PIN] : leaf[layout.LAST_PIN]].T
        sources = (
            code.sources[leaf[layout.FIRST] : leaf[layout.LAST], 1] + states[variables] @ strides
        )
        if leaf[layout.KIND] == layout.INDICATOR:
            observed = states[leaf[layout.ORIGIN]] if leaf[layout.ORIGIN] >= 0 else -1
            values = np.where((observed < 0) | (sources == observed), 0.0, -np.inf)
        elif leaf[layout.KIND] == layout.LIKELIHOOD:
            values = inputs.likelihoods[case, sources]
        else:
            values = inputs.values[sources]
        _entries(leaf, arenas)[:] = values


def _offsets(code: Code, step: Int64s, lists: tuple[int, ...], indexes: Int64s) -> Int64s:
    """By operand, for these combinations of the lists' members."""
    lengths = step[layout.LIST_LENGTHS :][list(lists)]
    total = np.zeros((3, len(indexes)), np.int64)
    for kind, length, index in zip(lists, lengths, np.unravel_index(indexes, lengths), strict=True):
        total += code.offsets[step[layout.LIST_STARTS + kind] :][: 3 * length].reshape(3, -1)[
            :, index
        ]
    return total


def _count(step: Int64s, lists: tuple[int, ...]) -> int:
    return int(step[layout.LIST_LENGTHS :][list(lists)].prod())


def _operands(step: Int64s, arenas: _Arenas) -> list[Floats]:
    return [arenas[step[layout.BATCHED + each]][step[layout.PLACES + each] :] for each in range(3)]


def _multiply(code: Code, step: Int64s, arenas: _Arenas) -> None:
    left, right, out = _operands(step, arenas)
    terms = _offsets(code, step, _TERM_LISTS, np.arange(_count(step, _TERM_LISTS)))
    combine = np.maximum if step[layout.OPERATION] == layout.MAXIMISED else np.logaddexp2
    outputs, size = _count(step, _OUTPUT_LISTS), max(_TERMS_AT_ONCE // terms.shape[1], 1)
    for first in range(0, outputs, size):
        at = _offsets(code, step, _OUTPUT_LISTS, np.arange(first, min(first + size, outputs)))
        products = left[terms[LEFT, :, None] + at[LEFT]] + right[terms[RIGHT, :, None] + at[RIGHT]]
        out[at[OUT]] = combine.reduce(products)


def _collect(code: Code, arenas: _Arenas, outcome: Outcome, case: int) -> None:
    outcome.log2_totals[case] = np.logaddexp2.reduce(_entries(code.outputs[0], arenas))
    for output in code.outputs if outcome.log2_totals[case] > -np.inf else ():
        columns = code.columns[output[layout.FIRST] : output[layout.LAST]]
        weights = np.exp2((entries := _entries(output, arenas)) - entries.max())
        outcome.probabilities[case, columns] = (weights / weights.sum())[: len(columns)]


def _trace(code: Code, arenas: _Arenas) -> Int32s:
    choices = np.zeros(len(code.counts), np.int64)
    for step in code.steps[code.steps[:, layout.OPERATION] == layout.MAXIMISED][::-1]:
        at = _offsets(code, step, _TERM_LISTS, np.arange(_count(step, _TERM_LISTS)))
        scopes = [row[1 : 1 + row[0]] for row in code.scopes[step[layout.TENSORS :][:2]]]
        for which, scope in enumerate(scopes):
            at[which] += np.ravel_multi_index(tuple(choices[scope]), code.counts[scope])
        left, right, _ = _operands(step, arenas)
        best = at[:, np.argmax(left[at[LEFT]] + right[at[RIGHT]])]
        for which, scope in enumerate(scopes):
            choices[scope] = np.unravel_index(best[which], code.counts[scope])
    return code.states.take(code.state_starts[:-1] + choices)
