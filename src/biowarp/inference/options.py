"""Check what the user asked for."""

from collections.abc import Iterable

from biowarp.errors import OptionError, check_choice
from biowarp.inference.model import Model
from biowarp.inference.questions import TASKS, Question, Task


def names_in(given: str | Iterable[str] | None) -> list[str]:
    """One name or several."""
    if given is None:
        return []
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    return [str(given)] if is_one else list(map(str, given))


def checked_question(model: Model, task: Task, query: list[str]) -> Question:
    check_choice("the task", task, TASKS)
    if task == "evidence" and query:
        raise OptionError("the probability of the evidence takes no query; leave it out")
    if task in ("joint", "map") and not query:
        raise OptionError(f"the task {task} needs a query that names its variables")
    if task == "evidence" or query:
        return Question(task, tuple(dict.fromkeys(map(model.variable_index, query))))
    return Question(task, tuple(range(len(model.variables))))
