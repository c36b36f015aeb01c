"""Alignments as text, a block at a time. Only Clustal breaks a row into several lines."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from biowarp._version import __version__
from biowarp.compute.arrays import Bytes, Floats, offsets_of
from biowarp.multiple.formats.names import names_for, padded
from biowarp.multiple.rows import GAP, Rows
from biowarp.sequences.verbatim import GAPS, translated

_CLUSTAL_COLUMNS, _CLUSTAL_NAME_WIDTH = 60, 16
_PHYLIP_NAME_WIDTH = 10  # so that readers of strict PHYLIP can take short names
_CONFIDENCE_TAG = b"#=GC PP_cons"
_CONFIDENCE_DIGITS = np.frombuffer(b"0123456789*", np.uint8)
_TABLE_LINES_AT_ONCE = 1 << 14
_DASHES_FOR_GAPS = bytes.maketrans(GAPS, b"-" * len(GAPS))


def fasta(rows: Rows) -> Iterator[bytes]:
    headers = rows.records.headers
    for part, cells in rows.row_blocks():
        yield _lines((b">%b\n" % header for header in headers[part]), cells)


def a3m(rows: Rows, match_columns: NDArray[np.bool_] | None) -> Iterator[bytes]:
    """Match columns, by default the first row's residues, are in upper case; the rest in lower."""
    if match_columns is None:
        match_columns = rows.cells(0, 1)[0] != GAP
    case_bits = np.where(match_columns, 0, 0x20).astype(np.uint8)
    for part, written in rows.row_blocks():
        text = written.tobytes().translate(_DASHES_FOR_GAPS).upper()
        cells = np.frombuffer(text, np.uint8).reshape(written.shape)
        if b"*" in text:  # it has no lower case, so it cannot be an insertion
            cells = np.where((cells == ord("*")) & ~match_columns, ord("X"), cells)
        kept = match_columns | (cells != GAP)
        yield b"".join(
            b">%b\n%b\n" % (header, row[shown].tobytes())
            for header, row, shown in zip(
                rows.records.headers[part], cells | case_bits, kept, strict=True
            )
        )


def phylip(rows: Rows, label: str) -> Iterator[bytes]:
    names, _ = padded(names_for("PHYLIP", rows.records.headers, label), _PHYLIP_NAME_WIDTH)
    yield b" %d %d\n" % (len(rows), rows.width)
    for part, cells in rows.row_blocks():
        yield _lines(names[part], _with_dashes(cells))


def stockholm(rows: Rows, confidence: Floats, label: str) -> Iterator[bytes]:
    names, _ = padded([*names_for("Stockholm", rows.records.headers, label), _CONFIDENCE_TAG])
    tag = names.pop()
    yield b"# STOCKHOLM 1.0\n"
    descriptions = [b"".join(header.split(None, 1)[1:]) for header in rows.records.headers]
    if any(descriptions):  # HMMER orders rows by their first mention, so all get a line
        yield b"".join(b"#=GS %bDE %b\n" % pair for pair in zip(names, descriptions, strict=True))
    yield b"\n"
    for part, cells in rows.row_blocks():
        yield _lines(names[part], cells)
    digits = _CONFIDENCE_DIGITS[(confidence.clip(0, 1) * 10 + 0.5).astype(np.intp)]
    yield tag + digits.tobytes() + b"\n//\n"


def clustal(rows: Rows, marks: Bytes, label: str) -> Iterator[bytes]:
    names, width = padded(names_for("Clustal", rows.records.headers, label), _CLUSTAL_NAME_WIDTH)
    names = [b"\n" + names[0], *names[1:], b" " * width]
    yield f"CLUSTAL multiple sequence alignment by biowarp {__version__}\n\n".encode()
    form = _Form(names, _CLUSTAL_COLUMNS)
    for part, cells in rows.column_blocks(_CLUSTAL_COLUMNS):
        marked = np.vstack([_with_dashes(cells), marks[part]])
        for start in range(0, marked.shape[1], _CLUSTAL_COLUMNS):
            block = marked[:, start : start + _CLUSTAL_COLUMNS]
            yield form.filled(block) if block.shape[1] == _CLUSTAL_COLUMNS else _lines(names, block)


def column_table(confidence: Floats, conservation: Floats, occupancy: Floats) -> Iterator[bytes]:
    yield b"column\tconfidence\tconservation\toccupancy\n"
    for start in range(0, len(confidence), _TABLE_LINES_AT_ONCE):
        part = slice(start, start + _TABLE_LINES_AT_ONCE)
        figures = np.column_stack([confidence[part], conservation[part], occupancy[part]]).tolist()
        yield b"".join(
            b"%d\t%.3f\t%.3f\t%.3f\n" % (number, *line)
            for number, line in enumerate(figures, start + 1)
        )


class _Form:
    """Lines that start the same way in every block, with room for each block's cells."""

    def __init__(self, starts: list[bytes], width: int) -> None:
        blank = b" " * width + b"\n"
        self._text = np.frombuffer(bytearray(blank.join(starts) + blank), np.uint8)
        ends = offsets_of(np.array([len(start) + len(blank) for start in starts]))[1:]
        self._places = ends - len(blank)
        self._windows = np.lib.stride_tricks.sliding_window_view(self._text, width, writeable=True)

    def filled(self, cells: Bytes) -> bytes:
        self._windows[self._places] = cells
        return self._text.tobytes()


def _lines(starts: Iterable[bytes], cells: Bytes) -> bytes:
    return b"".join(
        [b"%b%b\n" % (start, row.tobytes()) for start, row in zip(starts, cells, strict=True)]
    )


def _with_dashes(cells: Bytes) -> Bytes:
    return translated(cells, _DASHES_FOR_GAPS).reshape(cells.shape)
