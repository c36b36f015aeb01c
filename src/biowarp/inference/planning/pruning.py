"""What is left of a network once the question and the evidence are known."""

from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Flags, Floats, Int32s, Int64s, plain
from biowarp.compute.jit import helper, kernel
from biowarp.inference.layout import INDICATOR, KEPT, LIKELIHOOD, TABLE
from biowarp.inference.network import Network

_MOST_ROUNDS = 12  # stopping early leaves some impossible states in, which costs only time


class Tables(NamedTuple):
    """A network in the form that kernels take."""

    sizes: Int32s
    state_starts: Int64s
    scopes: Int32s
    scope_starts: Int64s
    values: Floats
    value_starts: Int64s
    has_zeros: Flags


class Domains(NamedTuple):
    """The states that may still be possible."""

    counts: Int32s
    states: Int32s
    """Variable v has `counts[v]` of them, from the network's `state_starts[v]` on."""


class Leaves(NamedTuple):
    """The tables that the messages start from. Leaf 0 is the number 1."""

    kinds: Int32s
    origins: Int32s
    """The table of a TABLE leaf, and otherwise the variable."""
    bases: Int64s
    """The first entry's index among the values, or among the variable's states."""
    axis_starts: Int64s
    variables: Int32s
    strides: Int64s


def tables_of(network: Network) -> Tables:
    zeros_before = np.concatenate([[0], np.cumsum(network.values == 0)])
    return Tables(
        plain(network.sizes),
        plain(network.state_starts),
        plain(network.scopes),
        plain(network.scope_starts),
        plain(network.values),
        plain(network.value_starts),
        np.diff(zeros_before[network.value_starts]) > 0,
    )


def prune(
    tables: Tables,
    is_bayesian: bool,
    stages: Bytes,
    needed: Flags,
    known_states: Int32s,
    indicated: Flags,
    weighted: Flags,
) -> tuple[Domains, Leaves] | None:
    """None if the known states are plainly impossible.

    `needed` variables are asked for or have evidence. The `indicated` ones get a leaf for their
    hard evidence, and the `weighted` ones for their soft evidence.
    """
    variable_count, table_count = len(tables.sizes), len(tables.has_zeros)
    relevant = np.ones(table_count, np.bool_)
    present = np.ones(variable_count, np.bool_)
    if is_bayesian:
        relevant = present = needed.copy()
        _mark_ancestors(tables, relevant, np.empty(variable_count, np.int32))
    domains = Domains(np.empty_like(tables.sizes), np.empty(tables.state_starts[-1], np.int32))
    digits = np.empty((2, len(tables.scopes) + 1), np.int64)
    changed_at, seen_at = np.ones(variable_count, np.int64), np.zeros(table_count, np.int64)
    support = np.zeros(len(domains.states), np.int64)
    if not _narrow(
        tables, relevant, stages, known_states, domains, digits, changed_at, seen_at, support
    ):
        return None
    most, axes = 1 + table_count + 2 * variable_count, len(tables.scopes) + 2 * variable_count
    leaves = Leaves(
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most, np.int64),
        np.zeros(most + 1, np.int64),
        np.empty(axes, np.int32),
        np.empty(axes, np.int64),
    )
    count = _list_leaves(
        tables, relevant, domains, indicated, weighted, present.copy(), digits, leaves
    )
    axes = leaves.axis_starts[count]
    return domains, Leaves(
        leaves.kinds[:count],
        leaves.origins[:count],
        leaves.bases[:count],
        leaves.axis_starts[: count + 1],
        leaves.variables[:axes],
        leaves.strides[:axes],
    )


@kernel
def _mark_ancestors(tables: Tables, marked: Flags, stack: Int32s) -> None:
    """The tables of all other variables sum to 1."""
    height = 0
    for variable in range(len(marked)):
        if marked[variable]:
            stack[height] = variable
            height += 1
    while height:
        height -= 1
        child = stack[height]
        for axis in range(tables.scope_starts[child], tables.scope_starts[child + 1]):
            parent = tables.scopes[axis]
            if not marked[parent]:
                marked[parent] = True
                stack[height] = parent
                height += 1


@helper
def _first_entry(tables: Tables, domains: Domains, table: int, digits: Int64s) -> int:
    """Start a walk over a table's possible entries. `digits` gets positions and strides by axis."""
    entry, stride = tables.value_starts[table], 1
    for axis in range(tables.scope_starts[table + 1] - 1, tables.scope_starts[table] - 1, -1):
        variable = tables.scopes[axis]
        digits[0, axis], digits[1, axis] = tables.state_starts[variable], stride
        entry += stride * domains.states[digits[0, axis]]
        stride *= tables.sizes[variable]
    return int(entry)


