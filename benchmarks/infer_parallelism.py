"""What each kind of parallelism gains on the GPU, added one at a time, through the same tree.

The start is one block of threads, which takes one message of one case at a time. Then all blocks
share each message (node level), all ready messages run together (topology level), and the cases
run side by side.
"""

import argparse
import itertools
from pathlib import Path

import harness
from infer_cases import sampled_states
from infer_programs import GPU, Planned, check_agreement, gpu_machine

import biowarp

NETWORKS = ("andes", "pigs", "pathfinder", "diabetes", "barley", "munin2", "munin4", "link")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with the bnlearn networks, as NAME.bif.gz")
    parser.add_argument("--networks", nargs="+", default=NETWORKS)
    parser.add_argument("--cases", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    whole, one_block = gpu_machine(), gpu_machine(blocks=1)
    print(whole.describe())
    harness.print_table(
        ("network", "one block, µs a case", "node", "topology", "cases", "all three, µs a case")
    )
    for name in options.networks:
        model = biowarp.Model.read(options.folder / f"{name}.bif.gz")
        planned = Planned(model, sampled_states(model, options.cases))
        in_waves = GPU.shapes(1)[0]
        in_turn = planned.program(in_waves._replace(in_waves=False))
        runs = [
            planned.timed(one_block, in_turn, options.repeats, cases=1),
            planned.timed(whole, in_turn, options.repeats, cases=1),
            planned.timed(whole, planned.program(in_waves), options.repeats, cases=1),
            planned.timed(whole, planned.program(GPU.shapes(options.cases)[0]), options.repeats),
        ]
        for _, outcome in runs[1:]:
            check_agreement(outcome, runs[0][1])
        times = [seconds for seconds, _ in runs]
        gains = (f"{before / after:.1f}x" for before, after in itertools.pairwise(times))
        harness.print_row(name, f"{1e6 * times[0]:,.0f}", *gains, f"{1e6 * times[-1]:,.1f}")


if __name__ == "__main__":
    main()
