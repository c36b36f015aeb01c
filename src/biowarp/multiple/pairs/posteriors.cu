// Forward and backward sums, one pair to a block. arithmetic.py explains them, and every operation
// on floats mirrors one in posterior_kernels.py.
#include "warps.cuh"

constexpr int PANEL = THREADS * STRIP;
constexpr int EVEN_ODDS = BIAS << (MANTISSA_BITS - SCORE_SHIFT);
constexpr int LOWEST_ODDS = (EVEN_ODDS + LOWEST_SCORE) << SCORE_SHIFT;
constexpr int DROPPED_BITS = 31 - MATCH_BITS;
constexpr int LOWEST_SHIFT = -255;
constexpr int BATCH = 96;  // matches that a warp gathers before it claims room for them
constexpr int STEPS_AHEAD = 4;  // that traces are called into the cache
static_assert(STRIP == 8 && DIMENSIONS == 32, "strips and vectors move as two 16-byte halves");

// A float whose operations the compiler cannot fuse.
struct Real {
  float value;
  __device__ Real operator+(Real other) const { return {__fadd_rn(value, other.value)}; }
  __device__ Real operator*(Real other) const { return {__fmul_rn(value, other.value)}; }
  __device__ int bits() const { return __float_as_int(value); }
};

__device__ inline Real from_bits(int bits) { return {__int_as_float(bits)}; }

struct Constants {
  Real extend, long_gap, turn, dividend, threshold;
};

struct Site {
  int4 low, high;
  Real opens;
};

// Outside a sequence nothing opens a gap.
struct Sequence {
  const int4* vectors;  // from its first site on
  const float* gap_open;
  int number, first, length;

  __device__ bool holds(int place) const { return unsigned(place) < unsigned(length); }
  __device__ Real opens(int place) const {
    return {holds(place) ? __ldg(gap_open + place) : 0};
  }
  __device__ Site operator[](int place) const {
    if (!holds(place)) return {};
    const int4* halves = vectors + 2 * place;
    return {__ldg(halves), __ldg(halves + 1), opens(place)};
  }
};

// What a strip hands to the next for one row: three floats' bits, and their exponent.
struct alignas(16) Handover {
  int cell, short_gap, long_gap, exponent;
};

// As it stands left of the first column and above the first row.
__device__ inline Handover edge(const Constants& k) {
  return {(k.long_gap * from_bits(UNIT)).bits(), NEGLIGIBLE, UNIT, 0};
}

// What one step of the forward pass leaves for the backward pass.
struct Trace {
  uint4 words[2][THREADS];
  int exponents[THREADS];
};

struct Traced {
  unsigned words[STRIP];
  int exponent;

  // Odds of 0 are not kept, but the backward pass has no use for them.
  __device__ void set(int c, Real odds, Real match) {
    words[c] = (unsigned(odds.bits() - LOWEST_ODDS) << (MATCH_BITS - SCORE_SHIFT)) +
               (unsigned(match.bits() + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS);
  }
  __device__ Real odds(int c) const {
    return from_bits((words[c] >> MATCH_BITS << SCORE_SHIFT) + LOWEST_ODDS);
  }
  __device__ Real match(int c) const { return from_bits(words[c] << (32 - MATCH_BITS) >> 1); }
};

__device__ inline void write_trace(Trace& trace, const Traced& traced) {
  const unsigned* w = traced.words;
  trace.words[0][threadIdx.x] = {w[0], w[1], w[2], w[3]};
  trace.words[1][threadIdx.x] = {w[4], w[5], w[6], w[7]};
  trace.exponents[threadIdx.x] = traced.exponent;
}

__device__ inline Traced read_trace(const Trace& trace) {
  const uint4 a = trace.words[0][threadIdx.x], b = trace.words[1][threadIdx.x];
  return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}, trace.exponents[threadIdx.x]};
}

__device__ inline void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

__device__ inline void prefetch_trace(const Trace& trace) {
  prefetch(&trace.words[0][threadIdx.x]);
  prefetch(&trace.words[1][threadIdx.x]);
  prefetch(&trace.exponents[threadIdx.x]);
}

__device__ inline int add_dot(int4 a, int4 b, int sum) {
  return __dp4a(a.w, b.w, __dp4a(a.z, b.z, __dp4a(a.y, b.y, __dp4a(a.x, b.x, sum))));
}

