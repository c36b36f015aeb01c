// Every cell of one large region, in the frame and with the borders that grid.py describes.
//
// A warp fills one tile as a systolic array: each lane holds ROWS rows in registers, and runs one
// column behind the lane above. A launch takes one antidiagonal of tiles, so no block ever waits for
// another, and nothing depends on how many of them fit on the GPU at once.
//
// Definitions: ROWS; COLUMNS of a tile; SCORE_BYTES, 4 or 8; GAIN_BYTES, 1 or 4.

constexpr int WARP = 32, LETTERS = 27;
constexpr unsigned ALL_LANES = ~0u;

#if SCORE_BYTES == 4
using Score = int;
// Single instructions on Hopper.
__device__ Score largest(Score a, Score b, Score c) { return __vimax3_s32(a, b, c); }
__device__ Score sum_or(Score a, Score b, Score c) { return __viaddmax_s32(a, b, c); }
#else
using Score = long long;
__device__ Score largest(Score a, Score b, Score c) { return max(max(a, b), c); }
__device__ Score sum_or(Score a, Score b, Score c) { return max(a + b, c); }
#endif

struct alignas(2 * SCORE_BYTES) Border {
  Score h, peak;
};

struct alignas(16) TwoBorders {
  Border of[2];
};

struct Best {
  Score score, column;
};

// What rows past the query's end gain: too little for any of their cells to be the best.
constexpr int PADDING_GAIN = -128;
constexpr int GAINS_PER_WORD = 4 / GAIN_BYTES;
constexpr int QUADS = ROWS / GAINS_PER_WORD / 4;

// A lane's gains against one target letter.
struct Gains {
  int4 quads[QUADS];

  __device__ int& word(int row) { return reinterpret_cast<int*>(quads)[row / GAINS_PER_WORD]; }

  // A dot product picks the byte and adds it in one step, off the pipe that takes the maxima.
  __device__ Score added_to(Score h, int row) {
#if GAIN_BYTES == 1
    return __dp4a(word(row), 1 << row % 4 * 8, h);
#else
    return h + word(row);
#endif
  }
};

// In shared memory. Each quad is laid out lane by lane, so that reads never share a bank.
struct Tile {
  Border edge[COLUMNS + WARP];  // the top border, which the bottom one overwrites
  Score last_lane[ROWS];
  unsigned char letters[WARP + COLUMNS + WARP];
  int4 profile[LETTERS][QUADS][WARP];  // only the letters in use have memory

  __device__ Gains gains(int column) const {
    Gains gains;
#pragma unroll
    for (int quad = 0; quad < QUADS; quad++)
      gains.quads[quad] = profile[letters[WARP + column]][quad][threadIdx.x];
    return gains;
  }
};

struct Sweep {
  const unsigned char *query, *target;  // the target's letters are numbered from 0, without holes
  const int* gains;                     // by [target letter][query letter]
  Border *tops, *lefts;                 // lefts are padded to whole tiles
  Best* bests;                          // for every ROWS rows; zeroed
  long long rows, columns, step, first_slant, letter_count, open, extend;
};

__device__ void write_profile(const Sweep& sweep, long long first_row, Tile& tile) {
  int letters[ROWS];
#pragma unroll
  for (int row = 0; row < ROWS; row++)
    letters[row] = first_row + row < sweep.rows ? sweep.query[first_row + row] : -1;
  for (int letter = 0; letter < sweep.letter_count; letter++) {
    Gains gains = {};
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
      const int gain = letters[row] < 0 ? PADDING_GAIN : sweep.gains[letter * LETTERS + letters[row]];
      gains.word(row) |= GAIN_BYTES == 1 ? (gain & 0xffu) << row % 4 * 8 : gain;
    }
#pragma unroll
    for (int quad = 0; quad < QUADS; quad++)
      tile.profile[letter][quad][threadIdx.x] = gains.quads[quad];
  }
}

