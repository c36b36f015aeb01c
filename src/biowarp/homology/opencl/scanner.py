"""The database on an OpenCL device, and the launches that search it."""

from collections.abc import Iterator

import numpy as np

from biowarp.compute.arrays import Int32s, offsets_of, spans
from biowarp.compute.threads import Workers
from biowarp.homology.cpu.pairs import score_pairs
from biowarp.homology.opencl.layout import Shelf, shelve
from biowarp.homology.opencl.programs import NARROW_LIMIT, PAIR_ROWS, ROWS, border_bytes_per_cell
from biowarp.homology.opencl.tracks import by_launch, lay_tracks, most_tracks, strip_counts
from biowarp.homology.opencl.workspace import Launch, Workspace
from biowarp.homology.scanning import BatchLimits, Cutoffs, Matches, RankedTargets
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_BATCH_LAUNCHES = 50  # a second or so
_BATCH_RESIDUES = 1 << 18
_BATCH_QUERIES = 2048
_BATCH_PAIRS = 1 << 24  # scores held on the host
_BATCH_RETURNED_PAIRS = 1 << 23
_RETURNED_PAIRS_AT_ONCE = 1 << 21  # the host takes some 60 bytes to judge one
_PAIR_CELL_COST = 2.5  # of a cell in scan_pairs.cl, in cells of scan_blocks.cl
_PAIR_ITEMS_AT_LEAST = 32  # GPUs run about this many in step, busy or not
_PAIR_BORDER_BYTES = border_bytes_per_cell(wide=True)


