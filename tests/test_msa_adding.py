"""Adding sequences to an alignment."""

import numpy as np
import pytest
from msa_sequences import ENGINE_MEMORY, check_valid, family_of, random_text, relatives, right_share

from biowarp.compute.devices import require_gpu
from biowarp.compute.threads import Workers
from biowarp.multiple.adding import by_anchors, representatives
from biowarp.multiple.adding.chains import heaviest_chain
from biowarp.multiple.adding.method import add_sequences, bytes_needed
from biowarp.multiple.engine import Engine
from biowarp.multiple.settings import Settings

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


@pytest.fixture(params=["library", "profiles", "anchors"])
def root(request, monkeypatch):
    """An ancestor whose relatives are added in each of the three ways."""
    random = np.random.default_rng(0)
    if request.param == "profiles":
        monkeypatch.setattr(representatives, "MOST_OLD", 3)
        monkeypatch.setattr(representatives, "MOST_NEW", 1)
    if request.param == "anchors":
        monkeypatch.setattr(by_anchors, "SPREAD_GUIDES", 3)
        return random_text(random, 4000)
    return random_text(random, 150, AMINO_ACIDS)


def added(rows, new, *, threads=1, gpu=None):
    """The result, and each sequence's columns. The old rows must be as they were."""
    texts = [row.replace("-", "") for row in rows] + new
    family = family_of(texts, nucleotide=set(texts[0]) <= set("ACGTUN"))
    places = [at for row in rows for at, letter in enumerate(row) if letter != "-"]
    fixed = np.unique(places, return_inverse=True)[1].astype(np.int32)
    assert 0 < bytes_needed(family, fixed) < ENGINE_MEMORY
    with Workers(threads) as workers:
        result = add_sequences(family, fixed, Settings(), Engine(workers, ENGINE_MEMORY, gpu))
    check_valid(family, result)
    kept = np.unique(result.columns[: len(fixed)], return_inverse=True)[1]
    np.testing.assert_array_equal(kept, fixed)
    return result, np.split(result.columns, family.offsets[1:-1])


def old_rows(random, root, count):
    """Aligned relatives, each with one deletion."""
    texts, _ = relatives(random, root, count, 0.1, 0)
    starts = random.integers(5, len(root) - 10, count)
    return [text[:at] + "---" + text[at + 3 :] for text, at in zip(texts, starts, strict=True)]


@pytest.mark.parametrize("seed", range(20))
def test_the_chain_is_the_heaviest(seed):
    random = np.random.default_rng(seed)
    rows, columns, weights = random.integers([[0], [0], [1]], [[9], [13], [50]], (3, 4 * seed))
    table, best = np.zeros((9, 13), int), np.zeros((10, 14), int)
    np.add.at(table, (rows, columns), weights)
    for i, j in np.ndindex(table.shape):
        best[i + 1, j + 1] = max(best[i, j] + table[i, j], best[i, j + 1], best[i + 1, j])
    chain = heaviest_chain(rows, columns, weights)
    assert (np.diff(chain) > 0).all()
    assert table[chain].sum() == best[-1, -1]


def test_relatives_and_fragments_find_their_columns(root):
    random = np.random.default_rng(1)
    rows = old_rows(random, root, 8)
    new, sites = relatives(random, root, 6, 0.1, 0.005)
    part = slice(len(root) // 2, 3 * len(root) // 4)
    result, columns = added(rows, [*new, root[part]])
    old_sites = [at for row in rows for at, letter in enumerate(row) if letter != "-"]
    all_sites = np.concatenate([old_sites, sites, np.arange(len(root))[part]])
    assert right_share(all_sites, result.columns) > 0.98
    assert (
        right_share(
            np.r_[old_sites, all_sites[-len(columns[-1]) :]],
            np.concatenate([*columns[:8], columns[-1]]),
        )
        == 1
    )
    assert np.median(result.confidence) > 0.8
    again, _ = added(rows, [*new, root[part]], threads=3)
    np.testing.assert_array_equal(again.columns, result.columns)


def test_insertions_at_one_place_are_aligned_with_each_other(root):
    random = np.random.default_rng(2)
    insertion = random_text(random, 30, sorted(set(root)))
    variants = insertion, insertion[:12] + insertion[16:], insertion[:-1] + insertion[0]
    new = [root[:70] + each + root[70:] for each in variants]
    result, (*_, whole, shorter, other) = added(old_rows(random, root, 5), new)
    assert result.width == len(root) + 30
    np.testing.assert_array_equal(whole, other)
    assert (shorter != np.delete(whole, slice(82, 86))).sum() <= 2


def test_a_copy_of_an_old_row_is_aligned_like_it_however_odd_that_is(root):
    *rows, last = old_rows(np.random.default_rng(3), root, 5)
    text = last.replace("-", "")
    odd, twin = text[:60] + "---" + text[60:], "---" + rows[0].replace("-", "")
    _, columns = added([*rows, odd, twin], [text, root[:30] + root[33:]])
    np.testing.assert_array_equal(columns[6], columns[4])


def test_one_row_takes_overhangs_and_strangers(root):
    random = np.random.default_rng(4)
    stranger = random_text(random, 40, sorted(set(root)))
    _, (old, whole, copy, *_) = added([root[20:-20]], [root, root, root[1:], stranger, root[0]])
    np.testing.assert_array_equal(whole[20:-20], old)
    np.testing.assert_array_equal(whole, copy)


@pytest.mark.parametrize(
    ("rows", "new"),
    [
        (["M"], ["K"]),
        (["MKVLA", "MKVLA"], ["MKVLA"]),
        (["MK---", "--VLA"], ["XXXXX", "MKUGA"]),
        (["AC-GU", "ACGGU"], ["ACGU" * 500, "N"]),
    ],
)
def test_odd_input_gives_a_valid_alignment(rows, new):
    added(rows, new)


def test_a_gpu_gives_the_same_alignment(gpu):
    random = np.random.default_rng(5)
    root = random_text(random, 60, AMINO_ACIDS)
    rows, (new, _) = old_rows(random, root, 4), relatives(random, root, 3, 0.3, 0.02)
    with require_gpu(gpu).active():
        on_gpu, _ = added(rows, new, gpu=require_gpu(gpu))
    np.testing.assert_array_equal(on_gpu.columns, added(rows, new)[0].columns)
