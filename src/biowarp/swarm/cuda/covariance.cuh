// The covariance-shaped leap; cpu/covariance.py explains it.

__device__ inline double folded(double place, double lower, double upper) {
  double margin = FOLD_MARGIN * (upper - lower), half_period = upper - lower + 2 * margin;
  if (place >= lower + margin && place <= upper - margin) return place;
  double turns = (place - lower + margin) * (0.5 / half_period);
  double reach = fabs(turns - floor(turns + 0.5)) * 2 * half_period, rest = half_period - reach;
  double nearer = fmin(reach, rest), inside = nearer * (nearer * (0.25 / margin));
  if (nearer >= 2 * margin) return lower + reach - margin;
  return reach < rest ? lower + inside : upper - inside;
}

__device__ inline double unfolded(double value, double lower, double upper) {
  double margin = FOLD_MARGIN * (upper - lower);
  if (value < lower + margin) return lower - margin + 2 * margin * sqrt((value - lower) / margin);
  if (value > upper - margin) return upper + margin - 2 * margin * sqrt((upper - value) / margin);
  return value;
}

__device__ inline bool is_diagonal(const Band &band) {
  return band.memeplex.steps * band.size < band.rules.diagonal_evaluations;
}

__device__ inline void begin_covariance(const Band &band, int season) {
  int elite = season == WIDE ? max(int(band.rules.elite_share * band.size), 1) : 1;
  FOR_BLOCK(axis, band.dimension) {
    double lower = band.lower(axis) - band.padding(axis);
    double upper = band.upper(axis) + band.padding(axis);
    double centre = season <= NARROW ? 0 : band.pond_best()[axis];
    if (season <= NARROW)
      for (int frog = 0; frog < elite; frog++) centre += band.frog(frog)[axis] / elite;
    band.vector(CENTRE)[axis] = unfolded(fmin(fmax(centre, lower), upper), lower, upper);
    band.vector(SCALES)[axis] = upper - lower;
    band.vector(VARIANCES)[axis] = 1;
    band.vector(STRIDE_PATH)[axis] = band.vector(SHAPE_PATH)[axis] = 0;
  }
  FOR_BLOCK(place, band.state.shape_rows * band.dimension)
    band.shape()[place] = place / band.dimension == place % band.dimension;
}

__device__ inline void leap_by_covariance(const Band &band, Key key) {
  int pairs = band.size / 2, dimension = band.dimension;
  double *draws = band.frog(0), *shaped = band.frog(pairs);
  FOR_BLOCK(place, pairs * dimension) {
    draws[place] = random_bell(random_word(key, place / dimension), place % dimension);
    if (is_diagonal(band)) shaped[place] = draws[place];
  }
  __syncthreads();
  if (!is_diagonal(band)) {
    auto draw = [&](int pair, int term) { return draws[pair * dimension + term]; };
    auto zero = [](int, int) { return 0.0; };
    product({pairs, dimension, dimension}, draw, band.shape(), zero, shaped);
    __syncthreads();
  }
  double stride = band.memeplex.stride;
  auto shaped_draw = [&](int place) { return shaped[place]; };
  in_batches<4>(pairs * dimension, shaped_draw, [&](int place, double length) {
    int pair = place / dimension, axis = place % dimension;
    double lower = band.lower(axis) - band.padding(axis);
    double upper = band.upper(axis) + band.padding(axis);
    double centre = band.vector(CENTRE)[axis];
    double leap = stride * band.vector(SCALES)[axis] * length;
    double forth = band.allowed(folded(centre + leap, lower, upper), axis);
    double back = band.allowed(folded(centre - leap, lower, upper), axis);
    band.trial(2 * pair)[axis] = forth;
    band.trial(2 * pair + 1)[axis] = back;
  });
}

__device__ inline void weigh(const Band &band, const Rates &rates) {
  FOR_BLOCK(place, band.size) {
    double weight = rates.middle_log - band.state.logs[place];
    weight *= weight > 0 ? rates.positive : rates.negative;
    double *factors = band.factors(band.order()[place]);
    factors[PULL] = fmax(weight, 0.0), factors[WEIGHT] = weight;
  }
}

__device__ inline double weight_of_pair(const Band &band, int pair) {
  return band.factors(2 * pair)[WEIGHT] + band.factors(2 * pair + 1)[WEIGHT];
}

// Four lanes share an axis, since there are often more threads than axes.
__device__ inline void sum_over_pairs(const Band &band) {
  int pairs = band.size / 2, part = threadIdx.x % 32 / 8;
  auto joined = [](double sum) {
    sum += __shfl_xor_sync(WHOLE_WARP, sum, 8);
    return sum + __shfl_xor_sync(WHOLE_WARP, sum, 16);
  };
  for (int first = threadIdx.x / 32 * 8; first < band.dimension; first += blockDim.x / 4) {
    int axis = first + threadIdx.x % 8;
    double shift = 0, squares = 0, drawn_shift = 0, stretch = 0, squared_pulls = 0;
#pragma unroll 4
    for (int pair = axis < band.dimension ? part : pairs; pair < pairs; pair += 4) {
      double pull = band.factors(2 * pair)[PULL] - band.factors(2 * pair + 1)[PULL];
      double drawn = band.frog(pair)[axis], leap = band.frog(pairs + pair)[axis];
      shift += pull * leap, squares += leap * leap, squared_pulls += pull * pull;
      drawn_shift += pull * drawn, stretch += weight_of_pair(band, pair) * drawn * drawn;
    }
    shift = joined(shift), squares = joined(squares);
    drawn_shift = joined(drawn_shift) * rsqrt(joined(squared_pulls)), stretch = joined(stretch);
    if (part || axis >= band.dimension) continue;
    band.vector(SHIFT)[axis] = shift, band.vector(DRAWN_SHIFT)[axis] = drawn_shift;
    band.vector(STRETCH)[axis] = stretch;
    double &variance = band.vector(VARIANCES)[axis];
    variance = (REMEMBERED_PAIRS * variance + squares) / (pairs + REMEMBERED_PAIRS);
  }
}

