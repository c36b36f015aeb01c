"""Take over a pgmpy model through its attributes, so that pgmpy is never imported."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from biowarp.errors import InputError
from biowarp.inference.formats.draft import Draft, Table

_States = dict[Hashable, list[Hashable]]


def pgmpy_draft(model: Any) -> Draft:
    if hasattr(model, "get_intra_edges"):
        raise InputError("dynamic networks are not supported; unroll it first")
    is_bayesian = hasattr(model, "cpds")
    if not hasattr(model, "nodes") or not (is_bayesian or hasattr(model, "factors")):
        raise InputError(
            "expected pgmpy's DiscreteBayesianNetwork, DiscreteMarkovNetwork or FactorGraph, "
            f"not a {type(model).__name__}"
        )
    draft = Draft(is_bayesian=is_bayesian)
    draft.name = str(getattr(model, "name", None) or "")
    factors = list(model.cpds if is_bayesian else model.factors)
    states = _states(factors, draft)
    for node in model.nodes():
        if hasattr(node, "variables"):  # a factor graph has its factors among its nodes
            continue
        if node not in states:
            kind = "CPD; add one with add_cpds" if is_bayesian else "factor to give its states"
            raise InputError(f"{str(node)!r} has no {kind}")
        draft.add_variable(str(node), [str(state) for state in states[node]])
    for factor in factors:
        if is_bayesian:
            _require_same_parents(model, factor)
        draft.add_table(_table(factor, states, draft))
    return draft


def _states(factors: list[Any], draft: Draft) -> _States:
    """In the order of the variable's own CPD, or of the first factor that holds it."""
    states: _States = {}
    for factor in factors:
        if not (hasattr(factor, "values") and hasattr(factor, "state_names")):
            name = str(getattr(factor, "variable", "a variable"))
            raise draft.unsupported(0, name, f"given by a {type(factor).__name__}")
        for variable in factor.variables[:1] if draft.is_bayesian else factor.variables:
            states.setdefault(variable, list(factor.state_names[variable]))
    return states


def _require_same_parents(model: Any, cpd: Any) -> None:
    variable, *listed = cpd.variables
    drawn = list(model.predecessors(variable)) if variable in model.nodes() else listed
    if set(drawn) != set(listed):
        raise InputError(
            f"{str(variable)!r} has the parents {drawn} in the graph but {listed} in its CPD; "
            "make them agree"
        )


def _table(factor: Any, states: _States, draft: Draft) -> Table:
    variables = list(factor.variables)
    values = np.asarray(factor.values, np.float64)
    if draft.is_bayesian:  # pgmpy puts the variable before its parents
        variables.append(variables.pop(0))
        values = np.moveaxis(values, 0, -1)
    scope = draft.scope([str(variable) for variable in variables])
    for axis, variable in enumerate(variables):
        own, wanted = list(factor.state_names[variable]), states[variable]
        if len(own) != len(wanted) or set(own) != set(wanted):
            raise InputError(
                f"{str(variable)!r} has the states {own} in {draft.title(scope)} but {wanted} "
                "elsewhere; give the same state_names everywhere"
            )
        if own != wanted:
            values = values.take([own.index(state) for state in wanted], axis)
    return Table(scope, values.ravel(), 0)
