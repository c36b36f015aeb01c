"""`biowarp bin`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from biowarp.binning.options import DEFAULTS
from biowarp.cli import options
from biowarp.cli.blast_habits import BIN, CommandForBlastUsers
from biowarp.cli.inputs import as_sources
from biowarp.cli.messages import log, show_messages, stage_progress
from biowarp.wording import counted, percent

if TYPE_CHECKING:
    from biowarp.binning.result import Binning

_EPILOG = """\b
For several FILES, repeat the option or join their names with commas.

\b
Examples:
  biowarp bin -1 reads_1.fastq.gz -2 reads_2.fastq.gz -o bins
  biowarp bin -1 a_1.fq,b_1.fq -2 a_2.fq,b_2.fq --single orphans.fq -o bins --write-reads
  biowarp bin --samples sheet.csv -o bins --min-confidence 0.9
"""


def _split(context: object, parameter: object, values: tuple[str, ...]) -> list[str | Path] | None:
    """A file whose own name has a comma stays whole."""
    names = (part for text in values for part in ([text] if _exists(text) else text.split(",")))
    return as_sources(filter(None, names)) or None


def _exists(name: str) -> bool:
    try:
        return Path(name).exists()
    except OSError:  # as for a list that is too long to be one name
        return False


def _files(*names: str, text: str) -> Callable[[Any], Any]:
    return click.option(*names, multiple=True, callback=_split, metavar="FILES", help=text)


@click.command("bin", cls=CommandForBlastUsers, habits=BIN, epilog=_EPILOG)
@click.argument("reads", nargs=-1, callback=_split)
@_files("-1", "first_mates", text="The first mates of paired reads.")
@_files("-2", "second_mates", text="Their second mates, in the same order.")
@_files("--interleaved", text="Paired reads, each followed by its mate.")
@_files("--single", text="Reads that have no mates.")
@click.option(
    "--samples",
    metavar="FILE",
    help="A sheet of samples and their files, to bin together. Each sample's own depth helps to "
    "tell close species apart.",
)
@click.option(
    "--sample-name",
    metavar="NAME",
    show_default="from the first file's name",
    help="What the CAMI file and the report call a lone sample.",
)
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="DIR",
    help="The folder to write: a new one, an empty one, or an earlier result to replace.",
)
@click.option("--write-reads", is_flag=True, help="Also write each bin's reads, for an assembler.")
@click.option("--species", type=int, metavar="N", show_default="found", help="The number of bins.")
@click.option(
    "--min-confidence",
    default=DEFAULTS.min_confidence,
    metavar="0..1",
    help="Leave less sure reads unbinned. Higher gives purer bins, lower more complete ones.",
)
@click.option("--seed", default=DEFAULTS.seed, metavar="N", help="One seed gives one binning.")
@options.cpu_or_cuda
@options.threads
@options.max_memory
@options.max_gpu_memory
@options.quiet
@options.verbose
def bin_command(
    reads: list[str | Path] | None,
    first_mates: list[str | Path] | None,
    second_mates: list[str | Path] | None,
    quiet: bool,
    verbose: bool,
    **bin_options: Any,
) -> None:
    """Sort metagenomic reads by species, without references or assembly.

    Reads are FASTA or FASTQ, compressed or not; - is stdin. Files given as READS may be pairs of
    mates, interleaved or single, which is detected. The folder gets assignments.tsv, the same in
    CAMI format, bins.tsv and report.html.
    """
    started = time.perf_counter()
    if bool(first_mates) != bool(second_mates):
        raise click.UsageError("-1 and -2 go together; for one file, use --interleaved or --single")
    if reads and first_mates:
        # Most often a pattern such as -1 *_1.fq, of which the option gets only the first match.
        raise click.UsageError(
            f"{reads[0]} belongs to no option; join the files of -1 and of -2 with commas, and "
            "give others with --interleaved or --single"
        )
    show_messages(quiet=quiet, verbose=verbose)
    from biowarp.binning.api import bin_reads

    with stage_progress(shown=not quiet) as progress:
        binning = bin_reads(reads or first_mates, second_mates, progress=progress, **bin_options)
    for stage, seconds in binning.seconds.items():
        log.debug("%s took %.2f s", stage, seconds)
    log.info(_summary(binning, time.perf_counter() - started))


def _summary(binning: "Binning", seconds: float) -> str:
    samples = f" of {len(binning.samples):,} samples" if len(binning.samples) > 1 else ""
    share = percent(binning.binned_reads, binning.reads)
    return (
        f"put {share} of {counted(binning.reads, 'read')}{samples} in "
        f"{counted(len(binning.bins), 'bin')} on {binning.device} in {seconds:.1f} s "
        f"({binning.reads / seconds:,.0f} reads/s)"
    )
