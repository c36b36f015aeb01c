"""What the work would take, for a person or a program."""

import json
import math
from dataclasses import asdict

from biowarp.inference.questions import Plan
from biowarp.wording import byte_size

_LARGEST_IN_FULL = 1e12
_UNITS = {"days": 86_400, "h": 3_600, "min": 60}


def plan_as_text(plan: Plan) -> str:
    rows = {
        "device": plan.device,
        "cases": f"{plan.cases:,}",
        "trees": "one for all cases" if plan.trees == "shared" else "one for each case",
        "order found by": plan.search,
        "entries in a tree": _entries(plan.entries),
        "largest clique": _entries(plan.largest_clique),
        "messages": f"{plan.messages:,}",
        "slices": f"{plan.slices:,}",
        "memory": byte_size(plan.memory),
        "estimated time": _duration(plan.seconds),
    }
    width = max(map(len, rows))
    return "".join(f"{name:<{width}}  {value}\n" for name, value in rows.items())


def plan_as_json(plan: Plan) -> str:
    return json.dumps(asdict(plan), default=lambda scalar: scalar.item()) + "\n"


def _entries(count: float) -> str:
    figure = f"{count:,.0f}" if count < _LARGEST_IN_FULL else f"{count:.3g}"
    return f"{figure} (2^{math.log2(max(count, 1)):.1f})"


def _duration(seconds: float) -> str:
    for unit, length in _UNITS.items():
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{max(seconds, 0.001):.2g} s"
