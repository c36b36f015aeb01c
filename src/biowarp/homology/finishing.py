"""From candidates to hits: traceback, further places, filters and names."""

import itertools
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from biowarp.compute.arrays import Int64s
from biowarp.homology.alignment import Alignment
from biowarp.homology.candidates import Candidates, frame_order, pick, target_starts
from biowarp.homology.cpu.pairs import Aligner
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

    def _align(self, job: Job, ranked: Candidates) -> tuple[Int64s, Int64s, list[Alignment]]:
        """Every place in the candidates: its candidate, its score and its alignment."""
        by_view = np.argsort(ranked["view"], kind="stable")
        chosen, batch, database = pick(ranked, by_view), job.batch, self.targets.unchecked
        records, views = chosen["record"], chosen["view"]
        pieces = self.mode.targets.read(
            database, Pieces(records, chosen["frame"], chosen["start"], chosen["stop"])
        )
        tops, lefts = batch.scored.offsets[views], pieces.offsets[:-1]
        boxes = np.stack([tops, batch.scored.offsets[views + 1], lefts, pieces.offsets[1:]], axis=1)
        sources, traces = find_places(
            Aligner(
                batch.scored.residues, pieces.residues, job.scoring, letters_in(pieces.residues)
            ),
            batch.views.sequences.residues,
            boxes,
            chosen["score"],
            chosen["cutoff"].astype(np.int32),
            job.most_places,
        )
        figures, query_rows, target_rows = traces
        places, records, views = pick(chosen, sources), records[sources], views[sources]
        query_frames, target_frames = batch.views.frames[views], places["frame"]
        figures[:, 1:3] = self.mode.queries.on_records(
            figures[:, 1:3] - tops[sources, None],
            query_frames,
            batch.given.lengths[places["query"]],
        )
        figures[:, 3:5] = self.mode.targets.on_records(
            figures[:, 3:5] + (places["start"] - lefts[sources])[:, None],
            target_frames,
            database.offsets[records + 1] - database.offsets[records],
        )
        if self.mode.program == "blastn":  # BLAST shows the query as given, and turns the target
            for at in np.flatnonzero(query_frames < 0).tolist():
                query_rows[at] = query_rows[at][::-1].translate(_COMPLEMENT)
                target_rows[at] = target_rows[at][::-1].translate(_COMPLEMENT)
            query_frames, target_frames = target_frames, query_frames
        numbers = np.column_stack([figures[:, 1:], query_frames, target_frames]).tolist()
        alignments = [
            Alignment(
                query_start=row[0],
                query_end=row[1],
                target_start=row[2],
                target_end=row[3],
                identities=row[4],
                positives=row[5],
                gap_openings=row[6],
                query_row=query_row,
                target_row=target_row,
                query_frame=row[7],
                target_frame=row[8],
            )
            for row, query_row, target_row in zip(numbers, query_rows, target_rows, strict=True)
        ]
        return by_view[sources], figures[:, 0], alignments

    def _passes(self, alignment: Alignment, query_length: int, target_length: int) -> bool:
        query_span = alignment.query_end - alignment.query_start
        target_span = alignment.target_end - alignment.target_start
        return (
            alignment.percent_identity >= self.settings.min_identity
            and 100 * query_span / query_length >= self.settings.query_cover
            and 100 * target_span / target_length >= self.settings.subject_cover
        )


def _covered(alignments: list[Alignment]) -> int:
    if len(alignments) == 1:
        return alignments[0].query_end - alignments[0].query_start
    covered = reached = 0
    for start, end in sorted([(each.query_start, each.query_end) for each in alignments]):
        covered += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return covered
