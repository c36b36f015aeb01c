"""The annealing stage of `msa`: its speed at each level of parallelism, and what it adds."""

import argparse
import contextlib
import json
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import core_count, print_row, print_table, processor, read_fasta

from biowarp.compute.arrays import offsets_of
from biowarp.compute.mpi import World
from biowarp.compute.threads import Workers
from biowarp.multiple.annealing.search import anneal
from biowarp.multiple.engine import Engine
from biowarp.multiple.evidence import build_library
from biowarp.multiple.family import Family
from biowarp.multiple.library import Library
from biowarp.multiple.settings import Annealing, Settings
from biowarp.sequences import alphabet

RANKS = 4
ISLANDS = 4
FAMILIES_IN_FLIGHT = 4


class Size(NamedTuple):
    sequences: int = 24
    length: int = 200
    population: int = 512
    generations: int = 20


SIZES = [
    Size(),
    *(Size(sequences=count) for count in (12, 48)),
    *(Size(length=length) for length in (70, 700)),
    *(Size(population=population) for population in (128, 2048)),
    *(Size(generations=generations) for generations in (5, 60)),
]


class Timing(NamedTuple):
    seconds: float
    best: int
    gpu_megabytes: float
    communication: float  # the share of the time from the last rank's arrival at each exchange
    waiting: float  # the ranks' mean share in exchanges, waiting included
    spread: float  # between the longest and the shortest compute time, as a share


# Families


def family_of(sequences: list[str]) -> Family:
    nucleotide = set("".join(sequences)) <= set("ACGTUNRYKMSWBDHV")
    lengths = np.array([len(each) for each in sequences])
    return Family(alphabet.encode("".join(sequences)), offsets_of(lengths), nucleotide)


def evolved_family(count: int, length: int) -> Family:
    """Each new protein descends from a random earlier one, with substitutions and indels."""
    random, letters = np.random.default_rng(0), list(alphabet.STANDARD_AMINO_ACIDS)
    sequences = [random.choice(letters, length)]
    while len(sequences) <= count:
        child = sequences[random.integers(len(sequences))].copy()
        changed = random.random(len(child)) < 0.22
        child[changed] = random.choice(letters, changed.sum())
        for place in random.integers(len(child), size=random.poisson(length / 60)):
            cut, added = random.permutation([0, random.geometric(0.3)])
            pieces = child[:place], random.choice(letters, added), child[place + cut :]
            child = np.concatenate(pieces)
        sequences.append(child)
    return family_of(["".join(each) for each in sequences[1:]])


def read_family(path: Path) -> Family:
    return family_of([sequence.upper() for _, sequence in read_fasta(path)])


def with_library(family: Family, threads: int) -> tuple:
    with Workers(threads) as workers:
        return family, *build_library(family, Engine(workers, 1 << 40))


def stored(family: Family, path: Path) -> str:
    path.write_bytes(pickle.dumps(with_library(family, core_count())))
    return str(path)


def uploaded(problem: tuple) -> tuple:
    from biowarp.compute.cuda import upload

    family, library, *rest = problem
    return family, Library(upload(library.starts), upload(library.entries)), *rest


# Timing, in processes of their own


class TimedWorld(World):
    def __init__(self) -> None:
        super().__init__()
        self.exchanges: list[float] = []

    def concatenated(self, array: np.ndarray) -> np.ndarray:
        started = time.perf_counter()
        whole = super().concatenated(array)
        self.exchanges.append(time.perf_counter() - started)
        return whole


