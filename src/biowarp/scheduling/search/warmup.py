"""Compile every kernel that scheduling can need, by running it on two tasks."""

import numpy as np

from biowarp.compute.devices import require_gpu
from biowarp.compute.threads import Workers
from biowarp.scheduling.problem import Fleet, TaskGraph
from biowarp.scheduling.search.cpu.improver import CpuImprover
from biowarp.scheduling.search.cuda import builds
from biowarp.scheduling.search.jobs import JOB
from biowarp.scheduling.search.judging import balancing, shortening
from biowarp.scheduling.search.leaps import leap
from biowarp.scheduling.search.listing import heft
from biowarp.scheduling.search.model import FORWARD, Frogs, model_of
from biowarp.scheduling.search.timetables import cheap_timetable, frog_of

CUDA_BUILDS = builds.BUILDS


def warm_up(device: str) -> None:
    """`device` is the CPU or a CUDA GPU."""
    with Workers(1) as workers:
        load_kernels(workers, on_cpu=not device.startswith("cuda"))
    if device.startswith("cuda"):
        gpu = require_gpu(device)
        with gpu.active():
            for source, definitions in CUDA_BUILDS:
                gpu.module(source, definitions)


def load_kernels(workers: Workers, *, on_cpu: bool) -> None:
    """The host's, and if `on_cpu` those of the local searches too."""
    graph = TaskGraph(np.ones(2), np.array([0, 0, 1]), np.zeros(1, np.int32), np.ones(1))
    model = model_of(graph, Fleet(np.ones(2), np.ones(2), np.ones(2)))
    frog = frog_of(heft(model), FORWARD)
    cheap_timetable(model, frog)
    frogs, nobody = Frogs(frog.orders[None], frog.machines[None]), np.zeros(0, np.int64)
    leap(frogs, frogs, nobody, nobody, nobody.reshape(0, 2))
    for rules in (shortening(0.0), balancing(2.0)) if on_cpu else ():
        CpuImprover(model, workers).improve(frogs, np.zeros(1, JOB), rules)
