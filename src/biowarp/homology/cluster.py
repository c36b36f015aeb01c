"""One search over the ranks of an MPI job. Each finishes its own hits, and rank 0 merges them."""

import dataclasses
import heapq
import itertools
import warnings
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from typing import Any, NamedTuple

from biowarp.compute.mpi import World
from biowarp.errors import BiowarpWarning, InputError
from biowarp.homology.alignment import Alignment
from biowarp.homology.hits import Hit, QueryHits, best_targets
from biowarp.homology.pipeline import Search
from biowarp.homology.records import from_columns, to_columns

_DIFFERENT_FILES = "the ranks do not all read the same {}; give files that all machines share"


class _Packed(NamedTuple):
    """A query's hits as columns. Pickled one by one, they would hold up rank 0."""

    query: QueryHits  # without its hits
    hits: dict[str, list[Any]]
    alignments: dict[str, list[Any]] | None

    @classmethod
    def of(cls, query: QueryHits) -> "_Packed":
        hits, alignments = to_columns(Hit, query.hits), None
        if any(hits["alignment"]):
            alignments = to_columns(Alignment, hits.pop("alignment"))
        return cls(dataclasses.replace(query, hits=()), hits, alignments)

    def unpacked(self) -> QueryHits:
        if self.alignments:
            self.hits["alignment"] = from_columns(Alignment, self.alignments)
        return dataclasses.replace(self.query, hits=tuple(from_columns(Hit, self.hits)))


def _weight_of(item: object) -> int:
    return 1 + (len(item.hits["score"]) if isinstance(item, _Packed) else 0)


class ClusterSearch:
    """Yields on rank 0 what one process would, and nothing on the others."""

    def __init__(self, search: Search, world: World) -> None:
        self._search, self._world = search, world
        self._devices: Counter[str] = Counter()

    @property
    def device(self) -> str:
        return " and ".join(
            f"{count} rank{'s' * (count != 1)} of {device}"
            for device, count in self._devices.items()
        )

    def __iter__(self) -> Iterator[QueryHits]:
        streams = self._world.gather(self._own(), _weight_of)
        if not streams:
            return
        if len({next(stream) for stream in streams}) > 1:
            raise InputError(_DIFFERENT_FILES.format("targets"))
        by_index = attrgetter("query_index")
        merged = heapq.merge(*map(self._results_in, streams), key=by_index)
        shares = self._world.size // self._search.placement.share.turns
        for due, (index, group) in enumerate(itertools.groupby(merged, by_index)):
            parts = list(group)
            if (index, len(parts), len({each.query_sequence for each in parts})) != (
                due,
                shares,
                1,
            ):
                raise InputError(_DIFFERENT_FILES.format("queries"))
            yield self._joined(parts)

    def _own(self) -> Iterator[Any]:
        """What the targets are, then the results among any warnings, then the device."""
        placement = self._search.placement
        yield placement.targets.census, placement.targets.header_bytes, self._search.mode
        for item in itertools.chain(self._search, [None]):
            while self._world.warnings:
                yield BiowarpWarning(self._world.warnings.popleft())
            yield _Packed.of(item) if item else placement.device

    def _results_in(self, stream: Iterator[Any]) -> Iterator[QueryHits]:
        for item in stream:
            if isinstance(item, str):
                self._devices[item] += 1
            elif isinstance(item, BiowarpWarning):
                warnings.warn(item, stacklevel=2)
            else:
                yield item.unpacked()

    def _joined(self, parts: list[QueryHits]) -> QueryHits:
        by_target = [
            list(hits)
            for part in parts
            for _, hits in itertools.groupby(part.hits, attrgetter("target_index"))
        ]
        hits, cut = best_targets(by_target, self._search.settings.max_hits)
        truncated = cut or any(part.truncated for part in parts)
        return dataclasses.replace(parts[0], hits=hits, truncated=truncated)
