"""Real ranks, started by mpiexec."""

import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import reference
from conftest import biowarp_cli, command, fasta, has_written
from test_dna_search import work
from test_search import PEPTIDE, PROTEINS, QUERIES

import biowarp

MPIEXEC = shutil.which("mpiexec", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
ENVIRONMENT = os.environ | {"UCX_TLS": "self,sm"}

pytestmark = pytest.mark.skipif(
    not (MPIEXEC and importlib.util.find_spec("mpi4py"))
    and not os.environ.get("BIOWARP_REQUIRE_MPI"),
    reason="needs mpi4py and mpiexec",
)


def ranks(*commands):
    """One rank for each list of arguments."""
    parts = [[":", "-n", "1", *command("search", *each, "--mpi")] for each in commands]
    return [MPIEXEC, *[word for part in parts for word in part][1:]]


def run(*commands):
    options = {"capture_output": True, "text": True, "timeout": 300, "stdin": subprocess.DEVNULL}
    done = subprocess.run(ranks(*commands), env=ENVIRONMENT, **options)
    assert "Traceback" not in done.stderr
    return done


@pytest.mark.parametrize(
    "options",
    [
        ["--outfmt", "0"],
        ["--outfmt", "6 qseqid sseqid score", "--evalue", "1e-100"],
        ["--max-hits", "3", "--outfmt", "7 std snum qcovs"],
        ["--max-hits", "2", "--min-identity", "30", "--statistics", "fitted"],
    ],
)
def test_two_ranks_write_the_bytes_of_one_process(options):
    arguments = QUERIES, PROTEINS, *options
    alone, together = biowarp_cli("search", *arguments), run(arguments, arguments)
    assert (together.returncode, together.stdout) == (0, alone.stdout)
    assert "on 2 ranks of cpu" in together.stderr
    assert together.stderr.split("GCUPS")[1:] == alone.stderr.split("GCUPS")[1:]


def test_more_ranks_than_chromosomes_share_the_queries(tmp_path):
    genes, contigs = work("blastn")
    queries = fasta(tmp_path / "genes", **{f"g{n}": gene for n, gene in enumerate(genes)})
    biowarp.makedb([contigs[0] * 3], tmp_path / "db")
    arguments = queries, tmp_path / "db", "--outfmt", "sam"
    assert run(*[(*arguments, "-o", tmp_path / "hits")] * 3).returncode == 0
    assert (tmp_path / "hits").read_text() == biowarp_cli("search", *arguments).stdout


@pytest.mark.parametrize(
    ("changed", "code", "message"),
    [
        ((QUERIES, "absent.fasta"), 1, "rank 1: absent.fasta"),
        ((QUERIES, QUERIES), 1, "the same targets"),
        ((PROTEINS, PROTEINS), 1, "the same queries"),
        (("-", PROTEINS), 2, "must be a file"),
    ],
)
def test_a_failing_rank_ends_the_job_and_leaves_no_output(tmp_path, changed, code, message):
    output = "-o", tmp_path / "hits.tsv"
    done = run((QUERIES, PROTEINS, *output), (*changed, *output))
    assert done.returncode == code
    assert done.stderr.count(message) == 1
    assert list(tmp_path.iterdir()) == []


def test_damage_in_another_ranks_share_ends_the_job(tmp_path):
    biowarp.makedb([PEPTIDE * 50] * 5000, path := tmp_path / "db")
    with path.open("r+b") as file:
        file.seek(4_500_000)
        file.write(b"\0\1")
    done = run(*[(QUERIES, path, "-o", tmp_path / "hits.tsv")] * 2)
    assert done.returncode == 1
    assert "rank 1: " in done.stderr
    assert list(tmp_path.iterdir()) == [path]


def test_a_killed_rank_ends_the_job_and_leaves_no_output(tmp_path):
    random = np.random.default_rng(1)
    path = fasta(tmp_path / "many", **{f"p{n}": reference.protein(random, 400) for n in range(500)})
    path.write_text(path.read_text() * 20)
    (folder := tmp_path / "out").mkdir()
    arguments = path, path, "--device", "cpu", "-o", folder / "hits.tsv"

    def started_ranks():
        wanted = "\0".join(command("search", *arguments)[1:]).encode()
        for entry in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                if entry.read_bytes().partition(b"\0")[2].startswith(wanted):
                    yield int(entry.parent.name)
            except OSError:
                continue

    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(ranks(arguments, arguments), env=ENVIRONMENT, **quiet) as job:
        while not (writers := [pid for pid in started_ranks() if has_written(pid, folder)]):
            assert job.poll() is None
            time.sleep(0.1)
        [other] = set(started_ranks()) - set(writers)
        os.kill(other, signal.SIGKILL)
        assert job.wait(60) != 0
    assert list(folder.iterdir()) == []


def test_a_warning_from_any_rank_shows_once(tmp_path):
    queries = fasta(tmp_path / "queries", first=PEPTIDE * 3, poly="W" * 50)
    arguments = queries, fasta(tmp_path / "target", one=PEPTIDE), "--gap-open", "30"
    said = run(arguments, arguments).stderr
    assert (said.count("'poly' is all low complexity"), said.count("estimated by")) == (1, 1)


def test_ranks_without_the_option_are_warned():
    done = biowarp_cli("search", QUERIES, QUERIES, env=ENVIRONMENT | {"PMI_SIZE": "2"})
    assert "without --mpi" in done.stderr


def test_ranks_that_cannot_see_each_other_are_refused():
    alone = ENVIRONMENT | {"OMPI_COMM_WORLD_SIZE": "2"}
    done = biowarp_cli("search", QUERIES, PROTEINS, "--mpi", env=alone, code=1)
    assert "each is alone" in done.stderr
