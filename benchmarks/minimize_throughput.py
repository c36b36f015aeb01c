"""Evaluations a second of whole searches on rotated Rastrigin, in float64, by the size of the pond.

Both objectives are tuned, and use one polynomial for the cosine. The CPU's is written in vectors,
and the GPU's has its matrix in constant memory.
"""

import argparse
import math
import time

import harness
import numba
import numpy as np

import biowarp
from biowarp.compute.arrays import aligned_empty
from biowarp.compute.vectors import (
    VECTOR_BYTES,
    load,
    load_splat,
    multiply_add,
    registers,
    store,
)

DIMENSION = 64
LANES = VECTOR_BYTES // 8
VECTORS = DIMENSION // LANES
SINE = tuple((-1) ** n * math.pi ** (2 * n + 1) / math.factorial(2 * n + 1) for n in range(11))[
    ::-1
]

# 10 - 10 cos(2 pi z) = 20 sin(pi z)^2
SOURCE = """
__device__ double objective(const double *x, const double *rotation, const double *shift) {
  double sum = 0;
  for (int first = 0; first < DIMENSION; first += 32) {
    double z[32];
#pragma unroll
    for (int row = 0; row < 32; row++) z[row] = shift[first + row];
#pragma unroll 2
    for (int term = 0; term < DIMENSION; term++) {
#pragma unroll
      for (int row = 0; row < 32; row++) z[row] += x[term] * MATRIX[term * DIMENSION + first + row];
    }
#pragma unroll
    for (int row = 0; row < 32; row++) {
      double turn = z[row] - rint(z[row]), sine = 0;
      HORNER
      sum += z[row] * z[row] + 20 * (sine * turn) * (sine * turn);
    }
  }
  return sum;
}
""".replace("HORNER", " ".join(f"sine = sine * (turn * turn) + {each!r};" for each in SINE))


@numba.njit(fastmath={"reassoc", "contract"}, error_model="numpy")
def rastrigin(x, rotation, shift):
    held = registers(shift, VECTORS)
    rotated = numba.carray(_as_doubles(held), DIMENSION)
    for first in range(0, DIMENSION, 8 * LANES):
        sums = registers(shift, 8)
        for part in range(8):
            sums[part] = load(shift, first + part * LANES)
        for term in range(DIMENSION):
            factor = load_splat(x, term)
            for part in range(8):
                column = load(rotation, term * DIMENSION + first + part * LANES)
                sums[part] = multiply_add(factor, column, sums[part])
        for part in range(8):
            store(rotated, first + part * LANES, sums[part])
    total = 0.0
    for row in range(DIMENSION):
        z = rotated[row]
        turn, sine = z - np.rint(z), 0.0
        for place in range(len(SINE)):
            sine = sine * (turn * turn) + SINE[place]
        total += z * z + 20 * (sine * turn) ** 2
    return total


@numba.extending.intrinsic
def _as_doubles(_, pointer):
    kind = numba.types.CPointer(numba.float64)
    return kind(pointer), lambda context, builder, _, given: builder.bitcast(
        given[0], context.get_value_type(kind)
    )


def problem():
    random = np.random.default_rng(1)
    rotation = aligned_empty(DIMENSION**2, np.float64).reshape(DIMENSION, DIMENSION)
    rotation[:] = np.linalg.qr(random.standard_normal(rotation.shape))[0]
    return rotation, -random.uniform(-2, 2, DIMENSION) @ rotation


def source(in_constant_memory):
    if not in_constant_memory:
        return SOURCE.replace("MATRIX", "rotation")
    return f"__constant__ double MATRIX[] = {{{str(problem()[0].ravel().tolist())[1:-1]}}};{SOURCE}"


def rate(func, frogs, steps, **options):
    """Millions of evaluations a second, from the call to its return, and the value found."""
    rotation, shift = args = problem()
    bounds = [(-5.12, 5.12)] * DIMENSION
    biowarp.minimize(func, bounds, args, frogs=frogs, max_evaluations=4 * frogs, **options)
    started = time.perf_counter()
    result = biowarp.minimize(
        func, bounds, args, frogs=frogs, max_evaluations=steps * frogs, **options
    )
    seconds = time.perf_counter() - started
    z = result.x @ rotation + shift
    plain = (z * z + 10 - 10 * np.cos(2 * np.pi * z)).sum()
    if abs(plain - result.fun) > 1e-9:
        raise SystemExit(f"the objective gave {result.fun}, not {plain}")
    return result.nfev / seconds / 1e6, result.fun


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frogs", type=int, nargs="+", default=[64, 128, 256, 4096, 65_536])
    parser.add_argument("--steps", type=int, default=400, help="evaluations for each frog")
    parser.add_argument("--no-gpu", action="store_true")
    options = parser.parse_args()
    cores = harness.core_count()
    print(harness.processor(), *(each.description for each in biowarp.devices()[:2]), sep="; ")
    harness.print_table(("frogs", "one thread", f"{cores} threads", "GPU", "ratio", "values found"))
    for frogs in options.frogs:
        runs = [rate(rastrigin, frogs, options.steps, threads=each) for each in (1, cores)]
        runs.append((math.nan,) * 2 if options.no_gpu else rate(source(True), frogs, options.steps))
        rates, values = zip(*runs, strict=True)
        harness.print_row(
            f"{frogs:,}",
            *(f"{each:.3g}" for each in rates),
            f"{rates[2] / rates[0]:.3g}x",
            " / ".join(f"{each:.3g}" for each in values),
        )
    if not options.no_gpu:
        through_pointer = rate(source(False), frogs, options.steps)[0]
        print(f"the last on the GPU, with the matrix as an argument: {through_pointer:.3g}")


if __name__ == "__main__":
    main()
