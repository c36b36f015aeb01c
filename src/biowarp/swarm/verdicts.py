"""Whether each problem's search has succeeded, and why it ended."""

import math

import numpy as np

from biowarp.compute.arrays import Flags
from biowarp.swarm.layout import AT_TARGET, OUT_OF_BUDGET, OUT_OF_RESTARTS, UNENDED, Records


def verdicts(
    ponds: Records, has_value: Flags, is_a_point: Flags, target: float, was_stopped: bool
) -> tuple[Flags, list[str]]:
    ending, has_target = ponds["ending"], bool(target > -math.inf)
    is_flat = (ponds["worst"] == ponds["best"]) & (ponds["used"] > 1)
    has_converged = (ponds["settled"] != 0) & ~is_flat
    # The first case that holds decides.
    cases = [
        ((ending == UNENDED) & was_stopped, False, "The callback stopped the search."),
        (ending == UNENDED, has_converged & (not has_target), "The search has not ended."),
        (~has_value, False, "The objective returned no finite value."),
        (ending == AT_TARGET, True, "The target was reached."),
        (is_a_point, not has_target, "The bounds fix every variable."),
        (is_flat, False, "The objective had the same value at every point."),
    ]
    for code, what in (OUT_OF_BUDGET, "evaluations"), (OUT_OF_RESTARTS, "restarts"):
        has_ended, opening = ending == code, f"All {what} were used"
        converged = "the frogs converged on the best point found."
        cases += [
            (has_ended & has_target, False, f"{opening} before the target was reached."),
            (has_ended & has_converged, True, f"{opening}, and {converged}"),
            (has_ended, False, f"{opening} before {converged}"),
        ]
    conditions, successes, messages = zip(*cases, strict=True)
    chosen = np.argmax(conditions, axis=0).tolist()
    return np.select(conditions, successes, False), [messages[case] for case in chosen]
