"""Tell DNA and RNA from protein, although every nucleotide code is also an amino acid's."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biowarp.compute.arrays import Bytes, Int64s
from biowarp.compute.jit import kernel
from biowarp.sequences import alphabet
from biowarp.sequences.sequence_set import SequenceSet

_PREFETCHED_RECORDS = 64
_FEWEST_BASES = 20
_PROBE_TOLERANCE = 2  # of a typical protein's first 20 letters, 7 are in no nucleotide code
_BASES_PER_OTHER_LETTER = 9
_BASES_PER_PROTEIN_LETTER = 50
_BASES_PER_RAREST_BASE = 50  # a base rarer than this does not count as present

_BASES = alphabet.encode("ACGTUN").tobytes()
_CHECKED_AT_ONCE = 1 << 16

_KIND_LETTERS = ("A", "C", "G", "TU", "NX", "RYKMSWBDHV")
_BASE_KINDS = 4
_MASKED, _AMBIGUOUS, _PROTEIN_ONLY = range(_BASE_KINDS, _BASE_KINDS + 3)


def _letter_kinds() -> Bytes:
    kinds = np.full(256, _PROTEIN_ONLY, np.uint8)
    for kind, letters in enumerate(_KIND_LETTERS):
        kinds[alphabet.encode(letters)] = kind
    return kinds


_KINDS = _letter_kinds()


class Census(NamedTuple):
    """What tells the type of many sequences. It can be taken part by part."""

    records: int = 0
    residues: int = 0
    nucleotide_records: int = 0
    nucleotide_residues: int = 0
    first_nucleotide_name: str = ""
    only_bases: bool = True  # A, C, G, T, U and N, like primers too short to be known as DNA

    @property
    def mostly_nucleotides(self) -> bool:
        return 2 * self.nucleotide_residues > self.residues

    def followed_by(self, later: "Census") -> "Census":
        return Census(
            self.records + later.records,
            self.residues + later.residues,
            self.nucleotide_records + later.nucleotide_records,
            self.nucleotide_residues + later.nucleotide_residues,
            self.first_nucleotide_name or later.first_nucleotide_name,
            self.only_bases and later.only_bases,
        )


def take_census(sequences: SequenceSet) -> Census:
    found, residues = np.flatnonzero(looks_like_nucleotides(sequences)), sequences.residues
    return Census(
        len(sequences),
        len(residues),
        len(found),
        int((sequences.offsets[found + 1] - sequences.offsets[found]).sum()),
        sequences.name(found[0]) if len(found) else "",
        not any(
            residues[start : start + _CHECKED_AT_ONCE].tobytes().translate(None, _BASES)
            for start in range(0, len(residues), _CHECKED_AT_ONCE)
        ),
    )


def looks_like_nucleotides(sequences: SequenceSet) -> NDArray[np.bool_]:
    """For each record, whether it is DNA or RNA beyond reasonable doubt.

    Leaving aside N and X, such a record has at least 20 of A, C, G, T and U, which make up 90% of
    it, with three or four different bases and hardly a letter that no IUPAC code uses.
    """
    flags = np.zeros(len(sequences), np.bool_)
    # Read-only views give writable and memory-mapped sets one signature, so one compilation.
    residues, offsets = sequences.residues.view(), sequences.offsets.view()
    residues.flags.writeable = offsets.flags.writeable = False
    _flag_nucleotides(residues, offsets, np.empty(_PROTEIN_ONLY + 1, np.int64), flags)
    return flags


@kernel
def _flag_nucleotides(
    residues: Bytes, offsets: Int64s, counts: Int64s, flags: NDArray[np.bool_]
) -> None:
    for record in range(len(flags)):
        if record % _PREFETCHED_RECORDS == 0:
            # Touching many records in a tight loop overlaps their cache misses, which is most of
            # the cost. The store only keeps the loads alive.
            touched = 0
            for ahead in range(record, min(record + _PREFETCHED_RECORDS, len(flags))):
                probe_end = min(offsets[ahead] + _FEWEST_BASES, offsets[ahead + 1])
                touched += residues[offsets[ahead]] + residues[probe_end - 1]
            counts[0] = touched
        start, stop = offsets[record], offsets[record + 1]
        if stop - start < _FEWEST_BASES:
            continue
        # A probe of fixed length has no branch to mispredict, and rules out most proteins.
        protein_letters = 0
        for step in range(_FEWEST_BASES):
            protein_letters += _KINDS[residues[np.uint64(start + step)]] == _PROTEIN_ONLY
        if protein_letters > _PROBE_TOLERANCE:
            continue

        for kind in range(len(counts)):
            counts[kind] = 0
        for position in range(start, stop):
            counts[_KINDS[residues[np.uint64(position)]]] += 1
            if counts[_PROTEIN_ONLY] * _BASES_PER_PROTEIN_LETTER > stop - start:
                break
        others = counts[_AMBIGUOUS] + counts[_PROTEIN_ONLY]
        bases = stop - start - others - counts[_MASKED]
        present = 0
        for kind in range(_BASE_KINDS):
            present += counts[kind] * _BASES_PER_RAREST_BASE >= bases
        flags[record] = (
            bases >= _FEWEST_BASES
            and present >= 3
            and others * _BASES_PER_OTHER_LETTER <= bases
            and counts[_PROTEIN_ONLY] * _BASES_PER_PROTEIN_LETTER <= bases
        )
