"""`biowarp schedule`."""

import time
from typing import Any, get_args

import click

from biowarp.cli import options
from biowarp.cli.ranks import joined_world
from biowarp.scheduling.choices import DEFAULT_WEIGHTS, FirstPond, Objective

_EPILOG = """\b
Examples:
  biowarp schedule workflow.json machines.csv -o schedule.csv --plot schedule.svg
  biowarp schedule tasks.csv machines.csv -o schedule.csv --objective cost --deadline 6h
  biowarp schedule tasks.csv machines.csv -o schedule.csv --weights makespan=1,cost=0.5
"""


@click.command(epilog=_EPILOG)
@click.argument("workflow")
@click.argument("machines")
@options.output
@click.option("--plot", metavar="FILE", help="Draw a Gantt chart, as .svg, .png or .pdf.")
@click.option("--summary", metavar="FILE", help="Write the measures and machines' loads as JSON.")
@click.option(
    "--objective",
    type=options.choice(*get_args(Objective)),
    show_default="makespan, or mix with --weights",
    help="What to make least: the time until all is done, the cost under --deadline, or a weighted "
    "mix of both with the imbalance of the load.",
)
@click.option(
    "--deadline", metavar="TIME", help="When all must be done: seconds, or as in 90m or '1h 30m'."
)
@click.option(
    "--weights",
    metavar="W,W,W",
    show_default=DEFAULT_WEIGHTS,
    help="For mix: of makespan and cost, both as shares of HEFT's, and of imbalance.",
)
@click.option(
    "--evaluations",
    type=int,
    metavar="N",
    show_default="by the workflow's size",
    help="How many schedules to try.",
)
@click.option(
    "--time-limit", metavar="TIME", help="Search for so long instead. Such a run may not repeat."
)
@click.option("--seed", default=0, metavar="N", help="One seed gives one schedule.")
@click.option(
    "--first-pond",
    type=options.choice(*get_args(FirstPond)),
    default="seeded",
    help="Start from the schedules of HEFT and other heuristics, or from random ones.",
)
@click.option("--clamp-negative", is_flag=True, help="Read negative run times and sizes as 0.")
@options.cpu_or_cuda
@options.threads
@options.max_memory
@options.max_gpu_memory
@options.mpi
@options.quiet
@options.verbose
def schedule(
    objective: Objective | None,
    deadline: str | None,
    weights: str | None,
    evaluations: int | None,
    time_limit: str | None,
    seed: int,
    first_pond: FirstPond,
    device: str,
    threads: int | None,
    max_memory: str | None,
    max_gpu_memory: str | None,
    mpi: bool,
    quiet: bool,
    verbose: bool,
    **files: Any,
) -> None:
    """Plan which task of a workflow runs on which machine, for the least time or cost.

    WORKFLOW is WfFormat, a Pegasus DAX, or a table with the columns task, runtime and parents.
    MACHINES is a table with name, speed, bandwidth_mb_s and price_per_hour. Either may be
    compressed, and one may be -, for stdin.
    """
    started = time.perf_counter()
    with joined_world("search", mpi=mpi, quiet=quiet, verbose=verbose) as world:
        from biowarp.compute.device_choice import start_gpu_if_needed
        from biowarp.compute.resources import Resources
        from biowarp.scheduling.options import check_device, checked_effort, checked_goal

        goal = checked_goal(objective, deadline, weights)
        effort = checked_effort(seed, evaluations, time_limit, first_pond)
        resources = Resources.checked(device, threads, max_memory, max_gpu_memory)
        check_device(resources.device)
        if world:
            resources = world.share(resources, divide_threads=threads is None)
        start_gpu_if_needed(resources, 0)
        from biowarp.cli.schedule_run import ScheduleRun

        ScheduleRun(goal, effort, resources, world, quiet, started, **files).run()
