"""Find FASTQ records of the plainest kind with vectors. All others are left to the parser."""

from biowarp.compute import vectors
from biowarp.compute.arrays import Bytes, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.sequences import read_batch as column
from biowarp.sequences.read_batch import PADDING

LINES = 4

_AT, _PLUS, _TAB, _RETURN, _FEED, _UPPER_A, _LOWER_A = b"@+\t\r\nAa"
_FIRST_QUALITY, _LAST_QUALITY = b"!~"
_LETTERS = 26


@helper
def _run_end(text: Bytes, position: int, first: int, other_first: int, count: int) -> int:
    """The next byte that is in neither of two ranges of `count` values."""
    outside = 0
    position -= vectors.lane_count(text)
    while not outside:
        position += vectors.lane_count(text)
        block = vectors.load(text, position)
        distance = vectors.minimum(
            vectors.subtract(block, vectors.splat(text, first)),
            vectors.subtract(block, vectors.splat(text, other_first)),
        )
        outside = vectors.lanes_at_least(distance, vectors.splat(text, count))
    end: int = position + vectors.lowest_bit(outside)
    return end


@helper
def _free_text_end(text: Bytes, position: int) -> int:
    while True:
        position = _run_end(text, position, _RETURN + 1, _RETURN + 1, 255 - _RETURN)
        if text[position] != _TAB:
            return position
        position += 1


@kernel
def find_records(text: Bytes, position: int, places: Int64s) -> tuple[int, int, bool]:
    """Fill rows of `places` with the records of four lines that follow `position`.

    Returns their number, where they end, and whether what comes next is of another kind, rather
    than cut off by the end of the text or of `places`.
    """
    size = len(text) - PADDING
    for row in range(len(places)):
        if text[position] != _AT:
            return row, position, position < size
        header_end = _free_text_end(text, position)
        end = header_end + (text[header_end] == _RETURN)
        if text[end] != _FEED:
            return row, position, end < size

        bases = end + 1
        end = _run_end(text, bases, _UPPER_A, _LOWER_A, _LETTERS)
        length = end - bases
        end += text[end] == _RETURN
        if text[end] != _FEED or text[end + 1] != _PLUS:
            return row, position, end + 1 < size

        end = _free_text_end(text, end + 1)
        end += text[end] == _RETURN
        if text[end] != _FEED:
            return row, position, end < size

        qualities = end + 1
        end = _run_end(
            text, qualities, _FIRST_QUALITY, _FIRST_QUALITY, _LAST_QUALITY - _FIRST_QUALITY + 1
        )
        fits = end - qualities == length
        end += text[end] == _RETURN
        if text[end] != _FEED or not fits:
            return row, position, end < size

        places[row, column.HEADER] = position + 1
        places[row, column.HEADER_END] = header_end
        places[row, column.BASES] = bases
        places[row, column.LENGTH] = length
        places[row, column.QUALITIES] = qualities
        places[row, column.RECORD] = position
        places[row, column.RECORD_END] = position = end + 1
    return len(places), position, False
