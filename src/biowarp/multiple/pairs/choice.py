"""The steps for an engine's device."""

from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Family
from biowarp.multiple.pairs.steps import Steps


def steps_for(family: Family, engine: Engine) -> Steps:
    from biowarp.multiple.pairs.cpu import CpuSteps

    return CpuSteps(family, engine)
