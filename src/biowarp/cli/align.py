"""`biowarp align`."""

import functools
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from biowarp.cli import options
from biowarp.cli.blast_habits import ALIGN, CommandForBlastUsers
from biowarp.cli.messages import log, progress, show_messages
from biowarp.cli.text import encoded, time_and_rate
from biowarp.wording import counted

if TYPE_CHECKING:
    from biowarp.homology.pairwise.batch import Batch
    from biowarp.homology.pairwise.job import Job

_EPILOG = """\b
Columns of format 6; std stands for the first eleven, which are the default:
  qseqid sseqid pident length mismatch gapopen qstart qend sstart send score
  qlen slen qnum snum nident positive ppos gaps qcovhsp qseq sseq btop cigar

\b
Examples:
  biowarp align a.fasta b.fasta --mode global
  biowarp align reads.fastq genes.fasta --paired --mode fit --outfmt "6 std cigar"
  EMBOSS needle's defaults for proteins, with scores twice its own:
  biowarp align a.fasta b.fasta --mode semi-global --matrix-scale 2 --gap-open 19 --gap-extend 1
"""


@click.command(cls=CommandForBlastUsers, habits=ALIGN, epilog=_EPILOG)
@click.argument("queries")
@click.argument("targets")
@options.output
@click.option(
    "--mode",
    type=options.choice("local", "global", "semi-global", "fit"),
    default="local",
    help="local: the best parts, as water. global: both sequences whole. semi-global: the same "
    "with free end gaps, as needle. fit: the whole query within the target.",
)
@click.option("--paired", is_flag=True, help="Align only the nth query with the nth target.")
@click.option(
    "--score-only", is_flag=True, help="Skip the alignments, and write a table of scores."
)
@click.option(
    "--outfmt",
    metavar='0|"6 [COLUMNS]"|fasta',
    show_default="0",
    help="0: readable alignments. 6: a table. fasta: the aligned rows.",
)
@click.option(
    "--type",
    "sequence_type",
    type=options.choice("auto", "protein", "dna"),
    default="auto",
    help="What the sequences are. dna includes RNA.",
)
@options.scoring
@click.option(
    "--matrix-scale",
    default=1,
    metavar="N",
    help="Multiplies the matrix, so that gap costs can be fractions of its unit.",
)
@click.option(
    "--device",
    default="auto",
    metavar="auto|cpu|cuda|cuda:N",
    help="Where to compute. A GPU takes long pairs only; with auto, if they repay starting it.",
)
@options.threads
@options.max_memory
@options.max_gpu_memory
@options.quiet
@options.verbose
def align(
    queries: str,
    targets: str,
    output: str,
    outfmt: str | None,
    score_only: bool,
    device: str,
    threads: int | None,
    max_memory: str | None,
    max_gpu_memory: str | None,
    quiet: bool,
    verbose: bool,
    **align_options: Any,
) -> None:
    """Align pairs of sequences optimally, whatever their length.

    Aligns every query with every target, in input order. QUERIES and TARGETS are FASTA or FASTQ
    files, compressed or not; - is stdin.
    """
    started = time.perf_counter()
    show_messages(quiet=quiet, verbose=verbose)
    from biowarp.cli.inputs import as_sources
    from biowarp.files.input import is_standard_stream
    from biowarp.files.output import open_output
    from biowarp.homology.pairwise import formats

    chosen = formats.Format.parse(outfmt, score_only=score_only)
    inputs = [name for name in (queries, targets, align_options["matrix"]) if name]
    with open_output(output, inputs=inputs) as sink:
        from biowarp.compute.resources import Resources
        from biowarp.homology.pairwise.job import Job
        from biowarp.homology.pairwise.readable import ReadableText
        from biowarp.homology.pairwise.settings import Settings

        settings = Settings(alignments=chosen.needs_alignments, **align_options)
        sources = as_sources([queries, targets])
        resources = Resources.checked(device, threads, max_memory, max_gpu_memory)
        job = Job(sources[0], sources[1], settings, resources)
        readable = ReadableText(job.scoring, settings.mode)
        if chosen.kind == formats.READABLE:
            sink.write(encoded(readable.opening()))
        writers: dict[str, Callable[[Batch], str]] = {
            formats.READABLE: readable.section,
            formats.TABLE: functools.partial(formats.table, columns=chosen.columns),
            formats.FASTA: formats.aligned_fasta,
        }
        writes_to_terminal = is_standard_stream(output) and sys.stdout.isatty()
        shown = not (quiet or writes_to_terminal)
        with progress("Aligning", job.cells, shown=shown) as advance:
            for batch in job.batches(advance):
                sink.write(encoded(writers[chosen.kind](batch)))
                if writes_to_terminal:
                    sink.flush()
    log.info(_summary(job, time.perf_counter() - started))


def _summary(job: "Job", seconds: float) -> str:
    pairs = counted(job.pair_count, f"{'DNA' if job.scoring.nucleotides else 'protein'} pair")
    return (
        f"{pairs} {'aligned' if job.settings.alignments else 'scored'} in {job.settings.mode} mode "
        f"on {job.device} in {time_and_rate(job.cells, seconds)}"
    )
