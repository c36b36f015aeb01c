"""Do the CPU and the GPU reach equally many of bbob's targets? Needs coco-experiment and scipy.

The functions run on the host for both. The devices get different seeds, since with the same ones
they would begin with the same points.
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import bbob
import cocoex
import harness
import numpy as np
from scipy import stats

import biowarp

DIMENSION, INSTANCES = 10, (1, 2)
CASES = [(function, instance) for function in bbob.FUNCTIONS for instance in INSTANCES]


def shares_by_seed(job):
    """Each problem of a call has random numbers of its own, so one call serves several seeds."""
    method, device, seed, repeats = job
    functions = [cocoex.BareProblem("bbob", number, DIMENSION, each) for number, each in CASES]

    def distances(x, problems):
        rows, cuts = x.T, np.searchsorted(problems, np.arange(1, len(CASES)) * repeats)
        parts = zip(functions, np.split(rows, cuts), strict=True)
        return np.concatenate([f(part) - f.best_value() for f, part in parts if len(part)])

    results = biowarp.minimize_many(
        distances,
        [(-5, 5)] * DIMENSION,
        len(CASES) * repeats,
        method=method,
        device=device,
        vectorized="numpy",
        seed=seed,
        target=bbob.TARGETS[-1],
        threads=1,
    )
    return bbob.share_reached(results.fun).reshape(len(CASES), repeats).mean(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30, help="a multiple of 10")
    options = parser.parse_args()
    harness.print_table(("method", "CPU", "GPU", "90% interval of GPU - CPU, in points"))
    calls = range(options.seeds // 10)
    with ProcessPoolExecutor(harness.core_count(), multiprocessing.get_context("spawn")) as pool:
        runs = {
            method: [
                pool.map(shares_by_seed, [(method, device, first + call, 10) for call in calls])
                for device, first in (("cpu", 0), ("cuda", 1000))
            ]
            for method in ("improved", "classic")
        }
        for method, by_device in runs.items():
            cpu, gpu = (np.concatenate(list(each)) for each in by_device)
            low, high = stats.ttest_ind(gpu, cpu, equal_var=False).confidence_interval(0.9)
            harness.print_row(
                method, f"{cpu.mean():.2f}%", f"{gpu.mean():.2f}%", f"{low:+.2f} to {high:+.2f}"
            )


if __name__ == "__main__":
    main()
