"""Long, similar sequences."""

import numpy as np
import pytest
from msa_sequences import ENGINE_MEMORY, check_valid, family_of, random_text, relatives, right_share

from biowarp.compute.threads import Workers
from biowarp.errors import InputError, MemoryLimitError
from biowarp.multiple.anchored import band, band_kernels, guide, pairing
from biowarp.multiple.anchored.anchors import find_anchors
from biowarp.multiple.anchored.band_kernels import AFTER, BEFORE, END_GAP, EXTEND, LETTERS
from biowarp.multiple.anchored.letters import letters_of
from biowarp.multiple.anchored.method import align_anchored, bytes_needed, is_similar
from biowarp.multiple.anchored.pairing import BandSearch, pair, side_of
from biowarp.multiple.anchored.profile import BOTH, FIRST, SECOND, joined, profile_of_sequence
from biowarp.multiple.engine import Engine
from biowarp.multiple.settings import Settings
from biowarp.multiple.tree import upgma

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
GAP_OPEN = 150


def aligned(texts, *, nucleotide=True, threads=1, memory=ENGINE_MEMORY, tree=None):
    family = family_of(texts, nucleotide)
    with Workers(threads) as workers:
        result = align_anchored(family, Settings(), Engine(workers, memory), tree)
    check_valid(family, result)
    return result


def columns_of(texts, **options):
    return np.split(
        aligned(texts, **options).columns, np.cumsum([len(each) for each in texts])[:-1]
    )


def profile_of(texts, nucleotide):
    letters = letters_of(nucleotide)
    whole, *rest = (
        profile_of_sequence(family_of([t], nucleotide).residues, letters) for t in texts
    )
    for other in rest:
        sides = side_of(whole, letters, FIRST), side_of(other, letters, SECOND)
        whole = joined(whole, other, *pair(*sides, letters, ENGINE_MEMORY))
    return whole


class Reference:
    """The scores of band_kernels, with every gap tried from every cell."""

    def __init__(self, first, second, searched):
        self.terms = first.terms[:, 1 : first.width + 1], second.terms[:, second.width : 0 : -1]
        self.last = first.width, second.width
        self.cells = [
            (row, antidiagonal - row)
            for antidiagonal, (low, size) in enumerate(zip(*searched, strict=True))
            for row in range(low, low + size)
        ]
        shares = (terms[LETTERS:].view(np.float32) for terms in self.terms)
        odds = sum(np.outer(one, other) for one, other in zip(*shares, strict=True))
        self.matches = (odds.view(np.int32) >> band_kernels.LOG_SHIFT) - band_kernels.LOG_OF_ONE

    def gap(self, side, start, stop):
        terms = self.terms[side]
        opening, closing = (AFTER, BEFORE) if side else (BEFORE, AFTER)
        short = GAP_OPEN + terms[EXTEND, start:stop].sum()
        return min(short, terms[opening, start] + terms[closing, stop - 1])

    def best(self, forced=None):
        """Of the paths through the match `forced`, if there is one."""
        scores = {}
        for i, j in self.cells:
            options = [-END_GAP * (i + j > 0)] if not i * j else [-(10**9)]
            if (i - 1, j - 1) in scores:
                bonus = 10**6 * (forced == (i - 1, j - 1))
                options.append(scores[i - 1, j - 1] + self.matches[i - 1, j - 1] + bonus)
            if i * j:
                options += [scores[k, j] - self.gap(0, k, i) for k in range(i) if (k, j) in scores]
                options += [scores[i, k] - self.gap(1, k, j) for k in range(j) if (i, k) in scores]
            scores[i, j] = max(options)
        ends = [
            s - END_GAP for (i, j), s in scores.items() if i == self.last[0] or j == self.last[1]
        ]
        return max(scores[self.last], *ends) - 10**6 * (forced is not None)


def small_search(seed, length):
    random, nucleotide = np.random.default_rng(seed), seed % 3 > 0
    root = random_text(random, length, "ACGT" if nucleotide else AMINO_ACIDS)
    texts, _ = relatives(random, root, 4, 0.15, 0.06)
    letters = letters_of(nucleotide)
    first = side_of(profile_of(texts[:2], nucleotide), letters, FIRST)
    second = side_of(profile_of(texts[2:], nucleotide), letters, SECOND)
    rows, columns = (
        np.array([0, *np.sort(random.choice(side.width, 3, replace=False)), side.width])
        for side in (first, second)
    )
    searched = band.band_through(rows, columns, random.integers(1, 4, rows[-1] + columns[-1] + 1))
    return BandSearch(first, second, GAP_OPEN, searched), Reference(first, second, searched)


