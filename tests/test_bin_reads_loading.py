import bz2
import gzip
import io
import lzma
import os
import re
import threading

import pytest
from bin_reads_reference import dna, fastq, load, names_of, pieces_of, write

from biowarp.binning.reads.loading import load_reads
from biowarp.binning.reads.sources import Library, Sample
from biowarp.compute.resources import Resources
from biowarp.errors import BiowarpWarning, InputError, MemoryLimitError, OptionError

SMALL_BATCHES = 32 << 20  # of memory
READ = dna(100, 1)
PAIRS = [(dna(40 + n % 111, n), dna(40 + n % 83, -n - 1000)) for n in range(700)]
MATES = [[fastq(f"r{n}/{m + 1}", pair[m]) for n, pair in enumerate(PAIRS)] for m in (0, 1)]
INTERLEAVED = [record for pair in zip(*MATES, strict=True) for record in pair]


def named(path, *names):
    return write(path, *(fastq(name, READ) for name in names))


def assert_pairs(reads):
    assert names_of(reads) == [f"r{n}" for n in range(len(PAIRS))]
    assert reads.reads_per_fragment.tolist() == [2] * len(PAIRS)
    for pieces, pair in zip(pieces_of(reads), PAIRS, strict=True):
        assert tuple(pieces) == pair


@pytest.fixture
def mates(tmp_path):
    return Library(write(tmp_path / "1.fq", *MATES[0]), write(tmp_path / "2.fq", *MATES[1]))


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("max_memory", [None, SMALL_BATCHES])
def test_threads_and_batches_change_nothing(tmp_path, mates, threads, max_memory):
    assert_pairs(load(mates, threads=threads, max_memory=max_memory))
    interleaved = write(tmp_path / "both.fq", *INTERLEAVED)
    assert_pairs(load(interleaved, threads=threads, max_memory=max_memory))


def as_fasta(text):
    return re.sub(rb"@(.*)\n(.{30})(.*)\n\+\n.*\n", rb">\1\n\2\n\3\n", text)


@pytest.mark.parametrize(
    "change",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        as_fasta,
        lambda text: text.decode().encode("utf-16"),
        lambda text: text.decode().encode("utf-8-sig"),
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: text.replace(b"\n@r400/", b"\n\n@r400/"),
        bytes.rstrip,
    ],
)
def test_odd_files_give_the_clean_result(mates, change):
    mates.second.write_bytes(change(mates.second.read_bytes()))
    assert_pairs(load(mates, threads=4, max_memory=SMALL_BATCHES))


def test_one_program_may_feed_both_mates_pipes(tmp_path):
    pipes = [tmp_path / "1", tmp_path / "2"]
    for pipe in pipes:
        os.mkfifo(pipe)

    def feed():
        with pipes[1].open("w") as second, pipes[0].open("w") as first:
            for one, other in zip(*MATES, strict=True):
                first.write(one)
                second.write(other)

    threading.Thread(target=feed, daemon=True).start()
    assert_pairs(load(Library(*pipes)))


def test_samples_of_mixed_libraries_keep_repeated_names_apart(tmp_path, mates):
    singles = write(tmp_path / "single.fa", f">r0/1\n{READ}\n>r0/1 again\n>r7\n{dna(400, 2)}\n")
    other = io.BytesIO("".join(INTERLEAVED[:6]).encode())
    samples = [Sample("a", (mates, Library(singles))), Sample("b", (Library(other),))]
    steps = []
    reads = load_reads(
        samples, Resources("cpu", 1), lambda *step: steps.append(step), keep_for_writing=False
    )
    assert reads.pieces.sample_starts.tolist() == [0, 703, 706]
    assert reads.library_starts.tolist() == [0, 700, 703, 706]
    assert names_of(reads)[699:] == ["r699", "r0/1", "r0/1", "r7", "r0", "r1", "r2"]
    assert reads.reads_per_fragment[699:].tolist() == [2, 1, 1, 1, 2, 2, 2]
    assert list(map(len, pieces_of(reads)[699:])) == [2, 1, 0, 3, 2, 2, 2]
    assert steps == sorted(steps)
    assert steps[0][::2] == ("reading", 0)


