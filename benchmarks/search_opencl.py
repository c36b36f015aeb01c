"""Search on an OpenCL device against one core: a scalar loop, and biowarp's own vector path."""

import lzma
import platform
from pathlib import Path

import llvmlite.binding
import numba
import numpy as np
from harness import parser_for, print_table, processor, read_fasta, warm_seconds_of

import biowarp
from biowarp.compute.arrays import offsets_of
from biowarp.compute.threads import Workers
from biowarp.homology.jobs import in_batches
from biowarp.homology.opencl.backend import OpenClBackend
from biowarp.homology.scanning import Cutoffs, RankedTargets
from biowarp.homology.statistics import statistics_for
from biowarp.sequences import alphabet
from biowarp.sequences.scoring import load_nucleotide_scoring, load_scoring
from biowarp.sequences.sequence_set import SequenceSet
from biowarp.sequences.sources import read_sequences

PROTEIN = load_scoring()
DNA = load_nucleotide_scoring()


@numba.njit
def scalar_gotoh(profile, target, first_gap, next_gap):
    """The usual loop in linear memory, with a query profile and no branches."""
    rows = profile.shape[1]
    h, e, best = np.zeros(rows, np.int32), np.zeros(rows, np.int32), 0
    for letter in target:
        scores, diagonal, f = profile[letter], 0, 0
        for row in range(rows):
            along = e[row]
            # Leaving f out of what opens a gap downwards keeps the chain between rows short.
            rest = max(diagonal + scores[row], along, 0)
            here = max(rest, f)
            diagonal, h[row] = h[row], here
            e[row] = max(along - next_gap, here - first_gap)
            f = max(f - next_gap, rest - first_gap)
            best = max(best, rest)
    return best


def repeated(sequences: SequenceSet, copies: int) -> SequenceSet:
    offsets = offsets_of(np.tile(sequences.lengths, copies))
    residues = np.tile(sequences.residues, copies)
    return SequenceSet(residues, offsets, np.empty(0, np.uint8), np.zeros_like(offsets))


def search_rate(backend, queries: SequenceSet, database: SequenceSet, repeats: int) -> float:
    """Scanning and selecting at E <= 10, with the targets already on the device."""
    targets, statistics = RankedTargets(database), statistics_for(PROTEIN)
    with Workers(4) as workers:
        scanner = backend.load(targets, workers)

        def search(part: slice) -> list:
            batch = queries.slice(part.start, part.stop)
            lowest = statistics.lowest_passing_scores(
                batch.lengths, targets.length_edges, len(database.residues), 10.0
            )
            return list(scanner.find_matches(batch, PROTEIN, Cutoffs(lowest), workers))

        limits = scanner.batch_limits(10 / len(database))
        seconds = warm_seconds_of(lambda: list(in_batches(queries, limits, search)), repeats)
    return len(queries.residues) * len(database.residues) / seconds


def tape_rate(backend, queries, tape, scoring, cutoff: int, repeats: int) -> tuple[float, float]:
    """Also the marks for each query."""
    counts = []
    with Workers(4) as workers:
        scanner = backend.load_tape(tape, workers)

        def mark(part: slice) -> int:
            batch = queries.slice(part.start, part.stop)
            cutoffs = np.full(len(batch), cutoff, np.int32)
            return len(scanner.mark(batch, scoring, cutoffs, workers).queries)

        seconds = warm_seconds_of(
            lambda: counts.append(sum(in_batches(queries, scanner.batch_limits(), mark))), repeats
        )
    return len(queries.residues) * len(tape) / seconds, counts[0] / len(queries)


def one_core_rates(queries: SequenceSet, sample: SequenceSet, repeats: int) -> tuple[float, float]:
    query, targets = queries.codes(len(queries) // 2), sample.slice(0, 1000)
    profile = np.ascontiguousarray(PROTEIN.matrix[query].T)
    costs = PROTEIN.gap_open + PROTEIN.gap_extend, PROTEIN.gap_extend

    def scalar() -> list[int]:
        return [scalar_gotoh(profile, targets.codes(at), *costs) for at in range(len(targets))]

    wanted = biowarp.score_matrix([alphabet.decode(query)], targets, device="cpu").tolist()
    database, some = biowarp.Database(sample, device="cpu", threads=1), queries.slice(0, 10)
    vector = warm_seconds_of(lambda: database.search(some, mask="none", alignments=False), repeats)
    if platform.machine() in ("x86_64", "AMD64"):
        # LLVM would turn the maxima into branches, which halves the loop's speed against GCC's.
        llvmlite.binding.set_option("", "--x86-cmov-converter=false")
    if [scalar()] != wanted:
        raise SystemExit("the scalar loop gives other scores")
    return (
        len(query) * len(targets.residues) / warm_seconds_of(scalar, repeats),
        len(some.residues) * len(sample.residues) / vector,
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--queries", type=Path, required=True, help="queries20.fasta.gz")
    parser.add_argument("--genome", type=Path, required=True, help="a bacterium's, as .fna.xz")
    parser.add_argument("--copies", type=int, default=33)
    parser.add_argument("--genes", type=int, default=2000, help="queries against each tape")
    parser.add_argument("--device", default="opencl")
    arguments = parser.parse_args()
    queries, sample = (
        read_sequences([sequence for _, sequence in read_fasta(path)])
        for path in (arguments.queries, arguments.sample)
    )
    backend, repeats = OpenClBackend(arguments.device, None), arguments.repeats
    database = repeated(sample, arguments.copies)
    rates = {
        "all queries": search_rate(backend, queries, database, repeats),
        "the shortest query": search_rate(backend, queries.slice(0, 1), database, repeats),
        "all queries, one copy of the sample": search_rate(backend, queries, sample, repeats),
    }

    # Pieces of the genome stand in for genes, and other proteins for a translated genome.
    lines = lzma.decompress(arguments.genome.read_bytes()).decode().upper().splitlines()
    genome = "".join(line for line in lines if not line.startswith(">"))
    lengths = (3 * sample.lengths[: arguments.genes]).clip(100, 8000)
    starts = np.random.default_rng(0).integers(0, len(genome) - 8000, len(lengths))
    genes = read_sequences([genome[at : at + n] for at, n in zip(starts, lengths, strict=True)])
    proteins, translated = sample.slice(0, arguments.genes), sample.residues[-2 * len(genome) :]
    for name, *work in (
        ("DNA", genes, alphabet.encode(genome), DNA, 30),
        ("protein", proteins, translated, PROTEIN, 58),
    ):
        rate, marks = tape_rate(backend, *work, repeats)
        rates[f"{name} tape of {len(work[1]):,}; {marks:.0f} marks a query"] = rate

    scalar, vector = one_core_rates(queries, sample, repeats)
    rates |= {"one core, scalar loop": scalar, "one core, biowarp": vector}
    print(f"{backend.describe()}; {processor()}; {len(database.residues):,} residues\n")
    print_table(
        ("work", "GCUPS", "times the scalar loop", "times biowarp on one core"),
        *(
            (label, f"{rate / 1e9:,.2f}", f"{rate / scalar:,.1f}", f"{rate / vector:.2f}")
            for label, rate in rates.items()
        ),
    )


if __name__ == "__main__":
    main()
