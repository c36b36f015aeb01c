"""Communities that composition and depth alone would bin wrongly."""

from dataclasses import replace

import numpy as np
import pytest
from bin_checks import assert_recovered, cells_of, of_pairs, species_of
from bin_reads_reference import dna
from make_community import fastq, make_genomes, make_pairs

import biowarp
from biowarp import BiowarpWarning
from biowarp.binning import method


@pytest.mark.parametrize("seed", [0, 1])
def test_relatives_of_one_depth_are_told_apart_by_their_third_bases(seed, cpu_or_cuda):
    relatives, random = np.stack(make_genomes(1, 150_000, seed) * 2), np.random.default_rng(seed)
    for genome, gc in zip(relatives, (0.52, 0.48), strict=True):
        genome[2::3] = random.choice(4, 50_000, p=np.array([1 - gc, gc, gc, 1 - gc]) / 2)
    pairs = make_pairs(relatives, (6, 6))
    assert_recovered(species_of(pairs), of_pairs(pairs, cpu_or_cuda), purity=0.95, completeness=0.9)


def test_pairs_of_36_bases_are_binned_at_any_depth(cpu_or_cuda):
    pairs = make_pairs(make_genomes(3, 40_000), (70, 20, 12), read_length=36)
    assert_recovered(species_of(pairs), of_pairs(pairs, cpu_or_cuda))


def test_single_reads_of_50_bases_are_binned_and_measured(cpu_or_cuda):
    pairs = make_pairs(make_genomes(3, 60_000), (120, 50, 50), read_length=50)
    firsts = "".join(fastq(pair.name, pair.first) for pair in pairs)
    result = biowarp.bin_reads(single=firsts, device=cpu_or_cuda)
    assert_recovered(species_of(pairs), result)
    assert [each.genome_size for each in result.bins] == pytest.approx([60_000] * 3, rel=0.15)


def test_reads_that_all_begin_with_a_primer_are_binned():
    pairs, primer = make_pairs(make_genomes(3, 50_000), (20, 15, 15)), dna(27, 1)
    primed = [
        replace(p, first=primer + p.first[:123], second=primer + p.second[:123]) for p in pairs
    ]
    assert_recovered(species_of(pairs), of_pairs(primed))


def test_copies_of_one_pair_do_not_raise_the_depth_of_its_bin():
    pairs = make_pairs(make_genomes(1, 80_000), [20])
    result = of_pairs(pairs + pairs[:1] * 20_000)
    assert result.binned_reads > 40_000
    assert result.bins[0].depth == pytest.approx(20, rel=0.15)


def test_a_genome_whose_gc_wanders_is_one_bin_even_in_unlinked_stretches():
    random = np.random.default_rng(0)
    stretches = [
        random.choice(4, 4000, p=np.array([1 - gc, gc, gc, 1 - gc]) / 2)
        for gc in random.normal(0.45, 0.04, 40)
    ]
    assert len(of_pairs(make_pairs(stretches, [10] * 40)).bins) == 1


def test_a_small_plasmid_of_its_hosts_depth_is_no_species():
    host, _, foreign = make_genomes(3, 300_000)
    assert len(of_pairs(make_pairs([host, foreign[:6000]], (12, 12))).bins) == 1


@pytest.mark.parametrize(("length", "least", "most"), [(10_000, 0, 0.1), (50_000, 0.7, 1)])
def test_a_foreign_stretch_is_cut_out_only_if_it_is_long(length, least, most):
    one, other, _ = make_genomes(3, 120_000)
    pairs = make_pairs([np.concatenate([one, other[:length]]), other[length:]], (15, 15))
    cells = cells_of(species_of(pairs), of_pairs(pairs))
    moved = min(cells["species_1", 0], cells["species_1", 1])
    assert least <= moved / (15 * length / 300) <= most


def test_species_too_scarce_to_cluster_mostly_stay_unbinned():
    pairs = make_pairs(make_genomes(22, 200_000), [20, 20] + [1.2] * 20)
    scarce = ~np.isin(species_of(pairs), ["species_1", "species_2"])
    by_default, at_any_odds = (
        of_pairs(pairs, **options).assignments.bin_indexes >= 0
        for options in ({}, {"min_confidence": 0})
    )
    assert by_default[~scarce].mean() > 0.99
    assert by_default[scarce].mean() < 0.15 < 0.5 < at_any_odds[scarce].mean()


def test_a_very_deep_genome_has_its_size_and_depth():
    virus = of_pairs(make_pairs([make_genomes(1, 6000)[0]], [5000])).bins[0]
    assert (virus.genome_size, virus.depth) == pytest.approx((6000, 5000), rel=0.2)


def test_more_long_groups_than_can_be_clustered_are_warned_of(monkeypatch):
    monkeypatch.setattr(method, "MOST_LONG_GROUPS", 10)
    with pytest.warns(BiowarpWarning, match=r"only the longest 10 of \d+ stretches"):
        assert of_pairs(make_pairs(make_genomes(2, 60_000), (15, 15))).bins