def test_an_empty_read_keeps_its_place(tmp_path):
    first = write(tmp_path / "1.fq", fastq("a", ""), fastq("b", READ), fastq("c", ""))
    second = write(tmp_path / "2.fa", f">a\n{READ}\n>b\n\n>c")
    reads = load(Library(first, second))
    assert (names_of(reads), pieces_of(reads)) == (["a", "b", "c"], [[READ], [READ], []])
    assert (reads.trimming.reads, reads.trimming.short_reads) == (6, 4)


@pytest.mark.parametrize(
    ("first", "second", "name"),
    [
        ("x/1", "x/2", "x"),
        ("x/2", "x/1", "x"),
        ("x/1", "x", "x"),
        ("x:1 1:N:0:ACGT", "x:1 2:N:0:ACGT", "x:1"),
        ("x/1\tBX:Z:A", "x/2 other", "x"),
        ("SRR1.1 1 length=100", "SRR1.1 1 length=100", "SRR1.1"),
        ("SRR1.1.1", "SRR1.1.2", "SRR1.1"),
        (" é_1", "é_2", "é"),
    ],
)
def test_names_that_pair(tmp_path, first, second, name):
    files = named(tmp_path / "1.fq", first), named(tmp_path / "2.fq", second)
    assert names_of(load(Library(*files))) == [name]


@pytest.mark.parametrize(
    ("first", "second"),
    [("x/1", "y/2"), ("x/1", "x/1"), ("x1", "x2"), ("x", "xx"), ("x.1", "x_2"), ("x.1", "x")],
)
def test_names_that_do_not_pair(tmp_path, first, second):
    files = named(tmp_path / "1.fq", "a", first), named(tmp_path / "2.fq", "a", second)
    message = f"{files[0]}, record 2 ('{first}') and {files[1]}, record 2 ('{second}') are not"
    with pytest.raises(InputError, match=re.escape(message)):
        load(Library(*files))


@pytest.mark.parametrize(
    ("names", "fragments"),
    [
        ("a/1 a/2 b/1 b/2", 2),
        ("a a", 1),
        ("a", 1),
        ("a a a a", 4),
        ("a b b", 3),
        ("SRR1.1 SRR1.2", 2),
        ("SRR1.1 SRR1.2 SRR1.3 SRR1.4", 4),
        ("read_1 read_2 read_3", 3),
        ("SRR1.1 SRR1.1 SRR1.2 SRR1.2", 2),
        ("SRR1.1.1 SRR1.1.2", 1),
        ("a.1 a.2 b.1 b.2", 2),
    ],
)
def test_interleaving_is_told_from_the_names(tmp_path, names, fragments):
    path = named(tmp_path / "r.fq", *names.split())
    assert load(path).pieces.fragments == fragments
    assert names_of(load(Library(path, interleaved=False))) == names.split()


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("max_memory", [None, SMALL_BATCHES])
def test_the_first_bad_record_is_named(tmp_path, mates, threads, max_memory):
    def refused(library, message):
        with pytest.raises(InputError, match=message):
            load(library, threads=threads, max_memory=max_memory)

    write(mates.second, *MATES[1][:650])
    refused(mates, r"1.fq, record 651 \('r650/1'\) has no mate, as .*2.fq ends after 650 records")
    refused(Library(*mates.sources[::-1]), r"1.fq, record 651 ")
    write(mates.second, *MATES[1][:690], *MATES[1][691:], "damage")
    refused(mates, r"record 691 \('r690/1'\) and .*2.fq, record 691 \('r691/2'\)")
    write(mates.second, *MATES[1][:690], MATES[1][690][:-5])
    refused(mates, "2.fq, line 2761, record 'r690/2': .*quality")
    mates.second.write_bytes(gzip.compress("".join(MATES[1]).encode())[:-500])
    refused(mates, "gzip data is truncated")
    refused(write(tmp_path / "i.fq", *INTERLEAVED[:-1]), r"record 1,399 \('r699/1'\) has no mate")
    refused(write(tmp_path / "i.fq", *INTERLEAVED[:601], *INTERLEAVED[602:]), "601 .* 602 .* not")


