"""The builds of the kernels, shaped to fit a device."""

from pathlib import Path

from biowarp.compute.opencl import Kernel, OpenClDevice
from biowarp.errors import DeviceError
from biowarp.homology.scanning import SEGMENT
from biowarp.sequences import alphabet

CHUNK = 4
PADDING = alphabet.SIZE
LETTERS = alphabet.SIZE + 1
ROWS = 32
PAIR_ROWS = 16
NARROW_LIMIT = 0xFFFF  # the largest number in a border that is not wide

_GPU_GROUP = 128
_CPU_GROUP = 16  # a core runs the work items one after another, even the idle ones
_LEAST_LOCAL_MEMORY = 8 << 10
_BUSY_ITEMS_PER_GPU_UNIT = 256


class Programs:
    """Each is built on first use."""

    def __init__(self, device: OpenClDevice) -> None:
        abilities = device.abilities
        if abilities.local_memory < _LEAST_LOCAL_MEMORY:
            raise DeviceError(f"{device.describe()} has too little local memory; use --device cpu")
        self._device = device
        self.group = min(_GPU_GROUP if abilities.is_gpu else _CPU_GROUP, abilities.largest_group)
        self.busy_items = abilities.compute_units * (
            _BUSY_ITEMS_PER_GPU_UNIT if abilities.is_gpu else self.group
        )
        """How many work items it takes to keep the whole device busy."""
        self._common = {"GROUP": self.group, "LETTERS": LETTERS, "PADDING": PADDING}
        self._tiled = self._common | {"ROWS": ROWS}

    def scan_blocks(self, *, wide: bool) -> Kernel:
        return self._kernel("scan_blocks", self._tiled | {"WIDE": int(wide)})

    def scan_tape(self, *, wide: bool) -> Kernel:
        return self._kernel("scan_tape", self._tiled | {"WIDE": int(wide), "SEGMENT": SEGMENT})

    def scan_pairs(self) -> Kernel:
        return self._kernel("scan_pairs", self._common | {"PAIR_ROWS": PAIR_ROWS})

    def build_all(self) -> None:
        self.scan_pairs()
        for wide in (False, True):
            self.scan_blocks(wide=wide)
            self.scan_tape(wide=wide)

    def _kernel(self, name: str, definitions: dict[str, int]) -> Kernel:
        with self._device.guarded():
            return self._device.kernel(Path(__file__).with_name(f"{name}.cl"), definitions)


def border_bytes_per_cell(*, wide: bool) -> int:
    return 8 if wide else 4
