"""The matrix product of the covariance leap. Its sums do not depend on the width of a vector."""

from biowarp.compute.arrays import Floats
from biowarp.compute.jit import helper
from biowarp.compute.vectors import lane_count, load, load_splat, multiply_add, registers, store

_ROWS, _VECTORS = 4, 2  # of a tile, which stays in registers


@helper
def add_product(left: Floats, row_step: int, term_step: int, right: Floats, sums: Floats) -> None:
    """sums[row, column] += left.flat[row x row_step + term x term_step] x right[term, column]."""
    (rows, columns), terms, lanes = sums.shape, len(right), lane_count(sums)
    tiled_rows, tiled_columns = rows - rows % _ROWS, columns - columns % (_VECTORS * lanes)
    tile = registers(sums, 8)
    for top in range(0, tiled_rows, _ROWS):
        for start in range(0, tiled_columns, _VECTORS * lanes):
            for row in range(_ROWS):
                tile[2 * row] = load(sums, (top + row) * columns + start)
                tile[2 * row + 1] = load(sums, (top + row) * columns + start + lanes)
            for term in range(terms):
                first = load(right, term * columns + start)
                second = load(right, term * columns + start + lanes)
                for row in range(_ROWS):
                    factor = load_splat(left, (top + row) * row_step + term * term_step)
                    tile[2 * row] = multiply_add(factor, first, tile[2 * row])
                    tile[2 * row + 1] = multiply_add(factor, second, tile[2 * row + 1])
            for row in range(_ROWS):
                store(sums, (top + row) * columns + start, tile[2 * row])
                store(sums, (top + row) * columns + start + lanes, tile[2 * row + 1])
    factors = left.flat
    for row in range(rows):
        column = tiled_columns if row < tiled_rows else 0
        while column + lanes <= columns:
            vector = load(sums, row * columns + column)
            for term in range(terms):
                factor = load_splat(left, row * row_step + term * term_step)
                vector = multiply_add(factor, load(right, term * columns + column), vector)
            store(sums, row * columns + column, vector)
            column += lanes
        for rest in range(column, columns):
            total = sums[row, rest]
            for term in range(terms):
                factor = factors[row * row_step + term * term_step]
                total = multiply_add(factor, right[term, rest], total)
            sums[row, rest] = total
