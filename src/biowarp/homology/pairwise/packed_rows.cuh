// A lane's rows with two 16-bit scores in a register, for GPUs that have DPX instructions.
// The members mean what they do in whole_rows.cuh.
//
// Scores count from below the tile's corner, as on the CPU, and fit whenever the CPU's narrow lanes
// do. The low halves hold the lane's first rows and the high halves its last. Both can be in the
// same column, since a gap down a column needs only the M above it, which come from the column
// before.

using Halves = unsigned;

__device__ Halves halves(int low, int high) { return __byte_perm(low, high, 0x5410); }
__device__ Halves both(int score) { return halves(score, score); }
__device__ int low_of(Halves two) { return short(two); }
__device__ int high_of(Halves two) { return int(two) >> 16; }
__device__ Halves largest(Halves a, Halves b, Halves c) { return __vimax3_s16x2(a, b, c); }
__device__ Halves sum_or(Halves a, Halves b, Halves c) { return __viaddmax_s16x2(a, b, c); }

struct Link {
  Halves h_and_gap;

  __device__ static Link of(Border border, Frame frame) {
    return {halves(border.h - frame.base, max(border.peak - frame.base, 0) - frame.open)};
  }
  __device__ Border border(Frame frame) const {
    return {frame.base + low_of(h_and_gap), frame.base + high_of(h_and_gap) + frame.open};
  }
  __device__ Link of_lane_above() const { return {__shfl_up_sync(ALL_LANES, h_and_gap, 1)}; }
};

struct Rows {
  static constexpr int WORDS = ROWS / 2;
  Score h[WORDS], gaps[WORDS];

  // No H is over two gaps below the corner, and no gain loses over two gaps and 1. So M is never
  // negative, and one plain add serves both halves.
  __device__ static Score base_for(Score corner, Score open) { return corner - 4 * open - 1; }

  __device__ static void add_gain(Gains& gains, int row, bool real, int gain, Frame frame) {
    gains[row % WORDS] += (real ? gain : -2 * frame.open - 1) * (row < WORDS ? 1 : 1 << 16);
  }

  __device__ void read(const Side& side, Frame frame) {
#pragma unroll
    for (int word = 0; word < WORDS; word++) {
      const Border low = side.of[word], high = side.of[WORDS + word];
      h[word] = halves(low.h - frame.base, high.h - frame.base);
      gaps[word] = halves(low.peak - frame.base - frame.open, high.peak - frame.base - frame.open);
    }
  }

  __device__ void write(Side& side, Frame frame) const {
    const Score opened = frame.base + frame.open;
#pragma unroll
    for (int word = 0; word < WORDS; word++) {
      side.of[word] = {frame.base + low_of(h[word]), opened + low_of(gaps[word])};
      side.of[WORDS + word] = {frame.base + high_of(h[word]), opened + high_of(gaps[word])};
    }
  }

  __device__ static Link with_h_of(Link link, const Score* copy, int row) {
    return {__byte_perm(copy[row % WORDS], link.h_and_gap, row < WORDS ? 0x7610 : 0x7632)};
  }

  template <bool LOCAL>
  __device__ Link advance(Link above, Gains& gains, Frame frame, Score floor, Score& highest) {
    const Halves opening = both(-frame.open), last = h[WORDS - 1];
    Halves paired[WORDS];
    paired[0] = halves(above.h_and_gap, last) + gains[0];
#pragma unroll
    for (int word = 1; word < WORDS; word++) paired[word] = h[word - 1] + gains[word];
    // From the last word back, so that only the final step waits for the lane above.
    Halves peaks = paired[WORDS - 1];
#pragma unroll
    for (int word = WORDS - 2; word >= 0; word -= 2)
      peaks = largest(peaks, paired[word], paired[max(word - 1, 0)]);
    const Halves gap_above = __byte_perm(above.h_and_gap, 0, 0x3232);
    Halves column_gap = sum_or(peaks << 16, opening, gap_above);
    const Link below = {__byte_perm(last, sum_or(peaks, opening, column_gap), 0x7632)};

    floor = max(floor, -ROWS * frame.extend);
    const Halves floors = halves(floor, floor + WORDS * frame.extend), slope = both(frame.extend);
    Halves best = paired[0];
#pragma unroll
    for (int word = 0; word < WORDS; word++) {
      const Halves gap = LOCAL ? sum_or(floors, word * slope, gaps[word]) : gaps[word];
      h[word] = largest(paired[word], gap, column_gap);
      gaps[word] = sum_or(h[word], opening, gap);
      column_gap = sum_or(paired[word], opening, column_gap);
      if (LOCAL && word > 0) best = sum_or(best, slope, paired[word]);
    }
    highest = high_of(sum_or(best << 16, WORDS * slope, best));
    return below;
  }
};
