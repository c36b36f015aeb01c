"""`biowarp infer`, used as a user would use it."""

import csv
import gzip
import io
import json
import os
import re
import subprocess

import pytest
import test_mpi
from conftest import biowarp_cli, command
from infer_users_models import (
    CANCER,
    CANCER_FILE,
    CLINIC,
    IMPOSSIBLE,
    PATIENTS,
    independent,
    log10_evidence,
    posterior,
)

from biowarp import OptionError
from biowarp.cli.infer_arguments import evidence_in, likelihoods_in, query_in


def infer(*arguments, **options):
    return biowarp_cli("infer", *arguments, **options)


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def test_json_of_one_case():
    given = {"Smoker": "yes"}, {"Xray": [0.7, 0.3]}
    arguments = "--evidence", "Smoker=yes", "--likelihood", "Xray=0.7,0.3", "--format", "json"
    done = infer("-", *arguments, "--device", "cpu", input=CANCER_FILE.read_text())
    [case] = strict_json(done.stdout)
    assert case == {
        "log10_evidence": pytest.approx(log10_evidence(CANCER, *given), rel=1e-12),
        "posteriors": {
            name: pytest.approx(posterior(CANCER, name, *given), rel=1e-12)
            for name in CANCER.variables
        },
    }
    assert list(case["posteriors"]["Cough"]) == ["absent", "mild", "severe"]
    closing = r"posteriors of 5 variables for 1 case on cpu.* in [\d.]+ s \([\d.]+ cases/s\)\n$"
    assert re.search(closing, done.stderr)


def test_csv_of_cases_with_evidence_for_all(tmp_path):
    output = tmp_path / "posteriors.csv.gz"
    infer(
        CANCER_FILE, "--cases", PATIENTS, "-e", "Cancer=no", "--query", "Xray,Smoker", "-o", output
    )
    rows = list(csv.DictReader(io.StringIO(gzip.decompress(output.read_bytes()).decode())))
    assert ",".join(rows[0]) == "patient,log10_evidence,Xray=shadow,Xray=clear,Smoker=yes,Smoker=no"
    assert [row["patient"] for row in rows] == ["P1", "P2", "P3", "P4", "P5"]
    expected = posterior(CANCER, "Smoker", {"Cancer": "no"})["yes"]
    assert float(rows[4]["Smoker=yes"]) == pytest.approx(expected, rel=1e-12)


def test_a_terminal_shows_bars():
    pty = pytest.importorskip("pty")
    screen, terminal = pty.openpty()
    arguments = command("infer", CANCER_FILE, "--evidence", "Smoker=yes", "--query", "Cancer")
    subprocess.run(arguments, stdout=terminal, env=os.environ | {"PYTHONUTF8": "1"}, check=True)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert shown.read(4096).decode().splitlines() == [
            "Cancer  yes  0.0700    ██▏",
            "        no   0.9300    ███████████████████████████▉",
            "P(evidence) = 0.25 (log10 -0.602060)",
        ]


def test_impossible_evidence(tmp_path):
    CLINIC.write_bif(model := tmp_path / "clinic.bif")
    evidence = [f"--evidence={name}={state}" for name, state in IMPOSSIBLE.items()]
    done = infer(model, *evidence, "--query", "smoke", "-o", tmp_path / "out.json", code=1)
    assert "the evidence is impossible" in done.stderr
    assert list(tmp_path.iterdir()) == [model]
    cases = "either,lung,tub\nyes,no,no\n,,\n"
    done = infer(model, "--cases", "-", "--query", "smoke", "--format", "json", input=cases)
    marked, answered = strict_json(done.stdout)
    assert marked == {"impossible": True, "log10_evidence": None, "posteriors": None}
    assert answered["posteriors"] == {"smoke": pytest.approx({"yes": 0.5, "no": 0.5})}
    assert "1 of 2 cases has impossible evidence" in done.stderr
    assert "standard input, line 2" in done.stderr


def test_uai_in_and_out(tmp_path):
    (model := tmp_path / "pair.uai").write_text("MARKOV 2 2 2 1 2 0 1 4 10 30 20 70")
    (evidence := tmp_path / "pair.uai.evid").write_text("1 1 1")
    infer(model, "--evidence-file", evidence, "-o", tmp_path / "pair.PR")
    title, number = (tmp_path / "pair.PR").read_text().splitlines()
    assert (title, float(number)) == ("PR", pytest.approx(2))
    done = infer(model, "--evidence-file", evidence, "--format", "uai")
    assert done.stdout == "MAR\n2 2 0.3 0.7 2 0.0 1.0\n"


