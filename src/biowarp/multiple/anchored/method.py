"""Progressive alignment of long, similar sequences, in time and memory linear in their length."""

from concurrent.futures import FIRST_COMPLETED, Future, wait

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s
from biowarp.errors import MemoryLimitError
from biowarp.multiple.anchored.letters import letters_of
from biowarp.multiple.anchored.pairing import bytes_to_pair, pair, side_of
from biowarp.multiple.anchored.profile import (
    FIRST,
    SECOND,
    Profile,
    joined,
    places_of,
    profile_of_sequence,
)
from biowarp.multiple.anchored.similarity import is_similar
from biowarp.multiple.anchored.sketches import SKETCH_BITS, Sketched
from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Aligned, Family, lone_sequence
from biowarp.multiple.settings import Settings
from biowarp.multiple.tree import Tree, upgma

__all__ = ["align_anchored", "bytes_needed", "is_similar"]

_JOINS_AHEAD_PER_THREAD = 8


def bytes_needed(family: Family) -> int:
    """With one thread, unless gaps make the alignment much wider than its longest sequence."""
    width = 2 * int(family.lengths.max())
    for_tree = len(family) * (16 * len(family) + SKETCH_BITS // 4)
    for_joins = len(family) * width + bytes_to_pair(width, width, letters_of(family.nucleotide))
    return 4 * len(family.residues) + max(for_tree, for_joins)


def align_anchored(
    family: Family, settings: Settings, engine: Engine, tree: Tree | None = None
) -> Aligned:
    """Nothing here is random or annealed, so no setting bears on it."""
    if len(family) == 1:
        return lone_sequence(family)
    if tree is None:
        everyone = np.arange(len(family))
        tree = upgma(Sketched(family, engine.workers).distances(everyone, everyone))
    order = _depth_first(tree)
    paths, root = _join_all(family, tree, order, engine)
    columns = np.empty(len(family.residues), np.int32)
    places: dict[int, Int32s] = {order[-1]: np.arange(root.width, dtype=np.int32)}
    for node in reversed(order):
        own, path = places.pop(node), paths.pop(node)
        for child, step in zip(
            tree.joins[node - len(family)].tolist(), (FIRST, SECOND), strict=True
        ):
            if child < len(family):
                columns[family.offsets[child] : family.offsets[child + 1]] = own[
                    places_of(path, step)
                ]
            else:
                places[child] = own[places_of(path, step)]
    return Aligned(columns, root.confidence.astype(np.float64), tree)


def _depth_first(tree: Tree) -> list[int]:
    """The joins' nodes, children first and of those the larger, so that few profiles wait."""
    count, joins = tree.leaf_count, tree.joins.tolist()
    sizes = [1] * count
    for one, other in joins:
        sizes.append(sizes[one] + sizes[other])
    order, waiting = [], [2 * count - 2]
    while waiting:
        if (node := waiting.pop()) >= count:
            order.append(node)
            waiting += sorted(joins[node - count], key=lambda child: -sizes[child])
    return order[::-1]


def _join_all(
    family: Family, tree: Tree, order: list[int], engine: Engine
) -> tuple[dict[int, Bytes], Profile]:
    """Each join's path, and the root's profile. As many joins run at once as memory allows."""
    count, letters = len(family), letters_of(family.nucleotide)
    children = dict(enumerate(tree.joins.tolist(), count))
    widths = dict(enumerate(family.lengths.tolist()))  # of the nodes that are ready
    profiles: dict[int, Profile] = {}
    paths: dict[int, Bytes] = {}

    def join(*parts: Profile | int) -> tuple[Bytes, Profile]:
        first, second = (
            profile_of_sequence(
                family.residues[family.offsets[part] : family.offsets[part + 1]], letters
            )
            if isinstance(part, int)
            else part
            for part in parts
        )
        pairing = pair(side_of(first, letters, FIRST), side_of(second, letters, SECOND), letters)
        return pairing.path, joined(first, second, *pairing)

    held = 4 * len(family.residues)
    waiting = order[::-1]
    running: dict[Future[tuple[Bytes, Profile]], tuple[int, int]] = {}
    while waiting or running:
        for node in waiting[: -_JOINS_AHEAD_PER_THREAD * engine.workers.threads : -1]:
            one, other = children[node]
            if one not in widths or other not in widths:
                continue
            needed = bytes_to_pair(widths[one], widths[other], letters)
            fits = held + needed <= engine.memory
            if not fits and not running:
                raise MemoryLimitError(_too_wide(max(widths[one], widths[other]), held + needed))
            if not fits or len(running) > engine.workers.threads:
                break
            held += needed - sum(profiles[c].figures.nbytes for c in (one, other) if c >= count)
            parts = profiles.pop(one, one), profiles.pop(other, other)
            running[engine.workers.submit(join, *parts)] = node, needed
            del waiting[len(waiting) - 1 - waiting[::-1].index(node)]
        for done in wait(running, return_when=FIRST_COMPLETED).done:
            node, needed = running.pop(done)
            paths[node], profiles[node] = done.result()
            widths[node] = profiles[node].width
            held += widths[node] + profiles[node].figures.nbytes - needed
    return paths, profiles[order[-1]]


def _too_wide(width: int, needed: int) -> str:
    return (
        f"the alignment has grown to {width:,} columns and needs at least {needed / 2**20:,.0f} "
        "MiB; raise --max-memory, or leave out sequences that are unrelated or on the other strand"
    )
