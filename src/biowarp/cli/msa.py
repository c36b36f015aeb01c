"""`biowarp msa`."""

import time
from collections.abc import Callable
from typing import Any, get_args

import click

from biowarp.cli import options
from biowarp.cli.blast_habits import MSA, CommandForBlastUsers
from biowarp.cli.ranks import joined_world
from biowarp.multiple.formats.choice import EXTENSIONS, Format
from biowarp.multiple.options import (
    BOUNDED_BY,
    DEFAULTS,
    Options,
    SequenceType,
    check_combination,
    check_device,
)
from biowarp.multiple.settings import Method, Objective

_EPILOG = """\b
In any FILE, {name} stands for the input's name without its folder and extension.

\b
Examples:
  biowarp msa family.fasta -o family.afa
  biowarp msa family.fasta -o family.sto --report family.html
  biowarp msa *.fasta --out-dir aligned --guide-tree-out aligned/{name}.nwk
  biowarp msa family.afa --add new.fasta --keep-length -o larger.afa
"""


def _annealing(name: str, metavar: str, text: str) -> Callable[[Any], Any]:
    default = getattr(DEFAULTS.annealing, name.replace("-", "_"))
    if name.replace("-", "_") in BOUNDED_BY:  # the library must know whether it was given
        return click.option(
            f"--{name}", type=type(default), metavar=metavar, show_default=str(default), help=text
        )
    return click.option(f"--{name}", default=default, metavar=metavar, help=text)


@click.command(cls=CommandForBlastUsers, habits=MSA, epilog=_EPILOG)
@click.argument("families", nargs=-1, required=True)
@options.output
@click.option("--out-dir", metavar="DIR", help="Write one alignment for each family here.")
@click.option(
    "--format",
    "--outfmt",
    "chosen_format",
    type=options.choice(*EXTENSIONS),
    show_default="by the output's extension, or fasta",
    help="How to write alignments.",
)
@click.option(
    "--type",
    "sequence_type",
    type=options.choice(*get_args(SequenceType)),
    default="auto",
    help="What the sequences are.",
)
@click.option("--add", metavar="FILE", help="Add these sequences to the alignment that is given.")
@click.option(
    "--keep-length", is_flag=True, help="With --add, drop residues that would need a new column."
)
@click.option("--guide-tree", metavar="FILE", help="Start from this Newick tree.")
@click.option("--guide-tree-out", metavar="FILE", help="Write the guide tree as Newick.")
@click.option("--confidence", metavar="FILE", help="Write a table of each column's confidence.")
@click.option("--report", metavar="FILE", help="Write an HTML page that shows the alignment.")
@click.option(
    "--method",
    type=options.choice(*get_args(Method)),
    default=DEFAULTS.method,
    help="accurate compares all pairs, and anneals. large is for many sequences, and anchored for "
    "long, similar ones. auto chooses by size.",
)
@click.option(
    "--objective",
    type=options.choice(*get_args(Objective)),
    default=DEFAULTS.annealing.objective,
    help="What annealing raises. sp, the classic sum of pairs, is less accurate.",
)
@_annealing("population", "N", "Alignments that are annealed, on all islands together.")
@_annealing("islands", "N", "Parts of the population that breed apart.")
@_annealing("generations", "N", "The most to run; 0 gives the best progressive alignment.")
@_annealing("patience", "N", "Stop after so many generations without gain; 0 never does.")
@_annealing("start-temperature", "T", "The higher, the more often a worse alignment is accepted.")
@_annealing("end-temperature", "T", "That of the last generation.")
@_annealing("migration-interval", "N", "Generations between exchanges among the islands.")
@_annealing("effort", "X", "Scales how many mutations each alignment gets in a generation.")
@click.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    show_default="none",
    help="Start no further generation after annealing a family for so long.",
)
@click.option("--seed", default=DEFAULTS.seed, metavar="N", help="One seed gives one alignment.")
@options.cpu_or_cuda
@options.threads
@options.max_memory
@options.max_gpu_memory
@options.mpi
@options.quiet
@options.verbose
def msa(
    families: tuple[str, ...],
    output: str,
    out_dir: str | None,
    chosen_format: Format | None,
    add: str | None,
    keep_length: bool,
    guide_tree: str | None,
    guide_tree_out: str | None,
    confidence: str | None,
    report: str | None,
    device: str,
    threads: int | None,
    max_memory: str | None,
    max_gpu_memory: str | None,
    mpi: bool,
    quiet: bool,
    verbose: bool,
    **msa_options: Any,
) -> None:
    """Align families of proteins, DNA or RNA.

    Each of FAMILIES is a file with the sequences of one alignment: FASTA or FASTQ, compressed or
    not, or an alignment to make anew; - is stdin. Rows keep their order, names and letters.
    """
    started = time.perf_counter()
    with joined_world("alignment", mpi=mpi, quiet=quiet, verbose=verbose) as world:
        from biowarp.cli.msa_files import Files, plan
        from biowarp.cli.msa_run import MsaRun
        from biowarp.compute.resources import Resources

        checked = Options.checked(**msa_options)
        check_combination(
            adds=add is not None, keeps_length=keep_length, has_guide_tree=guide_tree is not None
        )
        resources = Resources.checked(device, threads, max_memory, max_gpu_memory)
        check_device(resources.device)
        if world:
            resources = world.share(resources, divide_threads=threads is None)
        pattern = Files("", add, guide_tree, output, guide_tree_out, confidence, report)
        files = plan(families, pattern, out_dir, chosen_format)
        run = MsaRun(files, checked, keep_length, resources, world, started)
        if resources.rank:
            run.assist()
        elif not run.write(out_dir, chosen_format, quiet=quiet):
            raise click.exceptions.Exit(1)
