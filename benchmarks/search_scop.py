"""Sensitivity and false hits on SCOP40, with fitted statistics, BLAST's and those of ssearch36.

Sensitivity is the share of a query's family, or superfamily, that has a lower E-value than its
first false hit, averaged over the queries that have any. A false hit lies in another fold.
"""

import argparse
import gzip
import math
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

from harness import print_table, read_fasta, run, write_fasta

import biowarp

EVALUE = 10
FOLD, SUPERFAMILY, FAMILY = 2, 3, 4  # how many parts of class.fold.superfamily.family they share

Records = list[tuple[str, str]]
Found = list[tuple[str, str, float]]  # query, target, E-value


def group_of(name: str, level: int) -> tuple[str, ...]:
    return tuple(name.split("/")[1].split(".")[:level])


def by_biowarp(queries: Records, targets: Records, **options: str) -> Found:
    hits = biowarp.search(queries, targets, alignments=False, max_hits=0, evalue=EVALUE, **options)
    return [(hit.query_id, hit.target_id, hit.evalue) for hit in hits]


def by_ssearch(queries: Records, targets: Records, program: Path) -> Found:
    """Its BP62 is BLOSUM62 with gaps 11/1."""
    with tempfile.TemporaryDirectory() as folder:
        files = write_fasta(Path(folder, "q"), queries), write_fasta(Path(folder, "t"), targets)
        table = run(program, "-q", "-s", "BP62", "-m", 8, "-d", 0, "-E", EVALUE, *files).output
    rows = (line.split("\t") for line in table.splitlines() if "\t" in line)
    return [(row[0], row[1], float(row[10])) for row in rows]


def judge(found: Found, queries: Records, targets: Records) -> tuple[str, ...]:
    best: dict[str, dict[str, float]] = defaultdict(dict)
    for query, target, evalue in found:
        if query != target:
            best[query][target] = min(evalue, best[query].get(target, math.inf))
    false = {
        query: [e for hit, e in best[query].items() if group_of(hit, FOLD) != group_of(query, FOLD)]
        for query, _ in queries
    }

    def sensitivity(level: int) -> float:
        sizes, shares = Counter(group_of(name, level) for name, _ in targets), []
        for query, evalues in false.items():
            group, first_false = group_of(query, level), min(evalues, default=math.inf)
            early = [hit for hit, evalue in best[query].items() if evalue < first_false]
            if relatives := sizes[group] - 1:
                shares.append(sum(group_of(hit, level) == group for hit in early) / relatives)
        return mean(shares)

    def false_hits(limit: float) -> float:
        return mean(sum(evalue <= limit for evalue in evalues) for evalues in false.values())

    figures = sensitivity(FAMILY), sensitivity(SUPERFAMILY), false_hits(1), false_hits(0.1)
    return tuple(f"{figure:.3f}" for figure in figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scop", type=Path, required=True, help="scop40.fasta.gz")
    parser.add_argument("--queries", type=Path, required=True, help="scop40_query300.ids.gz")
    parser.add_argument("--ssearch", type=Path, help="ssearch36")
    arguments = parser.parse_args()
    targets = read_fasta(arguments.scop)
    unpack = gzip.decompress if arguments.queries.suffix == ".gz" else bytes
    names = set(unpack(arguments.queries.read_bytes()).decode().split())
    queries = [record for record in targets if record[0] in names]

    methods = {
        f"`--statistics {statistics} --mask {mask}`": by_biowarp(
            queries, targets, statistics=statistics, mask=mask
        )
        for statistics in ("fitted", "blast")
        for mask in ("seg", "none")
    }
    if arguments.ssearch:
        methods["ssearch36"] = by_ssearch(queries, targets, arguments.ssearch)
    print_table(
        ("method", "family", "superfamily", "false hits a query, E <= 1", "E <= 0.1"),
        *((method, *judge(found, queries, targets)) for method, found in methods.items()),
    )


if __name__ == "__main__":
    main()
