"""From candidates to hits: traceback, further places, filters and names."""

import itertools
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from biowarp.compute.arrays import Int64s
from biowarp.homology.alignment import Alignment
from biowarp.homology.candidates import Candidates, frame_order, pick, target_starts
from biowarp.homology.cpu.pairs import Aligner, Trace
from biowarp.homology.hits import Hit
from biowarp.homology.modes import Mode
from biowarp.homology.places import find_places
from biowarp.homology.settings import Settings
from biowarp.homology.shards import Job
from biowarp.homology.targets import Targets
from biowarp.sequences.frames import Pieces, letters_in

_COMPLEMENT = str.maketrans("ACGTRYKMBVDH", "TGCAYRMKVBHD")


@dataclass(frozen=True)
class Finisher:
    targets: Targets
    mode: Mode
    settings: Settings

    def hits(self, job: Job, ranked: Candidates) -> list[list[Hit]]:
        """For each pair of a query and a target that has any, its hits from the best down."""
        if not len(ranked):
            return []
        starts = target_starts(ranked)
        pairs = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        alignments: list[Any] = [None] * len(ranked)
        places = ranked
        if self.settings.alignments or self.settings.filters or job.most_places != 1:
            sources, scores, alignments = self._align(job, ranked)
            places, pairs = pick(ranked, sources), pairs[sources]
            places["score"] = scores
        terms = places["score"].copy(), places["view"].copy(), places["frame_length"].copy()
        evalues, bit_scores = job.judge.evalues(*terms), job.judge.bit_scores(*terms)
        keys = places["start"], frame_order(places["frame"]), places["view"], -places["score"]
        order = np.lexsort((*keys, np.nan_to_num(evalues), pairs))
        order = order[~(evalues[order] > job.evalue)]
        rows = zip(
            *(each[order].tolist() for each in (pairs, places["score"], evalues, bit_scores)),
            [alignments[at] for at in order.tolist()],
            strict=True,
        )

        queries, records = ranked["query"][starts[:-1]], ranked["record"][starts[:-1]]
        given, database = job.batch.given, self.targets.unchecked
        asked = np.unique(queries)
        query_names = dict(zip(asked.tolist(), given.labels(asked), strict=True))
        facts = list(
            zip(
                queries.tolist(),
                given.lengths[queries].tolist(),
                records.tolist(),
                (database.offsets[records + 1] - database.offsets[records]).tolist(),
                database.labels(records),
                strict=True,
            )
        )
        found, filters, keep = [], self.settings.filters, self.settings.alignments
        for pair, group in itertools.groupby(rows, itemgetter(0)):
            query, query_length, record, target_length, (name, title) = facts[pair]
            kept = list(group)[: job.most_places or None]
            if filters:
                kept = [row for row in kept if self._passes(row[-1], query_length, target_length)]
            covered = _covered([row[-1] for row in kept]) if keep else None
            if hits := [
                Hit(
                    query_id=query_names[query][0],
                    target_id=name,
                    score=score,
                    evalue=evalue,
                    bit_score=bit_score,
                    query_index=job.batch.first_index + query,
                    target_index=record,
                    query_length=query_length,
                    target_length=target_length,
                    target_title=title,
                    alignment=alignment if keep else None,
                    query_covered=covered,
                )
                for _, score, evalue, bit_score, alignment in kept
            ]:
                found.append(hits)
        return found

    def _align(self, job: Job, ranked: Candidates) -> tuple[Int64s, list[int], list[Alignment]]:
        """Every place in the candidates: its candidate, its score and its alignment."""
        by_view = np.argsort(ranked["view"], kind="stable")
        chosen, batch, database = pick(ranked, by_view), job.batch, self.targets.unchecked
        records, views = chosen["record"], chosen["view"]
        pieces = self.mode.targets.read(
            database, Pieces(records, chosen["frame"], chosen["start"], chosen["stop"])
        )
        tops, lefts = batch.scored.offsets[views], pieces.offsets[:-1]
        boxes = np.stack([tops, batch.scored.offsets[views + 1], lefts, pieces.offsets[1:]], axis=1)
        places = find_places(
            Aligner(
                batch.scored.residues, pieces.residues, job.scoring, letters_in(pieces.residues)
            ),
            batch.views.sequences.residues,
            boxes,
            chosen["score"],
            chosen["cutoff"].tolist(),
            job.most_places,
        )
        frames = zip(
            tops.tolist(),
            batch.views.frames[views].tolist(),
            batch.given.lengths[chosen["query"]].tolist(),
            (lefts - chosen["start"]).tolist(),
            chosen["frame"].tolist(),
            (database.offsets[records + 1] - database.offsets[records]).tolist(),
            strict=True,
        )
        return (
            np.repeat(by_view, [len(traces) for traces in places]),
            [trace.score for traces in places for trace in traces],
            [
                self._alignment(trace, *where)
                for traces, where in zip(places, frames, strict=True)
                for trace in traces
            ],
        )

    def _alignment(
        self,
        trace: Trace,
        query_origin: int,
        query_frame: int,
        query_length: int,
        target_origin: int,
        target_frame: int,
        target_length: int,
    ) -> Alignment:
        """An origin is where a frame starts in the arrays that the trace refers to."""
        query = trace.query_start - query_origin, trace.query_end - query_origin
        target = trace.target_start - target_origin, trace.target_end - target_origin
        query_row, target_row = trace.query_row, trace.target_row
        if query_frame:
            query = self.mode.queries.on_record(*query, query_frame, query_length)
        if target_frame:
            target = self.mode.targets.on_record(*target, target_frame, target_length)
        if target_frame and query_frame < 0:  # BLAST shows the query as given, and turns the target
            query_row, target_row = (row[::-1].translate(_COMPLEMENT) for row in trace[-2:])
            query_frame, target_frame = 1, -1
        return Alignment(
            query_start=query[0],
            query_end=query[1],
            target_start=target[0],
            target_end=target[1],
            identities=trace.identities,
            positives=trace.positives,
            gap_openings=trace.gap_openings,
            query_row=query_row,
            target_row=target_row,
            query_frame=query_frame,
            target_frame=target_frame,
        )

    def _passes(self, alignment: Alignment, query_length: int, target_length: int) -> bool:
        query_span = alignment.query_end - alignment.query_start
        target_span = alignment.target_end - alignment.target_start
        return (
            alignment.percent_identity >= self.settings.min_identity
            and 100 * query_span / query_length >= self.settings.query_cover
            and 100 * target_span / target_length >= self.settings.subject_cover
        )


def _covered(alignments: list[Alignment]) -> int:
    covered = reached = 0
    for start, end in sorted([(each.query_start, each.query_end) for each in alignments]):
        covered += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return covered
