"""Accuracy and time of `biowarp bin` on one core, beside MEGAHIT, minimap2 and MetaBAT2.

A sample is PREFIX_1.fastq, PREFIX_2.fastq and PREFIX.truth.tsv. Times are of whole processes, run
once. A species is recovered if a bin at least 90% pure holds at least 50% of its reads.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from assembly_route import bin_by_assembly, write_assignments
from bin_scoring import HEADINGS, accuracy_of
from harness import BIOWARP, Run, hold_to_cores, print_row, print_table, processor, run
from read_simulator import write_community

ONE_THREAD = "--device", "cpu", "-t", 1


def mates_of(prefix: Path) -> tuple[Path, Path]:
    return Path(f"{prefix}_1.fastq"), Path(f"{prefix}_2.fastq")


def truth_of(prefix: Path) -> Path:
    return Path(f"{prefix}.truth.tsv")


def sample(prefix: str) -> Path:
    """An argument's type, so that a wrong name is refused before any work."""
    for path in mates_of(Path(prefix)):
        if not path.is_file():
            raise argparse.ArgumentTypeError(f"there is no {path}")
    return Path(prefix)


def rows_in(table: Path) -> int:
    """Below its heading."""
    with table.open("rb") as file:
        return sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(1 << 20), b"")) - 1


def write_warm_up_sample(folder: Path) -> Path:
    """Tiny, but deep enough to pass through every stage and so compile its kernels."""
    random = np.random.default_rng(0)
    shares = [np.array([1 - gc, gc, gc, 1 - gc]) / 2 for gc in (0.35, 0.5, 0.65)]
    genomes = [random.choice(4, 30_000, p=each).astype(np.uint8) for each in shares]
    write_community(folder / "warm_up", genomes, 10_000)
    return folder / "warm_up"


def run_bin(prefix: Path, output: Path, *options: object) -> Run:
    first, second = mates_of(prefix)
    return run(*BIOWARP, "bin", "-1", first, "-2", second, "-o", output, *options)


def warm_up(*options: object) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run_bin(write_warm_up_sample(Path(folder)), Path(folder, "bins"), *options)


def wall_and_cpu_seconds(work: Callable[[], object]) -> np.ndarray:
    """The CPU seconds are those of the processes that it runs."""

    def clocks() -> np.ndarray:
        times = os.times()
        return np.array([time.perf_counter(), times.children_user + times.children_system])

    started = clocks()
    work()
    return clocks() - started


def measure(prefix: Path, with_peer: bool, folder: Path) -> None:
    ours = wall_and_cpu_seconds(lambda: run_bin(prefix, folder / "bins", *ONE_THREAD))
    assignments = folder / "bins" / "assignments.tsv"
    title = prefix.name, f"{rows_in(assignments):,}"
    accuracy = accuracy_of(truth_of(prefix), assignments)
    print_row(*title, "biowarp", *(f"{each:.2f}" for each in ours), "", "", *accuracy.cells())
    if with_peer:
        (peer := folder / "peer").mkdir()
        theirs = wall_and_cpu_seconds(lambda: bin_by_assembly(*mates_of(prefix), peer, 1))
        times = *(f"{each:.2f}" for each in theirs), *(f"{each:.1f}x" for each in theirs / ours)
        accuracy = accuracy_of(truth_of(prefix), write_assignments(peer), by_mate=True)
        print_row(*title, "MEGAHIT + MetaBAT2", *times, *accuracy.cells())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=sample, nargs="+", metavar="PREFIX")
    parser.add_argument("--peer", action="store_true", help="also assemble, map and bin contigs")
    options = parser.parse_args()
    hold_to_cores(1)
    warm_up(*ONE_THREAD)
    print(f"One core of {processor()}")
    times = "seconds", "CPU seconds", "ratio", "CPU ratio"
    print_table(("sample", "pairs", "program", *times, *HEADINGS))
    for prefix in options.samples:
        with tempfile.TemporaryDirectory() as folder:
            measure(prefix, options.peer, Path(folder))


if __name__ == "__main__":
    main()
