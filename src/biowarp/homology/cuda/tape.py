"""A tape on a GPU, and the launches that scan it."""

from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import CACHE_LINE, Bytes, Int32s, offsets_of, spans
from biowarp.compute.cuda import Gpu, Kernel
from biowarp.compute.threads import Workers
from biowarp.homology.cuda import variants
from biowarp.homology.cuda.layout import CHUNK, SEPARATOR
from biowarp.homology.cuda.tape_plan import EDGE_BYTES, pack_chains, share_out
from biowarp.homology.cuda.workspace import Workspace
from biowarp.homology.scanning import BatchLimits, Marks
from biowarp.homology.tape_bound import TapeBound, composition, most_queries, segment_count
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_BATCH_CELLS_PER_MULTIPROCESSOR = 4_000_000_000  # under a tenth of a second
_FEWEST_BATCH_RESIDUES = 1 << 15  # fewer would not fill their tiles
_MOST_BATCH_RESIDUES = 1 << 21
_SCRATCH_BYTES_PER_RESIDUE = 32  # leaves nearly all of the scratch space to the borders
_PLAN_SHARE = 16  # of the scratch space, one part in so many is kept for the plan


class CudaTapeScanner:
    """One batch uses the GPU at a time, while other threads prepare and finish theirs."""

    def __init__(self, tape: Bytes, gpu: Gpu, workspace: Workspace, workers: Workers) -> None:
        self._gpu, self._workspace, self._length = gpu, workspace, len(tape)
        self._composition = composition(tape)
        self._rest = np.full(CHUNK, SEPARATOR, np.uint8)
        self._rest[: len(tape) % CHUNK] = tape[len(tape) // CHUNK * CHUNK :]
        self._words_per_query = -(-segment_count(len(tape) + 1) // 32)
        generation, shared_memory = gpu.abilities
        self._rows = variants.rows_per_lane(shared_memory)
        with gpu.active():
            self._scan = Kernel(
                gpu.module(variants.TAPE_SOURCE, variants.tape_definitions(generation, self._rows)),
                "tape_scan",
                variants.profile_bytes(self._rows, twins=False),
            )
            self._tape = workspace.keep(tape)

    def batch_limits(self) -> BatchLimits:
        cells = _BATCH_CELLS_PER_MULTIPROCESSOR * self._gpu.multiprocessors
        residues = max(cells // self._length, _FEWEST_BATCH_RESIDUES)
        fitting = self._fitting()
        return BatchLimits(min(residues, fitting.residues), fitting.queries)

    def mark(
        self, queries: SequenceSet, scoring: Scoring, cutoffs: Int32s, workers: Workers
    ) -> Marks:
        bound, found = TapeBound(scoring), []
        for start, stop in spans(queries.offsets, *self._fitting()):
            words = self._mark_words(queries.slice(start, stop), bound, cutoffs[start:stop])
            places = np.flatnonzero(words != 0)
            bits = np.unpackbits(words[places].view(np.uint8), bitorder="little")
            among, bit = np.divmod(np.flatnonzero(bits.view(bool)), 32)
            members, word = np.divmod(places[among], self._words_per_query)
            segments = np.minimum(word * 32 + bit, segment_count(self._length) - 1)
            found.append(((members + start).astype(np.int32), segments))
        return Marks(*map(np.concatenate, zip(*found, strict=True)))

    def _fitting(self) -> BatchLimits:
        """What the workspace has room for."""
        residues = self._workspace.border_bytes // _SCRATCH_BYTES_PER_RESIDUE
        queries = self._workspace.result_bytes // (4 * self._words_per_query)
        return BatchLimits(
            min(residues, _MOST_BATCH_RESIDUES), max(min(queries, most_queries(self._length)), 1)
        )

    def _mark_words(
        self, queries: SequenceSet, bound: TapeBound, cutoffs: Int32s
    ) -> NDArray[np.uint32]:
        scheme = variants.TapeScheme(bound, self._rows)
        thresholds = bound.levels(cutoffs, scheme.ceiling).thresholds
        strips, chains = pack_chains(queries, thresholds + bound.gap_extend, self._rows)
        scratch_bytes = self._workspace.border_bytes
        plan = share_out(
            chains,
            self._length,
            bound.lead_in(composition(queries.residues), self._composition),
            self._gpu.multiprocessors,
            scratch_bytes - scratch_bytes // _PLAN_SHARE - strips.nbytes,
        )
        # A long query's strips can outgrow result_bytes, so the inputs go before the borders.
        inputs, starts = _joined(plan.tasks, plan.task_starts, strips, scheme.matrix, self._rest)
        border_bytes = plan.blocks * plan.border_edges * EDGE_BYTES
        with self._workspace.turn, self._gpu.active():
            scratch = self._workspace.border(len(inputs) + border_bytes)
            scratch[: len(inputs)].set(inputs)
            tasks, task_starts, own_strips, matrix, rest, borders = (
                np.uint64(scratch.data.ptr + start) for start in starts
            )
            words = cupy.zeros(len(queries) * self._words_per_query, np.uint32)
            for share in range(0, len(plan.task_starts) - 1, plan.blocks):
                self._scan.launch(
                    (plan.blocks,),
                    variants.SCAN_THREADS,
                    tasks,
                    task_starts + np.uint64(share * plan.task_starts.itemsize),
                    own_strips,
                    matrix,
                    scheme.frame,
                    self._tape,
                    self._length // CHUNK,
                    rest,
                    borders,
                    plan.border_edges,
                    words,
                    self._words_per_query,
                )
            on_host: NDArray[np.uint32] = words.get()
            del words, scratch  # the next batch may need their memory
        return on_host


def _joined(*arrays: NDArray[Any]) -> tuple[Bytes, list[int]]:
    """For a single upload: their bytes, and where each starts and the last ends, all aligned."""
    starts = offsets_of(np.array([-(-each.nbytes // CACHE_LINE) * CACHE_LINE for each in arrays]))
    joined = np.zeros(starts[-1], np.uint8)
    for each, start in zip(arrays, starts, strict=False):
        joined[start : start + each.nbytes] = each.ravel().view(np.uint8)
    return joined, starts.tolist()
