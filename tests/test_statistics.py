"""E-values against blastp, cutoffs against brute force, and estimates against known laws."""

import math
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from biowarp.homology.statistics import HIGHEST_CUTOFF, islands, statistics_for
from biowarp.homology.statistics.blast_parameters import GAPPED
from biowarp.homology.statistics.estimation import estimate_statistics
from biowarp.homology.statistics.ungapped import ungapped_statistics
from biowarp.sequences import alphabet
from biowarp.sequences.matrices.scale import BACKGROUND, STANDARD_CODES, standard_scores
from biowarp.sequences.scoring import Scoring, load_scoring

TABULATED = [(name, *gaps) for name, schemes in GAPPED.items() for gaps in schemes]


def random_codes(rng, shape):
    return rng.choice(STANDARD_CODES, shape, p=BACKGROUND)


def evalues_of(statistics, scores, query_lengths, target_lengths, residues):
    """E-values for arguments that broadcast."""
    arrays = np.broadcast_arrays(scores, query_lengths, target_lengths)
    return statistics.evalues(*(a.ravel() for a in arrays), residues).reshape(arrays[0].shape)


@pytest.fixture(scope="module")
def blast_inputs(tmp_path_factory):
    """Short and long queries, and a database of their mutated pieces between random flanks."""
    if not (shutil.which("blastp") and shutil.which("makeblastdb")):
        pytest.skip("BLAST+ is not installed")
    rng = np.random.default_rng(1)
    queries = [random_codes(rng, length) for length in (9, 25, 70, 400)]
    targets = []
    for query in queries:
        for flank in (0, 0, 0, 5, 20, 80, 300):
            piece = query[: rng.integers(7, min(len(query), 150) + 1)].copy()
            changed = rng.random(len(piece)) < rng.uniform(0, 0.4)
            piece[changed] = random_codes(rng, changed.sum())
            targets.append(np.concatenate([random_codes(rng, flank), piece]))
    folder = tmp_path_factory.mktemp("blast")
    for name, records in ("queries", queries), ("targets", targets):
        text = "".join(f">s{i}\n{alphabet.decode(codes)}\n" for i, codes in enumerate(records))
        (folder / name).write_text(text)
    command = ["makeblastdb", "-in", "targets", "-dbtype", "prot"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder, sum(map(len, targets))


@pytest.mark.parametrize(("name", "gap_open", "gap_extend"), TABULATED)
def test_evalues_and_bit_scores_match_blastp(blast_inputs, name, gap_open, gap_extend):
    folder, residues = blast_inputs
    command = (
        "blastp -query queries -db targets -comp_based_stats 0 -outfmt 5 -evalue 1000 "
        f"-matrix {name} -gapopen {gap_open} -gapextend {gap_extend}"
    )
    report = subprocess.run(command.split(), cwd=folder, check=True, capture_output=True).stdout
    rows = [
        (
            hsp.findtext("Hsp_score"),
            query.findtext("Iteration_query-len"),
            hit.findtext("Hit_len"),
            hsp.findtext("Hsp_evalue"),
            hsp.findtext("Hsp_bit-score"),
        )
        for query in ElementTree.fromstring(report).iter("Iteration")
        for hit in query.iter("Hit")
        for hsp in hit.iter("Hsp")
    ]
    assert len(rows) >= 20
    scores, query_lengths, target_lengths, evalues, bits = np.array(rows, float).T
    statistics = statistics_for(load_scoring(name, gap_open, gap_extend))
    assert not statistics.estimated
    ours = statistics.evalues(scores, query_lengths, target_lengths, residues)
    # blastp prints 0 for anything below 1e-180.
    np.testing.assert_allclose(ours, evalues, rtol=0.01, atol=1e-180)
    np.testing.assert_allclose(statistics.bit_scores(scores), bits, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "score", "query_length", "target_length", "evalue", "bits"),
    [
        ("BLOSUM62", 568, 144, 146, 2.07778e-76, 223.402),
        ("BLOSUM62", 47, 144, 109, 76.8926, 22.7126),
        ("BLOSUM62", 51, 144, 2516, 42.6289, 24.2534),
        ("BLOSUM45", 674, 144, 146, 1.43922e-65, 194.579),
        ("BLOSUM45", 65, 144, 109, 31.2274, 23.2519),
        ("PAM30", 806, 144, 146, 4.72963e-111, 345.051),
        ("PAM30", 57, 144, 133, 7.06142, 27.3611),
    ],
)
def test_values_recorded_from_blastp(name, score, query_length, target_length, evalue, bits):
    statistics = statistics_for(load_scoring(name))
    ours = statistics.evalues([score], [query_length], [target_length], 11_776_498)
    assert ours[0] == pytest.approx(evalue, rel=0.01, abs=0)
    assert statistics.bit_scores([score])[0] == pytest.approx(bits, rel=1e-4)


