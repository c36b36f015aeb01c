"""The schedule itself, with a row for each task."""

import csv
import io
import os
from collections.abc import Iterable
from pathlib import Path

from biowarp.errors import OptionError
from biowarp.files.input import FilePath
from biowarp.scheduling.records import TaskSlot

_MISLEADING = (".json", ".xml", ".dax", ".xlsx", ".xls", ".html", ".svg", ".png", ".pdf")


def extension_of(path: FilePath) -> str:
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def separator_for(path: FilePath) -> str:
    if (extension := extension_of(path)) in _MISLEADING:
        raise OptionError(
            f"cannot write {os.fspath(path)}: a schedule is a table, so end its name in .csv or "
            ".tsv; the summary (JSON) and the plot are separate outputs"
        )
    return "\t" if extension == ".tsv" else ","


def slots_as_table(slots: Iterable[TaskSlot], separator: str) -> bytes:
    """Times have every digit that it takes to read the same number back."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([TaskSlot._fields, *slots])
    return text.getvalue().encode()
