"""Time `biowarp bin`: its stages on each device, or the whole process on growing samples.

A sample is PREFIX_1.fastq and PREFIX_2.fastq. Warm-ups use a tiny sample of their own.
"""

import argparse
import hashlib
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bin_accuracy import mates_of, rows_in, run_bin, sample, truth_of, warm_up, write_warm_up_sample
from bin_scoring import HEADINGS, accuracy_of
from harness import core_count, print_row, print_table, processor

if TYPE_CHECKING:
    from biowarp.binning.outcome import Outcome

# Slowest last, so that a failure of the GPU wastes no time.
DEVICES = {"cuda": ("cuda", None), "all-cores": ("cpu", None), "one-thread": ("cpu", 1)}
RATIOS = ("cuda", "one-thread"), ("cuda", "all-cores"), ("all-cores", "one-thread")
PUBLISHED_NAMES = {"joining overlaps": " (USMerge)", "finding neighbours": " (GetNeighbor)"}


class Loaded(NamedTuple):
    reads: int
    bin_on: Callable[[str], "Outcome"]


def load(prefix: Path) -> Loaded:
    # Imported late, as a process's peak memory is at least that of the one that started it.
    from biowarp.binning.inputs import gather_samples
    from biowarp.binning.method import bin_pieces
    from biowarp.binning.reads.loading import load_reads
    from biowarp.binning.settings import Settings
    from biowarp.compute.resources import Resources

    def silent(stage: str, done: int, total: int) -> None:
        pass

    def bin_on(device: str) -> "Outcome":
        resources = Resources.checked(*DEVICES[device])
        return bin_pieces(loaded.pieces, Settings(), resources, silent, loaded.held_bytes)

    samples = gather_samples(
        *mates_of(prefix), interleaved=None, single=None, samples=None, sample_name=None
    )
    with load_reads(samples, Resources.checked("cpu"), silent, keep_for_writing=False) as loaded:
        return Loaded(int(loaded.reads_per_fragment.sum()), bin_on)


def time_stages(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        tiny = load(write_warm_up_sample(Path(folder)))
    loaded = load(options.sample)
    print(f"{options.sample.name}: {loaded.reads:,} reads")
    best: dict[str, dict[str, float]] = {}
    checksums = set()
    for device in sorted(set(options.on), key=list(DEVICES).index):
        tiny.bin_on(device)
        repeats = (device == "one-thread" and options.one_thread_repeats) or options.repeats
        runs = []
        for _ in range(repeats):
            started = time.perf_counter()
            outcome = loaded.bin_on(device)
            runs.append(outcome.seconds | {"whole method": time.perf_counter() - started})
            checksums.add(checksum := hashlib.sha256(outcome.bin_of_fragment).hexdigest()[:12])
        best[device] = {stage: min(each[stage] for each in runs) for stage in runs[0]}
        bins = f"{len(outcome.bins.span)} bins, checksum {checksum}"
        print(f"\n{outcome.device}, best of {repeats} for each stage: {bins}")
        print_table(("stage", "ms", "reads/s"))
        for stage, seconds in best[device].items():
            print_row(titled(stage), f"{seconds * 1e3:,.2f}", f"{loaded.reads / seconds:,.0f}")
    print_ratios(best)
    print(f"\nThe bins of all runs are {'identical' if len(checksums) == 1 else 'DIFFERENT'}.")


def print_ratios(best: dict[str, dict[str, float]]) -> None:
    if ratios := [pair for pair in RATIOS if best.keys() >= set(pair)]:
        print()
        print_table(("stage", *(f"{fast} against {slow}" for fast, slow in ratios)))
        for stage in next(iter(best.values())):
            cells = (f"{best[slow][stage] / best[fast][stage]:.1f}x" for fast, slow in ratios)
            print_row(titled(stage), *cells)


def titled(stage: str) -> str:
    return stage + PUBLISHED_NAMES.get(stage, "")


def time_processes(options: argparse.Namespace) -> None:
    names = "device", "threads", "max_memory", "max_gpu_memory"
    given = {name.replace("_", "-"): getattr(options, name) for name in names}
    flags = [f"--{name}={value}" for name, value in given.items() if value is not None]
    if options.warm_up:
        warm_up(*flags)
    print("biowarp bin", *flags)
    headings = "seconds", "peak MB", "allowed MB", "pairs ratio", "time ratio", "checksum"
    print_table(("sample", "device", "pairs", *headings, *HEADINGS * options.accuracy))
    before = None
    for prefix in options.samples:
        with tempfile.TemporaryDirectory() as folder:
            seconds, megabytes, output = run_bin(prefix, Path(folder, "bins"), *flags)
            assignments = Path(folder, "bins", "assignments.tsv")
            pairs = rows_in(assignments)
            with assignments.open("rb") as file:
                checksum = hashlib.file_digest(file, "sha256").hexdigest()[:12]
            scores = scored_apart(prefix, assignments) if options.accuracy else ()
        device = "".join(re.findall(r" bins? on (.+) in [\d.]+ s", output))
        memory = f"{megabytes:,.0f}", f"{300 + 400 * pairs / 1e6:,.0f}"
        growth = (
            (f"{pairs / before[0]:.1f}x", f"{seconds / before[1]:.1f}x") if before else ("", "")
        )
        figures = f"{pairs:,}", f"{seconds:.2f}", *memory, *growth
        print_row(prefix.name, device, *figures, checksum, *scores)
        before = pairs, seconds


def scored_apart(prefix: Path, assignments: Path) -> tuple[object, ...]:
    """In a process of its own, or its memory would count in the next run's peak."""
    with ProcessPoolExecutor(1) as pool:
        scoring = pool.submit(accuracy_of, truth_of(prefix), assignments)
        error = scoring.exception()
    return (f"not scored: {error}",) if error else scoring.result().cells()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_subparsers(required=True)
    stages = modes.add_parser("stages", help="load one sample, and time each stage of its binning")
    stages.set_defaults(measure=time_stages)
    stages.add_argument("sample", type=sample, metavar="PREFIX")
    stages.add_argument("--on", nargs="+", choices=DEVICES, default=DEVICES, help="default: all")
    stages.add_argument("--repeats", type=int, default=3, help="runs to take the best of")
    stages.add_argument("--one-thread-repeats", type=int, help="if not as many")
    process = modes.add_parser("process", help="run the command once on each sample")
    process.set_defaults(measure=time_processes)
    process.add_argument("samples", type=sample, nargs="+", metavar="PREFIX")
    for flags in ["--device"], ["-t", "--threads"], ["--max-memory"], ["--max-gpu-memory"]:
        process.add_argument(*flags, help="as for biowarp")
    process.add_argument("--accuracy", action="store_true", help="score with PREFIX.truth.tsv")
    process.add_argument("--no-warm-up", dest="warm_up", action="store_false")
    options = parser.parse_args()
    print(f"{core_count()} cores of {processor()}", flush=True)
    options.measure(options)


if __name__ == "__main__":
    main()
