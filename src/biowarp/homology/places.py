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
from biowarp.homology.cpu.pairs import Aligner, Trace, Traces

Box = tuple[int, int, int, int]


def find_places(
    aligner: Aligner, queries: Bytes, boxes: Int64s, scores: Int32s, cutoffs: Int32s, most: int
) -> tuple[Int64s, Traces]:
    """The places that reach their box's cutoff, with the box of each: `most` a box, or all for 0.

    `scores` are the boxes' best. A box's places come in order, but not side by side.
    """
    sources, best = np.arange(len(boxes)), aligner.traces(queries, boxes, scores)
    if most == 1:
        return sources, best
    # Few boxes have a second place, and only those are worth a Python object.
    around = np.concatenate(_around(boxes, best.figures[:, 1:5]))
    crowded = _scores_of(aligner, around, np.tile(cutoffs, 4)).reshape(4, -1).any(axis=0)
    searches = [
        _Greedy(source, int(cutoffs[source]), aligner.scoring.gap_open == 0)
        for source in np.flatnonzero(crowded).tolist()
    ]
    for search in searches:
        search.add(tuple(boxes[search.source].tolist()), best.at(search.source))
    _complete(searches, aligner, queries, most)
    further = [(search.source, place) for search in searches for place in search.places[1:]]
    more_sources = np.array([source for source, _ in further], np.int64)
    return np.append(sources, more_sources), best.followed_by([place for _, place in further])


def _around(boxes: Int64s, places: Int64s) -> list[Int64s]:
    """The parts of each box that lie before and after its place, in the target and the query."""
    parts = [boxes.copy() for _ in range(4)]
    for part, side in zip(parts, (3, 2, 1, 0), strict=True):
        part[..., side] = places[..., side ^ 1]
    return parts


def _scores_of(aligner: Aligner, boxes: Int64s, cutoffs: Int32s) -> Int32s:
    """0 where a box stays below its cutoff."""
    shorter_sides = np.minimum(boxes[:, 1] - boxes[:, 0], boxes[:, 3] - boxes[:, 2])
    roomy = np.flatnonzero(shorter_sides * aligner.scoring.matrix.max() >= cutoffs)
    roomy = roomy[np.lexsort((boxes[roomy, 1], boxes[roomy, 0]))]
    scores = np.zeros(len(boxes), np.int32)
    scores[roomy] = aligner.scores(boxes[roomy])
    scores[scores < cutoffs] = 0
    return scores


def _complete(searches: list["_Greedy"], aligner: Aligner, queries: Bytes, most: int) -> None:
    """All advance together, so that kernels are called seldom."""
    while searches:
        wanted = [(box, search) for search in searches for box in search.advance(most)]
        boxes = np.array([box for box, _ in wanted], np.int64).reshape(-1, 4)
        scores = _scores_of(aligner, boxes, np.array([each.cutoff for _, each in wanted], np.int32))
        if (passing := scores > 0).any():
            traces = aligner.traces(queries, boxes[passing], scores[passing])
            for index, (box, search) in enumerate(itertools.compress(wanted, passing)):
                search.add(box, traces.at(index))
        searches = [search for search in searches if search.waiting]


class _Greedy:
    def __init__(self, source: int, cutoff: int, opening_is_free: bool) -> None:
        self.source, self.cutoff = source, cutoff
        self.places: list[Trace] = []
        self.waiting: list[tuple[int, int, int, _Path, Box]] = []
        self._opening_is_free = opening_is_free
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
        for sides in _around(np.array(box), np.array(taken[1:5])):
            part: Box = tuple(sides.tolist())
            if part not in self._seen and not any(_holds(each[-1], part) for each in self.waiting):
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
