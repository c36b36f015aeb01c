"""Read identifiers, and when two of them name mates."""

import numpy as np

from biowarp.compute.arrays import Bytes, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.sequences.read_batch import HEADER, HEADER_END, ReadBatch

SUFFIX_SIZE = 2

_SPACE, _TAB, _RETURN, _SLASH, _DOT, _UNDERSCORE, _ONE, _TWO = b" \t\r/._12"


@helper
def _is_space(byte: int) -> bool:
    return byte <= _SPACE and (byte == _SPACE or _TAB <= byte <= _RETURN)


@helper
def _identifier(text: Bytes, start: int, header_end: int) -> tuple[int, int, int, int]:
    """Its start and size; and if it ends in a mark and 1 or 2, these two bytes, or else zeros."""
    while start < header_end and _is_space(text[np.uint64(start)]):
        start += 1
    end = start
    while end < header_end and not _is_space(text[np.uint64(end)]):
        end += 1
    if end - start > SUFFIX_SIZE:
        mark, number = int(text[end - 2]), int(text[end - 1])
        if _ONE <= number <= _TWO and mark in (_SLASH, _DOT, _UNDERSCORE):
            return start, end - start, mark, number
    return start, end - start, 0, 0


@kernel
def _copy_names(
    text: Bytes,
    places: Int64s,
    mate_text: Bytes,
    mate_places: Int64s,
    paired: bool,
    names: Bytes,
    ends: Int64s,
) -> int:
    """Returns the first row whose names do not pair, or else the number of rows."""
    filled = 0
    for row in range(len(places)):
        start, size, mark, number = _identifier(text, places[row, HEADER], places[row, HEADER_END])
        mate_start = start
        if paired:
            mate_start, mate_size, mate_mark, mate_number = _identifier(
                mate_text, mate_places[row, HEADER], mate_places[row, HEADER_END]
            )
            if mark == mate_mark and number != mate_number:
                size -= SUFFIX_SIZE
                mate_size -= SUFFIX_SIZE
            elif mark == _SLASH and mate_mark == _SLASH:
                return row
            else:
                size -= SUFFIX_SIZE * (mark == _SLASH)
                mate_size -= SUFFIX_SIZE * (mate_mark == _SLASH)
            if size != mate_size:
                return row
        for index in range(size):
            byte = text[np.uint64(start + index)]
            if byte != mate_text[np.uint64(mate_start + index)]:
                return row
            names[np.uint64(filled + index)] = byte
        filled += size
        ends[row] = filled
    return len(places)


def fragment_names(first: ReadBatch, second: ReadBatch | None) -> tuple[Bytes, Int64s]:
    """The names end to end, and where each ends. They stop before the first that do not pair.

    Names pair if they are equal without any /1 and /2, unless both claim to be the same mate; and
    if they differ only in a last .1 and .2, or _1 and _2.
    """
    mates = first if second is None else second
    names = np.empty((first.places[:, HEADER_END] - first.places[:, HEADER]).sum(), np.uint8)
    ends = np.empty(len(first), np.int64)
    count = _copy_names(
        first.text, first.places, mates.text, mates.places, second is not None, names, ends
    )
    return names[: ends[count - 1] if count else 0], ends[:count]
