"""Long sequences end to end: a device marks where short ones may align, and the host settles it."""

import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.compute.threads import Workers
from biowarp.homology.cpu.settling import Stretches, settle
from biowarp.homology.jobs import in_batches
from biowarp.homology.scanning import SEGMENT, Backend, BatchLimits, Marks, TapeScanner
from biowarp.homology.tape_bound import joined
from biowarp.sequences.frames import letters_in
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_NO_LIMITS = BatchLimits(1 << 62, 1 << 62)


class Tape:
    """One that has more letters than `room` passes through its device slab by slab."""

    def __init__(self, sequences: SequenceSet, backend: Backend, room: int, workers: Workers):
        self._sequences, self._backend = sequences, backend
        self._letters = letters_in(sequences.residues)
        self._slab_size = max(room // SEGMENT, 1) * SEGMENT
        fits = len(sequences.residues) <= room
        self._scanner = backend.load_tape(sequences.residues, workers) if fits else None

    def batch_limits(self) -> BatchLimits:
        return self._scanner.batch_limits() if self._scanner else _NO_LIMITS

    def find(
        self, queries: SequenceSet, scoring: Scoring, cutoffs: Int32s, workers: Workers
    ) -> Stretches:
        def marks_of(scanner: TapeScanner) -> Marks:
            def mark(rows: slice) -> Marks:
                some = queries.slice(rows.start, rows.stop)
                members, segments = scanner.mark(some, scoring, cutoffs[rows], workers)
                return Marks(members + np.int32(rows.start), segments)

            return joined(in_batches(queries, scanner.batch_limits(), mark))

        found, letters = [], self._sequences.residues
        if self._scanner:
            found.append(marks_of(self._scanner))
        for start in range(0, 0 if self._scanner else len(letters), self._slab_size):
            slab = letters[start : start + self._slab_size]
            members, segments = marks_of(self._backend.load_tape(slab, workers))
            found.append(Marks(members, segments + start // SEGMENT))
            if start:  # a head that crosses the seam touches the segment after it
                everyone = np.arange(len(queries), dtype=np.int32)
                found.append(Marks(everyone, np.full(len(queries), start // SEGMENT)))
        return settle(
            joined(found), queries, self._sequences, self._letters, scoring, cutoffs, workers
        )
