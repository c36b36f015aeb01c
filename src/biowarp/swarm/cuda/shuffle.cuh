// The shuffle: a merge sort of each pond's frogs, which are then dealt like cards.
// In each of these kernels, all ponds have the same number of blocks.

struct Part {
  long long start;  // of the pond, in arrays by frog
  int number, count;
  const Pond &pond;
};

__device__ inline Part part_of(const State &state) {
  int count = gridDim.x / state.problems, problem = blockIdx.x / count;
  int number = blockIdx.x % count;
  return {(long long)problem * state.capacity, number, count, state.ponds[problem]};
}

#define FOR_PART(index, part, limit)                                            \
  for (long long index = part.number * blockDim.x + threadIdx.x; index < limit; \
       index += part.count * blockDim.x)

// A block for each run of frogs.
extern "C" __global__ void sort_runs(State state) {
  Part part = part_of(state);
  int first = part.number * SORTED_RUN, count = min(int(part.pond.to_sort) - first, SORTED_RUN);
  if (count > 0)
    rank(state.values + part.start + first, state.order + part.start + first, count, first);
}

// Each frog finds its place in the neighbouring run by bisection.
extern "C" __global__ void merge_runs(State state, int width, const int *order, int *merged) {
  Part part = part_of(state);
  const double *values = state.values + part.start;
  order += part.start, merged += part.start;
  int count = part.pond.to_sort;
  FOR_PART(place, part, count) {
    int frog = order[place], run = place / width, other = min((run ^ 1) * width, count);
    int low = other, high = min(other + width, count);
    while (low < high) {
      int middle = (low + high) / 2;
      double rival = values[order[middle]];
      bool is_before = run % 2 ? rival <= values[frog] : rival < values[frog];
      (is_before ? low : high) = middle + is_before;
    }
    merged[run / 2 * 2 * width + place % width + low - other] = frog;
  }
}

extern "C" __global__ void deal(State state, const int *order) {
  Part part = part_of(state);
  int size = part.pond.size, count = part.pond.count, dimension = state.dimension;
  if (!part.pond.to_sort) return;
  FOR_PART(place, part, (long long)size * count * dimension) {
    int frog = place / dimension, axis = place % dimension;
    long long source = part.start + order[part.start + frog % size * count + frog / size];
    state.trials[part.start * dimension + place] = state.frogs[source * dimension + axis];
    if (axis == 0) state.trial_values[part.start + frog] = state.values[source];
  }
}

extern "C" __global__ void take_dealt(State state) {
  Part part = part_of(state);
  long long frogs = part.pond.to_sort ? part.pond.size * part.pond.count : 0;
  long long start = part.start * state.dimension;
  FOR_PART(place, part, frogs * state.dimension)
    state.frogs[start + place] = state.trials[start + place];
  FOR_PART(frog, part, frogs)
    state.values[part.start + frog] = state.trial_values[part.start + frog];
}