__device__ inline Real odds_of(const Site& row, const Site& column) {
  const int score = add_dot(row.high, column.high, add_dot(row.low, column.low, EVEN_ODDS));
  const int highest = min(row.opens.bits(), EVEN_ODDS + HIGHEST_SCORE);  // 0 outside the sequence
  return from_bits(min(max(score, EVEN_ODDS + LOWEST_SCORE), highest) << SCORE_SHIFT);
}

// What each thread hands on. Odd and even steps alternate, so one barrier a step is enough.
struct Exchange {
  Handover handovers[2][THREADS];
  int row_counts[2][THREADS];
};

// One thread's columns, as they stand after a row.
struct Strip {
  Real cells[STRIP], shorts[STRIP], longs[STRIP];
  Real corner;  // the neighbour's cell
  int exponent;
  Real scale, diagonal, short_across, across;  // while a row runs

  __device__ Strip(Real cell, int exponent) : corner(cell), exponent(exponent) {
#pragma unroll
    for (int c = 0; c < STRIP; c++) cells[c] = cell, shorts[c] = longs[c] = {0};
  }

  __device__ void begin_row(const Handover& in) {
    scale = from_bits((exponent - in.exponent + BIAS) << MANTISSA_BITS);
    exponent = in.exponent;
    diagonal = corner;
    corner = from_bits(in.cell);
    short_across = from_bits(in.short_gap);
    across = from_bits(in.long_gap);
  }

  __device__ Real take_diagonal(int c) {
    const Real taken = diagonal * scale;
    diagonal = cells[c];
    return taken;
  }

  // Returns the weight of the gaps that reach this cell, and extends them past it.
  __device__ Real pass_gaps(int c, Real entering, const Constants& k) {
    const Real short_down = shorts[c] * scale, down = longs[c] * scale;
    const Real gaps = (short_down + short_across) + k.long_gap * (down + across);
    shorts[c] = entering + k.extend * short_down;
    longs[c] = down + entering;
    short_across = entering + k.extend * short_across;
    across = across + (entering + k.turn * down);
    return gaps;
  }

  __device__ Handover end_row(Real cell) const {
    const int growth = max((across.bits() >> MANTISSA_BITS) - (UNIT >> MANTISSA_BITS), 0);
    const int excess = growth << MANTISSA_BITS;
    return {max(cell.bits() - excess, 0), max(short_across.bits() - excess, NEGLIGIBLE),
            across.bits() - excess, exponent + growth};
  }
};

// A warp's matches on their way to the list. `total` counts them all, even if not all fit.
struct Output {
  Match *waiting, *list;
  unsigned long long *total, capacity;
  int count;

  __device__ void flush() {
    unsigned long long start = lane_number() ? 0 : atomicAdd(total, (unsigned long long)count);
    start = __shfl_sync(ALL_LANES, start, 0);
    __syncwarp();
    if (start + count <= capacity)
      for (int i = lane_number(); i < count; i += WARP) list[start + i] = waiting[i];
    __syncwarp();
    count = 0;
  }
};

// For each residue and sequence, the number of its partners there.
struct Counts {
  int* table;
  int sequences;

  __device__ int& at(int residue, int sequence) const {
    return table[(long long)residue * sequences + sequence];
  }
};

// Both passes load from global memory a step ahead. Threads beyond the last column only wait.
struct Panel {
  const Sequence &rows, &columns;
  const Constants& k;
  Exchange& exchange;
  int first_column, last_thread;

  __device__ Panel(const Sequence& rows, const Sequence& columns, const Constants& k,
                   Exchange& exchange, int number)
      : rows(rows), columns(columns), k(k), exchange(exchange),
        first_column(number * PANEL + threadIdx.x * STRIP),
        last_thread(min((columns.length - number * PANEL - 1) / STRIP, THREADS - 1)) {}

