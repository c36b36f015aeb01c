"""Many frozen records from columns, and back, at a fraction of the cost of one by one."""

from collections import deque
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any, TypeVar

Record = TypeVar("Record")


def from_columns(kind: type[Record], columns: Mapping[str, Sequence[Any]]) -> list[Record]:
    """`kind` has slots, and needs a column for each."""
    records = [object.__new__(kind) for _ in next(iter(columns.values()))]
    for name in vars(kind)["__slots__"]:
        deque(map(getattr(kind, name).__set__, records, columns[name]), maxlen=0)
    return records


def to_columns(kind: type[Record], records: Sequence[Any]) -> dict[str, list[Any]]:
    return {name: list(map(attrgetter(name), records)) for name in vars(kind)["__slots__"]}
