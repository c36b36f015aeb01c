"""Queries, read as they are needed and cut into the batches that a device takes."""

import dataclasses
import itertools
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int64s, spans
from biowarp.compute.threads import Workers
from biowarp.errors import BiowarpWarning
from biowarp.homology.placement import Placement
from biowarp.homology.protein_check import find_nucleotides, object_to
from biowarp.homology.scanning import Scanner
from biowarp.homology.settings import Settings
from biowarp.sequences import alphabet
from biowarp.sequences.seg import mask_low_complexity
from biowarp.sequences.sequence_set import SequenceSet
from biowarp.sequences.sources import SequenceSource, describe, iter_sequence_blocks


class Batch(NamedTuple):
    first_index: int
    given: SequenceSet
    scored: SequenceSet  # after masking
    masked_counts: Int64s
    scanner: Scanner


def _protein_blocks(source: SequenceSource, settings: Settings) -> Iterator[SequenceSet]:
    """Only the first block can be refused, so that a stray record never costs hours of work."""
    label, checking = describe(source), settings.mode == "auto"
    for number, block in enumerate(iter_sequence_blocks(source, role="query")):
        if checking and (found := find_nucleotides(block)):
            object_to(found, label, may_refuse=number == 0)
            checking = False
        yield block


class QueryStream:
    """Reads its first block at once, so that bad queries fail before a large database is read."""

    def __init__(self, source: SequenceSource, settings: Settings) -> None:
        self._settings = settings
        self._rest = _protein_blocks(source, settings)
        self._first = list(itertools.islice(self._rest, 1))
        self._has_warned_of_masking = False

    @property
    def first_residues(self) -> int:
        return sum(len(block.residues) for block in self._first)

    def batches(
        self, placement: Placement, chance_share: float, workers: Workers
    ) -> Iterator[Batch]:
        index = 0
        for block in itertools.chain(self._first, self._rest):
            scanner = placement.scanner_for(len(block.residues), workers)
            limits = scanner.batch_limits(chance_share)
            for start, stop in spans(block.offsets, limits.residues, limits.queries):
                given = block.slice(start, stop)
                yield Batch(index + start, given, *self._masked(given), scanner)
            index += len(block)

    def _masked(self, given: SequenceSet) -> tuple[SequenceSet, Int64s]:
        if self._settings.mask == "none":
            return given, np.zeros(len(given), np.int64)
        residues = mask_low_complexity(given)
        counts = np.add.reduceat(residues == alphabet.UNKNOWN, given.offsets[:-1], dtype=np.int64)
        has_letters = counts < given.lengths
        if not has_letters.all() and not self._has_warned_of_masking:
            self._has_warned_of_masking = True
            warnings.warn(
                f"query {given.name(int(has_letters.argmin()))!r} is all low complexity, so it is "
                "all masked and finds nothing, as may later ones; --mask none searches them",
                BiowarpWarning,
                stacklevel=2,
            )
        return dataclasses.replace(given, residues=residues), counts
