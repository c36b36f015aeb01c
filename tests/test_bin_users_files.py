"""The files of a binning, from invented findings, and the folder that holds them."""

import base64
import hashlib
import json
import os
import re
import signal
import subprocess
from dataclasses import replace
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from test_reports import HOSTILE, Elements, needs

from biowarp import Binning, OptionError, OutputError
from biowarp.binning.findings import Findings
from biowarp.binning.outcome import Outcome, Traits
from biowarp.binning.output import assignments
from biowarp.binning.output.group_map import group_map
from biowarp.binning.output.page import page
from biowarp.binning.reads.packing import Trimming
from biowarp.binning.settings import Settings
from biowarp.compute.arrays import offsets_of
from biowarp.files import partial
from biowarp.files.output_folder import MANIFEST, check_output_folder, open_output_folder


def findings_of(rows_by_sample, groups_a_bin=10):
    """Each row is a single read's identifier and bin."""
    names, bins = zip(*(row for rows in rows_by_sample.values() for row in rows), strict=True)
    count, samples = max(bins) + 1, len(rows_by_sample)
    random = np.random.default_rng(0)
    depth, gc = random.uniform(3, 60, (count, samples)), random.uniform(0.3, 0.7, count)
    owners = np.arange(count, dtype=np.int32).repeat(groups_a_bin)
    size = len(owners)
    outcome = Outcome(
        bin_of_fragment=np.array(bins, np.int32),
        bins=Traits(np.full(count, 1_500_000), depth, gc),
        groups=Traits(
            np.full(size, 5000), depth[owners], gc[owners] + random.normal(0, 0.01, size)
        ),
        bin_of_group=owners,
        group_profiles=random.poisson(random.uniform(20, 50, (count, 136))[owners]).astype(
            np.int32
        ),
        spectrum=np.array([0, 900, 0, 30, 7]) * (count > 0),
        ungrouped=0,
        why_no_bins=None if count else "nothing overlaps",
        device="an abacus",
        seconds={},
    )
    reads = [
        np.bincount([row[1] % (count + 1) for row in rows], minlength=count + 1)
        for rows in rows_by_sample.values()
    ]
    return Findings(
        outcome,
        Settings(),
        list(rows_by_sample),
        offsets_of(np.array([len(rows) for rows in rows_by_sample.values()])),
        np.frombuffer(b"".join(names), np.uint8),
        offsets_of(np.array([len(name) for name in names])),
        np.array(reads).T,
        0,
        Trimming(len(names), 100 * len(names), *[0] * 10),
        ["reads.fq"],
        [],
    )


def with_bins(count, sample="gut", **more):
    return findings_of({sample: [(b"r%d" % at, at) for at in range(-1, count)]}, **more)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def written(findings, folder, threads=1):
    Binning(findings, threads, {}).write(folder)
    return contents(folder)


def test_identifiers_stay_whole_in_the_table_and_can_be_restored_from_cami(tmp_path):
    names = [b"M1:7:FC|x.y_z-1", b"a/1", b'#"q"', b"@(2F)", "é".encode(), b"\xe9", b"x" * 300_000]
    files = written(findings_of({"s": [(b"lost", -1), *((name, 0) for name in names)]}), tmp_path)
    rows = b"".join(name + b"\tbin001\n" for name in names)
    assert files["assignments.tsv"] == b"read_id\tbin\nlost\tunbinned\n" + rows
    comment, *lines = files["assignments.binning"].splitlines()
    assert comment.startswith(b"# ")
    assert lines[:3] == [b"@Version:0.9.0", b"@SampleID:s", b"@@SEQUENCEID\tBINID"]
    mapped = [line.removesuffix(b"\tbin001") for line in lines[3:]]
    assert mapped[:4] == [names[0], b"a(2F)1", b"(23)(22)q(22)", b"(40)(28)2F(29)"]
    restored = [
        re.sub(rb"\((..)\)", lambda found: bytes([int(found[1], 16)]), name) for name in mapped
    ]
    assert restored == names


