import random

import pytest

from biowarp.errors import InputError
from biowarp.sequences import read_batch as column
from biowarp.sequences.read_batches import parsed_batches, read_batches


def outcome(reader, text, size):
    """The records as (header, bases, qualities, text as written), then any error."""
    blocks = (text[start : start + size] for start in range(0, len(text), size))
    found = []
    try:
        for batch in reader(blocks, "file"):
            held = batch.text.tobytes()
            for row in batch.places:
                found.append(
                    (
                        held[row[column.HEADER] : row[column.HEADER_END]],
                        held[row[column.BASES] :][: row[column.LENGTH]],
                        held[row[column.QUALITIES] :][: row[column.LENGTH] * batch.is_fastq],
                        held[row[column.RECORD] : row[column.RECORD_END]].rstrip(b"\r\n"),
                    )
                )
    except InputError as error:
        found.append(str(error))
    return found


def fast(blocks, label):
    return read_batches(blocks, label, 1)


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_fastq_keeps_qualities_and_empty_records(size):
    records = [b"@a x\nACGT\n+\n@+I!", b"@b\n\n+", b"@c\nAC\ng-t*\n+c\n1234\n56", b"@d\nN\n+\n#"]
    assert outcome(fast, b"\n\n".join(records), size) == [
        (b"a x", b"ACGT", b"@+I!", records[0]),
        (b"b", b"", b"", records[1]),
        (b"c", b"ACgt", b"1235", records[2]),
        (b"d", b"N", b"#", records[3]),
    ]


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_fasta_keeps_empty_records(size):
    records = [b">a\r\n1 AC-GT\r\n;note\r\n5 a*c**", b">b", b">c\r\n--", b">d\r\nTT"]
    assert outcome(fast, b";title\r\n" + b"\r\n".join(records), size) == [
        (b"a", b"ACGTa*c", b"", records[0]),
        (b"b", b"", b"", records[1]),
        (b"c", b"", b"", records[2]),
        (b"d", b"TT", b"", records[3]),
    ]


def test_the_fast_path_gives_the_parsers_records_and_errors():
    rng = random.Random(1)
    errors = 0
    for _ in range(1500):
        ending = rng.choice(["\n", "\n", "\r\n"])
        lines = []
        for number in range(rng.choice([1, 3, 20])):
            length = rng.choice([0, 1, 31, 32, 33, 64, 150])
            lines += [
                f"@r{number}" + rng.choice(["", " 1:N:0", "\tBC:Z:é"]),
                "".join(rng.choices("ACGTNacgt", k=length)),
                rng.choice(["+", f"+r{number}"]),
                "".join(rng.choices("!@+;>I~", k=length)),
            ]
        text = bytearray((ending.join(lines) + ending).encode())
        for _ in range(rng.randrange(3)):
            place = rng.randrange(len(text) + 1)
            put = rng.choices(b"\n\n\r\0 \t\v@+>;-*[`{1A\x7f\xa0\xff", k=rng.randrange(2))
            text[place : place + rng.choice([0, 1, 1, 40, len(text)])] = put
        expected = outcome(parsed_batches, bytes(text), 1 << 20)
        assert outcome(fast, bytes(text), rng.choice([17, 300, 1 << 20])) == expected, text
        errors += any(isinstance(each, str) for each in expected)
    assert 300 < errors < 1200


def test_more_tiny_records_than_expected_in_a_block():
    assert len(outcome(fast, b"@r\nA\n+\nI\n" * 1000, 1 << 20)) == 1000
    assert len(outcome(fast, b">r\nA\n" * 3000, 1 << 20)) == 3000
