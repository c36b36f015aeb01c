"""Search on one core against SWIPE, pyopal and parasail.

The programs take turns query by query, so a busy machine slows them all alike.
"""

import functools
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import parasail
import pyopal
from harness import (
    hold_to_cores,
    parser_for,
    print_table,
    processor,
    read_fasta,
    residues,
    run,
    write_fasta,
)

import biowarp

FIRST_GAP, NEXT_GAP = 12, 1  # BLAST's 11/1 as pyopal and parasail spell it


@functools.cache
def loaded(sample: Path) -> "biowarp.Database":
    return biowarp.Database(sample, device="cpu", threads=1)


def our_search(sample: Path, query: str) -> None:
    loaded(sample).search([query], mask="none", alignments=False)


def our_scores(sample: Path, query: str) -> None:
    loaded(sample).score_matrix([query])


def hold_to(instruction_set: str) -> None:
    os.environ["BIOWARP_SIMD"] = instruction_set


def our_programs(sample: Path, instruction_set: str) -> dict[str, Callable[[str], object]]:
    """Each instruction set needs a process of its own."""
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), hold_to, (instruction_set,))
    return {
        f"search, {instruction_set}": lambda query: pool.submit(our_search, sample, query).result(),
        f"score matrix, {instruction_set}": lambda query: pool.submit(
            our_scores, sample, query
        ).result(),
    }


def peers(
    sample: list[tuple[str, str]], swipe: Path, folder: Path
) -> dict[str, Callable[[str], object]]:
    fasta = write_fasta(folder / "sample.fasta", sample)
    run(
        "makeblastdb", "-in", fasta, "-dbtype", "prot", "-blastdb_version", 4, "-out", folder / "db"
    )
    targets = [sequence.translate(str.maketrans("UOJ", "CXX")) for _, sequence in sample]
    opal_targets, opal = pyopal.Database(targets), pyopal.Aligner("BLOSUM62", FIRST_GAP, NEXT_GAP)

    def run_swipe(query: str) -> None:
        query_file = write_fasta(folder / "query.fasta", [("query", query)])
        run(swipe, "-d", folder / "db", "-i", query_file, "-a", 1, "-v", 500, "-b", 0)

    def run_parasail(query: str) -> None:
        profile = parasail.profile_create_sat(query, parasail.blosum62)
        for target in targets:
            parasail.sw_striped_profile_sat(profile, target, FIRST_GAP, NEXT_GAP)

    return {
        "SWIPE": run_swipe,
        "pyopal": lambda query: opal.align(query, opal_targets),
        "parasail": run_parasail,
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.set_defaults(repeats=1)
    parser.add_argument("--queries", type=Path, required=True, help="queries20.fasta.gz")
    parser.add_argument("--swipe", type=Path, required=True, help="the swipe program")
    parser.add_argument("--simd", nargs="+", required=True, help="values of BIOWARP_SIMD to time")
    arguments = parser.parse_args()
    hold_to_cores(1)
    queries, sample = read_fasta(arguments.queries), read_fasta(arguments.sample)
    with tempfile.TemporaryDirectory() as folder:
        programs = peers(sample, arguments.swipe.resolve(), Path(folder))
        for instruction_set in arguments.simd:
            programs |= our_programs(arguments.sample, instruction_set)
        for program in programs.values():
            program(queries[0][1])  # loads and compiles, outside the timing
        totals = {name: [0.0] * arguments.repeats for name in programs}
        for repeat in range(arguments.repeats):
            for _, query in queries:
                for name, program in programs.items():
                    started = time.perf_counter()
                    program(query)
                    totals[name][repeat] += time.perf_counter() - started
    gigacells = residues(queries) * residues(sample) / 1e9
    rates = {name: gigacells / median(seconds) for name, seconds in totals.items()}
    library = max(rates["pyopal"], rates["parasail"])
    print(f"One core of {processor()}\n")
    print_table(
        ("program", "GCUPS", "to SWIPE", "to the faster of pyopal and parasail"),
        *(
            (name, f"{rate:.1f}", f"{rate / rates['SWIPE']:.2f}", f"{rate / library:.2f}")
            for name, rate in rates.items()
        ),
    )


if __name__ == "__main__":
    main()
