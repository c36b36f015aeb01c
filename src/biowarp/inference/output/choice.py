"""The formats of answers, and the names that call for them. --help reads this, so no NumPy."""

import os
from pathlib import PurePath
from typing import Literal, get_args

from biowarp.errors import OptionError, check_choice
from biowarp.inference.questions import Question, Task

Format = Literal["bars", "json", "csv", "tsv", "uai"]
FORMATS: tuple[Format, ...] = get_args(Format)

UAI_NAMES: dict[Task, str] = {"marginals": "MAR", "evidence": "PR", "mpe": "MPE", "map": "MMAP"}
_FOREIGN = ("bif", "xmlbif", "bifxml", "net", "xdsl", "xlsx", "xls", "parquet", "html", "pdf")


def format_for(path: str | os.PathLike[str]) -> Format:
    if task_for(path):
        return "uai"
    if _extension(path) in _FOREIGN:
        raise OptionError(
            f"answers cannot be written as .{_extension(path)}; name a .csv, .tsv or .json file, "
            "or choose a format. To save the model as BIF, use --write-bif or Model.write_bif"
        )
    return next((name for name in FORMATS if name == _extension(path)), "csv")


def task_for(path: str | os.PathLike[str]) -> Task | None:
    """The one that a UAI result file is named after."""
    return next((task for task in UAI_NAMES if UAI_NAMES[task].lower() == _extension(path)), None)


def check_format(chosen: Format, question: Question, variable_count: int) -> None:
    check_choice("the format", chosen, FORMATS)
    if chosen != "uai":
        return
    if question.task not in UAI_NAMES:
        raise OptionError("UAI has no format for a joint posterior; choose json or csv")
    if question.task in ("marginals", "mpe") and question.variables != tuple(range(variable_count)):
        raise OptionError(
            f"a UAI {UAI_NAMES[question.task]} file lists all variables; leave out the query, or "
            "choose json or csv"
        )


def _extension(path: str | os.PathLike[str]) -> str:
    return PurePath(os.fspath(path).lower().removesuffix(".gz")).suffix[1:]