def test_several_samples_have_a_column_and_a_section_each(tmp_path):
    rows = {"a b": [(b"r", 1), (b"s", -1)], "none": [(b"r", -1)], "a_b": [(b"r", 0), (b"s", 0)]}
    findings = findings_of(rows)
    files = {name: text.decode() for name, text in written(findings, tmp_path).items()}
    assert files["assignments.tsv"].splitlines() == [
        *("read_id\tbin\tsample", "r\tbin002\ta b", "s\tunbinned\ta b"),
        *("r\tunbinned\tnone", "r\tbin001\ta_b", "s\tbin001\ta_b"),
    ]
    section = "@Version:0.9.0\n@SampleID:{}\n@@SEQUENCEID\tBINID\n{}".format
    assert files["assignments.binning"].partition("\n")[2] == (
        section("a_b_", "r\tbin002\n") + section("a_b", "r\tbin001\ns\tbin001\n")
    )
    heading, first, _ = (line.split("\t") for line in files["bins.tsv"].splitlines())
    assert heading[6:] == ["depth_a b", "depth_none", "depth_a_b"]
    assert first[:4] == ["bin001", "2", "0.400000", "1500000"]
    depths = findings.outcome.bins.depth[0]
    assert list(map(float, first[4:])) == pytest.approx(
        [depths.sum(), findings.outcome.bins.gc[0], *depths], abs=0.005
    )


def test_files_depend_on_neither_threads_chunks_device_nor_time(tmp_path, monkeypatch):
    findings = findings_of({"s": [(b"r%d" % at, at % 4 - 1) for at in range(500)]})
    expected = written(findings, tmp_path / "one")
    monkeypatch.setattr(assignments, "_ROWS_AT_ONCE", 7)
    elsewhere = replace(findings.outcome, device="a GPU", seconds={"counting": 3.0})
    assert written(replace(findings, outcome=elsewhere), tmp_path / "two", 3) == expected


# The folder


def fill(folder, *names, inputs=()):
    with open_output_folder(folder, inputs) as new:
        for name in names:
            (new / name).parent.mkdir(exist_ok=True)
            (new / name).write_text(name)


def test_a_folder_appears_only_at_the_end_and_replaces_an_earlier_one_whole(tmp_path):
    folder = tmp_path / "deep" / "out"
    with open_output_folder(folder) as new:
        (new / "a").write_text("first")
        assert not folder.exists()
    fill(folder, "a", "reads/b")
    identity = folder.stat().st_ino
    fill(folder, "c")
    assert sorted(path.name for path in folder.iterdir()) == [MANIFEST, "c"]
    assert (folder.stat().st_ino, list(folder.parent.iterdir())) == (identity, [folder])


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "")])
def test_a_failure_leaves_what_was_there(failure, tmp_path):
    fill(tmp_path / "old", "a")
    before = contents(tmp_path)
    for name in ("old", "new"):
        with pytest.raises((KeyboardInterrupt, OutputError)), open_output_folder(tmp_path / name):
            raise failure
    assert (contents(tmp_path), list(tmp_path.iterdir())) == (before, [tmp_path / "old"])
    assert not partial.unfinished


