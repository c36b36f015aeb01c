"""The numbers and records that the planner and the kernels of every device agree on."""

from typing import Final

WIDEST: Final = 60
"""The most variables in one message."""

# What becomes of a variable, in the order in which that happens. The first two name steps as well.
SUMMED: Final = 0
MAXIMISED: Final = 1
KEPT: Final = 2

# Where a leaf's entries come from.
TABLE: Final = 0
INDICATOR: Final = 1
LIKELIHOOD: Final = 2

UNIT: Final = 0
"""The leaf that holds the number 1."""

# A step computes out = sum or max of left x right. These index its operands, and the three rows of
# each of its lists of offsets.
LEFT: Final = 0
RIGHT: Final = 1
OUT: Final = 2

# The lists of offsets. An entry's index is the sum of one offset from each.
OUTER: Final = 0
INNER: Final = 1  # neighbours in memory, for the lanes of a vector or a warp
ROWS: Final = 2  # along which `right` is constant
COLUMNS: Final = 3  # along which `left` is constant
OUTER_TERMS: Final = 4
INNER_TERMS: Final = 5
LISTS: Final = 6

TILE_ROWS: Final = 4
"""ROWS has one offset, or is padded to a multiple of this by repeating its last."""

# The fields of a step's record.
TENSORS: Final = 0  # by operand, as are the next two
PLACES: Final = 3
BATCHED: Final = 6  # whether it differs between cases
LIST_STARTS: Final = 9  # by list, as is the next
LIST_LENGTHS: Final = 15
OPERATION: Final = 21
TERM_BITS: Final = 22  # a sum has at most 2 ** this many terms
STEP_FIELDS: Final = 23

# The fields of a task, which is a range of one step's units of work.
STEP: Final = 0
FIRST_UNIT: Final = 1
LAST_UNIT: Final = 2
AFTER: Final = 3  # how many tasks must be done before it starts
TASK_FIELDS: Final = 4

# What a task may name in place of a step, and its units.
RESET: Final = -1  # tensors
FILL: Final = -2  # sources
COLLECT: Final = -3  # outputs
TRACE: Final = -4  # one

# The fields of a leaf's record and of an output's.
TENSOR: Final = 0
PLACE: Final = 1
IS_BATCHED: Final = 2
FIRST: Final = 3  # its range of the sources, or of the columns of the result
LAST: Final = 4
KIND: Final = 5
ORIGIN: Final = 6
FIRST_PIN: Final = 7  # its range of the variables whose states each case gives
LAST_PIN: Final = 8
RECORD_FIELDS: Final = 9

# A tensor's scale in one case. A true entry is the stored one times 2 ** EXPONENT, and no stored
# one is above 2 ** (PEAK - PEAK_BIAS).
PEAK: Final = 0
EXPONENT: Final = 1
PEAK_BIAS: Final = 1022
