"""Places for the groups on a plane, such that those of like composition and depth lie together.

The principal components give a start. Then each group is drawn to its nearest neighbours and pushed
from others, as in UMAP. The bins have no say, so the map is a check on them.

Such a layout magnifies any rounding error. To be the same on every machine, it starts from whole
numbers, and then uses only arithmetic that IEEE 754 rounds in one way.
"""

import numpy as np

from biowarp.compute.arrays import Floats, Int32s, Int64s, Singles

_COMPONENTS = 16
_GRID = 64  # whole steps in the groups' spread of composition
_DOUBLING = 0.7  # how far apart, in that spread, twice the depth puts two groups
_DEPTH_FLOOR = 0.5  # keeps a depth near 0 in one sample from outweighing all else
_NEIGHBOURS = 8
_REPELLERS = 6
_ROUNDS = 150
_ROWS_AT_ONCE = 256
_START_SPREAD = 6.0
_PULL, _PUSH, _LONGEST_PUSH = 0.25, 0.6, 2.0


def group_map(profiles: Int32s, depth: Floats) -> Singles:
    """A row of x and a row of y."""
    if len(profiles) < 2:
        return np.zeros((2, len(profiles)), np.float32)
    features = _features(profiles, depth)
    start = np.rint(_principal_components(features, 2)).T * (_START_SPREAD / _GRID)
    neighbours = _nearest(features, min(_NEIGHBOURS, len(features) - 1))
    return _relaxed(np.ascontiguousarray(start, np.float32), neighbours)


def _features(profiles: Int32s, depth: Floats) -> Floats:
    """Whole numbers. The roots of shares have the same sampling noise for every word."""
    roots = np.sqrt(profiles / np.maximum(profiles.sum(axis=1, keepdims=True), 1))
    composition = _principal_components(roots, _COMPONENTS)
    spread = max(float(np.sqrt(composition.var(axis=0).sum())), 1e-6)
    depths = np.log2(depth + _DEPTH_FLOOR) * (_DOUBLING / np.sqrt(depth.shape[1]))
    features: Floats = np.rint(np.hstack([composition / spread, depths]) * _GRID)
    return features


def _principal_components(rows: Floats, count: int) -> Floats:
    centred = rows - rows.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, : -count - 1 : -1]
    # An axis has no direction of its own, and libraries choose differently.
    largest = np.abs(axes).round(6).argmax(axis=0)
    components: Floats = centred @ (axes * np.sign(axes[largest, np.arange(axes.shape[1])]))
    return components


def _nearest(features: Floats, count: int) -> Int64s:
    """A column for each group. Sums of whole numbers are exact in any order."""
    size = len(features)
    # Each row's own square is left out, since it orders nothing. The index breaks ties.
    own_terms = (features * features).sum(axis=1) * size + np.arange(size)
    nearest = np.empty((count, size), np.int64)
    for start in range(0, size, _ROWS_AT_ONCE):
        keys = (features[start : start + _ROWS_AT_ONCE] * (-2 * size)) @ features.T + own_terms
        np.fill_diagonal(keys[:, start:], np.inf)
        keys.partition(count - 1)
        nearest[:, start : start + _ROWS_AT_ONCE] = np.sort(keys[:, :count]).T % size
    return nearest


def _relaxed(places: Singles, neighbours: Int64s) -> Singles:
    size = places.shape[1]
    bits = np.random.PCG64(0)  # its raw stream, unlike a Generator's, is fixed for all versions
    pool = (bits.random_raw((_ROUNDS + _REPELLERS, size)) % np.uint64(size)).astype(np.int64)
    places += (pool[:2] / (10 * size)).astype(np.float32)  # parts groups that coincide
    for number in range(_ROUNDS):
        move = np.zeros_like(places)
        for others in neighbours:
            gap = places.take(others, axis=1) - places
            move += gap * (_PULL / (1 + _squared(gap)))
        for others in pool[number : number + _REPELLERS]:
            gap = places - places.take(others, axis=1)
            squared = _squared(gap)
            push = gap * (_PUSH / ((0.01 + squared) * (1 + squared)))
            move += push.clip(-_LONGEST_PUSH, _LONGEST_PUSH)
        places += move * (1 - number / _ROUNDS)
    return places


def _squared(gap: Singles) -> Singles:
    squared: Singles = gap[0] * gap[0] + gap[1] * gap[1]
    return squared
