"""Bring the mates of a library together, batch by batch."""

import contextlib
import itertools
import re
import warnings
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from typing import TypeVar

from biowarp.binning.reads.names import fragment_names
from biowarp.binning.reads.read_file import ReadFile
from biowarp.compute.threads import Workers
from biowarp.errors import BiowarpWarning, InputError
from biowarp.sequences.read_batch import ReadBatch
from biowarp.wording import counted

Result = TypeVar("Result")

_Mates = tuple[ReadBatch, ...]
_MOST_BATCHES_AHEAD = 12  # which is more than reading can keep busy
_SERIAL_NUMBER = re.compile(r"[._][12]\Z")
_CASAVA_MATE = re.compile(rb"\s([12]):[YN]:")
_SRA_MATE = re.compile(r"\.\d+\.[12]\Z")


@dataclass(frozen=True)
class Fragments:
    mates: _Mates
    """One batch of single reads, or two of equal length."""
    start: int
    """In the library."""

    def __len__(self) -> int:
        return len(self.mates[0])


@dataclass
class LibraryReader:
    files: list[ReadFile]
    interleaved: bool | None
    """Settled by the first pass."""

    def map(
        self, task: Callable[[Fragments], Result], threads: int, batch_bytes: int
    ) -> Generator[Result, None, None]:
        """Results in the files' order. Of several errors, the earliest in the files is raised."""
        failures = []

        def until_failure(stream: Iterator[_Mates]) -> Iterator[Fragments]:
            start = 0
            try:
                for mates in stream:
                    yield Fragments(mates, start)
                    start += len(mates[0])
            except InputError as error:
                failures.append(error)

        with contextlib.ExitStack() as stack:
            streams = [
                stack.enter_context(each.opened(threads, batch_bytes)) for each in self.files
            ]
            batches = until_failure(
                self._side_by_side(*streams) if len(streams) == 2 else self._from_one(*streams)
            )
            if threads == 1:
                yield from map(task, batches)
            else:
                workers = stack.enter_context(Workers(threads))
                yield from workers.map(task, batches, ahead=min(threads + 1, _MOST_BATCHES_AHEAD))
        if failures:
            raise failures[0]

    def where(self, fragments: Fragments, row: int, mate: int) -> str:
        fragment = fragments.start + row
        number = 2 * fragment + mate if self.interleaved else fragment
        file = self.files[0 if self.interleaved else mate]
        return f"{file.label}, record {number + 1:,} ({fragments.mates[mate].name(row)!r})"

    def not_mates(self, fragments: Fragments, row: int) -> InputError:
        remedy = (
            "give a file with unpaired reads as --single"
            if self.interleaved
            else "check that the files belong together"
        )
        return InputError(
            f"{self.where(fragments, row, 0)} and {self.where(fragments, row, 1)} are not mates, "
            f"as their names do not pair; {remedy}, or, if reads were filtered, pair them again "
            "with a tool such as BBMap's repair.sh"
        )

    def _side_by_side(self, *streams: Iterator[ReadBatch]) -> Iterator[_Mates]:
        first = second = None
        records = 0
        while True:
            first, second = first or next(streams[0], None), second or next(streams[1], None)
            if not (first and second):
                break
            if not records:
                self._warn_of_same_mate(first, second)
            count = min(len(first), len(second))
            yield first[:count], second[:count]
            first, second = first[count:], second[count:]
            records += count
        if extra := first or second:
            longer, shorter = self.files if first else self.files[::-1]
            raise InputError(
                f"{longer.label}, record {records + 1:,} ({extra.name(0)!r}) has no mate, as "
                f"{shorter.label} ends after {counted(records, 'record')}; check that the files "
                "belong together and that both are whole"
            )

    def _warn_of_same_mate(self, first: ReadBatch, second: ReadBatch) -> None:
        """As in a copy of the first file, or a file of index reads, whose names do pair."""
        one, other = (_CASAVA_MATE.findall(batch.header(0)) for batch in (first, second))
        if one and one == other:
            warnings.warn(
                f"{self.files[0].label} and {self.files[1].label} both say that they hold mate "
                f"{one[0].decode()}; check that they are the two mates' files",
                BiowarpWarning,
                stacklevel=2,
            )

    def _from_one(self, stream: Iterator[ReadBatch]) -> Iterator[_Mates]:
        if self.interleaved is None:
            seen: list[ReadBatch] = []
            while sum(map(len, seen)) < 4 and (batch := next(stream, None)):
                seen.append(batch)
            reads = [each[row : row + 1] for each in seen for row in range(min(len(each), 4))]
            self.interleaved = _looks_interleaved(reads[:4])
            stream = itertools.chain(seen, stream)
        yield from self._alternating(stream) if self.interleaved else zip(stream)

    def _alternating(self, stream: Iterator[ReadBatch]) -> Iterator[_Mates]:
        waiting, records = None, 0
        for batch in stream:
            records += len(batch)
            if waiting:
                yield waiting, batch[:1]
            rest = batch[1:] if waiting else batch
            even = len(rest) - len(rest) % 2
            if even:
                yield rest[:even:2], rest[1:even:2]
            waiting = rest[even:]
        if waiting:
            raise InputError(
                f"{self.files[0].label}, record {records:,} ({waiting.name(0)!r}) has no mate, as "
                "this interleaved file ends with it; check that the file is whole"
            )


def _looks_interleaved(reads: list[ReadBatch]) -> bool:
    """From a file's first four reads, or all that it has."""

    def pair_at(index: int) -> bool:
        return len(reads) > index + 1 and len(fragment_names(*reads[index : index + 2])[1]) == 1

    if not pair_at(0) or (len(reads) > 2 and len({read.name(0) for read in reads}) == 1):
        return False
    name = reads[0].name(0)
    if name == reads[1].name(0) or not _SERIAL_NUMBER.search(name):
        return True
    # SRR1.1 and SRR1.2 are just the first two reads. SRR1.1.1 and SRR1.1.2 are mates.
    return pair_at(2) if len(reads) == 4 else bool(_SRA_MATE.search(name))
