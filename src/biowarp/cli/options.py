"""Options that mean the same in every command."""

import re
from collections.abc import Callable
from typing import Any

import click


def choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


output = click.option(
    "-o",
    "--output",
    default="-",
    metavar="FILE",
    show_default="stdout",
    help="Where to write. A name ending in .gz is compressed.",
)
device = click.option(
    "--device",
    default="auto",
    metavar="auto|cpu|cuda|opencl",
    help="Where to compute; cuda:1 names a GPU. auto takes one if the work repays starting it.",
)
cpu_or_cuda = click.option(
    "--device",
    default="auto",
    metavar="auto|cpu|cuda|cuda:N",
    help="Where to compute. auto takes a GPU if the work repays starting it.",
)
threads = click.option(
    "-t",
    "--threads",
    type=int,
    metavar="N",
    show_default="all granted cores",
    help="CPU threads.",
)
max_memory = click.option(
    "--max-memory",
    metavar="SIZE",
    show_default="all granted memory",
    help="Host memory to stay within, such as 8G.",
)
max_gpu_memory = click.option(
    "--max-gpu-memory",
    metavar="SIZE",
    show_default="what is free",
    help="The same for each GPU.",
)
mpi = click.option("--mpi", is_flag=True, help="Share the work among the ranks of mpiexec or srun.")
quiet = click.option("-q", "--quiet", is_flag=True, help="Say nothing but warnings and errors.")
verbose = click.option("-v", "--verbose", is_flag=True, help="Say what each stage does, and when.")


class _GapCost(click.types.IntParamType):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if re.fullmatch(r"\d*\.\d+", str(value)):
            self.fail(
                f"{value} is no whole number; scale the matrix, as align's --matrix-scale does"
            )
        return super().convert(value, param, ctx)


_SCORING = (
    click.option(
        "--matrix",
        metavar="NAME|FILE",
        show_default="BLOSUM62 for proteins",
        help="A BLOSUM or PAM matrix, EDNAFULL, or a file in NCBI format.",
    ),
    click.option("--reward", type=int, metavar="N", show_default="2", help="For equal bases."),
    click.option("--penalty", type=int, metavar="-N", show_default="-3", help="For unequal bases."),
    click.option(
        "--gap-open",
        type=_GapCost(),
        metavar="N",
        show_default="11 for BLOSUM62, 5 for DNA",
        help="A gap of k residues costs open + k x extend.",
    ),
    click.option(
        "--gap-extend",
        type=_GapCost(),
        metavar="N",
        show_default="1 for BLOSUM62, 2 for DNA",
        help="The cost of each residue in a gap.",
    ),
)


def scoring(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SCORING):
        command = option(command)
    return command