def matches_of(path):
    rows, columns = np.cumsum(path != SECOND) - 1, np.cumsum(path != FIRST) - 1
    return list(zip(rows[path == BOTH].tolist(), columns[path == BOTH].tolist(), strict=True))


@pytest.mark.parametrize("seed", range(6))
def test_the_path_is_the_best_in_its_band(seed):
    search, reference = small_search(seed, 70)
    assert search.score == reference.best()
    assert ((search.path != SECOND).sum(), (search.path != FIRST).sum()) == reference.last
    for match in matches_of(search.path)[::20]:
        assert reference.best(match) == search.score


@pytest.mark.parametrize("seed", [2, 3])
def test_sureness_follows_from_the_best_rival(seed):
    search, reference = small_search(seed, 18)
    inside = set(reference.cells)
    through = {(i, j): reference.best((i, j)) for i, j in inside if (i + 1, j + 1) in inside}
    sureness = search.sureness()[search.path == BOTH]
    assert len(sureness)
    for (row, column), found in zip(matches_of(search.path), sureness, strict=True):
        rival = max(score for (i, j), score in through.items() if (i == row) != (j == column))
        lead = (search.score - rival) / band_kernels.UNITS_PER_BIT
        assert found == pytest.approx(1 - 2 / (1 + 2.0**lead), abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_a_band_has_no_holes_and_keeps_to_its_allowance(seed, monkeypatch):
    monkeypatch.setattr(band, "_LEAST_ALLOWANCE", 10 ** (4 + seed))
    random = np.random.default_rng(seed)
    rows, columns = np.pad(random.integers(1, 900, (2, 6)).cumsum(axis=1), ((0, 0), (1, 0)))
    lows, sizes = band.band_through(rows, columns, band.margins_along(rows, columns))
    assert {*np.diff(lows), *np.diff(lows + sizes)} == {0, 1}
    assert ((rows >= lows[rows + columns]) & (rows < (lows + sizes)[rows + columns])).all()
    assert (sizes + 1).sum() <= band.most_cells(len(sizes), min(rows[-1], columns[-1]))


def test_anchors_follow_the_longest_chain_and_reach_into_repeats():
    random, letters = np.random.default_rng(0), letters_of(True)
    repeat, one, moved, other = (random_text(random, size) for size in (300, 900, 100, 900))
    texts = repeat + moved + one + repeat + other, repeat + one + repeat + other + moved
    first, second = (letters.classes[family_of([text]).residues] for text in texts)
    rows, columns = find_anchors(first, second, letters)
    assert set(rows - columns) == {0, 100}
    assert len(rows) > 2300
    assert (first[rows] == second[columns]).all()


@pytest.mark.parametrize(
    ("letters", "changed", "least"),
    [("ACGT", 0.005, 0.999), ("ACGU", 0.1, 0.985), (AMINO_ACIDS, 0.2, 0.97)],
)
def test_relatives_get_their_true_alignment(letters, changed, least):
    random, nucleotide = np.random.default_rng(1), len(letters) == 4
    texts, sites = relatives(random, random_text(random, 6000, letters), 12, changed, changed / 15)
    result = aligned(texts, nucleotide=nucleotide)
    assert right_share(sites, result.columns) > least
    assert is_similar(family_of(texts, nucleotide))
    again = aligned(texts, nucleotide=nucleotide, threads=4)
    np.testing.assert_array_equal(again.columns, result.columns)
    np.testing.assert_array_equal(again.confidence, result.confidence)


@pytest.mark.parametrize(("unit", "copies"), [(171, 20), (1000, 5)])
def test_one_mutation_in_different_copies_of_a_repeat_is_no_anchor(unit, copies):
    random = np.random.default_rng(9)
    left, repeat, right = (random_text(random, size) for size in (1000, unit, 1000))
    texts, sites = relatives(random, left + repeat * copies + right, 6, 0.02, 0.002)
    assert right_share(sites, aligned(texts).columns) > 0.99


def test_damaged_and_partial_genomes_keep_their_places():
    random = np.random.default_rng(2)
    ends, unit = random_text(random, 400), random_text(random, 31)
    genome = ends + random_text(random, 4000) + unit * 20 + random_text(random, 4000) + ends
    everywhere = np.arange(len(genome))
    cases = [
        (genome, everywhere),
        (genome[:1000] + "N" * 2500 + genome[3500:], everywhere),
        (genome[:3000], everywhere[:3000]),
        (genome[6000:], everywhere[6000:]),
        (genome[3200:3350], everywhere[3200:3350]),
        (genome[:1500] + genome[7000:], np.delete(everywhere, slice(1500, 7000))),
        (
            genome[:4400] + genome[4400 + 5 * 31 :],
            np.delete(everywhere, slice(4400, 4400 + 5 * 31)),
        ),
    ]
    longer = genome[:8000] + random_text(random, 3000) + genome[8000:]
    *found, _ = columns_of([text for text, _ in cases] + [longer])
    assert found[0][-1] == len(longer) - 1
    for columns, (_, sites) in zip(found, cases, strict=True):
        assert (columns != found[0][sites]).sum() <= 4  # a gap may slide over equal letters


def test_overlapping_reads_find_their_genome():
    random = np.random.default_rng(3)
    genome, starts = random_text(random, 9000), random.integers(0, 8850, 60)
    whole, *reads = columns_of([genome] + [genome[start : start + 150] for start in starts])
    assert whole[-1] == 8999
    assert [read[0] for read in reads] == starts.tolist()


@pytest.mark.parametrize("kind", ["unrelated", "other strand", "unknown"])
def test_an_outlier_leaves_the_others_alone(kind):
    random = np.random.default_rng(4)
    texts, sites = relatives(random, random_text(random, 5000), 6, 0.02, 0.001)
    outlier = {
        "unrelated": random_text(random, 5000),
        "other strand": texts[0][::-1].translate(str.maketrans("ACGT", "TGCA")),
        "unknown": "N" * 5000,
    }[kind]
    result = aligned([*texts, outlier])
    assert right_share(sites, result.columns[: len(sites)]) > 0.995
    assert is_similar(family_of([*texts, outlier]))
    assert not is_similar(family_of([texts[0], outlier]))


def test_confidence_is_low_where_a_gap_could_slide():
    random = np.random.default_rng(5)
    left, right = random_text(random, 500) + "C", "C" + random_text(random, 500)
    result = aligned([left + "A" * 9 + right, left + "A" * 7 + right])
    assert result.confidence[501:510].max() < 0.05
    assert np.delete(result.confidence, slice(495, 516))[5:-5].min() > 0.9


@pytest.mark.parametrize(
    "texts",
    [["A"], ["A", "C"], ["ACGTA"] * 3, ["ACGTA", "ACGTTGCA" * 600], ["A" * 3000, "A" * 2000, "N"]],
)
def test_odd_input_gives_a_valid_alignment(texts):
    assert aligned(texts).width <= max(map(len, texts)) + 5


def test_the_users_tree_is_followed():
    random = np.random.default_rng(6)
    texts, sites = relatives(random, random_text(random, 2000), 7, 0.02, 0.001)
    places = random.random(7)
    tree = upgma(abs(places - places[:, None]))
    result = aligned(texts, tree=tree)
    assert result.tree is tree
    assert right_share(sites, result.columns) > 0.995


def test_many_sequences_are_divided_among_seeds(monkeypatch):
    monkeypatch.setattr(guide, "MOST_AT_ONCE", 8)
    monkeypatch.setattr(guide, "SEEDS", 4)
    random = np.random.default_rng(7)
    kinds, _ = relatives(random, random_text(random, 1500), 2, 0.05, 0)
    tree = aligned(relatives(random, kinds[0], 20, 0.002, 0)[0] + kinds[1:] * 30).tree
    below = [{leaf} for leaf in range(50)]
    for one, other in tree.joins:
        below.append(below[one] | below[other])
    assert set(range(20)) in [below[each] for each in tree.joins[-1]]


def test_too_little_memory_is_refused_with_the_size():
    random = np.random.default_rng(8)
    texts, _ = relatives(random, random_text(random, 8000), 3, 0.02, 0.001)
    allowed = bytes_needed(family_of(texts))
    np.testing.assert_array_equal(
        aligned(texts, memory=allowed, threads=3).columns, aligned(texts).columns
    )
    with pytest.raises(MemoryLimitError, match=r"needs \d+ MiB, but may use only"):
        aligned([*texts, random_text(random, 8000)], memory=allowed)


def test_lengths_that_could_overflow_the_scores_are_refused(monkeypatch):
    monkeypatch.setattr(pairing, "IMPOSSIBLE", -6400)
    with pytest.raises(InputError, match="shorter than 100 columns, not 120"):
        aligned(["ACG" * 40, "ACGT" * 40])
