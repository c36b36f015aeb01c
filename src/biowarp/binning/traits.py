"""Sizes, depths and GC contents for the user. No decision rests on these floats."""

import numpy as np

from biowarp.binning import composition, integers
from biowarp.binning.grouping import Groups
from biowarp.binning.layout import BASES_PER_DENSE_SEED, DEPTH_UNIT, SPAN_UNIT, Q
from biowarp.binning.outcome import Traits
from biowarp.binning.profiling import Profiles
from biowarp.compute.arrays import Floats, Int32s, Int64s

_SOLVING_STEPS = 30
_DUPLICATED_TIMES = 20


def group_traits(groups: Groups, profiles: Profiles) -> Traits:
    """Of the first groups, as many as have profiles."""
    rows = slice(len(profiles.counts))
    seeds, depths = groups.spans(rows) / groups.bases_per_seed, groups.depths(rows) / DEPTH_UNIT
    return _traits(groups, seeds, depths, profiles.bases, profiles.counts)


def bin_traits(groups: Groups, profiles: Profiles, bins: Int64s, bases: Int64s) -> Traits:
    """`bins` are those of all groups, and `bases` has a row for each bin and a column a sample."""
    count, long_bins = len(bases), bins[: len(profiles.counts)]
    spans, depths = groups.spans(), groups.depths()
    usual_depths, counts = np.ones(count), np.ones((count, profiles.counts.shape[1]))
    for bin_, members in enumerate(np.flatnonzero(long_bins == each) for each in range(count)):
        if len(members):
            usual_depths[bin_] = integers.median(depths[members], spans[members]) / DEPTH_UNIT
            own = profiles.counts[members]
            counts[bin_] = spans[members] / (own.sum(axis=1) + 1) @ own
    # Seeds that a few reads share by the same error would add to the size of a deep genome.
    real = (bins >= 0) & (depths * 3 > usual_depths[bins] * DEPTH_UNIT) if count else bins >= 0
    # Unrounded, since a deep genome leaves many groups of less than a base.
    units = integers.sums_by(bins[real], groups.masses[real] & 0xFFFFFFFF, count)
    bases_once = bases * _unduplicated_shares(groups, bins, usual_depths)[:, None]
    return _traits(groups, units / SPAN_UNIT, usual_depths, bases_once, counts)


def _unduplicated_shares(groups: Groups, bins: Int64s, usual_depths: Floats) -> Floats:
    """Of each bin's seeds. The rest lie in groups far deeper than it, as copies of a read do."""
    binned = bins >= 0
    bins, seeds = bins[binned], groups.masses[binned] >> 32
    plain = groups.depths()[binned] < _DUPLICATED_TIMES * DEPTH_UNIT * usual_depths[bins]
    kept, whole = (np.bincount(bins, each, len(usual_depths)) for each in (seeds * plain, seeds))
    shares: Floats = np.where(kept > 0, kept / np.maximum(whole, 1), 1)
    return shares


def _traits(
    groups: Groups,
    seeds: Floats,
    seen_depths: Floats,
    bases: Floats | Int64s,
    counts: Floats | Int32s,
) -> Traits:
    """`seeds` leave out those that occur once or never, which Poisson's law restores."""
    rate = seen_depths.copy()
    for _ in range(_SOLVING_STEPS):
        rate = np.maximum((seen_depths - 1) * -np.expm1(-rate), 0.5)
    seen = 1 - np.exp(-rate) * (1 + rate)
    totals = np.maximum(counts.sum(axis=1), 1)
    columns = composition.seed_columns(dense=groups.bases_per_seed == BASES_PER_DENSE_SEED)
    density = np.maximum(counts[:, columns].sum(axis=1) / totals, 0.02)
    sizes = np.maximum(seeds / (density * seen), 1)
    gc = counts @ composition.gc_counts() / (Q * totals)
    return Traits(sizes.round().astype(np.int64), bases / sizes[:, None], gc)
