"""The targets on a device, in the blocks that gotoh.cl describes."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s, offsets_of, spans
from biowarp.compute.jit import kernel
from biowarp.compute.opencl import Buffer
from biowarp.compute.threads import Workers
from biowarp.homology.opencl.programs import CHUNK, PADDING, border_bytes_per_cell
from biowarp.homology.opencl.workspace import Workspace
from biowarp.homology.scanning import RankedTargets

LEAST_FILL = 0.75
"""No target is shorter than this share of the longest in its block."""

_BLOCK_BYTES = 16
_UPLOAD_BYTES = 4 << 20  # laid out by one task


class Shelf(NamedTuple):
    """A run of blocks that fits one buffer."""

    words: Buffer
    table: Buffer  # of Blocks
    ranks: Int64s  # of each block's first target, and the end of the last
    columns: Int64s  # of each block
    starts: Int64s  # of each block, in bytes, and the end of the last


def shelve(targets: RankedTargets, workspace: Workspace, workers: Workers) -> list[Shelf]:
    """All targets, but for any at the first ranks that no buffer can hold."""
    padded = -(-targets.lengths // CHUNK) * CHUNK
    # Only a block of one target may outgrow the border. It is then scanned pair by pair.
    block_bytes = min(
        workspace.border_bytes // border_bytes_per_cell(wide=True), workspace.buffer_bytes
    )
    ranks = np.empty(len(targets) + 1, np.int64)
    ranks[0] = np.count_nonzero(padded > workspace.buffer_bytes)
    ranks = ranks[: _cut_blocks(padded, workspace.programs.group, block_bytes, ranks) + 1].copy()
    columns = padded[ranks[:-1]]
    starts = offsets_of(columns * np.diff(ranks))
    workspace.refuse_if_too_large(int(starts[-1]) + _BLOCK_BYTES * len(columns))
    runs = spans(starts, workspace.buffer_bytes, workspace.buffer_bytes // _BLOCK_BYTES)
    return [
        _upload(targets, ranks[first : last + 1], columns[first:last], workspace, workers)
        for first, last in runs
    ]


def _upload(
    targets: RankedTargets, ranks: Int64s, columns: Int64s, workspace: Workspace, workers: Workers
) -> Shelf:
    widths, sequences = np.diff(ranks), targets.sequences
    starts = offsets_of(columns * widths)

    def lay_out(span: tuple[int, int]) -> Bytes:
        first, last = span
        part = np.full(starts[last] - starts[first], PADDING, np.uint8)
        _interleave(
            sequences.residues,
            sequences.offsets,
            targets.order,
            ranks[first : last + 1],
            starts[first:last] - starts[first],
            part,
        )
        return part

    parts = workers.map(lay_out, spans(starts, _UPLOAD_BYTES), ahead=workers.threads + 1)
    words = workspace.upload(int(starts[-1]), parts)
    fields = starts[:-1] // CHUNK, widths, columns // CHUNK, ranks[:-1]
    table = np.column_stack(fields).astype(np.int32)
    return Shelf(words, workspace.upload(table.nbytes, [table]), ranks, columns, starts)


@kernel
def _cut_blocks(lengths: Int64s, most_targets: int, most_bytes: int, ranks: Int64s) -> int:
    """Fill in where each block ends, given where the first starts, and return their number."""
    count = 0
    while ranks[count] < len(lengths):
        start = ranks[count]
        limit = min(start + min(most_targets, most_bytes // lengths[start]), len(lengths))
        stop = start + 1
        while stop < limit and lengths[stop] >= LEAST_FILL * lengths[start]:
            stop += 1
        count += 1
        ranks[count] = stop
    return count


@kernel
def _interleave(
    residues: Bytes, offsets: Int64s, order: Int32s, ranks: Int64s, starts: Int64s, blocks: Bytes
) -> None:
    for block in range(len(starts)):
        stride = (ranks[block + 1] - ranks[block]) * CHUNK
        for rank in range(ranks[block], ranks[block + 1]):
            start = starts[block] + (rank - ranks[block]) * CHUNK
            target = residues[offsets[order[rank]] : offsets[order[rank] + 1]]
            for column in range(len(target)):
                blocks[start + column // CHUNK * stride + column % CHUNK] = target[column]
