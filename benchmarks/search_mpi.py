"""One process on all cores against MPI ranks that share them, from start to finish."""

import filecmp
import tempfile
from pathlib import Path
from statistics import median

from harness import (
    BIOWARP,
    core_count,
    parser_for,
    print_table,
    processor,
    read_fasta,
    residues,
    run,
    write_fasta,
)

import biowarp


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--mpiexec", default="mpiexec", help="the launcher, with any options")
    parser.add_argument("--ranks", type=int, default=4)
    parser.add_argument("--copies", type=int, default=5, help="of the sample")
    parser.add_argument("--queries", type=int, default=300)
    arguments = parser.parse_args()
    sample, ranks = read_fasta(arguments.sample), arguments.ranks
    threads = core_count() // ranks
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        biowarp.makedb(sample * arguments.copies, folder / "db")
        queries = write_fasta(folder / "queries.fasta", sample[: arguments.queries])
        run(*BIOWARP, "search", write_fasta(folder / "few.fasta", sample[:3]), folder / "db")
        search = *BIOWARP, "search", queries, folder / "db", "--device", "cpu"
        launch = *arguments.mpiexec.split(), "-n", ranks
        rounds = [
            (
                run(*search, "-t", ranks * threads, "-o", folder / "alone"),
                run(*launch, *search, "--mpi", "-t", threads, "-o", folder / "together"),
            )
            for _ in range(arguments.repeats)
        ]
        identical = filecmp.cmp(folder / "alone", folder / "together", shallow=False)
    times = [median(each.seconds for each in runs) for runs in zip(*rounds, strict=True)]
    gigacells = residues(sample[: arguments.queries]) * residues(sample) * arguments.copies / 1e9
    names = f"1 x {ranks * threads}", f"{ranks} x {threads}"
    print(f"{processor()}; identical output: {identical}\n")
    print_table(
        ("ranks x threads", "seconds", "GCUPS", "share"),
        *(
            (name, f"{seconds:.1f}", f"{gigacells / seconds:.0f}", f"{times[0] / seconds:.0%}")
            for name, seconds in zip(names, times, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
