// One memeplex's part of the state, and what all kinds of leap share; see cpu/band.py.
// A block runs a memeplex. Unless it says otherwise, a function that takes a Band is called by all
// threads, and does not end with a barrier.

constexpr unsigned WHOLE_WARP = ~0u;

#define INFINITE __longlong_as_double(0x7FF0000000000000)
#define FOR_BLOCK(index, count) for (int index = threadIdx.x; index < (count); index += blockDim.x)
#define FOR_WARP(index, count) for (int index = threadIdx.x % 32; index < (count); index += 32)

// A fused build knows it, which turns divisions into shifts and lets loops unroll.
__device__ inline int dimension_of(const State &state) {
  return KNOWN_DIMENSION ? KNOWN_DIMENSION : state.dimension;
}

struct Band {
  const State &state;
  const Rules &rules;
  const Pond &pond;
  Memeplex &memeplex;  // a copy in shared memory
  int problem, number, size, dimension;

  template <class Item>
  __device__ Item *by_frog(Item *array, int width = 1) const {
    return array + ((long long)problem * state.capacity + number * size) * width;
  }
  template <class Item>
  __device__ Item *by_pond(Item *array) const {
    return array + (long long)problem * dimension;
  }
  __device__ double *by_memeplex(double *array, int count, int rows) const {
    return array + ((long long)problem * count + number) * rows * dimension;
  }

  __device__ double lower(int axis) const { return by_pond(state.lower)[axis]; }
  __device__ double upper(int axis) const { return by_pond(state.upper)[axis]; }
  __device__ double padding(int axis) const { return state.padding[axis]; }
  __device__ double *pond_best() const { return by_pond(state.best_points); }
  __device__ double *own_best() const { return by_memeplex(state.own_best_points, state.slots, 1); }
  __device__ double *vector(int row) const {
    return by_memeplex(state.vectors, state.shaped_slots, VECTORS) + row * dimension;
  }
  __device__ double *shape() const {
    return by_memeplex(state.shapes, state.shaped_slots, state.shape_rows);
  }
  __device__ double *frog(int frog) const {
    return by_frog(state.frogs, dimension) + frog * dimension;
  }
  __device__ double *trial(int frog) const {
    return by_frog(state.trials, dimension) + frog * dimension;
  }
  __device__ double *factors(int frog) const { return by_frog(state.factors, 2) + 2 * frog; }
  __device__ double *values() const { return by_frog(state.values); }
  __device__ double *trial_values() const { return by_frog(state.trial_values); }
  __device__ int *order() const { return by_frog(state.order); }
  __device__ int *spare_order() const { return by_frog(state.spare_order); }

  __device__ double tolerance() const {
    return rules.absolute_tolerance + rules.tolerance * fabs(memeplex.best);
  }

  // Every coordinate of every trial passes through here. NaN becomes the lower bound.
  __device__ double allowed(double value, int axis) const {
    return fmin(fmax(padding(axis) ? floor(value + 0.5) : value, lower(axis)), upper(axis));
  }
  __device__ double at_share(double share, int axis) const {
    double width = upper(axis) - lower(axis) + 2 * padding(axis);
    return allowed(lower(axis) - padding(axis) + share * width, axis);
  }
};

// store(place, load(place)) for each place. The compiler may not move a load ahead of a store, so
// a plain loop would wait for memory at every turn.
template <int BATCH, class Load, class Store>
__device__ void in_batches(int count, Load load, Store store) {
  int place = threadIdx.x, step = blockDim.x;
  for (; place + (BATCH - 1) * step < count; place += BATCH * step) {
    decltype(load(0)) items[BATCH];
#pragma unroll
    for (int each = 0; each < BATCH; each++) items[each] = load(place + each * step);
#pragma unroll
    for (int each = 0; each < BATCH; each++) store(place + each * step, items[each]);
  }
  for (; place < count; place += step) store(place, load(place));
}

__device__ inline void copy(const double *source, double *target, int count) {
  FOR_BLOCK(place, count) target[place] = source[place];
}

// Least first, and equal ones as they stand. It ends with a barrier.
__device__ inline void rank(const double *values, int *order, int count, int first_number = 0) {
  FOR_BLOCK(one, count) {
    double value = values[one];
    int place = 0;
#pragma unroll 8
    for (int other = 0; other < count; other++) {
      double rival = values[other];
      place += rival < value || (rival == value && other < one);
    }
    order[place] = first_number + one;
  }
  __syncthreads();
}

template <class Item, class Combine>
__device__ Item over_warp(Item item, Combine combine) {
  for (int distance = 16; distance; distance /= 2)
    item = combine(item, __shfl_xor_sync(WHOLE_WARP, item, distance));
  return item;
}

template <class Item>
__device__ Item warp_sum(Item item) {
  return over_warp(item, [](Item one, Item other) { return one + other; });
}

template <class Item>
__device__ Item warp_max(Item item) {
  return over_warp(item, [](Item one, Item other) { return max(one, other); });
}

template <class Item>
__device__ Item warp_min(Item item) {
  return -warp_max(-item);
}
