"""From tiles to whole pairs on one CPU thread. `tops` and `lefts` are as in `Checkpoints`."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int64s, Integers
from biowarp.compute.jit import helper, kernel
from biowarp.homology.pairwise.grid import FIT, GLOBAL, LOCAL, PEAK, SEMI_GLOBAL, H, Region, Scheme
from biowarp.homology.pairwise.tile_kernels import (
    COLUMN,
    END_COLUMN,
    END_ROW,
    FINISHED,
    MOVES,
    PAIR,
    QUERY_GAP,
    ROW,
    SCORE,
    SEEKING_END,
    STATE,
    TARGET_GAP,
    Scratch,
    fill,
    walk,
)
from biowarp.sequences import alphabet

SUMMARY_FIELDS = (
    *("query_start", "query_end", "target_start", "target_end"),
    *("identities", "positives", "gap_openings", "length"),
)

_LETTERS = np.frombuffer(alphabet.LETTERS.encode(), np.uint8).copy()
_DASH = ord("-")


class Pairs(NamedTuple):
    """The nth pair is queries[query_spans[n, 0] : query_spans[n, 1]] and its like for targets."""

    queries: Bytes
    query_spans: Int64s
    targets: Bytes
    target_spans: Int64s


class Trail(NamedTuple):
    """A walk back, from the end of the alignment."""

    cursor: Int64s
    moves: Bytes


class Spelling(NamedTuple):
    """Alignments, with their rows end to end as text."""

    summaries: Int64s
    query_rows: Bytes
    target_rows: Bytes


@kernel
def write_first_borders(scheme: Scheme, top: Integers, left: Integers) -> None:
    """Row 0 and column 0. Skipping a sequence's first residues is free, or costs a gap."""
    for column in range(len(top)):
        free = scheme.mode != GLOBAL
        top[column, H] = column * scheme.extend if free or column == 0 else -scheme.open
        top[column, PEAK] = (column + 1) * scheme.extend if free else -scheme.open
    for row in range(len(left)):
        free = scheme.mode in (LOCAL, SEMI_GLOBAL)
        left[row, H] = left[row, PEAK] = (row + 1) * scheme.extend if free else -scheme.open


@helper
def _tile(
    region: Region, row: int, column: int, rows: int, columns: int, top: Integers, left: Integers
) -> Region:
    return Region(
        region.row + row,
        region.column + column,
        region.query[row : row + rows],
        region.target[column : column + columns],
        top[column:],
        left[row:],
    )


