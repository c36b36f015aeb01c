"""A workflow as it was read, and the checks and the numbering that all its formats share."""

import math
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np

from biowarp.compute.arrays import offsets_of
from biowarp.errors import BiowarpWarning, InputError
from biowarp.scheduling.problem import TaskGraph
from biowarp.wording import counted, listed

_LARGEST = {"run time": 1e12, "size": 1e21}  # far beyond real ones, and no sum of them overflows
_LONGEST_CYCLE_SHOWN = 20
_MOST_COMPARED = 20_000
_UNWRITABLE = re.compile("[\0\r\ud800-\udfff]")
# A sample in brackets, or everything from the first later word that holds a digit.
_INSTANCE = re.compile(r"(?<=\S) ?[(\[].*|(?<=.)[ _.:-][^\W\d_]*+\d.*", re.S)


@dataclass(frozen=True, eq=False)
class Workflow:
    label: str
    """What messages call it."""
    tasks: tuple[str, ...]
    """The identifiers, in the graph's order."""
    kinds: tuple[str, ...]
    """The step that each task is an instance of."""
    graph: TaskGraph


@dataclass(slots=True)
class Task:
    identifier: str
    where: str
    runtime: float
    kind: str = ""
    reads: Collection[str] = ()
    writes: Mapping[str, float | None] = field(default_factory=dict)
    """Each file's bytes, if they are known."""


