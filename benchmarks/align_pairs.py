"""Pairwise alignment: many proteins against parasail and EMBOSS, or one pair of long DNA.

python benchmarks/align_pairs.py many --sample sprot_sample32k.fasta.gz
python benchmarks/align_pairs.py long --length 1000000 --device cuda
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import harness
import numpy as np

import biowarp

MODES = {"local": ("sw", "water"), "global": ("nw", None), "semi-global": ("sg", "needle")}


def many(options, folder):
    """One core's CPU time in the process, and whole commands that write readable text."""
    import parasail

    harness.hold_to_cores(1)
    records = harness.read_fasta(options.sample)
    queries, targets = records[: options.queries], records[-options.targets :]
    files = [harness.write_fasta(folder / "a", queries), harness.write_fasta(folder / "b", targets)]
    cells, count = (
        harness.residues(queries) * harness.residues(targets),
        len(queries) * len(targets),
    )
    print(f"{count:,} pairs, {cells:.3g} cells, one core of {harness.processor()}\n")

    def rate(work):
        seconds = harness.warm_seconds_of(work, options.repeats, time.process_time)
        return f"{cells / 1e9 / seconds:.2f}"

    def ours(mode, alignments):
        return rate(lambda: biowarp.align(*files, mode=mode, alignments=alignments, device="cpu"))

    def theirs(name, alignments):
        """The better of its two vector methods, with each query's profile built once."""

        def work(function):
            for _, query in queries:
                profile = parasail.profile_create_16(query, parasail.blosum62)
                for _, target in targets:
                    result = function(profile, target, 12, 1)
                    _ = result.traceback.query if alignments else result.score

        names = [f"{name}{'_trace' * alignments}_{way}_profile_16" for way in ("striped", "scan")]
        return max(
            (rate(lambda name=name: work(getattr(parasail, name))) for name in names), key=float
        )

    def emboss(program):
        """It takes one query a run, so only the first is timed."""
        if not (program and shutil.which(program)):
            return "-"
        first = harness.write_fasta(folder / "first", queries[:1])
        costs = ["-gapopen", "12", "-gapextend", "1", "-auto", "-outfile"]
        done = harness.run(program, first, files[1], *costs, folder / "out")
        return f"{len(queries[0][1]) * harness.residues(targets) / 1e9 / done.seconds:.3f}"

    def command(mode):
        done = harness.run(*harness.BIOWARP, "align", *files, "--mode", mode, "-o", folder / "out")
        return f"{cells / 1e9 / done.seconds:.2f}"

    harness.print_table(
        ("GCUPS", "scores", "parasail", "alignments", "parasail", "whole command", "EMBOSS"),
        *(
            (
                mode,
                *(ours(mode, False), theirs(name, False), ours(mode, True), theirs(name, True)),
                *(command(mode), emboss(program)),
            )
            for mode, (name, program) in MODES.items()
        ),
    )


def related_dna(length):
    """Two sequences that differ in 8% of their bases, and by a gap of up to 20 in every 200."""
    random = np.random.default_rng(0)
    first = random.integers(4, size=length)
    second = np.where(random.random(length) < 0.08, (first + 1) % 4, first)
    pieces = []
    for piece in np.array_split(second, max(length // 200, 1)):
        gap = random.integers(-20, 21)
        pieces += [piece[max(gap, 0) :], random.integers(4, size=max(-gap, 0))]
    letters = np.frombuffer(b"ACGT", np.uint8)
    return [letters[bases].tobytes().decode() for bases in (first, np.concatenate(pieces))]


def long(options, folder):
    """Calls in a process that has started its device, and one whole command."""
    sequences = related_dna(options.length)
    files = [
        harness.write_fasta(folder / name, [(name, sequence)])
        for name, sequence in zip("ab", sequences, strict=True)
    ]
    cells = len(sequences[0]) * len(sequences[1])

    def seconds(mode, alignments):
        return harness.warm_seconds_of(
            lambda: biowarp.align(*files, mode=mode, alignments=alignments, device=options.device),
            options.repeats,
        )

    rows = []
    for mode in options.modes:
        scoring = seconds(mode, False)
        rows.append(
            (mode, f"{scoring:.3f}", f"{cells / 1e9 / scoring:,.1f}", f"{seconds(mode, True):.3f}")
        )
    harness.print_table(("mode", "score, s", "GCUPS", "alignment, s"), *rows)
    command = *harness.BIOWARP, "align", *files, "--device", options.device, "-o", folder / "out"
    done = harness.run(*command)
    print(f"\n{done.output}whole command: {done.seconds:.1f} s, {done.peak_megabytes:,.0f} MB")
    if options.device != "cpu":
        import cupy

        print(
            f"GPU memory, besides the context: {cupy.get_default_memory_pool().total_bytes():,} B"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["many", "long"])
    parser.add_argument("--sample", type=Path, help="sprot_sample32k.fasta.gz")
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--targets", type=int, default=500)
    parser.add_argument("--length", type=int, default=1_000_000)
    parser.add_argument("--modes", nargs="+", default=list(MODES))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    options = parser.parse_args()
    if options.benchmark == "many" and not options.sample:
        parser.error("many needs --sample")
    with tempfile.TemporaryDirectory() as folder:
        {"many": many, "long": long}[options.benchmark](options, Path(folder))


if __name__ == "__main__":
    main()
