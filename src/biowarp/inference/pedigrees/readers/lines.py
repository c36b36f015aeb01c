"""The lines of a text file of any size, and the rows of PLINK's tables."""

from collections.abc import Iterator

from biowarp.errors import InputError
from biowarp.files.blocks import Blocks

Lines = Iterator[tuple[int, bytes]]
"""Each with its number."""

_SPREADSHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TO_TABS = {separator: bytes.maketrans(separator, b"\t") for separator in (b",", b";")}
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()


def numbered_lines(blocks: Blocks) -> Lines:
    return enumerate(_lines(blocks), 1)


def table_rows(blocks: Blocks, label: str, columns: int) -> Lines:
    """Stripped lines whose cells are apart by white space. Empty ones and comments are left out.

    A spreadsheet's commas or semicolons, and its quotes, are converted.
    """
    separator = None
    for number, line in numbered_lines(blocks):
        if line.startswith(_SPREADSHEETS) or b"\0" in line:
            raise InputError(
                f"{label}: this is a spreadsheet or other binary data; save it as plain text"
            )
        if not line.isascii():
            line = line.replace(_NO_BREAK_SPACE, b" ")
        line = line.replace(b'"', b"").strip()
        if not line or line.startswith(b"#"):
            continue
        if separator is None:
            fitting = (each for each in _TO_TABS if line.count(each) >= columns - 1)
            separator = b"" if b"\t" in line else next(fitting, b"")
        if separator:
            line = line.translate(_TO_TABS[separator]).strip()
        if line:
            yield number, line


def _lines(blocks: Blocks) -> Iterator[bytes]:
    pending: list[bytes] = []
    after_return = False
    for block in blocks:
        text = block.removeprefix(b"\n") if after_return else block
        after_return = text.endswith(b"\r")
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        *whole, rest = text.split(b"\n")
        if whole:
            whole[0], pending = b"".join([*pending, whole[0]]), []
            yield from whole
        pending.append(rest)
    if last := b"".join(pending):
        yield last
