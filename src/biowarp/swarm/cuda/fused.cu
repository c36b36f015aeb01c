// A whole round in one launch, with the user's objective compiled in. build.py puts the constants,
// the records and `Arguments` before this, and the objective and `evaluate` after it.

#include "random_streams.cuh"
#include "band.cuh"
#include "leaps.cuh"
#include "products.cuh"
#include "covariance.cuh"
#include "seasons.cuh"
#include "steps.cuh"

__device__ inline double evaluate(const double *x, int problem, const Arguments &arguments);

constexpr int MOST_COPIED = 128;

__device__ inline double value_of_trial(const Band &band, int frog, const Arguments &arguments) {
  constexpr bool is_whole_point = KNOWN_DIMENSION == KNOWN_WIDTH;
  if constexpr (is_whole_point && KNOWN_WIDTH > MOST_COPIED) {
    return evaluate(band.trial(frog), band.problem, arguments);
  } else {
    // A warp reads its threads' own arrays in one piece, but not their rows of trials.
    double x[KNOWN_WIDTH];
    if constexpr (is_whole_point && KNOWN_WIDTH % 2 == 0) {
#pragma unroll
      for (int variable = 0; variable < KNOWN_WIDTH; variable += 2) {
        double2 pair = *(const double2 *)(band.trial(frog) + variable);
        x[variable] = pair.x, x[variable + 1] = pair.y;
      }
    } else {
#pragma unroll MOST_COPIED
      for (int variable = 0; variable < KNOWN_WIDTH; variable++)
        x[variable] =
            is_whole_point ? band.trial(frog)[variable] : variable_of(band, frog, variable);
    }
    return evaluate(x, band.problem, arguments);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_THREADS / THREADS)
    run_round(State state, Arguments arguments) {
  with_band(state, [&](const Band &band) {
    while (propose(band))
      learn(band, [&](int frog) { return value_of_trial(band, frog, arguments); });
  });
}
