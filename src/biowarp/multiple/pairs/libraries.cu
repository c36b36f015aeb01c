// Building and reading libraries. steps.py defines what is computed.
#include "warps.cuh"

constexpr int WARPS = THREADS / WARP;
static_assert(TILE % THREADS == 0 && WARPS <= WARP, "each warp reads whole rounds of a tile");

__device__ inline long long thread_number() { return (long long)blockIdx.x * THREADS + threadIdx.x; }

// The sum over this lane and those below.
__device__ inline long long running_sum(long long value) {
  for (int distance = 1; distance < WARP; distance *= 2) {
    const long long below = __shfl_up_sync(ALL_LANES, value, distance);
    if (lane_number() >= distance) value += below;
  }
  return value;
}

__device__ inline long long warp_sum(long long value) {
  return __shfl_sync(ALL_LANES, running_sum(value), WARP - 1);
}

// The place of the first entry whose partner is at least `partner`.
__device__ inline long long first_from(const unsigned* __restrict__ entries, long long start,
                                       long long stop, unsigned partner) {
  while (start < stop) {
    const long long middle = (start + stop) / 2;
    if (entries[middle] >> WEIGHT_BITS < partner) start = middle + 1;
    else stop = middle;
  }
  return start;
}

// A warp for each residue: its counts by sequence become running sums, and their total its length.
extern "C" __global__ void sum_counts(int* counts, const int* __restrict__ owners, int residues,
                                      int sequences, long long* starts) {
  const long long residue = thread_number() / WARP;
  if (residue >= residues) return;
  int *row = counts + residue * sequences, total = 0;
  for (int first = 0; first < sequences; first += WARP) {
    const int other = first + lane_number();
    const bool counted = other < sequences && other != owners[residue];
    total += running_sum(counted ? row[other] : 0);
    if (counted) row[other] = total;
    total = __shfl_sync(ALL_LANES, total, WARP - 1);
  }
  if (lane_number() == 0) starts[residue + 1] = total;
}

// One block. starts[1:] holds the rows' lengths at first.
extern "C" __global__ void lengths_to_starts(long long* starts, int residues) {
  __shared__ long long of_warps[WARPS];
  const int warp = threadIdx.x / WARP, share = (residues + THREADS - 1) / THREADS * WARP;
  const int first = warp * share + lane_number(), stop = (warp + 1) * share;
  long long* ends = starts + 1;
  long long total = 0;
  for (int i = first; i < min(stop, residues); i += WARP) total += ends[i];
  total = warp_sum(total);
  if (lane_number() == 0) of_warps[warp] = total;
  __syncthreads();
  total = warp_sum(lane_number() < warp ? of_warps[lane_number()] : 0);
  for (int i = first; i < stop; i += WARP) {
    total += running_sum(i < residues ? ends[i] : 0);
    if (i < residues) ends[i] = total;
    total = __shfl_sync(ALL_LANES, total, WARP - 1);
  }
  if (threadIdx.x == 0) starts[0] = 0;
}

extern "C" __global__ void place_matches(const Match* __restrict__ matches, long long count,
                                         const int* __restrict__ ends,
                                         const int* __restrict__ owners, int sequences,
                                         const long long* __restrict__ starts, unsigned* entries) {
  if (thread_number() >= count) return;
  const Match match = matches[thread_number()];
  const long long a = match.a, b = match.entry >> WEIGHT_BITS;
  entries[starts[a] + ends[a * sequences + owners[b]] - 1 - match.rank_for_a] = match.entry;
  entries[starts[b] + ends[b * sequences + owners[a]] - 1 - match.rank_for_b] =
      match.a << WEIGHT_BITS | (match.entry & LARGEST_WEIGHT);
}

// cuts[tile][residue] is where that tile of partners begins in the residue's row; the grid's y is
// the tile, and there is one more than there are tiles.
extern "C" __global__ void cut_rows(const long long* __restrict__ starts,
                                    const unsigned* __restrict__ entries, int residues,
                                    long long* cuts) {
  const long long residue = thread_number();
  if (residue >= residues) return;
  cuts[(long long)blockIdx.y * residues + residue] =
      first_from(entries, starts[residue], starts[residue + 1], blockIdx.y * TILE);
}

