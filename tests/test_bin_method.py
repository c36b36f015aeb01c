"""From reads of invented genomes to bins."""

import io
import itertools
import random
from collections import Counter
from dataclasses import asdict, replace

import numpy as np
import pytest
from bin_checks import assert_recovered, cells_of, interleaved, main_shares, of_pairs, species_of
from bin_reads_reference import dna, load, reverse_complement
from conftest import peak_megabytes, require_gpu
from make_community import Pair, fastq, make_genomes, make_pairs, write_pairs

import biowarp
from biowarp import BiowarpWarning
from biowarp.binning import method, stages
from biowarp.binning.layout import MOST_COUNT
from biowarp.binning.profiling import Profiler
from biowarp.binning.reads.sources import Library
from biowarp.binning.settings import Settings
from biowarp.compute.resources import Resources

GENOMES = make_genomes(6, 80_000)
DEPTHS = 40, 16, 16, 16, 10, 6
PAIRS = make_pairs(GENOMES, DEPTHS)
THREE = [pair for pair in PAIRS if pair.species in ("species_2", "species_3", "species_4")]
"""Of one depth, so that only their compositions tell them apart."""
ROOMY = 1 << 30
ISLAND = 200


@pytest.fixture(scope="module")
def mates(tmp_path_factory):
    return write_pairs(PAIRS, tmp_path_factory.mktemp("reads") / "pond")


@pytest.fixture(scope="module")
def binning(mates):
    return biowarp.bin_reads(*mates, device="cpu")


# Accuracy


def test_each_species_gets_a_bin_with_its_size_and_depth(binning):
    assert_recovered(species_of(PAIRS), binning)
    assert [each.depth for each in binning.bins] == pytest.approx(DEPTHS, rel=0.15)
    assert [each.genome_size for each in binning.bins] == pytest.approx([80_000] * 6, rel=0.15)


@pytest.mark.parametrize(
    ("depths", "length", "options"),
    [
        ((15,), 200_000, {}),
        ((100,), 30_000, {}),
        ((12, 12), 150_000, {}),
        ((12,) * 10, 60_000, {}),
        ((150, 8), 50_000, {}),
        ((30, 15, 15, 15), 80_000, {"read_length": 75, "error_rate": 0.01}),
        ((20, 12, 12), 80_000, {"read_length": 250}),
    ],
    ids=["one", "one deep", "two", "ten", "uneven", "short with errors", "long"],
)
def test_the_number_of_species_is_found(depths, length, options):
    pairs = make_pairs(make_genomes(len(depths), length, seed=1), depths, seed=1, **options)
    assert_recovered(species_of(pairs), of_pairs(pairs), purity=0.95, completeness=0.9)


def twins_in_parts(depths, seed=0):
    """Two species of one composition, each in ten parts that no read links."""
    parts = np.split(make_genomes(1, 200_000)[0], 20)
    return [
        replace(pair, species=f"twin_{int(pair.species.removeprefix('species_')) % 2}")
        for pair in make_pairs(parts, depths * 10, seed=seed)
    ]


def twins_with_islands(depths, seed=0):
    """Two species of one composition, whose shared islands keep links from telling them apart."""
    twins = make_genomes(1, 240_000)[0].reshape(2, -1, 6000)
    twins[1, :, :ISLAND] = twins[0, :, :ISLAND]
    islands = ["".join("ACGT"[code] for code in island) for island in twins[0, :, :ISLAND]]
    islands += [reverse_complement(island) for island in islands]
    shared = {island[at : at + 20] for island in islands for at in range(ISLAND - 19)}
    return [
        replace(pair, species="") if {pair.first[:20], pair.second[:20]} & shared else pair
        for pair in make_pairs(twins.reshape(2, -1), depths, seed=seed)
    ]


def test_species_of_one_composition_are_told_apart_by_depth():
    pairs = twins_with_islands((40, 10))
    assert_recovered(species_of(pairs), of_pairs(pairs))


