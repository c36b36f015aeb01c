"""What is compiled for the GPU. This module needs no GPU."""

from pathlib import Path

from biowarp.binning import layout, pieces

SOURCE = Path(__file__).with_name("steps.cu")
THREADS = 256
DEFINITIONS = {
    **{name: value for name, value in vars(layout).items() if name.isupper()},
    "PIECE_WORDS": pieces.PIECE_WORDS,
    "THREADS": THREADS,
}
BUILDS = [(SOURCE, DEFINITIONS)]