struct Piece {
  long long start, length;
};

// A block sums one tile (the grid's y) of one residue's row, and leaves the entries anywhere in
// `loose`. `total`, zeroed, counts them all, even if not all fit.
extern "C" __global__ void __launch_bounds__(THREADS)
    relax(const long long* __restrict__ starts, const unsigned* __restrict__ entries,
          const long long* __restrict__ cuts, const int* __restrict__ owners, int residues,
          int sequences, const int* __restrict__ through, const int* __restrict__ own,
          const int* __restrict__ least, const int* __restrict__ divisor, unsigned least_of_all,
          Piece* pieces, unsigned* loose, long long capacity, unsigned long long* total) {
  __shared__ unsigned sums[TILE];
  __shared__ int of_warps[WARPS];
  __shared__ long long piece_start;
  const int residue = blockIdx.x, sequence = owners[residue];
  const int lane = lane_number(), warp = threadIdx.x / WARP;
  const int first = blockIdx.y * TILE, size = min(residues - first, TILE);
  const long long terms = (long long)sequence * sequences;
  const long long *begins = cuts + (long long)blockIdx.y * residues, *ends = begins + residues;
  for (int i = threadIdx.x; i < size; i += THREADS) sums[i] = 0;
  __syncthreads();

  // Each lane looks up one middle residue; then the warp takes their rows in turn.
  const long long stop = starts[residue + 1];
  for (long long round = starts[residue] + warp; round < stop; round += THREADS) {
    unsigned factor = 0;
    long long begin = 0;
    int length = 0;
    if (const long long place = round + lane * WARPS; place < stop) {
      const int middle = entries[place] >> WEIGHT_BITS, other = owners[middle];
      const unsigned weight = entries[place] & LARGEST_WEIGHT;
      if (middle >= first && middle < first + size)
        atomicAdd(&sums[middle - first], own[terms + other] * CERTAIN * weight);
      factor = through[other] * weight;
      if (factor) begin = begins[middle], length = ends[middle] - begin;
    }
    for (unsigned waiting = __ballot_sync(ALL_LANES, length > 0); waiting; waiting &= waiting - 1) {
      const int source = __ffs(waiting) - 1, count = __shfl_sync(ALL_LANES, length, source);
      const unsigned* row = entries + __shfl_sync(ALL_LANES, begin, source);
      const unsigned times = __shfl_sync(ALL_LANES, factor, source);
      constexpr int AT_ONCE = 4;  // loads in flight
      for (int i = lane; i < count; i += AT_ONCE * WARP) {
        unsigned some[AT_ONCE];
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++) some[j] = i + j * WARP < count ? row[i + j * WARP] : 0;
#pragma unroll
        for (int j = 0; j < AT_ONCE; j++)
          if (some[j])
            atomicAdd(&sums[(some[j] >> WEIGHT_BITS) - first], times * (some[j] & LARGEST_WEIGHT));
      }
    }
  }
  __syncthreads();

  // Each warp turns a stretch of sums into entries, in place.
  const int stretch = (size + THREADS - 1) / THREADS * WARP, begin = warp * stretch;
  int count = 0;
  for (int i = begin + lane; i < begin + stretch; i += WARP) {
    const unsigned sum = i < size ? sums[i] : 0;
    if (!__any_sync(ALL_LANES, sum >= least_of_all)) continue;
    unsigned entry = 0;
    if (sum >= least_of_all) {
      const int other = owners[first + i];
      if (other != sequence && sum >= unsigned(least[terms + other]))
        entry = unsigned(first + i) << WEIGHT_BITS | min(sum / divisor[terms + other], LARGEST_WEIGHT);
    }
    const unsigned kept = __ballot_sync(ALL_LANES, entry != 0);
    __syncwarp();
    if (entry) sums[begin + count + count_below(kept)] = entry;
    count += __popc(kept);
  }
  if (lane == 0) of_warps[warp] = count;
  __syncthreads();
  const long long up_to = running_sum(lane < WARPS ? of_warps[lane] : 0);
  if (threadIdx.x == WARP - 1) {
    piece_start = atomicAdd(total, (unsigned long long)up_to);
    pieces[(long long)residue * gridDim.y + blockIdx.y] = {piece_start, up_to};
  }
  __syncthreads();
  const long long end = piece_start + __shfl_sync(ALL_LANES, up_to, warp);
  if (end <= capacity)
    for (int i = lane; i < count; i += WARP) loose[end - count + i] = sums[begin + i];
}

