"""How a profile HMM lies in memory, for the CPU and for place.cu.

Its columns are cut into LANES stripes of `depth` columns, so that a vector holds one column of each
stripe. The backward pass is the forward pass of the mirrored model over the reversed sequence, so a
model is two halves of one form. A half is `depth` x MOVES vectors, then CARRIES vectors, then
`depth` vectors of odds for each letter.
"""

from typing import NamedTuple

from biowarp.compute.arrays import Int32s, Int64s, Singles

LANES = 16

FIRST, LAST, STAY, OPEN, EXTEND, SKIP, SKIP_MORE, RESUME, REACH, MOVES = range(10)
"""The weights of a column: to start and to end an alignment in it; to go from its match to the
next; to insert a first and a further residue behind it; to skip the next column after matching and
after skipping this one; to match the next after skipping this one; and to do that after skipping
from the start of the stripe."""

CARRIES = 4
"""The weights of skipping 1, 2, 4 and 8 whole stripes, up to the end of each."""

FLANK = 1 / 8
JUMP = 2.0**-8
"""Shared among all cells of the matrix, so that long sequences gather no chance matches."""
RESCALE_BITS = 20
MOST_CANDIDATES = LANES
LEAST_PROBABILITY = 1 / MOST_CANDIDATES
"""A residue's less likely matches are not considered."""
ROW, COLUMN, SURENESS, NEXT, CANDIDATE_FIELDS = range(5)
"""A candidate match, with the one that follows it in its best chain. Candidate 0 is none."""
SURE = 255
"""The sureness of probability 1."""
INSERTION_COST = 6
"""In sureness, for each residue that a chain skips. Otherwise chance matches far out in a long
sequence would put all that lies between into the middle of the alignment."""
UNPLACED = -1


class Models(NamedTuple):
    """One for each group of sequences."""

    numbers: Singles
    starts: Int64s
    depths: Int32s
