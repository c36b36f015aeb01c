"""Targets on a device: short ones are scanned pair by pair, and long ones as a tape."""

import dataclasses

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s, Integers
from biowarp.compute.threads import Workers
from biowarp.homology.candidates import CANDIDATE, Candidates
from biowarp.homology.jobs import BATCHES_IN_FLIGHT, Job
from biowarp.homology.scanning import (
    Backend,
    BatchLimits,
    RankedTargets,
    refuse_overflow,
    spare_capacity,
)
from biowarp.homology.tapes import Tape
from biowarp.sequences.frames import PROTEIN, Frames, Reading
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

LONGEST_SHORT_DNA = 10_000
LONGEST_SHORT_QUERY = 50_000


class _Part:
    def __init__(self, frames: Frames, first_record: int) -> None:
        self._frames, self._first_record = frames, first_record

    def _candidates(
        self,
        job: Job,
        views: Integers,
        targets: Integers,
        scores: Int32s,
        cutoffs: Int32s,
        boxes: Int64s | None = None,
    ) -> Candidates:
        """Those that are significant. A device's judgement counts for nothing here."""
        refuse_overflow(scores)
        lengths = self._frames.sequences.lengths[targets]
        evalues = np.nan_to_num(job.judge.evalues(scores, views.astype(np.int32), lengths))
        passed = np.flatnonzero((scores > 0) & (evalues <= job.evalue))
        views, targets = views[passed], targets[passed]
        found = np.zeros(len(passed), CANDIDATE)
        found["evalue"], found["score"] = evalues[passed], scores[passed]
        found["query"], found["view"] = job.batch.views.records[views], views
        found["record"] = self._frames.records[targets] + self._first_record
        found["frame"], found["cutoff"] = self._frames.frames[targets], cutoffs[passed]
        found["frame_length"] = found["stop"] = lengths[passed]
        found["bottom"] = job.batch.scored.lengths[views]
        if boxes is not None:
            found["top"], found["bottom"], found["start"], found["stop"] = boxes[passed].T
        return job.best_of([found])


class ShortTargets(_Part):
    def __init__(self, frames: Frames, first_record: int, backend: Backend, workers: Workers):
        super().__init__(frames, first_record)
        self._backend = backend
        self.ranked = RankedTargets(frames.sequences)
        self.scanner = backend.load(self.ranked, workers)

    def batch_limits(self, chance_share: float) -> BatchLimits:
        return self.scanner.batch_limits(chance_share)

    def find(self, job: Job, views: slice, workers: Workers) -> Candidates:
        cutoffs = job.judge.cutoffs(views, self.ranked.length_edges)
        queries = job.batch.scored.slice(views.start, views.stop)
        is_long, parts = queries.lengths > LONGEST_SHORT_QUERY, []
        if len(long := np.flatnonzero(is_long)):
            lowest = cutoffs.scores[long].min(axis=0)
            tape = PROTEIN.all_frames(queries, long).sequences
            parts.append(self._find_on(tape, long + views.start, lowest, job, workers))
        if len(short := np.flatnonzero(~is_long)):
            cutoffs = dataclasses.replace(cutoffs, scores=cutoffs.scores[short])
            queries = PROTEIN.all_frames(queries, short).sequences
            matches = self.scanner.find_matches(queries, job.scoring, cutoffs, workers)
            for _, rows, targets, scores in matches:
                lowest = cutoffs.scores[rows, self._classes_of(targets)]
                parts.append(
                    self._candidates(job, short[rows] + views.start, targets, scores, lowest)
                )
        return job.merged(parts)

    def _find_on(
        self, queries: SequenceSet, views: Int64s, lowest: Int32s, job: Job, workers: Workers
    ) -> Candidates:
        """The roles are swapped: long queries make the tape, on which the targets are placed."""
        room = spare_capacity(self._backend) // (2 * BATCHES_IN_FLIGHT)
        targets = self._frames.sequences
        cutoffs = lowest[self._classes_of(np.arange(len(targets)))]
        scoring = dataclasses.replace(job.scoring, matrix=job.scoring.matrix.T)
        found = Tape(queries, self._backend, room, workers).find(targets, scoring, cutoffs, workers)
        boxes = found.boxes[:, (2, 3, 0, 1)]
        return self._candidates(
            job, views[found.targets], found.queries, found.scores, cutoffs[found.queries], boxes
        )

    def _classes_of(self, targets: Integers) -> Int64s:
        lengths = self._frames.sequences.lengths[targets]
        return np.searchsorted(self.ranked.length_edges, lengths, side="right") - 1

    def fill_scores(
        self, queries: SequenceSet, scoring: Scoring, scores: Int32s, rows: slice, workers: Workers
    ) -> None:
        """`scores` has a column for every record of the database, each read in one frame."""
        part = scores[rows, self._first_record : self._first_record + len(self.ranked)]
        self.scanner.fill_scores(queries.slice(rows.start, rows.stop), scoring, part, workers)
        refuse_overflow(part)


class LongTargets(_Part):
    def __init__(
        self, frames: Frames, first_record: int, backend: Backend, room: int, workers: Workers
    ) -> None:
        super().__init__(frames, first_record)
        lengths = frames.sequences.lengths
        self._length_edges = np.array([lengths.min(), lengths.max() + 1])
        self._tape = Tape(frames.sequences, backend, room, workers)

    def batch_limits(self, chance_share: float) -> BatchLimits:
        return self._tape.batch_limits()

    def find(self, job: Job, views: slice, workers: Workers) -> Candidates:
        cutoffs = job.judge.cutoffs(views, self._length_edges).scores.ravel()
        queries = job.batch.scored.slice(views.start, views.stop)
        found = self._tape.find(queries, job.scoring, cutoffs, workers)
        return self._candidates(
            job,
            found.queries + views.start,
            found.targets,
            found.scores,
            cutoffs[found.queries],
            found.boxes,
        )


Part = ShortTargets | LongTargets


def load_parts(
    sequences: SequenceSet,
    first_record: int,
    reading: Reading,
    backend: Backend,
    room: int,
    workers: Workers,
) -> list[Part]:
    """`room` is the most residues of a tape that the device may hold."""
    is_long = (sequences.lengths > LONGEST_SHORT_DNA) & reading.nucleotides
    short, long = (
        reading.all_frames(sequences, np.flatnonzero(chosen), workers)
        for chosen in (~is_long, is_long)
    )
    parts: list[Part] = []
    if len(short.sequences):
        parts.append(ShortTargets(short, first_record, backend, workers))
    if len(long.sequences):
        parts.append(LongTargets(long, first_record, backend, room, workers))
    return parts
