"""COCO's bbob functions (the coco-experiment package), and the share of their targets reached."""

import cocoex
import numpy as np

FUNCTIONS = range(1, 25)
TARGETS = np.logspace(2, -8, 51)


class Counted:
    """A function's distance from its optimum. Only the evaluations within the budget count."""

    def __init__(self, function, dimension, instance, budget):
        self._function = cocoex.BareProblem("bbob", function, dimension, instance)
        self.optimum, self.bounds = self._function.best_value(), [(-5, 5)] * dimension
        self.budget, self.used, self.best = budget, 0, np.inf
        self.reached_after = np.full(len(TARGETS), np.inf)

    def __call__(self, rows):
        values = np.asarray(self._function(np.ascontiguousarray(rows)))
        self.best = min([self.best, *(values[: max(self.budget - self.used, 0)] - self.optimum)])
        self.used += len(values)
        np.minimum(self.reached_after, self.used, self.reached_after, where=self.best <= TARGETS)
        return values

    @property
    def is_over(self):
        return self.used >= self.budget or self.best <= TARGETS[-1]


def share_reached(distances):
    """In per cent."""
    return 100 * (np.asarray(distances)[..., None] <= TARGETS).mean(axis=-1)
