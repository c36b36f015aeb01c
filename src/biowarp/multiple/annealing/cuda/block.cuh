// What the threads of a block do together. All must call these, with the same arguments.

using Long = long long;
constexpr int WARP = 32;
constexpr unsigned ALL = 0xffffffffu;

#define STEP __device__ __forceinline__
#define EACH(index, count) for (int index = threadIdx.x; index < (count); index += blockDim.x)

STEP int lane() { return threadIdx.x % WARP; }
STEP int warp() { return threadIdx.x / WARP; }
STEP int warps() { return blockDim.x / WARP; }
STEP int lanes_before(unsigned lanes) { return __popc(lanes & ((1u << lane()) - 1)); }

struct Sum {
  template <class T>
  STEP T operator()(T a, T b) const { return a + b; }
};
struct Largest {
  template <class T>
  STEP T operator()(T a, T b) const { return a > b ? a : b; }
};
struct Least {
  template <class T>
  STEP T operator()(T a, T b) const { return a < b ? a : b; }
};

template <class T, class Combine>
STEP T over_lanes(T value, Combine combine, int lanes = WARP) {
  for (int step = lanes / 2; step; step /= 2)
    value = combine(value, __shfl_xor_sync(ALL, value, step));
  return value;
}

STEP int largest_of_lanes(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(ALL, value);
#else
  return over_lanes(value, Largest());
#endif
}

template <class T, class Combine>
STEP T up_to_lane(T value, Combine combine) {
  for (int step = 1; step < WARP; step *= 2) {
    const T lower = __shfl_up_sync(ALL, value, step);
    if (lane() >= step) value = combine(lower, value);
  }
  return value;
}

__shared__ Long warp_totals[WARP];

// Also a barrier.
template <class T, class Combine>
STEP T over_block(T value, Combine combine, T nothing) {
  value = over_lanes(value, combine);
  if (lane() == 0) warp_totals[warp()] = value;
  __syncthreads();
  value = over_lanes(lane() < warps() ? T(warp_totals[lane()]) : nothing, combine);
  __syncthreads();
  return value;
}

// Calls put(i, get(0) combined up to get(i)) and returns the total. Ends with a barrier.
template <class T, class Combine, class Get, class Put>
STEP T scan(int count, Combine combine, T nothing, Get get, Put put) {
  T carried = nothing;
  for (int base = 0; base < count; base += blockDim.x) {
    const int index = base + threadIdx.x;
    const T own = up_to_lane(index < count ? T(get(index)) : nothing, combine);
    if (lane() == WARP - 1) warp_totals[warp()] = own;
    __syncthreads();
    const T totals = up_to_lane(lane() < warps() ? T(warp_totals[lane()]) : nothing, combine);
    const T before = __shfl_sync(ALL, totals, max(warp() - 1, 0));
    if (index < count) put(index, combine(warp() ? combine(carried, before) : carried, own));
    carried = combine(carried, __shfl_sync(ALL, totals, WARP - 1));
    __syncthreads();
  }
  return carried;
}

// Calls visit(i, items[i]), with several loads in flight. Ends with a barrier.
template <class Visit>
STEP void visit_all(const int* items, int count, Visit visit) {
  constexpr int AHEAD = 8;
  for (int base = threadIdx.x; base < count; base += AHEAD * blockDim.x) {
    int loaded[AHEAD];
#pragma unroll
    for (int k = 0; k < AHEAD; k++) loaded[k] = items[min(base + k * int(blockDim.x), count - 1)];
#pragma unroll
    for (int k = 0; k < AHEAD; k++)
      if (base + k * blockDim.x < count) visit(base + k * int(blockDim.x), loaded[k]);
  }
  __syncthreads();
}
