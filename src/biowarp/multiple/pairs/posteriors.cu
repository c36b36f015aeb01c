// Forward and backward sums, one pair to a warp. arithmetic.py explains them, and every operation
// on floats mirrors one in posterior_kernels.py.
#include "warps.cuh"

constexpr int PANEL = WARP * STRIP;
constexpr int WARPS = THREADS / WARP;
constexpr int EVEN_ODDS = BIAS << (MANTISSA_BITS - SCORE_SHIFT);
constexpr int LOWEST_SHIFT = -255;
constexpr int WAITING = 2 * PANEL;  // matches that a warp gathers before it claims room for them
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
  Real opens;  // 0 outside the sequence
};

struct Sequence {
  const int4* vectors;
  const float* gap_open;
  int number, first, length;

  __device__ Site operator[](int place) const {
    if (place < 0 || place >= length) return {};
    const int residue = first + place;
    return {__ldg(vectors + 2 * residue), __ldg(vectors + 2 * residue + 1),
            {__ldg(gap_open + residue)}};
  }
};

// What a strip hands to the next for one row: three floats' bits, and their exponent.
struct alignas(16) Handover {
  int cell, short_gap, long_gap, exponent;
};

// What one step of the forward pass leaves for the backward pass.
struct Trace {
  float4 matches[2][WARP];
  int exponents[WARP];
};

struct Traced {
  Real matches[STRIP];
  int exponent;
};

__device__ inline void write_trace(Trace& trace, const Traced& traced) {
  const Real* m = traced.matches;
  trace.matches[0][lane_number()] = {m[0].value, m[1].value, m[2].value, m[3].value};
  trace.matches[1][lane_number()] = {m[4].value, m[5].value, m[6].value, m[7].value};
  trace.exponents[lane_number()] = traced.exponent;
}

__device__ inline Traced read_trace(const Trace& trace) {
  const float4 a = trace.matches[0][lane_number()], b = trace.matches[1][lane_number()];
  return {{{a.x}, {a.y}, {a.z}, {a.w}, {b.x}, {b.y}, {b.z}, {b.w}}, trace.exponents[lane_number()]};
}

__device__ inline int add_dot(int4 a, int4 b, int sum) {
  return __dp4a(a.w, b.w, __dp4a(a.z, b.z, __dp4a(a.y, b.y, __dp4a(a.x, b.x, sum))));
}

__device__ inline Real odds_of(const Site& row, const Site& column) {
  const int score = add_dot(row.high, column.high, add_dot(row.low, column.low, EVEN_ODDS));
  const int highest = min(row.opens.bits(), EVEN_ODDS + HIGHEST_SCORE);  // 0 outside the sequence
  return from_bits(min(max(score, EVEN_ODDS + LOWEST_SCORE), highest) << SCORE_SHIFT);
}

__device__ inline Handover from_lane(const Handover& out, int lane) {
  return {__shfl_sync(ALL_LANES, out.cell, lane), __shfl_sync(ALL_LANES, out.short_gap, lane),
          __shfl_sync(ALL_LANES, out.long_gap, lane), __shfl_sync(ALL_LANES, out.exponent, lane)};
}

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
    scale = from_bits((exponent - in.exponent + BIAS) * (1 << MANTISSA_BITS));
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

struct Panel {
  const Sequence &rows, &columns;
  int first_column, last_lane;
  Site sites[STRIP];

  __device__ Panel(const Sequence& rows, const Sequence& columns, int panel)
      : rows(rows), columns(columns), first_column(panel * PANEL + lane_number() * STRIP),
        last_lane(min((columns.length - panel * PANEL - 1) / STRIP, WARP - 1)) {
#pragma unroll
    for (int c = 0; c < STRIP; c++) sites[c] = columns[first_column + c];
  }

