"""Simulate paired reads of a community, on all cores.

Coverage is uniform, inserts are 400 +- 40 bases, and errors are substitutions. Writes
PREFIX_1.fastq, PREFIX_2.fastq and PREFIX.truth.tsv.
"""

import argparse
import itertools
import lzma
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import core_count
from numpy.lib.stride_tricks import sliding_window_view

READ_LENGTH = 150
ERROR_RATE = 0.005

_LONGEST_INSERT = 700
_CHUNK = 50_000
_DIGITS = 9
_LETTERS = np.frombuffer(b"ACGT", np.uint8)


def read_genomes(folder: Path, copies: int = 1) -> list[np.ndarray]:
    """As codes from 0 to 3. Further copies have their letters permuted, so they share no reads."""
    genomes = []
    for path in sorted(folder.glob("*.fna.xz")):
        lines = lzma.decompress(path.read_bytes()).splitlines()
        letters = np.frombuffer(b"".join(line for line in lines if line[:1] != b">"), np.uint8)
        genomes.append((letters >> 1 ^ letters >> 2) & 3)
    # A complement would give the mirror image of a genome, whose composition can be the same.
    orders = [order for order in itertools.permutations(range(4)) if order[0] < 2][:copies]
    return [np.array(order, np.uint8)[genome] for order in orders for genome in genomes]


def write_community(prefix: Path, genomes: list[np.ndarray], pairs: int, seed: int = 1) -> None:
    """The genomes' depths span a factor of 20, in geometric steps that the seed deals out."""
    sizes = np.array([len(genome) for genome in genomes])
    shares = sizes * np.random.default_rng(seed).permutation(np.geomspace(1, 20, len(sizes)))
    windows = sliding_window_view(np.concatenate(genomes), READ_LENGTH)
    paths = [Path(f"{prefix}{end}") for end in ("_1.fastq", "_2.fastq", ".truth.tsv")]
    files = [os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644) for path in paths]

    def write_chunk(first: int) -> None:
        random, count = np.random.default_rng([seed, first]), min(_CHUNK, pairs - first)
        species = random.choice(len(sizes), count, p=shares / shares.sum())
        starts = (sizes.cumsum() - sizes)[species]
        starts += random.integers(sizes[species] - _LONGEST_INSERT)
        inserts = random.normal(400, 40, count).clip(READ_LENGTH, _LONGEST_INSERT).astype(int)
        mates = np.stack([windows[starts], 3 - windows[starts + inserts - READ_LENGTH][:, ::-1]])
        turned = random.random(count) < 0.5
        mates[:, turned] = mates[::-1, turned]
        wrong = random.integers(mates.size, size=random.binomial(mates.size, ERROR_RATE))
        mates.reshape(-1)[wrong] ^= random.integers(1, 4, len(wrong), np.uint8)
        serials = _digits(np.arange(first, first + count), _DIGITS)
        texts = [
            _rows(
                b"@r", serials, b"/%d\n" % mate, _LETTERS[read], b"\n+\n%b\n" % (b"8" * READ_LENGTH)
            )
            for mate, read in enumerate(mates, 1)
        ]
        texts.append(_rows(b"r", serials, b"\t", _digits(species, 3), b"\n"))
        for file, text in zip(files, texts, strict=True):
            os.pwrite(file, text, first * text.shape[1])

    with ThreadPoolExecutor(core_count()) as pool:
        list(pool.map(write_chunk, range(0, pairs, _CHUNK)))
    for file in files:
        os.close(file)


def _digits(numbers: np.ndarray, count: int) -> np.ndarray:
    return (numbers[:, None] // 10 ** np.arange(count)[::-1] % 10 + ord("0")).astype(np.uint8)


def _rows(*columns: bytes | np.ndarray) -> np.ndarray:
    count = len(columns[1])
    return np.hstack(
        [
            np.tile(np.frombuffer(each, np.uint8), (count, 1)) if isinstance(each, bytes) else each
            for each in columns
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("--genomes", type=Path, required=True, help="a folder of .fna.xz files")
    parser.add_argument("--copies", type=int, default=1, help="of each genome, up to 12")
    parser.add_argument("--pairs", type=int, required=True)
    given = parser.parse_args()
    write_community(given.prefix, read_genomes(given.genomes, given.copies), given.pairs)


if __name__ == "__main__":
    main()
