"""The database on a GPU, and the launches that search it."""

import itertools
from collections.abc import Iterator

import cupy
import numpy as np

from biowarp.compute.arrays import Int32s, spans
from biowarp.compute.cuda import DeviceArray, Kernel, unpooled_empty, upload
from biowarp.compute.threads import Workers
from biowarp.homology.cuda import layout, variants
from biowarp.homology.cuda.layout import CHUNK_BYTES, WARP
from biowarp.homology.cuda.packing import Workload, pack
from biowarp.homology.cuda.rescoring import MATCH_BYTES, ResidentTargets, Survivors
from biowarp.homology.cuda.variants import ScanScheme
from biowarp.homology.cuda.workspace import Workspace
from biowarp.homology.scanning import BatchLimits, Cutoffs, Matches, RankedTargets
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_BORDER_BYTES_PER_CHUNK = 128  # an Edge for each twin
_LAYOUT_CHUNKS = 1 << 21  # laid out on the host at a time
_BATCH_CELLS_PER_MULTIPROCESSOR = 60_000_000_000  # about a second
_BATCH_RESIDUES = 1 << 17
_BATCH_QUERIES = 2048
_BATCH_RETURNED_PAIRS = 1 << 23
_RETURNED_PAIRS_AT_ONCE = 1 << 21  # the host takes some 60 bytes to judge one
# A rescored cell costs about ten scanned ones, so the bound pays only if it leaves a few percent.
_LARGEST_CHANCE_SHARE_TO_BOUND = 0.001
_LARGEST_SHARE_TO_RESCORE = 0.15  # past this, a second, exact scan is faster