def test_extreme_evalues_are_finite_and_not_negative():
    scores = np.r_[0:3000, 10**6, 2**31 - 1][:, None, None]
    lengths = np.array([1, 2, 30, 35_000, 2**31])
    for name in GAPPED:
        statistics = statistics_for(load_scoring(name))
        evalues = evalues_of(statistics, scores, lengths[:, None], lengths, 10**13)
        assert np.isfinite(evalues).all()
        assert not np.signbit(evalues).any()
        assert (evalues[1] > 0).all()
        assert (evalues[-2:] == 0).all()


def test_evalues_refuse_arrays_of_unequal_length():
    with pytest.raises(ValueError, match="each score"):
        statistics_for(load_scoring()).evalues([50, 60], [100], [100, 100], 1000)


def test_no_pairs_and_no_queries():
    statistics = statistics_for(load_scoring())
    assert statistics.evalues([], [], [], 1000).shape == (0,)
    assert statistics.lowest_passing_scores([], [1, 5, 9], 1000, 10).shape == (0, 2)


def first_passing_scores(statistics, query_length, edges, residues, evalue):
    """The cutoffs by trying every score at every length."""
    scores = np.arange(1, HIGHEST_CUTOFF + 1)[:, None]
    lengths = np.arange(edges[0], edges[-1])
    passes = evalues_of(statistics, scores, query_length, lengths, residues) <= evalue
    passes[-1] = True
    return np.minimum.reduceat(passes.argmax(axis=0) + 1, edges[:-1] - edges[0])


@pytest.mark.parametrize("seed", range(40))
def test_no_score_below_a_cutoff_passes(seed):
    rng = np.random.default_rng(seed)
    statistics = statistics_for(load_scoring(*TABULATED[rng.integers(len(TABULATED))]))
    edges = np.sort(rng.choice(80, 7, replace=False)) + rng.choice([1, 1, 60, 300, 30_000])
    query_lengths = np.array([1, rng.integers(2, 100), rng.integers(100, 40_000)])
    residues = int(10 ** rng.uniform(0, 12))
    evalue = [0, 1e-300, 1e-100, 1e-10, 1e-3, 10, 1e6, math.inf][seed % 8]
    cutoffs = statistics.lowest_passing_scores(query_lengths, edges, residues, evalue)
    assert cutoffs.dtype == np.int32
    assert cutoffs.min() >= 1
    for query_length, row in zip(query_lengths, cutoffs, strict=True):
        assert (
            row <= first_passing_scores(statistics, query_length, edges, residues, evalue)
        ).all()


def test_an_evalue_equal_to_the_threshold_passes():
    statistics = statistics_for(load_scoring())
    for score in range(20, 400, 7):
        evalue = statistics.evalues([score], [250], [300], 10**7)[0]
        assert statistics.lowest_passing_scores([250], [300, 301], 10**7, evalue) == score


@pytest.mark.parametrize("evalue", [10, 1e-3, 1e-20])
def test_cutoffs_are_tight(evalue):
    statistics = statistics_for(load_scoring())
    edges = np.unique(np.geomspace(1, 400, 27).astype(np.int64))
    cutoffs = statistics.lowest_passing_scores([300], edges, 10**8, evalue)[0]
    slack = first_passing_scores(statistics, 300, edges, 10**8, evalue) - cutoffs
    assert set(slack) <= {0, 1}


def test_a_matrix_is_known_by_its_standard_scores():
    matrix = load_scoring().matrix.copy()
    matrix[alphabet.UNKNOWN] = 0
    assert statistics_for(Scoring("mine", matrix, 11, 1)) == statistics_for(load_scoring())


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("BLOSUM62", (0.3176, 0.134, 0.7916, 4.96466)),
        ("BLOSUM45", (0.2291, 0.0924, 0.9113, 9.61106)),
        ("IDENTITY", (0.28768, 0.282, 0.1703, 0.16804)),
    ],
)
@pytest.mark.parametrize("factor", [1, 700])
def test_prohibitive_gaps_give_the_ungapped_figures_of_blast(name, figures, factor):
    ours = statistics_for(Scoring(name, load_scoring(name).matrix * factor, 10**6, 10**6))
    slopes = ours.spans.mean_slope * factor, ours.spans.variance_slope * factor
    assert ours.estimated
    assert (ours.decay * factor, ours.k, *slopes) == pytest.approx(figures, rel=0.004)


