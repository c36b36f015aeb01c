"""All marginals of 2,000 cases, planning included, against pyAgrum on one core.

biowarp is timed from a model and a pandas table to arrays. pyAgrum runs the first few of the same
cases, and its answers are compared with ours.
"""

import argparse
import functools
import gzip
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean

import harness
import numpy as np
import pandas
from infer_cases import NETWORKS, sampled_states

import biowarp

PEER = Path(__file__).with_name("pyagrum_cases.py")


def table_of(model: biowarp.Model, states: np.ndarray) -> pandas.DataFrame:
    """Of plain strings, as read_csv makes it."""
    names = {name: np.array([*model.states[name], ""], object) for name in model.variables}
    columns = zip(model.variables, states.T, strict=True)
    return pandas.DataFrame({name: names[name][column] for name, column in columns})


def run_peer(python: str, path: Path, model: biowarp.Model, states: np.ndarray) -> dict:
    cases = [
        {name: state for name, state in zip(model.variables, row, strict=True) if state >= 0}
        for row in states.tolist()
    ]
    with tempfile.NamedTemporaryFile(suffix=".bif") as plain:
        Path(plain.name).write_bytes(gzip.decompress(path.read_bytes()))
        command = [python, PEER, plain.name]
        return json.loads(subprocess.check_output(command, input=json.dumps(cases), text=True))


def largest_difference(ours: biowarp.Inferences, theirs: list[dict]) -> float:
    posteriors = ours.posteriors
    return max(
        np.abs(posteriors[name][case] - values).max()
        for case, answer in enumerate(theirs)
        for name, values in answer.items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with the bnlearn networks, as NAME.bif.gz")
    parser.add_argument("--networks", nargs="+", default=NETWORKS)
    parser.add_argument("--devices", nargs="+", default=["cpu:1"], help="cuda, or cpu:THREADS")
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--peer-cases", type=int, default=20)
    parser.add_argument("--peer-python", default=sys.executable, help="one that has pyAgrum")
    parser.add_argument("--peer-jobs", type=int, default=1, help="networks that it runs at once")
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    paths = [options.folder / f"{name}.bif.gz" for name in options.networks]
    models = [biowarp.Model.read(path) for path in paths]
    samples = [sampled_states(model, options.cases) for model in models]
    with ThreadPoolExecutor(options.peer_jobs) as pool:
        firsts = (states[: options.peer_cases] for states in samples)
        peers = list(
            pool.map(functools.partial(run_peer, options.peer_python), paths, models, firsts)
        )
    print(harness.processor())
    harness.print_table(
        ("network", "device", "trees", "pyAgrum, s", "biowarp, s", "ratio", "differ by")
    )
    for choice in options.devices:
        device, threads = (choice, None) if "cuda" in choice else ("cpu", int(choice[4:]))
        ratios = []
        for name, model, states, peer in zip(options.networks, models, samples, peers, strict=True):
            table = table_of(model, states)
            infer = functools.partial(biowarp.infer, model, device=device, threads=threads)
            ours = infer(cases=table[: options.peer_cases])  # which also loads the kernels
            runs: list[biowarp.Inferences] = [ours]

            def run(infer=infer, table=table, runs=runs) -> None:
                runs[0] = infer(cases=table)

            seconds, theirs = harness.seconds_of(run, options.repeats), peer["seconds"] * len(table)
            ratios.append(theirs / seconds)
            harness.print_row(
                *(name, runs[0].plan.device, runs[0].plan.trees, f"{theirs:.0f}", f"{seconds:.3f}"),
                *(f"{ratios[-1]:.0f}", f"{largest_difference(runs[0], peer['answers']):.0e}"),
            )
        harness.print_row("geometric mean", choice, "", "", "", f"{geometric_mean(ratios):.0f}", "")


if __name__ == "__main__":
    main()
