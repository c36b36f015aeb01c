// A lane's rows with a register for each score. This serves every scheme on every GPU.

#if SCORE_BYTES == 4
// Single instructions on Hopper.
__device__ Score largest(Score a, Score b, Score c) { return __vimax3_s32(a, b, c); }
__device__ Score sum_or(Score a, Score b, Score c) { return __viaddmax_s32(a, b, c); }
#else
__device__ Score largest(Score a, Score b, Score c) { return max(max(a, b), c); }
__device__ Score sum_or(Score a, Score b, Score c) { return max(a + b, c); }
#endif

// What passes down a column: the H of the column before, and the score of a gap in this one.
struct Link {
  Score h, gap;

  __device__ static Link of(Border border, Frame frame) {
    return {border.h, border.peak - frame.open};
  }
  __device__ Border border(Frame frame) const { return {h, gap + frame.open}; }
  __device__ Link of_lane_above() const {
    return {__shfl_up_sync(ALL_LANES, h, 1), __shfl_up_sync(ALL_LANES, gap, 1)};
  }
};

struct Rows {
  static constexpr int WORDS = ROWS;
  Score h[WORDS], gaps[WORDS];

  __device__ static Score base_for(Score corner, Score open) { return 0; }

  // Rows past the query's end get a gain so low that none of their cells can be the best.
  __device__ static void add_gain(Gains& gains, int row, bool real, int gain, Frame) {
    if (!real) gain = -128;
    gains[row * GAIN_BYTES / 4] |= GAIN_BYTES == 1 ? (gain & 0xffu) << row % 4 * 8 : gain;
  }

  // A dot product picks a byte and adds it in one step.
  __device__ static Score gained(Score h, Gains& gains, int row) {
    return GAIN_BYTES == 1 ? __dp4a(gains[row / 4], 1 << row % 4 * 8, int(h)) : h + gains[row];
  }

  __device__ void read(const Side& side, Frame frame) {
#pragma unroll
    for (int row = 0; row < ROWS; row++)
      h[row] = side.of[row].h, gaps[row] = side.of[row].peak - frame.open;
  }

  __device__ void write(Side& side, Frame frame) const {
#pragma unroll
    for (int row = 0; row < ROWS; row++) side.of[row] = {h[row], gaps[row] + frame.open};
  }

  // Puts the H of one row, from a copy of `h`, in place of the last row's.
  __device__ static Link with_h_of(Link link, const Score* copy, int row) {
    return {copy[row], link.gap};
  }

  // One column. With LOCAL, `floor` is the empty score of the first row, and `highest` becomes the
  // best M, slanted as the last row is.
  template <bool LOCAL>
  __device__ Link advance(Link above, Gains& gains, Frame frame, Score floor, Score& highest) {
    Link below = {h[ROWS - 1], above.gap};
    Score paired = highest = gained(above.h, gains, 0);
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
      const Score next_paired = row + 1 < ROWS ? gained(h[row], gains, row + 1) : 0;
      const Score gap = LOCAL ? sum_or(floor, row * frame.extend, gaps[row]) : gaps[row];
      h[row] = largest(paired, gap, below.gap);
      gaps[row] = sum_or(h[row], -frame.open, gap);
      below.gap = sum_or(paired, -frame.open, below.gap);
      if (LOCAL && row > 0) highest = sum_or(highest, frame.extend, paired);
      paired = next_paired;
    }
    return below;
  }
};
