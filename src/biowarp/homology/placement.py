"""A database in memory, and the choice of the device that searches it."""

import logging
import threading
import warnings

from biowarp.compute import devices
from biowarp.compute.threads import Workers
from biowarp.errors import BiowarpWarning, DeviceError, InputError, MemoryLimitError
from biowarp.homology.device_choice import start_gpu_if_needed, worth_a_gpu
from biowarp.homology.protein_check import NucleotideRecords, find_nucleotides
from biowarp.homology.scanning import RankedTargets, Scanner
from biowarp.sequences.sources import SequenceSource, describe, read_sequences, size_hint

log = logging.getLogger(__name__)


class Placement:
    """With "auto", work starts on the CPU and moves to a GPU for good once its total is large."""

    def __init__(
        self, source: SequenceSource, device: str, threads: int | None, query_residues: int = 0
    ) -> None:
        """`query_residues` tells of work to come, so a GPU can start while `source` is read."""
        self._request = devices.checked_device(device)
        self.threads = devices.checked_threads(threads)
        self._scanner: Scanner | None = None
        self._settled = False
        self._cells = 0
        self._lock = threading.Lock()
        expected_cells = query_residues and query_residues * (size_hint(source) or 0)
        start_gpu_if_needed(self._request, self.threads, expected_cells)
        self.label = describe(source)
        sequences = read_sequences(source, role="target")
        if not len(sequences):
            raise InputError("there are no target sequences to search")
        self.targets = RankedTargets(sequences)
        self.nucleotides: NucleotideRecords | None = find_nucleotides(sequences)
        log.debug("read %d targets, %d residues", len(sequences), len(sequences.residues))
        if self._request != "auto":
            with Workers(self.threads) as workers:
                self.scanner_for(0, workers)

    @property
    def device(self) -> str:
        return self._scanner.describe() if self._scanner else self._request

    def scanner_for(self, query_residues: int, workers: Workers) -> Scanner:
        with self._lock:
            self._cells += query_residues * len(self.targets.sequences.residues)
            if not self._settled:
                self._choose(workers)
            if self._scanner is None:
                from biowarp.homology.cpu.scanner import CpuScanner

                self._scanner = CpuScanner(self.targets, workers)
                log.debug("loaded the targets on %s", self.device)
            return self._scanner

    def _choose(self, workers: Workers) -> None:
        if self._request.startswith("cuda"):
            self._load_on_gpu(self._request, workers)
        elif self._request == "auto":
            if self._scanner is None:
                devices.mention_gpu_lacking_its_extra()
            if not worth_a_gpu(self._cells, self.threads):
                return
            try:
                if any(gpu.usable for gpu in devices.gpus()):
                    self._load_on_gpu("cuda", workers)
            except (DeviceError, MemoryLimitError) as error:
                warnings.warn(f"using the CPU, since {error}", BiowarpWarning, stacklevel=2)
        self._settled = True

    def _load_on_gpu(self, request: str, workers: Workers) -> None:
        gpu = devices.require_gpu(request)
        log.debug("started %s", gpu.describe())
        from biowarp.homology.cuda.scanner import CudaScanner

        self._scanner = CudaScanner(self.targets, gpu, workers)
        log.debug("loaded the targets on %s", self.device)
