"""Each query's hits in turn, from batches of candidates that threads finish task by task."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import offsets_of, spans
from biowarp.compute.threads import Workers
from biowarp.homology.candidates import Candidates, pick, target_starts
from biowarp.homology.finishing import Finisher
from biowarp.homology.hits import Hit, QueryHits, best_targets, rank_of
from biowarp.homology.jobs import Job
from biowarp.homology.modes import Mode
from biowarp.homology.placement import Placement
from biowarp.homology.settings import Settings

_TRACEBACK_TASK_CELLS = 300_000_000, 600_000_000  # large, since each task costs the GIL 3 ms
_TRACEBACK_TASK_HITS = 4000
_FILTERED_TASK_HITS = 500  # smaller, since a query is left once it has enough
_TASKS_AHEAD_PER_THREAD = 2
_BYTES_PER_HIT = 1500
_MAPPED_BYTES_PER_TARGET = 256 << 10  # the system maps 64 KiB around each of its four parts
_SHARE_OF_MEMORY_FOR_PAGES = _SHARE_OF_MEMORY_FOR_HITS = 0.1


class _Task(NamedTuple):
    job: Job
    candidates: Candidates
    completed: range  # the queries of the batch that have no candidates after these
    truncated: set[int]  # the queries of the batch that are known to have too many targets


class Delivery:
    def __init__(self, placement: Placement, mode: Mode, settings: Settings) -> None:
        self._placement, self._settings = placement, settings
        self._finisher = Finisher(placement.targets, mode, settings)
        self._traced_since_release = 0

    def results(
        self, scanned: Iterable[tuple[Job, Candidates]], workers: Workers
    ) -> Iterator[QueryHits]:
        def trace(task: _Task) -> tuple[_Task, list[list[Hit]]]:
            return task, self._finisher.hits(task.job, task.candidates)

        tasks = (task for job, ranked in scanned for task in self._tasks(job, ranked, workers))
        found: defaultdict[int, list[list[Hit]]] = defaultdict(list)
        ahead = _TASKS_AHEAD_PER_THREAD * workers.threads
        for task, targets in workers.map(trace, tasks, ahead=ahead):
            batch = task.job.batch
            self._release_pages_if_due(len(task.candidates))
            for hits in targets:
                found[hits[0].query_index - batch.first_index].append(hits)
            labels = batch.given.labels(np.arange(task.completed.start, task.completed.stop))
            for query, (name, title) in zip(task.completed, labels, strict=True):
                best, cut = best_targets(found.pop(query, []), self._settings.max_hits)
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
            if self._settings.filters and self._settings.max_hits and found:
                self._note_if_enough(task, found[task.completed.stop])

    def _release_pages_if_due(self, traced: int) -> None:
        """Traceback reads all over a mapped file. A release stalls every thread, so it is rare."""
        if self._placement.releases_pages:
            self._traced_since_release += traced
            room = self._placement.host_bytes * _SHARE_OF_MEMORY_FOR_PAGES
            if self._traced_since_release * _MAPPED_BYTES_PER_TARGET > room:
                self._placement.targets.release()
                self._traced_since_release = 0

    def _note_if_enough(self, task: _Task, passed: list[list[Hit]]) -> None:
        """Whether the unfinished query has more targets than it needs, all better than the rest."""
        last = task.candidates[target_starts(task.candidates)[-2]]
        examined = last["evalue"], -last["score"], last["record"]
        if sum(rank_of(hits[0]) <= examined for hits in passed) > self._settings.max_hits:
            task.truncated.add(task.completed.stop)

    def _tasks(self, job: Job, ranked: Candidates, workers: Workers) -> Iterator[_Task]:
        """At least one, so that all queries come out. One that has enough targets is skipped."""
        starts, count = target_starts(ranked), len(job.batch.given)
        queries = ranked["query"][starts[:-1]]
        truncated: set[int] = set()
        if job.most_targets:
            ranks = np.arange(len(queries)) - np.searchsorted(queries, queries)
            surplus = ranks >= self._settings.max_hits
            truncated = set(queries[surplus].tolist())
            ranked = pick(ranked, np.repeat(~surplus, np.diff(starts)))
            starts, queries = target_starts(ranked), queries[~surplus]
        heights = (ranked["bottom"] - ranked["top"]).astype(np.int64)
        cells = offsets_of(heights * (ranked["stop"] - ranked["start"]))[starts]
        size = workers.task_size(int(cells[-1]), *_TRACEBACK_TASK_CELLS)
        room = self._placement.host_bytes * _SHARE_OF_MEMORY_FOR_HITS / _BYTES_PER_HIT
        most = min(
            max(int(room / (_TASKS_AHEAD_PER_THREAD * workers.threads)), 1),
            _FILTERED_TASK_HITS if self._settings.filters else _TRACEBACK_TASK_HITS,
        )
        first = completed = 0
        while completed < count:
            if self._settings.filters and completed in truncated:
                first = int(np.searchsorted(queries, completed, side="right"))
            sizes = spans(cells[first:], size, most)
            last = first + next(sizes, (0, 0))[1]
            following = int(queries[last]) if last < len(queries) else count
            candidates = ranked[starts[first] : starts[last]]
            yield _Task(job, candidates, range(completed, following), truncated)
            first, completed = last, following
