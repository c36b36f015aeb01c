"""Evidence that is given beside the cases, and holds in all of them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.errors import InputError
from biowarp.inference.evidence.batch import Batch, state_type
from biowarp.inference.evidence.spelling import Names, text_of
from biowarp.inference.model import Model
from biowarp.inference.questions import UNOBSERVED
from biowarp.wording import counted, listed


def observations(pairs: Iterable[tuple[Any, Any]], model: Model) -> list[tuple[int, int]]:
    """Each variable with its state. A missing value is no observation."""
    found = []
    for name, value in pairs:
        variable = model.variable_index(str(name))
        if text_of(value):
            found.append((variable, _state(model, variable, value)))
    return found


def with_states(batch: Batch, observed: Iterable[tuple[int, int]], model: Model) -> Batch:
    states, given = dict(batch.states), dict[int, int]()
    for variable, state in observed:
        name = model.variables[variable]
        names = model.states[name]
        if (earlier := given.setdefault(variable, state)) != state:
            raise InputError(
                f"the evidence has {name!r} as both {names[earlier]!r} and {names[state]!r}; "
                "remove one"
            )
        if (own := states.get(variable)) is not None:
            for case in np.flatnonzero((own != UNOBSERVED) & (own != state)).tolist():
                raise InputError(
                    f"{batch.where(case)}: {name!r} is {names[own[case]]!r}, but the evidence for "
                    f"all cases says {names[state]!r}; remove one of them"
                )
        states[variable] = np.broadcast_to(np.array(state, state_type(len(names))), batch.count)
    return replace(batch, states=states)


def with_likelihoods(batch: Batch, given: Iterable[tuple[Any, Any]], model: Model) -> Batch:
    likelihoods = dict(batch.likelihoods)
    for name, weights in given:
        variable = model.variable_index(str(name))
        if variable in likelihoods:
            raise InputError(f"{name!r} is given likelihoods twice; remove or multiply them")
        likelihoods[variable] = _rows(model, variable, weights, batch.count)
    return replace(batch, likelihoods=likelihoods)


def _state(model: Model, variable: int, value: object) -> int:
    if not isinstance(value, str):
        state = Names(model.states[model.variables[variable]]).find(text_of(value))
        if state is not None:
            return state
    return model.state_index(variable, str(value))


def _rows(model: Model, variable: int, weights: Any, cases: int) -> Floats:
    name = model.variables[variable]
    states = model.states[name]
    try:
        if hasattr(weights, "items"):
            weights = _in_order(model, variable, weights)
        rows = np.asarray(weights, np.float64)
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(f"the likelihoods of {name!r} must be numbers") from None
    if rows.shape not in ((len(states),), (cases, len(states))):
        found = f"{rows.size:,}" if rows.ndim < 2 else f"an array of shape {rows.shape}"
        raise InputError(
            f"{name!r} needs a likelihood for each of its {counted(len(states), 'state')} "
            f"({listed(states)}), not {found}"
        )
    if not (np.isfinite(rows) & (rows >= 0)).all():
        raise InputError(f"the likelihoods of {name!r} must be finite, and 0 or more")
    return np.broadcast_to(rows, (cases, len(states)))


def _in_order(model: Model, variable: int, weights: Mapping[Any, Any]) -> Floats:
    """By state, each with one number or with one for each case."""
    name = model.variables[variable]
    by_state = {_state(model, variable, state): weight for state, weight in weights.items()}
    if lacking := [repr(each) for at, each in enumerate(model.states[name]) if at not in by_state]:
        raise InputError(f"the likelihoods of {name!r} lack {listed(lacking)}; give every state's")
    return np.array([by_state[state] for state in sorted(by_state)], np.float64).T
