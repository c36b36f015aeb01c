"""The example's 10,000 curves, against SciPy's least squares with an exact Jacobian."""

import argparse
import sys
import time
from pathlib import Path

import harness
import numpy as np
from scipy import optimize

sys.path.append(str(Path(__file__).parent.parent / "examples"))
import fit_genes

LOWER, UPPER = np.transpose(fit_genes.BOUNDS)


def residuals(x, expression):
    return x[0] + (x[1] - x[0]) / (1 + np.exp(x[3] * (x[2] - fit_genes.LOG_DOSES))) - expression


def jacobian(x, _):
    distance = x[2] - fit_genes.LOG_DOSES
    share = 1 / (1 + np.exp(x[3] * distance))
    slope = (x[0] - x[1]) * share * (1 - share)
    return np.transpose([1 - share, share, slope * x[3], slope * distance])


def by_scipy(expression):
    """From the guess that a careful user would make."""
    found = []
    for row in expression:
        start = np.clip([row[:3].mean(), row[-3:].mean(), 0, 1], LOWER, UPPER)
        fit = optimize.least_squares(residuals, start, jacobian, (LOWER, UPPER), args=(row,))
        found.append(2 * fit.cost)
    return np.array(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genes", type=int, default=10_000)
    parser.add_argument("--no-gpu", action="store_true")
    options = parser.parse_args()
    _, expression = fit_genes.invented_genes(options.genes)
    ways = {
        "SciPy, one thread": by_scipy,
        "one thread": lambda data: fit_genes.fit(data, False, threads=1).fun,
        f"{harness.core_count()} threads": lambda data: fit_genes.fit(data, False).fun,
    }
    if not options.no_gpu:
        ways["GPU"] = lambda data: fit_genes.fit(data, True).fun
    seconds, found = {}, {}
    for name, way in ways.items():
        way(expression[:2])
        started = time.perf_counter()
        found[name] = way(expression)
        seconds[name] = time.perf_counter() - started
    best = np.min(list(found.values()), axis=0)
    print(harness.processor())
    harness.print_table(
        ("fitted by", "seconds", "genes over 0.1% above the best fit"),
        *((name, f"{seconds[name]:.3g}", (found[name] > 1.001 * best).sum()) for name in ways),
    )


if __name__ == "__main__":
    main()
