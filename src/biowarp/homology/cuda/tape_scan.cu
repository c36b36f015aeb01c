// Queries against a tape: the recurrence of tape_bound.py on the systolic arrays of scan.cu.
//
// A block works through its tasks. For each, every group of lanes takes one stretch of the tape
// through a chain of tiles, with a border of its own in between. No query goes on past a chain.
//
// A cell is stored as score + (row + column + 2) x extend, with the row counted within the lane and
// the column within the chunk. Numbers past the exact range round, but stay past it. The floor
// applies in odd rows and columns, and the peak is watched in even ones.
//
// Compiled with GENERATION, ROWS and THREADS defined, and TWINS as 0.
#include "layout.cuh"
#include "pair_arithmetic.cuh"
#include "strips.cuh"

constexpr int SEGMENT_CHUNKS = 8;
constexpr int STEEPEST = ROWS + CHUNK;  // the slant of the last cell, in extensions
constexpr unsigned SEPARATORS = SEPARATOR * 0x01010101u;
constexpr unsigned NEVER_PASSED = 0x7bff;  // the largest half float

struct Frame {
  int open, extend, slack, doubt;
  Pair zeros[STEEPEST + 1];   // k x extend, twice
  Pair floors[STEEPEST + 1];  // the lowest peak at that slant
};

// Columns are counted in chunks.
struct Task {
  int first_lane, tiles, width;  // the chain, in `strips`
  int start, stop;
  int stretch, lead_in;
};

struct Tape {
  const uint2* chunks;
  int whole_chunks;
  uint2 rest;  // the last letters, then SEPARATORs

  __device__ Letters operator[](int chunk) const {
    Letters letters = {chunk == whole_chunks ? rest : uint2{SEPARATORS, SEPARATORS}};
    if (unsigned(chunk) < unsigned(whole_chunks)) letters.first = __ldg(chunks + chunk);
    return letters;
  }
};

struct Findings {
  const Strip* strips;
  unsigned* marks;  // a bit for each query and segment
  int words_per_query;
  int* suspects;  // their count, then the strip and the chunk of each
  int capacity;

  // For a peak that is `excess` above calm. Whether it made a mark.
  __device__ bool report(const Strip& strip, int chunk, int excess, int doubt) const {
    if (excess == 0) return false;
    // Looking first keeps the count from overflowing.
    if (excess <= doubt && __ldcg(suspects) < capacity) {
      if (const int slot = atomicAdd(suspects, 1); slot < capacity) {
        suspects[2 * slot + 1] = &strip - strips, suspects[2 * slot + 2] = chunk;
        return false;
      }
    }
    const int segment = chunk / SEGMENT_CHUNKS;
    atomicOr(marks + (long long)strip.query * words_per_query + segment / 32, 1u << segment % 32);
    return true;
  }
};

// A strip's `lowest` is its threshold + extend, so that it is not negative. These are its entry
// level, and the most that `best` may be without a report.
__device__ unsigned entry_of(const Strip& strip, const Frame& frame) {
  const int below_cutoff = strip.lowest == UNUSED ? 0 : strip.lowest - frame.extend + frame.slack - 1;
  return max(below_cutoff, frame.slack + frame.open);
}

__device__ unsigned calm_of(const Strip& strip, const Frame& frame) {
  if (strip.lowest == UNUSED) return NEVER_PASSED;
  return strip.lowest - frame.extend + (frame.floors[STEEPEST] & 0xffff) - 1;
}

