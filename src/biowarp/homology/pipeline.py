"""A search from queries to hits. Scanning, traceback and the caller's writing all overlap."""

import functools
import itertools
import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import offsets_of, spans
from biowarp.compute.threads import Workers
from biowarp.errors import BiowarpWarning
from biowarp.homology.candidates import Candidates, pick, target_starts
from biowarp.homology.finishing import Finisher
from biowarp.homology.fitting import Fitter
from biowarp.homology.hits import Hit, QueryHits, best_targets, rank_of
from biowarp.homology.jobs import BATCHES_IN_FLIGHT, Job
from biowarp.homology.judging import ByScheme, ByScore, Judge, SearchSpace
from biowarp.homology.lanes import Lane
from biowarp.homology.modes import choose_mode
from biowarp.homology.placement import Placement, side_by_side
from biowarp.homology.queries import Batch, Masker, QueryStream
from biowarp.homology.scanning import SEGMENT, BatchLimits
from biowarp.homology.settings import Settings
from biowarp.homology.statistics import Statistics, statistics_for
from biowarp.sequences.scoring import Scoring

_TRACEBACK_TASK_CELLS = 120_000_000, 400_000_000
_TRACEBACK_TASK_HITS = 2000
_SHARE_OF_MEMORY_FOR_A_BATCH = 0.07
_BYTES_PER_CANDIDATE = 256  # with its marks, its copies and its sort keys
_FEWEST_BATCH_CANDIDATES = 20_000
_CHANCE_HITS_PER_E = 2  # real sequences repeat more than random ones
_USUAL_RELATED_PLACES = 100
_MAPPED_BYTES_PER_TARGET = 256 << 10  # the system maps 64 KiB around each of its four parts
_SHARE_OF_MEMORY_FOR_PAGES = 0.1
_WHOLE_BLOCK = BatchLimits(1 << 21, 1 << 14)


class _Task(NamedTuple):
    job: Job
    candidates: Candidates
    completed: range  # the queries of the batch that have no candidates after these
    truncated: set[int]  # the queries of the batch that are known to have too many targets


