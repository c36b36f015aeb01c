import random

import pytest
from bin_reads_reference import (
    dna,
    expected_pieces,
    fastq,
    load,
    pieces_of,
    reverse_complement,
    write,
)

from biowarp.binning.reads.adapters import ADAPTERS
from biowarp.binning.reads.sources import Library

READ = dna(150, 1)


@pytest.fixture
def kept(tmp_path):
    def trim(bases, qualities=None):
        return "".join(pieces_of(load(write(tmp_path / "r.fq", fastq("r", bases, qualities))))[0])

    return trim


def load_pairs(folder, pairs):
    files = [
        write(folder / f"{mate}.fq", *(fastq(f"r{n}", *pair[mate]) for n, pair in enumerate(pairs)))
        for mate in (0, 1)
    ]
    return load(Library(*files))


def messy_pair(rng):
    insert = "".join(rng.choices("ACGT", k=rng.choice([0, 20, 29, 60, 120, 145, 400, 700])))
    mates = []
    for strand in (insert, reverse_complement(insert)):
        beyond = rng.choice([*ADAPTERS.values(), "", "", dna(30, rng.random())])
        beyond += rng.choice("ACG") * rng.randrange(30) + "G" * 200
        letters = list((strand + beyond)[: rng.choice([0, 7, 31, 64, 150, 150, 161, 321, 500])])
        for _ in range(rng.choice([0, 0, 2, 6]) * (len(letters) > 30)):
            place, size = rng.randrange(len(letters)), rng.choice([1, 1, 1, 3, 4, 5])
            letters[place : place + size] = rng.choice("ACGTNNNRu") * size
        qualities = rng.choices(rng.choice(["I", "!", "+", "FFFFF:,#", "#%'+5"]), k=len(letters))
        for place in range(rng.randrange(2 * len(letters) + 1), len(letters)):
            qualities[place] = rng.choice("##,F")
        bases = "".join(letters)
        mates.append((bases.lower() if rng.random() < 0.1 else bases, "".join(qualities)))
    return mates


def test_messy_pairs_match_the_reference(tmp_path):
    rng = random.Random(1)
    pairs = [messy_pair(rng) for _ in range(1500)]
    reads = load_pairs(tmp_path, pairs)
    assert pieces_of(reads) == [expected_pieces(*pair) for pair in pairs]
    assert reads.trimming.reads == 3000
    assert reads.trimming.bases == sum(len(bases) for pair in pairs for bases, _ in pair)
    assert reads.trimming.kept_bases == reads.pieces.lengths.sum()
    assert min(reads.trimming[:-2]) > 100  # all but primers


def test_clean_reads_lose_next_to_nothing(tmp_path):
    rng = random.Random(2)
    pairs = [
        [("".join(rng.choices("ACGT", [35, 15, 15, 35], k=150)),) for _ in range(2)]
        for _ in range(2000)
    ]
    trimming = load_pairs(tmp_path, pairs).trimming
    assert trimming.kept_bases > 0.999 * trimming.bases


@pytest.mark.parametrize("adapter", ADAPTERS.values())
@pytest.mark.parametrize("insert", [60, 61, 62, 63])
def test_adapters_go_with_all_that_follows(kept, adapter, insert):
    bases = dna(insert, 3)
    assert kept(bases + adapter + dna(50, 4)) == bases
    for size in range(8, 24):
        assert kept(bases + adapter[:size]) == bases
    for place in range(24):
        wrong = adapter[:place] + reverse_complement(adapter[place]) + adapter[place + 1 :]
        assert kept(bases + wrong + dna(50, 4)) == bases


@pytest.mark.parametrize("size", [30, 77, 149])
def test_mates_that_read_through_an_unknown_adapter_are_cut(tmp_path, size):
    insert = "TGCAACGT" + dna(size - 8, 5)
    strands = [insert, reverse_complement(insert)]
    pair = [((strand + dna(150, 6 + mate))[:150],) for mate, strand in enumerate(strands)]
    assert pieces_of(load_pairs(tmp_path, [pair])) == [strands]


def test_mates_that_only_overlap_stay_whole(tmp_path):
    insert = dna(170, 7)
    mates = [insert[:150], reverse_complement(insert)[:150]]
    assert pieces_of(load_pairs(tmp_path, [[(mate,) for mate in mates]])) == [mates]


def test_homopolymer_tails_are_cut(kept):
    bases = dna(80, 8)[:-1]
    assert kept(bases + "G" * 70) == bases
    assert kept(bases + "GGGGGGGTGGGGGGGGGGGGGGGAGGGGGGGGGC") == bases
    assert kept(bases + "A" * 20 + "G" * 40) == bases
    assert kept("G" * 150) == ""
    assert kept(bases + "G" * 20 + bases) == bases + "G" * 20 + bases


def test_low_quality_ends_are_cut(kept):
    assert kept(READ, "#" * 5 + "I" * 100 + "#,I#," * 9) == READ[5:105]
    assert kept(READ, "I" * 70 + "##" + "I" * 78) == READ


@pytest.mark.parametrize("quality", '!"#+-~')
def test_one_quality_throughout_is_not_low(kept, quality):
    assert kept(READ, quality * 150) == READ


def test_a_noisy_long_read_stays_nearly_whole(kept):
    rng = random.Random(9)
    qualities = "".join(chr(33 + min(int(rng.gammavariate(2.5, 4)), 50)) for _ in range(20_000))
    assert len(kept(dna(20_000, 9), qualities)) > 19_900


def test_unknown_bases(kept):
    assert kept("NN" + READ + "NRN") == READ
    assert kept(READ[:40] + "NNNN" + READ[44:]) == READ[44:]
    assert kept("N" * 150) == ""
    patched = kept(READ[:70] + "N" + READ[71:])
    assert (patched[:70], patched[71:]) == (READ[:70], READ[71:])
    assert kept(READ.lower().replace("t", "u")) == READ


@pytest.mark.parametrize(
    ("length", "sizes"),
    [(29, []), (30, [30]), (160, [160]), (161, [81, 80]), (481, [121, 120, 120, 120])],
)
def test_long_reads_are_cut_evenly(tmp_path, length, sizes):
    bases = dna(length, 10)
    [pieces] = pieces_of(load(write(tmp_path / "r.fa", f">r\n{bases}\n")))
    assert list(map(len, pieces)) == sizes
    assert "".join(pieces) == bases[: sum(sizes)]


@pytest.mark.parametrize("size", [12, 27, 32, 45, 63])
def test_primers_that_many_reads_begin_with_are_cut(tmp_path, size):
    primers, inserts = (dna(size, 1), dna(20, 2), ""), [dna(90, n) for n in range(10, 1210)]
    reads = [primers[n % 3] + insert for n, insert in enumerate(inserts)]
    reads[0] = "CATG"["ACGT".index(reads[0][0])] + reads[0][1:]
    loaded = load(write(tmp_path / "r.fq", *(fastq("r", read) for read in reads)))
    assert pieces_of(loaded) == [[insert] for insert in inserts]
    assert loaded.trimming[-2:] == (800, 400 * (size + 20))
    assert loaded.trimming.kept_bases == 90 * 1200


def test_copies_of_a_read_and_a_rare_start_are_no_primers(tmp_path):
    reads = [READ] * 500 + [dna(50, 2)] * 500 + [dna(150, n) for n in range(10, 2000)]
    reads += [dna(30, 3) + dna(120, n) for n in range(2000, 2040)]
    loaded = load(write(tmp_path / "r.fq", *(fastq("r", read) for read in reads)))
    assert loaded.trimming.primer_reads == 0
