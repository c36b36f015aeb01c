"""Compile every kernel that a search can need, by running small searches that need them."""

import warnings

import numpy as np

from biowarp.errors import BiowarpWarning
from biowarp.homology.api import Database
from biowarp.sequences import alphabet


def warm_up(device: str) -> str:
    """Returns the device in words. The work on the host is compiled whatever the device."""
    random = np.random.default_rng(0)
    letters = list(alphabet.STANDARD_AMINO_ACIDS)
    proteins = ["".join(random.choice(letters, 100)) for _ in range(200)]
    overflowing = "W" * 3000
    database = Database([overflowing, *proteins], device=device)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BiowarpWarning)
        # A strict cutoff takes the bounding scan, and a lax one the exact scan.
        database.search(proteins[0], evalue=1e-6)
        database.search(proteins[0], gap_open=15, gap_extend=1)  # estimated statistics
        database.search(overflowing, mask="none")
    if device != "cpu":
        from biowarp.compute.devices import require_gpu
        from biowarp.homology.cuda.variants import builds

        gpu = require_gpu(device)
        with gpu.active():
            for source, definitions in builds(*gpu.abilities):
                gpu.module(source, definitions)
    return database.device
