import gzip
import io
import os
import resource
from collections import defaultdict

import numpy as np
import pytest
from bin_reads_reference import dna, fastq, ignore, load, write

from biowarp.binning.reads.sources import Library
from biowarp.compute.resources import Resources
from biowarp.errors import InputError, OptionError, OutputError

READ = dna(50, 1)


def written(reads, bins, folder, threads=1):
    names = [f"bin{number}" for number in range(max(bins) + 1)]
    resources = Resources("cpu", threads, 32 << 20)  # for small batches
    paths = reads.write_bins(np.array(bins, np.int32), names, folder, resources, ignore)
    assert paths == sorted(folder.iterdir())
    return {path.name: path.read_bytes().decode() for path in paths}


@pytest.mark.parametrize("threads", [1, 4])
def test_every_record_goes_unchanged_to_its_bin(tmp_path, threads):
    pairs = [
        [fastq(f"r{n}/{mate} note", dna(8 + n % 200, n).lower() + "G" * 20) for mate in (1, 2)]
        for n in range(2000)
    ]
    singles = [f">s{n} é\n{READ}\nNN-{READ}\n" for n in range(500)]
    second = tmp_path / "2.fq.gz"
    second.write_bytes(gzip.compress("".join(pair[1] for pair in pairs[:1500]).encode()))
    libraries = [
        Library(write(tmp_path / "1.fq", *(pair[0] for pair in pairs[:1500])), second),
        io.BytesIO(gzip.compress("".join(map("".join, pairs[1500:])).encode())),
        write(tmp_path / "single.fa", *singles),
        write(tmp_path / "single.fq", fastq("last", READ)),
    ]
    fragments = [{"1.fastq": first, "2.fastq": second} for first, second in pairs]
    fragments += [{"single.fasta": record} for record in singles]
    fragments += [{"single.fastq": fastq("last", READ)}]
    bins = np.random.default_rng(1).integers(-1, 5, len(fragments)).tolist()
    expected = defaultdict(str)
    for number, records in zip(bins, fragments, strict=True):
        for ending, record in records.items():
            expected[f"{'unbinned' if number < 0 else f'bin{number}'}_{ending}"] += record
    with load(*libraries, threads=threads, keep=True) as reads:
        assert written(reads, bins, tmp_path / "out", threads) == expected
        assert written(reads, bins, tmp_path / "again", threads) == expected


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("between", ["", "\n\n"])
@pytest.mark.parametrize(
    "records",
    [
        [fastq("a", READ), fastq("b", ""), "@c\nAC\nGT\n+c\nII\nII\n", fastq("d", READ)],
        [f">a\n{READ}\n", ">b\n\n", ">c\nAC\nGT\n", f">d\n{READ}\n"],
    ],
)
def test_line_breaks_are_kept_and_completed(tmp_path, records, between, ending):
    path = write(tmp_path / "reads", between.join(records).rstrip().replace("\n", ending))
    first, second = written(load(path, keep=True), [0, 1, 1, 0], tmp_path / "out").values()
    assert first == (records[0] + records[3]).replace("\n", ending)
    assert second == (records[1] + records[2]).replace("\n", ending)


def test_more_bins_than_file_handles(tmp_path):
    records = [fastq(f"r{n}", READ) for n in range(1200)]
    reads = load(write(tmp_path / "r.fq", *records), keep=True)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, limits[1]))
    try:
        files = written(reads, [*range(600)] * 2, tmp_path / "out")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert files == {f"bin{n}_single.fastq": records[n] + records[n + 600] for n in range(600)}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("I", "J"),
        lambda text: text + fastq("c", READ),
        lambda text: text[: len(text) // 2],
        lambda text: text[:-9],
        lambda text: "",
    ],
)
def test_a_changed_input_is_an_error(tmp_path, change):
    path = write(tmp_path / "r.fq", fastq("a", READ), fastq("b", READ))
    reads = load(path, keep=True)
    status = path.stat()
    write(path, change(path.read_text()))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(InputError, match=r"r\.fq: it changed"):
        written(reads, [0, 0], tmp_path / "out")


def test_what_cannot_be_written_is_refused(tmp_path):
    path = write(tmp_path / "1.fq", fastq("a", READ))
    with pytest.raises(InputError, match="one is FASTA and the other FASTQ"):
        load(Library(path, write(tmp_path / "2.fa", f">a\n{READ}\n")), keep=True)
    with pytest.raises(OptionError, match="not kept for writing"):
        written(load(path), [0], tmp_path)
    earlier = write(tmp_path / "bin0_single.fastq", "earlier")
    with pytest.raises(OutputError, match=r"bin0_single\.fastq"):
        written(load(path, keep=True), [0], tmp_path)
    assert earlier.read_text() == "earlier"