@helper
def _next_entry(tables: Tables, domains: Domains, table: int, digits: Int64s, entry: int) -> int:
    """-1 after the last."""
    for axis in range(tables.scope_starts[table + 1] - 1, tables.scope_starts[table] - 1, -1):
        variable = tables.scopes[axis]
        first, old = tables.state_starts[variable], digits[0, axis]
        new = old + 1 if old + 1 < first + domains.counts[variable] else first
        digits[0, axis] = new
        entry += digits[1, axis] * (domains.states[new] - domains.states[old])
        if new > old:
            return int(entry)
    return -1


@kernel
def _narrow(
    tables: Tables,
    relevant: Flags,
    stages: Bytes,
    known_states: Int32s,
    domains: Domains,
    digits: Int64s,
    changed_at: Int64s,
    seen_at: Int64s,
    support: Int64s,
) -> bool:
    """Arc consistency: a state goes if some table has only zeros left for it."""
    for variable in range(len(known_states)):
        known = known_states[variable]
        domains.counts[variable] = tables.sizes[variable] if known < 0 else 1
        for state in range(domains.counts[variable]):
            domains.states[tables.state_starts[variable] + state] = state if known < 0 else known
    clock = 1
    for sweep in range(_MOST_ROUNDS):
        clock_before = clock
        for turn in range(len(relevant)):
            table = len(relevant) - 1 - turn if sweep % 2 else turn
            if not (relevant[table] and tables.has_zeros[table]):
                continue
            first, last = tables.scope_starts[table], tables.scope_starts[table + 1]
            is_stale, unsupported = False, 0
            for axis in range(first, last):
                is_stale |= changed_at[tables.scopes[axis]] > seen_at[table]
                unsupported += domains.counts[tables.scopes[axis]]
            if not is_stale:
                continue
            clock += 1
            seen_at[table] = clock
            entry = _first_entry(tables, domains, table, digits)
            while entry >= 0 and unsupported:
                if tables.values[entry] > 0:
                    for axis in range(first, last):
                        unsupported -= support[digits[0, axis]] != clock
                        support[digits[0, axis]] = clock
                entry = _next_entry(tables, domains, table, digits, entry)
            for axis in range(first, last if unsupported else first):
                variable = tables.scopes[axis]
                if stages[variable] == KEPT:  # a joint table has a place for every state
                    continue
                start, count = tables.state_starts[variable], 0
                for place in range(start, start + domains.counts[variable]):
                    domains.states[start + count] = domains.states[place]
                    count += support[place] == clock
                if count == 0:
                    return False
                if count < domains.counts[variable]:
                    domains.counts[variable], changed_at[variable] = count, clock
        if clock == clock_before:
            break
    return True


@helper
def _varies_along(tables: Tables, domains: Domains, table: int, axis: int, digits: Int64s) -> bool:
    entry = _first_entry(tables, domains, table, digits)
    first_state = domains.states[digits[0, axis]]
    while entry >= 0:
        twin = entry - digits[1, axis] * (domains.states[digits[0, axis]] - first_state)
        if tables.values[entry] != tables.values[twin]:
            return True
        entry = _next_entry(tables, domains, table, digits, entry)
    return False


@kernel
def _list_leaves(
    tables: Tables,
    relevant: Flags,
    domains: Domains,
    indicated: Flags,
    weighted: Flags,
    uncovered: Flags,
    digits: Int64s,
    leaves: Leaves,
) -> int:
    """A table loses the axes along which it has become constant. Returns the number of leaves."""
    leaves.kinds[0], leaves.origins[0], leaves.bases[0] = INDICATOR, -1, 0
    count, axes = 1, 0
    for table in range(len(relevant)):
        if not relevant[table]:
            continue
        base = tables.value_starts[table]
        _first_entry(tables, domains, table, digits)
        for axis in range(tables.scope_starts[table], tables.scope_starts[table + 1]):
            variable = tables.scopes[axis]
            if domains.counts[variable] > 1 and _varies_along(tables, domains, table, axis, digits):
                leaves.variables[axes], leaves.strides[axes] = variable, digits[1, axis]
                uncovered[variable] = False
                axes += 1
            else:
                base += digits[1, axis] * domains.states[tables.state_starts[variable]]
        leaves.kinds[count], leaves.origins[count], leaves.bases[count] = TABLE, table, base
        count += 1
        leaves.axis_starts[count] = axes
    for variable in range(len(uncovered)):
        is_open = domains.counts[variable] > 1
        # A variable that no table holds still has states to count and to report.
        has_indicator = indicated[variable] or (is_open and uncovered[variable])
        for kind in (INDICATOR, LIKELIHOOD):
            if has_indicator if kind == INDICATOR else weighted[variable]:
                leaves.kinds[count], leaves.origins[count] = kind, variable
                leaves.bases[count] = (
                    0 if is_open else domains.states[tables.state_starts[variable]]
                )
                if is_open:
                    leaves.variables[axes], leaves.strides[axes] = variable, 1
                    axes += 1
                count += 1
                leaves.axis_starts[count] = axes
    return count
