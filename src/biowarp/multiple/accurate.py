"""The accurate method: a library of all pairs, then annealing."""

from biowarp.multiple.annealing import search
from biowarp.multiple.engine import Engine
from biowarp.multiple.evidence import build_library, building_bytes, library_bytes
from biowarp.multiple.family import Aligned, Family, lone_sequence
from biowarp.multiple.settings import Settings
from biowarp.multiple.tree import Tree, upgma


def align_accurately(
    family: Family, settings: Settings, engine: Engine, tree: Tree | None = None
) -> Aligned:
    if len(family) == 1:
        return lone_sequence(family)
    library, certain, distances = build_library(family, engine)
    tree = tree or upgma(distances)
    return search.anneal(family, library, certain, distances, tree, settings, engine)


def bytes_needed(family: Family, settings: Settings, threads: int = 1) -> int:
    """Of the host, when the CPU does the work."""
    annealing = library_bytes(family) + search.bytes_needed(family, settings.annealing, threads)
    return max(building_bytes(family, threads), annealing)
