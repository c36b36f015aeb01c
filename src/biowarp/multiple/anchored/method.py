"""Progressive alignment of long, similar sequences, in time and memory linear in their length."""

from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s
from biowarp.errors import MemoryLimitError
from biowarp.multiple.anchored.band import most_cells
from biowarp.multiple.anchored.guide import bytes_for_tree, guide_tree
from biowarp.multiple.anchored.letters import letters_of
from biowarp.multiple.anchored.pairing import TooLargeError, bytes_to_pair, pair, side_of
from biowarp.multiple.anchored.profile import (
    FIRST,
    SECOND,
    Profile,
    joined,
    places_of,
    profile_of_sequence,
)
from biowarp.multiple.anchored.similarity import is_similar
from biowarp.multiple.anchored.sketches import Sketched
from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Aligned, Family, lone_sequence
from biowarp.multiple.settings import Settings
from biowarp.multiple.tree import Tree

__all__ = ["align_anchored", "bytes_needed", "is_similar"]

_JOINS_AHEAD_PER_THREAD = 8
_USUAL_CELLS_OF_AN_ANTIDIAGONAL = 64


def bytes_needed(family: Family) -> int:
    """With one thread, for sequences that are alike. Others take more, or are refused later."""
    longest, letters = int(family.lengths.max()), letters_of(family.nucleotide)
    join = bytes_to_pair(2 * longest, 2 * longest * _USUAL_CELLS_OF_AN_ANTIDIAGONAL, letters)
    return 4 * len(family.residues) + max(bytes_for_tree(family), len(family) * longest + join)


def align_anchored(
    family: Family, settings: Settings, engine: Engine, tree: Tree | None = None
) -> Aligned:
    """Nothing here is random or annealed, so no setting bears on it."""
    if len(family) == 1:
        return lone_sequence(family)
    tree = tree or guide_tree(Sketched(family, engine.workers))
    order = _depth_first(tree)
    paths, root = _join_all(family, tree, order, engine)
    columns = np.empty(len(family.residues), np.int32)
    places: dict[int, Int32s] = {order[-1]: np.arange(root.width, dtype=np.int32)}
    for node in reversed(order):
        own, path = places.pop(node), paths.pop(node)
        for child, step in zip(tree.joins[node - len(family)], (FIRST, SECOND), strict=True):
            theirs = own[places_of(path, step)]
            if child < len(family):
                columns[family.offsets[child] : family.offsets[child + 1]] = theirs
            else:
                places[child] = theirs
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

    def taken(node: int) -> Profile:
        if node >= count:
            return profiles.pop(node)
        residues = family.residues[family.offsets[node] : family.offsets[node + 1]]
        return profile_of_sequence(residues, letters)

    def join(node: int, others_bytes: int) -> tuple[Bytes, Profile]:
        first, second = map(taken, children[node])
        sides = side_of(first, letters, FIRST), side_of(second, letters, SECOND)
        try:
            pairing = pair(*sides, letters, engine.memory - others_bytes)
        except TooLargeError as error:
            raise MemoryLimitError(
                f"joining alignments of {first.width:,} and {second.width:,} columns needs "
                f"{-(-(others_bytes + error.byte_count) >> 20):,} MiB, but may use only "
                f"{engine.memory >> 20:,} MiB; allow more with --max-memory, or leave out any "
                "sequences that are unrelated or on the other strand"
            ) from None
        return pairing.path, joined(first, second, *pairing)

    held, waiting = 4 * len(family.residues), deque(order)
    running: dict[Future[tuple[Bytes, Profile]], tuple[int, int]] = {}
    while waiting or running:
        for node in list(islice(waiting, _JOINS_AHEAD_PER_THREAD * engine.workers.threads)):
            if not all(child in widths for child in children[node]):
                continue
            one, other = (widths[child] for child in children[node])
            most = bytes_to_pair(one + other, most_cells(one + other + 1, min(one, other)), letters)
            if running and (held + most > engine.memory or len(running) > engine.workers.threads):
                break
            held -= sum(profiles[each].figures.nbytes for each in children[node] if each >= count)
            running[engine.workers.submit(join, node, held)] = node, most
            held += most
            waiting.remove(node)
        for done in wait(running, return_when=FIRST_COMPLETED).done:
            node, most = running.pop(done)
            paths[node], profiles[node] = done.result()
            widths[node] = profiles[node].width
            held += widths[node] + profiles[node].figures.nbytes - most
    return paths, profiles[order[-1]]
