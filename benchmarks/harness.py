"""What the benchmarks share: running programs, making inputs and printing tables."""

import argparse
import gzip
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

BIOWARP = (sys.executable, "-m", "biowarp")


class Run(NamedTuple):
    seconds: float
    peak_megabytes: float
    output: str


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--sample", type=Path, required=True, help="sprot_sample32k.fasta.gz")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    return parser


def run(*command: object) -> Run:
    """Wall time, peak memory, and stdout with stderr. A failure ends the benchmark."""
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode:
        sys.exit(f"{command[0]} failed with {process.returncode}:\n{output}")
    return Run(seconds, usage.ru_maxrss * 1024 / 1e6, output)


def seconds_of(
    work: Callable[[], object], repeats: int, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return median(times)


def warm_seconds_of(
    work: Callable[[], object], repeats: int, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The same after one run that does not count."""
    work()
    return seconds_of(work, repeats, clock)


def read_fasta(path: Path) -> list[tuple[str, str]]:
    """Names and sequences. Peers get their input through this, not through biowarp's reader."""
    text = (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()
    records = (record.split("\n", 1) for record in f"\n{text}".split("\n>")[1:])
    return [(header.split()[0], "".join(lines.split())) for header, lines in records]


def write_fasta(path: Path, records: list[tuple[str, str]], copies: int = 1) -> Path:
    text = "".join(f">{name}\n{sequence}\n" for name, sequence in records)
    with path.open("w") as file:
        for _ in range(copies):
            file.write(text)
    return path


def residues(records: list[tuple[str, str]]) -> int:
    return sum(len(sequence) for _, sequence in records)


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    fields = dict(map(str.strip, line.split(":", 1)) for line in lines if ":" in line)
    if "model name" not in fields:
        return platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def hold_to_cores(count: int) -> None:
    """For this process and those that it starts."""
    os.sched_setaffinity(0, _CORES[-count:])


def core_count() -> int:
    return len(_CORES)


def print_table(*rows: tuple[object, ...]) -> None:
    for row in (rows[0], ("---",) * len(rows[0]), *rows[1:]):
        print_row(*row)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


_CORES = sorted(os.sched_getaffinity(0))