@pytest.mark.parametrize(
    ("twins", "species"),
    [(twins_in_parts, 2), (twins_with_islands, None)],
    ids=["parts", "islands"],
)
def test_samples_tell_apart_species_of_one_composition_and_total_depth(twins, species, cpu_or_cuda):
    may, june = twins((18, 6)), twins((6, 18), seed=1)
    samples = {"May": interleaved(may), "June": interleaved(june)}
    result = biowarp.bin_reads(samples=samples, species=species, device=cpu_or_cuda)
    assert_recovered(species_of(may + june), result)
    depths = sorted(list(each.depth_by_sample.values()) for each in result.bins)
    assert np.array(depths) == pytest.approx(np.array([[6, 18], [18, 6]]), rel=0.15)


def test_single_reads_are_binned():
    reads = [read for pair in THREE for read in (pair.first, pair.second)]
    truth = [pair.species for pair in THREE for _ in range(2)]
    assert_recovered(truth, biowarp.bin_reads(single=reads, device="cpu"))


def test_reads_of_mixed_lengths_are_binned_and_a_short_one_follows_its_mate():
    draw, genomes = random.Random(0), GENOMES[:3]
    pairs = [
        replace(pair, first=pair.first[: draw.randrange(251)], second=pair.second[:length])
        for pair in make_pairs(genomes, (24, 24, 24), read_length=250)
        for length in [draw.randint(60, 250)]
    ]
    long = make_pairs(genomes, (3, 3, 3), read_length=2000, seed=1)
    result = biowarp.bin_reads(
        interleaved=interleaved(pairs), single=[pair.first for pair in long], device="cpu"
    )
    assert_recovered(species_of(pairs + long), result)
    for chosen in (
        [pair.species * (len(pair.first) < 20) for pair in pairs] + [""] * len(long),
        [""] * len(pairs) + species_of(long),
    ):
        assert_recovered(chosen, result)


# Options


@pytest.mark.parametrize("count", [1, 4])
def test_fewer_bins_than_species_keep_each_species_whole(mates, count):
    result = biowarp.bin_reads(*mates, species=count, device="cpu")
    assert len(result.bins) == count
    assert min(main_shares(cells_of(species_of(PAIRS), result), 0)) > 0.95
    assert result.binned_reads > 0.9 * result.reads


@pytest.mark.parametrize("count", [6, 9])
def test_as_many_bins_as_species_or_more_are_each_pure(mates, count):
    result = biowarp.bin_reads(*mates, species=count, device="cpu")
    assert len(result.bins) == count
    assert min(main_shares(cells_of(species_of(PAIRS), result), 1)) > 0.95
    assert result.binned_reads > 0.9 * result.reads


def test_many_more_bins_than_species_are_exactly_so_many(mates):
    assert len(biowarp.bin_reads(*mates, species=40, device="cpu").bins) == 40


def test_more_bins_than_the_reads_can_give_are_warned_of():
    pairs = make_pairs([GENOMES[0][:20_000]], [20])
    with pytest.warns(BiowarpWarning, match=r"give only \d+ bins?, not 500"):
        assert of_pairs(pairs, species=500).bins


def test_a_higher_confidence_bins_a_subset_that_is_purer():
    alike = [half for genome in make_genomes(2, 160_000) for half in np.split(genome, 2)]
    pairs = make_pairs(alike, (20, 6, 6, 2), read_length=75, error_rate=0.01)
    results = [of_pairs(pairs, min_confidence=each) for each in (0, 0.7, 0.999)]
    errors = []
    for result in results:
        cells = cells_of(species_of(pairs), result)
        sizes = Counter()
        for (_, index), count in cells.items():
            sizes[index] = max(sizes[index], count)
        errors.append(1 - sizes.total() / cells.total())
    assert errors[0] > max(errors[1:])
    for loose, strict in itertools.pairwise(each.assignments.bin_indexes for each in results):
        kept = strict >= 0
        assert (loose[kept] >= 0).all()
        assert (loose[~kept] >= 0).any()
        assert len(set(zip(loose[kept], strict[kept], strict=True))) == len(set(strict[kept]))


# One result, however it is computed