def test_islands_match_a_plain_scan(monkeypatch):
    monkeypatch.setattr(islands, "LENGTH", 230)
    scoring = load_scoring("BLOSUM62", 6, 2)
    matrix = standard_scores(scoring.matrix).tolist()
    query, target = (islands._random_sequence(BACKGROUND, seed) for seed in (1, 2))
    cells, down, across, peaks = {}, {}, {}, {}
    never = (-1000, 0, 0)

    def plus(path, change):
        return (path[0] + change, *path[1:])

    for i, j in np.ndindex(len(query), len(target)):
        paired = plus(cells.get((i - 1, j - 1), (0, i, j)), matrix[query[i]][target[j]])
        gaps = down.get((i - 1, j), never), across.get((i, j - 1), never)
        best = cells[i, j] = max(paired, *gaps, (0, i + 1, j + 1))
        down[i, j], across[i, j] = (max(plus(gap, -2), plus(best, -8)) for gap in gaps)
        if best[0] > peaks.get(best[1:], (11,))[0]:
            peaks[best[1:]] = (best[0], i + 1 - best[1], j + 1 - best[2])

    sample = islands.sample_islands(scoring, lowest=12, highest=1000)
    found = zip(sample.scores, sample.query_spans, sample.target_spans, strict=True)
    assert len(peaks) > 50
    assert sorted(found) == sorted(peaks.values())


@pytest.mark.parametrize(
    ("name", "gap_open", "gap_extend", "factor"),
    [("BLOSUM62", 11, 1, 1), ("BLOSUM62", 9, 1, 1), ("PAM30", 9, 1, 1), ("BLOSUM45", 14, 2, 100)],
)
def test_estimates_are_close_to_the_tables(name, gap_open, gap_extend, factor):
    scoring = load_scoring(name, gap_open, gap_extend)
    known = statistics_for(scoring)
    ours = estimate_statistics(
        Scoring(name, scoring.matrix * factor, gap_open * factor, gap_extend * factor)
    )
    assert ours.estimated
    assert ours.decay * factor == pytest.approx(known.decay, rel=0.04)
    for length in 150, 300, 1000:
        score = known.lowest_passing_scores([length], [300, 301], 10**7, 1)[0]
        evalue = ours.evalues(score * factor, [length], [300], 10**7)[0]
        assert 0.5 < evalue / known.evalues(score, [length], [300], 10**7)[0] < 2


def test_an_estimate_repeats_everywhere():
    statistics = statistics_for(load_scoring("PAM120"))
    assert (statistics.decay, statistics.k) == (0.29427, 0.068507)
    assert statistics_for(load_scoring("pam120")) is statistics


def best_local_scores(queries, targets, scoring):
    """Smith-Waterman for many pairs at once. Each column holds one sequence."""
    cells = np.zeros((len(targets) + 1, targets.shape[1]), np.int32)
    down = np.zeros_like(cells[1:])
    best = np.zeros_like(cells[0])
    first = scoring.gap_open + scoring.gap_extend
    for letters in queries:
        down = np.maximum(down - scoring.gap_extend, cells[1:] - first)
        cells[1:] = np.maximum(cells[:-1] + scoring.matrix[letters, targets], down).clip(min=0)
        across = cells[0]
        for column in range(1, len(cells)):
            across = np.maximum(across - scoring.gap_extend, cells[column - 1] - first)
            np.maximum(cells[column], across, out=cells[column])
        best = np.maximum(best, cells.max(axis=0))
    return best


@pytest.mark.parametrize("name", ["PAM120", "BLOSUM30"])
def test_estimates_predict_the_number_of_chance_hits(name):
    scoring = load_scoring(name)
    pairs, length = 4000, 120
    queries, targets = random_codes(np.random.default_rng(2), (2, length, pairs))
    scores = best_local_scores(queries, targets, scoring)
    cutoff = int(np.sort(scores)[-100])
    expected = statistics_for(scoring).evalues([cutoff], [length], [length], pairs * length)[0]
    assert 2 / 3 < (scores >= cutoff).sum() / expected < 1.5


@pytest.mark.parametrize("gaps", [(0, 0), (0, 1), (5, 1), (7, 1), (11, 0)])
def test_cheap_gaps_have_no_statistics(gaps):
    assert statistics_for(load_scoring("BLOSUM62", *gaps)) is None


@pytest.mark.parametrize("shift", [1, -11])
def test_a_matrix_must_lose_on_average_and_gain_somewhere(shift):
    matrix = load_scoring().matrix + shift
    assert ungapped_statistics(matrix) is None
    assert statistics_for(Scoring("shifted", matrix, 11, 1)) is None
