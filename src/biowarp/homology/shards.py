"""Targets on a device: short ones are scanned pair by pair, and long ones as a tape."""

import functools
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s, Integers, spans
from biowarp.compute.threads import Workers
from biowarp.homology.candidates import CANDIDATE, Candidates, best_of
from biowarp.homology.cpu.settling import settle
from biowarp.homology.judging import Judge
from biowarp.homology.queries import Batch
from biowarp.homology.scanning import (
    SEGMENT,
    Backend,
    BatchLimits,
    Marks,
    RankedTargets,
    TapeScanner,
    refuse_overflow,
)
from biowarp.sequences.frames import Frames, Reading, letters_in
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

Result = TypeVar("Result")

BATCHES_IN_FLIGHT = 3
LONGEST_SHORT_DNA = 10_000

_NO_LIMITS = BatchLimits(1 << 62, 1 << 62)


class Job(NamedTuple):
    """One batch of queries, and which of its candidates are wanted."""

    batch: Batch
    judge: Judge
    scoring: Scoring
    evalue: float
    chance_share: float
    most_targets: int | None
    most_places: int

    def best_of(self, parts: Iterator[Candidates] | list[Candidates]) -> Candidates:
        return best_of(parts, self.most_targets, self.most_places)


def in_batches(
    queries: SequenceSet,
    limits: BatchLimits,
    work: Callable[[slice], Result],
    waiters: Workers | None = None,
) -> Iterator[Result]:
    """A batch's thread mostly waits, for the workers or for a GPU, so several run at once.

    Callers who share `waiters` have their batches run first come, first served.
    """
    batches = [slice(*span) for span in spans(queries.offsets, limits.residues, limits.queries)]
    if waiters:
        yield from waiters.map(work, batches, ahead=sys.maxsize)
    elif len(batches) <= 1:
        yield from map(work, batches)
    else:
        with Workers(BATCHES_IN_FLIGHT) as own:
            yield from own.map(work, batches)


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
        self.ranked = RankedTargets(frames.sequences)
        self.scanner = backend.load(self.ranked, workers)

    def batch_limits(self, chance_share: float) -> BatchLimits:
        return self.scanner.batch_limits(chance_share)

    def find(self, job: Job, views: slice, workers: Workers) -> Candidates:
        edges = self.ranked.length_edges
        cutoffs = job.judge.cutoffs(views, edges)
        queries = job.batch.scored.slice(views.start, views.stop)
        parts = []
        for _, rows, targets, scores in self.scanner.find_matches(
            queries, job.scoring, cutoffs, workers
        ):
            classes = np.searchsorted(edges, self._frames.sequences.lengths[targets], "right") - 1
            lowest = cutoffs.scores[rows, classes]
            parts.append(self._candidates(job, rows + views.start, targets, scores, lowest))
        return parts[0] if len(parts) == 1 else job.best_of(parts)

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
        tape, lengths = frames.sequences.residues, frames.sequences.lengths
        self._letters = letters_in(tape)
        self._length_edges = np.array([lengths.min(), lengths.max() + 1])
        self._scanner: TapeScanner = (
            backend.load_tape(tape, workers) if len(tape) <= room else _Slabs(tape, backend, room)
        )

    def batch_limits(self, chance_share: float) -> BatchLimits:
        return self._scanner.batch_limits()

    def find(self, job: Job, views: slice, workers: Workers) -> Candidates:
        cutoffs = job.judge.cutoffs(views, self._length_edges).scores.ravel()
        queries, targets = job.batch.scored.slice(views.start, views.stop), self._frames.sequences
        marks = self._scanner.mark(queries, job.scoring, cutoffs, workers)
        found = settle(marks, queries, targets, self._letters, job.scoring, cutoffs, workers)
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


class _Slabs:
    """A tape that is too long for its device, and passes through it slab by slab."""

    def __init__(self, tape: Bytes, backend: Backend, room: int) -> None:
        self._tape, self._backend = tape, backend
        self._size = max(room // SEGMENT, 1) * SEGMENT

    def batch_limits(self) -> BatchLimits:
        return _NO_LIMITS

    def mark(
        self, queries: SequenceSet, scoring: Scoring, cutoffs: Int32s, workers: Workers
    ) -> Marks:
        found: list[Marks] = []
        for start in range(0, len(self._tape), self._size):
            scanner = self._backend.load_tape(self._tape[start : start + self._size], workers)
            mark = functools.partial(_mark_some, scanner, queries, scoring, cutoffs, workers)
            marks = list(in_batches(queries, scanner.batch_limits(), mark))
            del scanner, mark  # frees the slab for the next
            if start:  # a head that crosses the seam touches the segment after it
                everyone = np.arange(len(queries), dtype=np.int32)
                marks.append(Marks(everyone, np.zeros(len(queries), np.int64)))
            found += [Marks(rows, segments + start // SEGMENT) for rows, segments in marks]
        return Marks(*map(np.concatenate, zip(*found, strict=True)))


def _mark_some(
    scanner: TapeScanner,
    queries: SequenceSet,
    scoring: Scoring,
    cutoffs: Int32s,
    workers: Workers,
    rows: slice,
) -> Marks:
    marks = scanner.mark(queries.slice(rows.start, rows.stop), scoring, cutoffs[rows], workers)
    return Marks(marks.queries + np.int32(rows.start), marks.segments)