class Search:
    """Yields each query's hits in input order, once. Its memory does not grow with the queries."""

    def __init__(self, queries: QueryStream, placement: Placement, settings: Settings) -> None:
        self.placement, self.settings, self._queries = placement, settings, queries
        self.mode = choose_mode(settings, queries.evidence, placement.evidence)
        self.scoring = settings.scoring_for(self.mode.program)
        self._masker = Masker(self.mode.queries, settings.mask_for(self.mode.program), self.scoring)
        fitted = settings.statistics == "fitted"
        self._statistics = _statistics_with_notice(self.scoring, fitted=fitted)
        self.has_statistics = fitted or self._statistics is not None
        census = placement.targets.census
        residues = int(settings.dbsize or census.residues)
        if residues < census.residues:
            warnings.warn(
                f"dbsize is {residues:,}, but the targets alone have {census.residues:,} letters, "
                "so E-values will be too low",
                BiowarpWarning,
                stacklevel=2,
            )
        chance_share = settings.evalue * census.residues / (residues * census.records)
        self._space = SearchSpace(
            max(residues // self.mode.targets.step, 1),
            settings.evalue,
            min(chance_share, 1.0) if self.has_statistics else 1.0,
        )
        self._fitter = (
            Fitter(placement, self.mode, self._masker.scoring, self._space) if fitted else None
        )
        usual_places = 1 if self.mode.program == "blastp" or not self.has_statistics else 0
        self._most_places = usual_places if settings.max_hsps is None else int(settings.max_hsps)
        # One more shows that the list was cut. Filters may reject any number.
        limited = settings.max_hits and not settings.filters
        self._most_targets = settings.max_hits + 1 if limited else None
        self._finisher = Finisher(placement.targets, self.mode, settings)
        self._releases_pages, self._traced_since_release = False, 0

    @property
    def device(self) -> str:
        return self.placement.device

    def __iter__(self) -> Iterator[QueryHits]:
        threads = self.placement.resources.threads
        with Workers(threads) as workers:
            batches = self._batches(workers)
            first = list(itertools.islice(batches, 1))  # which chooses the devices
            in_flight = BATCHES_IN_FLIGHT * (first[0][1][0].share.turns if first else 1)
            with Workers(in_flight) as waiters:
                scan = functools.partial(self._scan, workers=workers)
                scanned = waiters.map(scan, itertools.chain(first, batches), ahead=in_flight)
                yield from self._finish(scanned, workers)

    def _batches(self, workers: Workers) -> Iterator[tuple[Batch, list[Lane]]]:
        """Each with the lanes whose turn it is."""
        reading, turn = self.mode.queries, 0
        checking = self.settings.mode == "auto"
        for index, block in self._queries.blocks(reading, self.placement.share, checking=checking):
            letters = len(block.residues) * reading.expansion
            lanes = self.placement.lanes_for(self.mode.targets, letters, workers)
            self._releases_pages = any(lane.releases_pages for lane in lanes)
            limits = self._batch_limits(lanes)
            for start, stop in spans(block.offsets, limits.residues, limits.queries):
                batch = self._masker.batch_of(index + start, block.slice(start, stop))
                yield batch, [each for each in lanes if each.share.turn == turn % each.share.turns]
                turn += 1

    def _batch_limits(self, lanes: list[Lane]) -> BatchLimits:
        """As much as the devices take at once and the host has room for the candidates of."""
        reading, limits = self.mode.queries, [_WHOLE_BLOCK]
        limits += [each for lane in lanes for each in lane.batch_limits(self._space.chance_share)]
        residues, views = map(min, zip(*limits, strict=True))
        room = self.placement.host_bytes * _SHARE_OF_MEMORY_FOR_A_BATCH / _BYTES_PER_CANDIDATE
        views = min(views, int(max(room, _FEWEST_BATCH_CANDIDATES) / self._usual_candidates()))
        return BatchLimits(residues // reading.expansion, max(views // len(reading.frames), 1))

    def _usual_candidates(self) -> float:
        """For one frame of a query."""
        census, frames = self.placement.targets.census, len(self.mode.targets.frames)
        chance = self.settings.evalue if self.has_statistics else math.inf
        expected = frames * _CHANCE_HITS_PER_E * chance + _USUAL_RELATED_PLACES
        if self.mode.targets.nucleotides:
            return min(expected, frames * (census.records + census.residues / SEGMENT))
        return min(expected, census.records, self._most_targets or math.inf)

    def _scan(self, work: tuple[Batch, list[Lane]], workers: Workers) -> tuple[Job, Candidates]:
        batch, lanes = work
        job = Job(
            batch,
            self._judge(batch, lanes[0], workers),
            self._masker.scoring,
            self.settings.evalue,
            self._space.chance_share,
            self._most_targets,
            self._most_places,
        )
        found = side_by_side(lambda lane: lane.find(job, workers), lanes)
        return job, found[0] if len(found) == 1 else job.best_of(found)

    def _judge(self, batch: Batch, lane: Lane, workers: Workers) -> Judge:
        if self._fitter:
            return self._fitter.judge(batch.scored, lane.backend, workers)
        if self._statistics is None:
            return ByScore()
        return ByScheme(self._statistics, self._space, batch.scored.lengths)

    def _finish(
        self, scanned: Iterable[tuple[Job, Candidates]], workers: Workers
    ) -> Iterator[QueryHits]:
        def trace(task: _Task) -> tuple[_Task, list[list[Hit]]]:
            return task, self._finisher.hits(task.job, task.candidates)

        tasks = (task for job, ranked in scanned for task in self._tasks(job, ranked, workers))
        found: defaultdict[int, list[list[Hit]]] = defaultdict(list)
        ahead = 2 * workers.threads if self.settings.filters else None
        for task, targets in workers.map(trace, tasks, ahead=ahead):
            batch = task.job.batch
            self._release_pages_if_due(len(task.candidates))
            for hits in targets:
                found[hits[0].query_index - batch.first_index].append(hits)
            labels = batch.given.labels(np.arange(task.completed.start, task.completed.stop))
            for query, (name, title) in zip(task.completed, labels, strict=True):
                best, cut = best_targets(found.pop(query, []), self.settings.max_hits)
                yield QueryHits(
                    query_id=name,
                    query_title=title,
                    query_index=batch.first_index + query,
                    query_length=int(batch.given.lengths[query]),
                    masked_residues=int(batch.masked_counts[query]),
                    hits=best,
                    truncated=cut or query in task.truncated,
                    query_sequence=batch.given.text(query),
                )
            if self.settings.filters and self.settings.max_hits and found:
                self._note_if_enough(task, found[task.completed.stop])

    def _release_pages_if_due(self, traced: int) -> None:
        """Traceback reads all over a mapped file. A release stalls every thread, so it is rare."""
        if self._releases_pages:
            self._traced_since_release += traced
            room = self.placement.host_bytes * _SHARE_OF_MEMORY_FOR_PAGES
            if self._traced_since_release * _MAPPED_BYTES_PER_TARGET > room:
                self.placement.targets.release()
                self._traced_since_release = 0

    def _note_if_enough(self, task: _Task, passed: list[list[Hit]]) -> None:
        """Whether the unfinished query has more targets than it needs, all better than the rest."""
        last = task.candidates[target_starts(task.candidates)[-2]]
        examined = last["evalue"], -last["score"], last["record"]
        if sum(rank_of(hits[0]) <= examined for hits in passed) > self.settings.max_hits:
            task.truncated.add(task.completed.stop)

    def _tasks(self, job: Job, ranked: Candidates, workers: Workers) -> Iterator[_Task]:
        """At least one, so that all queries come out. One that has enough targets is skipped."""
        starts, count = target_starts(ranked), len(job.batch.given)
        queries = ranked["query"][starts[:-1]]
        truncated: set[int] = set()
        if self._most_targets:
            ranks = np.arange(len(queries)) - np.searchsorted(queries, queries)
            surplus = ranks >= self.settings.max_hits
            truncated = set(queries[surplus].tolist())
            ranked = pick(ranked, np.repeat(~surplus, np.diff(starts)))
            starts, queries = target_starts(ranked), queries[~surplus]
        heights = (ranked["bottom"] - ranked["top"]).astype(np.int64)
        cells = offsets_of(heights * (ranked["stop"] - ranked["start"]))[starts]
        size = workers.task_size(int(cells[-1]), *_TRACEBACK_TASK_CELLS)
        first = completed = 0
        while completed < count:
            if self.settings.filters and completed in truncated:
                first = int(np.searchsorted(queries, completed, side="right"))
            sizes = spans(cells[first:], size, _TRACEBACK_TASK_HITS)
            last = first + next(sizes, (0, 0))[1]
            following = int(queries[last]) if last < len(queries) else count
            candidates = ranked[starts[first] : starts[last]]
            yield _Task(job, candidates, range(completed, following), truncated)
            first, completed = last, following


def _statistics_with_notice(scoring: Scoring, *, fitted: bool) -> Statistics | None:
    statistics = statistics_for(scoring)
    scheme = f"{scoring.name} with gap costs {scoring.gap_open}/{scoring.gap_extend}"
    if statistics is None and fitted:
        warnings.warn(
            f"under {scheme}, chance scores grow with length and follow no Gumbel law, so fitted "
            "E-values may be far too low",
            BiowarpWarning,
            stacklevel=2,
        )
    elif statistics is None:
        warnings.warn(
            f"{scheme} has no valid statistics, since chance scores grow with length. Hits are "
            "ranked by score, the E-value cutoff does not apply, and E-values and bit scores "
            "are nan",
            BiowarpWarning,
            stacklevel=2,
        )
    elif statistics.estimated and not fitted:
        warnings.warn(
            f"BLAST+ has no statistics for {scheme}, so E-values and bit scores use parameters "
            f"estimated by simulation (lambda {statistics.decay:.4g}, K {statistics.k:.3g})",
            BiowarpWarning,
            stacklevel=2,
        )
    return statistics