def time_jobs(jobs: list, device: str, threads: int, mpi: bool) -> None:
    """Print a Timing for each (stored problem, population, generations)."""
    world, gpu = TimedWorld() if mpi else None, None
    together = partial(World.concatenated, world) if world else lambda array: array
    if device == "cuda":
        import cupy

        from biowarp.compute.cuda import open_gpu

        gpu, pool = open_gpu(0), cupy.get_default_memory_pool()
    with Workers(threads) as workers, gpu.active() if gpu else contextlib.nullcontext():
        engine = Engine(workers, 1 << 40, gpu, world)
        for path, population, generations in jobs:
            problem = pickle.loads(Path(path).read_bytes())
            problem = uploaded(problem) if gpu else problem
            anneal(*problem, Settings(annealing=Annealing(ISLANDS, ISLANDS, 1)), engine)
            if gpu:
                pool.free_all_blocks()
            exchanges = world.exchanges if world else []
            exchanges.clear()
            settings = Settings(annealing=Annealing(population, ISLANDS, generations, patience=0))
            together(np.zeros(1))
            started = time.perf_counter()
            best = anneal(*problem, settings, engine).curve[-1].best
            own = [time.perf_counter() - started, pool.total_bytes() if gpu else 0, *exchanges]
            figures = together(np.array(own)).reshape(-1, len(own))
            seconds, waits = figures[:, 0].max(), figures[:, 2:]
            shares = waits.min(axis=0).sum(), waits.sum(axis=1).mean()
            shares += (np.ptp(figures[:, 0] - waits.sum(axis=1)),)
            if not world or world.rank == 0:
                megabytes = figures[:, 1].sum() / 1e6
                print(json.dumps([seconds, best, megabytes, *shares / seconds]), flush=True)
    if world:
        world.leave(0)


def timings(jobs: list, device: str = "cpu", threads: int = 1, mpiexec: str = "") -> list[Timing]:
    launch = [*mpiexec.split(), "-n", str(RANKS)] if mpiexec else []
    order = json.dumps([jobs, device, threads, bool(mpiexec)])
    printed = subprocess.check_output([*launch, sys.executable, __file__, "--time", order])
    return [Timing(*json.loads(line)) for line in printed.splitlines() if line.startswith(b"[")]


# The tables


