"""Compile every kernel that an alignment can need."""

from biowarp.compute.devices import require_gpu
from biowarp.homology.pairwise.api import align
from biowarp.homology.pairwise.cpu import CpuSweeper
from biowarp.homology.pairwise.grid import GLOBAL, scheme_for
from biowarp.homology.pairwise.large_pairs import align_large_pair
from biowarp.sequences import alphabet
from biowarp.sequences.scoring import MAX_GAP_COST, load_scoring


def warm_up(device: str) -> None:
    """The work on the host is compiled whatever the device."""
    # These give narrow lanes, wide lanes, and wide lanes with wide borders.
    for gap_extend in (1, 100, MAX_GAP_COST):
        align("MKV", "MKV", gap_extend=gap_extend, device="cpu")
        scheme = scheme_for(load_scoring(gap_extend=gap_extend), GLOBAL)
        query, target = alphabet.encode("MKV"), alphabet.encode("MKV" * 100)
        align_large_pair(
            scheme, query, target, CpuSweeper(scheme, None), tracing=True, grid_bytes=1 << 20
        )
    if device != "cpu":
        from biowarp.homology.pairwise.cuda import builds

        gpu = require_gpu(device)
        with gpu.active():
            for source, definitions in builds(gpu.abilities.generation):
                gpu.module(source, definitions)
