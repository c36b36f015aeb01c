"""Everything that a command says goes to stderr, through here."""

import contextlib
import logging
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from biowarp.errors import BiowarpWarning

log = logging.getLogger("biowarp")


def say(message: str) -> None:
    with contextlib.suppress(OSError, AttributeError):  # a closed stderr must not fail the work
        sys.stderr.write(f"biowarp: {message}\n")


class _Handler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._started = time.time()

    def emit(self, record: logging.LogRecord) -> None:
        is_detail = record.levelno < logging.INFO
        clock = f"[{record.created - self._started:.2f} s] " if is_detail else ""
        say(clock + record.getMessage())


def show_messages(
    *, quiet: bool, verbose: bool, divert_warning: Callable[[str], None] | None = None
) -> None:
    """`quiet` leaves only warnings and errors, which say that a result may not be the one meant."""
    log.addHandler(_Handler())
    log.setLevel(logging.WARNING if quiet else logging.DEBUG if verbose else logging.INFO)
    log.propagate = False
    show_other = warnings.showwarning
    shown: set[str] = set()  # every rank of an MPI job may have the same to say

    def show(message: Warning | str, category: type[Warning], *details: Any, **named: Any) -> None:
        if not issubclass(category, BiowarpWarning):
            show_other(message, category, *details, **named)
        elif divert_warning:
            divert_warning(str(message))
        elif str(message) not in shown:
            shown.add(str(message))
            say(f"warning: {message}")

    warnings.showwarning = show
    warnings.simplefilter("always", BiowarpWarning)


@contextlib.contextmanager
def progress(title: str, total: int | None, *, shown: bool) -> Iterator[Callable[[int], None]]:
    """A bar, on terminals only. Yields the function that advances it."""
    if not (shown and sys.stderr and sys.stderr.isatty()):
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        bar.console.show_cursor()  # a signal ends the process with no chance to restore it
        task = bar.add_task(title, total=total)
        yield lambda amount: bar.advance(task, amount)