class CudaScanner:
    def __init__(self, targets: RankedTargets, workspace: Workspace, workers: Workers) -> None:
        self._targets, self._workspace, self._gpu = targets, workspace, workspace.gpu
        self._turn = workspace.turn
        self._generation, shared_memory = self._gpu.abilities
        self._rows = variants.rows_per_lane(shared_memory)
        starts = layout.chunk_starts_of(targets)
        warps = self._gpu.multiprocessors * variants.SCAN_THREADS // WARP
        self._workload = Workload(int(starts[-1]), int(starts[1]), warps)
        # A slab is scanned pass by pass, so only its own border has to be kept.
        slab_count = -(-int(starts[-1]) * _BORDER_BYTES_PER_CHUNK // workspace.border_bytes)
        slab_chunks = min(
            int(starts[-1]) // slab_count + int(starts[1]),
            workspace.border_bytes // _BORDER_BYTES_PER_CHUNK,
        )
        self._slabs = [
            (first, last, int(starts[first])) for first, last in spans(starts, slab_chunks)
        ]
        self._border_bytes = _BORDER_BYTES_PER_CHUNK * max(
            int(starts[last]) - start for _, last, start in self._slabs
        )
        with self._gpu.active():
            chunks = unpooled_empty(int(starts[-1]) * CHUNK_BYTES, np.uint8)
            for first, last in spans(starts, _LAYOUT_CHUNKS):
                part = chunks[starts[first] * CHUNK_BYTES : starts[last] * CHUNK_BYTES]
                workspace.fill(part, layout.lay_out(targets, starts, first, last, workers))
            self._resident = ResidentTargets(
                chunks, workspace.keep(starts), workspace.keep(targets.length_classes)
            )

    def batch_limits(self, chance_share: float) -> BatchLimits:
        cells = _BATCH_CELLS_PER_MULTIPROCESSOR * self._gpu.multiprocessors
        numbers = self._workspace.result_bytes // np.dtype(np.int32).itemsize
        pairs = min(numbers, _BATCH_RETURNED_PAIRS / max(chance_share, 1e-9))
        return BatchLimits(
            residues=min(cells // len(self._targets.sequences.residues), _BATCH_RESIDUES),
            queries=max(min(int(pairs) // len(self._targets), _BATCH_QUERIES), 1),
        )

    def find_matches(
        self, queries: SequenceSet, scoring: Scoring, cutoffs: Cutoffs, workers: Workers
    ) -> Iterator[Matches]:
        at_once = min(_RETURNED_PAIRS_AT_ONCE, self._workspace.result_bytes // MATCH_BYTES)
        with self._turn:
            with self._gpu.active():
                survivors, least_inexact = self._best_scan(queries, scoring, cutoffs)
            few = survivors.count <= at_once
            step = len(queries) if few else max(at_once // len(self._targets), 1)
            for start in range(0, len(queries), step):
                span = range(start, min(start + step, len(queries)))
                with self._gpu.active():
                    some = survivors if few else survivors.of_queries(span)
                    matches = self._matches(span, some.exact(scoring, least_inexact))
                    del some
                if span.stop < len(queries):
                    yield matches
            del survivors  # frees its numbers for the next batch
        yield matches

    def fill_scores(
        self, queries: SequenceSet, scoring: Scoring, scores: Int32s, workers: Workers
    ) -> None:
        scheme = variants.exact_scheme(scoring, self._rows)
        ceiling = scheme.precision.ceiling
        overflow = np.full((len(queries), len(self._targets.length_edges) - 1), ceiling, np.int32)
        with self._turn, self._gpu.active():
            numbers = self._scan(queries, scheme, np.ones(len(queries), np.int32))
            overflowed = Survivors(self._workspace, self._resident, queries, numbers, overflow)
            rescored = self._matches(range(len(queries)), overflowed.exact(scoring, ceiling))
            by_rank = numbers.get()
            del numbers, overflowed  # frees them for the next batch
        by_rank.take(self._targets.ranks, axis=1, out=scores, mode="clip")
        scores[rescored.queries, rescored.targets] = rescored.scores

    def _scan(self, queries: SequenceSet, scheme: ScanScheme, lowest: Int32s) -> DeviceArray:
        """The kernel's numbers by query and rank; zero where below the query's `lowest`."""
        packing = pack(queries, lowest, self._rows, self._workload)
        definitions = variants.scan_definitions(
            self._generation, self._rows, twins=packing.twins, bounds=scheme.bounds
        )
        scan = Kernel(
            self._gpu.module(variants.SCAN_SOURCE, definitions),
            "scan",
            variants.profile_bytes(self._rows, twins=packing.twins),
        )
        strips, matrix = upload(packing.strips), upload(scheme.matrix)
        count = len(self._targets)
        numbers = cupy.zeros((len(queries), count), np.int32)
        counters = cupy.zeros((len(self._slabs), len(packing.widths), 1), np.int32)
        lanes = [0, *itertools.accumulate(packing.widths)]
        joined = [bool(packing.strips["continues"][lane].any()) for lane in lanes[:-1]] + [False]
        border = self._workspace.border(self._border_bytes if any(joined) else 1)
        for slab, (first, last, first_chunk) in enumerate(self._slabs):
            for tile, width in enumerate(packing.widths):
                scan.launch(
                    (self._gpu.multiprocessors,),
                    variants.SCAN_THREADS,
                    strips[lanes[tile] :],
                    width,
                    matrix,
                    scheme.gaps,
                    self._resident.chunks[first_chunk * CHUNK_BYTES :],
                    self._resident.chunk_starts[first:],
                    min(2 * last, count) - 2 * first,
                    counters[slab, tile],
                    border,
                    joined[tile],
                    joined[tile + 1],
                    numbers[:, 2 * first :],
                    np.int64(count),
                )
        return numbers

    def _best_scan(
        self, queries: SequenceSet, scoring: Scoring, cutoffs: Cutoffs
    ) -> tuple[Survivors, int]:
        """Its survivors, and the least of their numbers that may not be a score."""
        bounding = variants.bounding_scheme(scoring, self._rows)
        if bounding and cutoffs.favour(bounding.precision, _LARGEST_CHANCE_SHARE_TO_BOUND):
            survivors = self._survivors(queries, bounding, cutoffs)
            cells = len(queries.residues) * len(self._targets.sequences.residues)
            if survivors.cells <= _LARGEST_SHARE_TO_RESCORE * cells:
                return survivors, 0
            del survivors  # frees its numbers for the next scan
        exact = variants.exact_scheme(scoring, self._rows)
        return self._survivors(queries, exact, cutoffs), exact.precision.ceiling

    def _survivors(self, queries: SequenceSet, scheme: ScanScheme, cutoffs: Cutoffs) -> Survivors:
        ceiling, margin = scheme.precision.ceiling, scheme.precision.margin
        lowest = np.maximum(np.minimum(cutoffs.scores, ceiling) - margin, 0).astype(np.int32)
        numbers = self._scan(queries, scheme, lowest.min(axis=1))
        return Survivors(self._workspace, self._resident, queries, numbers, lowest)

    def _matches(self, span: range, rescored: Int32s) -> Matches:
        queries, ranks, scores = rescored
        return Matches(span, queries + np.int32(span.start), self._targets.order[ranks], scores)
