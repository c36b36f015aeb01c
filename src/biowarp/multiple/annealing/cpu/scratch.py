"""What the steps of the kernel work on, as pointers."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.multiple.annealing.compiling import Pointer, address_of, step
from biowarp.multiple.annealing.layout import Problem, cell_count

BLOCK = 16
"""Prefix maxima are kept in blocks of this many, each updated by a few vector instructions."""
SINKS = 8
"""Entries that do not count are added to spare sums, which saves a branch."""

_LISTS, _SUMS = 5, 4
_SPARE = BLOCK + SINKS


class Work(NamedTuple):
    """One alignment in the making, and its thread's scratch space."""

    sequences: int
    widest: int
    offsets: Pointer
    starts: Pointer
    entries: Pointer
    columns: Pointer
    scores: Pointer
    sides: Pointer  # by sequence
    links: Pointer  # by residue: the next lifted residue of its row, or -1
    heads: Pointer  # by row: its first residue, or -1
    pairing: Pointer
    first_list: Pointer  # each step names these three for itself
    second_list: Pointer
    third_list: Pointer
    cells: Pointer
    sums: Pointer  # these four are int64
    gained: Pointer
    lost: Pointer
    new_scores: Pointer


class Move(NamedTuple):
    """The moving sequences have `rows` columns from `low` on, and the staying ones `span`."""

    action: int
    low: int
    rows: int
    span: int
    distance: int  # of a shift
    sequence_pairs: int  # between the two sides
    cost: int


def scratch_sizes(count: int, residues: int, widest: int) -> tuple[int, int]:
    """The numbers of int32 and of int64."""
    length = 2 * (widest + _SPARE)
    return count + residues + _LISTS * length + cell_count(widest), _SUMS * length


def new_scratch(count: int, residues: int, widest: int) -> tuple[Int32s, Int64s]:
    narrow, wide = scratch_sizes(count, residues, widest)
    return np.empty(narrow, np.int32), np.zeros(wide, np.int64)


@step
def work_on(
    problem: Problem, columns: Int32s, scores: Int64s, row: int, narrow: Int32s, wide: Int64s
) -> Work:
    count, residues, widest = len(problem.offsets) - 1, columns.shape[1], scores.shape[1]
    lists, length = count + residues, 2 * (widest + _SPARE)
    return Work(
        count,
        widest,
        address_of(problem.offsets, 0),
        address_of(problem.starts, 0),
        address_of(problem.entries, 0),
        address_of(columns, row * residues),
        address_of(scores, row * widest),
        address_of(narrow, 0),
        address_of(narrow, count),
        address_of(narrow, lists),
        address_of(narrow, lists + length),
        address_of(narrow, lists + 2 * length),
        address_of(narrow, lists + 3 * length),
        address_of(narrow, lists + 4 * length),
        address_of(narrow, lists + 5 * length),
        address_of(wide, 0),
        address_of(wide, length),
        address_of(wide, 2 * length),
        address_of(wide, 3 * length),
    )
