"""Fit a dose-response curve to each of 10,000 invented genes at once, on a GPU if there is one."""

import sys
import time

import numba
import numpy as np

import biowarp

LOG_DOSES = np.repeat(np.linspace(-3, 3, 8), 3)  # three replicates
# Expression without the drug and with much of it, the log of the EC50, and the Hill slope.
BOUNDS = [(0, 20), (0, 20), (-3, 3), (0.2, 5)]
NOISE = 0.25

SOURCE = """
__device__ double objective(const double *x, int gene, const double *expression,
                            const double *log_doses, int samples) {
  double squares = 0;
  for (int sample = 0; sample < samples; sample++) {
    double curve = x[0] + (x[1] - x[0]) / (1 + exp(x[3] * (x[2] - log_doses[sample])));
    double residual = expression[gene * samples + sample] - curve;
    squares += residual * residual;
  }
  return squares;
}
"""


@numba.njit
def squares(x, gene, expression, log_doses, samples):
    total = 0.0
    for sample in range(samples):
        curve = x[0] + (x[1] - x[0]) / (1 + np.exp(x[3] * (x[2] - log_doses[sample])))
        total += (expression[gene, sample] - curve) ** 2
    return total


def invented_genes(count):
    """The true parameters, and noisy measurements."""
    random = np.random.default_rng(0)
    truth = random.uniform([2, 2, -2, 0.5], [18, 18, 2, 4], (count, 4))
    without, with_much, log_ec50, slope = truth.T[..., None]
    curves = without + (with_much - without) / (1 + np.exp(slope * (log_ec50 - LOG_DOSES)))
    return truth, curves + random.normal(0, NOISE, curves.shape)


def fit(expression, on_gpu, **options):
    args = expression, LOG_DOSES, len(LOG_DOSES)
    objective = SOURCE if on_gpu else squares
    return biowarp.minimize_many(
        objective, BOUNDS, len(expression), args, restarts=3, tol=1e-9, **options
    )


if __name__ == "__main__":
    truth, expression = invented_genes(int(sys.argv[1]) if sys.argv[1:] else 10_000)
    on_gpu = any(each.usable and each.name.startswith("cuda") for each in biowarp.devices())
    started = time.perf_counter()
    fits = fit(expression, on_gpu)
    print(f"{len(fits):,} genes on {fits.device} in {time.perf_counter() - started:.1f} s")
    print(f"{fits.success.sum():,} converged, with {fits.nfev.mean():,.0f} evaluations on average")
    print(f"median error of log EC50: {np.median(abs(fits.x - truth)[:, 2]):.3f}")
