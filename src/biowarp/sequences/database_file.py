"""A database file as a sequence set that is mapped into memory and checked as it is used."""

import errno
import os
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import spans
from biowarp.errors import BiowarpError, InputError, OutputError
from biowarp.files.checksum import crc32
from biowarp.files.input import FilePath, is_standard_stream, label_of
from biowarp.files.mapping import MappedFile
from biowarp.sequences import alphabet
from biowarp.sequences import database_format as layout
from biowarp.sequences.database_writer import scratch_file, write_database
from biowarp.sequences.nucleotide_check import Census
from biowarp.sequences.sequence_set import SequenceSet

_RECORDS_AT_ONCE = 1 << 14
_RESIDUES_AT_ONCE = 1 << 22


def is_database_file(source: object) -> bool:
    """Whether this is the path of a regular file that starts as a database does."""
    if not isinstance(source, str | os.PathLike) or is_standard_stream(source):
        return False
    try:
        if not stat.S_ISREG(Path(source).stat().st_mode):  # opening a pipe would disturb it
            return False
        with Path(source).open("rb", buffering=0) as file:
            return os.pread(file.fileno(), len(layout.MAGIC), 0) == layout.MAGIC
    except (OSError, ValueError, TypeError):
        return False


class DatabaseFile:
    """Opening reads the header alone. Several threads may use one database at once.

    Its arrays are the file itself, and must never be written to.
    """

    label: str
    longest: int
    """The residues of the longest record."""
    header_bytes: int
    unchecked: SequenceSet
    """The whole, valid only for the records that `load` has passed. Never ask for its `lengths`."""

    def __init__(self, path: FilePath) -> None:
        label = label_of(path)
        try:
            with Path(path).open("rb", buffering=0) as file:
                self._open(file.fileno(), label)
        except OSError as error:
            raise InputError(f"{label}: cannot be read ({error.strerror})") from error

    @classmethod
    def from_descriptor(cls, descriptor: int, label: str) -> "DatabaseFile":
        """The descriptor may be closed afterwards."""
        database = cls.__new__(cls)
        database._open(descriptor, label)
        return database

    def _open(self, descriptor: int, label: str) -> None:
        head = os.pread(descriptor, layout.HEADER_SIZE, 0)
        self._header = header = layout.Header.unpack(head, os.fstat(descriptor).st_size, label)
        self.label, self.longest, self.header_bytes = label, header.longest, header.header_bytes
        self._mapped = MappedFile(descriptor, label)
        self._bytes = self._mapped.as_array()
        extents = header.extents()
        self._table = self._bytes[extents[-1].stop :].view(layout.CHECKSUM_TYPE)
        self._table_is_checked = False
        self._is_checked = np.zeros(len(self._table), np.bool_)

        arrays = [self._bytes[each.start : each.start + each.size] for each in extents]
        residues, headers = arrays[::2]
        offsets, header_offsets = (array.view(layout.OFFSET_TYPE) for array in arrays[1::2])
        self.unchecked = SequenceSet(residues, offsets, headers, header_offsets)
        self._residues = _Section("residues", extents[0], residues, _are_codes)
        self._offsets = _Section(
            "offsets", extents[1], offsets, _offsets_rule(header.residues, 1, header.longest)
        )
        self._headers = _Section("headers", extents[2], headers, _are_on_one_line)
        self._header_offsets = _Section(
            "header offsets",
            extents[3],
            header_offsets,
            _offsets_rule(header.header_bytes, 0, header.header_bytes),
        )

    def __len__(self) -> int:
        return self._header.records

    @property
    def residue_count(self) -> int:
        return self._header.residues

    @cached_property
    def census(self) -> Census:
        header, name = self._header, ""
        if header.nucleotide_records:
            first = header.first_nucleotide_record
            self._check_headers(first, first + 1)
            name = self.unchecked.name(first)
        return Census(
            header.records,
            header.residues,
            header.nucleotide_records,
            header.nucleotide_residues,
            name,
            bool(header.flags & layout.ONLY_BASES),
        )

    def offset(self, index: int) -> int:
        """The residues before this record; all of them for the index after the last."""
        self._require_records(index, index)
        self._check(self._offsets, index, index + 1)
        return int(self.unchecked.offsets[index])

    def load(self, start: int, stop: int) -> SequenceSet:
        """Records start to stop, checked. Only their offsets are copied."""
        self._require_records(start, stop)
        self._check(self._offsets, start, stop + 1)
        self._check(self._residues, *self.unchecked.offsets[[start, stop]].tolist())
        self._check_headers(start, stop)
        return self.unchecked.slice(start, stop)

    def iter_blocks(self) -> Iterator[SequenceSet]:
        """All records in small sets, of which only one at a time stays resident."""
        for first, last in self._runs():
            for start, stop in spans(self.unchecked.offsets[first : last + 1], _RESIDUES_AT_ONCE):
                yield self.load(first + start, first + stop)
                self.release()

    def iter_sizes(self) -> Iterator[tuple[str, int]]:
        """Each record's name and length. No residue is read."""
        for start, stop in self._runs():
            self._check_headers(start, stop)
            labels = self.unchecked.labels(np.arange(start, stop))
            lengths = np.diff(self.unchecked.offsets[start : stop + 1]).tolist()
            self.release()
            yield from zip((name for name, _ in labels), lengths, strict=True)

    def release(self) -> None:
        """Lower the resident memory. Arrays stay valid, and what was checked stays so."""
        self._mapped.release()

    def _runs(self) -> Iterator[tuple[int, int]]:
        """Ranges of records whose offsets have been checked."""
        for start in range(0, len(self), _RECORDS_AT_ONCE):
            stop = min(start + _RECORDS_AT_ONCE, len(self))
            self._check(self._offsets, start, stop + 1)
            yield start, stop

    def _require_records(self, start: int, stop: int) -> None:
        if not 0 <= start <= stop <= len(self):
            raise IndexError(f"{self.label} has no records {start} to {stop}")

    def _check_headers(self, start: int, stop: int) -> None:
        self._check(self._header_offsets, start, stop + 1)
        self._check(self._headers, *self.unchecked.header_offsets[[start, stop]].tolist())

    def _check(self, section: "_Section", start: int, stop: int) -> None:
        """Check the blocks that hold these items. At worst, two threads both check one."""
        if start == stop:
            return
        if not self._table_is_checked:
            if crc32(self._table, 0) != self._header.table_checksum:
                raise layout.damaged(self.label, "its table of checksums fails its own")
            self._table_is_checked = True
        extent, size = section.extent, self._header.block_bytes
        items = size // section.items.itemsize
        blocks = slice(extent.first_block, extent.first_block + extent.blocks)
        is_checked, checksums = self._is_checked[blocks], self._table[blocks]
        first, last = int(start) // items, (int(stop) - 1) // items
        for block in (first + np.flatnonzero(~is_checked[first : last + 1])).tolist():
            at = extent.start + block * size
            where = f"the block of {section.name} at byte {at:,}"
            if crc32(self._bytes[at : min(at + size, extent.stop)], 0) != checksums[block]:
                raise layout.damaged(self.label, f"{where} fails its checksum")
            # Kernels check no bounds, so a faulty writer must not get past here either.
            if not section.rule(section.items, block * items, (block + 1) * items):
                raise layout.damaged(self.label, f"{where} holds impossible values")
            is_checked[block] = True


