"""The calls of the marker that is itself the disease's locus, picked out as the blocks pass."""

import warnings

import numpy as np

from biowarp.compute.arrays import Flags, Int16s
from biowarp.errors import BiowarpWarning, OptionError
from biowarp.inference.pedigrees.markers import CALL_PAIRS, OTHER_ALLELE, MarkerBlock, calls_of
from biowarp.inference.pedigrees.risks import is_x_linked
from biowarp.wording import listed


class DiseaseMarker:
    def __init__(self, name: str, allele: str) -> None:
        self._name, self._allele = name, allele
        self._calls: Int16s | None = None
        self._is_x: bool | None = None

    def look_in(self, block: MarkerBlock, is_x: Flags) -> None:
        for at, marker in enumerate(block.markers):
            if marker.name != self._name:
                continue
            if self._calls is not None:
                raise OptionError(f"several markers are named {self._name}; rename the disease's")
            self._calls = self._as_two_alleles(block.calls[at], block.alleles[at])
            self._is_x = None if marker.chromosome is None else bool(is_x[at])

    def calls(self) -> Int16s:
        """By person, once all blocks have passed."""
        if self._calls is None:
            raise OptionError(
                f"no marker that can be analysed is named {self._name}; one without an id goes by "
                "CHROMOSOME:POSITION"
            )
        return self._calls

    def fitting(self, models: tuple[str, ...]) -> tuple[str, ...]:
        """Those that suit the marker's chromosome."""
        if fitting := tuple(each for each in models if self._is_x in (None, is_x_linked(each))):
            return fitting
        raise OptionError(
            f"marker {self._name} is {'X-linked' if self._is_x else 'autosomal'}, but the "
            f"{models[0]} model is not; choose another"
        )

    def _as_two_alleles(self, calls: Int16s, alleles: tuple[str, ...]) -> Int16s:
        """All the others as one, and then the disease's, which may be in nobody's call."""
        if self._allele not in alleles:
            named = [allele for allele in alleles if not allele.startswith(OTHER_ALLELE)]
            problem = f"marker {self._name} has no allele {self._allele!r}"
            problem += f", only {listed(named)}" if named else ""
            if len(named) == len(alleles):
                raise OptionError(problem)
            warnings.warn(
                f"{problem}, so all who are typed count as noncarriers; check its spelling and "
                "the strand",
                BiowarpWarning,
                stacklevel=2,
            )
        causes = np.array([False, *(allele == self._allele for allele in alleles)])
        pairs = CALL_PAIRS[calls]
        first, second = ((pairs > 0).astype(np.int16) + causes[pairs]).T
        return calls_of(first, second)
