"""`biowarp makedb`."""

import time

import click

from biowarp.cli import options
from biowarp.cli.blast_habits import MAKEDB, CommandForBlastUsers
from biowarp.cli.messages import log, progress, show_messages
from biowarp.wording import counted


@click.command(
    cls=CommandForBlastUsers,
    habits=MAKEDB,
    epilog="Example: biowarp makedb proteins.fasta.gz more.fasta -o proteins.bwdb",
)
@click.argument("files", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="DB", help="The database file to write.")
@options.quiet
@options.verbose
def makedb(files: tuple[str, ...], output: str, quiet: bool, verbose: bool) -> None:
    """Store sequences as a database that opens at once.

    FILES are FASTA or FASTQ files, compressed or not, or other databases; - is stdin. Every command
    takes the database wherever it takes FASTA, and gives the same results.
    """
    started = time.perf_counter()
    show_messages(quiet=quiet, verbose=verbose)
    from biowarp.cli.inputs import as_sources
    from biowarp.sequences.database_building import build_database
    from biowarp.sequences.sources import size_hint

    sources = as_sources(files)
    with progress("Storing", size_hint(sources), shown=not quiet) as advance:
        census = build_database(sources, output, advance)
    seconds = time.perf_counter() - started
    log.info(
        "%s with %s stored in %s in %.1f s (%s residues/s)",
        counted(census.records, "sequence"),
        counted(census.residues, "base" if census.mostly_nucleotides else "residue"),
        output,
        seconds,
        f"{census.residues / seconds / 1e6:,.1f} million",
    )
