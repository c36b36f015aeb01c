"""A search from queries to hits. Scanning, traceback and the caller's writing all overlap."""

import functools
import itertools
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, offsets_of, spans
from biowarp.compute.threads import Workers
from biowarp.errors import BiowarpWarning
from biowarp.homology.alignment import Alignment
from biowarp.homology.cpu.pairs import align_pairs
from biowarp.homology.hits import Hit, QueryHits
from biowarp.homology.placement import Placement
from biowarp.homology.protein_check import object_to
from biowarp.homology.queries import Batch, QueryStream
from biowarp.homology.scanning import Cutoffs, Matches, refuse_overflow
from biowarp.homology.settings import Settings
from biowarp.homology.statistics import Statistics, statistics_for
from biowarp.sequences.scoring import Scoring

BATCHES_IN_FLIGHT = 3
_TRACEBACK_TASK_CELLS = 50_000_000
_TRACEBACK_TASK_HITS = 500


class _Reported(NamedTuple):
    """The hits of one query that will be reported, best first."""

    batch: Batch
    query: int  # within the batch
    targets: Int32s
    scores: Int32s
    evalues: Floats
    truncated: bool


class Search:
    """Yields each query's hits in input order, once. Its memory does not grow with the queries."""

    def __init__(self, queries: QueryStream, placement: Placement, settings: Settings) -> None:
        if settings.mode == "auto":
            object_to(placement.nucleotides, placement.label)
        self.placement, self.settings = placement, settings
        self.statistics = _statistics_with_notice(settings.scoring)
        self._database = placement.targets.sequences
        self._chance_share = (
            min(settings.evalue / len(self._database), 1.0) if self.statistics else 1.0
        )
        self._queries = queries

    def __iter__(self) -> Iterator[QueryHits]:
        # A batch's thread mostly waits, for the workers or for the GPU.
        with Workers(self.placement.threads) as workers, Workers(BATCHES_IN_FLIGHT) as waiters:
            batches = self._queries.batches(self.placement, self._chance_share, workers)
            scan = functools.partial(self._scan, workers=workers)
            found = itertools.chain.from_iterable(waiters.map(scan, batches, ahead=waiters.threads))
            if not self.settings.alignments:
                for reported in found:
                    yield self._query_hits(reported, [None] * len(reported.targets))
                return
            alignments: list[Alignment] = []
            for reported, some in workers.map(self._align, self._traceback_tasks(found)):
                alignments += some
                if len(alignments) == len(reported.targets):
                    yield self._query_hits(reported, alignments)
                    alignments = []

    def _scan(self, batch: Batch, workers: Workers) -> list[_Reported]:
        parts = batch.scanner.find_matches(
            batch.scored, self.settings.scoring, self._cutoffs(batch), workers
        )
        return [reported for matches in parts for reported in self._select(batch, matches)]

    def _cutoffs(self, batch: Batch) -> Cutoffs:
        edges = self.placement.targets.length_edges
        if self.statistics is None:
            return Cutoffs(np.ones((len(batch.given), len(edges) - 1), np.int32))
        scores = self.statistics.lowest_passing_scores(
            batch.given.lengths, edges, len(self._database.residues), self.settings.evalue
        )
        return Cutoffs(scores, self._chance_share, self.statistics.decay)

    def _select(self, batch: Batch, matches: Matches) -> Iterator[_Reported]:
        """Only the host judges and orders hits, so every device reports the same ones."""
        span, queries, targets, scores = matches
        refuse_overflow(scores)
        if self.statistics is None:
            evalues, passed = np.zeros(len(scores)), np.flatnonzero(scores > 0)
        else:
            evalues = self.statistics.evalues(
                scores,
                batch.given.lengths[queries],
                self._database.lengths[targets],
                len(self._database.residues),
            )
            passed = np.flatnonzero((scores > 0) & (evalues <= self.settings.evalue))
        ordered = passed[
            np.lexsort((targets[passed], -scores[passed], evalues[passed], queries[passed]))
        ]
        ends = np.searchsorted(queries[ordered], np.arange(span.start, span.stop + 1)).tolist()
        for query, (start, end) in enumerate(itertools.pairwise(ends), span.start):
            kept = ordered[start:end][: self.settings.max_hits or None]
            yield _Reported(
                batch, query, targets[kept], scores[kept], evalues[kept], len(kept) < end - start
            )

    def _traceback_tasks(self, found: Iterable[_Reported]) -> Iterator[tuple[_Reported, slice]]:
        """At least one task for each query, so that all come out in order."""
        for reported in found:
            columns = _TRACEBACK_TASK_CELLS // int(reported.batch.given.lengths[reported.query])
            offsets = offsets_of(self._database.lengths[reported.targets])
            for start, stop in list(spans(offsets, columns, _TRACEBACK_TASK_HITS)) or [(0, 0)]:
                yield reported, slice(start, stop)

    def _align(self, task: tuple[_Reported, slice]) -> tuple[_Reported, list[Alignment]]:
        reported, part = task
        if not len(reported.targets):
            return reported, []
        return reported, align_pairs(
            reported.batch.given.codes(reported.query),
            reported.batch.scored.codes(reported.query),
            self._database,
            reported.targets[part],
            reported.scores[part],
            self.settings.scoring,
        )

    def _query_hits(self, reported: _Reported, alignments: Iterable[Alignment | None]) -> QueryHits:
        queries, query = reported.batch.given, reported.query
        [(name, title)] = queries.labels(np.array([query]))
        index, length = reported.batch.first_index + query, int(queries.lengths[query])
        if self.statistics is None:
            evalues = bit_scores = np.full(len(reported.scores), np.nan)
        else:
            evalues, bit_scores = reported.evalues, self.statistics.bit_scores(reported.scores)
        database = self._database
        hits = tuple(
            Hit(
                query_id=name,
                target_id=target_name,
                score=score,
                evalue=evalue,
                bit_score=bit_score,
                query_index=index,
                target_index=target,
                query_length=length,
                target_length=target_length,
                target_title=target_title,
                alignment=alignment,
            )
            for (
                target_name,
                target_title,
            ), target, target_length, score, evalue, bit_score, alignment in zip(
                database.labels(reported.targets),
                reported.targets.tolist(),
                database.lengths[reported.targets].tolist(),
                reported.scores.tolist(),
                evalues.tolist(),
                bit_scores.tolist(),
                alignments,
                strict=True,
            )
        )
        return QueryHits(
            query_id=name,
            query_title=title,
            query_index=index,
            query_length=length,
            masked_residues=int(reported.batch.masked_counts[query]),
            hits=hits,
            truncated=reported.truncated,
        )


def _statistics_with_notice(scoring: Scoring) -> Statistics | None:
    statistics = statistics_for(scoring)
    scheme = f"{scoring.name} with gap costs {scoring.gap_open}/{scoring.gap_extend}"
    if statistics is None:
        warnings.warn(
            f"{scheme} has no valid statistics, since chance scores grow with length. Hits are "
            "ranked by score, the E-value cutoff does not apply, and E-values and bit scores "
            "are nan",
            BiowarpWarning,
            stacklevel=2,
        )
    elif statistics.estimated:
        warnings.warn(
            f"BLAST+ has no statistics for {scheme}, so E-values and bit scores use parameters "
            f"estimated by simulation (lambda {statistics.decay:.4g}, K {statistics.k:.3g})",
            BiowarpWarning,
            stacklevel=2,
        )
    return statistics
