"""The method's outcome joined with what is known of the reads, once their bases are let go."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from biowarp.binning.inputs import files_of
from biowarp.binning.outcome import UNBINNED, Outcome
from biowarp.binning.reads.loading import Reads
from biowarp.binning.reads.packing import Trimming
from biowarp.binning.settings import Settings
from biowarp.compute.arrays import Bytes, Int64s
from biowarp.files.encoding import decode
from biowarp.files.input import FilePath, label_of


@dataclass(frozen=True, eq=False)
class Findings:
    outcome: Outcome
    settings: Settings
    samples: list[str]
    sample_starts: Int64s
    name_bytes: Bytes
    name_offsets: Int64s
    reads: Int64s
    """Counts, with a column for each sample. A row for each bin, and a last for the unbinned."""
    too_short: int
    """Unbinned fragments of which trimming left nothing."""
    trimming: Trimming
    file_names: list[str]
    inputs: list[FilePath]
    """What the output must not replace."""

    @classmethod
    def of(
        cls, reads: Reads, outcome: Outcome, settings: Settings, inputs: list[FilePath]
    ) -> "Findings":
        pieces, rows = reads.pieces, len(outcome.bins.span) + 1
        counts, too_short = np.zeros((rows, pieces.samples), np.int64), 0
        for sample, start, stop in pieces.fragment_blocks():
            bins = outcome.bin_of_fragment[start:stop]
            counts[:, sample] += np.bincount(
                bins % rows, reads.reads_per_fragment[start:stop], rows
            ).astype(np.int64)
            is_empty = np.diff(pieces.fragment_starts[start : stop + 1]) == 0
            too_short += int(np.count_nonzero(is_empty & (bins == UNBINNED)))
        return cls(
            outcome,
            settings,
            [_readable(sample.name) for sample in reads.samples],
            pieces.sample_starts,
            reads.name_bytes,
            reads.name_offsets,
            counts,
            too_short,
            reads.trimming,
            [_readable(Path(label_of(file)).name) for file in files_of(reads.samples)],
            inputs,
        )

    @property
    def bin_names(self) -> list[str]:
        return [f"bin{number:03}" for number in range(1, len(self.reads))]

    @property
    def reads_in_bins(self) -> Int64s:
        totals: Int64s = self.reads[:-1].sum(axis=1)
        return totals

    def sample_spans(self) -> Iterator[tuple[str, int, int]]:
        """Each sample's name, first fragment and end."""
        starts = self.sample_starts.tolist()
        return zip(self.samples, starts[:-1], starts[1:], strict=True)


def _readable(name: str) -> str:
    """A file's name, or an argument, may be in any encoding."""
    return decode(name.encode(errors="surrogateescape"))