  // Loads are made a step ahead, here and in `backward`. `traces` may be null.
  __device__ void forward(const Constants& k, const Handover* left, Handover* right,
                          Trace* traces) const {
    const int lane = lane_number(), height = rows.length;
    Handover out = {(k.long_gap * from_bits(UNIT)).bits(), NEGLIGIBLE, UNIT, 0};
    Strip strip(from_bits(out.cell), 0);
    Handover next_border = left[0];
    Site next_row = rows[-lane];
    for (int step = 0; step <= height + last_lane; step++) {
      const Handover in = from_lane(out, max(lane - 1, 0));
      strip.begin_row(lane == 0 ? next_border : in);
      const Site row = next_row;
      next_border = left[min(step + 1, height)];
      next_row = rows[step + 1 - lane];
      Traced traced;
      traced.exponent = strip.exponent;
#pragma unroll
      for (int c = 0; c < STRIP; c++) {
        const Real match = odds_of(row, sites[c]) * strip.take_diagonal(c);
        strip.cells[c] = match + strip.pass_gaps(c, match * (row.opens * sites[c].opens), k);
        traced.matches[c] = match;
      }
      out = strip.end_row(strip.cells[STRIP - 1]);
      if (traces && lane <= last_lane) write_trace(traces[step], traced);
      if (lane == last_lane && step >= lane) right[step - lane] = out;
    }
    __syncwarp();
  }

  __device__ void backward(const Constants& k, Handover* border, const Trace* traces,
                           const Counts& counts, Output& output) const {
    const int lane = lane_number(), height = rows.length;
    const bool used = lane <= last_lane, leads = lane >= last_lane;
    const bool follows_a_panel = lane == last_lane && first_column + STRIP < columns.length;
    Handover out = border[height], next_border;
    Strip strip({0}, out.exponent);
    Site next_row;
    Traced next_traced = {};
    int row_count = 0, next_row_count = 0, column_counts[STRIP] = {};
    auto fetch = [&](int step) {
      const int leading_row = max(step - last_lane, 0);
      next_row = rows[step - lane];
      if (leads) next_border = border[leading_row];
      if (follows_a_panel) next_row_count = counts.at(rows.first + leading_row, columns.number);
      if (used) next_traced = read_trace(traces[max(step, 0)]);
    };
    fetch(height + last_lane - 1);
    for (int step = height + last_lane - 1; step >= 0; step--) {
      const Handover in = from_lane(out, min(lane + 1, WARP - 1));
      strip.begin_row(leads ? next_border : in);
      row_count = __shfl_down_sync(ALL_LANES, row_count, 1);
      if (leads) row_count = next_row_count;
      const Site row = next_row;
      const Traced traced = next_traced;
      if (step) fetch(step - 1);
      const int shift = max(traced.exponent + strip.exponent, LOWEST_SHIFT) * (1 << MANTISSA_BITS);
      int products[STRIP];
      unsigned likely = 0;
#pragma unroll
      for (int c = STRIP - 1; c >= 0; c--) {
        const Real entering = strip.take_diagonal(c);
        const Real rest = entering + (row.opens * sites[c].opens) * strip.pass_gaps(c, entering, k);
        strip.cells[c] = odds_of(row, sites[c]) * rest;
        products[c] = (traced.matches[c] * rest).bits() + shift;
        if (products[c] >= k.threshold.bits()) likely |= 1 << c;
      }
      out = strip.end_row(strip.cells[0]);
      likely &= row.opens.bits() ? (1 << min(max(columns.length - first_column, 0), STRIP)) - 1 : 0;

      while (const unsigned lanes = __ballot_sync(ALL_LANES, likely != 0)) {
        if (likely) {
          const int column = 31 - __clz(likely);
          int product = 0, column_rank = 0;
#pragma unroll
          for (int c = 0; c < STRIP; c++)
            if (c == column) product = products[c], column_rank = column_counts[c]++;
          const unsigned weight = min(int((from_bits(product) + Real{0.5f}).value), CERTAIN);
          const unsigned partner = columns.first + first_column + column;
          output.waiting[output.count + count_below(lanes)] = {
              unsigned(rows.first + step - lane), partner << WEIGHT_BITS | weight,
              (unsigned short)row_count++, (unsigned short)column_rank};
          likely ^= 1 << column;
        }
        output.count += __popc(lanes);
      }
      if (output.count > WAITING - PANEL) output.flush();
      if (lane == 0 && step < height) {
        border[step] = out;
        counts.at(rows.first + step, columns.number) = row_count;
      }
    }
#pragma unroll
    for (int c = 0; c < STRIP; c++)
      if (first_column + c < columns.length)
        counts.at(columns.first + first_column + c, rows.number) = column_counts[c];
    __syncwarp();
  }
};

