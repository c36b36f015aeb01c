"""A pool of threads for kernels that release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from types import TracebackType
from typing import Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_AHEAD_PER_THREAD = 8
_TASKS_PER_THREAD = 2


class Workers:
    """Lives for one call into the library, so that a process can fork safely between calls."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="biowarp")

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        # Ctrl-C must not wait for a long kernel.
        self._pool.shutdown(wait=kind is None, cancel_futures=True)

    def submit(self, task: Callable[..., Result], *arguments: object) -> Future[Result]:
        return self._pool.submit(task, *arguments)

    def map(
        self, task: Callable[[Item], Result], items: Iterable[Item], *, ahead: int | None = None
    ) -> Iterator[Result]:
        """Results in the items' order, with at most `ahead` of them started and not yet taken."""
        ahead = ahead or _TASKS_AHEAD_PER_THREAD * self.threads
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(self._pool.submit(task, item))
            while pending and (len(pending) >= ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def task_size(self, total: int, least: int, most: int) -> int:
        """Every task costs some Python, so they are as large as still keeps all threads busy."""
        return min(max(total // (_TASKS_PER_THREAD * self.threads), least), most)

    def run(self, task: Callable[[Item], None], items: Iterable[Item]) -> None:
        for _ in self.map(task, items):
            pass
