"""Time `biowarp msa` beside MUSCLE 5 and FAMSA, as whole processes on the same families."""

import argparse
import csv
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import BIOWARP, core_count, print_row, print_table, processor, run, seconds_of

TABLES = ("balibase15", "balibase81", "balifam1000", "balifam10000")

# One process for all families, as biowarp has.
FAMSA = """
import sys, pathlib, pyfamsa
aligner = pyfamsa.Aligner(threads=int(sys.argv[1]))
for path in map(pathlib.Path, sys.argv[3:]):
    records = (record.split(b"\\n", 1) for record in path.read_bytes().split(b">")[1:])
    rows = aligner.align([pyfamsa.Sequence(name, b"".join(text.split())) for name, text in records])
    text = b"".join(b">%s\\n%s\\n" % (row.id, row.sequence) for row in rows)
    pathlib.Path(sys.argv[2], path.name).write_bytes(text)
"""


def families_for(table: str, data: Path) -> list[Path]:
    """Largest first. MUSCLE takes about a minute: on one core for 15, on 16 cores for 81."""
    with (data / "families.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    balibase = [row for row in rows if row["set"].startswith("RV")]
    chosen = {
        "balibase15": [row for row in balibase if int(row["pair_cells"]) <= 6e7][::4],
        "balibase81": [row for row in balibase if int(row["pair_cells"]) <= 2e8],
    }.get(table) or [row for row in rows if row["set"] == table]
    chosen.sort(key=lambda row: -int(row["pair_cells"]))
    return [data / "in" / f"{row['name']}.fa" for row in chosen]


def muscle_seconds(program: str, families: Sequence[Path], threads: int, folder: Path) -> float:
    """The better of a process for each thread, and of all threads on one family at a time."""

    def align(own_threads: int, family: Path) -> None:
        output = folder / family.name
        run(program, "-align", family, "-output", output, "-threads", own_threads, "-quiet")

    def align_all(processes: int) -> None:
        with ThreadPoolExecutor(processes) as pool:
            list(pool.map(partial(align, threads // processes), families))

    return min(seconds_of(partial(align_all, processes), 1) for processes in {1, threads})


def measure(table: str, options: argparse.Namespace, folder: Path) -> None:
    families = families_for(table, options.data)
    counts = [core_count()] if table == "balibase81" else options.threads
    print(f"\n{table}: {len(families)} families on {processor()}")
    print_table(("program", "threads", "seconds", "speed", "host MB"))
    for threads in counts:
        if table.startswith("balifam"):
            famsa = partial(run, sys.executable, "-c", FAMSA, threads, folder, *families)
            peer, theirs = "FAMSA", seconds_of(famsa, 1)
        else:
            peer, theirs = "MUSCLE 5", muscle_seconds(options.muscle, families, threads, folder)
        print_row(peer, threads, f"{theirs:.1f}", "", "")
        for device in options.devices if threads == core_count() else ["cpu"]:
            command = *BIOWARP, "msa", *families, "--out-dir", folder, "--device", device
            runs = sorted(run(*command, "-t", threads) for _ in range(options.repeats))
            seconds, megabytes, _ = runs[len(runs) // 2]
            figures = f"{seconds:.2f}", f"{theirs / seconds:.2f}x", f"{megabytes:,.0f}"
            print_row(f"biowarp, {device}", threads, *figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=f"{__doc__} Run `biowarp warmup` first.")
    parser.add_argument("--data", type=Path, required=True, help="holds families.tsv and in/")
    parser.add_argument("--muscle", default="muscle")
    parser.add_argument("--devices", nargs="+", default=["cpu"])
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, core_count()])
    parser.add_argument("--repeats", type=int, default=3, help="of biowarp, to take the median of")
    options = parser.parse_args()
    for table in options.tables:
        with tempfile.TemporaryDirectory() as folder:
            measure(table, options, Path(folder))


if __name__ == "__main__":
    main()
