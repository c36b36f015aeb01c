"""The speed of reading FASTA, the peak memory of searches on the CPU, and false hits."""

import gzip
import tempfile
import textwrap
import time
from pathlib import Path
from statistics import median

from harness import (
    BIOWARP,
    Run,
    parser_for,
    print_table,
    processor,
    read_fasta,
    residues,
    run,
    write_fasta,
)

COPIES = 33


def reading_rate(path: Path, text_bytes: int, repeats: int) -> str:
    from biowarp.sequences.sources import read_sequences

    read_sequences(["MKV"])  # loads the kernel
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        read_sequences(path)
        times.append(time.perf_counter() - started)
    return f"{text_bytes / median(times) / 1e6:.0f}"


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--longest", type=Path, required=True, help="sprot_longest10.fasta.gz")
    arguments = parser.parse_args()
    sample, longest = read_fasta(arguments.sample), read_fasta(arguments.longest)[:1]
    peptides = [(name, sequence[:30]) for name, sequence in sample]
    run(*BIOWARP, "warmup", "--device", "cpu")
    print(f"{processor()}\n")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        hits = folder / "hits.tsv"

        def search(queries: Path, targets: Path, *options: object) -> Run:
            command = (*BIOWARP, "search", queries, targets, "--device", "cpu", "-o", hits)
            return run(*command, *options)

        def memory_row(label: str, queries: Path, targets: Path, size: int) -> tuple[str, ...]:
            seconds, peak, _ = search(queries, targets)
            return label, f"{seconds:.1f}", f"{peak:.0f}", f"{300 + 3 * size / 1e6:.0f}"

        large = write_fasta(folder / "large.fasta", sample, COPIES)
        few = write_fasta(folder / "few.fasta", sample[:5])
        small = write_fasta(folder / "small.fasta", sample[:50])
        titin = write_fasta(folder / "titin.fasta", longest)
        print_table(
            ("search", "seconds", "peak MB", "300 MB + 3 bytes a residue"),
            memory_row("5 queries, the sample", few, arguments.sample, residues(sample)),
            memory_row(f"5 queries, the sample x {COPIES}", few, large, COPIES * residues(sample)),
            *(
                memory_row(
                    f"{copies * len(peptides):,} peptides, 50 targets",
                    write_fasta(folder / "peptides.fasta", peptides, copies),
                    small,
                    residues(sample[:50]),
                )
                for copies in (2, 8)
            ),
            memory_row("the longest protein against itself", titin, titin, residues(longest)),
        )

        backward = write_fasta(folder / "backward.fasta", [(n, s[::-1]) for n, s in sample[:100]])
        rows = []
        for mask in ("seg", "none"):
            search(backward, arguments.sample, "--evalue", 1e-3, "--mask", mask)
            rows.append((mask, len(hits.read_text().splitlines())))
        print()
        print_table(("--mask", "hits of 100 reversed proteins at E <= 1e-3"), *rows)

        lines = [(n, "\n".join(textwrap.wrap(s, 60))) for n, s in sample]
        wrapped = write_fasta(folder / "wrapped.fasta", lines, COPIES)
        packed = folder / "packed.fasta.gz"
        packed.write_bytes(gzip.compress(write_fasta(few, lines).read_bytes(), 6) * COPIES)
        print()
        print_table(
            ("FASTA", "MB of text a second"),
            ("one line a sequence", reading_rate(large, large.stat().st_size, arguments.repeats)),
            ("60 columns", reading_rate(wrapped, wrapped.stat().st_size, arguments.repeats)),
            ("60 columns, gzip", reading_rate(packed, wrapped.stat().st_size, arguments.repeats)),
        )


if __name__ == "__main__":
    main()
