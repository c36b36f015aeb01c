"""Print the assembly of the vector kernels for an instruction set that this machine may lack.

    python tests/cross_compile.py neon

Numba compiles for the host only. So the kernels are built here with the chosen set's vectors and
with its special instructions disguised as outside functions, and then compiled for its processor.
"""

import re
import sys

import llvmlite.binding as llvm
import numpy as np

from biowarp.compute import instruction_sets

DISGUISE = "disguised."


def kernel_sources(chosen):
    instruction_sets.current = lambda: chosen
    import numba

    from biowarp.compute import vectors

    call = vectors._call

    def disguised_call(builder, name, *details):
        if name.startswith(("llvm.x86", "llvm.aarch64")):
            name = DISGUISE + name
            llvm.add_symbol(name, 1)
        return call(builder, name, *details)

    vectors._call = disguised_call
    from biowarp.homology.cpu import byte_scans, pairs, striped_kernels
    from biowarp.sequences.scoring import load_scoring

    scoring, letters, offsets = load_scoring(), np.zeros(1, np.uint8), np.zeros(1, np.int64)
    calls = []
    for scan in (byte_scans.exact_scan(scoring), byte_scans.bounding_scan(scoring)):
        scratch = [np.zeros(shape, scan.lane_type) for shape in (1, 1, (1, 1))]
        calls.append(
            (scan.kernel, (letters, offsets, letters, letters, offsets, *scan.constants, *scratch))
        )
    for lane_type in (np.int16, np.int32):
        striping, _ = pairs.Aligner(letters, letters, scoring).striping(lane_type, 1)
        boxes, numbers = np.zeros((1, 4), np.int64), np.int32([0])
        arguments = striping, letters, letters, boxes, striping.profile, numbers, offsets
        calls.append((striped_kernels.score_boxes, arguments))
    for kernel, arguments in calls:
        signature = tuple(map(numba.typeof, arguments))
        kernel.compile(signature)
        yield kernel.inspect_llvm(signature).replace(DISGUISE, "")


def main(name):
    sets = {each.name: each for each in (*instruction_sets.X86_SETS, instruction_sets.NEON)}
    triple = f"{'aarch64' if name == 'neon' else 'x86_64'}-unknown-linux-gnu"
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(triple).create_target_machine(sets[name].llvm_cpu, opt=3)
    for source in kernel_sources(sets[name]):
        module = llvm.parse_assembly(re.sub(r"(?m)^target .*", "", source))
        module.triple, module.data_layout = triple, str(machine.target_data)
        module.verify()
        print(machine.emit_assembly(module))


if __name__ == "__main__":
    main(sys.argv[1])
