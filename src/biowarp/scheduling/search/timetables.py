"""Timetables and their measures, in the exact arithmetic of the timing model."""

import numpy as np

from biowarp.scheduling.problem import Measures, Timetable
from biowarp.scheduling.search.listing import Placed
from biowarp.scheduling.search.model import Model


def timetable_of(model: Model, placed: Placed) -> Timetable:
    machines, starts, ends = placed
    first, last = np.full(model.machines, np.inf), np.zeros(model.machines)
    np.minimum.at(first, machines, starts)
    np.maximum.at(last, machines, ends)
    cost = float((np.maximum(last - first, 0) * model.prices).sum())
    busy = np.bincount(machines, model.runtimes, model.machines) / model.speeds
    imbalance = float(np.ptp(busy) / busy.mean()) if busy.any() else 0.0
    return Timetable(machines, starts, ends, Measures(float(ends.max()), cost, imbalance))
