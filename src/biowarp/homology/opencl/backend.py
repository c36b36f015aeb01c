"""An OpenCL device as a search sees it."""

from biowarp.compute import devices
from biowarp.compute.arrays import Bytes
from biowarp.compute.threads import Workers
from biowarp.homology.scanning import RankedTargets, Scanner, TapeScanner


class OpenClBackend:
    """`request` is "opencl" or "opencl:N". All its buffers together stay within `max_bytes`."""

    def __init__(self, request: str, max_bytes: int | None) -> None:
        # The other modules need pyopencl, so they are imported once this has vouched for it.
        device = devices.require_opencl(request)
        from biowarp.homology.opencl.workspace import Workspace

        self._workspace = Workspace(device, max_bytes)

    def describe(self) -> str:
        return self._workspace.device.describe()

    @property
    def capacity(self) -> int:
        from biowarp.homology.opencl.layout import LEAST_FILL

        return int(self._workspace.target_bytes * LEAST_FILL)

    def load(self, targets: RankedTargets, workers: Workers) -> Scanner:
        from biowarp.homology.opencl.scanner import OpenClScanner

        return OpenClScanner(targets, self._workspace, workers)

    def load_tape(self, tape: Bytes, workers: Workers) -> TapeScanner:
        from biowarp.homology.opencl.tape import OpenClTapeScanner

        return OpenClTapeScanner(tape, self._workspace)

    def warm_up(self) -> None:
        """Build every program."""
        self._workspace.programs.build_all()
