"""`biowarp search`."""

import sys
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from biowarp.cli import options
from biowarp.cli.blast_habits import CommandForBlastUsers
from biowarp.cli.messages import counted, log, progress, show_messages

if TYPE_CHECKING:
    from biowarp.homology.hits import QueryHits
    from biowarp.homology.pipeline import Search
    from biowarp.homology.reports.context import ReportContext

_EPILOG = """\b
Columns of formats 6 and 7; std stands for the first twelve, which are the default:
  qseqid sseqid pident length mismatch gapopen qstart qend sstart send evalue bitscore
  score qlen slen nident positive ppos gaps qcovhsp qseq sseq btop cigar stitle
  qcovs qaccver saccver qnum snum

\b
Examples:
  biowarp search queries.fasta proteins.fasta.gz -o hits.tsv
  biowarp search queries.fasta proteins.fasta.gz --evalue 1e-5 --outfmt "6 std qcovhsp stitle"
"""


@click.command(cls=CommandForBlastUsers, epilog=_EPILOG)
@click.argument("queries")
@click.argument("targets")
@options.output
@click.option(
    "--outfmt",
    default="6",
    metavar='"N [COLUMNS]"',
    help="6: BLAST's table. 7: the same with comments. 0: readable alignments.",
)
@click.option("--evalue", default=10.0, metavar="E", help="The largest E-value to report.")
@click.option("--max-hits", default=500, metavar="N", help="The most hits a query; 0 means all.")
@click.option(
    "--matrix",
    default="BLOSUM62",
    metavar="NAME|FILE",
    help="A BLOSUM or PAM matrix, or a file in NCBI format.",
)
@click.option(
    "--gap-open",
    type=int,
    metavar="N",
    show_default="by matrix; 11 for BLOSUM62",
    help="A gap of k residues costs open + k x extend.",
)
@click.option(
    "--gap-extend",
    type=int,
    metavar="N",
    show_default="by matrix; 1 for BLOSUM62",
    help="The cost of each residue in a gap.",
)
@click.option(
    "--mask",
    type=click.Choice(["seg", "none"], case_sensitive=False),
    default="seg",
    help="seg scores low-complexity query regions as X. none gives raw scores.",
)
@click.option(
    "--mode",
    type=click.Choice(["auto", "blastp"], case_sensitive=False),
    default="auto",
    help="auto refuses input that looks like DNA. blastp takes all input as protein.",
)
@options.device
@options.threads
@options.quiet
@options.verbose
def search(
    queries: str,
    targets: str,
    output: str,
    outfmt: str,
    device: str,
    threads: int | None,
    quiet: bool,
    verbose: bool,
    **search_options: Any,
) -> None:
    """Search proteins exactly, by Smith-Waterman.

    Reports every target whose optimal local alignment with a query is significant. QUERIES and
    TARGETS are FASTA or FASTQ files, compressed or not; - is stdin.
    """
    tally = _Tally(time.perf_counter())
    show_messages(quiet=quiet, verbose=verbose)
    from pathlib import Path

    from biowarp.files.input import estimate_size, is_standard_stream
    from biowarp.files.output import open_output
    from biowarp.homology.device_choice import start_gpu_if_needed
    from biowarp.homology.reports.formats import Format, Report
    from biowarp.homology.settings import checked_settings

    chosen = Format.parse(outfmt)
    settings = checked_settings(alignments=chosen.needs_alignments, **search_options)
    query_size = estimate_size(queries)
    with open_output(output, inputs=[queries, targets, search_options["matrix"]]) as sink:
        start_gpu_if_needed(device, threads, (query_size or 0) * (estimate_size(targets) or 0))
        from biowarp.homology.api import start_search

        # As a Path, a mistyped file name cannot pass for a sequence.
        sources = [name if is_standard_stream(name) else Path(name) for name in (queries, targets)]
        results = start_search(sources[0], sources[1], settings, device, threads)
        report = Report(chosen, _context_of(results))
        if report.notice:
            log.warning("warning: %s", report.notice)
        sink.writelines(map(_encoded, report.opening()))
        writes_to_terminal = is_standard_stream(output) and sys.stdout.isatty()
        with progress("Searching", query_size, shown=not (quiet or writes_to_terminal)) as advance:
            for result in results:
                sink.write(_encoded(report.section(result)))
                if writes_to_terminal:
                    sink.flush()
                tally.add(result)
                advance(result.query_length + len(result.query_title))
        sink.write(_encoded(report.closing(tally.queries)))
    log.info(tally.summary(results))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")  # a file's name may be in any encoding


def _context_of(results: "Search") -> "ReportContext":
    from biowarp.homology.reports.context import ReportContext

    targets = results.placement.targets.sequences
    return ReportContext(
        results.placement.label,
        len(targets),
        len(targets.residues),
        results.settings.scoring,
        has_statistics=results.statistics is not None,
        mode="blastp",
        target_sizes=lambda: (
            (targets.name(index), int(targets.lengths[index])) for index in range(len(targets))
        ),
    )


@dataclass
class _Tally:
    started: float
    queries: int = 0
    residues: int = 0
    hits: int = 0
    truncated: int = 0
    all_masked: int = 0

    def add(self, result: "QueryHits") -> None:
        self.queries += 1
        self.residues += result.query_length
        self.hits += len(result.hits)
        self.truncated += result.truncated
        self.all_masked += result.masked_residues == result.query_length

    def summary(self, results: "Search") -> str:
        seconds = time.perf_counter() - self.started
        targets = results.placement.targets.sequences
        gigacells = self.residues * len(targets.residues) / 1e9
        rate = (
            f"{gigacells / seconds:,.0f}"
            if gigacells > 100 * seconds
            else f"{gigacells / seconds:.3g}"
        )
        queries, cut = (
            counted(count, "query", "queries") for count in (self.queries, self.truncated)
        )
        return (
            f"{queries} against {counted(len(targets), 'target')} on {results.placement.device} "
            f"in {seconds:.1f} s ({rate} GCUPS): {counted(self.hits, 'hit')}, "
            f"{cut} cut short by --max-hits"
        ) + (f", {self.all_masked:,} all masked" if self.all_masked else "")
