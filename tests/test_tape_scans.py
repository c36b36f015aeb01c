"""The tape scans against their contract: no head is lost, and chance is seldom marked."""

import functools

import numba
import numpy as np
import pytest
import reference
from test_scores import SCHEMES

from biowarp.compute.threads import Workers
from biowarp.homology.scanning import SEGMENT, SEGMENT_SLACK
from biowarp.sequences.alphabet import LETTERS, SIZE, STANDARD_AMINO_ACIDS, UNKNOWN, decode, encode
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sources import read_sequences

BASES = encode("ACGT")
AMINO_ACIDS = encode(STANDARD_AMINO_ACIDS)


def dna_scheme(reward, penalty, gap_open, gap_extend):
    matrix = np.full((SIZE, SIZE), -2)
    matrix[np.ix_(BASES, BASES)] = np.where(np.eye(4), reward, -penalty)
    matrix[UNKNOWN] = 0
    return Scoring("dna", matrix, gap_open, gap_extend)


DNA_SCHEMES = {
    "2-3": dna_scheme(2, 3, 5, 2),
    "1-2": dna_scheme(1, 2, 2, 2),
    "1-3": dna_scheme(1, 3, 5, 2),
    "2-4-linear": dna_scheme(2, 4, 0, 5),
    "4-5": dna_scheme(4, 5, 12, 8),
    "5-4": dna_scheme(5, 4, 10, 6),
}
ALL_SCHEMES = SCHEMES | DNA_SCHEMES


def letters_of(scheme):
    return BASES if scheme in DNA_SCHEMES else AMINO_ACIDS


@numba.njit
def _head_ends(query, tape, barred, matrix, gap_open, gap_extend, cutoff):
    """The columns in which an alignment that avoids the barred ones reaches the cutoff."""
    h, e = np.zeros(len(query), np.int64), np.zeros(len(query), np.int64)
    ends = np.zeros(len(tape), np.bool_)
    for column in range(len(tape)):
        if barred[column]:
            h[:], e[:] = 0, 0
            continue
        diagonal = above = f = 0
        for row in range(len(query)):
            e[row] = max(e[row], h[row] - gap_open) - gap_extend
            f = max(f, above - gap_open) - gap_extend
            above = max(0, diagonal + matrix[query[row], tape[column]], e[row], f)
            diagonal, h[row] = h[row], above
            ends[column] |= above >= cutoff
    return np.flatnonzero(ends)


def head_ends(query, tape, scoring, cutoff, marked_segments=()):
    barred = np.zeros(len(tape), bool)
    for segment in marked_segments:
        barred[max(segment * SEGMENT - SEGMENT_SLACK, 0) : (segment + 1) * SEGMENT] = True
    costs = scoring.gap_open, scoring.gap_extend
    return _head_ends(query, tape, barred, scoring.matrix, *costs, int(cutoff))


def scanner_for(device, tape, workers):
    from biowarp.homology.cpu.tape import CpuTapeScanner

    return CpuTapeScanner(tape, workers)


def marks_of(device, queries, tape, scoring, cutoffs, **options):
    """Each query's marked segments."""
    batch = read_sequences([decode(query) for query in queries])
    cutoffs = np.broadcast_to(cutoffs, len(queries)).astype(np.int32)
    with Workers(2) as workers:
        marks = scanner_for(device, tape, workers, **options).mark(batch, scoring, cutoffs, workers)
    assert (marks.queries.dtype, marks.segments.dtype) == (np.int32, np.int64)
    assert ((marks.segments >= 0) & (marks.segments * SEGMENT < len(tape))).all()
    assert ((marks.queries >= 0) & (marks.queries < len(queries))).all()
    return [np.unique(marks.segments[marks.queries == query]) for query in range(len(queries))]


def check_contract(device, queries, tape, scoring, cutoffs, **options):
    marks = marks_of(device, queries, tape, scoring, cutoffs, **options)
    for query, cutoff, own in zip(
        queries, np.broadcast_to(cutoffs, len(marks)), marks, strict=True
    ):
        lost = head_ends(query, tape, scoring, cutoff, own)
        assert not len(lost), f"{len(query)} letters reach {cutoff} unmarked in columns {lost}"
    return marks


def diverged(random, codes, letters, divergence):
    """A copy with substitutions, and with gaps of both kinds."""
    text = reference.relative(random, decode(codes), divergence)
    copy = encode(text)
    return np.where(np.isin(copy, letters), copy, random.choice(letters, len(copy)))


@functools.cache
def related(letters):
    """Queries around the edges of bands, strips and tiles, and a tape with pieces of them."""
    random, letters = np.random.default_rng(7), encode(letters)
    lengths = [1, 2, 3, 15, 16, 17, 24, 31, 32, 33, 63, 64, 100, 511, 512, 768, 1024, 1100]
    queries = [random.choice(letters, length) for length in lengths]
    queries[-2][300:340] = UNKNOWN
    parts = []
    for _ in range(60):
        query = queries[random.integers(3, len(queries))]
        start = max(random.integers(-30, len(query)), 0)
        piece = query[start : start + random.integers(10, 200)]
        parts += [diverged(random, piece, letters, random.uniform(0.01, 0.5))]
        parts += [random.choice(letters, random.integers(200))]
    return queries, np.concatenate([*parts, encode(LETTERS), queries[-1][500:]])


@pytest.mark.parametrize("scheme", ALL_SCHEMES)
def test_no_head_is_lost(device, scheme):
    scoring, random = ALL_SCHEMES[scheme], np.random.default_rng(1)
    queries, tape = related(decode(letters_of(scheme)))
    typical = int(np.median(scoring.matrix.diagonal()[letters_of(scheme)]))
    for pairs in (1, 6, 14, 40, 400):
        cutoffs = random.integers(pairs * typical // 2, pairs * typical + 1, len(queries))
        check_contract(device, queries, tape, scoring, np.clip(cutoffs, 1, 2048))
