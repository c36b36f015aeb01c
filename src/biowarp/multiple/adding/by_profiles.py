"""Adding to ordinary families: representatives by the library, the rest by profile HMMs."""

import numpy as np

from biowarp.compute.arrays import Floats, Int32s
from biowarp.multiple.adding.by_library import add_by_library
from biowarp.multiple.adding.representatives import choose_representatives
from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Aligned, Family
from biowarp.multiple.large.backbone import family_models
from biowarp.multiple.large.cpu import CpuPlacer
from biowarp.multiple.large.guide import whole_tree
from biowarp.multiple.large.insertions import finish_columns
from biowarp.multiple.large.layout import SURE, UNPLACED
from biowarp.multiple.large.pool import Pool
from biowarp.multiple.large.seeds import choose_seeds
from biowarp.multiple.settings import Settings
from biowarp.multiple.tree import Tree, upgma

MOST_SEEDS = 64
_MOST_PROFILE_COLUMNS = 200_000
"""Of all subfamilies together."""
_COLUMNS_PER_RESIDUE = 3
_SAMPLED_OF_A_GROUP = 64
_BYTES_PER_RESIDUE, _BYTES_PER_SEQUENCE, _BYTES_PER_PROFILE_COLUMN = 24, 400, 480


def bytes_needed(family: Family, fixed: Int32s) -> int:
    longest = int(family.lengths.max())
    longest_new = int(family.lengths[family.offsets.searchsorted(len(fixed)) :].max())
    width = _COLUMNS_PER_RESIDUE * longest
    columns = min(min(len(family), MOST_SEEDS) * width, max(width, _MOST_PROFILE_COLUMNS))
    matrix = 4 * longest_new * min(width, 2 * int(fixed.max()))
    return _resident_bytes(family) + columns * _BYTES_PER_PROFILE_COLUMN + matrix


def _resident_bytes(family: Family) -> int:
    return _BYTES_PER_RESIDUE * len(family.residues) + _BYTES_PER_SEQUENCE * len(family)


def add_by_profiles(family: Family, fixed: Int32s, settings: Settings, engine: Engine) -> Aligned:
    [pool] = engine.workers.map(lambda _: Pool(family, engine.workers), [None])
    old_count, width = int(family.offsets.searchsorted(len(fixed))), int(fixed.max()) + 1
    pool.places[: len(fixed)], pool.sureness[: len(fixed)] = fixed, SURE
    old, new = pool.distinct[pool.distinct < old_count], pool.distinct[pool.distinct >= old_count]

    guides, pioneers = choose_representatives(pool, old, new, settings.seed)
    if len(pioneers):
        chosen = family.subset(np.concatenate([guides, pioneers]))
        added = add_by_library(chosen, fixed[family.residues_of(guides)], width, engine)
        pool.places[: len(fixed)] = added.old_columns.astype(np.int32)[fixed]
        residues = family.residues_of(pioneers)
        pool.places[residues] = np.where(added.columns < 0, UNPLACED, added.columns)
        pool.sureness[residues] = np.ceil(added.sureness * SURE)
        width = int(pool.places.max()) + 1

    settled = pool.distinct[np.isin(pool.distinct, np.concatenate([old, pioneers]))]
    most_columns = min(width, _COLUMNS_PER_RESIDUE * int(pool.lengths[settled].max()))
    seed_count = min(max(_MOST_PROFILE_COLUMNS // most_columns, 1), MOST_SEEDS)
    seeds = choose_seeds(pool, settled, seed_count, settings.seed)
    if len(others := new[~np.isin(new, pioneers)]):
        placer = CpuPlacer(pool, engine.memory - _resident_bytes(family))
        _place(pool, placer, settled, others, most_columns)

    tree = whole_tree(pool, _tree_of(pool, seeds, width), width)
    pool.originals[:old_count] = np.arange(old_count)  # equal old rows may be aligned differently
    width = len(pool.aside(lambda: finish_columns(pool, np.ones(width))))
    return Aligned(pool.places, _confidence(pool, new, width), tree)


def _place(
    pool: Pool, placer: CpuPlacer, settled: Int32s, others: Int32s, most_columns: int
) -> None:
    """On profiles of the fullest columns, which a sample of each subfamily is moved to meanwhile."""
    settled = pool.by_group(settled)
    groups = pool.groups[settled]
    sample = settled[np.arange(len(settled)) - groups.searchsorted(groups) < _SAMPLED_OF_A_GROUP]
    residues = pool.family.residues_of(sample)
    places = pool.places[residues]
    sizes = np.bincount(places[places != UNPLACED], minlength=1)
    backbone = np.sort(np.argsort(-sizes, kind="stable")[:most_columns])
    # The last place of each table serves the residues that are UNPLACED.
    numbers = np.full(len(sizes) + 1, UNPLACED, np.int32)
    numbers[backbone] = np.arange(len(backbone))
    pool.places[residues] = numbers[places]
    placer.place(family_models(pool, sample, len(backbone)), pool.by_group(others))
    pool.places[residues] = places
    residues = pool.family.residues_of(others)
    pool.places[residues] = np.append(backbone, UNPLACED)[pool.places[residues]]


def _tree_of(pool: Pool, seeds: Int32s, width: int) -> Tree:
    """By the share of letters that differ in the columns that two have in common."""
    rows = np.zeros((len(seeds), width + 1), np.uint8)
    for row, seed in zip(rows, seeds, strict=True):
        own = slice(pool.offsets[seed], pool.offsets[seed + 1])
        row[pool.places[own]] = pool.letters[own] + 1
    rows = rows[:, :width]
    distances = np.empty((len(seeds), len(seeds)))
    for at, row in enumerate(rows):
        others, letters = rows[:, row > 0], row[row > 0]
        distances[at] = 1 - (others == letters).sum(axis=1) / ((others > 0).sum(axis=1) + 1)
    return upgma(distances)


def _confidence(pool: Pool, new: Int32s, width: int) -> Floats:
    residues = pool.family.residues_of(new)
    counts = np.bincount(pool.places[residues], minlength=width)
    sums = np.bincount(pool.places[residues], pool.sureness[residues], width)
    return np.where(counts > 0, sums / (SURE * np.maximum(counts, 1)), 1)
