"""Families whose true alignment is known, and what holds for every alignment."""

import numpy as np

from biowarp.compute.arrays import offsets_of
from biowarp.multiple.family import Family

ENGINE_MEMORY = 1 << 31


def family_of(texts, nucleotide=True):
    residues = np.frombuffer("".join(texts).encode(), np.uint8) - ord("A")
    return Family(residues, offsets_of(np.array([len(text) for text in texts])), nucleotide)


def random_text(random, length, letters="ACGT"):
    return "".join(random.choice(list(letters), length))


def relatives(random, root, count, changed, indels):
    """Children of `root`, and the place in it of all their residues; -1 for inserted ones."""
    letters, texts, all_sites = sorted(set(root)), [], []
    for _ in range(count):
        sites = list(range(len(root)))
        for start in np.flatnonzero(random.random(len(root)) < indels)[::-1]:
            size = random.geometric(0.4)
            if random.random() < 0.5:
                del sites[start : start + size]
            else:
                sites[start:start] = [-1] * size
        fresh = (random.random(len(sites)) < changed) | (np.array(sites) < 0)
        text = np.where(fresh, random.choice(letters, len(sites)), np.array(list(root))[sites])
        texts.append("".join(text))
        all_sites += sites
    return texts, np.array(all_sites)


def right_share(sites, columns):
    """Of the pairs of residues with one site, the share that are in one column."""
    sites, columns = sites[sites >= 0], columns[sites >= 0]
    found, true = np.unique(sites << 32 | columns, return_counts=True)[1], np.bincount(sites)
    return (found * (found - 1)).sum() / (true * (true - 1)).sum()


def check_valid(family, aligned):
    assert aligned.columns.dtype == np.int32
    assert (np.diff(aligned.columns)[np.diff(family.owners) == 0] > 0).all()
    np.testing.assert_array_equal(np.unique(aligned.columns), np.arange(aligned.width))
    assert ((aligned.confidence >= 0) & (aligned.confidence <= 1)).all()
    joins, count = aligned.tree.joins, len(family)
    np.testing.assert_array_equal(np.sort(joins.ravel()), np.arange(2 * count - 2))
    assert (joins < count + np.arange(count - 1)[:, None]).all()
    assert (aligned.tree.branches >= 0).all()