def spool(blocks: Iterable[SequenceSet], label: str) -> DatabaseFile:
    """The sequences as a database in a temporary file, which goes when its last array does."""
    # Python would pass over a TMPDIR that is unusable, and fill some other disk.
    folder = os.environ.get("TMPDIR") or None
    try:
        folder = folder or tempfile.gettempdir()
        with scratch_file(folder) as file:
            write_database(blocks, file, folder, label)
            return DatabaseFile.from_descriptor(file.fileno(), label)
    except BiowarpError:
        raise
    except OSError as error:
        cause = "no space left" if error.errno == errno.ENOSPC else error.strerror
        raise OutputError(
            f"cannot keep a temporary copy of {label} in {folder or 'any folder'} ({cause}); set "
            "TMPDIR to a folder with room for it, or search a database from `biowarp makedb`"
        ) from error


_Rule = Callable[[NDArray[Any], int, int], bool]
"""Whether a section's items from start to stop are possible. Stop may lie past the end."""


class _Section(NamedTuple):
    name: str
    extent: layout.Extent
    items: NDArray[Any]
    rule: _Rule


def _are_codes(residues: NDArray[Any], start: int, stop: int) -> bool:
    return bool(residues[start:stop].max() < alphabet.SIZE)


def _are_on_one_line(headers: NDArray[Any], start: int, stop: int) -> bool:
    text = headers[start:stop].tobytes()
    return b"\n" not in text and b"\r" not in text


def _offsets_rule(total: int, least_step: int, greatest_step: int) -> _Rule:
    def rule(offsets: NDArray[Any], start: int, stop: int) -> bool:
        part = offsets[max(start - 1, 0) : stop]  # with the step from the block before
        steps = np.diff(part)
        return bool(
            0 <= part.min() <= part.max() <= total
            and least_step <= steps.min() <= steps.max() <= greatest_step
            and (start > 0 or part[0] == 0)
            and (stop < len(offsets) or part[-1] == total)
        )

    return rule
