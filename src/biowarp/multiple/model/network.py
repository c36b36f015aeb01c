"""A small convolutional network from residues' features to their sites."""

import functools
from importlib import resources
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Int64s, Singles, spans
from biowarp.compute.jit import kernel
from biowarp.compute.threads import Workers
from biowarp.multiple.pairs.steps import DIMENSIONS, LEAST_GAP_OPEN, Gaps, Sites

OPPOSING = 2
"""The last dimensions of an embedding count against a match where they agree."""
UNIT = 32
"""The number 1 in a site's vector."""
GAP_OPEN_BITS = -float(np.log2(LEAST_GAP_OPEN))

_RESIDUES_PER_TASK = 2048, 8192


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
        return (len(self.context) - 1) // self.signals.shape[1] // 2


class Activations(NamedTuple):
    windows: Singles
    units: Singles  # the inputs of the output layer
    outputs: Singles


@functools.cache
def load_network(name: str) -> Network:
    with (resources.files(__package__) / f"{name}.npz").open("rb") as file, np.load(file) as stored:
        return Network(*(stored[field].astype(np.float32) for field in Network._fields))


def sites_of(network: Network, features: Singles, offsets: Int64s, workers: Workers) -> Sites:
    vectors, duals = np.empty((2, len(features), DIMENSIONS), np.int8)
    gap_open = np.empty(len(features), np.float32)

    def fill(span: tuple[int, int]) -> None:
        own = offsets[span[0] : span[1] + 1]
        rows = slice(own[0], own[-1])
        outputs = activations(network, features[rows], own - own[0]).outputs
        gap_open[rows] = gap_openings(outputs)
        whole = np.clip(np.rint(outputs * UNIT), -127, 127).astype(np.int8)
        vectors[rows], duals[rows] = vectors_and_duals(whole, UNIT)

    workers.run(fill, spans(offsets, workers.task_size(len(features), *_RESIDUES_PER_TASK)))
    return Sites(vectors, duals, gap_open, Gaps(*network.gaps.tolist()))


def activations(network: Network, features: Singles, offsets: Int64s) -> Activations:
    hidden = _layer(network.hidden, features, floor=0)
    width = network.signals.shape[1]
    places = spaced_out(offsets, network.reach)
    signals = np.zeros((places[-1] + 1 + 2 * network.reach, width), np.float32)
    signals[places + network.reach] = _layer(network.signals, hidden)
    sliding = np.lib.stride_tricks.sliding_window_view(signals.ravel(), len(network.context) - 1)
    windows = sliding[places * width]
    units = np.hstack([features, hidden, _layer(network.context, windows, floor=0)])
    return Activations(windows, units, _layer(network.output, units))


def spaced_out(offsets: Int64s, reach: int) -> Int64s:
    """Places for the residues, with room between sequences so that no window sees two."""
    return np.arange(offsets[-1]) + np.repeat(np.arange(len(offsets) - 1) * reach, np.diff(offsets))


def vectors_and_duals(outputs: np.ndarray, one: int) -> tuple[np.ndarray, np.ndarray]:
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


def _layer(weights: Singles, inputs: Singles, floor: float = -np.inf) -> Singles:
    outputs = np.empty((len(inputs), weights.shape[1]), np.float32)
    _multiply(weights, inputs, outputs)
    return np.maximum(outputs, np.float32(floor), out=outputs)


@kernel
def _multiply(weights: Singles, inputs: Singles, outputs: Singles) -> None:
    """Not BLAS, whose order of summing, and so its rounding, differs between machines."""
    sources, width = inputs.shape[1], outputs.shape[1]
    for row in range(len(inputs)):
        for unit in range(width):
            outputs[row, unit] = weights[sources, unit]
        for source in range(sources):
            value = inputs[row, source]
            for unit in range(width):
                outputs[row, unit] += value * weights[source, unit]
