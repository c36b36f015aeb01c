"""Where a scheme's statistical parameters come from."""

import functools

from biowarp.homology.statistics.blast_parameters import tabulated_statistics
from biowarp.homology.statistics.blastn_parameters import tabulated_nucleotide_statistics
from biowarp.homology.statistics.estimation import (
    estimate_nucleotide_statistics,
    estimate_statistics,
)
from biowarp.homology.statistics.significance import Statistics
from biowarp.sequences.scoring import Scoring


@functools.lru_cache(maxsize=256)
def statistics_for(scoring: Scoring) -> Statistics | None:
    """Those of BLAST+ if it has them, or else an estimate, which takes about a second.

    None if the scheme has no valid statistics, as when chance scores grow in step with length.
    """
    if not scoring.nucleotides:
        return tabulated_statistics(scoring) or estimate_statistics(scoring)
    return tabulated_nucleotide_statistics(scoring) or estimate_nucleotide_statistics(scoring)
