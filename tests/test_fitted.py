"""Fitted laws against scores drawn from known ones, and their cutoffs against brute force."""

import math

import numpy as np
import pytest

import biowarp
from biowarp.homology.statistics import HIGHEST_CUTOFF
from biowarp.homology.statistics.fitted import SAMPLE_SIZE, fit
from biowarp.homology.statistics.shuffles import LONGEST_SHUFFLE, SHUFFLE_COUNT, padded_sample
from biowarp.sequences.sources import read_sequences

QUERIES = 60


def padded_lengths(lengths):
    sources = np.arange(SHUFFLE_COUNT) * len(lengths) // SHUFFLE_COUNT
    return np.r_[lengths, np.minimum(lengths[sources], LONGEST_SHUFFLE)]


def protein_lengths(rng, count=SAMPLE_SIZE):
    return rng.lognormal(5.6, 0.7, count).astype(np.int64) + 10


def chance_scores(rng, lengths, decay=0.27, step=1, queries=QUERIES):
    """A target of length n holds 10 n exp(-decay S) alignments that reach S."""
    exact = (np.log(10 * lengths) + rng.gumbel(size=(queries, len(lengths)))) / decay
    return (exact // step * step).astype(np.int32)


def fit_to(scores, lengths, whole_proteins=False):
    query_lengths = np.geomspace(100, 800, len(scores)).astype(np.int64)
    return fit(scores, lengths, query_lengths, whole_proteins=whole_proteins)


def evalues_of(laws, scores, lengths, residues):
    """E-values for arguments that broadcast, with the queries along the first axis."""
    queries = np.arange(len(laws.laws)).reshape(-1, *[1] * (max(np.ndim(scores), 1) - 1))
    arrays = np.broadcast_arrays(scores, queries, lengths)
    return laws.evalues(*(a.ravel() for a in arrays), residues).reshape(arrays[0].shape)


def test_shuffles_follow_the_sample_and_keep_its_compositions():
    texts = ["M", "MKVLAWCHGYDEFPQRSTIN", "ACDEFGHIKLMNPQRSTVWY" * 150, "AAAAACCCCC"]
    padded = padded_sample(read_sequences([(f"s{i}", text) for i, text in enumerate(texts)]))
    assert padded.lengths.tolist() == padded_lengths(np.array([*map(len, texts)])).tolist()
    assert [padded.text(i) for i in range(4)] == texts
    shuffles = np.array([padded.text(i) for i in range(4, len(padded))]).reshape(4, -1)
    for text, copies in zip(texts, shuffles, strict=True):
        assert {"".join(sorted(copy)) for copy in copies} == {"".join(sorted(text[:2000]))}
    assert len(set(shuffles[1])) == len(shuffles[1])
    assert 0.4 < np.mean([copy[0] == "A" for copy in shuffles[3]]) < 0.6
    assert shuffles[1][0] == "PSNLDKRWHGECVTAIMYFQ"  # on every machine


@pytest.mark.parametrize("whole_proteins", [False, True])
@pytest.mark.parametrize("count", [300, SAMPLE_SIZE])
def test_evalues_count_chance_hits(count, whole_proteins):
    rng = np.random.default_rng(1)
    lengths = protein_lengths(rng, count)
    padded = padded_lengths(lengths)
    laws = fit_to(chance_scores(rng, padded), padded, whole_proteins)
    assert laws.decay == pytest.approx(0.27, rel=0.1)
    database = np.tile(lengths, 16_000 // count)
    evalues = evalues_of(laws, chance_scores(rng, database), database, database.sum())
    # Whole scores reach an E-value a little later than continuous ones would.
    assert 7 < (evalues <= 10).sum() / QUERIES < 11


@pytest.mark.parametrize(("decay", "step"), [(0.27, 1), (1.37, 1), (0.63, 2), (0.0027, 100)])
@pytest.mark.parametrize("window", [500, 5000])
def test_windows_of_one_length_predict_a_chromosome(decay, step, window):
    rng = np.random.default_rng(2)
    lengths = padded_lengths(np.full(SAMPLE_SIZE, window))
    laws = fit_to(chance_scores(rng, lengths, decay, step), lengths)
    chromosome = 3 * 2**31
    score = round(math.log(10 * chromosome) / decay / step) * step
    expected = 10 * chromosome * math.exp(-decay * score)
    ratios = evalues_of(laws, score, chromosome, chromosome) / expected
    assert 2 / 3 < np.median(ratios) < 1.5
    assert 0.3 < ratios.min() < ratios.max() < 3


@pytest.mark.parametrize("share", [0.02, 0.15, 0.5, 1])
def test_homologues_hardly_move_the_law(share):
    rng = np.random.default_rng(3)
    lengths = padded_lengths(protein_lengths(rng))
    scores = chance_scores(rng, lengths)
    clean = evalues_of(fit_to(scores, lengths), 70, 300, 10**7)
    related = int(share * SAMPLE_SIZE)
    scores[:, :related] += rng.integers(15, 1000, related, np.int32)
    ratios = evalues_of(fit_to(scores, lengths), 70, 300, 10**7) / clean
    assert 2 / 3 < np.median(ratios) < 1.5


def test_real_targets_count_for_more_than_shuffles():
    rng = np.random.default_rng(4)
    lengths = padded_lengths(protein_lengths(rng))
    scores = chance_scores(rng, lengths)
    clean = evalues_of(fit_to(scores, lengths), 70, 300, 10**7)
    scores[:, :SAMPLE_SIZE] += 6
    assert evalues_of(fit_to(scores, lengths), 76, 300, 10**7) == pytest.approx(clean, rel=0.05)


def test_similar_lengths_are_favoured_at_a_bounded_cost():
    rng = np.random.default_rng(5)
    lengths = padded_lengths(protein_lengths(rng))
    scores, targets = chance_scores(rng, lengths, queries=1), np.array([30, 250, 300, 360, 9000])
    plain, weighted = (
        evalues_of(fit(scores, lengths, np.array([300]), whole_proteins=kind), 60, targets, 10**7)
        for kind in (False, True)
    )
    ratios = weighted / plain
    assert ratios[2] < ratios[[1, 3]].min() <= ratios[[1, 3]].max() < 1
    assert ratios[[0, 4]] == pytest.approx(3, rel=1e-4)


@pytest.mark.parametrize("lengths", [[1], [7] * 3000, [150] * 2999 + [10**6], range(1, 3001)])
def test_degenerate_queries_find_nothing(lengths):
    lengths = padded_lengths(np.array(lengths))
    rare = np.arange(len(lengths)) % 10 == 0
    scores = np.array([0 * rare, 11 + 0 * rare, 11 - 9 * rare, 2 + 9 * rare], np.int32)
    laws = fit_to(scores, lengths, whole_proteins=True)
    residues = 1000 * lengths.max()
    evalues = evalues_of(laws, scores, lengths, residues)
    assert np.isfinite(evalues).all()
    assert evalues.min() > 0.1
    assert (evalues_of(laws, 2**31 - 1, 100, residues) == 0).all()


@pytest.mark.parametrize("whole_proteins", [False, True])
@pytest.mark.parametrize("evalue", [0, 1e-100, 1e-3, 10, 1e6, 1e9, math.inf])
def test_cutoffs_are_safe_and_tight(evalue, whole_proteins):
    rng = np.random.default_rng(6)
    lengths = padded_lengths(protein_lengths(rng))
    scores = chance_scores(rng, lengths, queries=3)
    scores += (rng.normal(size=scores.shape) * np.log(lengths) / 2).astype(np.int32)
    laws = fit_to(scores, lengths, whole_proteins)
    edges = np.unique(np.geomspace(1, 4000, 50).astype(np.int64))
    cutoffs = laws.lowest_passing_scores(edges, 10**8, evalue)
    assert cutoffs.dtype == np.int32
    assert 1 <= cutoffs.min() <= cutoffs.max() <= HIGHEST_CUTOFF
    every_length = np.arange(edges[0], edges[-1])
    tried = np.repeat(cutoffs, np.diff(edges), axis=1)
    assert (evalues_of(laws, tried - 1, every_length, 10**8) > evalue)[tried > 1].all()
    if evalue:
        passes = evalues_of(laws, tried + 3 + tried // 100, every_length, 10**8) <= evalue
        assert np.logical_or.reduceat(passes, edges[:-1] - 1, axis=1).all()


def test_a_query_is_fitted_alone_and_bits_give_its_evalues():
    rng = np.random.default_rng(7)
    lengths = padded_lengths(np.full(SAMPLE_SIZE, 400))
    scores, query_lengths = chance_scores(rng, lengths, queries=3), np.array([50, 200, 900])
    laws = fit(scores, lengths, query_lengths, whole_proteins=False)
    alone = fit(scores[2:], lengths, query_lengths[2:], whole_proteins=False)
    evalues = evalues_of(laws, 80, 400, 10**6)
    assert evalues[2] == evalues_of(alone, 80, 400, 10**6)[0]
    bits = laws.bit_scores(np.full(3, 80), np.arange(3), np.full(3, 400))
    assert query_lengths * 10**6 / 2**bits == pytest.approx(evalues, rel=1e-3)


def test_no_queries_and_an_unpadded_sample():
    lengths, none = padded_lengths(np.array([100])), np.empty(0, np.int64)
    laws = fit(np.empty((0, len(lengths)), np.int32), lengths, none, whole_proteins=True)
    assert laws.lowest_passing_scores(np.array([1, 5, 9]), 100, 10).shape == (0, 2)
    assert laws.evalues(none, none, none, 100).shape == (0,)
    with pytest.raises(ValueError, match="padded sample"):
        fit_to(np.ones((1, 50), np.int32), lengths[:50])


def fitted_search(queries, targets, **options):
    options |= {"statistics": "fitted", "alignments": False, "max_hits": 0, "device": "cpu"}
    return list(biowarp.search(queries, targets, **options))


@pytest.mark.parametrize("count", [1, 2500])
def test_a_database_of_one_family_is_found_whole(count):
    rng = np.random.default_rng(8)
    query, *noise = rng.choice(list("ACDEFGHIKLMNPQRSTVWY"), (count + 1, 120))
    family = ["".join(np.where(rng.random(120) < 0.4, other, query)) for other in noise]
    assert len(fitted_search("".join(query), family, evalue=1e-6)) == count


def test_biased_dna_gets_its_share_of_chance_hits():
    rng = np.random.default_rng(9)
    genome, *queries = (
        "".join(rng.choice(list("ACGT"), length, p=[0.35, 0.15, 0.15, 0.35]))
        for length in [200_000] + [100] * 30
    )
    assert 5 < len(fitted_search(queries, genome, evalue=10)) / len(queries) < 13


def test_targets_without_a_whole_codon():
    assert fitted_search("MKVLAW", ["AC", "A"], mode="tblastn") == []
