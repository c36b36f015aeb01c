"""What leaping adds to the local search: the mean gain over HEFT with and without it.

With "no leaps" every frog is on its own. With "copies" the worst frogs become their leaders whole,
which keeps the selection and leaves out the mixing of two schedules. All three ways have the same
first pond and number of evaluations. Standard errors are over pairs of a workflow and a seed.
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from statistics import mean, stdev
from unittest.mock import patch

import numpy as np
from harness import print_row, print_table

from biowarp.compute.resources import Resources
from biowarp.scheduling.machines import read_machines
from biowarp.scheduling.problem import Effort, Fleet, Goal, TaskGraph
from biowarp.scheduling.search.listing import heft
from biowarp.scheduling.search.model import model_of
from biowarp.scheduling.search.pond import Pond
from biowarp.scheduling.search.run import find_schedule
from biowarp.scheduling.workflow_files import read_workflow

SLACK = 1.5
"""The deadline for cost, in HEFT's makespans."""
TIE = 1e-6

NOBODY = np.zeros(0, np.int64)
WAYS = {
    "leaps": nullcontext(),
    "copies": patch.object(
        Pond, "_stretches", lambda pond, count: np.tile([0, pond._model.tasks], (count, 1))
    ),
    "no leaps": patch.object(Pond, "_shuffle", lambda *_, **__: (NOBODY, NOBODY)),
}


def gain(graph: TaskGraph, fleet: Fleet, objective: str, effort: Effort, on: Resources) -> float:
    deadline = SLACK * heft(model_of(graph, fleet)).ends.max() if objective == "cost" else None
    found = find_schedule(graph, fleet, Goal(objective, deadline), effort, on)
    return 1 - getattr(found.best.measures, objective) / getattr(found.heft.measures, objective)


def comparison(leaping: list[float], others: list[float]) -> tuple[str, str]:
    added = [one - other for one, other in zip(leaping, others, strict=True)]
    error = stdev(added) / len(added) ** 0.5 if len(added) > 1 else float("nan")
    better, worse = sum(each > TIE for each in added), sum(each < -TIE for each in added)
    return (
        f"{100 * mean(added):+.3f} ± {100 * error:.3f}",
        f"{better} / {len(added) - better - worse} / {worse}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workflows", type=Path, nargs="+")
    parser.add_argument("--machines", type=Path, action="append", required=True)
    parser.add_argument("--objective", choices=["makespan", "cost"], default="makespan")
    parser.add_argument("--evaluations", type=int, help="instead of the default effort")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    resources = Resources.checked(options.device, options.threads)
    graphs = [read_workflow(path).graph for path in options.workflows]
    efforts = [Effort(seed, options.evaluations) for seed in range(options.seeds)]
    compared = "points that leaps add", "leaps better / tied / worse"
    print_table(("machines", "way", f"{options.objective} under HEFT's", *compared))
    for machines in options.machines:
        fleet, gains = read_machines(machines).fleet, {}
        for way, patched in WAYS.items():
            with patched:
                gains[way] = [
                    gain(graph, fleet, options.objective, effort, resources)
                    for graph in graphs
                    for effort in efforts
                ]
            cells = ("-", "-") if way == "leaps" else comparison(gains["leaps"], gains[way])
            print_row(machines.name, way, f"{mean(gains[way]):.2%}", *cells)


if __name__ == "__main__":
    main()
