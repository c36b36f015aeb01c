"""SEG against NCBI's segmasker. Lower case marks the masked residues."""

import shutil
import subprocess

import numpy as np
import pytest

from biowarp.compute.arrays import offsets_of
from biowarp.sequences import alphabet
from biowarp.sequences.matrices.scale import BACKGROUND, STANDARD_CODES
from biowarp.sequences.seg import mask_low_complexity
from biowarp.sequences.sequence_set import SequenceSet

RECORDED_FROM_SEGMASKER = [
    "M",
    "AAAAAAAAAAA",
    "aaaaaaaaaaaa",
    "ACDEFGHIKLMNPQRSTVWYACDEFGHIKLMNPQRSTVWY",
    "MKTWYHRDECaaaaaaaxxaaaaaaaFGHIKLMNPCW",
    "MKTWYHRDECAAAAXXXAAAAFGHIKLMNPCW",
    "MKTWYHRDECXXXXXXXXXXXXXXXXXXxxqqqqqqqqqqqqqqFGHIKLMNPCW",
    "ssssbsssszssssussss",
    "MANLGCWMLVLFVATWSDLGLCKKRPKPGGWNTGGSRYPGQGSPGGNRYppqggggwgqphgggwgqphggg",
    "WYHRDECMKstsststssatsPLNDEFqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqHIKLMW",
    "WYHRDECMKstsststssatspstpaQSPqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqHIKLMW",
]


def sequence_set(texts):
    return SequenceSet(
        alphabet.encode("".join(texts).upper()),
        offsets_of(np.array([len(text) for text in texts], np.int64)),
        np.empty(0, np.uint8),
        np.zeros(len(texts) + 1, np.int64),
    )


def masked(*texts):
    return alphabet.decode(mask_low_complexity(sequence_set(texts)))


def with_x(marked):
    return "".join("X" if letter.islower() else letter for letter in marked)


@pytest.mark.parametrize("marked", RECORDED_FROM_SEGMASKER)
def test_recorded_cases(marked):
    assert masked(marked) == with_x(marked)


def test_sequences_do_not_affect_their_neighbours():
    texts = RECORDED_FROM_SEGMASKER + RECORDED_FROM_SEGMASKER[::-1]
    assert masked(*texts) == with_x("".join(texts))
    assert masked("A" * 11, "A" * 11) == "A" * 22


def test_the_input_is_left_alone():
    sequences = sequence_set(["Q" * 30])
    assert alphabet.decode(mask_low_complexity(sequences)) == "X" * 30
    assert sequences.text(0) == "Q" * 30


def test_no_sequences():
    assert masked() == ""


@pytest.mark.parametrize("unit", ["W", "GS", "GPP"])
def test_long_repeats_are_masked_whole(unit):
    assert set(masked(unit * 35_000)) == {"X"}


def patchy_protein(rng):
    """Ordinary stretches, stretches of a few amino acids, and some ambiguous letters."""
    parts = []
    for _ in range(rng.integers(1, 10)):
        few = rng.choice(STANDARD_CODES, rng.integers(1, 9))
        parts.append(rng.choice(STANDARD_CODES, rng.integers(1, 40), p=BACKGROUND))
        parts.append(rng.choice(few, rng.integers(0, 60)))
        parts.append(rng.choice(alphabet.encode("XXXBZUJO"), rng.choice([0, 0, 0, 1, 2, 3, 15])))
    return alphabet.decode(np.concatenate(parts))


@pytest.mark.skipif(not shutil.which("segmasker"), reason="segmasker is not installed")
def test_agrees_with_segmasker():
    rng = np.random.default_rng(3)
    texts = [patchy_protein(rng) for _ in range(1000)]
    report = subprocess.run(
        ["segmasker", "-outfmt", "fasta"],
        input="".join(f">s{index}\n{text}\n" for index, text in enumerate(texts)),
        check=True,
        capture_output=True,
        text=True,
    ).stdout
    marked = "".join(line for line in report.splitlines() if not line.startswith(">"))
    ours, theirs = alphabet.encode(masked(*texts)), alphabet.encode(with_x(marked))
    assert 0.2 < np.mean(theirs == alphabet.UNKNOWN) < 0.8
    # Rounding decides between equally probable compositions, and can move a region's end.
    assert np.mean(ours != theirs) < 1e-4
