"""Turn Clustal, Stockholm and PHYLIP into FASTA, so that one parser checks all letters."""

import itertools
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator

from biowarp.errors import BiowarpWarning, InputError
from biowarp.files.encoding import decode
from biowarp.wording import listed

_Record = tuple[bytes, bytes]  # a header and its row
_Reader = Callable[[list[bytes], str], list[_Record]]

_STRICT_NAME_WIDTH = 10
_NOT_IN_ROWS = b" \t\v\f0123456789"
_A3M_COMMENT = re.compile(rb"#[^\r\n]*\s+>")
_ANNOTATION = re.compile(rb"#=G(?:[FC]|[SR]\s+\S+)\s+(\S+)")
_REMADE_ANNOTATIONS = {"#=GS DE", "#=GC PP_cons"}


def is_aligned_format(head: bytes) -> bool:
    return _reader_of(head) is not None


def has_a3m_comment(head: bytes) -> bool:
    """HH-suite and ColabFold may put a line that starts with '#' above the first record."""
    return bool(_A3M_COMMENT.match(head))


def as_fasta(text: bytes, label: str) -> Iterator[bytes]:
    """For a text of which `is_aligned_format` holds."""
    reader = _reader_of(text)
    assert reader
    records = reader(text.splitlines(), label)
    if not records:
        raise InputError(f"{label}: no sequences in this alignment; check how it was made")
    for header, row in records:
        if len(row) != len(records[0][1]):
            raise InputError(
                f"{label}: the row of {_name(header)!r} has {len(row):,} columns, but that of "
                f"{_name(records[0][0])!r} has {len(records[0][1]):,}; the file is damaged or "
                "truncated, so copy or make it again"
            )
    # After a gap, these cannot start a record or a comment, and so are errors as they should be.
    return (
        b">%b\n%b\n" % (name, b"-" * row.startswith((b">", b";")) + row) for name, row in records
    )


def _name(header: bytes) -> str:
    return decode(header.partition(b" ")[0])


def _reader_of(head: bytes) -> _Reader | None:
    if re.match(rb"\s*(CLUSTAL|(MUSCLE|PROBCONS|MSAPROBS|Kalign|Biopython) .*alignment)", head):
        return _clustal
    if re.match(rb"\s*# STOCKHOLM", head):
        return _stockholm
    return _phylip if re.match(rb"\s*\d+[ \t]+\d+[ \tIS]*[\r\n]", head) else None


class _Interleaved:
    """Rows that come in blocks. A name that a block repeats starts a row of its own."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._pieces: dict[tuple[bytes, int], list[bytes]] = {}
        self._in_block: Counter[bytes] = Counter()

    def end_block(self) -> None:
        self._in_block.clear()

    def add(self, line: bytes, number: int) -> None:
        name, *rest = line.split(None, 1)
        if not rest:
            raise InputError(
                f"{self._label}, line {number}: expected a name and a row; the file is damaged or "
                "truncated, so copy or make it again"
            )
        self._in_block[name] += 1
        pieces = self._pieces.setdefault((name, self._in_block[name]), [])
        pieces.append(rest[0].translate(None, _NOT_IN_ROWS))

    def records(self) -> list[_Record]:
        return [(name, b"".join(pieces)) for (name, _), pieces in self._pieces.items()]


def _clustal(lines: list[bytes], label: str) -> list[_Record]:
    rows = _Interleaved(label)
    title = next(number for number, line in enumerate(lines, 1) if line.strip())
    for number, line in enumerate(lines[title:], title + 1):
        if not line.strip(b" \t*:."):  # the marks of conservation close a block
            rows.end_block()
        elif line.startswith(b"CLUSTAL "):
            raise _second_alignment(label, number)
        else:
            rows.add(line, number)
    return rows.records()


def _stockholm(lines: list[bytes], label: str) -> list[_Record]:
    rows, ended = _Interleaved(label), False
    descriptions: dict[bytes, list[bytes]] = {}
    annotations = set()
    for number, line in enumerate(map(bytes.strip, lines), 1):
        if not line:
            rows.end_block()
        elif ended:
            raise _second_alignment(label, number)
        elif line == b"//":
            ended = True
        elif found := re.match(rb"#=GS\s+(\S+)\s+DE\s+(.*)", line):
            descriptions.setdefault(found[1], []).append(found[2])
        elif found := _ANNOTATION.match(line):
            annotations.add(decode(b"%b %b" % (line[:4], found[1])))
        elif not line.startswith(b"#"):
            rows.add(line, number)
    if not ended:
        raise InputError(
            f"{label}: the Stockholm alignment does not end in '//'; it is truncated, so "
            "download or copy it again"
        )
    if lost := sorted(annotations - _REMADE_ANNOTATIONS):
        message = f"{label}: its annotations are not carried over: {listed(lost)}"
        warnings.warn(message, BiowarpWarning, stacklevel=2)
    return [(b" ".join([name, *descriptions.get(name, [])]), row) for name, row in rows.records()]


def _second_alignment(label: str, number: int) -> InputError:
    return InputError(
        f"{label}, line {number}: more follows the end of the alignment; give each alignment a "
        "file of its own"
    )


def _phylip(lines: list[bytes], label: str) -> list[_Record]:
    """The file does not say which dialect it is in, but only the right one gives its width."""
    title, *lines = filter(bytes.strip, lines)
    count, width = map(int, re.findall(rb"\d+", title))
    for split, gather in itertools.product((_relaxed, _strict), (_interleaved, _sequential)):
        records = gather(lines, split, count, width) if 0 < count <= len(lines) else []
        if len(records) == count and all(len(row) == width for _, row in records):
            if dotted := [name for name, row in records if b"." in row]:
                raise InputError(
                    f"{label}, record {decode(dotted[0])!r}: in PHYLIP, '.' may be a gap or the "
                    "first row's letter; write '-' or that letter"
                )
            return records
    raise InputError(
        f"{label}: its first line promises {count:,} PHYLIP rows of {width:,} columns, which is "
        "not what follows; the file is damaged or truncated, so copy or make it again"
    )


def _relaxed(line: bytes) -> _Record:
    name, *rest = line.split()
    return name, b"".join(rest)


def _strict(line: bytes) -> _Record:
    return line[:_STRICT_NAME_WIDTH].strip(), b"".join(line[_STRICT_NAME_WIDTH:].split())


def _interleaved(
    lines: list[bytes], split: Callable[[bytes], _Record], count: int, width: int
) -> list[_Record]:
    return [
        (name, start + b"".join(b"".join(lines[count + at :: count]).split()))
        for at, (name, start) in enumerate(map(split, lines[:count]))
    ]


def _sequential(
    lines: list[bytes], split: Callable[[bytes], _Record], count: int, width: int
) -> list[_Record]:
    records, rest = [], iter(lines)
    for name, start in map(split, rest):
        row = bytearray(start)
        while len(row) < width and (line := next(rest, b"")):
            row += b"".join(line.split())
        records.append((name, bytes(row)))
    return records
