"""Many families at once, so that small ones together fill the threads or the GPU."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TYPE_CHECKING, NamedTuple

from biowarp.compute import device_choice
from biowarp.compute.devices import require_gpu
from biowarp.compute.resources import Resources
from biowarp.compute.threads import Workers
from biowarp.errors import BiowarpError, DeviceError, MemoryLimitError
from biowarp.multiple.engine import Engine
from biowarp.multiple.family import Aligned
from biowarp.multiple.methods import Job, Plan, plan_for
from biowarp.multiple.settings import Settings
from biowarp.wording import counted

if TYPE_CHECKING:
    from biowarp.compute.cuda import Gpu
    from biowarp.compute.mpi import World

__all__ = ["Batch", "Done", "Job", "start_device_early"]

_FAMILIES_ON_A_GPU = 8
_SEARCH_CELLS_PER_SECOND = 40_000_000_000
_SECONDS_PER_SQUARED_BYTE = 5e-9
_MOST_SECONDS_PER_FAMILY = 40


class Done(NamedTuple):
    index: int
    outcome: Aligned | BiowarpError
    method: str  # empty if the family was refused before one was chosen


def start_device_early(resources: Resources, input_bytes: list[int]) -> None:
    """Open the GPU that inputs of these sizes will call for, behind reading them."""
    seconds = sum(
        min(size**2 * _SECONDS_PER_SQUARED_BYTE, _MOST_SECONDS_PER_FAMILY) for size in input_bytes
    )
    device_choice.start_gpu_if_needed(resources, int(seconds * _SEARCH_CELLS_PER_SECOND))


class Batch:
    def __init__(
        self,
        jobs: list[Job],
        settings: Settings,
        resources: Resources,
        world: "World | None" = None,
    ) -> None:
        self._resources = resources
        self._world = world if world and world.size > 1 else None
        self._plans: dict[int, Plan] = {}
        self._refused: list[Done] = []
        for index, job in enumerate(jobs):
            try:
                self._plans[index] = self._affordable(
                    plan_for(job, settings, resources.threads), job
                )
            except BiowarpError as error:
                self._refused.append(Done(index, error, ""))
        self._gpu: Gpu | None = None
        self._streams = threading.local()
        self._choose_device()
        self._memory = resources.data_bytes(with_gpu=self._gpu is not None)
        self.device = (
            self._gpu.describe() if self._gpu else f"cpu ({counted(resources.threads, 'thread')})"
        )
        """In words."""

    def __iter__(self) -> Iterator[Done]:
        """In the order that they finish. One family's failure leaves the others alone."""
        yield from self._refused
        longest_first = sorted(self._plans, key=lambda index: -self._plans[index].seconds)
        at_once = max(self._resources.threads, _FAMILIES_ON_A_GPU * bool(self._gpu))
        with Workers(self._resources.threads) as workers:
            if self._world or at_once == 1 or len(longest_first) == 1:
                alone = longest_first
            else:
                alone = []
                for done in self._side_by_side(longest_first, at_once, workers):
                    if isinstance(done.outcome, MemoryLimitError):
                        alone.append(done.index)
                    else:
                        yield done
            for index in alone:
                yield self._align(index, workers, self._memory)

    def _affordable(self, plan: Plan, job: Job) -> Plan:
        allowed = self._resources.data_bytes()
        if plan.byte_count > allowed:
            needed = plan.byte_count + self._resources.memory - allowed
            raise MemoryLimitError(
                f"aligning {counted(len(job.family), 'sequence')} by the {plan.method} method needs "
                f"{-(-needed >> 20):,} MiB, but may use only {self._resources.memory >> 20:,} MiB; "
                "allow more with --max-memory"
                + ", or use --method large"
                * (plan.method == "accurate")
            )
        return plan

    def _choose_device(self) -> None:
        def use_gpu(request: str = "cuda") -> None:
            gpu = require_gpu(self._resources.own_gpus(request)[0])
            self._gpu = gpu.with_own_pool(self._resources.max_gpu_memory)

        if self._resources.device.startswith("cuda"):
            use_gpu(self._resources.device)
        elif self._resources.device == "auto":
            cells = sum(plan.seconds for plan in self._plans.values()) * _SEARCH_CELLS_PER_SECOND
            device_choice.try_gpu_if_worthwhile(
                int(cells / self._resources.ranks), self._resources.threads, use_gpu
            )

    def _side_by_side(self, order: list[int], at_once: int, workers: Workers) -> Iterator[Done]:
        """Families start in order, whenever those in flight leave enough memory."""
        waiting, free = order[::-1], self._memory
        running: dict[Future[Done], int] = {}
        with Workers(at_once) as drivers:
            while waiting or running:
                while waiting and len(running) < at_once:
                    share = max(self._plans[waiting[-1]].byte_count, self._memory // at_once)
                    if running and share > free:
                        break
                    free -= share
                    running[drivers.submit(self._align, waiting.pop(), workers, share)] = share
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    free += running.pop(future)
                    yield future.result()

    def _align(self, index: int, workers: Workers, memory: int) -> Done:
        plan = self._plans[index]
        try:
            with self._on_device():
                outcome = plan.run(Engine(workers, memory, self._gpu, self._world))
        except BiowarpError as error:
            # A broken device fails every family, and ranks that skipped one would part ways.
            if isinstance(error, DeviceError) or self._world:
                raise
            return Done(index, type(error)(str(error)), plan.method)  # lets go of its arrays
        return Done(index, outcome, plan.method)

    @contextlib.contextmanager
    def _on_device(self) -> Iterator[None]:
        if self._gpu is None:
            yield
            return
        import cupy

        with self._gpu.active():
            if not hasattr(self._streams, "own"):
                self._streams.own = cupy.cuda.Stream(non_blocking=True)
            with self._streams.own:
                yield
