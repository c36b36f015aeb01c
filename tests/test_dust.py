"""DUST against its definition and NCBI's dustmasker. Lower case marks the masked bases."""

import itertools
import shutil
import subprocess
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from biowarp.sequences import alphabet
from biowarp.sequences.dust import mask_low_complexity
from biowarp.sequences.sources import read_sequences


def masked(*texts):
    sequences = read_sequences([("name", text) for text in texts])
    result = alphabet.decode(mask_low_complexity(sequences))
    assert alphabet.decode(sequences.residues) == "".join(texts).upper()
    return result


def with_x(marked):
    return "".join("X" if letter.islower() else letter for letter in marked)


def patchy_dna(rng, parts):
    units = ("".join(rng.choice(list("ACGT"), rng.integers(1, 7))) for _ in range(parts))
    return "".join(unit * rng.choice([1, 1, 1, 1, 2, 3, 8, 30]) for unit in units)


@pytest.mark.parametrize(
    "marked",
    ["A", "AC", "AAAAAA", "aaaaaaa", "GCttttttttGAC", "uuuutttt", "N" * 99],
)
def test_short_cases(marked):
    assert masked(marked) == with_x(marked)


def test_no_region_crosses_an_ambiguous_base_or_a_record():
    assert masked("AAAAAANAAAAAA", "AAAAAA", "AAAAAAARA") == "AAAAAANAAAAAAAAAAAAXXXXXXXRA"


def by_definition(text):
    triplets = [text[start : start + 3] for start in range(len(text) - 2)]
    best, result = {}, list(text)
    for size, start in itertools.product(range(2, 63), range(len(triplets))):
        if start + size <= len(triplets):
            copies = Counter(triplets[start : start + size]).values()
            score = Fraction(sum(n * (n - 1) // 2 for n in copies), size - 1)
            inside = max(best.get((start + shift, size - 1), 0) for shift in (0, 1))
            best[start, size] = max(score, inside)
            if score > 2 and score >= inside:
                result[start : start + size + 2] = "X" * (size + 2)
    return "".join(result)


def test_masks_exactly_the_perfect_stretches():
    rng = np.random.default_rng(1)
    texts = [patchy_dna(rng, 10) for _ in range(12)]
    expected = "".join(map(by_definition, texts))
    assert 0.2 < expected.count("X") / len(expected) < 0.9
    assert masked(*texts) == expected


@pytest.mark.skipif(not shutil.which("dustmasker"), reason="dustmasker is not installed")
def test_agrees_with_dustmasker():
    rng = np.random.default_rng(2)
    texts = [patchy_dna(rng, rng.integers(1, 30)) for _ in range(500)]
    texts.append("".join(rng.choice(list("ACGT"), 100_000, p=[0.42, 0.08, 0.08, 0.42])))
    report = subprocess.run(
        ["dustmasker", "-outfmt", "fasta"],
        input="".join(f">s{index}\n{text}\n" for index, text in enumerate(texts)),
        check=True,
        capture_output=True,
        text=True,
    ).stdout
    marked = "".join(line for line in report.splitlines() if not line.startswith(">"))
    assert np.array_equal(alphabet.encode(masked(*texts)), alphabet.encode(with_x(marked)))