// One lane's part in taking one stretch through one tile. It starts `early` chunks before `first`,
// and watches `watched` chunks from there. `border` is indexed by the step in which it is written.
__device__ __forceinline__ void scan_stretch(const uint4* lane_profile, const Strip* halves,
                                             const Frame& frame, Tape tape, Findings findings,
                                             int first, int early, int watched, int steps,
                                             Edge* border, bool reads_border, bool writes_border) {
  const Strip &low = halves[0], &high = halves[1];
  const Pair inherits = (low.continues ? LOW_ONE : 0) | (high.continues ? HIGH_ONE : 0);
  const Pair entry = entry_of(low, frame) | entry_of(high, frame) << 16;
  const Pair calm = calm_of(low, frame) | calm_of(high, frame) << 16;
  const Cost opening(frame.open);

  Pair h[ROWS], peaks[ROWS], corner = entry;
  Edge edge;
#pragma unroll
  for (int row = 0; row < ROWS; row++) h[row] = peaks[row] = entry + frame.zeros[row + 1];
#pragma unroll
  for (int column = 0; column < CHUNK; column++)
    edge.h[column] = edge.f[column] = entry + frame.zeros[ROWS + column + 1];

  int chunk = first - early;
  Letters letters = tape[chunk];
#pragma unroll 1
  for (int step = 0; step < steps; step++, chunk++, border++) {
    const Letters next_letters = tape[chunk + 1];
#pragma unroll
    for (int column = 0; column < CHUNK; column++) {
      edge.h[column] = __shfl_up_sync(ALL_LANES, edge.h[column], 1);
      edge.f[column] = __shfl_up_sync(ALL_LANES, edge.f[column], 1);
    }
    if (reads_border) {
      edge = *border;
      asm volatile("prefetch.global.L1 [%0];" ::"l"(border + 1));
    }

    Pair best = calm;
#pragma unroll
    for (int column = 0; column < CHUNK; column++) {
      Pair matched[ROWS];
      match(lane_profile, letters, column, corner, h, matched);
      // The row above counts only within a query. Above a query's first row lies the floor.
      corner = max2(excess(edge.h[column], inherits, frame.zeros[ROWS]), frame.zeros[column + 1]);
      Pair peak = excess(edge.f[column], inherits, frame.zeros[ROWS]);
      if (column % 2) peak = max2(peak, frame.floors[column + 1]);
#pragma unroll
      for (int row = 0; row < ROWS; row++) {
        const int slant = row + column + 2;
        if (row % 2 && column % 2) peaks[row] = max2(peaks[row], frame.floors[slant]);
        peaks[row] = peak = max3(matched[row], peaks[row], peak);
        h[row] = charge_max(peak, opening, matched[row]);
        if (row % 4 == 2 && column % 2 == 0) {
          // Any ramp would undo the slant, and this one is in registers already.
          best = max3(add(peak, frame.floors[STEEPEST - slant]),
                      add(peaks[row - 2], frame.floors[STEEPEST - slant + 2]), best);
        }
      }
      edge.h[column] = h[ROWS - 1], edge.f[column] = peak;
    }
    if (writes_border) *border = edge;

#pragma unroll
    for (int row = 0; row < ROWS; row++) {
      h[row] = subtract(h[row], frame.zeros[CHUNK]);
      peaks[row] = subtract(peaks[row], frame.zeros[CHUNK]);
    }
    corner = subtract(corner, frame.zeros[CHUNK]);

    if (best != calm && unsigned(chunk - first) < unsigned(watched)) {
      Pair marked = 0;
      if (findings.report(low, chunk, (best - calm) & 0xffff, frame.doubt)) marked |= 0xffffu;
      if (findings.report(high, chunk, (best - calm) >> 16, frame.doubt)) marked |= 0xffff0000u;
      // A mark covers every head under way. Starting afresh spares the marks in a hit's shadow.
#pragma unroll
      for (int row = 0; row < ROWS; row++) {
        h[row] = (h[row] & ~marked) | (frame.zeros[row + 1] & marked);
        peaks[row] = (peaks[row] & ~marked) | (frame.floors[row + 1] & marked);
      }
    }
    letters = next_letters;
  }
}

// Block b has the tasks from task_starts[b] up to task_starts[b + 1], and border_edges of `borders`.
// matrix: half floats [query letter][target letter], with the frame's diagonal step added.
// marks, suspects: zeroed.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
tape_scan(const Task* __restrict__ tasks, const int* __restrict__ task_starts,
          const Strip* __restrict__ strips, const unsigned short* __restrict__ matrix,
          const __grid_constant__ Frame frame, const uint2* chunks, int whole_chunks,
          const uint2* __restrict__ rest, Edge* borders, int border_edges, unsigned* marks,
          int words_per_query, int* suspects, int capacity) {
  extern __shared__ uint4 profile[];
  const Tape tape = {chunks, whole_chunks, *rest};
  const Findings findings = {strips, marks, words_per_query, suspects, capacity};
  const int lane = threadIdx.x % WARP;
  for (int index = task_starts[blockIdx.x]; index < task_starts[blockIdx.x + 1]; index++) {
    const Task task = tasks[index];
    const int groups_per_warp = WARP / task.width, place = lane % task.width;
    const int group = threadIdx.x / WARP * groups_per_warp + lane / task.width;
    const bool idle = lane >= groups_per_warp * task.width;
    const int steps = task.lead_in + task.stretch + task.width - 1;
    // The last lane is width - 1 steps behind the first, which therefore reads that far ahead.
    Edge* const border = borders + (long long)blockIdx.x * border_edges + group * (steps + task.width);
    const bool leads = place == 0 && !idle, trails = place == task.width - 1;

    const int window = THREADS / WARP * groups_per_warp * task.stretch;
    for (int start = task.start; start < task.stop; start += window) {
      const int first = start + group * task.stretch;
      const int watched = idle ? 0 : max(min(task.stop - first, task.stretch), 0);
      for (int tile = 0; tile < task.tiles; tile++) {
        const Strip* own = strips + (task.first_lane + tile * task.width) * HALVES;
        __syncthreads();
        fill_profile(profile, own, task.width, matrix);
        scan_stretch(profile + lane, own + place * HALVES, frame, tape, findings, first,
                     task.lead_in + place, watched, steps, border + (leads ? task.width - 1 : 0),
                     leads && tile > 0, trails && tile < task.tiles - 1);
      }
    }
  }
}