__device__ inline void fill_border(Handover* border, int height, const Handover& value) {
  __syncwarp();
  for (int row = lane_number(); row <= height; row += WARP) border[row] = value;
  __syncwarp();
}

// The scratch holds a border for each panel and one more, and as many of the last panels' traces as
// fit, one at least. The others are made again from their borders.
__device__ inline void do_pair(const Sequence& rows, const Sequence& columns, const Constants& k,
                               char* scratch, long long bytes, const Counts& counts,
                               Output& output) {
  const int height = rows.length, panels = (columns.length + PANEL - 1) / PANEL;
  const long long border_size = height + 1, trace_size = height + WARP;
  Handover *borders = (Handover*)scratch, *last_border = borders + panels * border_size;
  Trace* traces = (Trace*)(scratch + bytes);
  const long long room = (char*)traces - (char*)(last_border + border_size);
  const int kept = min(room / (trace_size * (long long)sizeof(Trace)), (long long)panels);
  const int dropped = panels - kept;
  traces -= kept * trace_size;
  fill_border(borders, height, {(k.long_gap * from_bits(UNIT)).bits(), NEGLIGIBLE, UNIT, 0});
  if (lane_number() == 0) borders[height].long_gap = 0;
  __syncwarp();
  for (int visit = 0; visit < 2 * panels; visit++) {
    const int number = min(visit, 2 * panels - 1 - visit);
    const bool returning = visit >= panels;
    const Panel panel(rows, columns, number);
    Trace* trace = traces + max(number - dropped, 0) * trace_size;
    if (!returning || number < dropped)
      panel.forward(k, borders + number * border_size, borders + (number + 1) * border_size,
                    returning || number >= dropped ? trace : nullptr);
    if (visit == panels) {  // start from the total's inverse, so that products are weights
      const Handover total = last_border[height];
      const int inverse = __float_as_int(__fdiv_rn(k.dividend.value, __int_as_float(total.long_gap)));
      const int growth = (inverse >> MANTISSA_BITS) - (UNIT >> MANTISSA_BITS);
      fill_border(last_border, height,
                  {0, NEGLIGIBLE, inverse - growth * (1 << MANTISSA_BITS), growth - total.exponent});
    }
    if (returning) panel.backward(k, last_border, trace, counts, output);
  }
}

// Warp w starts with pair w and then takes any later ones, so its scratch must suit all of those.
// totals, zeroed: the matches, and the pairs taken after the first ones.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    posteriors(const int4* vectors, const int4* duals, const float* gap_open,
               const long long* __restrict__ offsets, int sequences, const int2* __restrict__ pairs,
               int pair_count, float extend, float long_gap, float turn, float dividend,
               float threshold, char* scratch, const long long* __restrict__ scratch_offsets,
               int warps, int* count_table, Match* matches, long long capacity,
               unsigned long long* totals) {
  __shared__ Match waiting[WARPS][WAITING];
  const int warp = blockIdx.x * WARPS + threadIdx.x / WARP;
  if (warp >= warps) return;
  const Constants k = {{extend}, {long_gap}, {turn}, {dividend}, {threshold}};
  Output output = {waiting[threadIdx.x / WARP], matches, totals, (unsigned long long)capacity, 0};
  auto sequence = [&](const int4* of_sites, int number) {
    const int first = offsets[number];
    return Sequence{of_sites, gap_open, number, first, int(offsets[number + 1]) - first};
  };
  for (int pair = warp; pair < pair_count;) {
    do_pair(sequence(vectors, pairs[pair].x), sequence(duals, pairs[pair].y), k,
            scratch + scratch_offsets[warp], scratch_offsets[warp + 1] - scratch_offsets[warp],
            {count_table, sequences}, output);
    if (lane_number() == 0) pair = warps + atomicAdd(totals + 1, 1ull);
    pair = __shfl_sync(ALL_LANES, pair, 0);
  }
  output.flush();
}
