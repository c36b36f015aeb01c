"""E-values against blastn, blastx and tblastn, and cutoffs against brute force."""

import json
import math
import shutil
import subprocess

import numpy as np
import pytest
from Bio.Seq import Seq

import biowarp
from biowarp.homology.statistics import HIGHEST_CUTOFF, statistics_for
from biowarp.homology.statistics.blastn_parameters import GAPPED, PROHIBITIVE_GAPS
from biowarp.homology.statistics.estimation import estimate_nucleotide_statistics
from biowarp.sequences.scoring import load_nucleotide_scoring

TABULATED = [
    (*scores, *gaps)
    for scores, schemes in GAPPED.items()
    for gaps in dict.fromkeys([*schemes, PROHIBITIVE_GAPS[scores], (30, 12)])
]
GENOME_LENGTH = 100_000


def statistics_of(*scheme):
    return statistics_for(load_nucleotide_scoring(None, *scheme))


def evalues_of(statistics, scores, query_lengths, target_lengths, residues):
    arrays = np.broadcast_arrays(scores, query_lengths, target_lengths)
    return statistics.evalues(*(a.ravel() for a in arrays), residues).reshape(arrays[0].shape)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A genome, pieces of it from either strand, and their translations in three frames."""
    if not all(map(shutil.which, ["makeblastdb", "blastn", "blastx", "tblastn"])):
        pytest.skip("BLAST+ is not installed")
    rng = np.random.default_rng(1)
    genome = "".join(rng.choice(list("ACGT"), GENOME_LENGTH))
    pieces = [genome[100 * n : 101 * n] for n in (16, 19, 25, 40, 41, 42, 62, 100, 200)]
    pieces[::2] = [str(Seq(piece).reverse_complement()) for piece in pieces[::2]]
    frames = [piece[start:] for piece in pieces for start in range(3)]
    proteins = [str(Seq(dna[: len(dna) // 3 * 3]).translate(stop_symbol="A")) for dna in frames]
    folder = tmp_path_factory.mktemp("blast")
    for name, texts in ("genome", [genome]), ("pieces", pieces), ("proteins", proteins):
        (folder / name).write_text("".join(f">s{i}\n{text}\n" for i, text in enumerate(texts)))
        kind = "prot" if name == "proteins" else "nucl"
        subprocess.check_output(["makeblastdb", "-in", name, "-dbtype", kind], cwd=folder)
    return folder


def blast(folder, command):
    """Each field of the alignments as an array."""
    report = json.loads(subprocess.check_output([*command.split(), "-outfmt", "15"], cwd=folder))
    searches = [output["report"]["results"]["search"] for output in report["BlastOutput2"]]
    rows = [
        hsp
        | {
            "m": search["query_len"],
            "n": hit["len"],
            "query": search["query_title"],
            "target": hit["description"][0]["title"],
        }
        for search in searches
        for hit in search["hits"]
        for hsp in hit["hsps"]
        # With alignments in several frames, tblastn takes the length of one frame for all.
        if len({each.get("hit_frame") for each in hit["hsps"]}) == 1 or hit["len"] > 10_000
    ]
    assert len(rows) >= 9
    return {field: np.array([row[field] for row in rows]) for field in rows[0]}


@pytest.mark.parametrize("scheme", [*TABULATED, (4, -6, 10, 4), (3, -6, 3, 3)], ids=str)
def test_evalues_and_bit_scores_match_blastn(folder, scheme):
    options = "-reward {} -penalty {} -gapopen {} -gapextend {}".format(*scheme)
    found = blast(folder, f"blastn -task blastn -query pieces -db genome -evalue 1000 {options}")
    statistics = statistics_of(*scheme)
    assert not statistics.estimated
    ours = statistics.evalues(found["score"], found["m"], found["n"], GENOME_LENGTH)
    np.testing.assert_allclose(ours, found["evalue"], rtol=0.01)
    np.testing.assert_allclose(statistics.bit_scores(found["score"]), found["bit_score"], rtol=1e-3)


@pytest.mark.parametrize(
    ("mode", "queries", "targets"),
    [
        ("blastx", "pieces", "proteins"),
        ("tblastn", "proteins", "pieces"),
        ("tblastn", "proteins", "genome"),
    ],
)
def test_translated_evalues_match_blast(folder, mode, queries, targets):
    options = "-comp_based_stats 0 -sum_stats false -seg no"
    found = blast(folder, f"{mode} -query {queries} -db {targets} {options}")
    frames = found["query_frame" if mode == "blastx" else "hit_frame"]
    keys = zip(found["query"], found["target"], frames, found["score"], strict=True)
    theirs = dict(zip(keys, found["evalue"], strict=True))
    hits = biowarp.search(
        folder / queries, folder / targets, mode=mode, mask="none", evalue=20, device="cpu"
    )
    ours = {}
    for hit in hits:
        frame = hit.alignment.query_frame or hit.alignment.target_frame
        ours[hit.query_id, hit.target_id, frame, hit.score] = hit.evalue
    shared = sorted(theirs.keys() & ours.keys())  # BLAST's alignment is not always the best
    assert len(shared) >= 0.9 * len(theirs)
    np.testing.assert_allclose(
        [ours[key] for key in shared], [theirs[key] for key in shared], rtol=0.01
    )


@pytest.mark.parametrize("scores", [*GAPPED, (2, -4), (10, -8)], ids=str)
def test_default_gaps_have_the_figures_of_blastn(scores):
    assert not statistics_of(*scores).estimated


@pytest.mark.parametrize("scheme", [(), (3, -2), (1, -9)], ids=str)
@pytest.mark.parametrize("residues", [1, 50, 10**13])
def test_evalues_are_finite_and_never_rise_with_the_score(scheme, residues):
    scores = np.r_[0:1500, 2**31 - 1][:, None, None]
    lengths = np.array([1, 2, 30, 35_000, 2**33])
    evalues = evalues_of(statistics_of(*scheme), scores, lengths[:, None], lengths, residues)
    assert np.isfinite(evalues).all()
    assert (evalues[1] > 0).all()
    assert (evalues[-1] == 0).all()
    assert (np.diff(evalues, axis=0) <= 0).all()


@pytest.mark.parametrize("seed", range(24))
def test_a_cutoff_is_the_first_score_that_passes(seed):
    rng = np.random.default_rng(seed)
    statistics = statistics_of(*TABULATED[rng.integers(len(TABULATED))])
    edges = np.sort(rng.choice(80, 7, replace=False)) + rng.choice([1, 60, 2**32])
    query_lengths = np.array([1, rng.integers(2, 100), rng.integers(100, 40_000)])
    residues = int(10 ** rng.uniform(0, 12))
    evalue = [1e-100, 1e-10, 1e-3, 10, 1e6, math.inf][seed % 6]
    cutoffs = statistics.lowest_passing_scores(query_lengths, edges, residues, evalue)
    scores, lengths = np.arange(1, HIGHEST_CUTOFF + 1)[:, None], np.arange(edges[0], edges[-1])
    for query_length, row in zip(query_lengths, cutoffs, strict=True):
        passes = evalues_of(statistics, scores, query_length, lengths, residues) <= evalue
        passes[-1] = True
        first = np.minimum.reduceat(passes.argmax(axis=0) + 1, edges[:-1] - edges[0])
        assert row.tolist() == first.tolist()


def test_no_pairs_and_no_queries():
    assert statistics_of().evalues([], [], [], 1000).shape == (0,)
    assert statistics_of().lowest_passing_scores([], [1, 5, 9], 1000, 10).shape == (0, 2)


@pytest.mark.parametrize("scheme", [(2, -3, 5, 2), (5, -4, 10, 6)], ids=str)
def test_estimates_are_close_to_the_tables(scheme):
    known = statistics_of(*scheme)
    ours = estimate_nucleotide_statistics(load_nucleotide_scoring(None, *scheme))
    assert ours.estimated
    score = known.lowest_passing_scores([500], [10**6, 10**6 + 1], 10**6, 1)[0]
    pair = (score, [500], [10**6], 10**6)
    assert 0.5 < ours.evalues(*pair)[0] / known.evalues(*pair)[0] < 2


@pytest.mark.parametrize("scheme", [(2, -3, 0, 0), (5, -4, 10, 1), (3, -1)], ids=str)
def test_scores_that_grow_with_length_have_no_statistics(scheme):
    assert statistics_of(*scheme) is None
