// The matrix products of the covariance leap, by one block:
// sums[row, column] = start(row, column) + the sum of left(row, term) x right[term, column]

struct ProductSize {
  int rows, terms, columns;
};

template <class Left, class Start>
__device__ void plain_product(ProductSize size, Left left, const double *right, Start start,
                              double *sums) {
  FOR_BLOCK(place, size.rows * size.columns) {
    int row = place / size.columns, column = place % size.columns;
    double total = start(row, column);
#pragma unroll 8
    for (int term = 0; term < size.terms; term++)
      total += left(row, term) * right[term * size.columns + column];
    sums[place] = total;
  }
}

// Plain code is held back by its loads. A tensor core needs two of them for 8 x 8 x 4 products.
// A warp takes a tile of DOWN x ACROSS such fragments.
template <class Left, class Start>
__device__ void tensor_product(ProductSize size, Left left, const double *right, Start start,
                               double *sums) {
  constexpr int DOWN = 2, ACROSS = 4;
  int group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
  int tiles_across = (size.columns + 8 * ACROSS - 1) / (8 * ACROSS);
  int tiles = (size.rows + 8 * DOWN - 1) / (8 * DOWN) * tiles_across;
  for (int tile = threadIdx.x / 32; tile < tiles; tile += blockDim.x / 32) {
    int top = tile / tiles_across * 8 * DOWN, first = tile % tiles_across * 8 * ACROSS;
    double totals[DOWN][ACROSS][2] = {};
#pragma unroll 4
    for (int first_term = 0; first_term < size.terms; first_term += 4) {
      // Past an edge, the last row or column is repeated and not stored, and a term is 0.
      int term = min(first_term + member, size.terms - 1);
      double lefts[DOWN], rights[ACROSS];
#pragma unroll
      for (int down = 0; down < DOWN; down++) {
        double factor = left(min(top + 8 * down + group, size.rows - 1), term);
        lefts[down] = first_term + member < size.terms ? factor : 0;
      }
#pragma unroll
      for (int across = 0; across < ACROSS; across++) {
        int column = min(first + 8 * across + group, size.columns - 1);
        rights[across] = right[term * size.columns + column];
      }
#pragma unroll
      for (int fragment = 0; fragment < DOWN * ACROSS; fragment++) {
        double(&pair)[2] = totals[fragment / ACROSS][fragment % ACROSS];
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                     : "+d"(pair[0]), "+d"(pair[1])
                     : "d"(lefts[fragment / ACROSS]), "d"(rights[fragment % ACROSS]));
      }
    }
    auto for_own_sums = [&](bool stores) {
#pragma unroll
      for (int each = 0; each < DOWN * ACROSS * 2; each++) {
        int down = each / 2 / ACROSS, across = each / 2 % ACROSS;
        int row = top + 8 * down + group, column = first + 8 * across + 2 * member + each % 2;
        if (row >= size.rows || column >= size.columns) continue;
        double &total = totals[down][across][each % 2];
        if (stores)
          sums[row * size.columns + column] = total;
        else
          total += start(row, column);
      }
    };
    for_own_sums(false);  // all loads come before the first store, so they overlap
    for_own_sums(true);
  }
}

template <class Left, class Start>
__device__ void product(ProductSize size, Left left, const double *right, Start start,
                        double *sums) {
#if __CUDA_ARCH__ >= 800
  if (size.columns >= 16) return tensor_product(size, left, right, start, sums);
#endif
  plain_product(size, left, right, start, sums);
}
