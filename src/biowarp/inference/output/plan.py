"""What the work would take, for a person or a program."""

import json
import math
from dataclasses import asdict

from biowarp.inference.questions import Plan
from biowarp.wording import byte_size, duration

_LARGEST_IN_FULL = 1e12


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
        "estimated time": duration(plan.seconds),
    }
    width = max(map(len, rows))
    return "".join(f"{name:<{width}}  {value}\n" for name, value in rows.items())


def plan_as_json(plan: Plan) -> str:
    return json.dumps(asdict(plan), default=lambda scalar: scalar.item()) + "\n"


def _entries(count: float) -> str:
    figure = f"{count:,.0f}" if count < _LARGEST_IN_FULL else f"{count:.3g}"
    return f"{figure} (2^{math.log2(max(count, 1)):.1f})"
