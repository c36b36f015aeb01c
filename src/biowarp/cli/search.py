"""`biowarp search`."""

import time
from typing import Any

import click

from biowarp.cli import options
from biowarp.cli.blast_habits import CommandForBlastUsers
from biowarp.cli.ranks import joined_world

_EPILOG = """\b
Columns of formats 6, 7 and jsonl; std stands for the first twelve, which are the default:
  qseqid sseqid pident length mismatch gapopen qstart qend sstart send evalue bitscore
  score qlen slen nident positive ppos gaps qcovhsp qseq sseq btop cigar stitle qtitle
  qcovs scovhsp sstrand qframe sframe frames qaccver saccver qnum snum

\b
Examples:
  biowarp search queries.fasta proteins.fasta.gz -o hits.tsv
  biowarp search genes.fasta genome.fna --evalue 1e-5 --outfmt "6 std qcovs sstrand"
  biowarp search queries.fasta uniref.bwdb --device cuda:0,1 --outfmt html -o hits.html
"""


@click.command(cls=CommandForBlastUsers, epilog=_EPILOG)
@click.argument("queries")
@click.argument("targets")
@options.output
@click.option(
    "--outfmt",
    default="6",
    metavar='"FORMAT [COLUMNS]"',
    help="6: BLAST's table. 7: the same with comments. 0: readable alignments. sam, jsonl, html.",
)
@click.option(
    "--mode",
    type=options.choice("auto", "blastp", "blastn", "blastx", "tblastn"),
    default="auto",
    help="What is compared with what, as in BLAST. auto detects protein and DNA.",
)
@click.option("--evalue", default=10.0, metavar="E", help="The largest E-value to report.")
@click.option("--max-hits", default=500, metavar="N", help="The most targets a query; 0 means all.")
@click.option(
    "--max-hsps",
    type=int,
    metavar="N",
    show_default="1 for blastp, otherwise all",
    help="The most separate places a target; 0 means all.",
)
@click.option("--min-identity", default=0.0, metavar="PERCENT", help="Of a hit's columns.")
@click.option("--query-cover", default=0.0, metavar="PERCENT", help="The least that a hit spans.")
@click.option("--subject-cover", default=0.0, metavar="PERCENT", help="The same of the target.")
@options.scoring
@click.option("--genetic-code", default=1, metavar="N", help="NCBI's number; 11 is for bacteria.")
@click.option(
    "--mask",
    type=options.choice("auto", "seg", "dust", "none"),
    default="auto",
    help="Masks low complexity in queries. auto: dust for blastn, else seg. none gives raw scores.",
)
@click.option(
    "--statistics",
    type=options.choice("blast", "fitted"),
    default="blast",
    help="BLAST's E-values, or ones fitted to each query's own chance scores, as in ssearch36.",
)
@click.option(
    "--dbsize",
    type=float,
    metavar="N",
    show_default="that of TARGETS",
    help="The residues of the whole database, if TARGETS is a part of it.",
)
@options.device
@options.threads
@options.max_memory
@options.max_gpu_memory
@options.mpi
@options.quiet
@options.verbose
def search(
    queries: str,
    targets: str,
    output: str,
    outfmt: str,
    device: str,
    threads: int | None,
    max_memory: str | None,
    max_gpu_memory: str | None,
    mpi: bool,
    quiet: bool,
    verbose: bool,
    **search_options: Any,
) -> None:
    """Search proteins or DNA exactly, by Smith-Waterman.

    Reports every significant local alignment of the queries with the targets. QUERIES and TARGETS
    are FASTA or FASTQ files, compressed or not, or files from makedb; - is stdin.
    """
    started = time.perf_counter()
    with joined_world("search", mpi=mpi, quiet=quiet, verbose=verbose) as world:
        from biowarp.cli.search_run import SearchRun
        from biowarp.compute.resources import Resources
        from biowarp.homology.reports.formats import Format
        from biowarp.homology.settings import Settings

        chosen = Format.parse(outfmt)
        settings = Settings(alignments=chosen.needs_alignments, **search_options)
        resources = Resources.checked(device, threads, max_memory, max_gpu_memory)
        if world:
            resources = world.share(resources, divide_threads=threads is None)
        run = SearchRun(queries, targets, settings, resources, world, started)
        if resources.rank:
            run.assist()
        else:
            run.write(output, chosen, quiet=quiet)
