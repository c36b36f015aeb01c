"""Compile every kernel that a multiple alignment can need, by running small jobs that need them."""

from functools import partial

import numpy as np

from biowarp.compute.devices import require_gpu
from biowarp.multiple.annealing.cuda import builds
from biowarp.multiple.api import msa
from biowarp.multiple.large import cuda_build
from biowarp.multiple.pairs import cuda_plan
from biowarp.sequences import alphabet

CUDA_BUILDS = [*cuda_plan.BUILDS, *builds.BUILDS, *cuda_build.BUILDS]

_GENOME_LENGTH = 4000  # long enough to be added by anchors


def warm_up(device: str) -> None:
    """`device` is the CPU or a CUDA GPU."""
    random = np.random.default_rng(0)
    proteins = _relatives(random, alphabet.STANDARD_AMINO_ACIDS, 60, 80)
    genomes = _relatives(random, "ACGT", _GENOME_LENGTH, 4)
    align = partial(msa, device=device, threads=2)

    few = align(proteins[:4])
    align(_relatives(random, "ACGU", 60, 4))
    align(proteins[:4], objective="sp")
    align(proteins, method="large", generations=0)
    align(few.format("fasta"), add=[*proteins[4:], proteins[4][20:40]])
    align(align(genomes[:3], method="anchored").format("fasta"), add=[genomes[3], genomes[3][:500]])
    if device.startswith("cuda"):
        gpu = require_gpu(device)
        with gpu.active():
            for source, definitions in CUDA_BUILDS:
                gpu.module(source, definitions)


def _relatives(random: np.random.Generator, letters: str, length: int, count: int) -> list[str]:
    """Each has a few substitutions, a deletion and an insertion."""
    ancestor, relatives = random.choice(list(letters), length), []
    for _ in range(count):
        own = np.where(random.random(length) < 0.03, random.permutation(ancestor), ancestor)
        moved = random.integers(length - 3) + np.arange(3)
        relatives.append("".join(np.insert(np.delete(own, moved), moved[0] // 2, own[moved])))
    return relatives