class OpenClScanner:
    """The device gives every pair's exact score, and the host picks out the matches."""

    def __init__(self, targets: RankedTargets, workspace: Workspace, workers: Workers) -> None:
        self._targets, self._workspace = targets, workspace
        self._shelves = shelve(targets, workspace, workers)
        self._most_queries = max(
            min(
                _BATCH_PAIRS // len(targets),
                workspace.result_bytes // (4 * workspace.programs.group),
                workspace.input_bytes // 4 - 1,
            ),
            1,
        )

    def batch_limits(self, chance_share: float) -> BatchLimits:
        cells = _BATCH_LAUNCHES * self._workspace.launch_cells
        returned = int(_BATCH_RETURNED_PAIRS / max(chance_share, 1e-9)) // len(self._targets)
        return BatchLimits(
            residues=min(cells // len(self._targets.sequences.residues), _BATCH_RESIDUES),
            queries=max(min(returned, self._most_queries, _BATCH_QUERIES), 1),
        )

    def find_matches(
        self, queries: SequenceSet, scoring: Scoring, cutoffs: Cutoffs, workers: Workers
    ) -> Iterator[Matches]:
        for first, by_rank in self._scores(queries, scoring, workers):
            lowest = cutoffs.scores[first : first + len(by_rank)]
            passing = by_rank >= lowest.min(axis=1, keepdims=True)
            counts = np.array([np.count_nonzero(row) for row in passing])
            for start, stop in spans(offsets_of(counts), _RETURNED_PAIRS_AT_ONCE):
                rows, ranks = np.divmod(np.flatnonzero(passing[start:stop]), len(self._targets))
                rows += start
                scores = by_rank[rows, ranks]
                kept = scores >= lowest[rows, self._targets.length_classes[ranks]]
                yield Matches(
                    range(first + start, first + stop),
                    (first + rows[kept]).astype(np.int32),
                    self._targets.order[ranks[kept]],
                    scores[kept],
                )

    def fill_scores(
        self, queries: SequenceSet, scoring: Scoring, scores: Int32s, workers: Workers
    ) -> None:
        for first, by_rank in self._scores(queries, scoring, workers):
            part = scores[first : first + len(by_rank)]
            by_rank.take(self._targets.ranks, axis=1, out=part, mode="clip")

    def _scores(
        self, queries: SequenceSet, scoring: Scoring, workers: Workers
    ) -> Iterator[tuple[int, Int32s]]:
        """For one span of queries after another: where it starts, and scores by query and rank."""
        count = len(self._targets)
        unshelved = range(int(self._shelves[0].ranks[0]) if self._shelves else count)
        for start in range(0, len(queries), self._most_queries):
            some = queries.slice(start, min(start + self._most_queries, len(queries)))
            by_rank = np.empty((len(some), count), np.int32)
            self._score_on_host(some, scoring, unshelved, by_rank, workers)
            wide = _highest_score(some, scoring, int(self._targets.lengths[0])) > NARROW_LIMIT
            for shelf in self._shelves:
                split = self._split(shelf, some, wide)
                self._scan_pairs(shelf, split, some, scoring, by_rank, workers)
                self._scan_blocks(shelf, split, some, scoring, by_rank, wide)
            yield start, by_rank

    def _track_count(self, queries: SequenceSet, columns: int, wide: bool) -> int:
        room = self._workspace.border_bytes // border_bytes_per_cell(wide=wide)
        return max(min(most_tracks(queries, self._workspace), room // columns), 1)

    def _split(self, shelf: Shelf, queries: SequenceSet, wide: bool) -> int:
        """How many blocks to scan pair by pair, so that the whole takes the least time.

        Times are in cells of a busy device. The first blocks that share the border cannot end
        before their slowest work item, which has the longest target and the longest track.
        """
        programs, columns = self._workspace.programs, shelf.columns.astype(float)
        counts = strip_counts(queries)
        tracks = self._track_count(queries, int(shelf.starts[-1]), wide)
        rows = ROWS * float(counts.sum())
        shared_out = np.cumsum(columns[::-1])[::-1] * programs.group * rows
        slowest = columns * programs.busy_items * max(rows / tracks, ROWS * float(counts.max()))
        items = np.maximum(columns / PAIR_ROWS, min(_PAIR_ITEMS_AT_LEAST, programs.group))
        steps = len(queries.residues) + len(queries) * np.minimum(items, programs.group)
        as_pairs = _PAIR_CELL_COST * np.diff(shelf.ranks) * items * PAIR_ROWS * steps
        room = self._workspace.border_bytes // border_bytes_per_cell(wide=wide)
        idle = np.maximum(slowest - np.minimum(shared_out, room * rows / tracks), 0)
        times = np.append(0, np.cumsum(as_pairs)) + np.append(shared_out + idle, 0)
        # A small border holds too few long targets at a time to keep the device busy.
        least = int(
            np.count_nonzero(columns > room * min(_PAIR_CELL_COST / programs.busy_items, 1))
        )
        return least + int(np.argmin(times[least:]))

    def _scan_blocks(
        self,
        shelf: Shelf,
        split: int,
        queries: SequenceSet,
        scoring: Scoring,
        by_rank: Int32s,
        wide: bool,
    ) -> None:
        """The blocks from `split` on, as many at a time as the border and the results allow."""
        if split == len(shelf.columns):
            return
        workspace, cell_bytes = self._workspace, border_bytes_per_cell(wide=wide)
        kernel, starts = workspace.programs.scan_blocks(wide=wide), shelf.starts[split:]
        tracks = self._track_count(queries, int(starts[-1] - starts[0]), wide)
        strips = lay_tracks(queries, tracks)
        most_blocks = workspace.result_bytes // (4 * len(queries) * workspace.programs.group)
        for start, stop in spans(
            starts, workspace.border_bytes // cell_bytes // tracks, most_blocks
        ):
            columns = int(starts[stop] - starts[start])
            first_rank, last_rank = shelf.ranks[[split + start, split + stop]].tolist()
            count = last_rank - first_rank
            where = shelf.words, shelf.table, split + start, count
            launches = (
                Launch(kernel, (stop - start) * tracks, (some, len(some), tracks, *where))
                for some in by_launch(strips, columns, workspace)
            )
            by_rank[:, first_rank:last_rank] = workspace.run(
                launches, scoring, (len(queries), count), columns * tracks * cell_bytes
            )

    def _scan_pairs(
        self,
        shelf: Shelf,
        split: int,
        queries: SequenceSet,
        scoring: Scoring,
        by_rank: Int32s,
        workers: Workers,
    ) -> None:
        """The blocks before `split`."""
        workspace, ranks = self._workspace, range(int(shelf.ranks[0]), int(shelf.ranks[split]))
        for start, stop in spans(queries.offsets, workspace.input_bytes):
            some, rows = queries.slice(start, stop), by_rank[start:stop]
            if len(some.residues) > workspace.input_bytes:
                self._score_on_host(some, scoring, ranks, rows, workers)
                continue
            border = _PAIR_BORDER_BYTES * len(some.residues)
            pass_cells = workspace.programs.group * PAIR_ROWS * len(some.residues)
            step = min(
                workspace.border_bytes // border,
                workspace.result_bytes // (4 * len(some)),
                max(workspace.launch_cells // pass_cells, 1),
            )
            for at in range(0, len(ranks), step):
                part = ranks[at : at + step]
                launches = self._pair_launches(shelf, some, part, pass_cells)
                rows[:, part.start : part.stop] = workspace.run(
                    launches, scoring, (len(some), len(part)), border * len(part)
                )

    def _pair_launches(
        self, shelf: Shelf, queries: SequenceSet, ranks: range, pass_cells: int
    ) -> Iterator[Launch]:
        workspace, programs = self._workspace, self._workspace.programs
        passes = -(-int(self._targets.lengths[ranks.start]) // (programs.group * PAIR_ROWS))
        # A few pairs leave most of the device idle, and take as long as more would.
        groups = len(queries) * len(ranks)
        load = max(len(ranks), programs.busy_items // programs.group // len(queries))
        step = max(workspace.launch_cells // (pass_cells * load), 1)
        arguments = (
            *(queries.residues, queries.offsets.astype(np.int32), len(queries)),
            *(shelf.words, shelf.table, len(shelf.columns), ranks.start, len(ranks)),
        )
        for first in range(0, passes, step):
            last = min(first + step, passes)
            yield Launch(programs.scan_pairs(), groups, (*arguments, first, last))

    def _score_on_host(
        self,
        queries: SequenceSet,
        scoring: Scoring,
        ranks: range,
        by_rank: Int32s,
        workers: Workers,
    ) -> None:
        """For sequences that are longer than the device's buffers."""

        def score(pair: tuple[int, int]) -> None:
            query, rank = pair
            target = self._targets.order[rank : rank + 1]
            database = self._targets.sequences
            [by_rank[pair]] = score_pairs(queries.codes(query), database, target, scoring)

        workers.run(score, ((query, rank) for rank in ranks for query in range(len(queries))))


def _highest_score(queries: SequenceSet, scoring: Scoring, longest_target: int) -> int:
    """No cell can be higher."""
    gains = scoring.matrix.max(axis=1).clip(0).astype(np.int64)
    by_query = np.add.reduceat(gains[queries.residues], queries.offsets[:-1])
    return min(int(by_query.max()), int(gains.max()) * longest_target)
