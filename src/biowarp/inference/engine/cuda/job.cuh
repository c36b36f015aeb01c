// What a launch is given. Records are laid out as layout.py says.

#if REAL_BYTES == 8
using Real = double;
#else
using Real = float;
#endif
using Long = long long;

constexpr int WARP = 32, WARPS = THREADS / WARP;
constexpr unsigned ALL_LANES = 0xffffffff;

// A range of cases that pass through one arena, a set of lanes at a time. Any number of blocks can
// share a job. The fields are those of machine.py, each of 64 bits.
struct Job {
    const Long* steps;
    const int* offsets;
    const Long* leaves;
    const Long* sources;
    const Long* pins;
    const Long* outputs;
    const Long* columns;
    const int* scopes;
    const int* counts;
    const Long* state_starts;
    const int* states;
    const int4* tasks;
    Real* common;
    Real* own;
    int* common_scales;
    int* own_scales;
    unsigned* counters;  // tickets taken, and a cache line further on, tasks done
    Long step_count, leaf_count, scope_width, task_count;
    Long first_case, last_case, lanes, batched;
};

// The inputs and the outcome, by case.
struct Cases {
    const double* values;
    const int* states;
    const double* likelihoods;
    double* log2_totals;
    double* probabilities;
    int* choices;
    bool* lost;
    Long variables, likelihood_width, result_width;
};

struct Range {
    int top, largest_shift;
    Real floor, replacement;
};

// Pointers read from memory would otherwise be taken for generic ones, which load more slowly.
template <typename T>
__device__ __forceinline__ T* global(T* pointer) {
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

__device__ __forceinline__ double power_of_two(int exponent) {
    return __hiloint2double((exponent + 1023) << 20, 0);
}

__device__ __forceinline__ int* scale_of(const Job& job, Long tensor, bool is_batched, int lane) {
    return global(is_batched ? job.own_scales + 2 * (tensor * job.lanes + lane)
                             : job.common_scales + 2 * tensor);
}

// A tensor's first entry in one lane. Its others follow at `stride_of`.
__device__ __forceinline__ Real* entries_of(const Job& job, Long place, bool is_batched, int lane) {
    return global(is_batched ? job.own + place * job.lanes + lane : job.common + place);
}

__device__ __forceinline__ int stride_of(const Job& job, bool is_batched) {
    return is_batched ? int(job.lanes) : 1;
}
