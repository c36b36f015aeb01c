"""A search from queries to hits. Scanning, traceback and the caller's writing all overlap."""

import functools
import itertools
import math
import warnings
from collections.abc import Iterator

from biowarp.compute.arrays import spans
from biowarp.compute.threads import Workers
from biowarp.errors import BiowarpWarning
from biowarp.homology.candidates import Candidates
from biowarp.homology.delivery import Delivery
from biowarp.homology.fitting import Fitter
from biowarp.homology.hits import QueryHits
from biowarp.homology.jobs import BATCHES_IN_FLIGHT, Job
from biowarp.homology.judging import ByScheme, ByScore, Judge, SearchSpace, statistics_with_notice
from biowarp.homology.lanes import Lane
from biowarp.homology.modes import choose_mode
from biowarp.homology.placement import Placement, side_by_side
from biowarp.homology.queries import Batch, Masker, QueryStream
from biowarp.homology.scanning import SEGMENT, BatchLimits
from biowarp.homology.settings import Settings

_SHARE_OF_MEMORY_FOR_A_BATCH = 0.07
_BYTES_PER_CANDIDATE = 256  # with its marks, its copies and its sort keys
_FEWEST_BATCH_CANDIDATES = 20_000
_CHANCE_HITS_PER_E = 2  # real sequences repeat more than random ones
_USUAL_RELATED_PLACES = 100
_WHOLE_BLOCK = BatchLimits(1 << 21, 1 << 14)


class Search:
    """Yields each query's hits in input order, once. Its memory does not grow with the queries."""

    def __init__(self, queries: QueryStream, placement: Placement, settings: Settings) -> None:
        self.placement, self.settings, self._queries = placement, settings, queries
        self.mode = choose_mode(settings, queries.evidence, placement.evidence)
        self.scoring = settings.scoring_for(self.mode.program)
        self._masker = Masker(self.mode.queries, settings.mask_for(self.mode.program), self.scoring)
        fitted = settings.statistics == "fitted"
        self._statistics = statistics_with_notice(self.scoring, fitted=fitted)
        self.has_statistics = fitted or self._statistics is not None
        census = placement.targets.census
        residues = int(settings.dbsize or census.residues)
        if residues < census.residues:
            warnings.warn(
                f"dbsize is {residues:,}, but the targets alone have {census.residues:,} letters, "
                "so E-values will be too low",
                BiowarpWarning,
                stacklevel=2,
            )
        chance_share = settings.evalue * census.residues / (residues * census.records)
        self._space = SearchSpace(
            max(residues // self.mode.targets.step, 1),
            settings.evalue,
            min(chance_share, 1.0) if self.has_statistics else 1.0,
        )
        self._fitter = (
            Fitter(placement, self.mode, self._masker.scoring, self._space) if fitted else None
        )
        usual_places = 1 if self.mode.program == "blastp" or not self.has_statistics else 0
        self._most_places = usual_places if settings.max_hsps is None else int(settings.max_hsps)
        # One more shows that the list was cut. Filters may reject any number.
        limited = settings.max_hits and not settings.filters
        self._most_targets = settings.max_hits + 1 if limited else None

    @property
    def device(self) -> str:
        return self.placement.device

    def __iter__(self) -> Iterator[QueryHits]:
        threads = self.placement.resources.threads
        with Workers(threads) as workers:
            batches = self._batches(workers)
            first = list(itertools.islice(batches, 1))  # which chooses the devices
            in_flight = BATCHES_IN_FLIGHT * self.placement.turns
            with Workers(in_flight) as waiters:
                scan = functools.partial(self._scan, workers=workers)
                scanned = waiters.map(scan, itertools.chain(first, batches), ahead=in_flight)
                delivery = Delivery(self.placement, self.mode, self.settings)
                yield from delivery.results(scanned, workers)

    def _batches(self, workers: Workers) -> Iterator[tuple[Batch, list[Lane]]]:
        """Each with the lanes whose turn it is."""
        reading, turn = self.mode.queries, 0
        checking = self.settings.mode == "auto"
        for index, block in self._queries.blocks(reading, self.placement.share, checking=checking):
            letters = len(block.residues) * reading.expansion
            lanes = self.placement.lanes_for(self.mode.targets, letters, workers)
            limits = self._batch_limits(lanes)
            for start, stop in spans(block.offsets, limits.residues, limits.queries):
                batch = self._masker.batch_of(index + start, block.slice(start, stop))
                yield batch, [each for each in lanes if each.share.turn == turn % each.share.turns]
                turn += 1

    def _batch_limits(self, lanes: list[Lane]) -> BatchLimits:
        """As much as the devices take at once and the host has room for the candidates of."""
        reading, limits = self.mode.queries, [_WHOLE_BLOCK]
        limits += [each for lane in lanes for each in lane.batch_limits(self._space.chance_share)]
        residues, views = map(min, zip(*limits, strict=True))
        room = self.placement.host_bytes * _SHARE_OF_MEMORY_FOR_A_BATCH / _BYTES_PER_CANDIDATE
        views = min(views, int(max(room, _FEWEST_BATCH_CANDIDATES) / self._usual_candidates()))
        return BatchLimits(residues // reading.expansion, max(views // len(reading.frames), 1))

    def _usual_candidates(self) -> float:
        """For one frame of a query."""
        census, frames = self.placement.targets.census, len(self.mode.targets.frames)
        chance = self.settings.evalue if self.has_statistics else math.inf
        expected = frames * _CHANCE_HITS_PER_E * chance + _USUAL_RELATED_PLACES
        if self.mode.targets.nucleotides:
            return min(expected, frames * (census.records + census.residues / SEGMENT))
        return min(expected, census.records, self._most_targets or math.inf)

    def _scan(self, work: tuple[Batch, list[Lane]], workers: Workers) -> tuple[Job, Candidates]:
        batch, lanes = work
        job = Job(
            batch,
            self._judge(batch, lanes[0], workers),
            self._masker.scoring,
            self.settings.evalue,
            self._space.chance_share,
            self._most_targets,
            self._most_places,
        )
        found = side_by_side(lambda lane: lane.find(job, workers), lanes)
        return job, job.merged(found)

    def _judge(self, batch: Batch, lane: Lane, workers: Workers) -> Judge:
        if self._fitter:
            return self._fitter.judge(batch.scored, lane.backend, workers)
        if self._statistics is None:
            return ByScore()
        return ByScheme(self._statistics, self._space, batch.scored.lengths)
