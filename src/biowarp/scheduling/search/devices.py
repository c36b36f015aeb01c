"""Which device improves the frogs, and how large a pond the memory allows."""

import math

from biowarp.compute import device_choice
from biowarp.compute.devices import require_gpu
from biowarp.compute.limits import program_bytes
from biowarp.compute.resources import Resources
from biowarp.compute.threads import Workers
from biowarp.errors import MemoryLimitError
from biowarp.scheduling.search import plan
from biowarp.scheduling.search.budget import Allowance
from biowarp.scheduling.search.cpu.improver import CpuImprover
from biowarp.scheduling.search.jobs import Improver, Rules
from biowarp.scheduling.search.model import Model
from biowarp.wording import byte_size

# Devices are chosen by the cells of a search. At this rate a GPU is used if it saves 2 s.
_SEARCH_CELLS_PER_SECOND = 3e10


class Device:
    """Ranks may differ in theirs, since all devices give the same results."""

    def __init__(self, model: Model, resources: Resources, workers: Workers) -> None:
        self._model, self._resources = model, resources
        self.improver: Improver = CpuImprover(model, workers)
        if resources.device.startswith("cuda"):
            self._use_gpu(resources.device)
        self._refuse_unless_fits(plan.ISLAND, "")

    def choose(self, method: plan.Method, evaluations: float, seconds: float) -> None:
        """For "auto". A GPU is no faster than the CPU unless the pond is large."""
        if self._resources.device != "auto":
            return
        work, threads = plan.work_of(self._model), self._resources.threads
        evaluations = min(evaluations, seconds * method.gpu_rate / work)
        frogs, ranks = method.frogs(self._model, evaluations), self._resources.ranks
        on_cpu = min(threads, frogs / ranks) * method.thread_rate
        on_gpu = min(method.gpu_rate, frogs / ranks * method.gpu_frog_rate)
        saved = min(evaluations * work / ranks * (1 / on_cpu - 1 / on_gpu), seconds - 2)
        cells = int(saved * threads * _SEARCH_CELLS_PER_SECOND)
        device_choice.try_gpu_if_worthwhile(cells, threads, self._use_gpu)

    def rate(self, rules: Rules) -> float:
        """A guess at the evaluations a second."""
        method = plan.method_for(rules)
        on_cpu = self._resources.threads * method.thread_rate
        return (method.gpu_rate if self.improver.on_gpu else on_cpu) / plan.work_of(self._model)

    def frogs(self, rules: Rules, evaluations: float, allowance: Allowance) -> int:
        """Under a time limit the pond shrinks to fit. Otherwise that would change the result."""
        frogs = plan.method_for(rules).frogs(self._model, evaluations)
        if allowance.evaluations < math.inf:
            self._refuse_unless_fits(frogs, " or make fewer evaluations")
        while frogs > plan.ISLAND and self._missing_bytes(frogs) > 0:
            frogs -= plan.ISLAND
        return int(allowance.of_all_ranks(frogs).min())

    def _use_gpu(self, request: str = "cuda") -> None:
        name, limit = self._resources.own_gpus(request)[0], self._resources.max_gpu_memory
        gpu = require_gpu(name)
        from biowarp.scheduling.search.cuda.improver import CudaImprover

        if (users := self._resources.gpus_in_use(request).count(name)) > 1:
            with gpu.active():
                share = gpu.free_memory() // users
            limit = min(limit or share, share)
        self.improver = CudaImprover(self._model, gpu.with_own_pool(limit))

    def _missing_bytes(self, frogs: int) -> int:
        needed = plan.host_bytes(self._model, frogs, self._resources.threads)
        return needed - self._resources.data_bytes(with_gpu=self.improver.on_gpu)

    def _refuse_unless_fits(self, frogs: int, other_remedy: str) -> None:
        if self._missing_bytes(frogs) > 0:
            needed = plan.host_bytes(self._model, frogs, self._resources.threads)
            needed += program_bytes(with_gpu=self.improver.on_gpu)
            raise MemoryLimitError(
                f"a pond of {frogs:,} schedules needs {byte_size(needed)} of memory, but only "
                f"{byte_size(self._resources.memory)} may be used; allow more{other_remedy}"
            )
