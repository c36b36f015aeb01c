"""How likely each base is to pair upstream or downstream, since RNA keeps its stems.

This is McCaskill's partition function for a plain energy model: stacked pairs have the energies of
Turner's 2004 rules, and all loops cost alike. It is a hint for aligning, and too rough to predict
a structure.
"""

import numpy as np
from numpy.typing import ArrayLike

from biowarp.compute.arrays import Bytes, Floats, Int64s, Singles, spans
from biowarp.compute.jit import kernel
from biowarp.compute.threads import Workers

WIDEST_STEM = 300
_RESIDUES_PER_TASK = 1000

_PAIRS = ("CG", "GC", "GU", "UG", "AU", "UA")
# In kcal/mol, for the pair (i, j) of the row on the pair (j - 1, i + 1) of the column.
_STACKING = (
    (-2.4, -3.3, -2.1, -1.4, -2.1, -2.1),
    (-3.3, -3.4, -2.5, -1.5, -2.2, -2.4),
    (-2.1, -2.5, 1.3, -0.5, -1.4, -1.3),
    (-1.4, -1.5, -0.5, 0.3, -0.6, -1.0),
    (-2.1, -2.2, -1.4, -0.6, -1.1, -0.9),
    (-2.1, -2.4, -1.3, -1.0, -0.9, -1.3),
)
_LOOP, _BRANCH, _UNPAIRED, _WEAK_END = 3.2, -0.8, 0.08, 0.5
# Warmer than a cell, as suits a rough model. The strongest stem then stays within a float64.
_KT = 0.8


def _weights(energies: ArrayLike) -> Floats:
    """Rounded, because `exp` differs between machines in its last bits."""
    exact: Floats = np.exp(np.divide(energies, -_KT))
    return exact.astype(np.float32).astype(np.float64)


def _tables() -> tuple[Floats, Floats, Floats]:
    """For classes of bases: a stem's end, which is 0 where they cannot pair, and stacks."""
    first, second = np.array([["ACGU".index(base) for base in pair] for pair in _PAIRS]).T
    ends, stacks = np.zeros((5, 5)), np.zeros((5, 5, 5, 5))
    ends[first, second] = _weights([_WEAK_END * ("U" in pair) for pair in _PAIRS])
    stacks[first[:, None], second[:, None], first, second] = _weights(_STACKING)
    return ends, stacks, _weights([_LOOP, _BRANCH, _UNPAIRED])


_TABLES = _tables()


def pairing_of(classes: Bytes, offsets: Int64s, workers: Workers) -> Singles:
    """For each base, the probabilities that it opens a pair and that it closes one."""
    pairing = np.zeros((len(classes), 2))

    def fold(span: tuple[int, int]) -> None:
        for sequence in range(*span):
            own = slice(offsets[sequence], offsets[sequence + 1])
            length = own.stop - own.start
            stems, loops, d_stems, d_loops = np.zeros((4, length + 1, min(length, WIDEST_STEM) + 1))
            skips, visits = np.zeros((2, length + 1))
            _inside(classes[own], *_TABLES, stems, loops, skips)
            _outside(
                classes[own], *_TABLES, stems, loops, skips, d_stems, d_loops, visits, pairing[own]
            )

    workers.run(fold, spans(offsets, _RESIDUES_PER_TASK))
    return pairing.astype(np.float32)


@kernel
def _inside(
    bases: Bytes,
    ends: Floats,
    stacks: Floats,
    costs: Floats,
    stems: Floats,
    loops: Floats,
    skips: Floats,
) -> None:
    """For the n bases from i, stems[i, n] sums the structures whose ends pair, and loops[i, n] all.

    skips[i] is the sum for all bases after i over that for all from i, which cannot overflow.
    """
    loop, branch, unpaired = costs[0], costs[1], costs[2]
    loops[len(bases), 0] = 1
    for i in range(len(bases) - 1, -1, -1):
        widest = min(len(bases) - i, WIDEST_STEM)
        loops[i, 0] = total = rest = 1.0
        for n in range(1, widest + 1):
            loops[i, n] += unpaired * loops[i + 1, n - 1]
            j = i + n - 1
            rest *= skips[j] if n > 1 else 1.0
            end = ends[bases[i], bases[j]]
            if n >= 5 and end:
                stack = stacks[bases[i], bases[j], bases[j - 1], bases[i + 1]]
                stems[i, n] = stack * stems[i + 1, n - 2] + end * loop * loops[i + 1, n - 2]
                total += stems[i, n] * end * rest
                weight, longer, after = stems[i, n] * end * branch, loops[i, n:], loops[j + 1]
                for more in range(widest - n + 1):
                    longer[more] += weight * after[more]
        skips[i] = 1 / total


@kernel
def _outside(
    bases: Bytes,
    ends: Floats,
    stacks: Floats,
    costs: Floats,
    stems: Floats,
    loops: Floats,
    skips: Floats,
    d_stems: Floats,
    d_loops: Floats,
    visits: Floats,
    pairing: Floats,
) -> None:
    """d_ is the derivative of the log of the whole sum; visits[i], that no pair spans up to i."""
    loop, branch, unpaired = costs[0], costs[1], costs[2]
    visits[0] = 1
    for i in range(len(bases)):
        widest = min(len(bases) - i, WIDEST_STEM)
        visits[i + 1] += visits[i] * skips[i]
        rest = visits[i]
        for n in range(1, widest + 1):
            d_loops[i + 1, n - 1] += unpaired * d_loops[i, n]
            j = i + n - 1
            rest *= skips[j]
            if stems[i, n]:
                end = ends[bases[i], bases[j]]
                visits[j + 1] += stems[i, n] * end * rest
                weight, longer, as_branch = stems[i, n] * end * branch, d_loops[i, n:], 0.0
                after, d_after = loops[j + 1], d_loops[j + 1]
                for more in range(widest - n + 1):
                    as_branch += longer[more] * after[more]
                    d_after[more] += weight * longer[more]
                d_stem = d_stems[i, n] + end * (rest + branch * as_branch)
                stack = stacks[bases[i], bases[j], bases[j - 1], bases[i + 1]]
                d_stems[i + 1, n - 2] += stack * d_stem
                d_loops[i + 1, n - 2] += end * loop * d_stem
                pairing[i, 0] += d_stem * stems[i, n]
                pairing[j, 1] += d_stem * stems[i, n]
