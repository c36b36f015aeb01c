"""`minimize` and `minimize_many`."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from biowarp.compute.devices import checked_device
from biowarp.compute.resources import Resources, Size
from biowarp.compute.threads import Workers
from biowarp.errors import OptionError, checked_count
from biowarp.swarm.machine import step_through_round
from biowarp.swarm.objectives import Objective, Vectorized, checked_objective
from biowarp.swarm.processes import Map, checked_workers, evaluation_by
from biowarp.swarm.result import OptimizeResult, OptimizeResults
from biowarp.swarm.search import Search, with_values
from biowarp.swarm.settings import (
    FirstPond,
    Method,
    SearchOptions,
    Seed,
    checked_settings,
)
from biowarp.swarm.space import checked_space

_MOST_PROBLEMS = 1 << 24


class CallOptions(SearchOptions, total=False):
    """The keywords of `minimize`, but for `args`."""

    x0: ArrayLike | None
    integrality: ArrayLike | None
    callback: Callable[..., object] | None
    vectorized: Vectorized
    workers: int | Map
    device: str
    threads: int | None
    max_memory: Size | None
    max_gpu_memory: Size | None


def minimize(
    func: Callable[..., Any] | str,
    bounds: Any,
    args: tuple[Any, ...] = (),
    *,
    x0: ArrayLike | None = None,
    integrality: ArrayLike | None = None,
    method: Method = "improved",
    seed: Seed = 0,
    max_evaluations: int | None = None,
    restarts: int | None = None,
    target: float | None = None,
    tol: float = 1e-13,
    atol: float = 0.0,
    frogs: int | None = None,
    memeplexes: int | None = None,
    first_pond: FirstPond | None = None,
    callback: Callable[..., object] | None = None,
    vectorized: Vectorized = False,
    workers: int | Map = 1,
    device: str = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    max_gpu_memory: Size | None = None,
) -> OptimizeResult:
    """Search for the least value of a function within bounds, by shuffled frog leaping.

    Args:
        func: `func(x, *args)` gives a number; NaN ranks worst. It may be a Numba function, or CUDA
            C source that defines `__device__ double objective(const double *x, ...)`.
        bounds: A finite (lower, upper) pair for each variable, or SciPy's `Bounds`. Equal bounds
            fix a variable.
        args: Further arguments for `func`.
        x0: A first guess. It is the first point evaluated.
        integrality: For each variable, whether it is an integer.
        method: "classic" is Eusuff and Lansey's algorithm, which is far weaker.
        seed: One seed gives one result on one kind of device. None draws a seed.
        max_evaluations: Never exceeded. By default 2,000 for each free variable, and more for a
            large pond.
        restarts: Stop after this many. By default they go on until the evaluations are used.
        target: Stop at this value or a lower one.
        tol: Frogs have converged when their values differ by this share or less,
        atol: or by this much more.
        frogs: A fixed size for the pond. By default it starts small and grows.
        memeplexes: How many parts the pond has. By default each has up to 256 frogs.
        first_pond: "seeded" or "random"; the latter is the classic method's default.
        callback: Called after each round with the best point, or with the result so far if its
            parameter is named `intermediate_result`. True or StopIteration ends the search.
        vectorized: `func` takes x with a column for each point, and returns a value for each. With
            True, x is an array of the device; "numpy" and "cupy" ask for that kind.
        workers: How many processes evaluate `func`, -1 for all cores, or a function like `map`.
        device: "auto" is where the objective runs; or "cpu", "cuda" or "cuda:N".
        threads: For a Numba function and for large ponds. By default all that are granted.

    >>> result = minimize(lambda x: (x[0] - 1) ** 2 + abs(x[1]), [(-5, 5), (2, 3)])
    >>> result.x.round(5).tolist(), result.success
    ([1.0, 2.0], True)
    """
    return _minimize(
        func,
        bounds,
        None,
        args,
        x0=x0,
        integrality=integrality,
        method=method,
        seed=seed,
        max_evaluations=max_evaluations,
        restarts=restarts,
        target=target,
        tol=tol,
        atol=atol,
        frogs=frogs,
        memeplexes=memeplexes,
        first_pond=first_pond,
        callback=callback,
        vectorized=vectorized,
        workers=workers,
        device=device,
        threads=threads,
        max_memory=max_memory,
        max_gpu_memory=max_gpu_memory,
    )[0]


def minimize_many(
    func: Callable[..., Any] | str,
    bounds: Any,
    problems: int,
    args: tuple[Any, ...] = (),
    **options: Unpack[CallOptions],
) -> OptimizeResults:
    """Solve many independent problems at once. The options are those of `minimize`.

    The objective is `func(x, problem, *args)`, where `problem` counts from 0; a vectorised one gets
    an array of them, one for each column. `bounds` and `x0` may have a first axis for the problems.
    Each problem has its own pond, random numbers and `max_evaluations`.

    >>> results = minimize_many(lambda x, problem: (x[0] - problem) ** 2, [(-5, 5)], 3)
    >>> abs(results.x.round(5)).tolist()
    [[0.0], [1.0], [2.0]]
    """
    return _minimize(
        func, bounds, checked_count("problems", problems, 1, _MOST_PROBLEMS), args, **options
    )


def _minimize(
    func: Callable[..., Any] | str,
    bounds: Any,
    problems: int | None,
    args: tuple[Any, ...],
    *,
    x0: ArrayLike | None = None,
    integrality: ArrayLike | None = None,
    callback: Callable[..., object] | None = None,
    vectorized: Vectorized = False,
    workers: int | Map = 1,
    device: str = "auto",
    threads: int | None = None,
    max_memory: Size | None = None,
    max_gpu_memory: Size | None = None,
    **options: Unpack[SearchOptions],
) -> OptimizeResults:
    objective, device = checked_objective(
        func, args, vectorized, checked_device(device), takes_problem=problems is not None
    )
    space, settings = checked_space(bounds, x0, integrality, problems), checked_settings(**options)
    resources = Resources.checked(device, threads, max_memory, max_gpu_memory)
    workers = checked_workers(workers, objective)
    asks_to_stop = _asking(callback, is_single=problems is None)
    with Workers(resources.threads) as pool:
        search = Search.begun(space, settings, resources, pool)
        with _rounds(search.machine, objective, workers, pool) as run_round:
            while not search.is_over:
                run_round()
                search.end_round()
                if asks_to_stop(search):
                    return with_values(search.results(was_stopped=True))
        return with_values(search.results())


def _asking(callback: Callable[..., object] | None, *, is_single: bool) -> Callable[[Search], bool]:
    if callback is None:
        return lambda _: False
    if not callable(callback):
        raise OptionError(f"callback must be a function, not {callback!r}")
    try:
        signature = inspect.signature(callback)
        takes_result = set(signature.parameters) == {"intermediate_result"}
        if not takes_result:
            signature.bind(None)
    except ValueError:  # some built-in functions have no signature
        takes_result = False
    except TypeError:
        raise OptionError("callback must take one argument: x, or intermediate_result") from None

    def asks_to_stop(search: Search) -> bool:
        result = search.results()[0] if is_single else search.results()
        try:
            answer = callback(intermediate_result=result) if takes_result else callback(result.x)
        except StopIteration:
            return True
        return answer is True or answer is np.True_

    return asks_to_stop


@contextlib.contextmanager
def _rounds(
    machine: Any, objective: Objective, workers: int | Map, pool: Workers
) -> Iterator[Callable[[], object]]:
    """The fastest way to run a round of this objective on this machine."""
    if objective.kind == "source":
        yield machine.round_with_source(objective)
    elif objective.kind == "cupy":
        yield machine.round_with_arrays(objective)
    elif objective.kind == "numpy":
        yield partial(step_through_round, machine, objective.of_columns)
    elif workers != 1:
        with evaluation_by(workers, objective) as evaluate:
            yield partial(step_through_round, machine, evaluate)
    else:
        from biowarp.swarm.cpu.compiled import CompiledRounds

        compiled = CompiledRounds.if_possible(objective, machine, pool)
        yield compiled or partial(step_through_round, machine, objective.of_points)
