"""Read the input a second time, and deal its records out to the bins' files."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from biowarp.binning.reads.pairing import Fragments, LibraryReader
from biowarp.compute import vectors
from biowarp.compute.arrays import Bytes, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.files.output import reporting
from biowarp.sequences.read_batch import LENGTH, PADDING, RECORD, RECORD_END, ReadBatch

_RETURN, _FEED = b"\r\n"
_MOST_ADDED_BYTES = 4  # two line breaks

_Part = tuple[str, Bytes]
"""A file's name, and records for it."""


@helper
def _is_break(byte: int) -> bool:
    return byte in (_RETURN, _FEED)


@kernel
def _gather(
    text: Bytes, places: Int64s, is_fastq: bool, order: Int64s, output: Bytes, ends: Int64s
) -> None:
    """Copy records in this order. Each ends as its header does, without blank lines after it."""
    filled = 0
    for index in range(len(order)):
        row = order[index]
        start, record_end = places[row, RECORD], places[row, RECORD_END]
        end = record_end
        while _is_break(text[end - 1]):
            end -= 1
        for offset in range(0, end - start, vectors.lane_count(text)):
            vectors.store(output, filled + offset, vectors.load(text, start + offset))
        filled += end - start

        header_end = start
        while header_end < record_end and not _is_break(text[np.uint64(header_end)]):
            header_end += 1
        has_return = text[header_end] == _RETURN
        has_feed = not has_return or text[header_end + 1] == _FEED
        has_empty_line = places[row, LENGTH] == 0 and (
            is_fastq or record_end - end > has_return + has_feed
        )
        for _ in range(1 + has_empty_line):
            output[filled] = _RETURN
            filled += has_return
            output[filled] = _FEED
            filled += has_feed
        ends[index] = filled


def _gathered(batch: ReadBatch, order: Int64s) -> tuple[Bytes, Int64s]:
    """The records end to end, and their offsets."""
    size = int((batch.places[:, RECORD_END] - batch.places[:, RECORD]).sum())
    output = np.empty(size + _MOST_ADDED_BYTES * len(batch) + PADDING, np.uint8)
    offsets = np.zeros(len(batch) + 1, np.int64)
    _gather(batch.text, batch.places, batch.is_fastq, order, output, offsets[1:])
    return output, offsets


def _deal(
    library: LibraryReader, bins: Int32s, names: Sequence[str], fragments: Fragments
) -> list[_Part]:
    bins = bins[fragments.start : fragments.start + len(fragments)]
    if len(bins) < len(fragments):
        raise library.files[0].changed()
    # NumPy sorts 16-bit keys in linear time.
    order = np.argsort(bins.astype(np.int16) if len(names) < 1 << 15 else bins, kind="stable")
    firsts = np.flatnonzero(np.diff(bins[order], prepend=-2))
    present = [names[index] for index in bins[order[firsts]].tolist()]
    parts = []
    suffixes = ("_1", "_2") if len(fragments.mates) == 2 else ("_single",)
    for batch, suffix in zip(fragments.mates, suffixes, strict=True):
        ending = suffix + (".fastq" if batch.is_fastq else ".fasta")
        output, offsets = _gathered(batch, order)
        cuts = [*offsets[firsts].tolist(), offsets[-1]]
        parts += [(name + ending, output[cuts[i] : cuts[i + 1]]) for i, name in enumerate(present)]
    return parts


class BinFiles:
    """Collects records, and writes them to one file at a time, so any number of bins will do."""

    def __init__(self, folder: Path, buffer_bytes: int) -> None:
        self.written: set[Path] = set()
        self._folder = folder
        self._buffer_bytes = buffer_bytes
        self._waiting: defaultdict[str, list[Bytes]] = defaultdict(list)
        self._waiting_bytes = 0

    def copy(
        self,
        library: LibraryReader,
        bins: Int32s,
        names: Sequence[str],
        threads: int,
        batch_bytes: int,
    ) -> Iterator[None]:
        """Pauses after each batch. `bins` index `names`, and so -1 stands for the last."""
        batches = library.map(functools.partial(_deal, library, bins, names), threads, batch_bytes)
        with contextlib.closing(batches):
            for parts in batches:
                for name, records in parts:
                    self._waiting[name].append(records)
                    self._waiting_bytes += len(records)
                if self._waiting_bytes >= self._buffer_bytes:
                    self._flush()
                yield
        self._flush()

    def _flush(self) -> None:
        for name, parts in self._waiting.items():
            path = self._folder / name
            with reporting(str(path)), path.open("ab" if path in self.written else "xb") as file:
                file.write(np.concatenate(parts).data)
            self.written.add(path)
        self._waiting.clear()
        self._waiting_bytes = 0