def test_a_plan_runs_nothing():
    done = infer(CANCER_FILE, "--cases", PATIENTS, "--plan")
    rows = dict(re.split("  +", line) for line in done.stdout.splitlines())
    assert rows["cases"] == "5"
    assert rows.keys() >= {"entries in a tree", "memory", "estimated time"}
    assert strict_json(infer(CANCER_FILE, "--plan", "--format", "json").stdout)["slices"] == 1


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_blocks_make_one_file(tmp_path, kind):
    (cases := tmp_path / "cases.csv").write_text(
        "id,Smoker\n" + "".join(f"{case},{'yes' * (case % 3 == 0)}\n" for case in range(2000))
    )
    done = infer(CANCER_FILE, "--cases", cases, "--format", kind, "--max-memory", "4M", "-v")
    assert done.stderr.count("answered") > 2
    rows = strict_json(done.stdout) if kind == "json" else csv.DictReader(io.StringIO(done.stdout))
    found = [(row.get("labels", row)["id"], float(row["log10_evidence"]) < -0.5) for row in rows]
    assert found == [(str(case), case % 3 == 0) for case in range(2000)]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--evidence", "Smokr=yes"], 1, "did you mean 'Smoker'"),
        (["--evidence", "Smoker"], 2, "takes VARIABLE=STATE"),
        (["-e", "Smoker=yes", "-e", "Smoker=no"], 1, "both 'yes' and 'no'"),
        (["--cases", PATIENTS, "-e", "Smoker=yes"], 1, "line 3: 'Smoker' is 'no'"),
        (["--query", "Cancer", "--format", "uai"], 2, "lists all variables"),
        (["--cases", "-", "--evidence-file", "-"], 2, "only once"),
    ],
)
def test_mistakes(arguments, code, message):
    done = infer(CANCER_FILE, *arguments, code=code)
    assert (message in done.stderr, done.stdout) == (True, "")


def test_names_may_hold_commas_and_equal_signs():
    model = independent({"a": ["x", "b=x"], "a=b": ["x", ">=1,<2"], "c,d": ["x", "y"]})
    assert list(evidence_in(["a=b=>=1,<2", "c,d=y", "a=x"], model)) == [(1, 1), (2, 1), (0, 0)]
    assert list(evidence_in(["Smoker=no, Xray=clear"], CANCER)) == [(1, 1), (3, 1)]
    assert list(query_in(["a,c,d", "a=b"], model)) == ["a", "c,d", "a=b"]
    assert list(likelihoods_in(["a=b=1,0.5"], model)) == [("a=b", [1, 0.5])]
    with pytest.raises(OptionError, match="may observe 'a' or 'a=b'"):
        list(evidence_in(["a=b=x"], model))


@test_mpi.pytestmark
def test_ranks_write_the_answers_once_and_refuse_stdin():
    def on_two_ranks(*arguments):
        ranks = [test_mpi.MPIEXEC, "-n", "2", *command("infer", CANCER_FILE, *arguments, "--mpi")]
        options = {"capture_output": True, "text": True, "timeout": 300}
        return subprocess.run(ranks, env=test_mpi.ENVIRONMENT, stdin=subprocess.DEVNULL, **options)

    def numbers(text):
        return [float(cell) for row in text.splitlines()[1:] for cell in row.split(",")[1:]]

    alone, together = infer(CANCER_FILE, "--cases", PATIENTS), on_two_ranks("--cases", PATIENTS)
    assert (together.returncode, together.stderr.count("cases/s")) == (0, 1)
    assert numbers(together.stdout) == pytest.approx(numbers(alone.stdout), abs=1e-9)
    assert "must be a file, not a pipe" in on_two_ranks("--cases", "-").stderr


def test_a_model_is_saved_as_bif_only_when_asked(tmp_path):
    saved = tmp_path / "copy.bif"
    assert "use --write-bif" in infer(CANCER_FILE, "-o", saved, code=2).stderr
    assert "only saves" in infer(CANCER_FILE, "--write-bif", saved, "--plan", code=2).stderr
    assert not saved.exists()
    infer(CANCER_FILE, "--write-bif", saved)
    assert infer(saved).stdout == infer(CANCER_FILE).stdout
