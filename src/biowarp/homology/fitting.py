"""Fitted statistics: a sample of the targets, and each batch's scores against it."""

import threading
from dataclasses import dataclass

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s, offsets_of
from biowarp.compute.threads import Workers
from biowarp.homology.division import Share
from biowarp.homology.judging import SearchSpace
from biowarp.homology.lanes import Lane, Room
from biowarp.homology.modes import Mode
from biowarp.homology.placement import Placement
from biowarp.homology.scanning import Backend, Cutoffs, spare_capacity
from biowarp.homology.statistics.fitted import SAMPLE_SIZE, FittedLaws, fit
from biowarp.homology.statistics.shuffles import padded_sample
from biowarp.homology.targets import HeldTargets, Targets
from biowarp.sequences.frames import PROTEIN, Pieces, Reading
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_VIEWS_AT_ONCE = 600  # each has a score for every target of the sample
_WINDOW = 1000  # letters of a frame of DNA
_RECORDS_BETWEEN_RELEASES = 16  # each brings whole blocks of a mapped file into memory


@dataclass(frozen=True)
class ByFit:
    laws: FittedLaws
    space: SearchSpace

    def cutoffs(self, views: slice, length_edges: Int64s) -> Cutoffs:
        residues, evalue, chance_share = self.space
        laws = self.laws.of_queries(views)
        scores = laws.lowest_passing_scores(length_edges, residues, evalue)
        return Cutoffs(scores, chance_share, laws.decay)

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
                share = Share(range(len(self._sample)))
                room = Room(self._placement.host_bytes, spare_capacity(backend) // 2)
                self._lanes[backend] = Lane(self._sample, share, PROTEIN, backend, room, workers)

        def fit_some(start: int) -> FittedLaws:
            some = queries.slice(start, min(start + _VIEWS_AT_ONCE, len(queries)))
            scores = np.empty((len(some), len(self._sample)), np.int32)
            self._lanes[backend].fill_scores(some, self._scoring, scores, workers)
            lengths = self._sample.unchecked.lengths
            return fit(scores, lengths, some.lengths, whole_proteins=self._whole_proteins)

        first, *rest = map(fit_some, range(0, len(queries) or 1, _VIEWS_AT_ONCE))
        return ByFit(first.followed_by(*rest), self._space)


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
