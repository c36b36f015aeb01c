"""Opening, decompressing and decoding."""

import bz2
import gzip
import io
import lzma
import os
import random
import struct
import sys
import threading
import zlib

import pytest
from xopen import xopen

from biowarp.errors import BiowarpWarning, InputError
from biowarp.files.input import estimate_size, open_input, read_text

TEXT = b">a\n" + bytes(random.Random(1).choices(b"ACDEFGHIKL\n", k=300))


def zstd_compress(data):
    target = io.BytesIO()
    with xopen(target, "wb", format="zst", threads=0) as stream:
        stream.write(data)
    return target.getvalue()


def bgzf_member(data):
    body = zlib.compress(data, wbits=-15)
    header = bytes.fromhex("1f8b08040000000000ff060042430200") + struct.pack("<H", len(body) + 25)
    return header + body + struct.pack("<II", zlib.crc32(data), len(data))


COMPRESS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd_compress,
}
each_compression = pytest.mark.parametrize("name", COMPRESS)


def content(file, **options):
    with open_input(io.BytesIO(file) if isinstance(file, bytes) else file, **options) as blocks:
        return b"".join(blocks)


@each_compression
@pytest.mark.parametrize("block_size", [1, 5, 1 << 18])
def test_every_member_is_read_however_slowly_bytes_arrive(name, block_size):
    members = b"".join(map(COMPRESS[name], (TEXT, b"", TEXT)))
    assert content(members, block_size=block_size) == TEXT * 2


@each_compression
def test_content_decides_and_not_the_name(name, tmp_path):
    (tmp_path / "packed.fa").write_bytes(COMPRESS[name](TEXT))
    (tmp_path / "plain.gz").write_bytes(TEXT)
    assert content(tmp_path / "packed.fa") == content(tmp_path / "plain.gz") == TEXT


def test_unusual_but_valid_compression():
    assert content(gzip.compress(gzip.compress(TEXT))) == TEXT
    assert content((lzma.compress(TEXT) + bytes(8)) * 2) == TEXT * 2
    assert content(b"\x50\x2a\x4d\x18\x04\0\0\0skip" + zstd_compress(TEXT)) == TEXT


@each_compression
def test_truncation_anywhere_is_an_error(name):
    member = COMPRESS[name](TEXT)
    for size in range(1, len(member)):
        with pytest.raises(InputError, match=f"{name} data is (truncated|corrupt)"):
            content(member + member[:size])
    with pytest.raises(InputError, match=f"{name} data is truncated"):
        content(member[:-10])


@each_compression
def test_a_damaged_later_member_is_an_error(name):
    member = COMPRESS[name](TEXT)
    with pytest.raises(InputError, match=f"{name} data is corrupt"):
        content(member + b"?" + member[1:])


def test_bgzf_warns_only_without_its_end_marker():
    assert content(bgzf_member(TEXT) + bgzf_member(b""), block_size=5) == TEXT
    with pytest.warns(BiowarpWarning, match="may be truncated"):
        assert content(bgzf_member(TEXT)) == TEXT


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("block_size", [1, 3, 1 << 18])
def test_text_comes_out_as_utf8(encoding, block_size):
    text = ">é \U0001f9ec\nMKV\n"
    assert content(text.encode(encoding), block_size=block_size) == text.encode()


def test_cut_utf16_is_an_error():
    with pytest.raises(InputError, match="text is damaged"):
        content(">a\nMKV".encode("utf-16")[:-1])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_opened_once(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    assert estimate_size(pipe) is None
    writer = threading.Thread(target=pipe.write_bytes, args=[gzip.compress(TEXT)], daemon=True)
    writer.start()
    assert content(pipe) == TEXT
    writer.join()


def test_standard_input_is_read_and_left_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(bz2.compress(TEXT))))
    assert content("-") == TEXT
    assert not sys.stdin.closed


def test_paths_that_cannot_be_read(tmp_path):
    with pytest.raises(InputError, match=r"absent\.fa: no such file"):
        content(tmp_path / "absent.fa")
    with pytest.raises(InputError, match="this is a folder"):
        content(tmp_path)


def test_a_file_without_read_permission(tmp_path):
    path = tmp_path / "secret.fa"
    path.touch(mode=0)
    if os.access(path, os.R_OK):
        pytest.skip("this user may read every file")
    with pytest.raises(InputError, match="no permission"):
        content(path)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16"])
def test_read_text_normalises(encoding, tmp_path):
    path = tmp_path / "matrix"
    path.write_bytes("# é\r\nA\rB\n".encode(encoding))
    assert read_text(path, max_bytes=100) == "# é\nA\nB\n"
    with pytest.raises(InputError, match="larger than the 5 bytes"):
        read_text(path, max_bytes=5)
