"""The separate places at which a query aligns with a target.

The first is the optimal alignment. Each next one is the best alignment that, for every one before
it, lies wholly to one side of it in the query or in the target. So taking a place leaves four
overlapping boxes around it, and the next place is the best in any box that is left.
"""

import heapq
import itertools
from collections.abc import Iterator

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s
from biowarp.homology.cpu.pairs import Aligner, Trace

Box = tuple[int, int, int, int]


def find_places(
    aligner: Aligner, queries: Bytes, boxes: Int64s, scores: Int32s, cutoffs: list[int], most: int
) -> list[list[Trace]]:
    """For each box, its places that reach its cutoff, best first: `most` of them, or all for 0.

    `scores` are the boxes' best. All boxes advance together, so that kernels are called seldom.
    """
    best = aligner.traces(queries, boxes, scores)
    if most == 1:
        return [[trace] for trace in best]
    highest = max(int(aligner.scoring.matrix.max()), 1)
    opening_is_free = aligner.scoring.gap_open == 0
    searches = [_Greedy(cutoff, -(-cutoff // highest), opening_is_free) for cutoff in cutoffs]
    for search, box, trace in zip(searches, boxes.tolist(), best, strict=True):
        search.add(tuple(box), trace)
    active = searches
    while active:
        wanted = [(box, search) for search in active for box in search.advance(most)]
        wanted.sort(key=lambda each: each[0])
        boxes = np.array([box for box, _ in wanted], np.int64).reshape(-1, 4)
        scores = aligner.scores(boxes)
        passing = scores >= np.array([search.cutoff for _, search in wanted], np.int32)
        traces = aligner.traces(queries, boxes[passing], scores[passing])
        for (box, search), trace in zip(itertools.compress(wanted, passing), traces, strict=True):
            search.add(box, trace)
        active = [search for search in active if search.waiting]
    return [search.places for search in searches]


class _Greedy:
    def __init__(self, cutoff: int, smallest_side: int, opening_is_free: bool) -> None:
        self.cutoff = cutoff
        self.places: list[Trace] = []
        self.waiting: list[tuple[int, int, int, _Path, Box]] = []
        self._smallest_side, self._opening_is_free = smallest_side, opening_is_free
        self._seen: set[Box] = set()

    def add(self, box: Box, best: Trace) -> None:
        path = _Path(best, self._opening_is_free)
        heapq.heappush(self.waiting, (-best.score, best.target_end, best.query_end, path, box))

    def advance(self, most: int) -> Iterator[Box]:
        """Take the best waiting alignment if it is a place, and yield the boxes to search next."""
        *_, path, box = heapq.heappop(self.waiting)
        taken = next((place for place in self.places if _overlap(place, path.trace)), None)
        if taken is None:
            self.places.append(taken := path.trace)
        if len(self.places) == most:
            self.waiting.clear()
            return
        top, bottom, left, right = box
        for part in (
            (top, bottom, left, taken.target_start),
            (top, bottom, taken.target_end, right),
            (top, taken.query_start, left, right),
            (taken.query_end, bottom, left, right),
        ):
            if (
                min(part[1] - part[0], part[3] - part[2]) >= self._smallest_side
                and part not in self._seen
                and not any(_holds(other[-1], part) for other in self.waiting)
            ):
                self._seen.add(part)
                yield part


class _Path:
    """Orders alignments of one score and end as the traceback would, had they shared a box."""

    __slots__ = ("_opening_is_free", "trace")

    def __init__(self, trace: Trace, opening_is_free: bool) -> None:
        self.trace, self._opening_is_free = trace, opening_is_free

    def __lt__(self, other: "_Path") -> bool:
        return self._steps() < other._steps()

    def _steps(self) -> list[tuple[int, int]]:
        """From the end back: pairs one by one, and gaps with their lengths."""
        columns = zip(self.trace.query_row[::-1], self.trace.target_row[::-1], strict=True)
        kinds = (1 if query == "-" else 2 if target == "-" else 0 for query, target in columns)
        steps = []
        for kind, run in itertools.groupby(kinds):
            length = len(list(run))
            steps += [(kind, 1)] * length if self._opening_is_free or not kind else [(kind, length)]
        return steps


def _overlap(one: Trace, other: Trace) -> bool:
    return (
        one.target_start < other.target_end
        and other.target_start < one.target_end
        and one.query_start < other.query_end
        and other.query_start < one.query_end
    )


def _holds(outer: Box, inner: Box) -> bool:
    return (
        outer[0] <= inner[0]
        and inner[1] <= outer[1]
        and outer[2] <= inner[2]
        and inner[3] <= outer[3]
    )
