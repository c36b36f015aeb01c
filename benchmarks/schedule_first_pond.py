"""What the seeded first pond adds over a random one: the mean gain over HEFT at each effort.

Every effort is a search of its own. A search that ends behind HEFT returns HEFT's schedule, so only
the first ponds themselves can show a loss.
"""

import argparse
from pathlib import Path
from statistics import mean, median

from harness import print_table

from biowarp.compute.resources import Resources
from biowarp.scheduling.machines import read_machines
from biowarp.scheduling.problem import Effort, Fleet, Goal, TaskGraph
from biowarp.scheduling.search import plan
from biowarp.scheduling.search.model import model_of
from biowarp.scheduling.search.run import find_schedule
from biowarp.scheduling.workflow_files import read_workflow

EFFORTS = 1, 30, 100, 300, 1000, 3000, 10_000, 30_000
PONDS = "seeded", "random"
CLOSE = 0.005


def gains(graph: TaskGraph, fleet: Fleet, pond: str, seed: int, on: Resources) -> list[float]:
    """Of the largest search's first pond, and then of each search."""
    searches = [
        find_schedule(graph, fleet, Goal(), Effort(seed, evaluations, first_pond=pond), on)
        for evaluations in EFFORTS
    ]
    seeds = 1 + plan.seed_count(model_of(graph, fleet), EFFORTS[-1])
    first = min(best.makespan for made, best in searches[-1].history if made <= seeds)
    makespans = [first, *(found.best.measures.makespan for found in searches)]
    return [1 - makespan / searches[0].heft.measures.makespan for makespan in makespans]


def evaluations_to_converge(own: list[float], best: float) -> float:
    close = (effort for effort, gain in zip(EFFORTS, own[1:], strict=True) if gain >= best - CLOSE)
    return next(close, float("inf"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workflows", type=Path, nargs="+")
    parser.add_argument("--machines", type=Path, action="append", required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    resources = Resources.checked(options.device, options.threads)
    graphs, rows = [read_workflow(path).graph for path in options.workflows], []
    for machines in options.machines:
        fleet = read_machines(machines).fleet
        curves = {
            pond: [gains(graph, fleet, pond, options.seed, resources) for graph in graphs]
            for pond in PONDS
        }
        bests = [max(*one, *other) for one, other in zip(*curves.values(), strict=True)]
        for pond, own in curves.items():
            first, _, *means = (f"{mean(column):.2%}" for column in zip(*own, strict=True))
            needed = [
                evaluations_to_converge(curve, best)
                for curve, best in zip(own, bests, strict=True)
                if best > CLOSE
            ]
            converged = f"{median(needed):,.0f} ({len(needed)} workflows)" if needed else "-"
            rows.append((machines.name, pond, first, *means, converged))
    efforts = [f"{effort:,}" for effort in EFFORTS[1:]]
    last = f"median evaluations to within {CLOSE:.1%} of the best, where HEFT is not"
    print_table(("machines", "first pond", "its best", *efforts, last), *rows)


if __name__ == "__main__":
    main()
