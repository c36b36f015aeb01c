"""Genes against their genome, beside a protein search of as many cells on the same device."""

import random
import re
from pathlib import Path

from harness import parser_for, print_table, processor, read_fasta, residues, seconds_of

import biowarp
from biowarp.sequences import frames
from biowarp.sequences.sources import read_sequences

OPEN_READING_FRAME = re.compile(r"(?=(ATG(?:(?!TAA|TAG|TGA)[ACGT]{3}){99,})(TAA|TAG|TGA))")
WAYS = {
    "E <= 1e-5, with alignments": {"evalue": 1e-5},
    "defaults": {},
}


def genes_of(genome: str, count: int) -> list[tuple[str, str]]:
    """A fixed random choice of the longest open reading frames of 100 codons or more."""
    genes: list[str] = []
    for strand in (genome, genome[::-1].translate(str.maketrans("ACGT", "TGCA"))):
        by_stop: dict[int, str] = {}
        for found in OPEN_READING_FRAME.finditer(strand):
            by_stop.setdefault(found.end(1), found[1])
        genes += by_stop.values()
    return [(f"gene{n}", gene) for n, gene in enumerate(random.Random(1).sample(genes, count))]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--genome", type=Path, required=True, help="a FASTA file of one bacterium")
    parser.add_argument("--devices", nargs="+", default=["cpu"])
    parser.add_argument("--genes", type=int, default=1000)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    genome, sample = read_sequences(arguments.genome), read_fasta(arguments.sample)
    genes = genes_of(genome.text(0), arguments.genes)
    translations = frames.translated(11).all_frames(read_sequences(genes)).sequences
    products = [(name, translations.text(6 * n)) for n, (name, _) in enumerate(genes)]
    cells = 2 * residues(genes) * len(genome.residues)
    proteins = []
    while residues(proteins) * residues(sample) < cells:
        proteins.append(sample[len(proteins)])
    works = {
        "blastp": (proteins, sample, residues(proteins) * residues(sample)),
        "blastn": (genes, genome, cells),
        "tblastn": (products, genome, cells // 3),
    }
    print(f"{processor()}; {len(genes)} genes, {len(proteins)} proteins; {cells:.3g} cells\n")
    for device in arguments.devices:
        rates, rows = {}, []
        for mode, (queries, targets, work) in works.items():
            database = biowarp.Database(targets, device=device, threads=arguments.threads)
            queries = read_sequences(queries)
            database.search(queries.slice(0, 20))
            for way, options in WAYS.items():
                hits = []

                def search() -> None:
                    found = database.iter_search(queries, **options)  # noqa: B023
                    hits.append(sum(len(query.hits) for query in found))  # noqa: B023

                rate = rates[mode, way] = work / seconds_of(search, arguments.repeats) / 1e9
                share = f"{rate / rates['blastp', way]:.0%}"
                rows.append((way, mode, f"{hits[0]:,}", f"{rate:,.1f}", share))
        print_table((database.device, "mode", "hits", "GCUPS", "of blastp's"), *sorted(rows))


if __name__ == "__main__":
    main()
