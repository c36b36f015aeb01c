"""Finds the best states, once a maximising program has run."""

import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.compute.jit import helper
from biowarp.compute.machine_words import as_word
from biowarp.inference import layout
from biowarp.inference.engine.cpu.products import Arenas, entry_at
from biowarp.inference.layout import INNER_TERMS, LEFT, OUTER_TERMS, RIGHT
from biowarp.inference.planning.program import Code


@helper
def trace(
    code: Code, arenas: Arenas, choices: Int32s, lanes: int, lane: int, in_logs: bool
) -> None:
    """From the root down, find each maximum's term again. `choices` starts as zeros."""
    for index in range(len(code.steps) - 1, -1, -1):
        step = code.steps[index]
        if step[layout.OPERATION] != layout.MAXIMISED or step[layout.TERM_BITS] == 0:
            continue
        left = _offset_of(code, step[layout.TENSORS + LEFT], choices)
        right = _offset_of(code, step[layout.TENSORS + RIGHT], choices)
        starts, lengths = step[layout.LIST_STARTS :], step[layout.LIST_LENGTHS :]
        outer_count, inner_count = lengths[OUTER_TERMS], lengths[INNER_TERMS]
        best, best_left, best_right = -np.inf, left, right
        for high in range(starts[OUTER_TERMS], starts[OUTER_TERMS] + outer_count):
            for low in range(starts[INNER_TERMS], starts[INNER_TERMS] + inner_count):
                one = left + code.offsets[high] + code.offsets[low]
                other = right + code.offsets[high + outer_count] + code.offsets[low + inner_count]
                at = step[layout.PLACES + LEFT] + one
                value = entry_at(arenas, step[layout.BATCHED + LEFT], at, lanes, lane)
                at = step[layout.PLACES + RIGHT] + other
                factor = entry_at(arenas, step[layout.BATCHED + RIGHT], at, lanes, lane)
                value = value + factor if in_logs else value * factor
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
