"""What each kind of parallelism gains on the GPU, added one at a time, through the same tree.

The start is one block of threads, which takes one message of one case at a time. Then all blocks
share each message (node level), all ready messages run together (topology level), and the cases
run side by side.
"""

import argparse
import itertools
from pathlib import Path

import harness
from infer_cases import NETWORKS, sampled_states, uai_case
from infer_programs import GPU, ONE_THREAD, Planned, check_agreement, gpu_machine

import biowarp

INSTANCES = ("DBN_13", "Grids_15", "linkage_14")


def row_for(planned: Planned, repeats: int) -> list[str]:
    whole, cases, in_waves = gpu_machine(), len(planned.inputs.states), GPU.shapes(1)[0]
    in_turn = planned.program(in_waves._replace(in_waves=False))
    runs = [
        planned.timed(gpu_machine(blocks=1), in_turn, 1, cases=1),
        planned.timed(whole, in_turn, repeats, cases=1),
        planned.timed(whole, planned.program(in_waves), repeats, cases=1),
    ]
    if cases > 1:
        runs.append(planned.timed(whole, planned.program(GPU.shapes(cases)[0]), repeats))
    for _, outcome in runs[1:]:
        check_agreement(outcome, runs[0][1])
    times = [seconds for seconds, _ in runs]
    gains = [f"{before / after:.1f}x" for before, after in itertools.pairwise(times)]
    return [f"{1e3 * times[0]:.1f}", *[*gains, ""][:3], f"{1e3 * times[-1]:.3g}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with bif/ and uai/")
    parser.add_argument("--networks", nargs="*", default=NETWORKS)
    parser.add_argument("--instances", nargs="*", default=INSTANCES, help="each is one case")
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(gpu_machine().describe())
    harness.print_table(("model", "one block, ms", "node", "topology", "cases", "all, ms a case"))
    for name in options.networks:
        model = biowarp.Model.read(options.folder / f"bif/{name}.bif.gz")
        planned = Planned(model, sampled_states(model, options.cases), GPU)
        harness.print_row(name, *row_for(planned, options.repeats))
    for name in options.instances:
        planned = Planned(*uai_case(options.folder / f"uai/{name}.uai.gz"), ONE_THREAD)
        harness.print_row(name, *row_for(planned, options.repeats))


if __name__ == "__main__":
    main()
