"""Anchored alignment of simulated genomes against MAFFT: accuracy against the truth, and time."""

import argparse
import resource
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from genome_simulator import accuracy, simulate
from harness import BIOWARP, print_row, print_table, processor, read_fasta, run, write_fasta


class Case(NamedTuple):
    count: int
    length: int
    divergence: float
    rough: bool
    with_mafft: bool


CASES = {
    "close": Case(30, 30_000, 0.01, rough=True, with_mafft=True),
    "clean": Case(20, 30_000, 0.2, rough=False, with_mafft=True),
    "far": Case(20, 30_000, 0.2, rough=True, with_mafft=True),
    "viral": Case(200, 30_000, 0.02, rough=True, with_mafft=False),
    "viral-far": Case(200, 30_000, 0.2, rough=True, with_mafft=False),
    "thousands": Case(2000, 30_000, 0.002, rough=False, with_mafft=False),
    "long": Case(10, 200_000, 0.1, rough=True, with_mafft=False),
}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measured(genomes, output: Path, *command: object) -> tuple[object, ...]:
    before = children_seconds()
    done = run(*command)
    seconds = children_seconds() - before
    rows = [np.frombuffer(row.encode(), np.uint8) for _, row in read_fasta(output)]
    columns = np.concatenate([np.flatnonzero(row != ord("-")) for row in rows])
    scores = (f"{each:.4f}" for each in accuracy(genomes, columns))
    return *scores, f"{seconds:.1f}", f"{done.seconds:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--threads", type=int, default=1, help="biowarp's; MAFFT has one")
    parser.add_argument("--seed", type=int, default=101)
    options = parser.parse_args()
    print(processor())
    print_table(("genomes", "program", "SP", "precision", "TC", "CPU s", "wall s"))
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "genomes.fa"), Path(folder, "genomes.afa")
        ours = *BIOWARP, "msa", source, "-o", output, "--method", "anchored", "-t", options.threads
        write_fasta(source, [("one", "ACGT" * 20), ("other", "ACGT" * 21)])
        run(*ours)  # compiles
        for case in map(CASES.get, options.cases):
            genomes = simulate(*case[:3], rough=case.rough, seed=options.seed)
            texts = [each.letters.tobytes().decode() for each in genomes]
            write_fasta(source, [(f"g{at}", text) for at, text in enumerate(texts)])
            name = f"{case.count} x {case.length // 1000} kb, {case.divergence:.1%} apart"
            name += ", rough" * case.rough
            print_row(name, "biowarp", *measured(genomes, output, *ours))
            if case.with_mafft and shutil.which("mafft"):
                theirs = "sh", "-c", 'mafft --quiet --auto "$0" > "$1"', source, output
                print_row(name, "MAFFT", *measured(genomes, output, *theirs))


if __name__ == "__main__":
    main()
