"""A small convolutional network from residues' features to their sites."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int8s, Int64s, Singles, spans
from biowarp.compute.jit import helper, kernel
from biowarp.compute.threads import Workers
from biowarp.compute.vectors import lane_count, load, load_splat, registers, store
from biowarp.multiple.pairs.steps import DIMENSIONS, LEAST_GAP_OPEN, Gaps, Sites

OPPOSING = 2
"""The last dimensions of an embedding count against a match where they agree."""
UNIT = 32
"""The number 1 in a site's vector."""
GAP_OPEN_BITS = -float(np.log2(LEAST_GAP_OPEN))

_RESIDUES_PER_TASK = 1 << 12
_BYTES_PER_RESIDUE = 1000
_ROWS_AT_ONCE = 8

_Block = tuple[Singles, int, int]
"""Of each row of an array, so many items from one on. Inputs may run on into the next rows."""


class Network(NamedTuple):
    """Each layer has a row for each of its inputs, and a last row of offsets.

    None is wider than the output layer, whose width is DIMENSIONS.
    """

    hidden: Singles  # from a residue's features
    signals: Singles  # from its hidden units: what its neighbours see of it
    context: Singles  # from the signals in a window around it
    output: Singles  # from the features, hidden units and context: embedding, bias, gap opening
    gaps: Singles

    @property
    def reach(self) -> int:
        """Of the window, to each side."""
        return (len(self.context) - 1) // int(self.signals.shape[1]) // 2


class Activations(NamedTuple):
    signals: Singles  # with `reach` rows of zeros around each sequence, so no window sees two
    units: Singles  # the inputs of the output layer
    outputs: Singles


def sites_of(
    network: Network, features_of: Callable[[slice], Singles], offsets: Int64s, workers: Workers
) -> Sites:
    """For sequences laid end to end. `features_of` is given the rows of whole ones."""
    vectors, duals = np.empty((2, offsets[-1], DIMENSIONS), np.int8)
    gap_open = np.empty(offsets[-1], np.float32)

    def fill(span: tuple[int, int]) -> None:
        own = offsets[span[0] : span[1] + 1]
        rows = slice(own[0], own[-1])
        outputs = activations(network, features_of(rows), own - own[0]).outputs
        _round_to_sites(outputs, vectors[rows], duals[rows], gap_open[rows])

    workers.run(fill, spans(offsets, _RESIDUES_PER_TASK))
    return Sites(vectors, duals, gap_open, Gaps(*network.gaps.tolist()))


def working_bytes(residues: int, threads: int) -> int:
    """What `sites_of` takes beside its result."""
    return min(residues, threads * _RESIDUES_PER_TASK) * _BYTES_PER_RESIDUE


def activations(network: Network, features: Singles, offsets: Int64s) -> Activations:
    """By one kernel, since threads would contend for the GIL at each of many NumPy calls."""
    count, spaces = len(features), len(offsets) * network.reach
    active = Activations(
        np.empty((count + spaces, network.signals.shape[1]), np.float32),
        np.empty((count, len(network.output) - 1), np.float32),
        np.empty((count, DIMENSIONS), np.float32),
    )
    weights = np.zeros((4, max(map(len, network)), DIMENSIONS), np.float32)
    for padded, layer in zip(weights, network[:4], strict=True):
        padded[: len(layer), : layer.shape[1]] = layer
    sums = np.empty((_ROWS_AT_ONCE, DIMENSIONS), np.float32)
    _activate(weights, network.hidden.shape[1], network.reach, features, offsets, *active, sums)
    return active


@kernel
def _activate(
    weights: Singles,
    hidden: int,
    reach: int,
    features: Singles,
    offsets: Int64s,
    signals: Singles,
    units: Singles,
    outputs: Singles,
    sums: Singles,
) -> None:
    given, width, every = features.shape[1], signals.shape[1], units.shape[1]
    for sequence in range(len(offsets)):
        for row in range(reach):
            for signal in range(width):
                signals[offsets[sequence] + sequence * reach + row, signal] = 0
    for sequence in range(len(offsets) - 1):
        first, stop = offsets[sequence], offsets[sequence + 1]
        for row in range(first, stop):
            for feature in range(given):
                units[row, feature] = features[row, feature]
        own, spaced = units[first:stop], signals[first + sequence * reach :]
        for layer in range(4):  # a loop, so that `_apply` is compiled once
            if layer == 0:
                inputs, results = (own, 0, given), (own, given, hidden)
            elif layer == 1:
                inputs, results = (own, given, hidden), (spaced[reach:], 0, width)
            elif layer == 2:
                inputs = spaced, 0, (2 * reach + 1) * width
                results = own, given + hidden, every - given - hidden
            else:
                inputs, results = (own, 0, every), (outputs[first:], 0, DIMENSIONS)
            _apply(weights[layer], stop - first, inputs, results, layer % 2 == 0, sums)


@helper
def _apply(
    weights: Singles, count: int, inputs: _Block, results: _Block, rectified: bool, sums: Singles
) -> None:
    """Not by BLAS, whose order of summing, and so its rounding, differs between machines."""
    (source, source_start, sources), (target, target_start, width) = inputs, results
    totals, floor = registers(weights, _ROWS_AT_ONCE), np.float32(0 if rectified else -np.inf)
    for first in range(0, count, _ROWS_AT_ONCE):
        for unit in range(0, width, lane_count(weights)):
            for row in range(_ROWS_AT_ONCE):
                totals[row] = load(weights, sources * DIMENSIONS + unit)
            for at in range(sources):
                factors = load(weights, at * DIMENSIONS + unit)
                for row in range(_ROWS_AT_ONCE):
                    start = min(first + row, count - 1) * source.shape[1] + source_start
                    totals[row] = totals[row] + load_splat(source, start + at) * factors
            for row in range(_ROWS_AT_ONCE):
                store(sums, row * DIMENSIONS + unit, totals[row])
        for row in range(min(_ROWS_AT_ONCE, count - first)):
            finished = target[first + row, target_start:]
            for unit in range(width):
                finished[unit] = max(sums[row, unit], floor)


@kernel
def _round_to_sites(outputs: Singles, vectors: Int8s, duals: Int8s, gap_open: Singles) -> None:
    """The product of a vector and a dual is that of the embeddings plus both biases, in bits."""
    one, most = np.float32(1), np.float32(127)
    for row in range(len(outputs)):
        output, vector, dual = outputs[row], vectors[row], duals[row]
        for at in range(DIMENSIONS):
            scaled = np.rint(output[at] * np.float32(UNIT))
            vector[at] = dual[at] = np.int32(min(max(scaled, -most), most))
        vector[-1], dual[-2], dual[-1] = UNIT, UNIT, vector[-2]
        for at in range(-2 - OPPOSING, -2):
            dual[at] = -vector[at]
        bits = (output[-1] / (one + abs(output[-1])) - one) * np.float32(GAP_OPEN_BITS / 2)
        # Straight between the powers of two, and unlike `exp2` the same on every machine.
        pattern = np.int32(bits * np.float32(1 << 23)) + (127 << 23)
        gap_open[row] = np.int32(pattern).view(np.float32)
