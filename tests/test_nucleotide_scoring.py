"""Schemes for DNA, against blastn and the published EDNAFULL."""

import shutil
import subprocess

import numpy as np
import pytest
from Bio.Align import substitution_matrices

from biowarp.errors import InputError, OptionError
from biowarp.sequences import alphabet
from biowarp.sequences.scoring import Scoring, load_nucleotide_scoring, load_scoring

IUPAC = "ACGTRYMKWSBDHVN"
TRANSITIONS = " A C G U\nA 4 -5 -1 -5\nC -5 4 -5 -1\nG -2 -5 4 -5\nU -5 -1 -5 4\n"


def total(scoring, query, target):
    return scoring.matrix[alphabet.encode(query), alphabet.encode(target)].sum()


def test_the_default_is_that_of_blastn():
    scoring = load_nucleotide_scoring()
    assert (scoring.name, scoring.gap_open, scoring.gap_extend) == ("reward 2, penalty -3", 5, 2)
    assert [total(scoring, "A", letter) for letter in "ACRYDN"] == [2, -3, -1, -3, -1, -2]
    assert scoring.nucleotides
    assert scoring != Scoring(scoring.name, scoring.matrix, 5, 2)


@pytest.mark.parametrize("matrix", [None, "EDNAFULL"])
def test_letters_beyond_iupac(matrix):
    scores = load_nucleotide_scoring(matrix).matrix
    t, u, n, x = alphabet.encode("TUNX")
    assert not scores[x].any()
    for alias, meaning in [(u, t), *((code, n) for code in alphabet.encode("EFIJLOPQZ*"))]:
        assert np.array_equal(scores[alias], scores[meaning])
        assert np.array_equal(scores[:, alias], scores[:, meaning])
    assert np.array_equal(scores[:, x], scores[:, n])


@pytest.mark.skipif(not shutil.which("blastn"), reason="BLAST+ is not installed")
@pytest.mark.parametrize(("reward", "penalty"), [(2, -3), (1, -2), (5, -4)])
def test_every_pair_of_iupac_codes_scores_as_in_blastn(tmp_path, reward, penalty):
    flanks = np.random.default_rng(1).choice(list("ACGT"), (len(IUPAC) ** 2, 2, 25))
    pairs = [(row, column) for row in IUPAC for column in IUPAC]
    for side, name in enumerate(["queries", "targets"]):
        texts = ["".join([*a, pair[side], *b]) for pair, (a, b) in zip(pairs, flanks, strict=True)]
        (tmp_path / name).write_text("".join(f">s{i}\n{text}\n" for i, text in enumerate(texts)))
    scoring = load_nucleotide_scoring(reward=reward, penalty=penalty)
    command = (
        "blastn -task blastn -query queries -subject targets -dust no -evalue 1e-8 "
        f"-reward {reward} -penalty {penalty} "
        f"-gapopen {scoring.gap_open} -gapextend {scoring.gap_extend} -outfmt"
    )
    report = subprocess.check_output(
        [*command.split(), "6 score qseq sseq"], cwd=tmp_path, text=True
    )
    rows = [line.split() for line in report.splitlines()]
    assert {(query[25], target[25]) for _, query, target in rows} == set(pairs)
    assert [total(scoring, *row[1:]) for row in rows] == [int(row[0]) for row in rows]


@pytest.mark.parametrize("name", ["EDNAFULL", "nuc.4.4"])
def test_ednafull(name):
    scoring, published = load_nucleotide_scoring(name), substitution_matrices.load("NUC.4.4")
    assert all(total(scoring, a, b) == published[a, b] for a in IUPAC for b in IUPAC)
    assert (scoring.gap_open, scoring.gap_extend) == (10, 6)


def test_a_file_may_hold_only_the_bases_of_rna(tmp_path):
    (tmp_path / "mine").write_text(TRANSITIONS)
    scoring = load_nucleotide_scoring(tmp_path / "mine", gap_open=9)
    assert (scoring.name, scoring.gap_open) == ("mine", 9)
    pairs = ["AG", "GA", "TU", "CT", "AR", "AN", "XA"]
    assert [total(scoring, *pair) for pair in pairs] == [-1, -2, 4, -1, 2, -2, 0]


def test_files_of_the_wrong_kind(tmp_path):
    (tmp_path / "protein").write_text(str(substitution_matrices.load("BLOSUM62")))
    with pytest.raises(OptionError, match="protein matrix"):
        load_nucleotide_scoring(tmp_path / "protein")
    (tmp_path / "partial").write_text(TRANSITIONS.replace("G", "N"))
    with pytest.raises(InputError, match="line 1: no column for G"):
        load_nucleotide_scoring(tmp_path / "partial")
    with pytest.raises(OptionError, match="EDNAFULL is a nucleotide matrix"):
        load_scoring("EDNAFULL")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": 3}, "penalty .* not 3; .* minus sign"),
        ({"penalty": 0}, "penalty must be"),
        ({"penalty": -1.5}, "penalty must be"),
        ({"reward": 0}, "reward must be"),
        ({"reward": True}, "reward must be"),
        ({"reward": 10_001}, "1 to 10,000"),
        ({"matrix": "EDNAFULL", "reward": 1}, "not both"),
        ({"matrix": "blosum62"}, "BLOSUM62 is a protein matrix"),
        ({"matrix": "DNAFULL"}, "unknown matrix 'DNAFULL'.*EDNAFULL"),
        ({"gap_open": -5}, "gap open cost"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(OptionError, match=message):
        load_nucleotide_scoring(**options)
