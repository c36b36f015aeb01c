"""How a run shares out the host's memory."""

from biowarp.binning import grouping
from biowarp.binning.pieces import Pieces
from biowarp.compute.resources import Resources

METHOD_BYTES_PER_PIECE = 70
"""The least that the method needs beside the reads."""

_BYTES_PER_PAIR = 360
_LEAST_TABLE_BYTES_PER_PIECE = 16


def leaves_room_for_gpu(resources: Resources, read_bytes: int, pieces: int) -> bool:
    """A GPU's libraries take host memory too."""
    return read_bytes + METHOD_BYTES_PER_PIECE * pieces <= resources.data_bytes(with_gpu=True)


def table_bytes(resources: Resources, read_bytes: int, pieces: Pieces, *, with_gpu: bool) -> int:
    """A smaller table means more passes, so it takes all that a pair's allowance leaves."""
    pairs = max(pieces.fragments, len(pieces) // 4)
    allowed = min(_BYTES_PER_PAIR * pairs + (32 << 20), resources.data_bytes(with_gpu=with_gpu))
    taken = read_bytes + len(pieces) * (grouping.BYTES_PER_PIECE + 8)
    return max(allowed - taken, _LEAST_TABLE_BYTES_PER_PIECE * len(pieces))
