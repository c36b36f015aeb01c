"""What is compiled for the GPU. This module needs no GPU."""

from pathlib import Path

from biowarp.inference import layout

SOURCE = Path(__file__).with_name("propagate.cu")
THREADS = 128
BLOCKS_PER_MULTIPROCESSOR = 4
TILE_COLUMNS = 4


def definitions(item_bytes: int) -> dict[str, int]:
    return {
        **{name: value for name, value in vars(layout).items() if name.isupper()},
        "THREADS": THREADS,
        "BLOCKS_PER_MULTIPROCESSOR": BLOCKS_PER_MULTIPROCESSOR,
        "TILE_COLUMNS": TILE_COLUMNS,
        "REAL_BYTES": item_bytes,
    }


BUILDS = [(SOURCE, definitions(item_bytes)) for item_bytes in (8, 4)]
