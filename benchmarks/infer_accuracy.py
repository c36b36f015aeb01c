"""The largest errors on the bnlearn networks and the UAI instances, and two networks' memory."""

import argparse
import gzip
import json
import math
import time
from pathlib import Path

import harness
import numpy as np

import biowarp


def network_errors(folder: Path, name: str, device: str) -> tuple[float, float]:
    """Of the posteriors, and of log10 P(evidence)."""
    expected = json.loads(gzip.decompress((folder / f"expected/{name}.json.gz").read_bytes()))
    cases = folder / f"cases/{name}.cases.csv"
    ours = biowarp.infer(folder / f"bif/{name}.bif.gz", cases=cases, device=device)
    posteriors = ours.posteriors
    errors = [
        np.abs(posteriors[variable][case["case"]] - values).max()
        for case in expected
        for variable, values in case["posteriors"].items()
    ]
    totals = [abs(ours.log10_evidence[case["case"]] - case["log10_pe"]) for case in expected]
    return np.max(errors), np.max(totals)


def instance_row(path: Path, device: str) -> tuple[object, ...]:
    model, started = biowarp.Model.read(path), time.perf_counter()
    ours = biowarp.infer(model, path.with_suffix(".evid"), device=device)
    seconds = time.perf_counter() - started
    found = [len(model.variables)]
    for posterior in ours.posteriors.values():
        found += [len(posterior), *posterior.values()]
    published = gzip.decompress(path.with_suffix(".MAR.gz").read_bytes()).split()[1:]
    return (
        path.name.removesuffix(".uai.gz"),
        f"2^{math.log2(ours.plan.entries):.1f}",
        f"{seconds:.3f}",
        f"{np.abs(np.array(published, float) - found).max():.1e}",
        f"{ours.log10_evidence:.6g}",
        path.with_suffix(".PR").read_text().split()[1],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with bif/, cases/, expected/ and uai/")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    folder, device = options.folder, options.device
    print(harness.processor())
    harness.print_table(("network, no evidence", "seconds", "peak, MB"))
    for name in "link", "munin1":  # while this process is small
        path = folder / f"bif/{name}.bif.gz"
        run = harness.run(*harness.BIOWARP, "infer", path, "--device", device, "--format", "json")
        harness.print_row(name, f"{run.seconds:.1f}", f"{run.peak_megabytes:.0f}")
    harness.print_table(("network", "reading, s", "posteriors", "log10 P(evidence)"))
    for path in sorted(folder.glob("bif/*.bif.gz")):
        name = path.name.removesuffix(".bif.gz")
        errors = network_errors(folder, name, device)
        reading = harness.seconds_of(lambda path=path: biowarp.Model.read(path), 3)
        harness.print_row(name, f"{reading:.3f}", *(f"{error:.1e}" for error in errors))
    harness.print_table(("instance", "entries", "seconds", "marginals", "log10 Z", "published"))
    for path in sorted(folder.glob("uai/*.uai.gz")):
        harness.print_row(*instance_row(path, device))


if __name__ == "__main__":
    main()
