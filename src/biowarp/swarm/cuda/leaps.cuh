// Scattering, and the axial, differential and classic leaps; cpu/leaps.py explains them.
// Threads take a frog each to choose and to judge, and a coordinate each to move the points.

__device__ inline double halton(int index, int count, int prime, Key key) {
  long long factor = 1 + random_below(key, -1, prime - 1), cell = 0, cells = 1;
  for (int rest = index; cells < count; cells *= prime, rest /= prime)
    cell = cell * prime + (factor * (rest % prime) + random_below(key, -1 - cells, prime)) % prime;
  return (cell + random_share(key, index)) / cells;
}

__device__ inline void scatter(const Band &band, Key key) {
  const State &state = band.state;
  Key pond_key = random_word(band.pond.key, -band.pond.round);
  bool starts_at_x0 = band.rules.has_start && band.pond.used == 0;
  FOR_BLOCK(place, band.memeplex.proposed * band.dimension) {
    int frog = place / band.dimension, axis = place % band.dimension;
    int number = band.number * band.size + frog, pairs = band.size * band.pond.count / 2;
    double share = random_share(random_word(key, frog), axis);
    if (band.rules.spread_first_pond) {
      share = halton(number / 2, pairs, state.primes[axis], random_word(pond_key, axis));
      share = number % 2 ? 1 - share : share;
    }
    double start = state.starts[(long long)band.problem * state.width + state.variables[axis]];
    band.trial(0)[place] = starts_at_x0 && number == 0 ? start : band.at_share(share, axis);
  }
}

__device__ inline void keep_scattered(const Band &band) {
  copy(band.trial(0), band.frog(0), band.memeplex.proposed * band.dimension);
  copy(band.trial_values(), band.values(), band.memeplex.proposed);
}

__device__ inline void leap_axially(const Band &band, Key key) {
  const Rules &rules = band.rules;
  FOR_BLOCK(place, band.memeplex.proposed * band.dimension)
    band.trial(0)[place] = band.own_best()[place % band.dimension];
  __syncthreads();
  long long turn = (band.memeplex.steps * band.pond.count + band.number) * band.size;
  FOR_BLOCK(frog, band.memeplex.proposed) {
    Key frog_key = random_word(key, frog);
    int axis = (turn + frog) % band.dimension;
    double lower = band.lower(axis), upper = band.upper(axis), start = band.own_best()[axis];
    double share = rules.axial_reach * exp10(-rules.axial_decades * random_share(frog_key, -1));
    double length = fmax(share * (upper - lower), 2 * band.padding(axis));
    length = random_below(frog_key, -2, 2) ? length : -length;
    bool fits = lower <= start + length && start + length <= upper;
    band.trial(frog)[axis] = band.allowed(fits ? start + length : start - length, axis);
    if (random_share(frog_key, -3) < rules.axial_anywhere)
      band.trial(frog)[axis] = band.at_share(random_share(frog_key, axis), axis);
  }
}

// For one thread.
__device__ inline void judge_axial(const Band &band) {
  Memeplex &memeplex = band.memeplex;
  double patience = band.rules.axial_patience * (memeplex.best < band.pond.incumbent ? 2 : 1);
  if (memeplex.idle * band.size > patience) memeplex.status = STALLED;
}

__device__ inline void leap_differentially(const Band &band, Key key) {
  const Memeplex &memeplex = band.memeplex;
  int size = band.size;
  FOR_BLOCK(frog, memeplex.proposed) {
    Key frog_key = random_word(key, frog);
    double cauchy = tan(3.141592653589793 * (random_share(frog_key, -1) - 0.5));
    double crossover = memeplex.crossover + 0.1 * random_bell(frog_key, -2);
    band.factors(frog)[LENGTH] = fmin(fmax(memeplex.length + 0.1 * cauchy, 0.1), 1.0);
    band.factors(frog)[CROSSOVER] = fmin(fmax(crossover, 0.0), 1.0);
  }
  rank(band.values(), band.order(), size);
  // A frog's three partners, in ten bits each.
  static_assert(LARGEST_MEMEPLEX <= 1024);
  FOR_BLOCK(frog, memeplex.proposed) {
    Key frog_key = random_word(key, frog);
    int leader = band.order()[random_below(frog_key, -3, (size + 7) / 8)];
    int ahead = random_below(frog_key, -4, size);
    int behind = (ahead + 1 + random_below(frog_key, -5, size - 1)) % size;
    band.spare_order()[frog] = leader << 20 | ahead << 10 | behind;
  }
  __syncthreads();
  auto way = [&](int place) {
    int partners = band.spare_order()[place / band.dimension], axis = place % band.dimension;
    auto partner = [&](int shift) { return band.frog(partners >> shift & 1023)[axis]; };
    double start = band.frog(0)[place];
    return double2{start, partner(20) - start + (partner(10) - partner(0))};
  };
  in_batches<4>(memeplex.proposed * band.dimension, way, [&](int place, double2 start_and_way) {
    int frog = place / band.dimension, axis = place % band.dimension;
    Key frog_key = random_word(key, frog);
    double start = start_and_way.x, landing = start + band.factors(frog)[LENGTH] * start_and_way.y;
    if (landing < band.lower(axis)) landing = (start + band.lower(axis)) / 2;
    if (landing > band.upper(axis)) landing = (start + band.upper(axis)) / 2;
    bool leaps = random_share(frog_key, axis) < band.factors(frog)[CROSSOVER] ||
                 axis == random_below(frog_key, -6, band.dimension);
    band.trial(0)[place] = band.allowed(leaps ? landing : start, axis);
  });
}

