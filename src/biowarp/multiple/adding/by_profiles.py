"""Adding to ordinary families: representatives by the library, the rest by profile HMMs."""

import numpy as np

from biowarp.compute.arrays import Floats, Int32s
from biowarp.multiple import accurate
from biowarp.multiple.adding.by_library import add_by_library
from biowarp.multiple.adding.placing import place_on_profiles
from biowarp.multiple.adding.representatives import choose_representatives, costliest_choice
from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Aligned, Family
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
_BYTES_PER_RESIDUE, _BYTES_PER_SEQUENCE, _BYTES_PER_PROFILE_COLUMN = 24, 400, 480


def bytes_needed(family: Family, fixed: Int32s) -> int:
    longest = int(family.lengths.max())
    longest_new = int(family.lengths[family.offsets.searchsorted(len(fixed)) :].max())
    width = _COLUMNS_PER_RESIDUE * longest
    columns = min(min(len(family), MOST_SEEDS) * width, max(width, _MOST_PROFILE_COLUMNS))
    matrix = 2 * longest_new * min(width, 2 * int(fixed.max()))
    for_library = accurate.bytes_needed(costliest_choice(family), Settings())
    return _resident_bytes(family) + max(for_library, columns * _BYTES_PER_PROFILE_COLUMN + matrix)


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
        place_on_profiles(pool, placer, seeds, settled, others, most_columns)

    tree = whole_tree(pool, _tree_of(pool, seeds, width), width)
    pool.originals[:old_count] = np.arange(old_count)  # equal old rows may be aligned differently
    width = len(pool.aside(lambda: finish_columns(pool, width)))
    return Aligned(pool.places, _confidence(pool, new, width), tree)


def _tree_of(pool: Pool, seeds: Int32s, width: int) -> Tree:
    """By the share of letters that differ in the columns that two have in common."""
    rows = np.zeros((len(seeds), width + 1), np.uint8)  # the last column takes what is UNPLACED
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
