"""`biowarp infer`."""

import time
from typing import Any

import click

from biowarp.cli import options
from biowarp.cli.ranks import joined_world
from biowarp.inference.output.choice import FORMATS
from biowarp.inference.questions import PRECISIONS, TASKS, TREES

_EPILOG = """\b
Examples:
  biowarp infer network.bif --evidence Smoker=yes --query Cancer
  biowarp infer network.bif --cases patients.csv -o posteriors.csv
  biowarp infer network.bif --likelihood Xray=0.7,0.3 --task mpe
  biowarp infer grid.uai --evidence-file grid.uai.evid -o grid.uai.MAR
"""


@click.command(epilog=_EPILOG)
@click.argument("model")
@click.option(
    "-e", "--evidence", multiple=True, metavar="VAR=STATE", help="An observation; repeat for more."
)
@click.option(
    "--likelihood",
    "likelihoods",
    multiple=True,
    metavar="VAR=W,W,...",
    help="Soft evidence: a weight for each state, in the model's order.",
)
@click.option("--evidence-file", metavar="FILE", help="UAI evidence, of one sample or several.")
@click.option(
    "--cases",
    metavar="FILE",
    help="A table with a row for each case. Its header names variables, and an empty cell is "
    "unobserved. Other evidence holds in all cases.",
)
@click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="COLUMN",
    help="A column of the cases to copy to the output. One that looks like an id is copied anyway.",
)
@click.option(
    "--query",
    multiple=True,
    metavar="VAR,...",
    show_default="all",
    help="The variables to report; repeat the option or join them with commas.",
)
@click.option(
    "--task",
    type=options.choice(*TASKS),
    show_default="marginals",
    help="Each variable's posterior, the query's joint posterior, only the probability of the "
    "evidence, the most probable states of all variables (mpe), or those of the query with the "
    "others summed out (map).",
)
@options.output
@click.option(
    "--format",
    "chosen_format",
    type=options.choice(*FORMATS),
    show_default="bars on a terminal, else by the output's extension, or csv",
    help="How to write the answers.",
)
@click.option("--plan", is_flag=True, help="Print the size, memory and time, and run nothing.")
@click.option("--write-bif", metavar="FILE", help="Save the model as BIF, and run nothing.")
@click.option(
    "--precision",
    type=options.choice(*PRECISIONS),
    default="float64",
    help="float32 takes half the memory, and gives fewer right digits.",
)
@click.option(
    "--trees",
    type=options.choice(*TREES),
    default="auto",
    help="One junction tree for all cases, or a smaller one for each. auto takes the cheaper.",
)
@options.cpu_or_cuda
@options.threads
@options.max_memory
@options.max_gpu_memory
@options.mpi
@options.quiet
@options.verbose
def infer(
    device: str,
    threads: int | None,
    max_memory: str | None,
    max_gpu_memory: str | None,
    mpi: bool,
    quiet: bool,
    verbose: bool,
    **asked: Any,
) -> None:
    """Exact inference in a Bayesian or Markov network, for one case or thousands.

    MODEL is BIF, XMLBIF, Hugin NET, GeNIe XDSL or UAI, compressed or not; - is stdin.
    """
    started = time.perf_counter()
    with joined_world("inference", mpi=mpi, quiet=quiet, verbose=verbose) as world:
        from biowarp.compute.device_choice import start_gpu_if_needed
        from biowarp.compute.resources import Resources

        resources = Resources.checked(device, threads, max_memory, max_gpu_memory)
        if world:
            resources = world.share(resources, divide_threads=threads is None)
        start_gpu_if_needed(resources, 0)
        from biowarp.cli.infer_run import InferRun

        InferRun(resources=resources, world=world, quiet=quiet, started=started, **asked).run()
