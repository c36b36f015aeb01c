"""How a device's memory is shared out, and the running of kernels in their share."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Int32s
from biowarp.compute.opencl import Buffer, Event, Kernel, OpenClDevice
from biowarp.errors import MemoryLimitError
from biowarp.homology.opencl.programs import LETTERS, Programs
from biowarp.sequences.scoring import Scoring

_LEAST_BYTES = 8 << 20
_USABLE_SHARE = 0.8  # OpenCL cannot tell how much is free, and the driver and a display need some
_MOST_BUFFER_BYTES = 1 << 31  # kernels count words in 32 bits
_MOST_BORDER_BYTES_PER_BUSY_ITEM = 128 << 10
_MOST_RESULT_BYTES = 128 << 20
_MOST_INPUT_BYTES = 4 << 20
_RESULT_BUFFERS = 3
_INPUT_BUFFERS = 2
_MATRIX_BYTES = LETTERS * LETTERS * 4
# Drivers end kernels that hold up a display for seconds, and Ctrl-C waits for those under way.
_LAUNCH_CELLS_PER_COMPUTE_UNIT = 500_000_000
_LAUNCHES_IN_FLIGHT = 4
_PADDING_SCORE = -(1 << 20)


class Launch(NamedTuple):
    """Every kernel starts with the results, the border, the matrix and the two gap costs.

    `arguments` follow those. An array among them is uploaded, and may have `input_bytes`.
    """

    kernel: Kernel
    groups: int
    arguments: tuple[object, ...]


class _Scratch:
    """A buffer that grows as needed, so that small searches take little."""

    def __init__(self, device: OpenClDevice, await_users: Callable[[], None]) -> None:
        self._device, self._await_users = device, await_users
        self._buffer: Buffer = None

    def at_least(self, size: int) -> Buffer:
        if self._buffer is None or self._buffer.size < size:
            self._await_users()  # or the old buffer would live on beside the new one
            self._buffer = None
            self._buffer = self._device.allocate(size)
        return self._buffer


class Workspace:
    """Threads take turns at one queue for kernels, while a second carries targets and results."""

    def __init__(self, device: OpenClDevice, max_bytes: int | None) -> None:
        self.device, self.programs = device, Programs(device)
        abilities = device.abilities
        total = int(abilities.memory * _USABLE_SHARE)
        total = total if max_bytes is None else min(total, max_bytes)
        if total < _LEAST_BYTES:
            raise MemoryLimitError(
                f"a search needs {_LEAST_BYTES >> 20} MiB on {device.describe()}, but may use only "
                f"{total / 2**20:.1f} MiB; raise --max-gpu-memory, or use --device cpu"
            )
        self.buffer_bytes = min(abilities.largest_buffer, _MOST_BUFFER_BYTES)
        self.border_bytes = min(
            total // 4,
            abilities.largest_buffer,
            _MOST_BORDER_BYTES_PER_BUSY_ITEM * max(self.programs.busy_items, 256),
        )
        self.result_bytes = min(total // 48, self.buffer_bytes, _MOST_RESULT_BYTES)
        self.input_bytes = min(self.result_bytes, self.border_bytes // 8, _MOST_INPUT_BYTES)
        self.target_bytes = total - (
            self.border_bytes
            + _RESULT_BUFFERS * self.result_bytes
            + _INPUT_BUFFERS * self.input_bytes
            + _MATRIX_BYTES
        )
        self.launch_cells = _LAUNCH_CELLS_PER_COMPUTE_UNIT * abilities.compute_units
        self._turn = threading.Lock()
        self._in_flight: deque[list[Event]] = deque()
        with device.guarded():
            self._kernels, self._transfers = device.queue(), device.queue()
            self._matrix = device.allocate(_MATRIX_BYTES)
            self._inputs = [device.allocate(self.input_bytes) for _ in range(_INPUT_BUFFERS)]
        self._border = _Scratch(device, self._kernels.finish)
        self._results: queue.LifoQueue[_Scratch] = queue.LifoQueue()
        for _ in range(_RESULT_BUFFERS):
            self._results.put(_Scratch(device, self._kernels.finish))

    def refuse_if_too_large(self, size: int) -> None:
        if size > self.target_bytes:
            raise MemoryLimitError(
                f"these targets need {size / 2**20:,.0f} MiB on {self.device.describe()}, which "
                f"has {self.target_bytes / 2**20:,.0f} MiB for them; raise --max-gpu-memory, or "
                "use --device cpu"
            )

    def upload(self, size: int, parts: Iterable[NDArray[Any]]) -> Buffer:
        """A new buffer of `size` bytes, which holds the parts end to end."""
        with self.device.guarded():
            buffer, offset = self.device.allocate(size), 0
            for part in parts:
                self._transfers.write(buffer, part, offset).wait()
                offset += part.nbytes
        return buffer

    def run(
        self, launches: Iterable[Launch], scoring: Scoring, shape: tuple[int, int], border: int
    ) -> Int32s:
        """Results of this shape, which start as zeros. The launches share `border` bytes."""
        results = np.empty(shape, np.int32)
        matrix = np.pad(scoring.matrix, (0, 1), constant_values=_PADDING_SCORE)
        gaps = scoring.gap_open + scoring.gap_extend, scoring.gap_extend
        scratch = self._results.get()
        try:
            with self.device.guarded():
                with self._turn:
                    buffer = scratch.at_least(results.nbytes)
                    common = buffer, self._border.at_least(border), self._matrix, *gaps
                    self._kernels.zero(buffer, results.nbytes)
                    self._in_flight.append([self._kernels.write(self._matrix, matrix)])
                    for launch in launches:
                        self._enqueue(launch, common)
                    last = self._in_flight[-1][-1]
                    del common  # the next turn may replace the border
                last.wait()
                self._transfers.read(buffer, results)
                del buffer
        finally:
            self._results.put(scratch)
        return results

    def _enqueue(self, launch: Launch, common: tuple[object, ...]) -> None:
        events, arguments, inputs = [], list(common), iter(self._inputs)
        for argument in launch.arguments:
            if isinstance(argument, np.ndarray):
                arguments.append(buffer := next(inputs))
                events.append(self._kernels.write(buffer, argument))
            else:
                arguments.append(argument)
        group = self.programs.group
        events.append(launch.kernel.launch(self._kernels, launch.groups, group, *arguments))
        self._in_flight.append(events)
        while len(self._in_flight) > _LAUNCHES_IN_FLIGHT:
            self._in_flight.popleft()[-1].wait()
