"""Ask and tell, for objectives that run elsewhere."""

from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from biowarp.compute.arrays import Floats
from biowarp.compute.resources import Resources
from biowarp.compute.threads import Workers
from biowarp.errors import InputError, OptionError
from biowarp.files.input import FilePath
from biowarp.swarm import saving
from biowarp.swarm.layout import Ponds
from biowarp.swarm.machine import machine_for
from biowarp.swarm.objectives import real_numbers
from biowarp.swarm.ponds import shapes_of
from biowarp.swarm.result import OptimizeResult
from biowarp.swarm.search import Search, with_values
from biowarp.swarm.settings import SearchOptions, checked_settings
from biowarp.swarm.space import checked_space


class Optimizer:
    """The search of `minimize`, with its options, while the caller evaluates the points.

    >>> optimizer = Optimizer([(-5, 5)], max_evaluations=500)
    >>> while not optimizer.done:
    ...     optimizer.tell([(x[0] - 2) ** 2 for x in optimizer.ask()])
    >>> optimizer.result().x.round(5).tolist()
    [2.0]
    """

    def __init__(
        self,
        bounds: Any,
        *,
        x0: ArrayLike | None = None,
        integrality: ArrayLike | None = None,
        device: str = "auto",
        **options: Unpack[SearchOptions],
    ) -> None:
        space, settings = checked_space(bounds, x0, integrality, None), checked_settings(**options)
        self._search = Search.begun(space, settings, Resources.checked(device), Workers(1))
        self._points: Floats = self._search.machine.propose().points
        self._has_asked = False

    @property
    def done(self) -> bool:
        """The evaluations or the restarts are used up, or the target is reached."""
        return self._search.is_over

    def ask(self) -> Floats:
        """The points to evaluate, one in each row: the same until `tell`, and none when done."""
        self._has_asked = True
        return self._points.copy()

    def tell(self, values: ArrayLike) -> None:
        """The values of those points, in their order. Give NaN for one that failed."""
        if self.done:
            raise OptionError("the search is done, so it takes no more values")
        if not self._has_asked:
            raise OptionError("no points are waiting for values; call ask before each tell")
        numbers = real_numbers(values, "tell takes")
        if numbers.shape != (len(self._points),):
            raise InputError(
                f"tell takes one value for each of the {len(self._points):,} points that ask gave, "
                f"not the shape {numbers.shape}"
            )
        for row in np.flatnonzero(numbers == -np.inf)[:1]:
            raise InputError(f"value {row} is -inf; give NaN or inf for a point that failed")
        machine = self._search.machine
        machine.learn(numbers)
        self._points, self._has_asked = machine.propose().points, False
        while not len(self._points) and not self.done:
            self._search.end_round()
            self._points = machine.propose().points

    def result(self) -> OptimizeResult:
        """The best of all values told so far, or NaN while none was finite."""
        results = self._search.results(within_round=True)
        return (with_values(results) if self.done else results)[0]

    def save(self, path: FilePath) -> None:
        """At any time, between `ask` and `tell` too. The file is complete or absent."""
        saving.write(path, self._saved())

    @classmethod
    def load(cls, path: FilePath, *, device: str = "auto") -> Self:
        """Go on from a saved state, on any device."""
        return cls._resumed(saving.read(path), device)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._resumed, (self._saved(), "auto")

    def _saved(self) -> saving.Saved:
        arrays = {name: self._search.machine.fetch(name) for name in Ponds._fields}
        return saving.Saved(arrays, self._search.history, self._points, self._has_asked)

    @classmethod
    def _resumed(cls, saved: saving.Saved, device: str) -> Self:
        shapes = shapes_of(saved.arrays)
        machine = machine_for(Resources.checked(device), Workers(1), saved.arrays, shapes)
        optimizer = cls.__new__(cls)
        optimizer._search = Search(machine, saved.history)
        optimizer._points, optimizer._has_asked = saved.points, saved.has_asked
        return optimizer
