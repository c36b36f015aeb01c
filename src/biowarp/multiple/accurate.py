"""The accurate method: a library of all pairs, then annealing."""

import logging

from biowarp.multiple.annealing import search
from biowarp.multiple.engine import Engine
from biowarp.multiple.evidence import build_library, building_bytes, library_bytes
from biowarp.multiple.family import Aligned, Family, lone_sequence
from biowarp.multiple.pairs import cuda_plan
from biowarp.multiple.pairs.choice import typical_entries
from biowarp.multiple.settings import Settings
from biowarp.multiple.tree import Tree

_WITH_HOLES = 1.5  # between the arrays in a GPU's pool

_log = logging.getLogger("biowarp")


def align_accurately(
    family: Family, settings: Settings, engine: Engine, tree: Tree | None = None
) -> Aligned:
    if len(family) == 1:
        return lone_sequence(family)
    library, certain, distances, own_tree = build_library(family, engine)
    _log.debug("compared all pairs of %s sequences", f"{len(family):,}")
    return search.anneal(family, library, certain, distances, tree or own_tree, settings, engine)


def bytes_needed(family: Family, settings: Settings, threads: int = 1) -> int:
    """Of the host, when the CPU does the work."""
    annealing = library_bytes(family) + search.bytes_needed(family, settings.annealing, threads)
    return max(building_bytes(family, threads), annealing)


def gpu_bytes_needed(family: Family, settings: Settings) -> int:
    """With more, the GPU works on more pairs and individuals at once."""
    annealing = library_bytes(family) + search.gpu_bytes_needed(family, settings.annealing)
    building = cuda_plan.bytes_needed(family, typical_entries(family))
    return int(_WITH_HOLES * max(building, annealing))