@kernel
def sweep(
    scheme: Scheme,
    scratch: Scratch,
    region: Region,
    block: tuple[int, int, int, int],
    step: int,
    tops: Integers,
    lefts: Integers,
    keep: bool,
) -> tuple[int, int, int]:
    """Fill a block of tiles: its first row and column in the region, and those after its last.

    A border that lies between two checkpoints waits in the later one. Returns a `Best`.
    """
    first_row, first_column, end_row, end_column = block
    best = (0, 0, 0)
    for row in range(first_row, end_row, scheme.side):
        rows = min(scheme.side, end_row - row)
        for column in range(first_column, end_column, scheme.side):
            top, left = tops[(row + step - 1) // step], lefts[(column + step - 1) // step]
            tile = _tile(
                region, row, column, rows, min(scheme.side, end_column - column), top, left
            )
            bottom, right = tops[row // step + 1][column:], lefts[column // step + 1][row:]
            score, at = fill(scheme, scratch, tile, bottom, right, keep)
            if -score < best[0] or (-score == best[0] and at < best[1]):
                best = (-score, at, tile.row + rows)
    return best


@kernel
def place_cursor(
    scheme: Scheme,
    best: tuple[int, int, int],
    bottom: Integers,
    right: Integers,
    cursor: Int64s,
) -> int:
    """Put the cursor on the first best cell that the mode may end in, and return the score."""
    rows, columns = len(right), len(bottom)
    score, column, row = -best[0], best[1], best[2]
    if scheme.mode != LOCAL:
        row, column = rows, columns
        score = right[rows - 1, H] - (rows + columns) * scheme.extend
    # From the last cell back, so that the earliest of equals stays.
    if scheme.mode == SEMI_GLOBAL:
        for at in range(rows - 1, -1, -1):
            other = right[at - 1, H] - (at + columns) * scheme.extend if at else 0
            if other >= score:
                score, row = other, at
    if scheme.mode in (SEMI_GLOBAL, FIT):
        for at in range(columns - 1, -1, -1):
            other = bottom[at, H] - (rows + at) * scheme.extend
            if other >= score:
                score, row, column = other, rows, at
    cursor[ROW] = cursor[END_ROW] = row
    cursor[COLUMN] = cursor[END_COLUMN] = column
    cursor[SCORE] = score + (row + column) * scheme.extend
    cursor[STATE], cursor[MOVES] = SEEKING_END if scheme.mode == LOCAL else PAIR, 0
    return score


@helper
def _is_inside(cursor: Int64s, region: Region) -> bool:
    inside: bool = cursor[ROW] > region.row and cursor[COLUMN] > region.column
    return inside and cursor[STATE] != FINISHED


@kernel
def trace(
    scheme: Scheme,
    scratch: Scratch,
    region: Region,
    tops: Integers,
    lefts: Integers,
    trail: Trail,
    kept: bool,
) -> None:
    """Walk back out of a region that has a checkpoint at every tile, and use up its checkpoints.

    `kept` says that the region is one tile, which is still in the scratch.
    """
    side, cursor = scheme.side, trail.cursor
    while _is_inside(cursor, region):
        end_row, end_column = cursor[ROW] - region.row, cursor[COLUMN] - region.column
        if kept:
            end_row, end_column = len(region.query), len(region.target)
        row, column = (end_row - 1) // side * side, (end_column - 1) // side * side
        if not kept:
            block = row, column, end_row, end_column
            sweep(scheme, scratch, region, block, side, tops, lefts, not kept)
        top, left = tops[row // side], lefts[column // side]
        tile = _tile(region, row, column, end_row - row, end_column - column, top, left)
        walk(scheme, scratch, tile, cursor, trail.moves)


@kernel
def spell(
    scheme: Scheme,
    query: Bytes,
    target: Bytes,
    trail: Trail,
    spelling: Spelling,
    pair: int,
    start: int,
) -> int:
    """Write a finished walk's summary, and its rows from `start` on. Returns where they end."""
    cursor, moves = trail
    row, column, end_row, end_column = (
        cursor[ROW],
        cursor[COLUMN],
        cursor[END_ROW],
        cursor[END_COLUMN],
    )
    # The walk ended in row 0 or column 0, and may have begun in the last of either.
    leading = 0 if scheme.mode == LOCAL else row if scheme.mode == FIT else row + column
    trailing: int = (len(query) - end_row + len(target) - end_column) * (scheme.mode == SEMI_GLOBAL)
    leading_move = TARGET_GAP if row else QUERY_GAP
    trailing_move = TARGET_GAP if end_row < len(query) else QUERY_GAP
    if leading:
        row = column = 0
    summary = spelling.summaries[pair]
    summary[0], summary[2] = row, column
    query_row, target_row = spelling.query_rows[start:], spelling.target_rows[start:]
    walked: int = leading + cursor[MOVES]
    identities = positives = openings = 0
    previous = PAIR
    for at in range(walked + trailing):
        move = trailing_move
        if at < walked:
            move = leading_move if at < leading else moves[walked - 1 - at]
        query_row[at] = _DASH if move == QUERY_GAP else _LETTERS[query[row]]
        target_row[at] = _DASH if move == TARGET_GAP else _LETTERS[target[column]]
        if move == PAIR:
            same = query[row] == target[column]
            identities += same
            positives += same | (scheme.gains[target[column], query[row]] > 2 * scheme.extend)
        else:
            openings += move != previous
        row, column, previous = row + (move != QUERY_GAP), column + (move != TARGET_GAP), move
    summary[1], summary[3], summary[7] = row, column, walked + trailing
    summary[4], summary[5], summary[6] = identities, positives, openings
    return start + walked + trailing


@kernel
def align_pairs(
    scheme: Scheme,
    scratch: Scratch,
    pairs: Pairs,
    borders: Integers,
    trail: Trail,
    scores: Int64s,
    spelling: Spelling,
) -> None:
    """Score each pair, and align it if `spelling` has summaries.

    `borders` holds the checkpoints of any one pair: at every tile to align it, and otherwise the
    first and the last.
    """
    tracing, written = len(spelling.summaries) > 0, 0
    for pair in range(len(scores)):
        query = pairs.queries[pairs.query_spans[pair, 0] : pairs.query_spans[pair, 1]]
        target = pairs.targets[pairs.target_spans[pair, 0] : pairs.target_spans[pair, 1]]
        rows, columns = len(query), len(target)
        step = scheme.side if tracing else (rows + columns) * scheme.side
        top_count, left_count = (rows - 1) // step + 2, (columns - 1) // step + 2
        middle = top_count * columns * 2
        tops = borders[:middle].reshape(top_count, columns, 2)
        lefts = borders[middle : middle + left_count * rows * 2].reshape(left_count, rows, 2)
        region = Region(0, 0, query, target, tops[0], lefts[0])
        write_first_borders(scheme, region.top, region.left)
        keep = tracing and max(rows, columns) <= scheme.side
        block = region.row, region.column, rows, columns  # a literal 0 would compile `sweep` anew
        best = sweep(scheme, scratch, region, block, step, tops, lefts, keep)
        scores[pair] = place_cursor(scheme, best, tops[-1], lefts[-1], trail.cursor)
        if tracing:
            trace(scheme, scratch, region, tops, lefts, trail, keep)
            written = spell(scheme, query, target, trail, spelling, pair, written)
