"""The data that kernels work on. Names in capitals are also defined for CUDA."""

from typing import Any, NamedTuple

from biowarp.sequences import alphabet

MOST_SEQUENCES = 2048
"""So that the weight between two columns fits in 32 bits."""
MOST_PARTNERS = 32
"""A column that has weights with more columns than this is matched among the heaviest only."""
CHAIN_BITS = 30
"""Weights are rounded up to the precision at which any chain of them fits in this many bits."""
PARKED = 1 << 30
"""Added to the columns of sequences that take no part in a join."""
UNPAIRED = -1
LETTERS = alphabet.SIZE

ABSENT, MOVING, STAYING = range(3)  # a sequence's side in a move
FITNESS, WIDTH = range(2)  # in `Individuals.vitals`
LEAF, FIRST, MIDDLE, STOP, GUIDE_FIELDS = range(5)  # in a guide: see `guides.py`
SEQUENCE, SUBTREE, RANDOM_PART, GAP_SHARERS = range(4)  # which sequences a mutation moves
REALIGN, SHIFT, SHAKE, GRAFT, JOIN = range(5)  # what a move does to them

SHORTEST_WINDOW = 16
DENSE_WINDOW = 64
"""The most columns that are realigned at once for the sum of pairs."""
LEAST_CELLS = 5 * (DENSE_WINDOW + 2) ** 2
"""Room for its tables."""
LONGEST_SHIFTED_BLOCK = 8
MOST_MATES = 4
"""A child takes better blocks from this many of its island at most."""
MOVE_COST, COLUMN_COST, DENSE_CELL_COST, PAIR_STEP_COST = 2000, 60, 10, 8
"""Work is counted in library entries scanned; these are the other costs in that unit."""


def cell_count(widest: int) -> int:
    """The int32 that a chain needs: a column, a weight and a value for each partner of each row."""
    return max(3 * MOST_PARTNERS * widest, LEAST_CELLS)


class Problem(NamedTuple):
    offsets: Any  # int64, of the family
    starts: Any  # of the library
    entries: Any


class Individuals(NamedTuple):
    """One generation's alignments on this rank. A last row holds the guest from another rank."""

    columns: Any  # int32 (rows, residues); no column is empty
    scores: Any  # int64 (rows, widest): what each column adds to the fitness
    vitals: Any  # int64 (rows, 2); a width of 0 marks a start that outgrew `widest`


class Rules(NamedTuple):
    """Numbers that hold for a whole search."""

    seed: int
    first_individual: int  # the number, in the whole population, of this rank's row 0
    longest: int  # sequence
    sequence_cost: int  # of moving one sequence in full
    quota: int  # of work for one individual in one generation
    graft_percent: int
    crossover_percent: int
    sum_of_pairs: int  # 1 or 0


class Round(NamedTuple):
    generation: int  # 0 makes the starts
    temperature: int
    migrating: int  # 1 or 0


class Scheme(NamedTuple):
    """For the sum of pairs."""

    residues: Any  # uint8
    matrix: Any  # int32: the score of a pair, plus the two gap extensions that it saves
    gap_open: int