extern "C" __global__ void sum_pieces(const Piece* __restrict__ pieces, int residues, int tiles,
                                      long long* starts) {
  const long long residue = thread_number();
  if (residue >= residues) return;
  long long length = 0;
  for (int tile = 0; tile < tiles; tile++) length += pieces[residue * tiles + tile].length;
  starts[residue + 1] = length;
}

// A warp for each residue.
extern "C" __global__ void join_pieces(const Piece* __restrict__ pieces, int residues, int tiles,
                                       const unsigned* __restrict__ loose,
                                       const long long* __restrict__ starts, unsigned* entries) {
  const long long residue = thread_number() / WARP;
  if (residue >= residues) return;
  unsigned* row = entries + starts[residue];
  for (int tile = 0; tile < tiles; tile++) {
    const Piece piece = pieces[residue * tiles + tile];
    for (int i = lane_number(); i < piece.length; i += WARP) row[i] = loose[piece.start + i];
    row += piece.length;
  }
}

// A warp for each two sequences. sums: sharpness and identity, each a square matrix.
extern "C" __global__ void agreement(const long long* __restrict__ starts,
                                     const unsigned* __restrict__ entries,
                                     const long long* __restrict__ offsets, int sequences,
                                     const unsigned char* __restrict__ classes, long long* sums) {
  const long long pair = thread_number() / WARP, square = (long long)sequences * sequences;
  const long long x = pair / sequences, y = pair % sequences;
  if (pair >= square || y < x) return;
  long long parts[2] = {};
  for (int a = offsets[x] + lane_number(); a < offsets[x + 1]; a += WARP) {
    const long long stop = starts[a + 1];
    for (long long place = first_from(entries, starts[a], stop, offsets[y]); place < stop; place++) {
      const unsigned b = entries[place] >> WEIGHT_BITS, weight = entries[place] & LARGEST_WEIGHT;
      if (b >= offsets[y + 1]) break;
      parts[0] += weight * weight;
      parts[1] += classes[a] == classes[b] ? weight : 0;
    }
  }
  for (int part = 0; part < 2; part++) {
    const long long sum = warp_sum(parts[part]);
    if (lane_number() == 0) sums[part * square + pair] = sums[part * square + y * sequences + x] = sum;
  }
}

// A warp for each residue.
extern "C" __global__ void neighbours(const long long* __restrict__ starts,
                                      const unsigned* __restrict__ entries,
                                      const int* __restrict__ owners, int residues, int sequences,
                                      const unsigned char* __restrict__ classes,
                                      const int* __restrict__ votes, int* sums) {
  static_assert(CLASSES < WARP, "a lane for each sum");
  __shared__ int of_warps[WARPS][WARP];
  const long long a = thread_number() / WARP;
  if (a >= residues) return;
  auto continues = [&](int r) { return r + 1 < residues && owners[r + 1] == owners[r]; };
  int *mine = of_warps[threadIdx.x / WARP], continued = 0;
  mine[lane_number()] = 0;
  __syncwarp();
  const long long stop = starts[a + 1], next_stop = continues(a) ? starts[a + 2] : stop;
  for (long long place = starts[a] + lane_number(); place < stop; place += WARP) {
    const unsigned b = entries[place] >> WEIGHT_BITS, weight = entries[place] & LARGEST_WEIGHT;
    const int vote = votes[(long long)owners[a] * sequences + owners[b]];
    atomicAdd(&mine[classes[b]], vote * int(weight));
    const long long next = first_from(entries, stop, next_stop, b + 1);
    if (next < next_stop && entries[next] >> WEIGHT_BITS == b + 1 && continues(b))
      continued += vote * min(weight, entries[next] & LARGEST_WEIGHT);
  }
  atomicAdd(&mine[CLASSES], continued);
  __syncwarp();
  if (lane_number() <= CLASSES) sums[a * (CLASSES + 1) + lane_number()] = mine[lane_number()];
}
