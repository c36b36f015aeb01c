"""What runs programs."""

from collections.abc import Callable
from typing import Protocol

from biowarp.inference.engine.arithmetic import Inputs, Outcome, Range
from biowarp.inference.planning.program import Program

Advance = Callable[[float], None]
"""Is told how many more cases are done."""


def ignore_progress(done: float) -> None:
    pass


class Machine(Protocol):
    def describe(self) -> str: ...

    def spare_bytes(self) -> int: ...

    def run(
        self, program: Program, inputs: Inputs, limits: Range, outcome: Outcome, advance: Advance
    ) -> None:
        """Send all cases through one program. The outcome must be blank."""

    def run_each(
        self,
        program_for: Callable[[int], Program | None],
        inputs: Inputs,
        limits: Range,
        outcome: Outcome,
        advance: Advance,
    ) -> None:
        """Give each case its own program, or pass it over. Threads call `program_for` at once."""
