"""Whether the two sides of an alignment are DNA or protein."""

import dataclasses
import warnings

import numpy as np

from biowarp.errors import BiowarpWarning, InputError
from biowarp.homology.pairwise.settings import SequenceType
from biowarp.sequences import alphabet
from biowarp.sequences.matrices.nucleotide import IUPAC
from biowarp.sequences.nucleotide_check import take_census
from biowarp.sequences.sequence_set import SequenceSet

_NUCLEOTIDE_CODES = alphabet.encode("".join(IUPAC) + "UX").tobytes()


def are_nucleotides(queries: SequenceSet, targets: SequenceSet, suggested: SequenceType) -> bool:
    """A side that could be either, like a primer, follows the other side or else the options."""
    sides = {"queries": queries, "targets": targets}
    censuses = {role: take_census(sequences) for role, sequences in sides.items()}
    for role, other in (("queries", "targets"), ("targets", "queries")):
        if censuses[role].mostly_nucleotides:
            if censuses[other].mostly_nucleotides or _could_be_nucleotides(sides[other]):
                return True
            raise InputError(
                f"the {role}, such as {censuses[role].first_nucleotide_name!r}, look like DNA or "
                f"RNA, but the {other} like protein; if both are of one type, give --type dna or "
                "--type protein"
            )
    if suggested == "auto" and all(census.only_bases for census in censuses.values()):
        return True
    if suggested == "dna" and all(map(_could_be_nucleotides, sides.values())):
        return True
    for role, census in censuses.items():
        if census.nucleotide_records:
            warnings.warn(
                f"{census.first_nucleotide_name!r} among the {role} looks like DNA or RNA, and "
                "will be aligned as protein",
                BiowarpWarning,
                stacklevel=2,
            )
    return False


def as_dna(sequences: SequenceSet) -> SequenceSet:
    codes = np.arange(alphabet.SIZE, dtype=np.uint8)
    codes[alphabet.encode("U")] = alphabet.encode("T")
    return dataclasses.replace(sequences, residues=codes[sequences.residues])


def _could_be_nucleotides(sequences: SequenceSet) -> bool:
    return not sequences.residues.tobytes().translate(None, _NUCLEOTIDE_CODES)
