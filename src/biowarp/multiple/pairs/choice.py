"""The steps for an engine's device, and the memory that they need."""

from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Family
from biowarp.multiple.pairs.steps import Steps

_ENTRIES_PER_RESIDUE = 5  # and other sequence


def steps_for(family: Family, engine: Engine) -> Steps:
    if engine.gpu:
        from biowarp.multiple.pairs.cuda import CudaSteps

        return CudaSteps(family, engine.gpu)
    from biowarp.multiple.pairs.cpu import CpuSteps

    return CpuSteps(family, engine)


def typical_entries(family: Family) -> int:
    """In one library. An entry takes 4 bytes."""
    return _ENTRIES_PER_RESIDUE * len(family.residues) * (len(family) - 1)


def scratch_bytes(family: Family, threads: int = 1) -> int:
    """About the most that a step takes on the CPU, beside the libraries that come and go."""
    from biowarp.multiple.pairs import cpu

    return cpu.scratch_bytes(family, typical_entries(family), threads)
