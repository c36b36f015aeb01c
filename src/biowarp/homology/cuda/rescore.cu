// Choosing pairs from a scan's numbers, and scoring them exactly in 32 bits.
#include "layout.cuh"

constexpr int ROWS = 8;  // target residues in a lane

struct Match {
  int query, rank, score;
};

// Lists the pairs whose number reaches lowest[query][length class]. The grid's y is the query.
// totals, zeroed, gets their count and their cells, even if only `capacity` of them fit.
extern "C" __global__ void collect(const int* __restrict__ numbers, int targets,
                                   const unsigned char* __restrict__ length_classes,
                                   const int* __restrict__ lowest, int classes,
                                   const long long* __restrict__ query_offsets,
                                   const long long* __restrict__ chunk_starts, Match* matches,
                                   int capacity, unsigned long long* totals) {
  const int query = blockIdx.y, rank = blockIdx.x * blockDim.x + threadIdx.x;
  if (rank >= targets) return;
  const int number = numbers[(long long)query * targets + rank];
  if (number < lowest[query * classes + length_classes[rank]]) return;
  const long long slot = atomicAdd(totals, 1ull);
  if (slot < capacity) matches[slot] = {query, rank, number};
  const long long columns = (chunk_starts[rank / 2 + 1] - chunk_starts[rank / 2]) * CHUNK;
  atomicAdd(totals + 1, columns * (query_offsets[query + 1] - query_offsets[query]));
}

// A warp is a systolic array: each lane holds ROWS residues of the target, and runs one query
// residue behind the lane above. A longer target takes several passes, joined by `border`.
__device__ int score_pair(const int* matrix, int first_gap, int next_gap,
                          const unsigned char* query, int query_length,
                          const unsigned char* target, int target_length, int2* border) {
  const int lane = threadIdx.x % WARP;
  int best = 0;
  for (int first_row = 0; first_row < target_length; first_row += WARP * ROWS) {
    int letters[ROWS], h[ROWS] = {}, e[ROWS] = {};
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
      const int at = first_row + lane * ROWS + row;
      letters[row] = at < target_length ? target[at / CHUNK * 2 * CHUNK + at % CHUNK] : SEPARATOR;
    }
    const bool reads_border = lane == 0 && first_row > 0;
    const int lanes_in_use = min(WARP, (target_length - first_row + ROWS - 1) / ROWS);
    int2 next_above = reads_border ? border[0] : int2{0, 0};
    int next_letter = query[0], corner = 0, f = 0;
    __syncwarp();
    for (int column = -lane; column < query_length + lanes_in_use - 1 - lane; column++) {
      int2 above = {__shfl_up_sync(ALL_LANES, h[ROWS - 1], 1), __shfl_up_sync(ALL_LANES, f, 1)};
      if (column < 0 || column >= query_length) continue;
      if (lane == 0) above = next_above;
      const int* scores = matrix + next_letter * LETTERS;
      if (column + 1 < query_length) {
        next_letter = query[column + 1];
        if (reads_border) next_above = border[column + 1];
      }
      int diagonal = corner;
      corner = above.x, f = above.y;
#pragma unroll
      for (int row = 0; row < ROWS; row++) {
        // A gap is never worth opening from a cell that it could extend, so f need not wait for h.
        const int without_f = max(diagonal + scores[letters[row]], e[row]);
        diagonal = h[row];
        h[row] = max(without_f, f);
        best = max(best, without_f);
        e[row] = max(max(e[row] - next_gap, h[row] - first_gap), 0);
        f = max(f - next_gap, without_f - first_gap);
      }
      if (lane == WARP - 1) border[column] = {h[ROWS - 1], f};
    }
    __syncwarp();
  }
  for (int distance = WARP / 2; distance; distance /= 2)
    best = max(best, __shfl_xor_sync(ALL_LANES, best, distance));
  return best;
}

// Replaces each score of `least` or more by the exact one.
// matrix: [query letter][target letter]. borders: `longest_query` for each warp. next_match: zeroed.
extern "C" __global__ void rescore(Match* matches, int count, int least, int* next_match,
                                   const int* __restrict__ matrix, int first_gap, int next_gap,
                                   const unsigned char* __restrict__ queries,
                                   const long long* __restrict__ query_offsets,
                                   const unsigned char* __restrict__ chunks,
                                   const long long* __restrict__ chunk_starts, int2* borders,
                                   long long longest_query) {
  __shared__ int shared_matrix[LETTERS * LETTERS];
  for (int i = threadIdx.x; i < LETTERS * LETTERS; i += blockDim.x) shared_matrix[i] = matrix[i];
  __syncthreads();
  const bool leads = threadIdx.x % WARP == 0;
  int2* border = borders + (blockIdx.x * blockDim.x + threadIdx.x) / WARP * longest_query;
  for (;;) {
    const int taken = __shfl_sync(ALL_LANES, leads ? atomicAdd(next_match, 1) : 0, 0);
    if (taken >= count) return;
    const Match match = matches[taken];
    if (match.score < least) continue;
    const long long query_start = query_offsets[match.query];
    const long long first_chunk = chunk_starts[match.rank / 2];
    const int score = score_pair(
        shared_matrix, first_gap, next_gap, queries + query_start,
        query_offsets[match.query + 1] - query_start,
        chunks + (2 * first_chunk + match.rank % 2) * CHUNK,
        (chunk_starts[match.rank / 2 + 1] - first_chunk) * CHUNK, border);
    if (leads) matches[taken].score = score;
  }
}
