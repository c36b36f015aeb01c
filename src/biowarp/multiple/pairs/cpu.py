"""The steps on threads and vectors, shared between ranks if there are any."""

import threading
from collections.abc import Callable
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Bytes, Int8s, Int32s, Int64s, aligned_empty, offsets_of
from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Family
from biowarp.multiple.library import Library
from biowarp.multiple.pairs import arithmetic, library_kernels
from biowarp.multiple.pairs.posterior_kernels import (
    BORDER,
    LANES,
    PANEL,
    SITE,
    STRIPS,
    TRACE,
    find_matches,
)
from biowarp.multiple.pairs.steps import CLASSES, Agreement, Relaxation, Sites

# Work is counted in units of about a nanosecond: a cell, or a multiplication and addition.
_LEAST_TASK, _LARGEST_TASK = 1 << 20, 1 << 27
_TASKS_PER_THREAD = 4
_ENTRY_WORK = 4
_ROWS_A_MIDDLE = 2  # that share it in one vector
_TRACE_WORDS = 1 << 20  # beyond the caches, making a trace again is faster than fetching it
_MATCHES_AT_ONCE = 1 << 17

_of_thread = threading.local()


class CpuSteps:
    def __init__(self, family: Family, engine: Engine) -> None:
        self._family, self._workers, self._world = family, engine.workers, engine.world

    def posteriors(self, sites: Sites, least: int) -> Library:
        family, lengths = self._family, self._family.lengths
        firsts, seconds = map(np.ascontiguousarray, np.triu_indices(len(family), 1))
        vectors, duals = (_packed(each, sites.gap_open) for each in (sites.vectors, sites.duals))
        facing = sites.first_rows(family.offsets)
        constants = arithmetic.constants(sites.gaps, least)
        most = arithmetic.most_per_residue(least)
        heights, panels = lengths[firsts], -(-lengths[seconds] // PANEL)
        steps = (heights + LANES) * panels

        def find(start: int, stop: int) -> list[Int64s]:
            height, most_steps = int(heights[start:stop].max()), int(steps[start:stop].max())
            matches, words = _scratch(height * most, *_scratch_words(height, most_steps))
            rows, columns, strips, borders, traces = words
            scratch = rows, columns, strips, borders, traces
            model, found = (constants, constants.view(np.int32), most), []
            while start < stop:
                pairs = facing, family.offsets, firsts[start:stop], seconds[start:stop]
                done, count = find_matches(vectors, duals, *pairs, *model, *scratch, matches)
                found.append(matches[:count].copy())
                start += done
            return found

        return self._library(find, offsets_of(steps * PANEL))

    def relaxed(self, library: Library, relaxation: Relaxation) -> Library:
        family, size = self._family, len(self._family.residues)
        arrays = library.starts, library.entries, family.offsets, family.owners
        terms = Relaxation(*(np.ascontiguousarray(each, np.int32) for each in relaxation))

        def find(start: int, stop: int) -> list[Int64s]:
            matches, words = _scratch(size * LANES, size * LANES, size * LANES, size, size)
            totals, factors, slots, middles = (each.view(np.uint32) for each in words)
            scratch, found = (totals, factors, slots, middles), []
            while start < stop:
                start, count = library_kernels.relax_rows(
                    *arrays, *terms, start, stop, *scratch, matches
                )
                found.append(matches[:count].copy())
            return found

        # A row meets the later part of each middle residue's row, and scans all later residues.
        later = family.offsets[family.owners + 1]
        middles = np.diff(library.starts) * (np.count_nonzero(terms.through) / len(family))
        later_entries = (library.starts[-1] - library.starts[later]) / size
        work = middles * later_entries / _ROWS_A_MIDDLE + (size - later) / LANES
        work += np.diff(library.starts) * _ENTRY_WORK
        return self._library(find, offsets_of(work.astype(np.int64) + 1))

    def agreement(self, library: Library, classes: Bytes) -> Agreement:
        family = self._family
        sums = np.zeros((len(family), len(family), len(Agreement._fields)), np.int64)
        arrays = library.starts, library.entries, family.owners, classes

        def add(span: tuple[int, int]) -> None:
            first, stop = family.offsets[list(span)]
            library_kernels.sum_agreement(*arrays, first, stop, sums)

        self._workers.run(add, self._spans(library.starts[family.offsets] * _ENTRY_WORK))
        return Agreement(*(each + each.T for each in sums.transpose(2, 0, 1)))

    def neighbours(self, library: Library, classes: Bytes, votes: Int32s) -> Int32s:
        owners = self._family.owners
        sums = np.zeros((len(owners), CLASSES + 1), np.int32)
        votes = np.ascontiguousarray(votes, np.int32)
        arrays = library.starts, library.entries, owners, classes, votes

        def add(span: tuple[int, int]) -> None:
            following = np.zeros(len(owners) + 1, np.uint8)
            library_kernels.sum_neighbours(*arrays, *span, following, sums)

        self._workers.run(add, self._spans(library.starts * _ENTRY_WORK))
        return sums

    def _spans(self, work: Int64s, rank: int = 0, ranks: int = 1) -> list[tuple[int, int]]:
        """Cut a rank's part of some items into ever smaller tasks, by the sums of their work."""
        share = int(work[-1]) // ranks
        wanted = self._workers.threads * _TASKS_PER_THREAD if self._workers.threads > 1 else 1
        tasks = max(min(wanted, share // _LEAST_TASK), share // _LARGEST_TASK, 1)
        left = (np.arange(tasks, -1, -1) / tasks) ** 2
        cuts = np.searchsorted(work, (rank + 1 - left) / ranks * work[-1]).tolist()
        return [(start, stop) for start, stop in pairwise(cuts) if start < stop]

    def _library(self, find: Callable[[int, int], list[Int64s]], work: Int64s) -> Library:
        world = self._world
        spans = self._spans(work, world.rank, world.size) if world else self._spans(work)
        found = self._workers.map(lambda span: find(*span), spans)
        lists = [matches for some in found for matches in some]
        if world:
            lists = [world.concatenated(np.concatenate([np.empty(0, np.int64), *lists]))]
        return self._mirrored(lists)

    def _mirrored(self, lists: list[Int64s]) -> Library:
        """A counting sort, in which each thread takes an equal share of the matches."""
        size, bounds = len(self._family.residues), [0, *np.cumsum([*map(len, lists)]).tolist()]
        total = bounds[-1]
        shares = max(
            min(self._workers.threads, total * _ENTRY_WORK // _LEAST_TASK, total // size), 1
        )
        starts, entries = np.zeros(size + 1, np.int64), np.empty(2 * total, np.uint32)
        places = np.zeros((shares, size), np.int64)

        def pieces(share: int) -> list[Int64s]:
            low, high = total * share // shares, total * (share + 1) // shares
            return [
                matches[max(low - start, 0) : high - start]
                for matches, (start, stop) in zip(lists, pairwise(bounds), strict=True)
                if start < high and low < stop
            ]

        def count(share: int) -> None:
            for matches in pieces(share):
                library_kernels.count_partners(matches, places[share])

        def place(share: int) -> None:
            for matches in pieces(share):
                library_kernels.place_partners(matches, places[share], entries)

        brief = total * _ENTRY_WORK < _LEAST_TASK  # less than handing it to a thread is worth
        count(0) if brief else self._workers.run(count, range(shares))
        library_kernels.counts_to_places(places, starts)
        place(0) if brief else self._workers.run(place, range(shares))
        return Library(starts, entries)


def scratch_bytes(family: Family, entries: int, threads: int) -> int:
    longest, size = int(family.lengths.max()), len(family.residues)
    words = sum(_scratch_words(longest, (longest + LANES) * -(-longest // PANEL)))
    for_thread = 4 * words + 8 * (_MATCHES_AT_ONCE + LANES * size)
    pairs = len(family) * (len(family) - 1) // 2
    return min(threads, max(pairs, 1)) * for_thread + 4 * entries + 8 * SITE * size + 64 * pairs


def _scratch_words(height: int, steps: int) -> tuple[int, ...]:
    """Of rows, columns, strips, borders and traces, for pairs no larger than this."""
    traces = max(min(steps * TRACE * LANES, _TRACE_WORDS), (height + LANES) * TRACE * LANES)
    return SITE * (height + 2 * LANES), SITE * PANEL, STRIPS, (steps + height + 1) * BORDER, traces


def _scratch(matches: int, *words: int) -> tuple[Int64s, list[Int32s]]:
    """Room for over so many matches, and aligned arrays. Workers keep them: new pages are slow."""
    sizes = 2 * (matches + _MATCHES_AT_ONCE), *words
    starts = [0, *accumulate(size + -size % LANES for size in sizes)]
    if len(getattr(_of_thread, "words", ())) < starts[-1]:
        _of_thread.words = aligned_empty(starts[-1], np.int32)
    first, *others = (
        _of_thread.words[start : start + size] for start, size in zip(starts, sizes, strict=False)
    )
    return first.view(np.int64), others


def _packed(vectors: Int8s, gap_open: NDArray[np.float32]) -> Int32s:
    sites = np.empty((len(vectors), SITE), np.int32)
    sites.view(np.int16)[:, :-2] = vectors
    sites.view(np.float32)[:, -1] = gap_open
    return sites.ravel()