@pytest.mark.parametrize("name", ["notes.txt", "reads/bin001.contigs.fa"])
def test_other_files_are_never_replaced_even_if_they_come_late(name, tmp_path):
    fill(tmp_path / "out", "a", "reads/b")
    with pytest.raises(OutputError, match=f"such as {name}"), open_output_folder(tmp_path / "out"):
        (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(OutputError, match="choose a new or empty folder"):
        check_output_folder(tmp_path / "out")
    assert contents(tmp_path / "out").keys() == {MANIFEST, "a", "reads/b", name}


def test_what_cannot_be_the_folder(tmp_path):
    fill(tmp_path / "out", "reads/b")
    (tmp_path / "link").symlink_to(tmp_path / "out/reads/b")
    with pytest.raises(OptionError, match="it holds an input"):
        check_output_folder(tmp_path / "out", [tmp_path / "link"])
    for name in ("link", "link/below"):
        with pytest.raises(OutputError, match="is a file"):
            check_output_folder(tmp_path / name)
    with pytest.raises(OutputError, match="too long"):
        check_output_folder(tmp_path / ("x" * 300))
    with pytest.raises(OptionError, match="needs a name"):
        check_output_folder("-")


def test_a_mounted_folder_is_filled_from_within(tmp_path, monkeypatch):
    (folder := tmp_path / "mount").mkdir()
    rename = Path.rename

    def within_one_device(source, destination):
        if (folder in source.parents) != (folder in destination.parents):
            raise OSError(18, "Invalid cross-device link")
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", within_one_device)
    fill(folder, "a")
    fill(folder, "b")
    assert sorted(path.name for path in tmp_path.rglob("*")) == [MANIFEST, "b", "mount"]


def test_ctrl_c_waits_until_all_files_are_exchanged(tmp_path, monkeypatch):
    fill(tmp_path / "out", "a", "b")
    rename = Path.rename

    def interrupted(source, destination):
        if source.name == "a":
            signal.raise_signal(signal.SIGINT)
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fill(tmp_path / "out", "c", "d")
    assert contents(tmp_path).keys() == {f"out/{name}" for name in (MANIFEST, "c", "d")}


# The report

VISIT = """
addEventListener("load", () => {
  const find = (selector) => document.querySelector(selector);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const send = (selector, type) =>
    find(selector).dispatchEvent(new PointerEvent(type, { bubbles: true }));
  const lit = () =>
    all(".dots").filter((each) => getComputedStyle(each).opacity === "1").map(binOf).join();
  const seen = { images: document.images.length, atFirst: lit() };
  seen.colours = new Set(all(".dots").map((each) => getComputedStyle(each).fill)).size;
  send(".dots.b2 circle", "pointerover");
  send(".dots.b2 circle", "pointermove");
  seen.pointed = [lit(), find("tr.picked th").textContent, tip.textContent.split(" · depth")[0]];
  send("tr.b3", "click");
  send("main", "pointerleave");
  seen.kept = lit();
  document.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
  seen.released = lit();
  send(".bars rect:last-child", "pointermove");
  seen.bar = tip.textContent;
  send("#bins th:nth-child(6) button", "click");
  seen.deepest = all("#bins tbody tr").map(binOf).map(Number);
  document.body.textContent = JSON.stringify(seen);
});
"""


def test_the_page_stands_alone_and_names_add_nothing_to_it():
    def named(name):
        findings = findings_of({name: [(b"r", 0)], "other": [(b"r", -1)]})
        return page(replace(findings, file_names=[name]))

    assert Elements(named(HOSTILE)).found == Elements(named("plain")).found
    assert not re.search(r"https?://|url\(|@import", named("plain"))


@pytest.mark.parametrize(("bins", "groups_a_bin"), [(0, 0), (1, 1), (1, 2), (300, 3)])
def test_the_page_shows_any_number_of_bins(bins, groups_a_bin):
    text = page(with_bins(bins, groups_a_bin=groups_a_bin))
    assert text.count("<circle") == 2 * bins * groups_a_bin
    assert text.count('tabindex="0"') == bins + 1
    assert ("All reads are unbinned: nothing overlaps." in text) == (bins == 0)
    assert not re.search(r'"-?(nan|inf)', text)


@pytest.mark.parametrize("differing", ["composition", "depth"])
def test_the_map_parts_species(differing):
    species = np.arange(6).repeat(50)
    random = np.random.default_rng(0)
    habits = random.uniform(25, 45, (6, 136))[species * (differing == "composition")]
    depth = 3.0 ** (species * (differing == "depth")) * random.uniform(4.5, 5.5, len(species))
    x, y = group_map(random.poisson(habits).astype(np.int32), depth[:, None])
    distances = np.hypot(x - x[:, None], y - y[:, None])
    np.fill_diagonal(distances, np.inf)
    assert (species[distances.argmin(axis=1)] == species).mean() > 0.98


@needs("chromium")
def test_the_page_works_in_a_browser(tmp_path):
    findings = with_bins(3, HOSTILE)
    digest = base64.b64encode(hashlib.sha256(VISIT.encode()).digest()).decode()
    text = page(findings).replace("script-src ", f"script-src 'sha256-{digest}' ")
    (path := tmp_path / "page.html").write_text(
        text.replace("<main", f"<script>{VISIT}</script><main"), "utf-8"
    )
    options = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    options += ["--disable-component-update", "--disable-sync", "--disable-quic"]
    options += [f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    shown = subprocess.check_output(
        ["chromium", *options, "--dump-dom", path.as_uri()], text=True, timeout=120
    )
    assert json.loads(unescape(re.search("<body>(.*)</body>", shown, re.S)[1])) == {
        "images": 0,
        "atFirst": "1,2,3,1,2,3",
        "colours": 3,
        "pointed": ["2,2", "bin002", "bin002 · 5,000 bases"],
        "kept": "3,3",
        "released": "1,2,3,1,2,3",
        "bar": "K-mers with a count of 4 or more: 7",
        "deepest": (np.argsort(-findings.outcome.bins.depth[:, 0]) + 1).tolist(),
    }