def gpu_table(arguments: argparse.Namespace, folder: Path) -> None:
    print_table(("family", "population", "one thread, s", "GPU, s", "speed-up", "GPU MB", "same"))
    jobs = [
        (stored(read_family(arguments.inputs / f"{name}.fa"), folder / name), arguments.large, 20)
        for name in arguments.families
    ]
    on_gpu = timings(jobs, "cuda")
    with ThreadPoolExecutor(max(core_count() // 4, 1)) as pool:
        alone = pool.map(lambda job: timings([job])[0], jobs)
        for name, cpu, gpu in zip(arguments.families, alone, on_gpu, strict=True):
            times = f"{cpu.seconds:.1f}", f"{gpu.seconds:.3f}", f"{cpu.seconds / gpu.seconds:.0f}x"
            print_row(name, arguments.large, *times, round(gpu.gpu_megabytes), cpu.best == gpu.best)


def ranks_table(arguments: argparse.Namespace, folder: Path) -> None:
    name, cores = arguments.families[0], core_count()
    path = stored(read_family(arguments.inputs / f"{name}.fa"), folder / name)
    jobs, threads = [(path, arguments.large, 20)], max(cores // RANKS, 1)
    print(f"{name}, population {jobs[0][1]}\n")
    print_table(("run", "s", "speed-up", "communication", "with waiting", "spread", "same"))
    [alone] = timings(jobs)
    print_row("one thread", f"{alone.seconds:.2f}", "1x", "", "", "", "")
    with ThreadPoolExecutor(cores) as pool:
        crowded = [timing.seconds for [timing] in pool.map(timings, [jobs] * cores)]
    ceiling = f"{sum(alone.seconds / seconds for seconds in crowded):.2f}x"
    print_row(f"{cores} separate runs at once", f"{np.mean(crowded):.2f}", ceiling, "", "", "", "")
    for title, runs in (
        (f"{cores} threads", timings(jobs * 3, "cpu", cores)),
        (
            f"{RANKS} ranks x {threads} threads",
            timings(jobs * 3, "cpu", threads, arguments.mpiexec),
        ),
    ):
        median = sorted(runs)[1]
        times = f"{median.seconds:.2f}", f"{alone.seconds / median.seconds:.2f}x"
        shares = (f"{share:.2%}" for share in median[-3:])
        print_row(title, *times, *shares, median.best == alone.best)


def scaling_table(arguments: argparse.Namespace, folder: Path) -> None:
    shapes = dict.fromkeys(size[:2] for size in SIZES)
    paths = {shape: stored(evolved_family(*shape), folder / str(shape)) for shape in shapes}
    jobs = [(paths[size[:2]], size.population, size.generations) for size in SIZES]
    threads = max(core_count() // RANKS, 1)
    columns = {
        "CUDA": timings(jobs, "cuda"),
        "MPI + threads": timings(jobs, "cpu", threads, arguments.mpiexec),
        "MPI + CUDA": timings(jobs, "cuda", 1, arguments.mpiexec),
        "all three": timings(jobs, "cuda", threads, arguments.mpiexec),
    }
    print(f"{RANKS} ranks of {threads} threads share one GPU.\n")
    print_table((*Size._fields, "one thread, s", *columns, "GPU MB, 1 / 4 ranks", "same"))
    for size, alone, *runs in zip(SIZES, timings(jobs), *columns.values(), strict=True):
        speedups = (f"{alone.seconds / run.seconds:.1f}x" for run in runs)
        memory = f"{runs[0].gpu_megabytes:.0f} / {runs[-1].gpu_megabytes:.0f}"
        same = all(run.best == alone.best for run in runs)
        print_row(*size, f"{alone.seconds:.1f}", *speedups, memory, same)


def chosen_inputs(arguments: argparse.Namespace) -> Iterator[Path]:
    for path in sorted(arguments.inputs.glob("*.fa"))[:: arguments.every]:
        if read_family(path).pair_cells <= arguments.most_cells:
            yield path


def defaults_table(arguments: argparse.Namespace, _: Path) -> None:
    """Whole families with the default settings, as `msa` has them in flight."""
    import cupy

    from biowarp.compute.cuda import open_gpu

    families = sorted(map(read_family, chosen_inputs(arguments)), key=lambda one: -one.pair_cells)
    with ThreadPoolExecutor(core_count()) as pool:
        problems = list(pool.map(partial(with_library, threads=2), families))
    gpu, streams = open_gpu(0), threading.local()

    def on_cpu(problem: tuple) -> int:
        return anneal(*problem, Settings(), Engine(workers, 1 << 40)).curve[-1].best

    def on_gpu(problem: tuple) -> int:
        if not hasattr(streams, "own"):
            streams.own = cupy.cuda.Stream(non_blocking=True)
        with gpu.active(), streams.own:
            return anneal(*problem, Settings(), Engine(workers, 1 << 40, gpu)).curve[-1].best

    cells = sum(family.pair_cells for family in families)
    print(f"{len(families)} families, {cells / 1e9:.2f} G pair cells\n")
    print_table(("device", "families in flight", "s", "sum of objectives"))
    resident = list(map(uploaded, problems))
    for title, work, inputs, at_once in (
        ("GPU", on_gpu, resident, FAMILIES_IN_FLIGHT),
        ("GPU, again", on_gpu, resident, FAMILIES_IN_FLIGHT),
        ("GPU", on_gpu, resident, 1),
        (f"{core_count()} threads", on_cpu, problems, core_count()),
    ):
        with Workers(core_count()) as workers, ThreadPoolExecutor(at_once) as pool:
            work(inputs[-1])
            started = time.perf_counter()
            total = sum(pool.map(work, inputs))
            print_row(title, at_once, f"{time.perf_counter() - started:.2f}", total)


def accuracy(path: Path, reference: Path, family: Family, columns: np.ndarray) -> tuple[float, ...]:
    """SP and TC over the reference's upper-case columns."""
    numbers = {name: number for number, (name, _) in enumerate(read_fasta(path))}
    pairs = []
    for name, row in read_fasta(reference):
        letters = [(at, letter) for at, letter in enumerate(row) if letter.isalpha()]
        own = columns[family.offsets[numbers[name]] :]
        pairs += [(at, own[k]) for k, (at, letter) in enumerate(letters) if letter.isupper()]
    groups, sizes = np.unique(pairs, axis=0, return_counts=True)
    wanted = np.bincount(groups[:, 0], sizes)
    whole = (sizes == wanted[groups[:, 0]]) & (sizes > 1)
    return sizes @ (sizes - 1) / (wanted @ (wanted - 1)), whole.sum() / (wanted > 1).sum()


def gains_of(references: Path, path: Path) -> dict[str, tuple[float, ...]]:
    """Objective, SP, TC and seconds of each way to search."""
    problem, figures = with_library(read_family(path), 1), {}

    def search(title: str, **options: object) -> float:
        started = time.perf_counter()
        aligned = anneal(*problem, Settings(annealing=Annealing(**options)), Engine(workers, 0))
        seconds = time.perf_counter() - started
        scores = accuracy(path, references / path.name, problem[0], aligned.columns)
        figures[title] = aligned.curve[-1].best, *scores, seconds
        return seconds

    greedy = {"population": 1, "generations": 10**6, "patience": 0, "start_temperature": 0}
    greedy |= {"end_temperature": 0, "effort": 4}
    with Workers(1) as workers:
        for _ in range(2):  # the first may load kernels
            search("one progressive alignment", population=1, generations=0)
        search("best start", generations=0)
        seconds = search("annealing, default")
        search("greedy, same time", **greedy, time_limit=seconds)
        seconds = search("annealing, 16 x 60", population=16, generations=60, patience=0)
        search("greedy, that time", **greedy, time_limit=seconds)
    return figures


def gain_table(arguments: argparse.Namespace, _: Path) -> None:
    paths = sorted(chosen_inputs(arguments), key=lambda path: -path.stat().st_size)
    with ProcessPoolExecutor(core_count(), get_context("spawn")) as pool:
        results = list(pool.map(partial(gains_of, arguments.references), paths))
    figures = np.array([list(result.values()) for result in results])
    gains = figures[:, :, 0] / figures[:, :1, 0] - 1
    print(f"{len(paths)} families; greedy is one individual at temperature 0\n")
    print_table(("search", "objective", "above / below default", "SP", "TC", "s"))
    for at, title in enumerate(results[0]):
        lead = gains[:, at] - gains[:, 2]
        sp, tc = figures[:, at, 1:3].mean(axis=0)
        ranking = f"{(lead > 0).sum()} / {(lead < 0).sum()}"
        seconds = f"{figures[:, at, 3].sum():.1f}"
        print_row(title, f"{gains[:, at].mean():+.3%}", ranking, f"{sp:.4f}", f"{tc:.4f}", seconds)


TABLES = {
    "gpu": gpu_table,
    "ranks": ranks_table,
    "scaling": scaling_table,
    "defaults": defaults_table,
    "gain": gain_table,
}


def main() -> None:
    if sys.argv[1:2] == ["--time"]:
        time_jobs(*json.loads(sys.argv[2]))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=Path, required=True, help="a folder of NAME.fa")
    parser.add_argument("--references", type=Path, help="their true alignments, for `gain`")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--families", nargs="+", default=["BB12026", "BB11016", "BB40028"])
    parser.add_argument(
        "--large", type=int, default=2048, help="the population of `gpu` and `ranks`"
    )
    parser.add_argument("--every", type=int, default=1, help="take only every so many inputs")
    parser.add_argument("--most-cells", type=float, default=1e8, help="skip larger inputs")
    parser.add_argument("--mpiexec", default="mpiexec", help="the launcher, with any options")
    arguments = parser.parse_args()
    if "gain" in arguments.tables and not arguments.references:
        parser.error("the table `gain` needs --references")
    print(f"{processor()}, {core_count()} CPUs")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.tables:
            print(f"\n## {name}\n", flush=True)
            TABLES[name](arguments, Path(folder))


if __name__ == "__main__":
    main()
