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
FEW_BLOCKS = 16  # beyond this, their scratch space takes at most half of the spare memory


def scratch_sizes(sequences: int, residues: int, widest: int, threads: int) -> tuple[int, int]:
    """The int32s and the int64s of one block."""
    lists, length = LISTS + 2 * threads // WARP, widest + 1
    narrow = layout.cell_count(widest) + lists * length + 2 * sequences + residues
    return (narrow + 3) // 4 * 4, 3 * length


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