// With RAGGED, the bottom border is that of `last_row`, counted within the tile.
template <bool LOCAL, bool RAGGED>
__device__ void fill(Tile& tile, int width, int last_row, Score open, Score extend, Score slant,
                     Score (&h)[ROWS], Score (&row_gaps)[ROWS], Best& best, Score first_column) {
  const int lane = threadIdx.x;
  const bool is_last = lane == (RAGGED ? last_row / ROWS : WARP - 1);
  Border below = {};
  Gains next_gains = tile.gains(-lane);
  Border next_top = tile.edge[0];
#pragma unroll 2
  for (int beat = 0; beat < width + WARP - 1; beat++) {
    const int column = beat - lane;
    Border above = {__shfl_up_sync(ALL_LANES, below.h, 1), __shfl_up_sync(ALL_LANES, below.peak, 1)};
    if (lane == 0) above = next_top;
    Gains gains = next_gains;
    next_gains = tile.gains(column + 1);
    next_top = tile.edge[beat + 1];
    __syncwarp();
    if (unsigned(column) >= width) continue;
    below.h = h[ROWS - 1];
    if (RAGGED && is_last) {
#pragma unroll
      for (int row = 0; row < ROWS; row++) tile.last_lane[row] = h[row];
      below.h = tile.last_lane[last_row % ROWS];
    }
    const Score floor = slant + column * extend;  // of the lane's first row
    Score column_gap = above.peak, paired = gains.added_to(above.h, 0), highest = paired;
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
      const Score next_paired = row + 1 < ROWS ? gains.added_to(h[row], row + 1) : 0;
      const Score gap = LOCAL ? sum_or(floor, row * extend, row_gaps[row]) : row_gaps[row];
      h[row] = largest(paired, gap, column_gap);
      row_gaps[row] = sum_or(h[row], -open, gap);
      column_gap = sum_or(paired, -open, column_gap);
      if (LOCAL && row > 0) highest = sum_or(highest, extend, paired);
      paired = next_paired;
    }
    below.peak = column_gap;
    if (is_last) tile.edge[column] = below;
    if (LOCAL) {
      const Score score = highest - (ROWS - 1) * extend - floor;
      if (score > best.score) best = {score, first_column + column};
    }
  }
}

// Inside a tile, a peak has the open cost taken off already.
template <bool LOCAL>
__device__ void sweep_tile(const Sweep& sweep, int strip, int antidiagonal) {
  extern __shared__ Tile tiles[];
  Tile& tile = tiles[0];
  const int lane = threadIdx.x;
  const Score open = sweep.open, extend = sweep.extend;
  const long long row = 1ll * strip * WARP * ROWS, column = 1ll * (antidiagonal - strip) * COLUMNS;
  const long long lane_row = row + lane * ROWS;
  const int width = min(sweep.columns - column, 1ll * COLUMNS);
  const int last_row = min(sweep.rows - row, 1ll * WARP * ROWS) - 1;

  // A border that lies between two checkpoints waits in the later one.
  const long long padded_rows = (sweep.rows + WARP * ROWS - 1) / (WARP * ROWS) * (WARP * ROWS);
  Border* bottom = sweep.tops + (row / sweep.step + 1) * sweep.columns + column;
  Border* right = sweep.lefts + (column / sweep.step + 1) * padded_rows + lane_row;
  const Border* top = row % sweep.step ? bottom : bottom - sweep.columns;
  const Border* left = column % sweep.step ? right : right - padded_rows;

  Score h[ROWS], row_gaps[ROWS];
#pragma unroll
  for (int row = 0; row < ROWS; row += 2) {
    const TwoBorders two = reinterpret_cast<const TwoBorders*>(left)[row / 2];
    h[row] = two.of[0].h, row_gaps[row] = two.of[0].peak - open;
    h[row + 1] = two.of[1].h, row_gaps[row + 1] = two.of[1].peak - open;
  }
#pragma unroll
  for (int at = lane; at < COLUMNS; at += WARP) {
    const int inside = min(at, width - 1);
    tile.edge[at] = {top[inside].h, top[inside].peak - open};
    tile.letters[WARP + at] = sweep.target[column + inside];
  }
  tile.letters[lane] = tile.letters[WARP + COLUMNS + lane] = 0;
  write_profile(sweep, lane_row, tile);
  Best best = LOCAL ? sweep.bests[lane_row / ROWS] : Best{};
  __syncwarp();

  const Score slant = sweep.first_slant + (lane_row + 1 + column + 1) * extend;
  if (last_row == WARP * ROWS - 1)
    fill<LOCAL, false>(tile, width, last_row, open, extend, slant, h, row_gaps, best, column + 1);
  else
    fill<LOCAL, true>(tile, width, last_row, open, extend, slant, h, row_gaps, best, column + 1);
  __syncwarp();

#pragma unroll
  for (int row = 0; row < ROWS; row += 2)
    reinterpret_cast<TwoBorders*>(right)[row / 2] = {
        {{h[row], row_gaps[row] + open}, {h[row + 1], row_gaps[row + 1] + open}}};
  for (int at = lane; at < width; at += WARP) bottom[at] = {tile.edge[at].h, tile.edge[at].peak + open};
  if (LOCAL) sweep.bests[lane_row / ROWS] = best;
}

extern "C" __global__ __launch_bounds__(WARP) void sweep_local(const Sweep sweep, int first_strip,
                                                               int antidiagonal) {
  sweep_tile<true>(sweep, first_strip + blockIdx.x, antidiagonal);
}

extern "C" __global__ __launch_bounds__(WARP) void sweep_global(const Sweep sweep, int first_strip,
                                                                int antidiagonal) {
  sweep_tile<false>(sweep, first_strip + blockIdx.x, antidiagonal);
}
