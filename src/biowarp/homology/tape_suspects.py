"""The exact check of places where a tape scan's bound only just reaches a cutoff.

Most of them are false. A head reaches its cutoff for the first time in its last pair, so every
part of it that ends there scores above 0. Aligning backwards from a suspected block of cells can
therefore drop whatever falls to 0, and chance ends that within some dozens of columns.
"""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.homology.scanning import SEGMENT, SEGMENT_SLACK, Marks
from biowarp.homology.tape_bound import segment_count
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_COLUMNS = SEGMENT_SLACK + 1  # of a block, so that the segment of its last one stands for all
_REACH = 512  # in rows and columns; a check that gets this far marks its block
_DROPPED = -(1 << 40)


class Suspects(NamedTuple):
    """Blocks of cells in which a head may end. They may reach past the query and the tape."""

    queries: Int64s
    last_rows: Int64s
    last_columns: Int64s
    rows: int  # of each block


def confirmed(
    suspects: Suspects, queries: SequenceSet, tape: Bytes, scoring: Scoring, cutoffs: Int32s
) -> Marks:
    """The marks for the blocks in which a head does end."""
    if not len(suspects.queries):
        return Marks(np.empty(0, np.int32), np.empty(0, np.int64))
    order = np.lexsort((suspects.last_columns, suspects.queries))
    members, last_columns = suspects.queries[order], suspects.last_columns[order]
    found = np.zeros(len(order), np.uint8)
    _check_blocks(
        members,
        suspects.last_rows[order],
        last_columns,
        suspects.rows,
        queries.residues,
        queries.offsets,
        cutoffs,
        tape,
        scoring.matrix,
        scoring.gap_open,
        scoring.gap_extend,
        np.empty((2, _REACH), np.int64),
        found,
    )
    kept = found.view(bool)
    segments = np.minimum(last_columns[kept] // SEGMENT, segment_count(len(tape)) - 1)
    return Marks(members[kept].astype(np.int32), segments)


@helper
def _may_end_a_head(
    query: Bytes,
    tape: Bytes,
    rows: int,
    columns: int,
    matrix: Int32s,
    gap_open: int,
    gap_extend: int,
    cutoff: int,
    scratch: Int64s,
) -> bool:
    """In the last `rows` and `columns` of these sequences, which count from their ends."""
    h, e = scratch[0], scratch[1]
    first = stop = 0  # the rows that the column before kept
    for column in range(min(len(tape), _REACH)):
        letter, starts = tape[len(tape) - 1 - column], rows if column < columns else 0
        row = 0 if starts else first
        next_first, next_stop, diagonal, f = _REACH, 0, _DROPPED, _DROPPED
        while row < len(query) and (row <= stop or row < starts or f > 0):
            if row == _REACH:
                return True
            match = max(diagonal, 0) if row < starts else diagonal
            match += matrix[query[len(query) - 1 - row], letter]
            if match >= cutoff:
                return True
            diagonal, gap = (h[row], e[row]) if first <= row < stop else (_DROPPED, _DROPPED)
            best = max(match, gap, f)
            opened = best - gap_open
            e[row], f = max(gap, opened) - gap_extend, max(f, opened) - gap_extend
            h[row] = best if best > 0 else _DROPPED
            if best > 0:
                next_first, next_stop = min(next_first, row), row + 1
            row += 1
        first, stop = next_first, next_stop
        if stop == 0 and column + 1 >= columns:
            return False
    return len(tape) > _REACH


@kernel
def _check_blocks(
    members: Int64s,
    last_rows: Int64s,
    last_columns: Int64s,
    rows: int,
    residues: Bytes,
    offsets: Int64s,
    cutoffs: Int32s,
    tape: Bytes,
    matrix: Int32s,
    gap_open: int,
    gap_extend: int,
    scratch: Int64s,
    found: Bytes,
) -> None:
    """Set `found` for the first such block of each query and segment. The blocks are sorted."""
    marked_query = marked_segment = -1
    for block in range(len(members)):
        query, segment = members[block], last_columns[block] // SEGMENT
        if query == marked_query and segment == marked_segment:
            continue
        letters = residues[offsets[query] : offsets[query + 1]][: last_rows[block] + 1]
        before = tape[: last_columns[block] + 1]
        if _may_end_a_head(
            letters, before, rows, _COLUMNS, matrix, gap_open, gap_extend, cutoffs[query], scratch
        ):
            found[block], marked_query, marked_segment = 1, query, segment
