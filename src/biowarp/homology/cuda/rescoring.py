"""The pairs that a scan leaves: listing them, and scoring them exactly. Both stay on the GPU."""

from typing import NamedTuple

import cupy
import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.compute.cuda import DeviceArray, Kernel, upload
from biowarp.homology.cuda.layout import LETTERS, WARP
from biowarp.homology.cuda.variants import RESCORE_SOURCE
from biowarp.homology.cuda.workspace import Workspace
from biowarp.sequences import alphabet
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

MATCH_BYTES = 12

_FIRST_CAPACITY = 1 << 18
_THREADS = 256
_BLOCKS_PER_MULTIPROCESSOR = 4
_BORDER_BYTES = 1 << 28


class ResidentTargets(NamedTuple):
    chunks: DeviceArray
    chunk_starts: DeviceArray
    length_classes: DeviceArray


class Survivors:
    """The pairs whose number reaches `lowest`, which is by query and length class."""

    def __init__(
        self,
        workspace: Workspace,
        targets: ResidentTargets,
        queries: SequenceSet,
        numbers: DeviceArray,
        lowest: Int32s,
    ) -> None:
        self._workspace, self._gpu = workspace, workspace.gpu
        self._targets, self._queries, self._numbers = targets, queries, numbers
        self._module = self._gpu.module(RESCORE_SOURCE, {})
        self._query_offsets, self._lowest = upload(queries.offsets), lowest
        capacity = min(_FIRST_CAPACITY, workspace.result_bytes // (8 * MATCH_BYTES))
        self._matches, self.count, self.cells = self._collect(capacity)

    def exact(self, scoring: Scoring, least_inexact: int) -> Int32s:
        """Rows of queries, ranks and scores. Numbers below `least_inexact` are scores already."""
        if self.count == 0:
            return np.empty((3, 0), np.int32)
        if self.count > len(self._matches):
            self._matches, _, _ = self._collect(self.count)
        matrix = np.full((LETTERS, LETTERS), -1, np.int32)
        matrix[: alphabet.SIZE, : alphabet.SIZE] = scoring.matrix
        longest, warps = int(self._queries.lengths.max()), _THREADS // WARP
        blocks = min(
            -(-self.count // warps),
            _BLOCKS_PER_MULTIPROCESSOR * self._gpu.multiprocessors,
            max(min(_BORDER_BYTES, self._workspace.border_bytes) // (8 * longest * warps), 1),
        )
        Kernel(self._module, "rescore").launch(
            (blocks,),
            _THREADS,
            self._matches,
            self.count,
            least_inexact,
            cupy.zeros(1, np.int32),
            upload(matrix),
            scoring.gap_open + scoring.gap_extend,
            scoring.gap_extend,
            upload(self._queries.residues),
            self._query_offsets,
            self._targets.chunks,
            self._targets.chunk_starts,
            self._workspace.border(blocks * warps * longest * 8),
            np.int64(longest),
        )
        columns: Int32s = self._matches[: self.count].get().T.copy()
        return columns

    def of_queries(self, span: range) -> "Survivors":
        rows = slice(span.start, span.stop)
        queries = self._queries.slice(span.start, span.stop)
        numbers, lowest = self._numbers[rows], self._lowest[rows]
        return Survivors(self._workspace, self._targets, queries, numbers, lowest)

    def _collect(self, capacity: int) -> tuple[DeviceArray, int, int]:
        query_count, target_count = self._numbers.shape
        matches, totals = cupy.empty((capacity, 3), np.int32), cupy.zeros(2, np.uint64)
        Kernel(self._module, "collect").launch(
            (-(-target_count // _THREADS), query_count),
            _THREADS,
            self._numbers,
            target_count,
            self._targets.length_classes,
            upload(self._lowest),
            self._lowest.shape[1],
            self._query_offsets,
            self._targets.chunk_starts,
            matches,
            capacity,
            totals,
        )
        count, cells = totals.get().tolist()
        return matches, count, cells
