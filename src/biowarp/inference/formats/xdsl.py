"""Read GeNIe's XDSL. Submodels only group nodes on the screen, so they need no reading."""

import math

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.files.xml_tree import Element
from biowarp.inference.formats.agrum_order import restore_standard_order
from biowarp.inference.formats.draft import Draft, Table
from biowarp.inference.formats.xml_parts import listed_table, only
from biowarp.inference.names import unknown_state
from biowarp.wording import counted

_UNSUPPORTED = {
    "decision": "a decision node",
    "utility": "a utility node",
    "mau": "a utility node",
    "equation": "a continuous (equation) node",
}


def read_xdsl(root: Element, draft: Draft) -> None:
    draft.name = root.attributes.get("id", "")
    nodes = only(root, "nodes", draft, "the file").children
    for node in nodes:
        _declare(node, draft)
    if dynamic := root.all("dynamic"):
        raise draft.error(dynamic[0].line, "dynamic networks are not supported; unroll it first")
    for node in nodes:
        parents = [name for each in node.all("parents") for name in each.text.split()]
        scope = draft.scope([*parents, node.attributes["id"]], node.line)
        draft.add_table(_TABLE_READERS[node.tag](node, scope, draft))
    writers = (genie for each in root.all("extensions") for genie in each.all("genie"))
    if any(writer.attributes.get("app", "").startswith("aGrUM") for writer in writers):
        restore_standard_order(draft, "XDSL")


def _declare(node: Element, draft: Draft) -> None:
    name = node.attributes.get("id", "")
    if "dynamic" in node.attributes:
        raise draft.error(
            node.line, f"{name!r} is part of a dynamic network, which is not supported; unroll it"
        )
    if node.tag in _UNSUPPORTED:
        raise draft.unsupported(node.line, name, _UNSUPPORTED[node.tag])
    if node.tag not in _TABLE_READERS:
        raise draft.error(
            node.line,
            f"{name!r} is a {node.tag} node, which is not supported; in GeNIe, change its type "
            "to a general chance node",
        )
    states = [state.attributes.get("id", "") for state in node.all("state")]
    draft.add_variable(name, states, node.line)


def _part(node: Element, tag: str, draft: Draft) -> Element:
    return only(node, tag, draft, f"the node {node.attributes['id']!r}")


def _general(node: Element, scope: tuple[int, ...], draft: Draft) -> Table:
    return listed_table(_part(node, "probabilities", draft), scope, draft)


def _deterministic(node: Element, scope: tuple[int, ...], draft: Draft) -> Table:
    results = _part(node, "resultingstates", draft)
    variable = draft.variables[scope[-1]]
    states = results.text.split()
    draft.allow_implied(scope, node.line)
    row_count = math.prod(draft.shape(scope[:-1]))
    if len(states) != row_count:
        raise draft.error(
            results.line,
            f"{variable.name!r} has {counted(len(states), 'resulting state')}, but needs "
            f"{row_count:,}, one for each combination of its parents' states",
        )
    values = np.zeros((row_count, len(variable.states)))
    for row, state in enumerate(states):
        if state not in variable.state_indexes:
            problem = unknown_state(state, variable.name, variable.states)
            raise draft.error(results.word_line(row), problem)
        values[row, variable.state_indexes[state]] = 1
    return Table(scope, values.ravel(), node.line)


def _noisy_max(node: Element, scope: tuple[int, ...], draft: Draft) -> Table:
    """Each parent, and a leak, draws a state independently; the one listed first prevails."""
    draft.allow_implied(scope, node.line)
    draws = _draws(node, scope, draft)
    # The result is state k or a later one just when every draw is.
    tails = np.cumsum(draws[:, ::-1], axis=1)[:, ::-1]
    combined, start = tails[-1:], 0
    for strengths in _strengths(node, scope, draft):
        by_state = tails[start + np.argsort(strengths)]
        combined = (combined[:, None] * by_state).reshape(-1, draws.shape[1])
        start += len(strengths)
    combined[:, :-1] -= combined[:, 1:]
    return Table(scope, combined.ravel(), node.line)


def _draws(node: Element, scope: tuple[int, ...], draft: Draft) -> Floats:
    """A distribution for each state of each parent, by strength, and then the leak's."""
    *parent_sizes, width = draft.shape(scope)
    name = draft.variables[scope[-1]].name
    parameters = _part(node, "parameters", draft)
    values = listed_table(parameters, scope, draft).values
    needed = (sum(parent_sizes) + 1) * width
    if len(values) != needed:
        raise draft.error(
            parameters.line,
            f"{name!r} has {counted(len(values), 'noisy-MAX parameter')}, but needs {needed:,}",
        )
    if not ((values >= 0) & (values <= 1)).all():
        raise draft.error(parameters.line, f"a noisy-MAX parameter of {name!r} is outside 0 to 1")
    return values.reshape(-1, width)


def _strengths(node: Element, scope: tuple[int, ...], draft: Draft) -> list[list[int]]:
    """For each parent, its states' indexes from the strongest to the one without effect."""
    words = [word for each in node.all("strengths") for word in each.text.split()]
    orders, start = [], 0
    for size in draft.shape(scope[:-1]):
        orders.append((words[start : start + size], set(map(str, range(size)))))
        start += size
    if start != len(words) or any(set(order) != indexes for order, indexes in orders):
        raise draft.error(
            node.line,
            f"the <strengths> of {node.attributes['id']!r} must list each parent's states once, "
            "by index",
        )
    return [list(map(int, order)) for order, _ in orders]


_TABLE_READERS = {"cpt": _general, "deterministic": _deterministic, "noisymax": _noisy_max}
