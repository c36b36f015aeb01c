"""Write a stream of sequence sets as a database file, in memory that does not grow."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from biowarp.compute.arrays import Bytes, Int64s
from biowarp.errors import InputError
from biowarp.files.checksum import crc32
from biowarp.sequences import database_format as layout
from biowarp.sequences.nucleotide_check import Census, looks_like_nucleotides, take_census
from biowarp.sequences.sequence_set import SequenceSet


def write_database(
    blocks: Iterable[SequenceSet],
    file: IO[bytes],
    scratch_folder: str,
    label: str,
    block_bytes: int = layout.BLOCK_BYTES,
) -> Census:
    """Fill an empty file that can seek. `label` names the sequences.

    The residues go straight to the file, while the other sections wait in `scratch_folder`.
    """
    with contextlib.ExitStack() as stack:
        waiting = [stack.enter_context(scratch_file(scratch_folder)) for _ in range(3)]
        sections = [_Section(stream, block_bytes) for stream in (file, *waiting)]
        residues, offsets, headers, header_offsets = sections
        file.write(bytes(layout.HEADER_SIZE))  # no magic yet, so a part cannot pass for the whole
        for section in (offsets, header_offsets):
            section.add(_offset_bytes(np.zeros(1, np.int64)))

        census, longest, first_nucleotide_record = Census(), 0, 0
        for block in filter(len, blocks):
            offsets.add(_offset_bytes(block.offsets[1:] + residues.size))
            header_offsets.add(_offset_bytes(block.header_offsets[1:] + headers.size))
            residues.add(block.residues)
            headers.add(block.headers)
            found = take_census(block)
            if found.nucleotide_records and not census.nucleotide_records:
                position = int(looks_like_nucleotides(block).argmax())
                first_nucleotide_record = census.records + position
            census, longest = census.followed_by(found), max(longest, int(block.lengths.max()))
        if not census.records:
            raise InputError(f"{label}: no sequences")

        checksums = [checksum for section in sections for checksum in section.finish()]
        for stream in waiting:
            stream.seek(0)
            shutil.copyfileobj(stream, file, layout.BLOCK_BYTES)
            stream.close()
    table = np.array(checksums, layout.CHECKSUM_TYPE).tobytes()
    file.write(table)
    header = layout.Header(
        flags=layout.ONLY_BASES if census.only_bases else 0,
        block_bytes=block_bytes,
        records=census.records,
        residues=census.residues,
        header_bytes=headers.size,
        longest=longest,
        nucleotide_records=census.nucleotide_records,
        nucleotide_residues=census.nucleotide_residues,
        first_nucleotide_record=first_nucleotide_record,
        table_checksum=crc32(table, 0),
    )
    file.seek(0)
    file.write(header.pack())
    file.flush()
    return census


@contextlib.contextmanager
def scratch_file(folder: str) -> Iterator[IO[bytes]]:
    """It has no name, so nothing is left of it however the process ends."""
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    try:
        yield file
    finally:
        with contextlib.suppress(OSError):  # flushing to a full disk would hide the first failure
            file.close()


class _Section:
    """Writes bytes, and keeps a checksum for each block of them."""

    def __init__(self, stream: IO[bytes], block_bytes: int) -> None:
        self.size = 0
        self._stream = stream
        self._block_bytes = block_bytes
        self._checksums: list[int] = []

    def add(self, data: Bytes) -> None:
        rest = data.data
        while rest:
            used = self.size % self._block_bytes
            piece, rest = rest[: self._block_bytes - used], rest[self._block_bytes - used :]
            self._checksums.append(crc32(piece, self._checksums.pop() if used else 0))
            self._stream.write(piece)
            self.size += len(piece)

    def finish(self) -> list[int]:
        if padding := bytes(layout.padding_after(self.size)):
            self._checksums[-1] = crc32(padding, self._checksums[-1])
            self._stream.write(padding)
        return self._checksums


def _offset_bytes(offsets: Int64s) -> Bytes:
    return offsets.astype(layout.OFFSET_TYPE, copy=False).view(np.uint8)
