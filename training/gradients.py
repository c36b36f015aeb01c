"""How a network should change to make a pair's reference alignment more likely."""

import numpy as np
from pair_likelihood import expected_counts

from biowarp.compute.arrays import Int64s, Singles, offsets_of
from biowarp.multiple.model.network import (
    GAP_OPEN_BITS,
    OPPOSING,
    Activations,
    Network,
    activations,
)
from biowarp.multiple.pairs.steps import HIGHEST_SCORE, LOWEST_SCORE, UNITS_PER_BIT

REWARD = 2.0
"""Nats for each reference match. Being finite, it forgives what the model cannot reach."""
_SCORE_RANGE = LOWEST_SCORE / UNITS_PER_BIT, HIGHEST_SCORE / UNITS_PER_BIT


def loss_and_gradient(
    network: Network, features: tuple[Singles, Singles], matches: tuple[Int64s, Int64s]
) -> tuple[float, Network]:
    """The loss is -log of the mean of exp(REWARD x the reference matches made), over alignments.

    So the residues outside the core may go anywhere. The gaps' gradient is for their logarithms.
    """
    offsets = offsets_of(np.array([*map(len, features)]))
    first, second = slice(offsets[1]), slice(offsets[1], None)
    active = activations(network, np.vstack(features), offsets)
    vectors, duals, opens = unrounded_sites(active.outputs)
    odds = rough_exp2(np.clip(vectors[first] @ duals[second].T, *_SCORE_RANGE))
    gaps = opens[first], opens[second], network.gaps.astype(np.float64)
    free = expected_counts(odds, *gaps)
    odds[matches] *= np.exp(REWARD)
    rewarded = expected_counts(odds, *gaps)

    surplus = free.matches - rewarded.matches
    surplus[np.abs(surplus) < 1e-12] = 0  # denormal numbers are slow
    d_outputs = np.vstack([surplus @ duals[second], surplus.T @ duals[first]])
    d_opens = np.r_[free.row_opens - rewarded.row_opens, free.column_opens - rewarded.column_opens]
    d_outputs[:, -1] = d_opens * GAP_OPEN_BITS / 2 / (1 + np.abs(active.outputs[:, -1])) ** 2
    layers = _backwards(network, active, offsets, d_outputs * np.float32(np.log(2)))
    d_gaps = (free.gap_counts - rewarded.gap_counts).astype(np.float32)
    return free.log_total - rewarded.log_total, Network(*layers, d_gaps)


def unrounded_sites(outputs: Singles) -> tuple[Singles, Singles, Singles]:
    """The vectors, duals and gap openings of `sites_of`, with 1 for its UNIT."""
    vectors, duals = outputs.copy(), outputs.copy()
    vectors[:, -1] = duals[:, -2] = 1
    duals[:, -1] = outputs[:, -2]
    duals[:, -2 - OPPOSING : -2] *= -1
    squashed = outputs[:, -1] / (1 + np.abs(outputs[:, -1]))
    return vectors, duals, rough_exp2((squashed - 1) * np.float32(GAP_OPEN_BITS / 2))


def rough_exp2(bits: Singles) -> Singles:
    """Straight between the powers of two, as the kernels have it."""
    return ((bits * np.float32(1 << 23)).astype(np.int32) + np.int32(127 << 23)).view(np.float32)


def _backwards(
    network: Network, active: Activations, offsets: Int64s, d_outputs: Singles
) -> tuple[Singles, Singles, Singles, Singles]:
    def of_layer(inputs: Singles, d_results: Singles) -> Singles:
        return np.vstack([inputs.T @ d_results, d_results.sum(axis=0)])

    cuts = np.cumsum([len(network.hidden) - 1, network.hidden.shape[1]])
    features, hidden, context = np.hsplit(active.units, cuts)
    _, d_hidden, d_context = np.hsplit(d_outputs @ network.output[:-1].T, cuts)
    d_context = d_context * (context > 0)
    spaces = np.repeat(np.arange(len(offsets) - 1) * network.reach, np.diff(offsets))
    places, taps = np.arange(offsets[-1]) + spaces, 2 * network.reach + 1
    windows = active.signals[places[:, None] + np.arange(taps)].reshape(len(places), -1)
    d_spaced = np.zeros_like(active.signals)
    for tap, d_tap in enumerate(np.hsplit(d_context @ network.context[:-1].T, taps)):
        d_spaced[places + tap] += d_tap
    d_signals = d_spaced[places + network.reach]
    d_hidden = (d_hidden + d_signals @ network.signals[:-1].T) * (hidden > 0)
    return (
        of_layer(features, d_hidden),
        of_layer(hidden, d_signals),
        of_layer(windows, d_context),
        of_layer(active.units, d_outputs),
    )
