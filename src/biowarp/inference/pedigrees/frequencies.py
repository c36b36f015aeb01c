"""Each marker's allele frequencies among founders: given, or estimated from the calls."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from biowarp.compute.arrays import Flags, Floats, Int16s
from biowarp.errors import BiowarpWarning
from biowarp.inference.pedigrees.markers import (
    AS_HEMIZYGOUS,
    CALL_PAIRS,
    MOST_ALLELES,
    OTHER_ALLELE,
    MarkerBlock,
    call_count,
)
from biowarp.inference.pedigrees.readers.frequency_files import ROUNDING, FrequencyTable
from biowarp.wording import counted

_RAREST = 1e-6
"""For an allele of frequency 0, which would make its carriers impossible."""


class AlleleFrequencies:
    def __init__(
        self, given: float | FrequencyTable | None, is_male: Flags, *, has_reference: bool
    ) -> None:
        self._given, self._is_male, self._has_reference = given, is_male, has_reference
        self._table = given if isinstance(given, Mapping) else None
        self._unlisted: list[str] = []
        self._mismatched: list[str] = []
        self._left_out: list[str] = []

    def with_listed_alleles(self, block: MarkerBlock) -> MarkerBlock:
        """Untyped founders may have alleles that the table lists and nobody was called with."""
        if self._table is None:
            return block
        table = self._table
        alleles = [
            _completed(own, table.get(marker.name, {}))
            for marker, own in zip(block.markers, block.alleles, strict=True)
        ]
        return replace(block, alleles=alleles)

    def of(self, block: MarkerBlock, *, is_x: bool) -> Floats:
        """By marker and allele, for markers that all have the same number of alleles."""
        alleles = len(block.alleles[0])
        if is_x:
            males = AS_HEMIZYGOUS[block.calls[:, self._is_male]]
            counts = _counts(block.calls[:, ~self._is_male], alleles) + _counts(males, alleles) / 2
        else:
            counts = _counts(block.calls, alleles)
        frequencies = counts + 1
        if isinstance(self._given, float):
            frequencies[:] = self._given / (alleles - 1)
            common = 0 if self._has_reference else counts.argmax(axis=1)
            frequencies[np.arange(len(block)), common] = 1 - self._given
        elif self._table is not None:
            self._look_up(self._table, block, frequencies)
        frequencies /= frequencies.sum(axis=1, keepdims=True)
        return frequencies

    def warn(self) -> None:
        for names, problem in (
            (self._unlisted, "no frequencies are given"),
            (self._mismatched, "the frequencies given are of other alleles (check the strand)"),
        ):
            if names:
                warnings.warn(
                    f"{problem} for {counted(len(names), 'marker')}, such as {min(names)}, so "
                    "they were estimated from the calls",
                    BiowarpWarning,
                    stacklevel=2,
                )
        if self._left_out:
            warnings.warn(
                f"the frequencies given leave none for {counted(len(self._left_out), 'allele')}, "
                f"such as {min(self._left_out)}, so {_RAREST:g} was taken; check the alleles' "
                "names and the strand",
                BiowarpWarning,
                stacklevel=2,
            )

    def _look_up(self, table: FrequencyTable, block: MarkerBlock, frequencies: Floats) -> None:
        rows, found = [], []
        for row, (marker, alleles) in enumerate(zip(block.markers, block.alleles, strict=True)):
            given = table.get(marker.name)
            if not given:
                self._unlisted.append(marker.name)
                continue
            if not any(allele in given for allele in alleles):
                self._mismatched.append(marker.name)
                continue
            lacking = [a for a in alleles if a not in given and a != OTHER_ALLELE]
            rest = max(1 - sum(given.values()), 0)
            if rest < _RAREST:
                self._left_out += (f"{allele} at {marker.name}" for allele in lacking)
            pooled = sum(share for allele, share in given.items() if allele not in alleles)
            shares = {allele: rest / len(lacking) for allele in lacking}
            shares[OTHER_ALLELE] = pooled if lacking else pooled + rest
            rows.append(row)
            found.append([(given[a] if a in given else shares[a]) or _RAREST for a in alleles])
        if rows:
            frequencies[rows] = found


def _completed(alleles: tuple[str, ...], given: Mapping[str, float]) -> tuple[str, ...]:
    """One more allele, for all those of the table that the calls lack, if they add up to any."""
    named = tuple(allele for allele in alleles if not allele.startswith(OTHER_ALLELE))
    unseen = [allele for allele in given if allele not in named]
    are_listed = all(allele in given for allele in named)
    has_rest = are_listed and 1 - sum(given.values()) > ROUNDING
    if not named:
        listed = (*unseen, *[OTHER_ALLELE] * (has_rest or len(unseen) == 1))
        return listed if 2 <= len(listed) <= MOST_ALLELES else alleles
    added = unseen[0] if len(unseen) == 1 and not has_rest else OTHER_ALLELE
    if len(named) < len(alleles):  # calls go by the alleles' places
        return tuple(allele if allele in named else added for allele in alleles)
    fits = any(allele in given for allele in named) and len(named) < MOST_ALLELES
    return (*named, added) if fits and (unseen or has_rest) else alleles


def _counts(calls: Int16s, alleles: int) -> Floats:
    """By marker and allele."""
    kinds = call_count(alleles)
    cells = calls + np.arange(len(calls))[:, None] * kinds
    tally = np.bincount(cells.ravel(), minlength=len(calls) * kinds).reshape(-1, kinds)
    copies = (CALL_PAIRS[:kinds, :, None] == np.arange(1, alleles + 1)).sum(axis=1)
    counts: Floats = (tally @ copies).astype(np.float64)
    return counts
