"""The trained networks, which training/train.py writes."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from biowarp.multiple.model.network import Network


class Model(NamedTuple):
    alone: Network
    """For residues of which only their own sequence is known."""
    in_clade: Network | None = None
    """For residues that come with their columns among close relatives. It did not help RNA."""


def file_name(nucleotide: bool) -> str:
    return "nucleotide.npz" if nucleotide else "protein.npz"


@functools.cache
def load_model(nucleotide: bool, folder: Path = Path(__file__).parent) -> Model:
    with np.load(folder / file_name(nucleotide)) as stored:
        return Model(
            *(
                Network(*(stored[f"{role}_{layer}"] for layer in Network._fields))
                for role in Model._fields
                if f"{role}_gaps" in stored
            )
        )


def save_model(model: Model, nucleotide: bool, folder: Path) -> None:
    layers = {
        f"{role}_{layer}": weights
        for role, network in model._asdict().items()
        if network
        for layer, weights in network._asdict().items()
    }
    np.savez(folder / file_name(nucleotide), **layers)
