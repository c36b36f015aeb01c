"""Whole runs on the CPU against blastp and DIAMOND: wall time, and the share of our hits found.

The peers, which must be on PATH, start from databases prepared beforehand; biowarp from FASTA.
"""

import tempfile
from pathlib import Path
from statistics import median

from harness import (
    BIOWARP,
    core_count,
    hold_to_cores,
    parser_for,
    print_table,
    processor,
    read_fasta,
    run,
    write_fasta,
)

CUTOFFS = (1e-10, 1e-3, 10.0)


def commands(queries: Path, sample: Path, folder: Path) -> dict[str, tuple[object, ...]]:
    """Each still needs its thread count. All report up to 500 hits with E <= 10."""
    hits = folder / "hits.tsv"
    blastp = ("blastp", "-query", queries, "-db", folder / "blast", "-outfmt", 6, "-out", hits)
    diamond = ("diamond", "blastp", "-q", queries, "-d", folder / "diamond", "-o", hits)
    diamond += ("-e", 10, "-k", 500, "--tmpdir", folder)
    return {
        "biowarp": (*BIOWARP, "search", queries, sample, "--device", "cpu", "-o", hits, "-t"),
        "blastp": (*blastp, "-num_threads"),
        "DIAMOND": (*diamond, "-p"),
        "DIAMOND --ultra-sensitive": (*diamond, "--ultra-sensitive", "-p"),
    }


def read_hits(path: Path) -> dict[tuple[str, str], float]:
    rows = [line.split("\t") for line in path.read_text().splitlines()]
    return {(row[0], row[1]): float(row[10]) for row in rows}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2, 16])
    arguments = parser.parse_args()
    thread_counts = [count for count in arguments.threads if count <= core_count()]
    sample = read_fasta(arguments.sample)
    times: dict[tuple[str, int], list[float]] = {}
    hits = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fasta = write_fasta(folder / "sample.fasta", sample)
        run("makeblastdb", "-in", fasta, "-dbtype", "prot", "-out", folder / "blast")
        run("diamond", "makedb", "--in", fasta, "-d", folder / "diamond")
        run(*BIOWARP, "warmup", "--device", "cpu")
        queries = write_fasta(folder / "queries.fasta", sample[:100])
        programs = commands(queries, arguments.sample, folder)
        for threads in thread_counts:
            hold_to_cores(threads)
            for _ in range(arguments.repeats):
                for label, command in programs.items():
                    times.setdefault((label, threads), []).append(run(*command, threads).seconds)
                    hits[label] = read_hits(folder / "hits.tsv")
    due = [{pair for pair, e in hits["biowarp"].items() if e <= cutoff} for cutoff in CUTOFFS]
    print(f"{processor()}\n")
    print_table(
        (
            "program",
            *(f"seconds on {threads}" for threads in thread_counts),
            *(
                f"of {len(pairs):,} hits at E <= {e:g}"
                for e, pairs in zip(CUTOFFS, due, strict=True)
            ),
        ),
        *(
            (
                label,
                *(f"{median(times[label, threads]):.1f}" for threads in thread_counts),
                *(f"{len(pairs & found.keys()) / len(pairs):.1%}" for pairs in due),
            )
            for label, found in hits.items()
        ),
    )


if __name__ == "__main__":
    main()
