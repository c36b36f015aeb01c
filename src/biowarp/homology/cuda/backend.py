"""An NVIDIA GPU as a search device."""

from biowarp.compute.arrays import Bytes
from biowarp.compute.cuda import Gpu
from biowarp.compute.threads import Workers
from biowarp.homology.cuda import variants
from biowarp.homology.cuda.scanner import CudaScanner
from biowarp.homology.cuda.workspace import Workspace
from biowarp.homology.scanning import RankedTargets, Scanner, TapeScanner


class CudaBackend:
    def __init__(self, gpu: Gpu, max_bytes: int | None = None, users: int = 1) -> None:
        self._workspace = Workspace(gpu, max_bytes, users)
        self._gpu = self._workspace.gpu
        self.capacity = self._workspace.target_bytes
        with gpu.active():
            gpu.module(variants.RESCORE_SOURCE, {})  # fails now if NVRTC is too old for the card

    def describe(self) -> str:
        return self._gpu.describe()

    def load(self, targets: RankedTargets, workers: Workers) -> Scanner:
        return CudaScanner(targets, self._workspace, workers)

    def load_tape(self, tape: Bytes, workers: Workers) -> TapeScanner:
        from biowarp.homology.cuda.tape import CudaTapeScanner

        return CudaTapeScanner(tape, self._workspace)
