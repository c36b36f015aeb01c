// Definitions: ROWS of a lane; COLUMNS of a tile; SCORE_BYTES, 4 or 8; GAIN_BYTES, 1, 2 or 4.

constexpr int WARP = 32, LETTERS = 27;
constexpr unsigned ALL_LANES = ~0u;

#if SCORE_BYTES == 4
using Score = int;
#else
using Score = long long;
#endif

struct alignas(2 * SCORE_BYTES) Border {
  Score h, peak;
};

// The borders beside one lane's rows. The alignment lets them move 16 bytes at a time.
struct alignas(16) Side {
  Border of[ROWS];
};

// A lane's gains against one target letter, as its kind of Rows lays them out.
struct Gains {
  static constexpr int QUADS = ROWS * GAIN_BYTES / 16;
  int4 quads[QUADS];

  __device__ int& operator[](int word) { return reinterpret_cast<int*>(quads)[word]; }
};

// Lanes count scores from `base`.
struct Frame {
  Score open, extend, base;
};