__device__ inline void learn_differentially(const Band &band) {
  Memeplex &memeplex = band.memeplex;
  auto trial = [&](int place) { return band.trial(0)[place]; };
  in_batches<8>(memeplex.proposed * band.dimension, trial, [&](int place, double coordinate) {
    int frog = place / band.dimension;
    if (band.trial_values()[frog] <= band.values()[frog]) band.frog(0)[place] = coordinate;
  });
  __syncthreads();
  if (threadIdx.x >= 32) return;
  double gains = 0, lengths = 0, squares = 0, crossovers = 0, worst = -INFINITE;
  FOR_WARP(frog, memeplex.proposed) {
    if (band.trial_values()[frog] < band.values()[frog]) {
      double length = band.factors(frog)[LENGTH];
      gains += 1, lengths += length, squares += length * length;
      crossovers += band.factors(frog)[CROSSOVER];
      band.values()[frog] = band.trial_values()[frog];
    }
    worst = fmax(worst, band.values()[frog]);
  }
  gains = warp_sum(gains), lengths = warp_sum(lengths), squares = warp_sum(squares);
  crossovers = warp_sum(crossovers), worst = warp_max(worst);
  if (threadIdx.x) return;
  if (gains) {
    memeplex.length += 0.1 * (squares / lengths - memeplex.length);
    memeplex.crossover += 0.1 * (crossovers / gains - memeplex.crossover);
  }
  double gap = worst - memeplex.best;
  if (!(gap > band.tolerance()))
    memeplex.status = CONVERGED;
  else if (gap < band.rules.hopeless_ratio * (memeplex.best - band.pond.incumbent))
    memeplex.status = HOPELESS;
}

__device__ inline void choose_submemeplex(const Band &band, Key key) {
  double *waits = band.trial_values();
  FOR_BLOCK(place, band.size)
    waits[place] = -log(1 - random_share(key, -2 - place)) / (band.size - place);
  rank(band.values(), band.order(), band.size);
  rank(waits, band.spare_order(), band.size);
  if (threadIdx.x < 32) {
    int first = band.size, last = 0;
    FOR_WARP(drawn, max(2 * band.size / 3, 2)) {
      first = min(first, band.spare_order()[drawn]);
      last = max(last, band.spare_order()[drawn]);
    }
    first = warp_min(first), last = warp_max(last);
    if (threadIdx.x == 0)
      band.memeplex.leader = band.order()[first], band.memeplex.laggard = band.order()[last];
  }
  __syncthreads();
}

__device__ inline void leap_classically(const Band &band, Key key) {
  const Memeplex &memeplex = band.memeplex;
  if (memeplex.attempt == 0) choose_submemeplex(band, key);
  const double *own = band.frog(memeplex.laggard);
  const double *goal = memeplex.attempt ? band.pond_best() : band.frog(memeplex.leader);
  FOR_BLOCK(axis, band.dimension) {
    double landing = own[axis] + random_share(key, -1) * (goal[axis] - own[axis]);
    band.trial(0)[axis] = memeplex.attempt == CLASSIC_ATTEMPTS - 1
                              ? band.at_share(random_share(key, axis), axis)
                              : band.allowed(landing, axis);
  }
}

__device__ inline void learn_classically(const Band &band) {
  Memeplex &memeplex = band.memeplex;
  bool is_taken = band.trial_values()[0] < band.values()[memeplex.laggard] ||
                  memeplex.attempt == CLASSIC_ATTEMPTS - 1;
  __syncthreads();
  if (is_taken) {
    copy(band.trial(0), band.frog(memeplex.laggard), band.dimension);
    copy(band.trial_values(), band.values() + memeplex.laggard, 1);
  }
  if (threadIdx.x == 0) memeplex.attempt = is_taken ? 0 : memeplex.attempt + 1;
}
