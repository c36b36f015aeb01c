// The twin of cpu_kernels.py, which explains the method: a block for each sequence, and a thread
// for each stripe of its profile. Every float is rounded as it is there.

constexpr unsigned ALL = (1u << LANES) - 1;
constexpr float LARGE = 1 << RESCALE_BITS, SHRINK = 1 / LARGE;
constexpr float FLANK = 1.0f / ONE_IN_FLANK;
constexpr double JUMP = 1.0 / ONE_IN_JUMP, LEAST_PROBABILITY = 1.0 / MOST_CANDIDATES;
constexpr int AHEAD = 4;  // columns whose loads are in flight together

using Chain = unsigned long long;  // gain << 32 | candidate

struct Job {
    long long start;    // of its letters, places and sureness
    long long model;    // in floats
    long long scratch;  // in bytes
    int length, depth;
};

// The sizes are those of _scratch_bytes in cuda.py.
struct Scratch {
    Chain* chains;            // the best, then a Fenwick tree over the columns
    float* state;             // for each column, what leaves it and what inserts behind it
    unsigned short* forward;  // upper halves of floats, mirrored
    int* rescales;
    int* candidates;

    __device__ Scratch(char* base, int length, int width) {
        chains = (Chain*)base;
        state = (float*)(chains + width + LANES);
        forward = (unsigned short*)(state + 2 * width);
        rescales = (int*)(forward + (long long)length * width);
        candidates = rescales + length;
    }
};

// The likely matches of one residue, in no order.
struct Found {
    int count;
    int places[MOST_CANDIDATES];  // in the striped order
    float weights[MOST_CANDIDATES];
};

struct Likelihood {
    float value;
    int rescales;
};

__device__ float add_product(float start, float first, float second) {
    return __fadd_rn(start, __fmul_rn(first, second));
}

__device__ float shifted(float value, int distance) {
    float below = __shfl_up_sync(ALL, value, distance);
    return threadIdx.x >= distance ? below : 0;
}

__device__ float total(float value) {
    for (int half = LANES / 2; half; half /= 2)
        value = __fadd_rn(value, __shfl_xor_sync(ALL, value, half));
    return value;
}

__device__ Chain best_chain(const volatile Chain* chains, int column, Chain best) {
    for (; column; column &= column - 1) {
        Chain chain = chains[column];
        best = chain > best ? chain : best;
    }
    return best;
}

// Adds a row's candidates, a thread for each, numbered from `first` in the CPU's order.
__device__ int extend_chains(Scratch& scratch, Found& found, int first, int row, int step,
                             int depth, double scale) {
    __syncwarp(ALL);
    const int count = min(found.count, MOST_CANDIDATES), width = depth * LANES;
    int column = width;
    Chain chain = 0;
    if (threadIdx.x < count) {
        const int place = found.places[threadIdx.x];
        int number = first;
        for (int other = 0; other < count; other++) number += found.places[other] < place;
        column = place % LANES * depth + place / LANES;
        const int sureness = fmin(found.weights[threadIdx.x] * scale, 1.0) * SURE;
        const Chain best = best_chain(scratch.chains, column, (Chain)(INSERTION_COST * step) << 32);
        int* candidate = scratch.candidates + (long long)number * CANDIDATE_FIELDS;
        candidate[ROW] = row;
        candidate[COLUMN] = column;
        candidate[SURENESS] = sureness;
        candidate[NEXT] = (int)best;
        const Chain gain = (best >> 32) - INSERTION_COST * step + sureness;
        atomicMax(scratch.chains, gain << 32 | number);
        chain = (gain + INSERTION_COST * (step + 1)) << 32 | number;
    }
    __syncwarp(ALL);
    for (column++; column <= width; column += column & -column)
        atomicMax(scratch.chains + column, chain);
    if (threadIdx.x == 0) found.count = 0;
    __syncwarp(ALL);
    return count;
}

