"""Telling DNA and RNA from protein."""

import random

import pytest

from biowarp.sequences import type_evidence
from biowarp.sequences.alphabet import STANDARD_AMINO_ACIDS
from biowarp.sequences.nucleotide_check import looks_like_nucleotides
from biowarp.sequences.sources import read_sequences

DNA = "ATGGCGTACGTTAGCCGATAGGCTAACGTTAGC"


def flags(sequences):
    return looks_like_nucleotides(read_sequences(sequences)).tolist()


def test_nucleotides_are_flagged():
    sequences = [
        DNA[:20],
        DNA.replace("T", "U"),
        DNA + "RYK" + DNA,
        "N" * 500 + DNA + "N" * 500,
        "ATATTTAAATTAATATTTTAAAGATATTTAATTAC",
    ]
    assert flags(sequences) == [True] * len(sequences)


def test_peptides_of_the_same_letters_are_not():
    sequences = [
        DNA[:19],
        "A" * 100,
        "GT" * 50,
        "GA" * 100 + "T",
        "GAGAGS" * 20 + "TC",
        "N" * 100 + "ACGT",
        DNA + "MKVLEEFIPQ" * 10,
    ]
    assert flags(sequences) == [False] * len(sequences)


def test_each_record_of_a_mixture_gets_its_own_flag():
    rng = random.Random(1)
    expected = [rng.random() < 0.5 for _ in range(1000)]
    sequences = [
        "".join(rng.choices("ACGT" if is_dna else STANDARD_AMINO_ACIDS, k=rng.randint(25, 200)))
        for is_dna in expected
    ]
    assert flags(sequences) == expected
    assert flags([]) == []


@pytest.mark.parametrize("at_once", [1, 7, 33, 1000])
def test_proteins_are_found_wherever_the_counting_is_cut(at_once, monkeypatch):
    monkeypatch.setattr(type_evidence, "_COUNTED_AT_ONCE", at_once)
    sequences = read_sequences([DNA, "E", DNA + "EFI", DNA[1:] + "EFI", DNA, "MKVLAW"])
    assert type_evidence.protein_records(sequences).tolist() == [1, 3, 5]
