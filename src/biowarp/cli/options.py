"""Options that mean the same in every command."""

import click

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
    metavar="auto|cpu|cuda|cuda:N",
    help="Where to compute. auto takes a GPU if the work is large enough to repay starting it.",
)
threads = click.option(
    "-t",
    "--threads",
    type=int,
    metavar="N",
    show_default="all granted cores",
    help="CPU threads.",
)
quiet = click.option("-q", "--quiet", is_flag=True, help="Say nothing but warnings and errors.")
verbose = click.option("-v", "--verbose", is_flag=True, help="Say what each stage does, and when.")