struct Movement {
  double path_length, reach, integer_reach, distance;
};

// For one warp.
__device__ inline Movement move(const Band &band, const Rates &rates) {
  double stride = band.memeplex.stride, squares = 0, reach = 0, integer_reach = 0, distance = 0;
  FOR_WARP(axis, band.dimension) {
    double scale = band.vector(SCALES)[axis], drawn = band.vector(DRAWN_SHIFT)[axis];
    double centre = band.vector(CENTRE)[axis] += stride * scale * band.vector(SHIFT)[axis];
    double &stride_path = band.vector(STRIDE_PATH)[axis], &path = band.vector(SHAPE_PATH)[axis];
    stride_path = (1 - rates.stride_rate) * stride_path + rates.stride_gain * drawn;
    squares += stride_path * stride_path;
    path = (1 - rates.shape_rate) * path + rates.shape_gain * drawn;
    if (is_diagonal(band)) {
      double stretch = rates.scales_by_frogs * band.vector(STRETCH)[axis];
      scale *= exp(rates.scales_kept + rates.scales_by_path * path * path + stretch);
    }
    double width = band.upper(axis) - band.lower(axis) + 2 * band.padding(axis);
    double unit = stride * sqrt(band.vector(VARIANCES)[axis]);
    scale = fmin(scale, band.rules.longest_stride * width / unit);
    if (band.padding(axis)) {
      scale = fmax(scale, band.rules.integer_stride / unit);
      integer_reach = fmax(integer_reach, scale * unit / band.rules.integer_stride);
    } else if (width) {
      reach = fmax(reach, scale * unit / (1e-14 * fabs(centre) + 1e-13 * fmin(width, 1.0)));
    }
    band.vector(SCALES)[axis] = scale;
    double away = fabs(centre - band.pond_best()[axis]);
    if (width) distance = fmax(distance, fmax(away, scale * unit) / width);
  }
  return {warp_sum(squares) / band.dimension, warp_max(reach), warp_max(integer_reach),
          warp_max(distance)};
}

__device__ inline void reshape(const Band &band, const Rates &rates) {
  int pairs = band.size / 2, dimension = band.dimension;
  double *shape = band.shape(), *path = band.vector(SHAPE_PATH), *shaped_path = band.vector(SHIFT);
  auto zero = [](int, int) { return 0.0; };
  auto along_path = [&](int, int term) { return path[term]; };
  plain_product({1, dimension, dimension}, along_path, shape, zero, shaped_path);
  __syncthreads();
  auto start = [&](int row, int axis) {
    return rates.kept * shape[row * dimension + axis] +
           rates.by_path * path[row] * shaped_path[axis];
  };
  auto weighted_draw = [&](int row, int pair) {
    return rates.by_frogs * weight_of_pair(band, pair) * band.frog(pair)[row];
  };
  product({dimension, pairs, dimension}, weighted_draw, band.frog(pairs), start, shape);
}

// For one thread.
__device__ inline void judge(const Band &band, Movement movement) {
  const Rules &rules = band.rules;
  Memeplex &memeplex = band.memeplex;
  auto ranked = [&](int place) { return band.trial_values()[band.order()[place]]; };
  double median = ranked(band.size / 2), gap = median - memeplex.best;
  memeplex.latest = ranked(0), memeplex.spread = median < INFINITE ? median - ranked(0) : 0;
  if (median < INFINITE) {
    memeplex.median = memeplex.median == INFINITE ? median : 0.9 * memeplex.median + 0.1 * median;
    if (memeplex.median < memeplex.best_median)
      memeplex.best_median = memeplex.median, memeplex.idle = 0;
  }
  bool is_level = ranked(0) == ranked(3 * band.size / 4) || gap <= band.tolerance() ||
                  (0 < movement.reach && movement.reach <= 1);
  bool is_hopeless = gap < rules.hopeless_ratio * (memeplex.best - band.pond.best);
  if (band.pond.season == NARROW && memeplex.best >= band.pond.incumbent)
    is_hopeless |= movement.distance < rules.known_distance;
  memeplex.calm = is_level || is_hopeless ? memeplex.calm + 1 : 0;
  if (memeplex.calm >= rules.calm_steps)
    memeplex.status = is_level ? CONVERGED : HOPELESS;
  else if (memeplex.idle > rules.stall_steps * (1 + double(band.dimension) / band.size))
    memeplex.status = movement.reach < 1e9 && movement.integer_reach < 2 ? CONVERGED : STALLED;
}

__device__ inline void learn_covariance(const Band &band) {
  const Rates &rates = band.state.rates[band.size / 2];
  weigh(band, rates);
  __syncthreads();
  sum_over_pairs(band);
  __syncthreads();
  if (threadIdx.x < 32) {
    Movement movement = move(band, rates);
    __syncwarp();
    if (threadIdx.x == 0) {
      band.memeplex.stride *= exp(fmin((movement.path_length - 1) / rates.stride_damping, 1.0));
      judge(band, movement);
    }
  }
  __syncthreads();
  if (!is_diagonal(band)) reshape(band, rates);
}
