"""One step: a matrix product whose sums, scaling and search for the peak are fused.

A vector holds one entry of several cases, or else several entries of one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Flags, Int32s, Int64s
from biowarp.compute.jit import helper
from biowarp.compute.machine_words import as_word, atomic_max, item, quotient
from biowarp.inference import layout
from biowarp.inference.engine.arithmetic import Range
from biowarp.inference.engine.cpu import lines
from biowarp.inference.engine.cpu.lines import Line
from biowarp.inference.layout import (
    COLUMNS,
    EXPONENT,
    INNER,
    INNER_TERMS,
    LEFT,
    LIST_LENGTHS,
    LIST_STARTS,
    OUT,
    OUTER,
    OUTER_TERMS,
    PEAK,
    PEAK_BIAS,
    RIGHT,
    ROWS,
)

Reals = NDArray[Any]

# How the lanes of a vector lie in memory.
_ADJACENT, _SAME, _SCATTERED = 0, 1, 2


class Arenas(NamedTuple):
    common: Reals
    own: Reals
    common_scales: Int32s
    own_scales: Int32s
    """By tensor, lane and field."""


class _Operand(NamedTuple):
    memory: Reals
    base: int
    stride: int
    """Between entries."""
    access: int
    lane_offsets: int
    """Where a scattered vector's offsets are."""


@helper
def power_of_two(exponent: int) -> float:
    return float(np.int64(exponent + 1023 << 52).view(np.float64))


@helper
def scale_of(
    arenas: Arenas, tensor: int, is_batched: int, lanes: int, lane: int
) -> tuple[int, int]:
    """The peak and the exponent."""
    scales = arenas.own_scales if is_batched else arenas.common_scales
    index = 2 * (tensor * lanes + lane if is_batched else tensor)
    return item(scales, index + PEAK), item(scales, index + EXPONENT)


@helper
def entry_at(arenas: Arenas, is_batched: int, place: int, lanes: int, lane: int) -> float:
    return np.float64(arenas.own[place * lanes + lane] if is_batched else arenas.common[place])


@helper
def offset_at(step: Int64s, offsets: Int32s, kind: int, operand: int, index: int) -> int:
    return item(offsets, step[LIST_STARTS + kind] + operand * step[LIST_LENGTHS + kind] + index)


@helper
def _operand(
    step: Int64s, offsets: Int32s, arenas: Arenas, which: int, lanes: int, outer: int, inner: int
) -> _Operand:
    is_batched = step[layout.BATCHED + which]
    memory, stride = (arenas.own, lanes) if is_batched else (arenas.common, 1)
    at = step[LIST_STARTS + INNER] + which * step[LIST_LENGTHS + INNER] + inner
    if lanes > 1:
        access = _ADJACENT if is_batched else _SAME
    elif lines.rises_by(memory, offsets, at, 1):
        access = _ADJACENT
    else:
        is_same = which != OUT and lines.rises_by(memory, offsets, at, 0)
        access = _SAME if is_same else _SCATTERED
    base = step[layout.PLACES + which] + offset_at(step, offsets, as_word(OUTER), which, outer)
    if access != _SCATTERED:
        base += item(offsets, at)
    return _Operand(memory, base * stride, stride, access, at)


@helper
def _fetch(operand: _Operand, access: int, offsets: Int32s, index: int) -> Line:
    if access == _ADJACENT:
        line: Line = lines.load(operand.memory, index)
    elif access == _SAME:
        line = lines.filled(operand.memory, operand.memory[np.uint64(index)])
    else:
        line = lines.gather(operand.memory, index, offsets, operand.lane_offsets)
    return line


@helper
def _combine(total: Line, one: Line, other: Line, maximise: bool) -> Line:
    if maximise:
        product = lines.multiply(one, other)
        combined: Line = lines.where_less(total, product, product, total)
    else:
        combined = lines.multiply_add(one, other, total)
    return combined