class Draft:
    """Collects what a file states, in the file's order."""

    def __init__(self, label: str, *, clamp_negative: bool) -> None:
        self.label = label
        self._clamp_negative = clamp_negative
        self._clamped = dict.fromkeys(_LARGEST, 0)
        self._tasks: list[Task] = []
        self._numbers: dict[str, int] = {}
        self._edges: dict[tuple[int, int], float] = {}

    @property
    def identifiers(self) -> Collection[str]:
        return self._numbers

    def amount(self, value: float, quantity: str, owner: str, where: str) -> float:
        """The checked "run time" or "size" of a task or a file."""
        if 0 <= value <= _LARGEST[quantity]:
            return value + 0.0  # never -0.0
        stated = f"{where}: the {quantity} of {owner!r} is {value:g}"
        if not math.isfinite(value):
            raise InputError(f"{stated}; it must be a finite number")
        if value > 0:
            raise InputError(f"{stated}, which is impossibly large; check its unit")
        if not self._clamp_negative:
            raise InputError(
                f"{stated}; correct it, or have negative values read as 0 with --clamp-negative "
                "(in Python, clamp_negative=True)"
            )
        self._clamped[quantity] += 1
        return 0.0

    def add_task(self, task: Task) -> None:
        check_name(task.identifier, "task", task.where)
        if task.identifier in self._numbers:
            first = self._tasks[self._numbers[task.identifier]].where
            raise InputError(
                f"{task.where}: the task {task.identifier!r} is repeated (first at "
                f"{first.removeprefix(self.label + ', ')}); give each task its own identifier"
            )
        self._numbers[task.identifier] = len(self._tasks)
        self._tasks.append(task)

    def add_edge(self, parent: str, child: str, where: str, size: float = 0.0) -> None:
        """After all tasks. `size` comes on top of the files. A repeat changes nothing."""
        if parent not in self._numbers:
            raise self._unknown(parent, f"{where}: {child!r} has the parent")
        if child not in self._numbers:
            raise self._unknown(child, f"{where}: {parent!r} has the child")
        self._edges.setdefault((self._numbers[parent], self._numbers[child]), size)

    def finish(self) -> Workflow:
        if not self._tasks:
            raise InputError(f"{self.label}: the workflow has no tasks")
        parents: list[dict[int, float]] = [{} for _ in self._tasks]
        children: list[list[int]] = [[] for _ in self._tasks]
        for (parent, child), size in self._edges.items():
            parents[child][parent] = size
            children[parent].append(child)
        order = self._parents_first(parents, children)
        self._add_files(parents)
        if clamped := [counted(n, f"negative {what}") for what, n in self._clamped.items() if n]:
            self._warn(f"read {' and '.join(clamped)} as 0")
        tasks = [self._tasks[task] for task in order]
        edges = [parents[task] for task in order]
        renumbered = np.argsort(order).astype(np.int32)
        graph = TaskGraph(
            np.array([task.runtime for task in tasks], np.float64),
            offsets_of(np.array([len(each) for each in edges])),
            renumbered[[parent for each in edges for parent in each]],
            np.array([size for each in edges for size in each.values()], np.float64),
        )
        kinds = tuple(task.kind or kind_of(task.identifier) for task in tasks)
        return Workflow(self.label, tuple(task.identifier for task in tasks), kinds, graph)

    def _unknown(self, name: str, mention: str) -> InputError:
        close = get_close_matches(name[:200], list(self._numbers)[:_MOST_COMPARED], 1, 0.8)
        remedy = f"did you mean {close[0]!r}?" if close else "add that task, or correct the name"
        return InputError(f"{mention} {name!r}, which is no task of the workflow; {remedy}")

    def _parents_first(
        self, parents: Sequence[Collection[int]], children: list[list[int]]
    ) -> list[int]:
        """Breadth first, in the order of the file. HEFT breaks its ties by this order."""
        waiting = [len(each) for each in parents]
        order = [task for task, count in enumerate(waiting) if not count]
        for task in order:  # which grows meanwhile
            for child in children[task]:
                waiting[child] -= 1
                if not waiting[child]:
                    order.append(child)
        if len(order) < len(waiting):
            raise self._cycle(parents, lambda task: waiting[task] > 0)
        return order

    def _cycle(
        self, parents: Sequence[Collection[int]], is_stuck: Callable[[int], bool]
    ) -> InputError:
        """Each stuck task has a stuck parent, so walking upwards must come round."""
        steps: dict[int, int] = {}
        task = next(filter(is_stuck, range(len(parents))))
        while task not in steps:
            steps[task] = len(steps)
            task = next(filter(is_stuck, parents[task]))
        cycle = [task, *reversed(list(steps)[steps[task] :])]
        names = [self._tasks[each].identifier for each in cycle]
        if (hidden := len(names) - _LONGEST_CYCLE_SHOWN) > 1:
            names[_LONGEST_CYCLE_SHOWN - 1 : -1] = [f"({hidden:,} more)"]
        return InputError(
            f"{self._tasks[task].where}: the dependencies form a cycle, {' -> '.join(names)}, "
            "in which each task waits for the one before it; remove one of them"
        )

    def _add_files(self, parents: list[dict[int, float]]) -> None:
        """An edge carries the files that its parent writes and its child reads."""
        writers: dict[str, dict[int, float | None]] = {}
        for number, task in enumerate(self._tasks):
            for file, size in task.writes.items():
                writers.setdefault(file, {})[number] = size
        unsized: set[str] = set()
        for task, edges in zip(self._tasks, parents, strict=True):
            carried: dict[int, list[float]] = {}
            for file in task.reads:
                sizes = writers.get(file, {})
                for parent in _in_both(sizes, edges):
                    if sizes[parent] is None:
                        unsized.add(file)
                    carried.setdefault(parent, []).append(sizes[parent] or 0.0)
            for parent, each in carried.items():
                edges[parent] += math.fsum(each)
        if unsized:
            self._warn(
                f"no size is given for {counted(len(unsized), 'file')} passed between tasks "
                f"({listed(sorted(unsized))}), so that takes no time"
            )

    def _warn(self, message: str) -> None:
        warnings.warn(f"{self.label}: {message}", BiowarpWarning, stacklevel=2)


def check_name(name: str, thing: str, where: str) -> None:
    """A schedule must be able to give it back as it is."""
    if not name.strip():
        raise InputError(f"{where}: this {thing} has no name; give it one")
    if _UNWRITABLE.search(name):
        raise InputError(f"{where}: the name {name!r} holds a character that is not text")


def kind_of(name: str) -> str:
    """A guess from the name: align_3, align_s3_L001, align3 and align (liver) are all "align"."""
    return _INSTANCE.sub("", name).rstrip("0123456789") or "task"


def _in_both(one: Collection[int], other: Collection[int]) -> Iterable[int]:
    """In the time of the smaller, as a task may have thousands of parents or a file of writers."""
    fewer, more = (one, other) if len(one) < len(other) else (other, one)
    return filter(more.__contains__, fewer)
