"""The search's entry point."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from biowarp.compute.resources import Resources
from biowarp.errors import OptionError
from biowarp.scheduling.problem import Effort, Fleet, Found, Goal, Measures, TaskGraph
from biowarp.scheduling.search.listing import heft, ranks_of
from biowarp.scheduling.search.model import FORWARD, model_of
from biowarp.scheduling.search.timetables import timetable_of

if TYPE_CHECKING:
    from biowarp.compute.mpi import World


def find_schedule(
    graph: TaskGraph,
    fleet: Fleet,
    goal: Goal,
    effort: Effort,
    resources: Resources,
    world: "World | None" = None,
    progress: Callable[[float], None] | None = None,
) -> Found:
    model = model_of(graph, fleet)
    work, speeds = float(model.runtimes.sum()), model.speeds
    path = ranks_of(model, model.runtimes / speeds.max(), 0.0, FORWARD).max()
    cheapest = float((model.prices / speeds).min())
    bounds = Measures(float(max(path, work / speeds.sum())), work * cheapest, 0.0)
    if goal.deadline is not None and goal.deadline < bounds.makespan:
        raise OptionError(
            f"the deadline of {goal.deadline:g} s is impossible: no schedule on these machines "
            f"takes less than {bounds.makespan:g} s"
        )
    best = timetable_of(model, heft(model))
    if goal.deadline is not None and goal.deadline < best.measures.makespan:
        raise OptionError(
            f"no schedule was found that meets the deadline of {goal.deadline:g} s: the shortest "
            f"takes {best.measures.makespan:g} s; allow more time or more evaluations"
        )
    return Found(best, best, bounds, 1, "evaluations", "cpu (1 thread)", [(1, best.measures)])
