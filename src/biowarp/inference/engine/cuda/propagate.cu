// A whole propagation in one launch. Blocks draw a job's tasks in order, and each task waits for the
// waves before it. A task is only ever waited for once a running block has drawn it, so the blocks
// need not all be resident.

#include "job.cuh"
#include "products.cuh"
#include "chores.cuh"

constexpr int TAKEN = 0, DONE = 32;

__device__ __forceinline__ unsigned load_acquiring(const unsigned* counter) {
    unsigned value;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
    return value;
}

__device__ __forceinline__ void add_releasing(unsigned* counter, unsigned amount) {
    asm volatile("red.release.gpu.global.add.u32 [%0], %1;" ::"l"(counter), "r"(amount) : "memory");
}

// What a block is working on.
struct Turn {
    Long step[STEP_FIELDS];
    int task[TASK_FIELDS];
    Long first_case;
    int peaks[WARP];
    unsigned unreported;  // tasks done
    unsigned seen_done;   // whose results this block is sure to see
};

// For the first warp: hand in the peaks of the task just done, and wait until the next can start.
// Acquiring empties the L1 cache, so a block acquires and releases only between waves.
__device__ void draw_task(const Job& job, Turn& turn) {
    const int lane = threadIdx.x;
    unsigned ticket = lane == 0 ? atomicAdd(global(job.counters) + TAKEN, 1) : 0;
    if (turn.task[STEP] >= 0) {
        int peak = turn.peaks[lane];
        for (int distance = job.lanes > 1 ? 0 : WARP / 2; distance; distance /= 2) {
            peak = max(peak, __shfl_xor_sync(ALL_LANES, peak, distance));
        }
        if (lane < job.lanes) {
            atomicMax(scale_of(job, turn.step[TENSORS + OUT], job.batched, lane) + PEAK, peak);
        }
    }
    turn.peaks[lane] = 0;
    ticket = __shfl_sync(ALL_LANES, ticket, 0);
    const unsigned round = ticket / unsigned(job.task_count), start = round * job.task_count;
    const Long first_case = job.first_case + round * job.lanes;
    const int4 task = __ldg(job.tasks + (ticket - start));
    const bool is_over = first_case >= job.last_case;
    const bool must_wait = start + task.w > turn.seen_done;
    __syncwarp();
    if (lane == 0 && turn.unreported && (must_wait || is_over)) {
        add_releasing(job.counters + DONE, turn.unreported);
        turn.unreported = 0;
    }
    if (task.x >= 0 && lane < STEP_FIELDS) turn.step[lane] = __ldg(job.steps + Long(task.x) * STEP_FIELDS + lane);
    if (lane == 0) {
        if (must_wait && !is_over) {
            while (*static_cast<volatile unsigned*>(global(job.counters) + DONE) < start + task.w) __nanosleep(40);
            turn.seen_done = load_acquiring(job.counters + DONE);
        }
        turn.task[STEP] = task.x, turn.task[FIRST_UNIT] = task.y, turn.task[LAST_UNIT] = task.z;
        turn.first_case = first_case;
        turn.unreported++;
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_MULTIPROCESSOR)
propagate(const Job* jobs, const int* job_of_block, const Cases* all_cases, int top,
          int largest_shift, double floor, double replacement) {
    __shared__ Job job;
    __shared__ Turn turn;
    const Range range = {top, largest_shift, Real(floor), Real(replacement)};
    if (threadIdx.x == 0) {
        job = jobs[job_of_block[blockIdx.x]];
        turn.task[STEP] = RESET, turn.unreported = turn.seen_done = 0;
    }
    while (true) {
        __syncthreads();
        if (threadIdx.x < WARP) draw_task(job, turn);
        __syncthreads();
        if (turn.first_case >= job.last_case) return;
        const int kind = turn.task[STEP], first = turn.task[FIRST_UNIT], last = turn.task[LAST_UNIT];
        if (kind >= 0) {
            const int lane = job.lanes > 1 ? threadIdx.x % WARP : 0;
            bool* lost = all_cases->lost + min(turn.first_case + lane, job.last_case - 1);
            if (turn.step[OPERATION] == MAXIMISED) {
                multiply<true>(job, turn.step, first, last, range, turn.peaks, lost);
            } else {
                multiply<false>(job, turn.step, first, last, range, turn.peaks, lost);
            }
        } else if (kind == RESET) {
            reset(job, range, first, last);
        } else if (kind == FILL) {
            fill(job, *all_cases, range, turn.first_case, first, last);
        } else if (kind == COLLECT) {
            collect(job, *all_cases, turn.first_case, first, last);
        } else {
            trace(job, *all_cases, turn.first_case);
        }
    }
}