def test_a_file_given_twice_is_refused(tmp_path, mates):
    (link := tmp_path / "link.fq").symlink_to(mates.first)
    stream = io.BytesIO()
    for libraries in ([Library(link, link)], [mates, link], [stream, stream], ["-", "-"]):
        with pytest.raises(OptionError, match="given twice"):
            load(*libraries)


def test_two_files_of_one_casava_mate_get_a_warning(tmp_path):
    files = [named(tmp_path / name, "x 1:N:0:ACGT") for name in ("R1.fq", "I1.fq")]
    with pytest.warns(BiowarpWarning, match="both say that they hold mate 1"):
        load(Library(*files))


def test_a_missing_file_is_found_before_any_is_read(tmp_path):
    stream = io.BytesIO(b">r\nACGT\n")
    with pytest.raises(InputError, match=r"missing\.fq: no such file"):
        load(stream, tmp_path / "missing.fq")
    assert stream.tell() == 0


def test_other_content_is_refused(tmp_path):
    protein = "MKVLAAGIVGLPNVGKSTLFNALTKAGIEAANYPFCTIEPNTGVVPMPDPRLDQLAEIVKPQ"
    with pytest.raises(InputError, match=r"record 2 \('p'\): this is protein"):
        load(write(tmp_path / "p.fa", f">d\n{READ}\n>p\n{protein}\n"))
    with pytest.raises(InputError, match="a SAM file"):
        load(write(tmp_path / "r.sam", "@HD\tVN:1.6\n"))


def test_an_empty_file_is_skipped_unless_the_sample_has_no_other(tmp_path, mates):
    empty = write(tmp_path / "empty.fq")
    with pytest.warns(BiowarpWarning, match="empty.fq: empty"):
        assert_pairs(load(empty, mates))
    with pytest.raises(InputError, match=r"empty\.fq: no reads"):
        load(empty)


@pytest.mark.parametrize("threads", [1, 4])
def test_too_many_reads_are_refused_early_with_the_size_needed(tmp_path, threads):
    path = write(tmp_path / "r.fa", f">name\n{READ}\n" * 200_000)  # which need 24.4 MiB
    steps = []
    with pytest.raises(MemoryLimitError, match=r"needs about 22[56] MiB .* has 32 MiB"):
        load_reads(
            [Sample("s", (Library(path),))],
            Resources("cpu", threads, 32 << 20),
            lambda *step: steps.append(step),
            keep_for_writing=False,
        )
    assert steps[-1][1] < steps[-1][2] / 4
    with pytest.raises(MemoryLimitError, match="needs at least"):
        load(io.BytesIO(path.read_bytes()), max_memory=32 << 20)
    assert load(path, threads=threads, max_memory=225 << 20).pieces.fragments == 200_000


def test_a_gpu_s_libraries_count_against_the_host_s_memory(tmp_path):
    path = write(tmp_path / "r.fa", f">name\n{READ}\n" * 600_000)  # which need 73 MiB
    samples, limit = [Sample("s", (Library(path),))], 280 << 20
    with pytest.raises(MemoryLimitError, match=r"on a GPU needs about 57\d MiB .* has 280 MiB"):
        load_reads(samples, Resources("cuda", 1, limit), lambda *_: None, keep_for_writing=False)
    assert load(path, max_memory=limit).pieces.fragments == 600_000


def test_a_file_that_packs_well_says_nothing_of_the_others(tmp_path):
    flat, rich = tmp_path / "flat.fq.gz", tmp_path / "rich.fq.gz"
    flat.write_bytes(gzip.compress(f"@r\n{READ}\n+\n{'I' * len(READ)}\n".encode() * 100_000, 1))
    rich.write_bytes(gzip.compress(f"@r\n{READ}\n+\n{'I' * len(READ)}\n".encode() * 20_000, 0))
    assert load(flat, rich, max_memory=64 << 20).pieces.fragments == 120_000
