// One step: a matrix product whose sums, scaling and search for the peak are fused. A warp's lanes
// hold one entry of 32 cases, or else 32 neighbouring entries of one. Each keeps a tile of outputs.

// One of a step's lists of offsets.
struct List {
    const int* offsets;
    int length;

    __device__ List(const Job& job, const Long* step, int kind)
        : offsets(global(job.offsets) + step[LIST_STARTS + kind]), length(step[LIST_LENGTHS + kind]) {}

    __device__ int operator()(int operand, int index) const {
        return __ldg(offsets + operand * length + index);
    }
};

// Also finds this thread's largest output, and whether one fell below the floor.
template <int HEIGHT, int WIDTH, bool MAXIMISE>
__device__ __forceinline__ void multiply_tiles(
    const Job& job, const Long* step, unsigned first_unit, unsigned last_unit, const Range& range,
    Real scale, Real& peak_found, bool& lost_found) {
    const bool in_lanes = job.lanes > 1;
    const int lane = in_lanes ? threadIdx.x % WARP : 0;
    const Real* left = entries_of(job, step[PLACES + LEFT], step[BATCHED + LEFT], lane);
    const Real* right = entries_of(job, step[PLACES + RIGHT], step[BATCHED + RIGHT], lane);
    Real* out = entries_of(job, step[PLACES + OUT], step[BATCHED + OUT], lane);
    const unsigned left_stride = stride_of(job, step[BATCHED + LEFT]);
    const unsigned right_stride = stride_of(job, step[BATCHED + RIGHT]);
    const unsigned out_stride = job.lanes;
    const List terms(job, step, INNER_TERMS), outer_terms(job, step, OUTER_TERMS);
    Real peak = 0;
    bool lost = false;

    // The warps of a block take neighbouring tiles, which share their operands in the L1 cache.
    for (unsigned unit = first_unit + threadIdx.x / WARP; unit < last_unit; unit += WARPS) {
        const List rows(job, step, ROWS), columns(job, step, COLUMNS);
        const List inners(job, step, INNER), outers(job, step, OUTER);
        const unsigned column_tiles = WIDTH < TILE_COLUMNS ? 1 : (columns.length + WIDTH - 1) / WIDTH;
        const unsigned row_tiles = rows.length / HEIGHT;
        const unsigned runs = in_lanes ? inners.length : inners.length / WARP;
        const int column = unit % column_tiles * WIDTH;
        unsigned rest = unit / column_tiles;
        const int row = rest % row_tiles * HEIGHT;
        rest /= row_tiles;
        const int inner = in_lanes ? rest % runs : rest % runs * WARP + threadIdx.x % WARP;
        const int outer = rest / runs;

        unsigned left_at[HEIGHT], right_at[WIDTH];
#pragma unroll
        for (int i = 0; i < HEIGHT; i++) {
            left_at[i] = (outers(LEFT, outer) + inners(LEFT, inner) + rows(LEFT, row + i)) * left_stride;
        }
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            const int own = columns(RIGHT, min(column + j, columns.length - 1));
            right_at[j] = (outers(RIGHT, outer) + inners(RIGHT, inner) + own) * right_stride;
        }

        Real sums[HEIGHT][WIDTH] = {};
        for (int high = 0; high < outer_terms.length; high++) {
            const Real* left_block = left + outer_terms(LEFT, high) * left_stride;
            const Real* right_block = right + outer_terms(RIGHT, high) * right_stride;
#pragma unroll(HEIGHT == 1 ? 4 : 2)
            for (int term = 0; term < terms.length; term++) {
                const unsigned left_term = terms(LEFT, term) * left_stride;
                const unsigned right_term = terms(RIGHT, term) * right_stride;
                Real ones[HEIGHT], others[WIDTH];
#pragma unroll
                for (int i = 0; i < HEIGHT; i++) ones[i] = left_block[left_at[i] + left_term];
#pragma unroll
                for (int j = 0; j < WIDTH; j++) others[j] = right_block[right_at[j] + right_term];
#pragma unroll
                for (int i = 0; i < HEIGHT; i++) {
#pragma unroll
                    for (int j = 0; j < WIDTH; j++) {
                        const Real product = ones[i] * others[j];
                        sums[i][j] = MAXIMISE ? max(sums[i][j], product) : sums[i][j] + product;
                    }
                }
            }
        }

        const unsigned corner = outers(OUT, outer) + inners(OUT, inner);
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            if (column + j >= columns.length) break;
#pragma unroll
            for (int i = 0; i < HEIGHT; i++) {
                Real value = sums[i][j] * scale;
                if (value < range.floor && sums[i][j] > 0) value = range.replacement, lost = true;
                peak = value > peak ? value : peak;
                out[(corner + rows(OUT, row + i) + columns(OUT, column + j)) * out_stride] = value;
            }
        }
    }
    peak_found = peak, lost_found = lost;
}

// `peaks` is the block's, by lane, as PEAK has them. `lost` is the flag of this thread's case.
template <bool MAXIMISE>
__device__ void multiply(const Job& job, const Long* step, unsigned first_unit, unsigned last_unit,
                         const Range& range, int* peaks, bool* lost) {
    if (first_unit + threadIdx.x / WARP >= last_unit) return;
    const int lane = job.lanes > 1 ? threadIdx.x % WARP : 0;
    const int* left = scale_of(job, step[TENSORS + LEFT], step[BATCHED + LEFT], lane);
    const int* right = scale_of(job, step[TENSORS + RIGHT], step[BATCHED + RIGHT], lane);
    const int room = range.top + 2 * PEAK_BIAS - int(step[TERM_BITS]);
    const int shift = min(room - left[PEAK] - right[PEAK], range.largest_shift);
    if (first_unit == 0 && threadIdx.x < job.lanes) {
        int* own = scale_of(job, step[TENSORS + OUT], step[BATCHED + OUT], lane);
        own[EXPONENT] = left[EXPONENT] + right[EXPONENT] - shift;
    }

    Real peak;
    bool is_lost;
#define TILES(HEIGHT, WIDTH)                                                      \
    multiply_tiles<HEIGHT, WIDTH, MAXIMISE>(job, step, first_unit, last_unit, range, \
                                            Real(power_of_two(shift)), peak, is_lost)
    // There are never more columns than rows.
    if (step[LIST_LENGTHS + ROWS] == 1) TILES(1, 1);
    else if (step[LIST_LENGTHS + COLUMNS] == 1) TILES(TILE_ROWS, 1);
    else if (step[LIST_LENGTHS + COLUMNS] == 2) TILES(TILE_ROWS, 2);
    else TILES(TILE_ROWS, TILE_COLUMNS);
#undef TILES

    if (is_lost) *lost = true;
    atomicMax(peaks + threadIdx.x % WARP, __double2hiint(double(peak)) >> 20);
}
