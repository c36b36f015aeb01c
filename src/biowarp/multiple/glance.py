"""A family's size from the start of its file, before the reader and its compiler are loaded."""

import os
import re
import string
from pathlib import Path

from biowarp.files.input import estimate_size

_HEAD_BYTES = 1 << 18  # holds a family of the accurate method, whose work grows with the square
_HEADER = re.compile(rb">[^\r\n]*")
_NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode()))


def glance_at(path: str) -> tuple[int, int]:
    """About how many sequences and residues. Zeros for a pipe, and for all but plain FASTA."""
    if not (size := estimate_size(path)):
        return 0, 0
    try:
        with Path(path).open("rb", buffering=0) as stream:
            head = stream.read(_HEAD_BYTES)
            stream.seek(-len(head), os.SEEK_CUR)  # a path under /dev/fd may share its position
    except OSError:
        return 0, 0
    if not head.startswith(b">"):
        return 0, 0
    lines, count = _HEADER.subn(b"", head)
    residues = len(lines.translate(None, _NOT_LETTERS))
    return count * size // len(head), residues * size // len(head)
