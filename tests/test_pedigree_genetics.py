"""Pedigree results against brute force, and against values that textbooks derive."""

import math
import random

import pedigree_reference as reference
import pytest
from pedigree_reference import PARENTS, TRIO, calling, enumerated, family, write_ped

import biowarp

FAMILIES = {
    "siblings": reference.SIBLINGS,
    "half siblings": reference.HALF_SIBLINGS,
    "loop": reference.SIBLING_MATING,
}
SNP = {"A": 0.7, "C": 0.3}


def exactly(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


def by_genotype(posteriors):
    return {tuple(sorted(label.split("/"))): p for label, p in posteriors.items()}


def random_calls(people, alleles, count, seed):
    """With no regard for inheritance, so that many are inconsistent."""
    draw = random.Random(seed)
    return [
        {person.name: draw.choices(alleles, k=2) for person in people if draw.random() < 0.55}
        for _ in range(count)
    ]


def analysed(tmp_path, people, markers, frequencies, chromosome="1", **options):
    path = write_ped(tmp_path / "f.ped", people, markers, [chromosome] * len(markers))
    table = {f"m{at}": frequencies for at in range(len(markers))}
    return biowarp.pedigree(path, frequencies=table, **options)


def check_markers(result, people, markers, frequencies, x, error, mutation):
    """Returns how many markers were inconsistent."""
    broken = set()
    for at, calls in enumerate(markers):
        name = f"m{at}"
        if not enumerated(people, frequencies, calling(calls, frequencies), x=x)[0]:
            broken.add(name)
        # Without an error rate, an inconsistent marker gets the limit as the rate vanishes.
        rate = error or (1e-40 if name in broken else 0)
        weight = calling(calls, frequencies, rate)
        total, expected = enumerated(people, frequencies, weight, x=x, mutation=mutation)
        rows = list(result.genotypes.at(name))
        assert [row.person for row in rows] == [p.name for p in people if p.name not in calls]
        for row in rows:
            found = by_genotype(row.posteriors)
            assert found == exactly(dict.fromkeys(found, 0) | expected[row.person])
            assert row.inconsistent == (name in broken)
        suspects = [row for row in result.inconsistencies if row.marker == name]
        assert bool(suspects) == (name in broken)
        if not suspects:
            continue
        wrong = {
            person: {
                g: p
                for g, p in expected[person].items()
                if reference.reads_as(g) != tuple(sorted(c))
            }
            for person, c in calls.items()
        }
        faultless = enumerated(
            people, frequencies, calling(calls, frequencies), x=x, mutation=mutation
        )[0]
        for row in suspects:
            assert row.probability == exactly(sum(wrong[row.person].values()))
            true = tuple(sorted(row.true_genotype.split("/")))
            assert row.true_probability == exactly(wrong[row.person].get(true, 0))
            assert row.mutation_probability == exactly(faultless * (1 - rate) ** len(calls) / total)
            if not mutation:
                assert row.true_probability == exactly(max(wrong[row.person].values(), default=0))
        if not mutation:
            likeliest = max(sum(each.values()) for each in wrong.values())
            assert max(row.probability for row in suspects) == exactly(likeliest)
        rest = {p: call for p, call in calls.items() if p not in {row.person for row in suspects}}
        assert enumerated(people, frequencies, calling(rest, frequencies), x=x)[0] > 0
    return len(broken)


@pytest.mark.parametrize("shape", FAMILIES)
@pytest.mark.parametrize("chromosome", ["1", "X"])
@pytest.mark.parametrize(("error", "mutation"), [(0, 0), (0.02, 0), (0, 0.001), (0.01, 0.003)])
def test_snps_match_brute_force(shape, chromosome, error, mutation, tmp_path):
    people = FAMILIES[shape]
    markers = random_calls(people, "AC", 30, shape)
    result = analysed(
        tmp_path, people, markers, SNP, chromosome, error_rate=error, mutation_rate=mutation
    )
    broken = check_markers(result, people, markers, SNP, chromosome == "X", error, mutation)
    assert 0 < broken < len(markers)


@pytest.mark.parametrize("chromosome", ["1", "X"])
@pytest.mark.parametrize("alleles", ["ACG", "12345"])
def test_many_alleles_match_brute_force(alleles, chromosome, tmp_path, cpu_or_cuda):
    count = len(alleles)
    frequencies = {allele: (at + 1) / math.comb(count + 1, 2) for at, allele in enumerate(alleles)}
    people = family(f"{PARENTS}, son father mother 1, daughter father mother 2")[: 3 + (count < 5)]
    markers = [*random_calls(people, alleles, 8, 1), {"mother": alleles[:2], "son": alleles[2] * 2}]
    # Alleles that nobody was called with are pooled, so a stranger shows them all.
    strangers = family(", ".join(f"stranger{allele} 0 0 2" for allele in alleles))
    shown = {f"stranger{allele}": (allele, allele) for allele in alleles}
    everyone, all_calls = people + strangers, [calls | shown for calls in markers]
    options = {"error_rate": 0.01, "mutation_rate": 0.002, "device": cpu_or_cuda}
    result = analysed(tmp_path, everyone, all_calls, frequencies, chromosome, **options)
    assert check_markers(result, people, markers, frequencies, chromosome == "X", 0.01, 0.002)


@pytest.mark.parametrize("chromosome", ["1", "X"])
def test_a_cousin_marriage_matches_brute_force(chromosome, tmp_path):
    people = reference.COUSIN_MATING
    markers = [{"inbred": "CC"}, {"inbred": "AC", "wife": "AA", "son": "CC"}]
    result = analysed(tmp_path, people, markers, SNP, chromosome)
    assert check_markers(result, people, markers, SNP, chromosome == "X", 0, 0) == 0


@pytest.mark.parametrize("shape", FAMILIES)
@pytest.mark.parametrize("model", ["dominant", "recessive", "x-linked", "x-linked-dominant"])
def test_risks_match_brute_force(shape, model, tmp_path):
    people = [
        p._replace(phenotype=s) for p, s in zip(FAMILIES[shape], (1, 0, 2, 1, 0), strict=True)
    ]
    calls = {"mother": "DN", people[3].name: "NN"}
    x = model.startswith("x")
    path = write_ped(tmp_path / "f.ped", people, [calls], ["X" if x else "4"])
    result = biowarp.pedigree(
        path,
        model=model,
        disease_frequency=0.05,
        penetrance=0.8,
        phenocopy_rate=0.01,
        mutation_rate=0.002,
        error_rate=0.03,
        disease_allele="m0=D",
    )
    phenotypes, typed = reference.disease(model, 0.8, 0.01), calling(calls, "DN", 0.03)
    total, expected = enumerated(
        people,
        {"D": 0.05, "N": 0.95},
        lambda *given: phenotypes(*given) * typed(*given),
        x=x,
        mutation=0.002,
    )
    for person in people:
        risk, own = result.risk(person.name), expected[person.name]
        found = risk.carrier, risk.homozygous, risk.hemizygous
        assert found == exactly([own.get(tuple(genotype), 0) for genotype in ("DN", "DD", "D")])
        assert risk.noncarrier == exactly(1 - sum(found))
        ill = sum(p * phenotypes(person._replace(phenotype=2), g) for g, p in own.items())
        assert risk.affected == exactly((ill, 0, 1)[person.phenotype])
        assert risk.log10_likelihood == exactly(math.log10(total))


def risks(tmp_path, text, **options):
    return biowarp.pedigree(write_ped(tmp_path / "f.ped", family(text)), **options)


HEALTHY_PARENTS = "father 0 0 1 1, mother 0 0 2 1"


@pytest.mark.parametrize("frequency", [1e-6, 0.02, 0.4])
def test_the_healthy_sibling_is_a_carrier_two_times_in_three(frequency, tmp_path):
    children = "ill father mother 1 2, well father mother 2 1, unborn father mother 0 0"
    result = risks(
        tmp_path, f"{HEALTHY_PARENTS}, {children}", model="recessive", disease_frequency=frequency
    )
    assert result.risk("well").carrier == exactly(2 / 3)
    assert result.risk("mother").carrier == exactly(1)
    assert result.risk("unborn").affected == exactly(1 / 4)


def test_three_healthy_sons_lower_a_womans_risk_to_one_in_nine(tmp_path):
    sons = ", ".join(f"son{number} husband sister 1 1" for number in range(3))
    text = f"{HEALTHY_PARENTS}, ill father mother 1 2, sister father mother 2 1, husband 0 0 1 1"
    result = risks(tmp_path, f"{text}, {sons}", model="x-linked")
    assert result.risk("sister").carrier == exactly(1 / 9)
    assert (result.risk("ill").hemizygous, result.risk("ill").carrier) == (1, 0)


def test_reduced_penetrance_leaves_a_healthy_child_at_risk(tmp_path):
    text = "father 0 0 1 2, mother 0 0 2 1, child father mother 2 1"
    result = risks(tmp_path, text, model="dominant", penetrance=0.8, disease_frequency=1e-12)
    assert result.risk("child").carrier == exactly(0.2 / 1.2)


@pytest.mark.parametrize(
    ("people", "inbreeding"), [(reference.SIBLING_MATING, 1 / 4), (reference.COUSIN_MATING, 1 / 16)]
)
def test_inbreeding_raises_homozygosity_as_wright_found(people, inbreeding, tmp_path):
    path, q = write_ped(tmp_path / "f.ped", people), 0.01
    with pytest.warns(biowarp.BiowarpWarning, match="nobody is marked as affected"):
        result = biowarp.pedigree(path, model="recessive", disease_frequency=q)
    assert result.risk("inbred").homozygous == exactly(q * q + inbreeding * q * (1 - q))


def test_an_impossible_family_does_not_stop_another(tmp_path):
    rows = ["father 0 0 1 1", "mother 0 0 2 {}", "child father mother 1 2"]
    path = tmp_path / "f.fam"
    path.write_text("".join(f"f{s} {row.format(s)}\n" for s in (1, 2) for row in rows))
    with pytest.warns(biowarp.BiowarpWarning, match="family f1 cannot arise"):
        result = biowarp.pedigree(path, model="dominant")
    assert result.impossible_families == [("f1", "dominant", ("child",))]
    assert {risk.family for risk in result.risks} == {"f2"}
    mutable = biowarp.pedigree(path, model="dominant", mutation_rate=1e-6)
    assert mutable.risk("child", family="f1").carrier > 0.999


def test_risks_that_are_all_impossible_are_an_error(tmp_path):
    with pytest.raises(biowarp.ImpossibleEvidenceError, match="allow for mutation"):
        risks(tmp_path, f"{HEALTHY_PARENTS}, child father mother 1 2", model="dominant")


@pytest.mark.parametrize("chromosomes", [["chrX", "XY"], ["23", "25"]])
def test_a_heterozygous_male_is_wrong_on_x_but_not_in_its_shared_region(chromosomes, tmp_path):
    markers = [{"father": "AC", "mother": "AA", "child": "AC"}] * 2
    (row,) = biowarp.pedigree(
        write_ped(tmp_path / "f.ped", TRIO, markers, chromosomes)
    ).inconsistencies
    assert (row.marker, row.person, row.true_genotype) == ("m0", "father", "C")


def test_calls_that_are_as_likely_wrong_are_named(tmp_path):
    markers = [{"father": "AA", "child": "CC"}]
    (row,) = analysed(tmp_path, TRIO, markers, {"A": 0.5, "C": 0.5}).inconsistencies
    assert (row.person, row.tied_with, row.probability) == ("father", ("child",), exactly(0.5))


def test_frequencies_are_estimated_with_one_more_of_each_allele(tmp_path):
    people = family(f"{PARENTS}, child father mother 2, stranger 0 0 1")
    path = write_ped(tmp_path / "f.ped", people, [{"father": "AA", "mother": "AC"}] * 2, "1X")
    result = biowarp.pedigree(path)
    assert result.posteriors("m0", "stranger")["C/C"] == exactly((2 / 6) ** 2)
    assert result.posteriors("m1", "stranger")["C"] == exactly(2 / 5)
    assert biowarp.pedigree(path, frequencies=0.1).posteriors("m1", "stranger")["C"] == exactly(0.1)


@pytest.mark.parametrize("parents_of_mother", ["0 0", "grandfather grandmother"])
def test_the_mother_of_an_isolated_boy_is_a_carrier_as_haldane_found(parents_of_mother, tmp_path):
    text = (
        f"grandfather 0 0 1 1, grandmother 0 0 2 1, father 0 0 1 1, "
        f"mother {parents_of_mother} 2 1, ill father mother 1 2"
    )
    rate = 1e-12
    balanced = risks(
        tmp_path, text, model="x-linked", mutation_rate=rate, disease_frequency=2 * rate
    )
    assert balanced.risk("mother").carrier == exactly(2 / 3)
    assert "New mutations are ruled out" not in str(balanced)
    assert "New mutations are ruled out" in str(risks(tmp_path, text, model="x-linked"))


def test_a_family_that_fits_no_model_does_not_vanish_unnoticed(tmp_path):
    odd = "a 0 0 1 2, b 0 0 2 2, c a b 1 1, d 0 0 2 1, e c d 2 2"
    with pytest.raises(biowarp.ImpossibleEvidenceError, match="or any other that was tried; check"):
        risks(tmp_path, odd)
    with pytest.warns(biowarp.BiowarpWarning, match="or any other that was tried; check"):
        result = risks(tmp_path, f"{odd}, {HEALTHY_PARENTS}, child father mother 1 2")
    assert {risk.person for risk in result.risks} == {"father", "mother", "child"}


def test_a_compound_heterozygote_is_not_explained_away_in_silence(tmp_path):
    people = family(f"{HEALTHY_PARENTS}, ill father mother 1 2")
    path = write_ped(tmp_path / "f.ped", people, [{"father": "AC", "mother": "AA", "ill": "AC"}])
    options = {"model": "recessive", "disease_allele": "m0=C", "report": "risks"}
    with pytest.raises(biowarp.ImpossibleEvidenceError, match="no other variant"):
        biowarp.pedigree(path, **options)
    with pytest.warns(biowarp.BiowarpWarning, match="wrong for mother of family f, ill of"):
        biowarp.pedigree(path, error_rate=0.01, **options)


def test_without_an_error_rate_any_number_of_mutations_beats_an_error(tmp_path):
    people = family(PARENTS + "".join(f", child{n} father mother 2" for n in range(5)))
    calls = {person.name: "AC" for person in people} | {"father": "AA", "mother": "AA"}
    (row,) = analysed(tmp_path, people, [calls], SNP, mutation_rate=1e-8).inconsistencies
    assert (row.probability, row.mutation_probability) == exactly((0, 1))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"A": 0.3, "G": 0.3, "T": 0.39}, {"A": 0.3, "C": 0.01, "other": 0.69}),
        ({"A": 0.3, "G": 0.2}, {"A": 0.3, "C": 0.5, "G": 0.2}),
        ({"A": 0.3, "C": 0.1, "G": 0.2}, {"A": 0.3, "C": 0.1, "other": 0.6}),
    ],
)
def test_an_unlisted_allele_gets_only_what_the_table_leaves(given, expected, tmp_path):
    result = analysed(tmp_path, TRIO, [{"mother": "AC"}], given, "X")
    assert result.posteriors("m0", "father") == exactly(expected)


def test_a_marker_without_calls_has_the_frequency_given(tmp_path):
    result = analysed(tmp_path, TRIO, [{}], {"G": 0.2}, "X")
    assert result.posteriors("m0", "father") == exactly({"G": 0.2, "other": 0.8})


def test_a_pedigree_with_too_many_loops_is_refused_in_its_own_terms(tmp_path):
    draw, rows = random.Random(1), [f"p0_{n} 0 0 {1 + n % 2} 2" for n in range(100)]
    rows += (
        f"p{g + 1}_{n} p{g}_{draw.randrange(0, 100, 2)} "
        f"p{g}_{draw.randrange(1, 100, 2)} {1 + n % 2} 2"
        for g in range(12)
        for n in range(100)
    )
    with pytest.raises(biowarp.MemoryLimitError, match=r"in a family of .* fewer loops"):
        risks(tmp_path, ", ".join(rows), model="dominant")
