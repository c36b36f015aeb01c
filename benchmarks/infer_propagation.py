"""Propagation in the large UAI instances: the GPU against one CPU thread, through the same tree.

The traffic counts each step's two operands and its output once, as if no cache kept any of them
between steps. The bandwidth is that of a large copy within the GPU's memory, in the same run.
"""

import argparse
import math
from pathlib import Path
from statistics import geometric_mean

import cupy
import harness
from infer_cases import uai_case
from infer_programs import (
    GPU,
    MEMORY,
    ONE_THREAD,
    Planned,
    check_agreement,
    gpu_machine,
    keep_freed_memory,
)

from biowarp.inference import layout
from biowarp.inference.engine.cpu.machine import CpuMachine
from biowarp.inference.planning.program import Program

# In these, neither min-fill nor goatd alone gets below 2^26 entries. Annealing does, in a few.
LARGE = ["DBN_13", "Grids_15", "Grids_18", "Promedus_14"]
LARGE += [f"linkage_{number}" for number in (11, 14, 16, 18, 26, 27)]


def copy_bytes_per_second() -> float:
    source, copy = cupy.empty((2, 1 << 31), cupy.uint8)

    def run() -> None:
        copy.data.copy_from_device_async(source.data, source.nbytes)
        cupy.cuda.Device().synchronize()

    return 2 * source.nbytes / harness.warm_seconds_of(run, 9)


def traffic_of(program: Program) -> int:
    tensors = program.code.steps[:, layout.TENSORS : layout.TENSORS + 3]
    return 8 * int(program.outline.tensors.sizes[tensors].sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with NAME.uai.gz and NAME.uai.evid")
    parser.add_argument("--instances", nargs="+", default=LARGE)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    keep_freed_memory()
    gpu, cpu, bandwidth = gpu_machine(), CpuMachine(1, MEMORY), copy_bytes_per_second()
    print(f"{harness.processor()}; {gpu.describe()}, copying {bandwidth / 1e9:,.0f} GB/s")
    harness.print_table(
        ("instance", "entries", "one thread, ms", "GPU, ms", "ratio", "share of bandwidth")
    )
    ratios = []
    for name in options.instances:
        planned = Planned(*uai_case(options.folder / f"{name}.uai.gz"), ONE_THREAD)
        slow, expected = planned.timed(
            cpu, planned.program(ONE_THREAD.shapes(1)[0]), options.repeats
        )
        program = planned.program(GPU.shapes(1)[0])
        fast, found = planned.timed(gpu, program, 3 * options.repeats)
        check_agreement(found, expected)
        ratios.append(slow / fast)
        harness.print_row(
            *(name, f"2^{math.log2(planned.tree.cliques.sum()):.1f}"),
            *(f"{1e3 * slow:.0f}", f"{1e3 * fast:.2f}", f"{ratios[-1]:.0f}"),
            f"{traffic_of(program) / fast / bandwidth:.0%}",
        )
    harness.print_row("geometric mean", "", "", "", f"{geometric_mean(ratios):.0f}", "")


if __name__ == "__main__":
    main()