  // `traces` may be null.
  __device__ void forward(const Handover* left, Handover* right, Trace* traces) const {
    const int thread = threadIdx.x, height = rows.length;
    Site sites[STRIP];
#pragma unroll
    for (int c = 0; c < STRIP; c++) sites[c] = columns[first_column + c];
    Handover out = edge(k), next_border = left[0];
    Strip strip(from_bits(out.cell), 0);
    Site next_row = rows[-thread];
    for (int step = 0; step <= height + last_thread; step++) {
      exchange.handovers[step & 1][thread] = out;
      __syncthreads();
      if (thread > last_thread) continue;
      strip.begin_row(thread == 0 ? next_border : exchange.handovers[step & 1][thread - 1]);
      const Site row = next_row;
      next_border = left[min(step + 1, height)];
      next_row = rows[step + 1 - thread];
      Traced traced;
      traced.exponent = strip.exponent;
#pragma unroll
      for (int c = 0; c < STRIP; c++) {
        const Real odds = odds_of(row, sites[c]), match = odds * strip.take_diagonal(c);
        strip.cells[c] = match + strip.pass_gaps(c, match * (row.opens * sites[c].opens), k);
        traced.set(c, odds, match);
      }
      out = strip.end_row(strip.cells[STRIP - 1]);
      if (traces) write_trace(traces[step], traced);
      if (thread == last_thread && step >= thread) right[step - thread] = out;
    }
    __syncthreads();
  }

  __device__ void backward(Handover* border, const Trace* traces, const Counts& counts,
                           Output& output) const {
    const int thread = threadIdx.x, height = rows.length, first_step = height + last_thread - 1;
    const bool used = thread <= last_thread, leads = thread >= last_thread;
    const bool follows_a_panel = leads && first_column + STRIP < columns.length;
    const unsigned real_columns = (1 << min(max(columns.length - first_column, 0), STRIP)) - 1;
    Real column_opens[STRIP], next_opens;
#pragma unroll
    for (int c = 0; c < STRIP; c++) column_opens[c] = columns.opens(first_column + c);
    Handover out = border[height], next_border;
    Strip strip({0}, out.exponent);
    Traced next_traced = {};
    int row_count = 0, next_row_count = 0, column_counts[STRIP] = {};
    auto fetch = [&](int step) {
      const int leading_row = max(step - last_thread, 0);
      next_opens = rows.opens(step - thread);
      next_border = border[leading_row];
      if (follows_a_panel) next_row_count = counts.at(rows.first + leading_row, columns.number);
      if (used) next_traced = read_trace(traces[step]);
      if (used && step >= STEPS_AHEAD) prefetch_trace(traces[step - STEPS_AHEAD]);
    };
    fetch(first_step);
    for (int step = first_step; step >= 0; step--) {
      exchange.handovers[step & 1][thread] = out;
      exchange.row_counts[step & 1][thread] = row_count;
      __syncthreads();
      if (thread - lane_number() > last_thread) continue;
      strip.begin_row(leads ? next_border : exchange.handovers[step & 1][thread + 1]);
      row_count = leads ? next_row_count : exchange.row_counts[step & 1][thread + 1];
      const Real row_opens = next_opens;
      const Traced traced = next_traced;
      if (step) fetch(step - 1);
      const int shift = max(traced.exponent + strip.exponent, LOWEST_SHIFT) << MANTISSA_BITS;
      int products[STRIP];
      unsigned likely = 0;
#pragma unroll
      for (int c = STRIP - 1; c >= 0; c--) {
        const Real entering = strip.take_diagonal(c), opens = row_opens * column_opens[c];
        const Real rest = entering + opens * strip.pass_gaps(c, entering, k);
        strip.cells[c] = traced.odds(c) * rest;
        products[c] = (traced.match(c) * rest).bits() + shift;
        if (products[c] >= k.threshold.bits()) likely |= 1 << c;
      }
      out = strip.end_row(strip.cells[0]);
      likely &= rows.holds(step - thread) ? real_columns : 0;

      while (const unsigned lanes = __ballot_sync(ALL_LANES, likely != 0)) {
        if (likely) {
          const int column = 31 - __clz(likely);
          int product = 0, column_rank = 0;
#pragma unroll
          for (int c = 0; c < STRIP; c++) {
            product = c == column ? products[c] : product;
            column_rank = c == column ? column_counts[c] : column_rank;
            column_counts[c] += c == column;
          }
          const unsigned weight = min(int((from_bits(product) + Real{0.5f}).value), CERTAIN);
          const unsigned partner = columns.first + first_column + column;
          output.waiting[output.count + count_below(lanes)] = {
              unsigned(rows.first + step - thread), partner << WEIGHT_BITS | weight,
              (unsigned short)row_count++, (unsigned short)column_rank};
          likely ^= 1 << column;
        }
        output.count += __popc(lanes);
      }
      if (output.count >= BATCH) output.flush();
      if (thread == 0 && step < height) {
        border[step] = out;
        counts.at(rows.first + step, columns.number) = row_count;
      }
    }
#pragma unroll
    for (int c = 0; c < STRIP; c++)
      if (columns.holds(first_column + c))
        counts.at(columns.first + first_column + c, rows.number) = column_counts[c];
    __syncthreads();
  }
};

