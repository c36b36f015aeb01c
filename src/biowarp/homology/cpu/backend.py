"""The CPU as a search device."""

import sys

from biowarp.compute.arrays import Bytes
from biowarp.compute.jit import INSTRUCTION_SET
from biowarp.compute.threads import Workers
from biowarp.homology.cpu.scanner import CpuScanner
from biowarp.homology.scanning import RankedTargets, Scanner, TapeScanner


class CpuBackend:
    capacity = sys.maxsize  # the host's memory is the limit, as for every device

    def __init__(self, threads: int) -> None:
        self._threads = threads

    def describe(self) -> str:
        threads = f"{self._threads} thread{'s' * (self._threads != 1)}"
        return f"cpu ({INSTRUCTION_SET.name}, {threads})"

    def load(self, targets: RankedTargets, workers: Workers) -> Scanner:
        return CpuScanner(targets, workers)

    def load_tape(self, tape: Bytes, workers: Workers) -> TapeScanner:
        from biowarp.homology.cpu.tape import CpuTapeScanner

        return CpuTapeScanner(tape, workers)
