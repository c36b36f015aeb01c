"""The rate and peak memory of `biowarp makedb`, and the time to open and to check its database.

The input is generated in TMPDIR, which needs room for about 3 bytes a residue.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from harness import BIOWARP, print_table, processor, run

AMINO_ACIDS = np.frombuffer(b"ARNDCQEGHILKMFPSTWYV", np.uint8)
RECORDS_PER_CHUNK = 20_000
OPENINGS = 21


def write_proteins(path: Path, residues: int) -> None:
    """Random proteins of 350 residues on average, in lines of 60, repeated to reach this size."""
    random = np.random.default_rng(1)
    lengths = (random.gamma(2, 175, RECORDS_PER_CHUNK).astype(int) + 1).tolist()
    lines = []
    for number, length in enumerate(lengths):
        letters = random.choice(AMINO_ACIDS, length).tobytes()
        lines.append(b">protein_%d generated for a benchmark OS=none" % number)
        lines += [letters[start : start + 60] for start in range(0, length, 60)]
    chunk = b"\n".join(lines) + b"\n"
    with path.open("wb") as file:
        for _ in range(0, residues, sum(lengths)):
            file.write(chunk)


def measure(folder: Path, residues: int) -> tuple[str, ...]:
    from biowarp.sequences.database_file import DatabaseFile

    fasta, path = folder / "proteins.fasta", folder / "proteins.bwdb"
    write_proteins(fasta, residues)
    build = run(*BIOWARP, "makedb", fasta, "-o", path)
    openings = []
    for _ in range(OPENINGS):
        started = time.perf_counter()
        database = DatabaseFile(path)
        openings.append(time.perf_counter() - started)
    started = time.perf_counter()
    checked = sum(len(block.residues) for block in database.iter_blocks())
    checking = time.perf_counter() - started
    size = path.stat().st_size
    path.unlink()
    return (
        f"{checked:,}",
        f"{size / 1e6:,.0f}",
        f"{build.seconds:.1f}",
        f"{checked / build.seconds / 1e6:.0f}",
        f"{build.peak_megabytes:.0f}",
        f"{median(openings) * 1e3:.2f}",
        f"{size / checking / 1e9:.1f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("residues", type=float, nargs="*", default=[4.4e7, 4.4e9])
    sizes = parser.parse_args().residues
    print(f"{processor()}\n")
    with tempfile.TemporaryDirectory() as name:
        measure(Path(name), 1)  # compiles the kernels
        print_table(
            (
                *("residues", "file, MB", "build, s", "million residues/s", "peak memory, MB"),
                *("opening, ms", "checking, GB/s"),
            ),
            *(measure(Path(name), int(size)) for size in sizes),
        )


if __name__ == "__main__":
    main()
