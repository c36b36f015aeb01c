"""How targets are divided: into shares for ranks and GPUs, and into shards that fit in memory."""

import bisect
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from biowarp.homology.scanning import TARGET_WEIGHT
from biowarp.homology.targets import Targets
from biowarp.sequences.frames import Reading

_LARGEST_IMBALANCE = 1.08


class Share(NamedTuple):
    """Those who have the same records take turns at the queries."""

    records: range
    turn: int = 0
    turns: int = 1


def share_out(targets: Targets, records: range, count: int) -> list[Share]:
    """Equal shares of the residues, or of the queries as far as long records stand in the way."""
    first = targets.offset(records.start)
    total = targets.offset(records.stop) - first
    for parts in range(count, 1, -1):
        if count % parts == 0:
            cuts = [
                _nearest(targets, records, first + total * k // parts) for k in range(parts + 1)
            ]
            sizes = [high - low for low, high in itertools.pairwise(map(targets.offset, cuts))]
            if min(sizes) > 0 and max(sizes) <= _LARGEST_IMBALANCE * total / parts:
                turns = count // parts
                ranges = itertools.starmap(range, itertools.pairwise(cuts))
                return [Share(each, turn, turns) for each in ranges for turn in range(turns)]
    return [Share(records, turn, count) for turn in range(count)]


def weight_of(targets: Targets, records: range, reading: Reading) -> int:
    """What these records take on a device, in residues."""
    residues = targets.offset(records.stop) - targets.offset(records.start)
    return reading.expansion * residues + TARGET_WEIGHT * len(reading.frames) * len(records)


def shards_of(targets: Targets, records: range, reading: Reading, weight: int) -> Iterator[range]:
    """Runs of at most this weight, but of one record at least."""
    while records:
        fitting = bisect.bisect_right(
            range(1, len(records) + 1),
            weight,
            key=lambda count: weight_of(targets, records[:count], reading),
        )
        yield records[: max(fitting, 1)]
        records = records[max(fitting, 1) :]


def _nearest(targets: Targets, records: range, residue: int) -> int:
    """The boundary between records that is closest to this residue."""
    after = records.start + bisect.bisect_left(records, residue, key=targets.offset)
    return min(
        (max(after - 1, records.start), after), key=lambda at: abs(targets.offset(at) - residue)
    )