@helper
def _tile(
    step: Int64s,
    offsets: Int32s,
    left: _Operand,
    right: _Operand,
    rows: tuple[int, int, int, int],
    column: int,
    access: int,
    is_whole: bool,
    maximise: bool,
) -> tuple[Line, Line, Line, Line]:
    """The sums of one column, for all the rows or only the first. The last three are constants."""
    first = second = third = fourth = lines.filled(left.memory, 0.0)
    outer_terms, outer_count = step[LIST_STARTS + OUTER_TERMS], step[LIST_LENGTHS + OUTER_TERMS]
    terms, count = step[LIST_STARTS + INNER_TERMS], step[LIST_LENGTHS + INNER_TERMS]
    for outer_term in range(outer_terms, outer_terms + outer_count):
        left_base = left.base + item(offsets, outer_term) * left.stride
        right_base = column + item(offsets, outer_term + outer_count) * right.stride
        for term in range(terms, terms + count):
            at = right_base + item(offsets, term + count) * right.stride
            factor = _fetch(right, right.access, offsets, at)
            at = left_base + item(offsets, term) * left.stride
            first = _combine(first, _fetch(left, access, offsets, at + rows[0]), factor, maximise)
            if is_whole:
                entry = _fetch(left, access, offsets, at + rows[1])
                second = _combine(second, entry, factor, maximise)
                entry = _fetch(left, access, offsets, at + rows[2])
                third = _combine(third, entry, factor, maximise)
                entry = _fetch(left, access, offsets, at + rows[3])
                fourth = _combine(fourth, entry, factor, maximise)
    return first, second, third, fourth


@helper
def _any_tile(
    step: Int64s,
    offsets: Int32s,
    left: _Operand,
    right: _Operand,
    rows: tuple[int, int, int, int],
    column: int,
    is_whole: bool,
) -> tuple[Line, Line, Line, Line]:
    """Gives the common kinds of tile loops of their own."""
    yes, no = np.bool_(True), np.bool_(False)
    maximise = step[layout.OPERATION] == layout.MAXIMISED
    if maximise or not is_whole:
        return _tile(step, offsets, left, right, rows, column, left.access, is_whole, maximise)
    if left.access == _ADJACENT:
        return _tile(step, offsets, left, right, rows, column, as_word(_ADJACENT), yes, no)  # type: ignore[arg-type]
    if left.access == _SAME:
        return _tile(step, offsets, left, right, rows, column, as_word(_SAME), yes, no)  # type: ignore[arg-type]
    return _tile(step, offsets, left, right, rows, column, as_word(_SCATTERED), yes, no)  # type: ignore[arg-type]


@helper
def _finish(
    total: Line,
    out: _Operand,
    offsets: Int32s,
    index: int,
    limits: tuple[Line, Line, Line],
    seen: tuple[Line, Line],
) -> tuple[Line, Line]:
    """Scale and store. `seen` has the peak so far, and the largest sum below the floor."""
    scale, floor, replacement = limits
    zero, value = lines.filled(out.memory, 0.0), lines.multiply(total, scale)
    too_small = lines.where_less(value, floor, total, zero)
    value = lines.where_less(zero, too_small, replacement, value)
    if out.access == _ADJACENT:
        lines.store(out.memory, index, value)
    else:
        lines.scatter(out.memory, index, offsets, out.lane_offsets, value)
    peak, lost = seen
    return (
        lines.where_less(value, peak, peak, value),
        lines.where_less(too_small, lost, lost, too_small),
    )


@helper
def _scale_for(step: Int64s, arenas: Arenas, limits: Range, lanes: int, spare: Reals) -> Line:
    """As large as the operands' peaks allow. Also records the output's exponent."""
    scales = arenas.own_scales if step[layout.BATCHED + OUT] else arenas.common_scales
    for lane in range(lanes):
        shift, exponent = limits.top + 2 * PEAK_BIAS - step[layout.TERM_BITS], 0
        for which in range(2):
            tensor, is_batched = step[layout.TENSORS + which], step[layout.BATCHED + which]
            peak, own_exponent = scale_of(arenas, tensor, is_batched, lanes, lane)
            shift, exponent = shift - peak, exponent + own_exponent
        shift = min(shift, limits.largest_shift)
        scales[2 * (step[layout.TENSORS + OUT] * lanes + lane) + EXPONENT] = exponent - shift
        spare[lane] = power_of_two(shift)
    line: Line = lines.load(spare, 0) if lanes > 1 else lines.filled(spare, spare[0])
    return line


