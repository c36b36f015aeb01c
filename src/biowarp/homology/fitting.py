"""Fitted statistics: a sample of the targets, and each batch's scores against it."""

import threading
from dataclasses import dataclass

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s, offsets_of
from biowarp.compute.threads import Workers
from biowarp.homology.division import Share
from biowarp.homology.judging import SearchSpace
from biowarp.homology.lanes import Lane
from biowarp.homology.modes import Mode
from biowarp.homology.placement import Placement
from biowarp.homology.scanning import Backend, Cutoffs
from biowarp.homology.statistics.fitted import SAMPLE_SIZE, FittedLaws, fit, padded_sample
from biowarp.homology.targets import HeldTargets, Targets
from biowarp.sequences.frames import PROTEIN, Pieces, Reading
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_WINDOW = 1000  # letters of a frame of DNA
_RECORDS_BETWEEN_RELEASES = 16  # each brings whole blocks of a mapped file into memory


@dataclass(frozen=True)
class ByFit:
    laws: FittedLaws
    space: SearchSpace

    def cutoffs(self, views: slice, length_edges: Int64s) -> Cutoffs:
        residues, evalue, chance_share = self.space
        scores = self.laws.lowest_passing_scores(length_edges, residues, evalue)[views]
        return Cutoffs(np.ascontiguousarray(scores), chance_share, self.laws.decay)

    def evalues(self, scores: Int32s, views: Int32s, target_lengths: Int64s) -> Floats:
        return self.laws.evalues(scores, views, target_lengths, self.space.residues)

    def bit_scores(self, scores: Int32s, views: Int32s, target_lengths: Int64s) -> Floats:
        return self.laws.bit_scores(scores, views, target_lengths)


class Fitter:
    """The sample is of the whole database, and so the same for every shard, device and rank."""

    def __init__(
        self, placement: Placement, mode: Mode, scoring: Scoring, space: SearchSpace
    ) -> None:
        self._placement, self._scoring = placement, scoring
        self._whole_proteins = mode.program == "blastp"
        frames = len(mode.queries.frames) * len(mode.targets.frames)
        self._space = space._replace(residues=space.residues * frames)
        sample = padded_sample(_sample_of(placement.targets, mode.targets))
        self._sample = HeldTargets(sample, "the sample of the targets")
        self._lanes: dict[Backend, Lane] = {}
        self._lock = threading.Lock()

    def judge(self, queries: SequenceSet, backend: Backend, workers: Workers) -> ByFit:
        with self._lock:
            if backend not in self._lanes:
                share, host_bytes = Share(range(len(self._sample))), self._placement.host_bytes
                self._lanes[backend] = Lane(
                    self._sample, share, PROTEIN, backend, host_bytes, workers
                )
        scores = np.empty((len(queries), len(self._sample)), np.int32)
        self._lanes[backend].fill_scores(queries, self._scoring, scores, workers)
        lengths = self._sample.unchecked.lengths
        laws = fit(scores, lengths, queries.lengths, whole_proteins=self._whole_proteins)
        return ByFit(laws, self._space)


def _sample_of(targets: Targets, reading: Reading) -> SequenceSet:
    """Evenly spaced proteins, or evenly spaced windows on the frames of evenly spaced DNA."""
    records = _evenly_spaced(len(targets))
    for count, record in enumerate(records.tolist()):
        targets.load(record, record + 1)
        if count % _RECORDS_BETWEEN_RELEASES == 0:
            targets.release()
    frames = np.tile(np.array(reading.frames, np.int8), len(records))
    records, offsets = np.repeat(records, len(reading.frames)), targets.unchecked.offsets
    lengths = reading.frame_lengths(offsets[records + 1] - offsets[records], frames).clip(min=0)
    window = _WINDOW if reading.nucleotides else targets.longest
    first_windows = offsets_of(-(-lengths // window))
    chosen = _evenly_spaced(int(first_windows[-1]))
    owners = np.searchsorted(first_windows, chosen, side="right") - 1
    starts = (chosen - first_windows[owners]) * window
    stops = np.minimum(starts + window, lengths[owners])
    return reading.read(targets.unchecked, Pieces(records[owners], frames[owners], starts, stops))


def _evenly_spaced(count: int) -> Int64s:
    size = min(count, SAMPLE_SIZE)
    return np.arange(size) * count // max(size, 1)
