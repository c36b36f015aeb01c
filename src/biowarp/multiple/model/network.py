"""A small convolutional network from residues' features to their sites."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Int64s, Singles, spans
from biowarp.compute.jit import kernel
from biowarp.compute.threads import Workers
from biowarp.compute.vectors import as_floats, lane_count, load, registers, splat, store
from biowarp.multiple.pairs.steps import DIMENSIONS, LEAST_GAP_OPEN, Gaps, Sites

OPPOSING = 2
"""The last dimensions of an embedding count against a match where they agree."""
UNIT = 32
"""The number 1 in a site's vector."""
GAP_OPEN_BITS = -float(np.log2(LEAST_GAP_OPEN))

_RESIDUES_PER_TASK = 1 << 15  # many, since each of a task's NumPy calls contends for the GIL
_BYTES_PER_RESIDUE = 1400
_ROWS_AT_ONCE = 8
_WIDEST_VECTOR = 16

Number = TypeVar("Number", np.int8, np.float32)


class Network(NamedTuple):
    """Each layer has a row for each of its inputs, and a last row of offsets."""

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
    windows: Singles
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
        gap_open[rows] = gap_openings(outputs)
        whole = np.clip(np.rint(outputs * UNIT), -127, 127).astype(np.int8)
        vectors[rows], duals[rows] = vectors_and_duals(whole, UNIT)

    workers.run(fill, spans(offsets, _RESIDUES_PER_TASK))
    return Sites(vectors, duals, gap_open, Gaps(*network.gaps.tolist()))


def working_bytes(residues: int, threads: int) -> int:
    """What `sites_of` takes beside its result."""
    return min(residues, threads * _RESIDUES_PER_TASK) * _BYTES_PER_RESIDUE


def activations(network: Network, features: Singles, offsets: Int64s) -> Activations:
    hidden = np.maximum(_layer(network.hidden, features), 0)
    width = network.signals.shape[1]
    places = spaced_out(offsets, network.reach)
    signals = np.zeros((places[-1] + 1 + 2 * network.reach, width), np.float32)
    signals[places + network.reach] = _layer(network.signals, hidden)
    sliding = np.lib.stride_tricks.sliding_window_view(signals.ravel(), len(network.context) - 1)
    windows = sliding[places * width]
    units = np.hstack([features, hidden, np.maximum(_layer(network.context, windows), 0)])
    return Activations(windows, units, _layer(network.output, units))


def spaced_out(offsets: Int64s, reach: int) -> Int64s:
    """Places for the residues, with room between sequences so that no window sees two."""
    return np.arange(offsets[-1]) + np.repeat(np.arange(len(offsets) - 1) * reach, np.diff(offsets))


def vectors_and_duals(
    outputs: NDArray[Number], one: int
) -> tuple[NDArray[Number], NDArray[Number]]:
    """Their product is that of the embeddings plus both biases, in bits."""
    vectors, duals = outputs.copy(), outputs.copy()
    vectors[:, -1] = duals[:, -2] = one
    duals[:, -1] = outputs[:, -2]
    duals[:, -2 - OPPOSING : -2] *= -1
    return vectors, duals


def gap_openings(outputs: Singles) -> Singles:
    squashed = outputs[:, -1] / (1 + np.abs(outputs[:, -1]))
    return rough_exp2((squashed - 1) * np.float32(GAP_OPEN_BITS / 2))


def rough_exp2(bits: Singles) -> Singles:
    """Straight between the powers of two, and unlike `exp2` the same on every machine."""
    return ((bits * np.float32(1 << 23)).astype(np.int32) + np.int32(127 << 23)).view(np.float32)


def _layer(weights: Singles, inputs: Singles) -> Singles:
    width = weights.shape[1]
    padded = np.zeros((len(weights), width + -width % _WIDEST_VECTOR), np.float32)
    padded[:, :width] = weights
    outputs = np.empty((len(inputs), padded.shape[1]), np.float32)
    _multiply(padded, inputs.view(np.int32), outputs)
    return outputs[:, :width]


@kernel
def _multiply(weights: Singles, inputs: NDArray[np.int32], outputs: Singles) -> None:
    """Not BLAS, whose order of summing, and so its rounding, differs between machines."""
    (count, sources), width = inputs.shape, outputs.shape[1]
    sums = registers(weights, _ROWS_AT_ONCE)
    for first in range(0, count, _ROWS_AT_ONCE):
        for unit in range(0, width, lane_count(weights)):
            for row in range(_ROWS_AT_ONCE):
                sums[row] = load(weights, sources * width + unit)
            for source in range(sources):
                factors = load(weights, source * width + unit)
                for row in range(_ROWS_AT_ONCE):
                    value = as_floats(splat(inputs, inputs[min(first + row, count - 1), source]))
                    sums[row] = sums[row] + value * factors
            for row in range(_ROWS_AT_ONCE):
                store(outputs, min(first + row, count - 1) * width + unit, sums[row])
