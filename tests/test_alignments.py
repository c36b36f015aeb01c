"""Traceback against the reference. It runs on the host for every device."""

import numpy as np
import pytest
import reference
from test_scores import SCHEMES, around

from biowarp import Alignment
from biowarp.homology.cpu import pairs
from biowarp.sequences.sources import read_sequences


def check_against_reference(query, targets, scoring):
    database, query_codes = read_sequences(targets), read_sequences([query]).codes(0)
    scores = pairs.score_pairs(
        query_codes, database, np.arange(len(targets), dtype=np.int32), scoring
    )
    assert scores.tolist() == reference.score_matrix([query], targets, scoring)[0].tolist()
    hits = np.flatnonzero(scores).astype(np.int32)
    if not len(hits):
        return
    boxes = np.array([(0, len(query), *database.offsets[at : at + 2]) for at in hits])
    found = pairs.Aligner(query_codes, database.residues, scoring).traces(
        query_codes, boxes, scores[hits]
    )
    for index, target in enumerate(hits):
        fields = found.at(index)._asdict()
        assert fields.pop("score") == scores[target]
        for name in ("target_start", "target_end"):
            fields[name] -= database.offsets[target]
        alignment = Alignment(**fields)
        rows = alignment.query_row, alignment.target_row
        assert (
            alignment.query_start,
            alignment.query_end,
            alignment.target_start,
            alignment.target_end,
            *rows,
        ) == reference.align(query, targets[target], scoring)
        assert reference.rescore(*rows, scoring) == scores[target]
        columns = list(zip(*rows, strict=True))
        assert alignment.identities == sum(a == b for a, b in columns)
        assert alignment.gaps == "".join(rows).count("-")
        assert alignment.gap_openings == sum(map(alignment.cigar.count, "ID"))
        assert alignment.positives == sum(
            a == b or reference.rescore(a, b, scoring) > 0 for a, b in columns
        )


@pytest.mark.parametrize("scheme", SCHEMES)
def test_alignments_equal_the_reference(scheme):
    random = np.random.default_rng(7)
    for length in (1, 2, *around(4, 8, 16, 32, 64), 300):
        query = reference.protein(random, length)
        targets = [reference.mosaic(random, size, [query]) for size in (1, 5, *around(48, 96), 400)]
        targets.append(reference.relative(random, query, longest_gap=40))
        check_against_reference(query, targets, SCHEMES[scheme])


@pytest.mark.parametrize(
    "scheme", ["default", "open-0", "extend-0", "free-gaps", "matrix-past-2048"]
)
@pytest.mark.parametrize("checkpoints", [2, 3, 7, 48])
def test_ties_break_alike_however_many_levels_of_checkpoints(scheme, checkpoints, monkeypatch):
    monkeypatch.setattr(pairs, "_FEWEST_CHECKPOINTS", checkpoints)
    monkeypatch.setattr(pairs, "_MOST_CHECKPOINTS", checkpoints)
    random = np.random.default_rng(checkpoints)
    for letters in ("WP", "WCD", "W"):  # few letters make many optimal alignments
        query = reference.protein(random, 70, letters)
        targets = [reference.protein(random, size, letters) for size in (*around(8, 27, 49), 350)]
        check_against_reference(query, targets, SCHEMES[scheme])


def test_a_wrong_score_is_an_error_and_no_alignment():
    letters = read_sequences(["MKVLAW"]).residues
    aligner = pairs.Aligner(letters, letters, SCHEMES["default"])
    with pytest.raises(AssertionError, match="no alignment"):
        aligner.traces(letters, np.array([[0, 6, 0, 6]]), np.int32([500]))


def test_spellings():
    alignment = Alignment(
        query_start=2,
        query_end=9,
        target_start=0,
        target_end=8,
        identities=4,
        positives=5,
        gap_openings=2,
        query_row="MKV--LAWC",
        target_row="MRVGGLA-Y",
    )
    assert alignment.cigar == "3M2D2M1I1M"
    assert alignment.btop == "1KR1-G-G2W-CY"
    assert (alignment.length, alignment.gaps, alignment.mismatches) == (9, 3, 2)
