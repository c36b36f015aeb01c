"""Finished pairs as arrays. Tables are written from these, with no Python object for each pair."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from biowarp.compute.arrays import Bytes, Int64s, offsets_of
from biowarp.homology.alignment import Alignment
from biowarp.homology.pairwise.pair_kernels import SUMMARY_FIELDS, Spelling
from biowarp.homology.pairwise.results import AlignedPair
from biowarp.sequences.sequence_set import SequenceSet


class Side:
    """The queries or the targets."""

    def __init__(self, sequences: SequenceSet) -> None:
        self.lengths = sequences.lengths
        names = [name for name, _ in sequences.labels(np.arange(len(sequences)))]
        self.ids = np.array(names, object)


@dataclass(frozen=True)
class Batch:
    queries: Side
    targets: Side
    query_indexes: Int64s
    target_indexes: Int64s
    scores: Int64s
    spelling: Spelling  # with no summaries if only scores were asked for

    @property
    def query_ids(self) -> list[str]:
        return list(self.queries.ids[self.query_indexes])

    @property
    def target_ids(self) -> list[str]:
        return list(self.targets.ids[self.target_indexes])

    @property
    def query_lengths(self) -> Int64s:
        return self.queries.lengths[self.query_indexes]

    @property
    def target_lengths(self) -> Int64s:
        return self.targets.lengths[self.target_indexes]

    def summary(self, field: str) -> Int64s:
        return self.spelling.summaries[:, SUMMARY_FIELDS.index(field)]

    @cached_property
    def query_rows(self) -> list[str]:
        return self._split(self.spelling.query_rows)

    @cached_property
    def target_rows(self) -> list[str]:
        return self._split(self.spelling.target_rows)

    @cached_property
    def alignments(self) -> list[Alignment]:
        return [
            Alignment(
                query_start=summary[0],
                query_end=summary[1],
                target_start=summary[2],
                target_end=summary[3],
                identities=summary[4],
                positives=summary[5],
                gap_openings=summary[6],
                query_row=query_row,
                target_row=target_row,
            )
            for summary, query_row, target_row in zip(
                self.spelling.summaries.tolist(), self.query_rows, self.target_rows, strict=True
            )
        ]

    def pairs(self) -> list[AlignedPair]:
        alignments: Sequence[Alignment | None] = self.alignments
        numbers = np.column_stack(
            [
                self.scores,
                *(self.query_indexes, self.target_indexes),
                *(self.query_lengths, self.target_lengths),
            ]
        ).tolist()
        return [
            AlignedPair(
                query_id=query_id,
                target_id=target_id,
                score=score,
                query_index=query,
                target_index=target,
                query_length=rows,
                target_length=columns,
                alignment=alignment,
            )
            for query_id, target_id, (score, query, target, rows, columns), alignment in zip(
                self.query_ids,
                self.target_ids,
                numbers,
                alignments or [None] * len(numbers),
                strict=True,
            )
        ]

    def _split(self, rows: Bytes) -> list[str]:
        starts = offsets_of(self.summary("length")).tolist()
        text = rows[: starts[-1]].tobytes().decode()
        return [text[start:end] for start, end in itertools.pairwise(starts)]