template <bool BACKWARD>
__device__ Likelihood sweep(const unsigned char* letters, int length,
                            const float* __restrict__ half, int depth, Scratch& scratch,
                            Found& found, Likelihood whole) {
    const int lane = threadIdx.x, width = depth * LANES;
    const float* moves = half + lane;
    const float* carries = moves + width * MOVES;
    const float jump = JUMP / ((long long)width * length);
    float* state = scratch.state + lane;
    for (int at = 0; at < 2 * width; at += LANES) state[at] = 0;
    float begin = 1, matched = 0, ended = max(length - width, 0), carry = 0;
    int rescaled = 0, candidates = 1;
    for (int step = 0; step < length; step++) {
        const int row = BACKWARD ? length - 1 - step : step;
        const float* odds = carries + CARRIES * LANES + letters[row] * width;
        unsigned short* forward = scratch.forward + (long long)row * width;
        double scale = 1;
        float least = 0;
        if (BACKWARD) {
            const int bits = RESCALE_BITS * (scratch.rescales[row] + rescaled - whole.rescales);
            scale = ldexp(1.0, bits) / whole.value;
            least = fmin(LEAST_PROBABILITY / scale, 1e38);
        } else if (lane == 0) {
            scratch.rescales[row] = rescaled;
        }
        const float jumps = __fmul_rn(matched, jump);
        const float last_reach = carries[(REACH - MOVES) * LANES];
        float diagonal = shifted(add_product(state[2 * (width - LANES)], last_reach, carry), 1);
        float skipping = 0, sums = 0, ends = 0;
        for (int first = 0; first < width; first += AHEAD * LANES) {
            float move[AHEAD][MOVES], odd[AHEAD], left[AHEAD], inserted[AHEAD], before[AHEAD];
#pragma unroll
            for (int i = 0; i < AHEAD; i++) {
                const int at = min(first + i * LANES, width - LANES);
#pragma unroll
                for (int kind = 0; kind < MOVES; kind++)
                    move[i][kind] = moves[at * MOVES + kind * LANES];
                odd[i] = odds[at];
                left[i] = state[2 * at];
                inserted[i] = state[2 * at + LANES];
                if (BACKWARD) before[i] = __uint_as_float((unsigned)forward[at + lane] << 16);
            }
#pragma unroll
            for (int i = 0; i < AHEAD; i++) {
                const int at = first + i * LANES;
                if (at >= width) break;
                const float arriving = add_product(jumps, move[i][FIRST], begin);
                const float entering = __fadd_rn(diagonal, arriving);
                diagonal = add_product(left[i], move[i][REACH], carry);
                const float match = __fmul_rn(entering, odd[i]);
                const float leaving = add_product(inserted[i], move[i][STAY], match);
                state[2 * at] = add_product(leaving, move[i][RESUME], skipping);
                const float opened = __fmul_rn(move[i][OPEN], match);
                state[2 * at + LANES] = add_product(opened, move[i][EXTEND], inserted[i]);
                const float skipped = __fmul_rn(move[i][SKIP], match);
                skipping = add_product(skipped, move[i][SKIP_MORE], skipping);
                sums = __fadd_rn(sums, match);
                if (!BACKWARD) {
                    ends = add_product(ends, move[i][LAST], match);
                    forward[width - 1 - at - lane] = __float_as_uint(match) >> 16;
                } else if (const float both = __fmul_rn(entering, before[i]); both > least) {
                    if (const int slot = atomicAdd(&found.count, 1); slot < MOST_CANDIDATES) {
                        found.places[slot] = at + lane;
                        found.weights[slot] = both;
                    }
                }
            }
        }
        if (BACKWARD)
            candidates += extend_chains(scratch, found, candidates, row, step, depth, scale);
        for (int level = 0; level < CARRIES; level++)
            skipping = add_product(skipping, carries[level * LANES], shifted(skipping, 1 << level));
        carry = shifted(skipping, 1);
        matched = __fadd_rn(matched, total(sums));
        if (!BACKWARD) ended = add_product(ended, total(ends), step < length - 1 ? FLANK : 1);
        if (step == 0) begin = FLANK;
        if (matched > LARGE) {
            rescaled++;
            matched = __fmul_rn(matched, SHRINK);
            ended = __fmul_rn(ended, SHRINK);
            begin = rescaled < 4 ? __fmul_rn(begin, SHRINK) : 0;
            carry = __fmul_rn(carry, SHRINK);
#pragma unroll 8
            for (int at = 0; at < 2 * width; at += LANES) state[at] = __fmul_rn(state[at], SHRINK);
        }
    }
    __syncwarp(ALL);
    return {ended, rescaled};
}

extern "C" __global__ void __launch_bounds__(LANES)
place(const Job* jobs, const unsigned char* letters, const float* models, int letter_count,
      char* memory, int* places, unsigned char* sureness) {
    __shared__ Found found;
    const Job job = jobs[blockIdx.x];
    const int width = job.depth * LANES;
    Scratch scratch(memory + job.scratch, job.length, width);
    letters += job.start, places += job.start, sureness += job.start;
    for (int column = threadIdx.x; column <= width; column += LANES) scratch.chains[column] = 0;
    for (int row = threadIdx.x; row < job.length; row += LANES)
        places[row] = UNPLACED, sureness[row] = 0;
    if (threadIdx.x == 0) found.count = 0;

    const float* model = models + job.model;
    const float* mirrored = model + (MOVES + letter_count) * width + CARRIES * LANES;
    Likelihood whole = sweep<false>(letters, job.length, model, job.depth, scratch, found, {});
    sweep<true>(letters, job.length, mirrored, job.depth, scratch, found, whole);

    if (threadIdx.x) return;
    for (int link = (int)*(volatile Chain*)scratch.chains; link;) {
        const int* candidate = scratch.candidates + (long long)link * CANDIDATE_FIELDS;
        places[candidate[ROW]] = width - 1 - candidate[COLUMN];
        sureness[candidate[ROW]] = candidate[SURENESS];
        link = candidate[NEXT];
    }
}
