"""Rows of text, made without a Python object for each."""

from biowarp.compute.arrays import Bytes, Int32s, Int64s
from biowarp.compute.jit import kernel

ESCAPE_SIZE = 4

_OPEN, _CLOSE, _ZERO, _LETTER_A = b"()0A"


@kernel
def format_rows(
    names: Bytes,
    name_offsets: Int64s,
    bins: Int32s,
    endings: Bytes,
    ending_offsets: Int64s,
    is_kept: Bytes,
    text: Bytes,
) -> int:
    """Each row is a name and ending number bin + 1, unless that is empty. Returns their size.

    A byte that is not kept is written in hexadecimal, as (2F).
    """
    size = 0
    for row in range(len(bins)):
        start, stop = ending_offsets[bins[row] + 1], ending_offsets[bins[row] + 2]
        if start == stop:
            continue
        for at in range(name_offsets[row], name_offsets[row + 1]):
            byte = names[at]
            if is_kept[byte]:
                text[size] = byte
                size += 1
            else:
                high, low = byte >> 4, byte & 15
                text[size] = _OPEN
                text[size + 1] = high + (_ZERO if high < 10 else _LETTER_A - 10)
                text[size + 2] = low + (_ZERO if low < 10 else _LETTER_A - 10)
                text[size + 3] = _CLOSE
                size += ESCAPE_SIZE
        for at in range(start, stop):
            text[size] = endings[at]
            size += 1
    return size
