// The classic objective: see cpu/sum_of_pairs.py.

// Of two sequences, from column `low` up to their first step at or beyond `high`.
// Column c is at position 2c + 1. Lifted rows, which only x has, are at their `positions`.
STEP int score_two(const Work& work, const Scheme& scheme, int x, int y, int low, int high,
                   const int* positions, bool tally) {
  enum { BOTH, FIRST_ALONE, SECOND_ALONE };
  const int* columns = work.columns;
  const int x_start = work.offsets[x], x_stop = work.offsets[x + 1];
  const int y_start = work.offsets[y], y_stop = work.offsets[y + 1];
  int a = first_from(columns, x_start, x_stop, low), b = first_from(columns, y_start, y_stop, low);
  int at_a = a > x_start ? columns[a - 1] : -1, at_b = b > y_start ? columns[b - 1] : -1;
  int state = at_a == at_b ? BOTH : at_a > at_b ? FIRST_ALONE : SECOND_ALONE, total = 0;
  for (int position = 0; position <= 2 * high && a < x_stop && b < y_stop;) {
    at_a = columns[a] >= 0 ? 2 * columns[a] + 1 : positions[~columns[a]];
    at_b = 2 * columns[b] + 1;
    position = min(at_a, at_b);
    const int next = at_a == at_b ? BOTH : at_a < at_b ? FIRST_ALONE : SECOND_ALONE;
    const bool opens = next != state && (next == FIRST_ALONE ? b > y_start : a > x_start);
    int score = -scheme.gap_open * opens;
    if (next == BOTH) score = scheme.matrix[scheme.residues[a] * LETTERS + scheme.residues[b]];
    state = next, a += at_a <= at_b, b += at_b <= at_a, total += score;
    if (tally && score) add_to(work.scores + position / 2, score);
  }
  return total;
}

STEP void score_columns_by_pairs(const Work& work, const Scheme& scheme, int width) {
  EACH(column, width) work.scores[column] = 0;
  __syncthreads();
  EACH(pair, work.sequences * work.sequences) {
    const int x = pair / work.sequences, y = pair % work.sequences;
    if (y < x) score_two(work, scheme, x, y, 0, width, nullptr, true);
  }
  __syncthreads();
}

STEP Long gain_of_pairing(const Work& work, const Scheme& scheme, const Move& move) {
  int *before = work.spare(0), *after = work.spare(1);
  const int* pairing = work.pairing();
  const auto partner = [&](int row) { return pairing[row]; };
  scan(move.rows, Largest(), UNPAIRED, partner, [&](int row, int last) {
    before[row] = 2 * (move.low + row) + 1;
    after[row] = 2 * (move.low + last) + (pairing[row] == UNPAIRED ? 2 : 1);
  });
  Long gain = 0;
  EACH(task, 2 * move.moving * work.sequences) {
    const int x = work.movers[task / 2 / work.sequences], y = task / 2 % work.sequences;
    if (work.sides[y] != STAYING) continue;
    const int* positions = task % 2 ? after : before;
    const int high = move.low + move.span;
    const int score = score_two(work, scheme, x, y, move.low, high, positions, false);
    gain += task % 2 ? score : -score;
  }
  return over_block(gain, Sum(), Long(0));
}

constexpr int SIDE = DENSE_WINDOW + 1;

// The first index of the small tables is 0 for the moving side and 1 for the staying one.
struct Dense {
  int counts[2][SIDE][LETTERS], profile[SIDE][LETTERS];
  int places[2][SIDE], sizes[2][SIDE], holds[2][SIDE], filled[2];
  int best[SIDE][SIDE], across[SIDE][SIDE], down[SIDE][SIDE];
};
static_assert(sizeof(Dense) <= 4 * LEAST_CELLS);