@helper
def _publish(
    step: Int64s, arenas: Arenas, lanes: int, seen: tuple[Line, Line], spare: Reals, lost: Flags
) -> None:
    width = lines.width_of(spare)
    lines.store(spare, 0, seen[0])
    lines.store(spare, width, seen[1])
    for lane in range(lanes, width):  # which all belong to the one case
        spare[0], spare[width] = max(spare[0], spare[lane]), spare[width] + spare[width + lane]
    scales = arenas.own_scales if step[layout.BATCHED + OUT] else arenas.common_scales
    for lane in range(lanes):
        peak = np.float64(spare[lane]).view(np.int64) >> 52
        atomic_max(scales, 2 * (step[layout.TENSORS + OUT] * lanes + lane) + PEAK, peak)
        if spare[width + lane] > 0:
            lost[min(lane, len(lost) - 1)] = True


@helper
def multiply(
    step: Int64s,
    offsets: Int32s,
    first_unit: int,
    last_unit: int,
    arenas: Arenas,
    lanes: int,
    limits: Range,
    spare: Reals,
    lost: Flags,
) -> None:
    """A unit is all rows and columns of one vector. `lost` starts at the first lane's case."""
    line_limits = (
        _scale_for(step, arenas, limits, lanes, spare),
        lines.filled(spare, limits.floor),
        lines.filled(spare, limits.replacement),
    )
    seen = lines.filled(spare, 0.0), lines.filled(spare, 0.0)
    run, inner_count = 1 if lanes > 1 else lines.width_of(spare), step[LIST_LENGTHS + INNER]
    outer = quotient(first_unit * run, inner_count)
    inner = first_unit * run - outer * inner_count
    rows_at, row_count = step[LIST_STARTS + ROWS], step[LIST_LENGTHS + ROWS]
    columns_at, column_count = step[LIST_STARTS + COLUMNS], step[LIST_LENGTHS + COLUMNS]
    for _ in range(first_unit, last_unit):
        left = _operand(step, offsets, arenas, as_word(LEFT), lanes, outer, inner)
        right = _operand(step, offsets, arenas, as_word(RIGHT), lanes, outer, inner)
        out = _operand(step, offsets, arenas, as_word(OUT), lanes, outer, inner)
        for row in range(rows_at, rows_at + row_count, layout.TILE_ROWS):
            next_row = int(row_count > 1)
            rows = (
                item(offsets, row) * left.stride,
                item(offsets, row + next_row) * left.stride,
                item(offsets, row + 2 * next_row) * left.stride,
                item(offsets, row + 3 * next_row) * left.stride,
            )
            for column in range(columns_at, columns_at + column_count):
                at = right.base + item(offsets, column + RIGHT * column_count) * right.stride
                sums = _any_tile(step, offsets, left, right, rows, at, row_count > 1)
                at = out.base + item(offsets, column + OUT * column_count) * out.stride
                place = row + OUT * row_count
                index = at + item(offsets, place) * out.stride
                seen = _finish(sums[0], out, offsets, index, line_limits, seen)
                if row_count > 1:
                    index = at + item(offsets, place + 1) * out.stride
                    seen = _finish(sums[1], out, offsets, index, line_limits, seen)
                    index = at + item(offsets, place + 2) * out.stride
                    seen = _finish(sums[2], out, offsets, index, line_limits, seen)
                    index = at + item(offsets, place + 3) * out.stride
                    seen = _finish(sums[3], out, offsets, index, line_limits, seen)
        inner += run
        if inner == inner_count:
            outer, inner = outer + 1, 0
    _publish(step, arenas, lanes, seen, spare, lost)
