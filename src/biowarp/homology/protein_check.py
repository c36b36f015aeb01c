"""DNA is a valid string of amino acid letters, and would give plausible nonsense."""

import warnings
from typing import NamedTuple

import numpy as np

from biowarp.errors import BiowarpWarning, InputError
from biowarp.sequences.nucleotide_check import looks_like_nucleotides
from biowarp.sequences.sequence_set import SequenceSet


class NucleotideRecords(NamedTuple):
    first_name: str
    records: int
    most: bool  # whether they hold most of the residues


def find_nucleotides(sequences: SequenceSet) -> NucleotideRecords | None:
    found = np.flatnonzero(looks_like_nucleotides(sequences))
    if not len(found):
        return None
    most = 2 * int(sequences.lengths[found].sum()) > len(sequences.residues)
    return NucleotideRecords(sequences.name(found[0]), len(found), most)


def object_to(found: NucleotideRecords | None, label: str, *, may_refuse: bool = True) -> None:
    """Refuse a set of DNA, and warn of a few such records among proteins."""
    if found is None:
        return
    others = f" and {found.records - 1:,} more look" if found.records > 1 else " looks"
    finding = f"{label}: {found.first_name!r}{others} like DNA or RNA"
    if found.most and may_refuse:
        raise InputError(
            f"{finding}, but this search compares proteins. Translate the sequences first or, if "
            "they are proteins, give --mode blastp"
        )
    warnings.warn(f"{finding}, and will be searched as protein", BiowarpWarning, stacklevel=2)
