"""An objective that Numba has compiled is called from compiled loops, without the GIL."""

import functools
import math
import time
from typing import Any, Self

from biowarp.compute import jit  # noqa: F401  (chooses the instruction set before Numba loads)

# isort: split
import numba
import numpy as np
from numba.core import cgutils
from numba.core.errors import NumbaError
from numba.extending import intrinsic

from biowarp.compute.arrays import Floats, Int64s
from biowarp.compute.threads import Workers
from biowarp.swarm.cpu import steps
from biowarp.swarm.cpu.machine import CpuMachine
from biowarp.swarm.layout import STEPS_IN_ROUND, Ponds
from biowarp.swarm.machine import Machine, Trials, step_through_round
from biowarp.swarm.objectives import Objective

_SHORTEST_TASK = 5e-4  # seconds that are worth waking a thread for
_LONGEST_TASK = 0.2  # Ctrl-C waits for a task


def _without_owner(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, numba.types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    if isinstance(kind, numba.types.BaseTuple):
        for place, item_kind in enumerate(kind):
            item = _without_owner(context, builder, item_kind, builder.extract_value(value, place))
            value = builder.insert_value(value, item, place)
    else:
        context.nrt.incref(builder, kind, value)
    return value


def _borrow(_: Any, kind: Any) -> Any:
    return kind(kind), lambda context, builder, _, given: _without_owner(
        context, builder, kind, given[0]
    )


_borrowed = intrinsic(_borrow)
"""The same arrays with no reference count, over which threads would fight at every call."""


def _call_kernel(_: Any, address: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        kind = context.call_conv.get_function_type(numba.int64, arguments.types)
        function = builder.inttoptr(given[0], kind.as_pointer())
        status, result = context.call_conv.call_function(
            builder, function, numba.int64, arguments.types, cgutils.unpack_tuple(builder, given[1])
        )
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return result

    return numba.int64(address, arguments), generate


_call = intrinsic(_call_kernel)
"""A kernel that returns an int. Called by name, it would be compiled again for every objective."""


def _address_of(kernel: Any, *arguments: object) -> int:
    signature = tuple(map(numba.typeof, arguments))
    kernel.compile(signature)
    compiled = kernel.overloads[signature]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@functools.lru_cache(maxsize=16)
def _loops_over(func: Any, takes_problem: bool) -> tuple[Any, Any]:
    """One over some points, and one over all the steps of a round."""

    def of_one(points: Floats, problems: Int64s, values: Floats, args: tuple[Any, ...]) -> None:
        rows, shared = _borrowed(points), _borrowed(args)
        for row in range(len(values)):
            values[row] = func(rows[row], *shared)

    def of_many(points: Floats, problems: Int64s, values: Floats, args: tuple[Any, ...]) -> None:
        rows, shared = _borrowed(points), _borrowed(args)
        for row in range(len(values)):
            values[row] = func(rows[row], problems[row], *shared)

    evaluate = numba.njit(nogil=True)(of_many if takes_problem else of_one)

    def run_round(
        kernels: tuple[int, int],
        state: Ponds,
        run: tuple[int, int],
        buffers: tuple[Floats, Int64s, Floats],
        args: tuple[Any, ...],
    ) -> None:
        (propose, learn), (first, stop), (points, problems, values) = kernels, run, buffers
        while True:
            count = _call(propose, (state, first, stop, points, problems))
            if not count:
                return
            evaluate(points, problems, values[:count], args)
            _call(learn, (state, first, stop, values))

    return evaluate, numba.njit(nogil=True)(run_round)


def _read_only(argument: Any) -> Any:
    """TypeError for what could keep a point, whose memory is only lent, or has a state."""
    if type(argument) is tuple:
        return tuple(map(_read_only, argument))
    if isinstance(argument, tuple):
        return type(argument)(*map(_read_only, argument))
    if isinstance(argument, np.ndarray):
        argument = argument.view()
        argument.flags.writeable = False
    elif not isinstance(argument, int | float | complex | str | np.number | np.bool_ | None):
        raise TypeError
    return argument


class CompiledRounds:
    """Threads take whole memeplexes; but if the objective is slow, they share each step's points.

    The result is the same either way, so the clock may choose.
    """

    def __init__(self, objective: Objective, machine: Machine, workers: Workers) -> None:
        self._evaluate, self._run_round = _loops_over(objective.func, objective.takes_problem)
        self._machine, self._workers = machine, workers
        self._args, self._threads = _read_only(objective.args), workers.threads
        no_points = np.empty((0, 1)), np.empty(0, np.int64), np.empty(0)
        try:
            self._evaluate(*no_points, self._args)
        except NumbaError:  # it may write to its arguments, so threads must not share them
            self._args, self._threads = objective.args, 1
            self._evaluate(*no_points, self._args)
        self._seconds_each, self._seconds_in_step = 0.0, math.inf
        self._kernels: tuple[int, int] | None = None

    @classmethod
    def if_possible(cls, objective: Objective, machine: Machine, workers: Workers) -> Self | None:
        """Any other is called from Python, which also shows why one does not compile."""
        if not numba.extending.is_jitted(objective.func):
            return None
        if objective.func.targetoptions.get("parallel"):  # Numba may abort if threads share it
            return None
        try:
            return cls(objective, machine, workers)
        except (NumbaError, TypeError, NotImplementedError):
            return None

    def __call__(self) -> None:
        machine = self._machine
        if isinstance(machine, CpuMachine) and self._suits_whole_rounds(len(machine.runs)):
            machine.over_runs(functools.partial(self._whole_round, machine))
        else:
            step_through_round(machine, self._shared)

    def _suits_whole_rounds(self, runs: int) -> bool:
        if runs > 1 and self._threads < self._workers.threads:
            return False
        fills_threads = runs >= self._threads
        limit = _LONGEST_TASK / STEPS_IN_ROUND if fills_threads else 2 * _SHORTEST_TASK
        return self._seconds_in_step / runs < limit

    def _whole_round(self, machine: CpuMachine, run: range) -> None:
        state, (points, problems, values) = machine.state, machine.buffers()
        self._kernels = self._kernels or (
            _address_of(steps.propose, state, 0, 0, points, problems),
            _address_of(steps.learn, state, 0, 0, values),
        )
        self._run_round(
            self._kernels, state, (run.start, run.stop), (points, problems, values), self._args
        )

    def _shared(self, trials: Trials) -> Floats:
        count, first = len(trials.points), []
        if not self._seconds_each:
            first = [self._timed(Trials(*(each[:1] for each in trials)))]
            trials = Trials(*(each[1:] for each in trials))
        seconds = count * self._seconds_each
        tasks = max(min(seconds // _SHORTEST_TASK, 2 * self._threads), seconds // _LONGEST_TASK, 1)
        parts = [each for each in trials.in_parts(min(int(tasks), count)) if len(each.points)]
        is_shared = len(parts) > 1 and self._threads > 1
        values = self._workers.map(self._timed, parts) if is_shared else map(self._timed, parts)
        joined = np.concatenate([*first, *values])
        self._seconds_in_step = count * self._seconds_each
        return joined

    def _timed(self, trials: Trials) -> Floats:
        values, started = np.empty(len(trials.points)), time.perf_counter()
        self._evaluate(*trials, values, self._args)
        self._seconds_each = (time.perf_counter() - started) / len(values)
        return values
