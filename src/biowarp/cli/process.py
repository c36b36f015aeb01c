"""The one place where failures and signals become a message and an exit code."""

import contextlib
import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

import click

from biowarp.cli.messages import say
from biowarp.errors import BiowarpError, OptionError
from biowarp.files.partial import ENDING_SIGNALS, remove_unfinished

_FAILURE, _WRONG_USAGE = 1, 2
_SIGNAL_BASE = 128
_CLOSED_PIPE = 141

# Kernels finish all the time and then wait for the GIL, by default for 5 ms at every step.
_SWITCH_INTERVAL = 0.0002
# Hits are many and form no cycles, and each full collection walks all of Numba.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

before_exit: list[Callable[[int], None]] = []
"""Told of the exit code, after the last message."""


def run_and_exit(command: click.Command) -> NoReturn:
    sys.setswitchinterval(_SWITCH_INTERVAL)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a pool that we never use
    for name in ENDING_SIGNALS:
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _end_on_signal)
    code = _run(command)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, AttributeError):
            stream.flush()
    for step in before_exit:
        step(code)
    # An ordinary exit would wait for running kernels and then take Numba and CUDA apart.
    os._exit(code)


def _run(command: click.Command) -> int:
    try:
        with command.make_context("biowarp", sys.argv[1:]) as context:
            command.invoke(context)
        return 0
    except click.exceptions.Exit as request:
        return request.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except BrokenPipeError:
        return _CLOSED_PIPE
    except BiowarpError as error:
        say(f"error: {error}")
        return _WRONG_USAGE if isinstance(error, OptionError) else _FAILURE
    except MemoryError:
        say("error: out of memory; ask for more, or split the input")
        return _FAILURE
    except Exception:  # a bug, which must still end the other ranks of an MPI job
        traceback.print_exc()
        return _FAILURE


def _end_on_signal(number: int, frame: FrameType | None) -> None:
    """An exception would not do: one raised inside a callback of the compiler is swallowed."""
    remove_unfinished()
    os._exit(_SIGNAL_BASE + number)
