// Query rows across the lanes of a warp, and their scores in shared memory; packing.py lays them out.
//
// Needs layout.cuh and pair_arithmetic.cuh, and ROWS, THREADS and TWINS as scan.cu describes them.
constexpr int HALVES = TWINS ? 1 : 2;  // query rows in a register
constexpr int ROWS_PER_LOAD = 8 / HALVES;
constexpr int LOADS = ROWS / ROWS_PER_LOAD;
constexpr unsigned UNUSED = 0xffff;

// What one half of one lane's registers works on.
struct Strip {
  int query;
  int continues;    // whether the strip before it holds the same query
  unsigned lowest;  // the lowest number that is worth reporting; UNUSED in an unused strip
  unsigned char rows[ROWS];
};

struct Letters {
  uint2 first, twin;
};

// The last row of a lane, for one chunk.
struct alignas(16) Edge {
  Pair h[CHUNK], f[CHUNK];
};

// The profile is [letter][load][lane] of 16 bytes, so no two lanes read from one bank.
__device__ void fill_profile(uint4* profile, const Strip* strips, int width,
                             const unsigned short* matrix) {
  unsigned short* entries = reinterpret_cast<unsigned short*>(profile);
  for (int i = threadIdx.x; i < LOADS * WARP * 8; i += THREADS) {
    const int entry = i % 8, lane = i / 8 % WARP, load = i / 8 / WARP;
    const Strip& strip = strips[lane % width * HALVES + entry % HALVES];
    const unsigned short* scores = matrix + strip.rows[load * ROWS_PER_LOAD + entry / HALVES] * LETTERS;
#pragma unroll
    for (int letter = 0; letter < LETTERS; letter++)
      entries[letter * LOADS * WARP * 8 + i] = scores[letter];
  }
  __syncthreads();
}

__device__ __forceinline__ void read_scores(const uint4* lane_profile, uint2 word, int column,
                                            Pair (&scores)[4 * LOADS]) {
  const int letter = __byte_perm(column < 4 ? word.x : word.y, 0, 0x4440 + column % 4);
#pragma unroll
  for (int load = 0; load < LOADS; load++) {
    const uint4 four = lane_profile[(letter * LOADS + load) * WARP];
    scores[4 * load] = four.x, scores[4 * load + 1] = four.y;
    scores[4 * load + 2] = four.z, scores[4 * load + 3] = four.w;
  }
}

// For each row of a column, the diagonal neighbour plus the score of the two letters.
__device__ __forceinline__ void match(const uint4* lane_profile, Letters letters, int column,
                                      Pair corner, const Pair (&h)[ROWS], Pair (&matched)[ROWS]) {
  Pair scores[4 * LOADS], twin_scores[4 * LOADS];
  read_scores(lane_profile, letters.first, column, scores);
  if (TWINS) read_scores(lane_profile, letters.twin, column, twin_scores);
#pragma unroll
  for (int row = 0; row < ROWS; row++) {
    const Pair diagonal = row ? h[row - 1] : corner;
    if (TWINS) {
      const auto pick = row % 2 ? high_twice : low_twice;
      const Pair first = multiply_add(pick(scores[row / 2]), LOW_ONE, diagonal);
      matched[row] = multiply_add(pick(twin_scores[row / 2]), HIGH_ONE, first);
    } else {
      matched[row] = add(diagonal, scores[row]);
    }
  }
}
