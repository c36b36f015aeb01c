"""Turn the rows of a BIF probability block into a table."""

import math
import re
from dataclasses import dataclass, field

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.inference.formats.draft import Draft, Table
from biowarp.inference.formats.scanner import NumberError, Scanner, numbers
from biowarp.inference.names import unknown_state
from biowarp.wording import counted

_NAME = re.compile(r'"([^"\n]*)"|([^\s,"]+)')
_NUMBER = re.compile(r"[^\s,]+")


@dataclass
class Block:
    """As written, since its meaning depends on variables that may come later."""

    variable: str
    parents: str | None
    position: int
    rows: list[str] = field(default_factory=list)
    """Each from after its "(" to before its ";"."""
    row_positions: list[int] = field(default_factory=list)
    lists: dict[str, re.Match[str]] = field(default_factory=dict)
    """By keyword, "table" or "default". The numbers are the second group."""


def split_names(text: str, count: int | None) -> list[str]:
    """Commas or spaces part names. A space is part of a name if only that gives `count` names."""
    if '"' in text:
        return [quoted or bare for quoted, bare in _NAME.findall(text)]
    names = text.replace(",", " ").split()
    if len(names) != count and text.count(",") + 1 == count and names:
        return [name.strip() for name in text.split(",")]
    return names


def table_of(block: Block, draft: Draft, scanner: Scanner) -> Table:
    scope = draft.scope(_scope_names(block, draft), block.position)
    whole = block.lists.get("table")
    if whole is None:
        return _from_rows(block, scope, draft)
    if block.rows:
        raise draft.error(
            block.row_positions[0], f"{draft.title(scope)} has both 'table' and rows; keep one"
        )
    start = whole.start(2)
    try:
        values = numbers(whole[2].replace(",", " ").split())
    except NumberError as error:
        position = scanner.word_position(error.index, start, _NUMBER)
        raise draft.error(position, f"in {draft.title(scope)}, {error}") from None
    draft.require_size(scope, len(values), whole.start())
    # Here the variable itself changes slowest, and its last parent fastest.
    width = len(draft.variables[scope[-1]].states)
    row_count = len(values) // width

    def entry_position(entry: int) -> int:
        return scanner.word_position(entry % width * row_count + entry // width, start, _NUMBER)

    return Table(scope, values.reshape(width, row_count).T.ravel(), block.position, entry_position)


def _scope_names(block: Block, draft: Draft) -> list[str]:
    def names_in(text: str) -> list[str]:
        spaced = [name.strip() for name in text.split(",")]
        return spaced if all(map(draft.has_variable, spaced)) else split_names(text, None)

    variable, *others = names_in(block.variable)
    if block.parents is None:
        return [*others, variable]
    if others:
        raise draft.error(
            block.position, f"expected one variable before '|', not {block.variable.strip()!r}"
        )
    return [*names_in(block.parents), variable]


def _from_rows(block: Block, scope: tuple[int, ...], draft: Draft) -> Table:
    *parent_sizes, width = draft.shape(scope)
    row_count = math.prod(parent_sizes)
    parts = [row.rpartition(")") for row in block.rows]
    rows = _row_indexes([label for label, _, _ in parts], block, scope, draft)
    texts = [text for _, _, text in parts]
    positions = list(block.row_positions)
    if default := block.lists.get("default"):
        texts.append(default[2])
        positions.append(default.start())
    written = _row_values(texts, positions, scope, draft)
    if len(rows) < row_count:
        if not default:
            missing = next(row for row in range(row_count) if row not in rows)
            raise draft.error(block.position, f"{draft.row_title(scope, missing)} is missing")
        draft.allow_implied(scope, block.position)
    sources = np.full(row_count, len(rows))  # the default comes last
    sources[list(rows)] = np.arange(len(rows))
    return Table(
        scope,
        written[sources].ravel(),
        block.position,
        lambda entry: positions[sources[entry // width]],
    )


def _row_indexes(
    labels: list[str], block: Block, scope: tuple[int, ...], draft: Draft
) -> dict[int, None]:
    """An ordered set: the row of the table that each label names."""
    parents = [draft.variables[parent] for parent in scope[:-1]]
    lookups = [(len(parent.states), parent.state_indexes) for parent in parents]
    rows: dict[int, None] = {}
    for label, position in zip(labels, block.row_positions, strict=True):
        states = split_names(label, len(parents))
        if len(states) != len(parents):
            raise draft.error(
                position,
                f"a row in {draft.title(scope)} names {counted(len(states), 'state')} for "
                f"{counted(len(parents), 'parent')}; write '(states) numbers;'",
            )
        row = 0
        for state, (size, indexes) in zip(states, lookups, strict=True):
            if state not in indexes:
                parent = next(each for each in parents if each.state_indexes is indexes)
                problem = unknown_state(state, parent.name, parent.states)
                raise draft.error(position, f"in {draft.title(scope)}, {problem}")
            row = row * size + indexes[state]
        if row in rows:
            raise draft.error(position, f"{draft.row_title(scope, row)} is given twice")
        rows[row] = None
    return rows


def _row_values(
    texts: list[str], positions: list[int], scope: tuple[int, ...], draft: Draft
) -> Floats:
    """Large tables repeat their rows, so each distinct one is parsed once."""
    width = len(draft.variables[scope[-1]].states)
    distinct = {text: index for index, text in enumerate(dict.fromkeys(texts))}
    words: list[str] = []
    for text in distinct:
        row = text.replace(",", " ").split()
        if len(row) != width:
            raise draft.error(
                positions[texts.index(text)],
                f"a row in {draft.title(scope)} has {counted(len(row), 'entry', 'entries')}, "
                f"but the variable has {counted(width, 'state')}",
            )
        words += row
    try:
        values = numbers(words).reshape(-1, width)
    except NumberError as error:
        position = positions[texts.index(list(distinct)[error.index // width])]
        raise draft.error(position, f"in {draft.title(scope)}, {error}") from None
    return values[[distinct[text] for text in texts]]
