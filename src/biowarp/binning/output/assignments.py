"""Every read's bin, as a plain table and in CAMI's format."""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from biowarp._version import __version__
from biowarp.binning.findings import Findings
from biowarp.binning.outcome import UNBINNED_NAME
from biowarp.binning.output.row_kernel import ESCAPE_SIZE, format_rows
from biowarp.compute.arrays import Bytes, offsets_of, spans
from biowarp.compute.threads import Workers

Chunks = Iterator[tuple[bytes | memoryview, int]]
"""Parts of a file, each with the number of fragments that it settles."""

_NAME_BYTES_AT_ONCE = 1 << 18
_ROWS_AT_ONCE = 1 << 14
_MOST_CHUNKS_AHEAD = 16

# CAMI's specification also lacks ":" and "|". AMBER reads both, and Illumina's and NCBI's
# identifiers would no longer match a gold standard's without them.
_CAMI_CHARACTERS = (string.ascii_letters + string.digits + ",.;_-:|").encode()
_CAMI_COMMENT = (
    f"# Read binning by biowarp {__version__}. Unbinned reads are left out. In an identifier, a "
    "byte that this format forbids is in hexadecimal between brackets, as (2F) for a slash.\n"
)


def table_chunks(findings: Findings, workers: Workers) -> Chunks:
    several = len(findings.samples) > 1
    yield b"read_id\tbin\tsample\n" if several else b"read_id\tbin\n", 0
    is_kept = np.ones(256, np.uint8)
    for sample, start, stop in findings.sample_spans():
        end = f"\t{sample}\n" if several else "\n"
        endings = [f"\t{name}{end}" for name in (UNBINNED_NAME, *findings.bin_names)]
        yield from _Rows(findings, endings, is_kept).chunks(start, stop, workers)


def cami_chunks(findings: Findings, workers: Workers) -> Chunks:
    """Unbinned reads have no rows, since AMBER would take them for one more bin."""
    yield _CAMI_COMMENT.encode(), 0
    is_kept = np.zeros(256, np.uint8)
    is_kept[list(_CAMI_CHARACTERS)] = 1
    rows = _Rows(findings, ["", *(f"\t{name}\n" for name in findings.bin_names)], is_kept)
    binned = findings.reads[:-1].sum(axis=0)
    sections = zip(_cami_names(findings.samples), findings.sample_spans(), binned, strict=True)
    for name, (_, start, stop), count in sections:
        if count or not binned.any():  # AMBER fails at a section without rows
            yield f"@Version:0.9.0\n@SampleID:{name}\n@@SEQUENCEID\tBINID\n".encode(), 0
        yield from rows.chunks(start, stop, workers)


def _cami_names(samples: list[str]) -> list[str]:
    """Distinct, and unchanged where the format allows."""
    names, taken = [], set(samples)
    for sample in samples:
        name = re.sub(r"[^A-Za-z0-9._-]", "_", sample)
        while name != sample and name in taken:
            name += "_"
        names.append(name)
        taken.add(name)
    return names


@dataclass(frozen=True)
class _Rows:
    findings: Findings
    endings: list[str]
    """What follows an identifier: if it is unbinned, and then by bin. An empty one drops a row."""
    is_kept: Bytes

    def chunks(self, start: int, stop: int, workers: Workers) -> Chunks:
        encoded = [ending.encode() for ending in self.endings]
        endings = np.frombuffer(b"".join(encoded), np.uint8)
        ending_offsets = offsets_of(np.array([len(ending) for ending in encoded]))
        longest = max(map(len, encoded))
        offsets = self.findings.name_offsets[start : stop + 1]
        bins = self.findings.outcome.bin_of_fragment[start:stop]

        def chunk(span: tuple[int, int]) -> tuple[memoryview, int]:
            first, last = span
            room = ESCAPE_SIZE * (offsets[last] - offsets[first]) + longest * (last - first)
            text = np.empty(room, np.uint8)
            size = format_rows(
                self.findings.name_bytes,
                offsets[first : last + 1],
                bins[first:last],
                endings,
                ending_offsets,
                self.is_kept,
                text,
            )
            return text[:size].data, last - first

        return workers.map(
            chunk,
            spans(offsets, _NAME_BYTES_AT_ONCE, _ROWS_AT_ONCE),
            ahead=min(2 * workers.threads, _MOST_CHUNKS_AHEAD),
        )
