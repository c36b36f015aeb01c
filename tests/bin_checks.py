"""Bin simulated pairs, and judge the bins by the pairs' species."""

from collections import Counter

from make_community import fastq

import biowarp


def interleaved(pairs):
    return "".join(fastq(f"{p.name}/1", p.first) + fastq(f"{p.name}/2", p.second) for p in pairs)


def of_pairs(pairs, device="cpu", **options):
    return biowarp.bin_reads(interleaved=interleaved(pairs), device=device, **options)


def species_of(pairs):
    return [pair.species for pair in pairs]


def cells_of(truth, result):
    """The fragments of each (species, bin). Those of no species may go anywhere."""
    cells = zip(truth, result.assignments.bin_indexes.tolist(), strict=True)
    return Counter((species, index) for species, index in cells if species and index >= 0)


def main_shares(cells, side):
    """For each species (side 0) or bin (1), the share of its binned fragments in its best cell."""
    by_key = {}
    for cell, count in cells.items():
        by_key.setdefault(cell[side], []).append(count)
    return [max(counts) / sum(counts) for counts in by_key.values()]


def assert_recovered(truth, result, *, purity=0.97, completeness=0.95):
    """Each species has one bin, and there is no other."""
    cells, sizes = cells_of(truth, result), Counter(filter(None, truth))
    whole = [cell for cell, count in cells.items() if count >= completeness * sizes[cell[0]]]
    assert len(result.bins) == len({index for _, index in whole}) == len(sizes), cells
    assert min(main_shares(cells, 1)) >= purity, cells
