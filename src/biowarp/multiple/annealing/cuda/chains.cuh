// The heaviest rising chain of sparse cells: see cpu/chains.py.
// All warps sum rows into cells. Then one warp walks the rows, with a lane for each cell.
static_assert(MOST_PARTNERS == WARP);

// For each warp: NEAR sums, the first LISTED columns touched, and a histogram.
extern __shared__ unsigned pool[];
constexpr int WARP_POOL = NEAR + LISTED + WARP;

// A row's weights by column. Those around the expected diagonal are in shared memory.
struct RowSums {
  unsigned *near, *far;
  int length, first_near, count;

  STEP unsigned add(int column, unsigned weight) {
    if (unsigned(column - first_near) < NEAR) return atomicAdd(near + column - first_near, weight);
    return atomicAdd(far + column, weight);
  }
  STEP unsigned& sum(int column) {
    return unsigned(column - first_near) < NEAR ? near[column - first_near] : far[column];
  }
  STEP unsigned& touched(int index) {
    return index < LISTED ? near[NEAR + index] : far[length + index];
  }

  // The least number of the form 2^k - 1 that at most MOST_PARTNERS of the sums exceed.
  STEP unsigned floor() {
    unsigned* by_zeros = near + NEAR + LISTED;
    by_zeros[lane()] = 0;
    __syncwarp();
    for (int index = lane(); index < count; index += WARP)
      atomicAdd(by_zeros + __clz(sum(touched(index))), 1u);
    __syncwarp();
    const bool fit = up_to_lane(by_zeros[lane()], Sum()) <= MOST_PARTNERS;
    return 0xffffffffull >> __popc(__ballot_sync(ALL, fit));
  }
};

// Gives each row WARP cells of (column, weight). Those not in use have column -1.
STEP void fill_cells(const Work& work, const Move& move, Long key, int2* cells) {
  int coarseness = 0;
  const Long bound = Long(move.moving) * move.staying * work.longest * ((1 << WEIGHT_BITS) - 1);
  while (bound >> (CHAIN_BITS + coarseness)) coarseness++;
  RowSums sums{pool + warp() * WARP_POOL, work.far + 2 * warp() * work.length, work.length};
  for (int at = lane(); at < NEAR; at += WARP) sums.near[at] = 0;
  int diagonal = 0;
  for (int row = warp(); row < move.rows; row += warps()) {
    sums.first_near = max(min(row + diagonal - NEAR / 2, move.span - NEAR), 0);
    sums.count = 0;
    __syncwarp();
    visit_row(work, row, [&](int there, int weight) {
      const int column = there - move.low;
      const bool first = unsigned(column) < unsigned(move.span) && sums.add(column, weight) == 0;
      const unsigned firsts = __ballot_sync(ALL, first);
      if (first) sums.touched(sums.count + lanes_before(firsts)) = column;
      sums.count += __popc(firsts);
    });
    __syncwarp();
    const unsigned floor = sums.count > MOST_PARTNERS ? sums.floor() : 0;
    int kept = 0;
    int2 heaviest = {row + diagonal, 0};
    for (int base = 0; base < sums.count; base += WARP) {
      int column = 0;
      Long weight = 0;
      if (base + lane() < sums.count) {
        column = sums.touched(base + lane());
        weight = sums.sum(column);
        sums.sum(column) = 0;
      }
      const unsigned keepers = __ballot_sync(ALL, weight > floor);
      if (weight > floor) {
        if (move.action == SHAKE) weight = shaken(weight, key, row, column);
        const int2 cell = {column, int((weight - 1) >> coarseness) + 1};
        cells[row * WARP + kept + lanes_before(keepers)] = cell;
        if (cell.y > heaviest.y) heaviest = cell;
      }
      kept += __popc(keepers);
    }
    if (lane() >= kept) cells[row * WARP + lane()] = {-1, 0};
    if (move.span > NEAR) {
      const int most = largest_of_lanes(heaviest.y);
      diagonal = largest_of_lanes(heaviest.y == most ? heaviest.x : -PARKED) - row;
    }
  }
  __syncthreads();
}

constexpr int ROWS_AHEAD = 4;  // so that the walk waits for no load