@pytest.fixture(scope="module", params=["pairs", "hard single reads in two samples"])
def pieces(request, mates, tmp_path_factory):
    if request.param == "pairs":
        return load(Library(*mates)).pieces
    pairs = make_pairs(GENOMES, (40, 24, 16, 12, 8, 4), error_rate=0.01, seed=2)
    single = load(write_pairs(pairs, tmp_path_factory.mktemp("reads") / "hard")[0]).pieces
    return replace(single, sample_starts=np.array([0, len(pairs) // 3, len(pairs)]))


def outcome_of(pieces, device="cpu", threads=1, table_bytes=ROOMY, max_gpu_memory=None):
    """All but its device and seconds; and how often seeds were counted."""
    begun = Counter()

    def progress(stage, done, total):
        begun[stage] += not done

    resources = Resources.checked(device, threads, None, max_gpu_memory)
    with method._machine(device, resources) as machine:
        outcome = method.bin_with(machine, pieces, Settings(seed=5), progress, table_bytes)
    assert outcome.device.startswith(device)
    assert len(outcome.bins.span) > 1
    return asdict(replace(outcome, device="", seconds={})), begun[stages.COUNTING]


@pytest.fixture(scope="module")
def expected(pieces):
    return outcome_of(pieces)[0]


def test_threads_change_nothing(pieces, expected):
    np.testing.assert_equal(outcome_of(pieces, threads=3)[0], expected)


def test_a_small_seed_table_changes_nothing(pieces, expected):
    found, countings = outcome_of(pieces, threads=3, table_bytes=1 << 17)
    assert countings > 20
    np.testing.assert_equal(found, expected)


def test_small_blocks_of_profiles_change_nothing(pieces, expected, monkeypatch):
    monkeypatch.setattr(
        Profiler,
        "blocks",
        lambda _, start, stop: (slice(at, min(at + 7, stop)) for at in range(start, stop, 7)),
    )
    np.testing.assert_equal(outcome_of(pieces)[0], expected)


def test_a_gpu_gives_what_the_cpu_does(pieces, expected, gpu):
    np.testing.assert_equal(outcome_of(pieces, gpu)[0], expected)


@pytest.mark.parametrize("limit", ["1M", "3M"])
def test_a_gpu_with_little_memory_changes_nothing(pieces, expected, limit):
    require_gpu()
    found, countings = outcome_of(pieces, "cuda", max_gpu_memory=limit)
    assert countings > 2
    np.testing.assert_equal(found, expected)


def test_a_gpu_gives_the_cpus_bins_when_their_number_is_fixed(mates, gpu):
    for count in 4, 9:
        on_cpu, on_gpu = (
            biowarp.bin_reads(*mates, species=count, device=device) for device in ("cpu", gpu)
        )
        assert list(on_gpu.assignments) == list(on_cpu.assignments)


# Odd input


@pytest.mark.parametrize(
    ("reads", "reason"),
    [
        ([dna(150, 1)[:-8], dna(150, 2)[:-8]], "no two reads overlap"),
        ([dna(150, number)[:-8] for number in range(1000)], "no two reads overlap"),
        ([dna(150, 1)] * 2, "cover no stretch"),
        (["ACGT", "N" * 150, "G" * 150], "too short"),
    ],
    ids=["two reads", "no overlaps", "two copies", "nothing left"],
)
def test_too_few_overlaps_leave_all_unbinned_and_say_why(reads, reason, cpu_or_cuda):
    with pytest.warns(BiowarpWarning, match=f"all reads are unbinned: .*{reason}"):
        result = biowarp.bin_reads(single=reads, device=cpu_or_cuda)
    assert [row.bin for row in result.assignments] == ["unbinned"] * len(reads)
    assert (result.bins, result.reads, result.binned_reads) == ([], len(reads), 0)


@pytest.mark.parametrize(
    ("tail", "completeness"),
    [
        ("G" * 70, 0.95),
        ("AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC" + dna(36, 1), 0.95),
        (dna(70, 2), 0.85),  # it is not trimmed, so it costs some of the reads that end in it
    ],
    ids=["poly-G", "known adapter", "unknown adapter"],
)
def test_a_tail_that_all_species_share_joins_none(tail, completeness):
    draw = random.Random(0)

    def spoilt(read):
        return (read[: draw.randint(80, 130)] + tail)[:150] if draw.random() < 0.3 else read

    pairs = [replace(p, first=spoilt(p.first), second=spoilt(p.second)) for p in THREE]
    assert_recovered(species_of(pairs), of_pairs(pairs), completeness=completeness)


@pytest.mark.parametrize("copies", [3000, MOST_COUNT + 5000])
def test_a_repeated_pair_joins_no_species(copies, cpu_or_cuda):
    one, other = (next(p for p in THREE if p.species == f"species_{n}") for n in (2, 3))
    pairs = THREE + [Pair("copy", "", one.first, other.second)] * copies
    assert_recovered(species_of(pairs), of_pairs(pairs, cpu_or_cuda))


def test_a_million_copies_of_a_read_are_no_species(tmp_path):
    path = tmp_path / "copies.fa"
    with path.open("w") as file:
        file.writelines([f">copy\n{dna(150, 1)}\n"] * 1_000_000)
    result = of_pairs(THREE, single=path)
    path.unlink()
    assert_recovered(species_of(THREE) + [""] * 1_000_000, result)
    assert result.binned_reads <= 2 * len(THREE)


def test_every_read_is_accounted_for_once(tmp_path):
    odd = [Pair("empty", "", "", ""), Pair("dark", "", "G" * 150, "N" * 150), THREE[0]]
    pairs = [*THREE[:5000], *odd, *THREE[5000:]]
    singles = {"rare": dna(150, 1), "tiny": "ACGT", "long": THREE[0].first * 9}
    text = "".join(itertools.starmap(fastq, singles.items()))
    result = biowarp.bin_reads(
        interleaved=interleaved(pairs), single=text, output=tmp_path, write_reads=True, device="cpu"
    )
    assert [row.read_id for row in result.assignments] == [*(p.name for p in pairs), *singles]
    records = [interleaved([pair]) for pair in pairs] + [fastq(*each) for each in singles.items()]
    expected, written = Counter(), Counter()
    for row, record in zip(result.assignments, records, strict=True):
        expected.update((row.bin, name) for name in record.splitlines()[::4])
    for path in (tmp_path / "reads").iterdir():
        label = path.name.split("_")[0]
        written.update((label, name) for name in path.read_text().splitlines()[::4])
    assert written == expected
    sizes = Counter(label for label, _ in written.elements())
    assert sizes.total() == result.reads == 2 * len(pairs) + len(singles)
    assert sizes.pop("unbinned") == result.reads - result.binned_reads >= 6
    assert sizes == {each.name: each.reads for each in result.bins}


def test_the_process_stays_within_max_memory(tmp_path):
    """Single reads that share nothing would take the largest seed table."""
    codes = np.random.default_rng(0).integers(4, size=(400_000, 150), dtype=np.uint8)
    path, letters = tmp_path / "reads.fa", np.frombuffer(b"ACGT", np.uint8)
    with path.open("wb") as file:
        file.writelines(f">a\n{pair.first}\n".encode() for pair in THREE)
        file.writelines(b">b\n%b\n" % letters[read].tobytes() for read in codes)
    options = "--max-memory", "260M", "--device", "cpu", "-t", 2, "-o", tmp_path / "bins"
    assert peak_megabytes("bin", "--single", path, *options) < 260 * 1.048
    assert "bin001" in (tmp_path / "bins/bins.tsv").read_text()


@pytest.mark.parametrize(("max_memory", "tried"), [(2 << 30, 2), (8 << 20, 0)])
def test_auto_leaves_a_gpu_alone_if_memory_is_short(monkeypatch, max_memory, tried):
    calls = []
    for name in "start_gpu_if_needed", "try_gpu_if_worthwhile":
        monkeypatch.setattr(method, name, lambda *arguments: bool(calls.append(arguments)))
    resources = Resources("auto", 1, max_memory)
    text = interleaved(THREE)
    method.start_gpu_early(resources, len(text))
    pieces = load(io.BytesIO(text.encode())).pieces
    outcome = method.bin_pieces(pieces, Settings(), resources, lambda *_: None)
    assert (len(calls), len(outcome.bins.span)) == (tried, 3)
