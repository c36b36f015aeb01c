"""The score of every query against every target."""

import numpy as np

from biowarp.compute.arrays import Int32s, spans
from biowarp.compute.limits import granted_memory
from biowarp.compute.threads import Workers
from biowarp.errors import MemoryLimitError
from biowarp.homology.pipeline import BATCHES_IN_FLIGHT
from biowarp.homology.placement import Placement
from biowarp.homology.protein_check import find_nucleotides, object_to
from biowarp.homology.scanning import refuse_overflow
from biowarp.homology.settings import Settings
from biowarp.sequences.sequence_set import SequenceSet


def score_all_pairs(
    queries: SequenceSet, label: str, placement: Placement, settings: Settings
) -> Int32s:
    if settings.mode == "auto":
        if queries is not placement.targets.sequences:
            object_to(find_nucleotides(queries), label)
        object_to(placement.nucleotides, placement.label)
    scores = _allocate(len(queries), len(placement.targets))
    with Workers(placement.threads) as workers, Workers(BATCHES_IN_FLIGHT) as waiters:
        scanner = placement.scanner_for(len(queries.residues), workers)
        limits = scanner.batch_limits(chance_share=1.0)

        def fill(span: tuple[int, int]) -> None:
            rows = scores[slice(*span)]
            scanner.fill_scores(queries.slice(*span), settings.scoring, rows, workers)
            refuse_overflow(rows)

        waiters.run(fill, spans(queries.offsets, limits.residues, limits.queries))
    return scores


def _allocate(rows: int, columns: int) -> Int32s:
    needed, granted = 4 * rows * columns, granted_memory()
    if needed > granted:
        raise MemoryLimitError(
            f"a score matrix of {rows:,} x {columns:,} needs {needed / 2**30:.1f} GiB, but this "
            f"job has {granted / 2**30:.1f} GiB; score part of the queries at a time"
        )
    return np.empty((rows, columns), np.int32)