// Gives each cell the value of the best chain that ends in it, and returns the best of all.
// `tree` is a zeroed Fenwick tree of prefix maxima, in which column c is node c + 1.
STEP int value_cells(const Move& move, const int2* cells, int* values, int* tree) {
  const auto load = [&](int row) {
    return row < move.rows ? cells[row * WARP + lane()] : int2{-1, 0};
  };
  int2 coming[ROWS_AHEAD];
#pragma unroll
  for (int k = 0; k < ROWS_AHEAD; k++) coming[k] = load(k);
  int best = 0;
  for (int base = 0; base < move.rows; base += ROWS_AHEAD) {
#pragma unroll
    for (int k = 0; k < ROWS_AHEAD; k++) {
      const int column = coming[k].x, weight = coming[k].y;
      coming[k] = load(base + k + ROWS_AHEAD);
      int value = 0;
      for (int node = max(column, 0); node;) {
#pragma unroll
        for (int level = 0; level < 6; level++, node &= node - 1) value = max(value, tree[node]);
      }
      value += weight;
      if (base + k < move.rows) values[(base + k) * WARP + lane()] = value;
      // The row's best cell alone updates the nodes that cover it, which spares most collisions.
      const int top = largest_of_lanes(value);
      const int top_column = largest_of_lanes(value == top ? column : -1);
      const int last = column < 0 ? -1 : column == top_column ? move.span : top_column;
      __syncwarp();
      for (int node = column + 1; node <= last; node += node & -node) atomicMax(tree + node, value);
      __syncwarp();
      best = max(best, top);
    }
  }
  return best;
}

STEP void trace_chain(const Move& move, const int2* cells, const int* values, int best,
                      int* pairing) {
  int limit = move.span;
  for (int base = move.rows - 1; base >= 0; base -= 2 * ROWS_AHEAD) {
    int2 cell[2 * ROWS_AHEAD];
    int value[2 * ROWS_AHEAD];
#pragma unroll
    for (int k = 0; k < 2 * ROWS_AHEAD; k++) {
      cell[k] = cells[max(base - k, 0) * WARP + lane()];
      value[k] = values[max(base - k, 0) * WARP + lane()];
    }
#pragma unroll
    for (int k = 0; k < 2 * ROWS_AHEAD; k++) {
      const int chosen = largest_of_lanes(value[k] == best && cell[k].x < limit ? cell[k].x : -1);
      best -= largest_of_lanes(cell[k].x == chosen ? cell[k].y : 0);
      if (chosen >= 0) limit = chosen;
      if (lane() == 0 && base >= k) pairing[base - k] = chosen;
    }
  }
}

STEP void pair_by_library(const Work& work, const Move& move, Long key) {
  int2* cells = reinterpret_cast<int2*>(work.cells);
  int* values = work.cells + 2 * WARP * move.rows;
  fill_cells(work, move, key, cells);
  const bool fits = move.span < warps() * WARP_POOL;
  EACH(node, move.span + 1) (fits ? reinterpret_cast<int*>(pool) : work.spare(0))[node] = 0;
  __syncthreads();
  if (warp() == 0) {
    const int best = fits ? value_cells(move, cells, values, reinterpret_cast<int*>(pool))
                          : value_cells(move, cells, values, work.spare(0));
    trace_chain(move, cells, values, best, work.pairing());
  }
  __syncthreads();
}

// Lets what lies between two links of a chain share columns, so that alignments stay narrow.
STEP void pair_leftovers(const Work& work, const Move& move) {
  int *pairing = work.pairing(), *previous = work.spare(0), *next = work.spare(1);
  const int rows = move.rows;
  find_anchors(work, rows, previous);
  scan(rows, Least(), rows,
       [&](int back) { return pairing[rows - 1 - back] == UNPAIRED ? rows : rows - 1 - back; },
       [&](int back, int anchor) { next[rows - 1 - back] = anchor; });
  EACH(row, rows) {
    if (previous[row] == row) continue;
    const int first = previous[row] + 1, stop = next[row];
    const int start = first ? pairing[first - 1] + 1 : 0;
    const int end = stop < rows ? pairing[stop] : move.span;
    const bool overhang = first == 0 && stop < rows;  // adjoins the aligned part
    const int column = overhang ? end - (stop - row) : start + (row - first);
    if (start <= column && column < end) pairing[row] = column;
  }
  __syncthreads();
}
