"""Genomes that evolve along a random tree, with their true alignment."""

from typing import NamedTuple

import numpy as np

BASES = np.frombuffer(b"AGCT", np.uint8)  # a transition flips the lowest bit
COMPOSITION = 0.31, 0.2, 0.19, 0.3
INDELS_PER_SUBSTITUTION = 0.08
LONGEST_INDEL = 200


class Genome(NamedTuple):
    letters: np.ndarray
    sites: np.ndarray
    """Residues are homologous if they have the same number here."""


def simulate(count, length, divergence, *, rough=False, seed=0):
    """`divergence` is the substitutions per site between the furthest two.

    Rates differ by site, by region and by branch, and indels' lengths follow a power law. `rough`
    adds tandem and terminal repeats, long indels, runs of N, ragged ends and partial genomes.
    """
    random = np.random.default_rng(seed)
    regions = np.repeat(random.gamma(4, 1 / 4, length // 300 + 1), 300)[:length]
    bases = random.choice(4, length, p=COMPOSITION)
    if rough:
        for start in random.integers(0, length - 600, length // 5000):
            size = random.integers(60, 600)
            bases[start : start + size] = np.resize(bases[start:][: random.integers(2, 60)], size)
        bases[-(length // 40) :] = bases[: length // 40]
    root = np.stack([bases, np.arange(length), regions * random.gamma(1, 1, length)])
    site_count = length

    def evolved(genome, distance):
        nonlocal site_count
        genome = genome.copy()
        rates = genome[2] / genome[2].sum()
        expected = distance * len(rates)
        for site in random.choice(len(rates), random.poisson(expected), p=rates):
            genome[0, site] = int(genome[0, site]) ^ (1, 1, 1, 1, 2, 3)[random.integers(6)]
        starts = random.choice(
            len(rates), random.poisson(expected * INDELS_PER_SUBSTITUTION), p=rates
        )
        sizes = np.minimum(
            random.zipf(1.7, len(starts)), random.integers(1, LONGEST_INDEL, len(starts))
        )
        if rough and random.random() < 0.05:
            starts = np.append(starts, random.integers(len(rates)))
            sizes = np.append(sizes, random.integers(length // 100, length // 10))
        pieces, done = [], 0
        for start, size in sorted(zip(starts, sizes, strict=True)):
            pieces.append(genome[:, done:start])
            done = max(done, start)
            if random.random() < 0.5:
                done += size
                continue
            new = random.choice(4, size, p=COMPOSITION), site_count + np.arange(size)
            pieces.append(np.stack([*new, random.gamma(1, 1, size)]))
            site_count += size
        return np.concatenate([*pieces, genome[:, done:]], axis=1)

    def sequenced(genome):
        letters, sites = BASES[genome[0].astype(int)], genome[1].astype(np.int64)
        if not rough:
            return Genome(letters, sites)
        for start in random.integers(0, len(letters), random.poisson(1)):
            letters[start : start + random.integers(20, length // 30)] = ord("N")
        lost = random.integers(0, length // 3 if random.random() < 0.2 else 100, 2)
        kept = slice(lost[0], len(letters) - lost[1])
        return Genome(letters[kept], sites[kept])

    genomes, waiting = [], [(root, count, divergence / 2)]
    while waiting:
        genome, leaves, height = waiting.pop()
        if leaves == 1:
            genomes.append(sequenced(genome))
            continue
        left = random.integers(1, leaves)
        for part in (left, leaves - left):
            below = height * random.uniform(0.55, 0.95) if part > 1 else 0
            distance = (height - below) * random.lognormal(-0.045, 0.3)
            waiting.append((evolved(genome, distance), part, below))
    return [genomes[at] for at in random.permutation(count)]


def accuracy(genomes, columns):
    """Of the pairs of residues, the share of true ones found and of found ones true; and the share
    of true columns that are whole. `columns` has each residue's column. An N does not count."""
    known = np.concatenate([each.letters for each in genomes]) != ord("N")
    sites, columns = np.concatenate([each.sites for each in genomes])[known], columns[known]
    groups, sizes = np.unique(sites << 32 | columns, return_counts=True)
    true_sizes = np.bincount(sites)

    def pairs(counts):
        return (counts * (counts - 1)).sum()

    whole = (sizes == true_sizes[groups >> 32]) & (sizes > 1)
    right = pairs(sizes)
    return (
        right / pairs(true_sizes),
        right / pairs(np.bincount(columns)),
        whole.sum() / (true_sizes > 1).sum(),
    )
