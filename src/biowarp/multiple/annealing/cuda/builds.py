"""The builds of the kernels, and the sizes that they share with the host. This needs no GPU."""

from pathlib import Path

from biowarp.multiple.annealing import layout
from biowarp.multiple.annealing.randomness import LUCK, LUCK_BITS
from biowarp.multiple.library import WEIGHT_BITS

SOURCE = Path(__file__).with_name("breed.cu")

WARP = 32
MOST_THREADS = 1024
NEAR, LISTED = 512, 128  # see chains.cuh
WARP_SHARED_BYTES = 4 * (NEAR + LISTED + WARP)
LISTS = 8  # see work.cuh


def definitions(sum_of_pairs: bool) -> dict[str, int]:
    return {name: value for name, value in vars(layout).items() if name.isupper()} | {
        "SUM_OF_PAIRS": int(sum_of_pairs),
        "WEIGHT_BITS": WEIGHT_BITS,
        "LUCK_BITS": LUCK_BITS,
        "LUCK_COUNT": len(LUCK),
        "MOST_THREADS": MOST_THREADS,
        "NEAR": NEAR,
        "LISTED": LISTED,
        "LISTS": LISTS,
    }


BUILDS = [(SOURCE, definitions(sum_of_pairs)) for sum_of_pairs in (False, True)]
