"""Binning's kernels, slowly and plainly, on strings."""

import itertools
from collections import Counter, defaultdict

import numpy as np
from bin_reads_reference import reverse_complement

from biowarp.binning.layout import MISMATCH_COST, K, Q
from biowarp.binning.pieces import PIECE_WORDS

_KINDS = str.maketrans("AGCT", "RRYY")


def packed(reads):
    """The words and lengths of pieces."""
    numbers = [
        sum("ACGT".index(base) << 2 * at for at, base in enumerate(read[32 * word :][:32]))
        for read in reads
        for word in range(PIECE_WORDS)
    ]
    words = np.array([*numbers, 0], np.uint64).view(np.int64)
    return words, np.array([len(read) for read in reads], np.uint8)


def spelt(number, length):
    return "".join("ACGT"[number >> 2 * at & 3] for at in range(length))


def canonical(word):
    return min(word, reverse_complement(word))


def is_seed(kmer, dense=False):
    if dense:
        return kmer[K // 2 - 1 : K // 2 + 1].translate(_KINDS) in ("RY", "YR")
    return kmer[K // 2 - 2 : K // 2 + 2].translate(_KINDS) in ("RRYY", "YYRR")


def seeds_of(read, dense=False):
    """Each one's position and canonical form."""
    kmers = [read[at : at + K] for at in range(len(read) - K + 1)]
    return [(at, canonical(kmer)) for at, kmer in enumerate(kmers) if is_seed(kmer, dense)]


def seed_counts(reads, dense=False):
    return Counter(seed for read in reads for _, seed in seeds_of(read, dense))


def best_overlaps(reads, leaders, dense=False):
    """For each read, (score, leader) to the left and to the right, or (0, 0).

    `leaders` gives each seed's leading read and its position there.
    """
    found = []
    for own, read in enumerate(reads):
        best = [(0, 0), (0, 0)]
        for at, seed in seeds_of(read, dense):
            leader, position = leaders[seed]
            other = reads[leader]
            if other[position : position + K] != read[at : at + K]:
                other, position = reverse_complement(other), len(other) - K - position
            start = at - position
            columns = zip(read[max(start, 0) :], other[max(-start, 0) :], strict=False)
            score = sum(1 if one == two else 1 - MISMATCH_COST for one, two in columns)
            if leader != own and score >= K:
                is_right = start + len(other) / 2 > len(read) / 2
                best[is_right] = max(best[is_right], (score, leader))
        found.append(best)
    return found


def components(count, edges):
    """Each node's lowest connected node."""
    neighbours, lowest = defaultdict(list), {}
    for one, other in edges:
        neighbours[one].append(other)
        neighbours[other].append(one)
    for node in range(count):
        waiting = [node]
        while waiting:
            if (reached := waiting.pop()) not in lowest:
                lowest[reached] = node
                waiting += neighbours[reached]
    return [lowest[node] for node in range(count)]


def guarded_groups(spans, edges, large):
    """In rounds, each group below `large` takes its strongest (strength, one, other) edge."""
    taken = set()
    while True:
        groups, sizes, chosen = components(len(spans), taken), Counter(), {}
        for group, span in zip(groups, spans, strict=True):
            sizes[group] += span
        for _, one, other in sorted(edges):
            if groups[one] != groups[other]:
                small = (groups[end] for end in (one, other) if sizes[groups[end]] < large)
                chosen |= dict.fromkeys(small, (one, other))
        if not chosen:
            return groups
        taken |= set(chosen.values())


QMERS = sorted({canonical("".join(qmer)) for qmer in itertools.product("ACGT", repeat=Q)})


def profile(reads):
    """In the order of QMERS."""
    counts = Counter(
        canonical(read[at : at + Q]) for read in reads for at in range(len(read) - Q + 1)
    )
    return [counts[qmer] for qmer in QMERS]


def ranks(values):
    """Ties go by place."""
    order = sorted(range(len(values)), key=values.__getitem__)
    return [order.index(place) for place in range(len(values))]
