"""Everything that the Python API accepts as sequences."""

import gzip
import io
import itertools
from pathlib import Path

import pandas as pd
import pytest
from Bio import SeqIO
from Bio.Seq import MutableSeq, Seq
from Bio.SeqRecord import SeqRecord

from biowarp.errors import BiowarpWarning, InputError, OptionError
from biowarp.sequences.sources import describe, iter_sequence_blocks, read_sequences, size_hint

FASTA = ">a first\nMKVL\n>b\nWW\n"
PAIRS = [("a first", "MKVL"), ("b", "WW")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("both.fa").write_text(FASTA)
    Path("a.fa").write_text(">a first\nMKVL")
    Path("b.fq.gz").write_bytes(gzip.compress(b"@b\nWW\n+\nII\n"))


def records(*blocks):
    return [(each.title(i), each.text(i)) for each in blocks for i in range(len(each))]


def parsed():
    return SeqIO.parse(io.StringIO(FASTA), "fasta")


SOURCES = {
    "str path": lambda: "both.fa",
    "path": lambda: Path("both.fa"),
    "paths": lambda: ["a.fa", Path("b.fq.gz")],
    "FASTA text": lambda: FASTA,
    "indented FASTA text": lambda: "\n  " + FASTA.replace("\n", "\n  "),
    "FASTQ text": lambda: "@a first\nMKVL\n+\nIIII\n@b\nWW\n+\nII",
    "pairs": lambda: PAIRS,
    "tuple of pairs": lambda: tuple(PAIRS),
    "iterator": lambda: iter(PAIRS),
    "untidy pairs": lambda: [("a\nfirst", "1 mk-\r\nvl*"), ("b", Seq("W.W"))],
    "mapping": lambda: dict(PAIRS),
    "records": parsed,
    "mapping of records": lambda: SeqIO.to_dict(parsed()),
    "built records": lambda: [SeqRecord(Seq("MKVL"), "a", description="first"), PAIRS[1]],
    "text file": lambda: io.StringIO("\ufeff" + FASTA),
    "binary file": lambda: io.BytesIO(gzip.compress(FASTA.encode())),
    "mixture": lambda: ["a.fa", SeqRecord(Seq("WW"), "b")],
    "sequence set": lambda: read_sequences(PAIRS),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_every_kind_of_source_gives_the_same_records(kind):
    assert records(read_sequences(SOURCES[kind]())) == PAIRS
    blocks = list(iter_sequence_blocks(SOURCES[kind](), block_residues=5))
    assert [records(block) for block in blocks] == [PAIRS[:1], PAIRS[1:]]


@pytest.mark.parametrize(
    "source",
    [
        "MK-VL*",
        "MK\n..vl",
        " 1 MK VL 4",
        Seq("MKVL"),
        MutableSeq("MKVL"),
        SeqRecord(Seq("MKVL")),
        ("", "MKVL"),
        ["mkvl"],
    ],
    ids=itertools.count(),
)
def test_an_unnamed_sequence_is_named_after_its_role(source):
    assert records(read_sequences(source, role="query")) == [("query_1", "MKVL")]


def test_names_count_items():
    sequences = read_sequences(["MK", ("named", "VL"), "WW"])
    assert [title for title, _ in records(sequences)] == ["sequence_1", "named", "sequence_3"]


def test_a_tuple_of_two_strings_is_a_pair():
    assert records(read_sequences(("MK", "VL"))) == [("MK", "VL")]
    with pytest.warns(BiowarpWarning, match="give files as a list"):
        assert len(read_sequences(("a.fa", "both.fa"))) == 1


def test_an_existing_file_wins_only_when_it_is_given_alone():
    Path("MKV").write_text(FASTA)
    assert records(read_sequences("MKV")) == PAIRS
    assert records(read_sequences(["MKV"])) == [("sequence_1", "MKV")]


@pytest.mark.parametrize("name", ["absent.fasta", "DB.FA", "data/db", "P12345", "a.fa\n"])
def test_a_missing_file_is_not_read_as_a_sequence(name):
    for source in (name, [name]):
        with pytest.raises(InputError, match="no such file"):
            read_sequences(source)


def test_a_word_may_be_a_mistyped_file_name():
    with pytest.warns(BiowarpWarning, match="no file is named 'proteins'"):
        assert read_sequences("proteins").text(0) == "PROTEINS"


def test_names_and_sequences_cannot_forge_records():
    assert records(read_sequences(("a\nMK\r>b", "VL"))) == [("a MK >b", "VL")]
    for sequence in ("MK\n>b\nVL", ">b\nVL"):
        with pytest.raises(InputError, match="record 'a': '>' is not a residue"):
            read_sequences(("a", sequence))


def test_sequences_in_memory_are_checked_like_files():
    with pytest.raises(InputError, match=r"^the given sequences, record 'b': '\?' is not"):
        read_sequences({"a": "MK", "b": "M?"})
    with pytest.warns(BiowarpWarning, match="record 'a': skipped"):
        assert records(read_sequences({"a": "", "b": "M"})) == [("b", "M")]
    with pytest.warns(BiowarpWarning), pytest.raises(InputError, match="no sequences"):
        read_sequences("")


def test_an_empty_iterable_is_an_empty_set():
    assert len(read_sequences([])) == 0
    assert list(iter_sequence_blocks({})) == []
    assert list(iter_sequence_blocks(read_sequences([]))) == []


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "type NoneType; give a path"),
        (b"MKV", "type bytes; give a path"),
        ([["a", "MKV"]], "type list; give a path"),
        ({"a": 1.5}, "record 'a': the sequence must be a str"),
        (SeqRecord(None, "a"), "record 'a': the sequence must be a str"),
        (SeqRecord(Seq(None, 5), "a"), "record 'a': it has no letters"),
        (pd.DataFrame({"id": ["a"], "seq": ["MKV"]}), "from a table"),
    ],
    ids=itertools.count(),
)
def test_wrong_types_are_explained(source, message):
    with pytest.raises(InputError, match=message):
        read_sequences(source)


def test_an_endless_iterable_is_streamed():
    endless = ((f"s{number}", "MKVL") for number in itertools.count())
    blocks = itertools.islice(iter_sequence_blocks(endless, block_residues=40), 3)
    assert [block.name(0) for block in blocks] == ["s0", "s10", "s20"]


def test_blocks_must_have_room():
    with pytest.raises(OptionError, match="block_residues"):
        iter_sequence_blocks("MKV", block_residues=0)


def test_describe():
    assert describe(Path("both.fa")) == describe(["both.fa"]) == "both.fa"
    assert describe("-") == "standard input"
    assert describe(["a.fa", "both.fa"]) == "the 2 given files"
    for source in ("MKV", FASTA, PAIRS, iter(PAIRS), []):
        assert describe(source) == "the given sequences"


def test_size_hint_consumes_nothing():
    assert size_hint("both.fa") == len(FASTA)
    assert size_hint("b.fq.gz") > Path("b.fq.gz").stat().st_size
    for source in (PAIRS, dict(PAIRS), list(parsed()), read_sequences(PAIRS), "MKVLWW"):
        assert size_hint(source) == 6
    pairs = iter(PAIRS)
    for source in ("-", "absent.fa", ["MKV", "-"], pairs, io.StringIO(FASTA)):
        assert size_hint(source) is None
    assert list(pairs) == PAIRS
