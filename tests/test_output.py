"""Output is complete or absent, and never replaces an input."""

import errno
import gzip
import io
import os
import stat
import subprocess
import sys

import pytest

from biowarp.errors import OptionError, OutputError
from biowarp.files.output import open_output

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses links, pipes and devices")


def write(path, data=b"new\n", **options):
    with open_output(path, **options) as output:
        output.write(data)


def write_then_raise(path, error):
    with open_output(path) as output:
        output.write(b"new\n")
        output.flush()
        raise error


@pytest.fixture
def existing(tmp_path):
    path = tmp_path / "hits.tsv"
    path.write_bytes(b"old\n")
    return path


def test_the_file_appears_only_at_the_end(tmp_path):
    path = tmp_path / ("h" * 255)
    with open_output(path) as output:
        assert output.write(b"new\n") == 4
        output.flush()
        assert not path.exists()
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"new\n"


@pytest.mark.parametrize("error", [KeyboardInterrupt(), SystemExit(143), OSError("unrelated")])
def test_a_failure_keeps_the_old_file_and_passes_through(existing, error):
    with pytest.raises(type(error)) as caught:
        write_then_raise(existing, error)
    assert caught.value is error
    assert list(existing.parent.iterdir()) == [existing]
    assert existing.read_bytes() == b"old\n"


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_failed_last_step_fails_the_run(existing, monkeypatch, step):
    def fail(*_):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(os, step, fail)
    with pytest.raises(OutputError, match=r"hits\.tsv: no space left"):
        write(existing)
    assert list(existing.parent.iterdir()) == [existing]
    assert existing.read_bytes() == b"old\n"


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs /dev/full")
@pytest.mark.parametrize("size", [1, 1 << 20])
def test_a_failed_write_fails_the_run(size):
    with pytest.raises(OutputError, match="/dev/full: no space left"):
        write("/dev/full", bytes(size))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent/hits.tsv", "folder does not exist"), (".", "is a folder"), ("new/", "is a folder")],
)
def test_impossible_places_fail_before_any_work(tmp_path, name, cause):
    with pytest.raises(OutputError, match=cause):
        write_then_raise(f"{tmp_path}/{name}", AssertionError())


def test_a_write_protected_file_is_kept(existing):
    existing.chmod(0o444)
    if os.access(existing, os.W_OK):
        pytest.skip("this user may write every file")
    with pytest.raises(OutputError, match="permission denied"):
        write(existing)


def test_an_input_is_never_overwritten(existing, tmp_path, monkeypatch):
    (tmp_path / "soft").symlink_to(existing)
    (tmp_path / "hard").hardlink_to(existing)
    for name in (existing.name, "soft", "hard"):
        with pytest.raises(OptionError, match="also an input"):
            write(tmp_path / name, inputs=[tmp_path / "absent", existing])
    with existing.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        with pytest.raises(OptionError, match="standard input"):
            write(existing, inputs=["-"])
    assert existing.read_bytes() == b"old\n"


def test_links_are_followed(existing, tmp_path):
    for name, target in (("link", existing), ("dangling", tmp_path / "future")):
        (tmp_path / name).symlink_to(target)
        write(tmp_path / name)
        assert (tmp_path / name).is_symlink()
        assert target.read_bytes() == b"new\n"


def test_permissions_are_those_of_the_old_file_or_the_umask(existing, tmp_path):
    (tmp_path / "ordinary").touch()
    write(tmp_path / "fresh")
    assert (tmp_path / "fresh").stat().st_mode == (tmp_path / "ordinary").stat().st_mode
    existing.chmod(0o604)
    write(existing)
    assert stat.S_IMODE(existing.stat().st_mode) == 0o604


def test_gzip_holds_neither_name_nor_time(tmp_path):
    write(tmp_path / "a.gz")
    write(tmp_path / "b.gz")
    packed = (tmp_path / "a.gz").read_bytes()
    assert gzip.decompress(packed) == b"new\n"
    assert packed == (tmp_path / "b.gz").read_bytes()
    assert packed[4:8] == bytes(4)


def test_a_name_that_promises_another_compression_is_refused(tmp_path):
    with pytest.raises(OptionError, match=r"\.gz"):
        write(tmp_path / "hits.xz")


def test_a_text_wrapper_may_close_the_writer(tmp_path):
    with open_output(tmp_path / "a.gz") as output, io.TextIOWrapper(output, "utf-8") as text:
        text.write("é\n")
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()) == "é\n".encode()


def test_a_named_pipe_is_written_directly(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe)
        assert reader.read() == b"new\n"
    assert pipe.is_fifo()


def test_a_closed_pipe_stays_a_broken_pipe_error():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb"), pytest.raises(BrokenPipeError):
        write(f"/dev/fd/{writer}")


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_redirected_standard_output_is_appended_to(existing, name):
    script = (
        "from biowarp.files.output import open_output\n"
        f"with open_output({name!r}) as output: output.write(b'new\\n')\n"
        "print('still open')"
    )
    with existing.open("ab") as stdout:
        subprocess.run([sys.executable, "-c", script], stdout=stdout, check=True, timeout=60)
    assert existing.read_bytes() == b"old\nnew\nstill open\n"


def test_replaced_standard_output_is_honoured(capsysbinary):
    write("-")
    assert capsysbinary.readouterr().out == b"new\n"