// Lists one side's columns that are not empty.
STEP void list_filled(Dense& dense, int side, const Move& move, int width) {
  int count = 0, size = 0;
  for (int place = 0; place < move.span; place++) {
    const int held = dense.sizes[side][place];
    if (!held) continue;
    dense.places[side][count] = place, dense.sizes[side][count] = held;
    dense.holds[side][count] = count == 0 && move.low ? held : min(size, held);
    count++, size = held;
  }
  dense.holds[side][count] = move.low + move.span < width ? size : 0;
  dense.filled[side] = count;
}

STEP void trace_dense(const Dense& dense, int* pairing) {
  enum { BEST, ACROSS, DOWN };
  int i = dense.filled[0], j = dense.filled[1], state = BEST;
  while (i && j) {
    if (state == BEST && dense.best[i][j] == dense.across[i][j]) state = ACROSS;
    else if (state == BEST && dense.best[i][j] == dense.down[i][j]) state = DOWN;
    if (state == BEST) {
      i--, j--;
      pairing[dense.places[0][i]] = dense.places[1][j];
    } else if (state == ACROSS) {
      j--;
      if (dense.across[i][j + 1] != dense.across[i][j]) state = BEST;
    } else {
      i--;
      if (dense.down[i + 1][j] != dense.down[i][j]) state = BEST;
    }
  }
}

// Gotoh's alignment of the two sides' letter counts, one antidiagonal at a time.
STEP void pair_by_profiles(const Work& work, const Scheme& scheme, const Move& move, int width) {
  Dense& dense = *reinterpret_cast<Dense*>(work.cells);
  EACH(at, 2 * SIDE * LETTERS)
    dense.counts[at / LETTERS / SIDE][at / LETTERS % SIDE][at % LETTERS] = 0;
  EACH(at, 2 * SIDE) dense.sizes[at / SIDE][at % SIDE] = 0;
  EACH(row, move.rows) work.pairing()[row] = UNPAIRED;
  __syncthreads();
  visit_all(work.columns, work.residues, [&](int residue, int column) {
    const int side = column >= 0, place = side ? column - move.low : ~column;
    if (place < 0 || place >= move.span) return;
    atomicAdd(&dense.counts[side][place][scheme.residues[residue]], 1);
    atomicAdd(&dense.sizes[side][place], 1);
  });
  EACH(side, 2) list_filled(dense, side, move, width);
  __syncthreads();
  const int rows = dense.filled[0], span = dense.filled[1];
  EACH(at, span * LETTERS) {
    const int j = at / LETTERS, letter = at % LETTERS;
    int score = 0;
    for (int other = 0; other < LETTERS; other++)
      score += dense.counts[1][dense.places[1][j]][other] * scheme.matrix[other * LETTERS + letter];
    dense.profile[j][letter] = score;
  }
  __syncthreads();
  EACH(at, rows * span) {
    const int i = at / span, j = at % span;
    int score = 0;
    for (int letter = 0; letter < LETTERS; letter++)
      score += dense.counts[0][dense.places[0][i]][letter] * dense.profile[j][letter];
    dense.best[i + 1][j + 1] = score;
  }
  __syncthreads();
  for (int diagonal = 0; diagonal <= rows + span; diagonal++) {
    EACH(i, rows + 1) {
      const int j = diagonal - i;
      if (j < 0 || j > span) continue;
      int across = -PARKED, down = -PARKED, best = -PARKED;
      if (j) {
        const int opening = scheme.gap_open * dense.sizes[1][j - 1] * dense.holds[0][i];
        across = max(dense.across[i][j - 1], dense.best[i][j - 1] - opening);
      }
      if (i) {
        const int opening = scheme.gap_open * dense.sizes[0][i - 1] * dense.holds[1][j];
        down = max(dense.down[i - 1][j], dense.best[i - 1][j] - opening);
      }
      if (i && j) best = dense.best[i - 1][j - 1] + dense.best[i][j];
      dense.across[i][j] = across, dense.down[i][j] = down;
      dense.best[i][j] = diagonal ? max(best, max(across, down)) : 0;
    }
    __syncthreads();
  }
  if (threadIdx.x == 0) trace_dense(dense, work.pairing());
  __syncthreads();
}
