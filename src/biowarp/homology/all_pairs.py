"""The score of every query against every target."""

import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.compute.threads import Workers
from biowarp.errors import InputError, MemoryLimitError
from biowarp.homology.lanes import Lane
from biowarp.homology.modes import choose_mode
from biowarp.homology.placement import Placement, side_by_side
from biowarp.homology.settings import Settings
from biowarp.sequences.frames import PROTEIN
from biowarp.sequences.sequence_set import SequenceSet
from biowarp.sequences.type_evidence import Evidence, warn_of_dna


def score_all_pairs(
    queries: SequenceSet, label: str, placement: Placement, settings: Settings
) -> Int32s:
    evidence = Evidence.of(queries, label)
    mode = choose_mode(settings, evidence, placement.evidence)
    if mode.program in ("blastx", "tblastn"):
        raise InputError(
            f"a score matrix compares protein with protein or DNA with DNA, but this would be a "
            f"{mode.program} search; use search(), or give mode='blastp' if all are proteins"
        )
    is_database = queries is placement.targets.unchecked
    if settings.mode == "auto" and mode.program == "blastp" and not is_database:
        warn_of_dna(evidence.census, label)
    scoring = settings.scoring_for(mode.program)
    scores = _allocate(len(queries), len(placement.targets), placement.resources.memory)
    with Workers(placement.resources.threads) as workers:

        def fill(lane: Lane) -> None:
            _, turn, turns = lane.share
            start, stop = (len(queries) * each // turns for each in (turn, turn + 1))
            lane.fill_scores(queries.slice(start, stop), scoring, scores[start:stop], workers)

        # Read as they are, long records of DNA too give one score each.
        side_by_side(fill, placement.lanes_for(PROTEIN, len(queries.residues), workers))
    return scores


def _allocate(rows: int, columns: int, granted: int) -> Int32s:
    if (needed := 4 * rows * columns) > granted:
        raise MemoryLimitError(
            f"a score matrix of {rows:,} x {columns:,} needs {needed / 2**30:.1f} GiB, but this "
            f"job has {granted / 2**30:.1f} GiB; score part of the queries at a time"
        )
    return np.empty((rows, columns), np.int32)
