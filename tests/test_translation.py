"""Complements and genetic codes against Biopython and blastx."""

import itertools
import shutil
import subprocess

import numpy as np
import pytest
from Bio.Data import CodonTable
from Bio.Seq import Seq

from biowarp.errors import OptionError
from biowarp.sequences import alphabet
from biowarp.sequences.translation import COMPLEMENT, codon_table

IUPAC = "ACGTRYMKWSBDHVN"
CODONS = ["".join(codon) for codon in itertools.product(IUPAC, repeat=3)]


def translated(text, genetic_code=1):
    first, second, third = alphabet.encode(text).reshape(-1, 3).T
    return alphabet.decode(codon_table(genetic_code)[first, second, third])


def test_complements():
    assert alphabet.decode(COMPLEMENT[alphabet.encode(IUPAC)]) == Seq(IUPAC).complement()
    assert alphabet.decode(COMPLEMENT[alphabet.encode("UXE*")]) == "AXE*"


@pytest.mark.parametrize("genetic_code", CodonTable.unambiguous_dna_by_id)
def test_every_genetic_code_matches_biopython(genetic_code):
    table = CodonTable.unambiguous_dna_by_id[genetic_code].forward_table
    codons = ["".join(codon) for codon in itertools.product("ACGT", repeat=3)]
    expected = "".join(table.get(codon, "*") for codon in codons)
    assert translated("".join(codons), genetic_code) == expected
    assert translated("".join(codons).replace("T", "U"), genetic_code) == expected


def test_ambiguous_codons():
    assert translated("GCN TAR TRA RAY SAA MTT NNN TGN GCX GCE XXX".replace(" ", "")) == (
        "A**BZJXXAAX"
    )


@pytest.mark.skipif(not shutil.which("blastx"), reason="BLAST+ is not installed")
@pytest.mark.parametrize("genetic_code", [1, 2])
def test_ambiguous_codons_match_blastx(tmp_path, genetic_code):
    # Tryptophans hold each codon in the alignment. Every codon that may not be X is tried.
    known = [codon for codon in CODONS if translated(codon, genetic_code) != "X"]
    dna = "TGGTGG".join(["", *known, *CODONS[::11], ""])
    protein = translated(dna, genetic_code)
    (tmp_path / "dna").write_text(f">dna\n{dna}\n")
    (tmp_path / "protein").write_text(f">protein\n{protein}\n")
    options = f"-seg no -comp_based_stats 0 -max_hsps 1 -query_gencode {genetic_code}"
    command = [*f"blastx -query dna -subject protein {options}".split(), "-outfmt", "6 qseq"]
    report = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    assert report.stdout.strip() == protein


@pytest.mark.parametrize("genetic_code", [0, 7, 34, -1, True, 1.0, "1", None, [1]])
def test_an_unknown_genetic_code_lists_the_known_ones(genetic_code):
    with pytest.raises(OptionError, match=r"unknown genetic code .* 5, 6, 9, 10"):
        codon_table(genetic_code)


def test_a_shared_table_cannot_be_changed():
    assert codon_table(np.int64(11)).shape == (27, 27, 27)
    assert not codon_table(11).flags.writeable
