"""Large families, in time and memory that grow with the number of sequences, not its square.

1. Seeds that cover the family divide it into subfamilies.
2. A sample of each subfamily is aligned to its seed, which gives its consensus.
3. The accurate method aligns the consensuses. Their columns are the backbone.
4. Every sequence is aligned to a profile HMM of the backbone that leans to its own subfamily.
5. What is inserted between the backbone's columns is aligned within each gap.
"""

import math
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int32s, Int64s
from biowarp.multiple import accurate
from biowarp.multiple.accurate import align_accurately
from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Aligned, Family
from biowarp.multiple.large.backbone import Placer, adopt_columns, consensus_of, family_models
from biowarp.multiple.large.clades import choose_clades
from biowarp.multiple.large.cpu import CpuPlacer
from biowarp.multiple.large.cuda_build import scratch_bytes
from biowarp.multiple.large.guide import whole_tree
from biowarp.multiple.large.insertions import finish_columns
from biowarp.multiple.large.layout import LANES
from biowarp.multiple.large.pool import Pool
from biowarp.multiple.large.seeds import choose_seeds
from biowarp.multiple.settings import Settings
from biowarp.multiple.tree import Tree

FEWEST_SEEDS, USUAL_SEEDS, MOST_SEEDS = 2, 48, 128
SAMPLED_PER_SEED = 24
TRAINING_ROUNDS = 2
_PAIR_CELLS_ALWAYS_ALLOWED = 400_000_000
_MOST_PAIR_CELLS = 4_000_000_000
_BACKBONE_COLUMNS_PER_RESIDUE = 4

_BYTES_PER_RESIDUE = 10
_GPU_BYTES_PER_RESIDUE = 8
_BYTES_PER_INSERTED_RESIDUE = 64
_BYTES_PER_SEQUENCE = 400
_BYTES_PER_PROFILE_COLUMN = 480


class Sizes(NamedTuple):
    """Fragments and long outliers make poor seeds."""

    shortest_seed: int
    longest_seed: int
    seeds: int
    most_columns: int


def align_large(
    family: Family, settings: Settings, engine: Engine, tree: Tree | None = None
) -> Aligned:
    """A column's confidence is the chance that two of its residues both belong there: the square
    of their mean posterior probability under their profiles. Inserted residues count as 0. It takes
    the backbone as given, so it cannot show that a whole subfamily is misaligned.
    """
    pool = engine.workers.submit(Pool, family, engine.workers).result()
    placer = _placer_for(pool, engine)
    lengths = pool.lengths[pool.distinct]
    sizes = sizes_for(lengths)
    eligible = pool.distinct[(lengths >= sizes.shortest_seed) & (lengths <= sizes.longest_seed)]
    if tree is None:
        seeds, top = choose_seeds(pool, eligible, sizes.seeds, settings.seed), None
    else:
        seeds, top = choose_clades(pool, tree, eligible, sizes.seeds)

    sample = _sample(pool, eligible, seeds)
    consensus = consensus_of(pool, placer, seeds, sample)
    joined = align_accurately(consensus.sequences, settings, engine, top)
    width = adopt_columns(pool, sample, consensus, joined, sizes.most_columns)
    for members in [sample] * TRAINING_ROUNDS + [pool.by_group(pool.distinct)]:
        placer.place(family_models(pool, sample, width), members)

    tree = tree or whole_tree(pool, joined.tree, width)
    confidence = pool.aside(lambda: finish_columns(pool, width))
    return Aligned(pool.places, confidence, tree, joined.curve)


def sizes_for(lengths: Int64s) -> Sizes:
    """From the lengths alone, so that all devices choose alike."""
    ordered = np.sort(lengths)
    usual = ordered[: math.ceil(0.95 * len(ordered))]
    ends = usual.cumsum()
    typical = int(usual[ends.searchsorted(ends[-1] / 2)])  # the length at the median residue
    # Shorter sequences are taken for fragments only where most residues are at one full length.
    full = usual[(4 * usual >= 3 * typical) & (3 * usual <= 4 * typical)]
    whole = typical if 2 * full.sum() > ends[-1] else int(usual[len(usual) // 4])
    # A cell of the accurate method costs about as much as five cells of placing.
    cells = min(max(int(ends[-1]) * typical // 5, _PAIR_CELLS_ALWAYS_ALLOWED), _MOST_PAIR_CELLS)
    wanted = min(max(math.isqrt(len(lengths)), USUAL_SEEDS), MOST_SEEDS)
    seeds = min(wanted, max(math.isqrt(2 * cells) // typical, FEWEST_SEEDS), len(lengths))
    return Sizes(-(-3 * whole // 5), 2 * typical, seeds, _BACKBONE_COLUMNS_PER_RESIDUE * typical)


def bytes_needed(family: Family, settings: Settings | None = None, threads: int = 1) -> int:
    """Of the host. Placing is counted for one thread, and takes more only if memory allows."""
    sizes = sizes_for(family.lengths)
    joining = accurate.bytes_needed(_like_seeds(family, sizes), settings or Settings(), threads)
    matrix = 2 * int(family.lengths.max()) * sizes.most_columns
    excess = int((family.lengths - sizes.longest_seed).clip(min=0).sum())
    inserting = _BYTES_PER_INSERTED_RESIDUE * excess
    return _resident_bytes(family) + max(joining, _profile_bytes(sizes) + matrix, inserting)


def gpu_bytes_needed(family: Family, settings: Settings) -> int:
    sizes = sizes_for(family.lengths)
    joining = accurate.gpu_bytes_needed(_like_seeds(family, sizes), settings)
    longest = family.lengths.max()
    scratch = int(scratch_bytes(longest, np.full_like(longest, sizes.most_columns + LANES)))
    return max(joining, _profile_bytes(sizes) + scratch + _GPU_BYTES_PER_RESIDUE * int(longest))


def _like_seeds(family: Family, sizes: Sizes) -> Family:
    offsets = np.arange(sizes.seeds + 1) * (sizes.longest_seed * 2 // 3)
    return Family(np.zeros(offsets[-1], np.uint8), offsets, family.nucleotide)


def _profile_bytes(sizes: Sizes) -> int:
    return sizes.seeds * sizes.most_columns * _BYTES_PER_PROFILE_COLUMN


def _resident_bytes(family: Family) -> int:
    return _BYTES_PER_RESIDUE * len(family.residues) + _BYTES_PER_SEQUENCE * len(family)


def _placer_for(pool: Pool, engine: Engine) -> Placer:
    if engine.gpu:
        from biowarp.multiple.large.cuda import CudaPlacer

        return CudaPlacer(pool, engine.gpu)
    return CpuPlacer(pool, engine.memory - _resident_bytes(pool.family))


def _sample(pool: Pool, eligible: Int32s, seeds: Int32s) -> Int32s:
    """The sequences that profiles are learned from: as many of each group, with its seed."""
    members = pool.by_group(np.concatenate([seeds, eligible[~np.isin(eligible, seeds)]]))
    groups = pool.groups[members]
    ranks = np.arange(len(members)) - groups.searchsorted(groups)
    return members[np.sort(np.argsort(ranks, kind="stable")[: SAMPLED_PER_SEED * len(seeds)])]
