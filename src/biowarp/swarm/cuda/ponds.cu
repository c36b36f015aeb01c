// The kernels that serve any objective. build.py puts the constants and records before them.

#include "random_streams.cuh"
#include "band.cuh"
#include "leaps.cuh"
#include "products.cuh"
#include "covariance.cuh"
#include "seasons.cuh"
#include "steps.cuh"
#include "review.cuh"
#include "shuffle.cuh"

extern "C" __global__ void __launch_bounds__(MOST_THREADS) propose_trials(State state) {
  with_band(state, [](const Band &band) { propose(band); });
}

// Where each memeplex's points start among all, and where they end. It takes one block.
extern "C" __global__ void place_trials(State state, long long *offsets) {
  __shared__ long long before[MOST_THREADS];
  int count = state.problems * state.slots, length = (count + MOST_THREADS - 1) / MOST_THREADS;
  int first = min(threadIdx.x * length, count), stop = min(first + length, count);
  long long total = 0;
  for (int slot = first; slot < stop; slot++) total += state.memeplexes[slot].proposed;
  before[threadIdx.x] = total;
  __syncthreads();
  total = 0;
  for (int thread = 0; thread < threadIdx.x; thread++) total += before[thread];
  for (int slot = first; slot < stop; slot++)
    offsets[slot] = total, total += state.memeplexes[slot].proposed;
  if (threadIdx.x == MOST_THREADS - 1) offsets[count] = total;
}

extern "C" __global__ void gather_trials(State state, const long long *offsets, double *points,
                                         long long *problems) {
  with_band(state, [&](const Band &band) {
    long long first = offsets[blockIdx.x];
    FOR_BLOCK(place, band.memeplex.proposed * state.width)
      points[first * state.width + place] =
          variable_of(band, place / state.width, place % state.width);
    FOR_BLOCK(frog, band.memeplex.proposed) problems[first + frog] = band.problem;
  });
}

extern "C" __global__ void __launch_bounds__(MOST_THREADS)
    learn_values(State state, const long long *offsets, const double *values) {
  with_band(state, [&](const Band &band) {
    if (band.memeplex.proposed)
      learn(band, [&](int frog) { return values[offsets[blockIdx.x] + frog]; });
  });
}