__device__ inline void fill_border(Handover* border, int height, const Handover& value) {
  __syncthreads();
  for (int row = threadIdx.x; row <= height; row += THREADS) border[row] = value;
  __syncthreads();
}

// The scratch holds a border for each panel and one more, and as many of the last panels' traces as
// fit, one at least. The others are made again from their borders.
__device__ inline void do_pair(const Sequence& rows, const Sequence& columns, const Constants& k,
                               char* scratch, long long bytes, const Counts& counts,
                               Output& output) {
  __shared__ Exchange exchange;
  const int height = rows.length, panels = (columns.length + PANEL - 1) / PANEL;
  const long long border_size = height + 1, trace_size = height + THREADS;
  Handover *borders = (Handover*)scratch, *last_border = borders + panels * border_size;
  Trace* traces = (Trace*)(scratch + bytes);
  const long long room = (char*)traces - (char*)(last_border + border_size);
  const int kept = min(room / (trace_size * (long long)sizeof(Trace)), (long long)panels);
  const int dropped = panels - kept;
  traces -= kept * trace_size;
  fill_border(borders, height, edge(k));
  if (threadIdx.x == 0) borders[height].long_gap = 0;
  __syncthreads();
  for (int visit = 0; visit < 2 * panels; visit++) {
    const int number = min(visit, 2 * panels - 1 - visit);
    const bool returning = visit >= panels;
    const Panel panel(rows, columns, k, exchange, number);
    Trace* trace = traces + max(number - dropped, 0) * trace_size;
    if (!returning || number < dropped)
      panel.forward(borders + number * border_size, borders + (number + 1) * border_size,
                    returning || number >= dropped ? trace : nullptr);
    if (visit == panels) {  // start from the total's inverse, so that products are weights
      const Handover total = last_border[height];
      const int inverse = Real{__fdiv_rn(k.dividend.value, from_bits(total.long_gap).value)}.bits();
      const int growth = (inverse >> MANTISSA_BITS) - (UNIT >> MANTISSA_BITS);
      fill_border(last_border, height,
                  {0, NEGLIGIBLE, inverse - (growth << MANTISSA_BITS), growth - total.exponent});
    }
    if (returning) panel.backward(last_border, trace, counts, output);
  }
}

// Block b starts with pair b and then takes any later ones, so its scratch must suit all of those.
// totals, zeroed: the matches, and the pairs taken after the first ones.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    posteriors(const int4* vectors, const int4* duals, const float* gap_open,
               const long long* __restrict__ facing, const long long* __restrict__ offsets,
               int sequences, const int2* __restrict__ pairs,
               int pair_count, float extend, float long_gap, float turn, float dividend,
               float threshold, char* scratch, const long long* __restrict__ scratch_offsets,
               int* count_table, Match* matches, long long capacity, unsigned long long* totals) {
  __shared__ Match waiting[THREADS / WARP][BATCH + WARP * STRIP];
  __shared__ int next_pair;
  const Constants k = {{extend}, {long_gap}, {turn}, {dividend}, {threshold}};
  Output output = {waiting[threadIdx.x / WARP], matches, totals, (unsigned long long)capacity, 0};
  auto sequence = [&](const int4* of_sites, int number, int other) {
    const long long site = facing[number * sequences + other];
    const int first = offsets[number], length = int(offsets[number + 1]) - first;
    return Sequence{of_sites + 2 * site, gap_open + site, number, first, length};
  };
  const long long start = scratch_offsets[blockIdx.x], stop = scratch_offsets[blockIdx.x + 1];
  for (int pair = blockIdx.x; pair < pair_count; pair = next_pair) {
    const int x = pairs[pair].x, y = pairs[pair].y;
    do_pair(sequence(vectors, x, y), sequence(duals, y, x), k, scratch + start, stop - start,
            {count_table, sequences}, output);
    if (threadIdx.x == 0) next_pair = gridDim.x + atomicAdd(totals + 1, 1ull);
    __syncthreads();
  }
  output.flush();
}
