"""The database in the form that layout.cuh describes."""

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s, offsets_of, spans
from biowarp.compute.jit import kernel
from biowarp.compute.threads import Workers
from biowarp.homology.scanning import RankedTargets
from biowarp.sequences import alphabet

CHUNK = 8
CHUNK_BYTES = 2 * CHUNK
SEPARATOR = alphabet.SIZE
LETTERS = alphabet.SIZE + 1
WARP = 32

_TASK_CHUNKS = 1 << 17


def chunk_starts_of(targets: RankedTargets) -> Int64s:
    return offsets_of(targets.lengths[::2] // CHUNK + 1)  # one column more, for the separator


def lay_out(
    targets: RankedTargets, chunk_starts: Int64s, first: int, last: int, workers: Workers
) -> Bytes:
    """The chunks of twins `first` up to `last`."""
    starts = chunk_starts[first : last + 1] - chunk_starts[first]
    chunks = np.empty(starts[-1] * CHUNK_BYTES, np.uint8)

    def fill(span: tuple[int, int]) -> None:
        order = targets.order[2 * (first + span[0]) : 2 * (first + span[1])]
        sequences = targets.sequences
        _interleave_twins(sequences.residues, sequences.offsets, order, starts[span[0] :], chunks)

    workers.run(fill, spans(starts, _TASK_CHUNKS))
    return chunks


@kernel
def _interleave_twins(
    residues: Bytes, offsets: Int64s, order: Int32s, chunk_starts: Int64s, chunks: Bytes
) -> None:
    for rank in range(len(order)):
        start = chunk_starts[rank // 2] * CHUNK_BYTES
        if rank % 2 == 0:
            for at in range(start, chunk_starts[rank // 2 + 1] * CHUNK_BYTES):
                chunks[at] = SEPARATOR
        start += rank % 2 * CHUNK
        target = residues[offsets[order[rank]] : offsets[order[rank] + 1]]
        for column in range(1, len(target) + 1):
            chunks[start + column // CHUNK * CHUNK_BYTES + column % CHUNK] = target[column - 1]
