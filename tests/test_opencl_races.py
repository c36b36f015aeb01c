"""The OpenCL kernels on Oclgrind, a simulator that reports data races and bad accesses."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

LIBRARY = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")

# With groups of 8, the first target takes several passes, which share the border.
PROGRAM = """
import numpy as np, reference
from biowarp.compute import devices
from biowarp.homology.opencl.scanner import OpenClScanner
from biowarp.compute.threads import Workers
from test_opencl import PROTEIN, scores_of

device = devices.require_opencl()
assert "Oclgrind" in device.model
device.abilities = device.abilities._replace(largest_group=8)
target = reference.protein(np.random.default_rng(0), 300)
queries, targets = [target[100:170], "W"], [target, target[:20]]
expected = reference.score_matrix(queries, targets, PROTEIN)
with Workers(1) as workers:
    for by_pairs in (False, True):
        OpenClScanner._split = lambda self, shelf, queries, wide: by_pairs * len(shelf.columns)
        assert (scores_of(queries, targets, PROTEIN, workers, 16 << 20) == expected).all()
"""


@pytest.mark.skipif(not LIBRARY.exists(), reason="needs Oclgrind")
def test_the_scans_have_no_data_race(tmp_path):
    pytest.importorskip("pyopencl")
    (tmp_path / "oclgrind.icd").write_text(f"{LIBRARY}\n")
    environment = os.environ | {"OCL_ICD_VENDORS": str(tmp_path), "OCLGRIND_DATA_RACES": "1"}
    program = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n{PROGRAM}"
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "data race" not in done.stderr
    assert "Invalid" not in done.stderr
