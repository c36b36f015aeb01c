"""Cases for the benchmarks of inference: sampled from a Bayesian network, then mostly hidden."""

import graphlib
from pathlib import Path

import numpy as np

import biowarp

NETWORKS = (
    "andes",
    "pigs",
    "pathfinder",
    "diabetes",
    "barley",
    "munin1",
    "munin2",
    "munin4",
    "link",
)
OBSERVED_SHARE = 0.2


def sampled_states(model: biowarp.Model, count: int, seed: int = 0) -> np.ndarray:
    """By case and variable; -1 is unobserved. Each case observes its own choice of variables."""
    random, states = np.random.default_rng(seed), {}
    for name in graphlib.TopologicalSorter(model.parents).static_order():
        rows = model.tables[name][tuple(states[parent] for parent in model.parents[name])]
        thresholds = np.cumsum(rows, axis=-1)
        states[name] = (random.random((count, 1)) * thresholds[..., -1:] >= thresholds).sum(axis=1)
    table = np.column_stack([states[name] for name in model.variables]).astype(np.int32)
    hidden = np.arange(table.shape[1]) >= round(OBSERVED_SHARE * table.shape[1])
    table[random.permuted(np.tile(hidden, (count, 1)), axis=1)] = -1
    return table


def uai_case(path: Path) -> tuple[biowarp.Model, np.ndarray]:
    """An instance, and its one row of states."""
    model = biowarp.Model.read(path)
    numbers = np.array(path.with_suffix(".evid").read_text().split(), int)
    states = np.full((1, len(model.variables)), -1, np.int32)
    states[0, numbers[1::2]] = numbers[2::2]
    return model, states
