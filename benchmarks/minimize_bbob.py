"""The share of bbob's targets that each optimiser reaches. Needs coco-experiment, cma and scipy."""

import argparse
import functools
import itertools
import os
import time
from concurrent.futures import ProcessPoolExecutor

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import bbob
import cma
import harness
import numpy as np
from scipy import optimize

import biowarp

GROUPS = {"separable": (1, 5), "moderate": (6, 9), "ill-conditioned": (10, 14)}
GROUPS |= {"multimodal": (15, 19), "weak structure": (20, 24)}


def by_biowarp(**options):
    def run(function, seed):
        biowarp.minimize(
            lambda x: function(x.T),
            function.bounds,
            vectorized=True,
            seed=seed,
            max_evaluations=function.budget,
            callback=lambda _: function.is_over,
            threads=1,
            **options,
        )

    return run


def by_pycma(function, seed):
    """IPOP: each restart has twice the population, from a new random point."""
    random, dimension = np.random.default_rng(seed), len(function.bounds)
    size = 4 + int(3 * np.log(dimension))
    while not function.is_over:
        options = {"bounds": [-5, 5], "popsize": size, "verbose": -9}
        options["seed"] = int(random.integers(1, 1 << 30))
        strategy = cma.CMAEvolutionStrategy(random.uniform(-4, 4, dimension), 2, options)
        while not (strategy.stop() or function.is_over):
            points = strategy.ask()
            strategy.tell(points, function(points).tolist())
        size *= 2


def by_scipy(function, seed, **options):
    """Polishing included, and restarted."""
    random = np.random.default_rng(seed)

    def value(x):
        if function.is_over:
            raise TimeoutError
        return function(x[None])[0]

    try:
        while True:
            optimize.differential_evolution(value, function.bounds, rng=random, **options)
    except TimeoutError:
        pass


OPTIMISERS = {
    "improved": by_biowarp(),
    "improved, random first pond": by_biowarp(first_pond="random"),
    "classic": by_biowarp(method="classic"),
    "classic, seeded first pond": by_biowarp(method="classic", first_pond="seeded"),
    "pycma": by_pycma,
    "SciPy": by_scipy,
    "SciPy, tol=0": functools.partial(by_scipy, tol=0),
}


def one_run(job):
    name, dimension, budget, number, instance, seed = job
    function = bbob.Counted(number, dimension, instance, budget)
    started = time.process_time()
    OPTIMISERS[name](function, 10_000 * seed + 100 * instance + number)
    return function.best, time.process_time() - started, function.reached_after


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dimension", type=int, default=10)
    parser.add_argument("--evaluations", type=int, help="by default 2,000 for each dimension")
    parser.add_argument("--instances", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=OPTIMISERS, default=list(OPTIMISERS))
    options = parser.parse_args()
    budget = options.evaluations or 2000 * options.dimension
    one_run(("improved", 2, 100, 1, 1, 0))  # compiles
    print(f"dimension {options.dimension}, {budget:,} evaluations; {harness.processor()}")
    heading = "optimiser", "targets", "by seed", *GROUPS, "at a tenth of the budget"
    harness.print_table((*heading, "evaluations to a target, over the first's", "CPU seconds"))
    first_costs = None
    with ProcessPoolExecutor(harness.core_count()) as pool:
        for name in options.only:
            cases = itertools.product(bbob.FUNCTIONS, options.instances, range(options.seeds))
            runs = pool.map(one_run, [(name, options.dimension, budget, *case) for case in cases])
            best, seconds, costs = map(np.array, zip(*runs, strict=True))
            shares = bbob.share_reached(best).reshape(len(bbob.FUNCTIONS), -1, options.seeds)
            first_costs = costs if first_costs is None else first_costs
            by_both = np.isfinite(costs + first_costs)
            harness.print_row(
                name,
                f"{shares.mean():.1f}%",
                " ".join(f"{each:.1f}" for each in shares.mean(axis=(0, 1))),
                *(f"{shares[first - 1 : last].mean():.0f}%" for first, last in GROUPS.values()),
                f"{(costs <= budget / 10).mean():.1%}",
                f"{np.exp(np.log(costs[by_both] / first_costs[by_both]).mean()):.2f}",
                f"{seconds.sum():.0f}",
            )


if __name__ == "__main__":
    main()
