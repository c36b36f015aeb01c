// The two halves of a step; see cpu/steps.py. Both begin and end with the block in step.

__device__ inline bool leaps_by_covariance(const Pond &pond) {
  return pond.season <= NEAR || pond.season == POLISH;
}

__device__ inline void begin(const Band &band) {
  const Pond &pond = band.pond;
  Memeplex &memeplex = band.memeplex;
  bool is_rerun = pond.season_round != pond.round;
  if (threadIdx.x == 0) {
    memeplex.status = LEAPING, memeplex.is_rerun = is_rerun;
    memeplex.steps = memeplex.calm = memeplex.idle = memeplex.attempt = 0;
    memeplex.best = memeplex.median = memeplex.best_median = INFINITE;
    memeplex.stride = pond.stride, memeplex.worst = -INFINITE;
    Key key = random_word(pond.key, pond.round);
    if (is_rerun) memeplex.stride = first_stride(band.rules, NEAR, key, -1 - band.number);
    memeplex.length = memeplex.crossover = 0.5;
  }
  if (pond.season == SCATTER) FOR_BLOCK(frog, band.size) band.values()[frog] = INFINITE;
  if (leaps_by_covariance(pond)) begin_covariance(band, is_rerun ? NEAR : pond.season);
  __syncthreads();
}

__device__ inline void begin_round(const Band &band) {
  const Pond &pond = band.pond;
  Memeplex &memeplex = band.memeplex;
  bool adopts_pond_best = pond.season == AXIAL && pond.best < memeplex.best;
  if (adopts_pond_best) copy(band.pond_best(), band.own_best(), band.dimension);
  if (pond.season == DIFFERENTIAL) copy(band.frog(0), band.own_best(), band.dimension);
  __syncthreads();
  if (threadIdx.x) return;
  memeplex.round = pond.round, memeplex.used = 0;
  memeplex.allowance = pond.share + (band.number == 0 ? pond.leftover : 0);
  memeplex.steps_left = pond.season == SCATTER ? 1 : STEPS_IN_ROUND;
  if (pond.season == CLASSIC) memeplex.steps_left = band.size, memeplex.attempt = 0;
  if (pond.season == DIFFERENTIAL) memeplex.status = LEAPING, memeplex.best = band.values()[0];
  if (adopts_pond_best) memeplex.best = pond.best, memeplex.idle = 0;
}

// Says how many trials there are. None are left when the round is over.
__device__ inline int propose(const Band &band) {
  const Pond &pond = band.pond;
  Memeplex &memeplex = band.memeplex;
  if (memeplex.round != pond.round) {
    bool has_stopped = memeplex.status != LEAPING && pond.season != DIFFERENTIAL;
    __syncthreads();
    if (pond.season_round == pond.round || has_stopped) begin(band);
    begin_round(band);
  }
  if (threadIdx.x == 0) {
    long long wanted = pond.season == CLASSIC ? 1 : band.size;
    bool goes_on = memeplex.status == LEAPING && memeplex.steps_left;
    memeplex.proposed = goes_on ? min(wanted, memeplex.allowance - memeplex.used) : 0;
  }
  __syncthreads();
  if (!memeplex.proposed) return 0;
  Key key = random_word(random_word(pond.key, pond.round), band.number);
  key = random_word(key, memeplex.steps);
  if (leaps_by_covariance(pond))
    leap_by_covariance(band, key);
  else if (pond.season == AXIAL)
    leap_axially(band, key);
  else if (pond.season == DIFFERENTIAL)
    leap_differentially(band, key);
  else if (pond.season == CLASSIC)
    leap_classically(band, key);
  else
    scatter(band, key);
  __syncthreads();
  return memeplex.proposed;
}

// `value_of(frog)` is called by that frog's thread.
template <class Value>
__device__ void learn(const Band &band, Value value_of) {
  const Pond &pond = band.pond;
  Memeplex &memeplex = band.memeplex;
  int proposed = memeplex.proposed;
  FOR_BLOCK(frog, proposed) band.trial_values()[frog] = fmin(value_of(frog), INFINITE);
  __syncthreads();
  rank(band.trial_values(), band.order(), proposed);
  int best = band.order()[0];
  bool has_gained = band.trial_values()[best] < memeplex.best;
  if (has_gained) copy(band.trial(best), band.own_best(), band.dimension);
  __syncthreads();
  if (threadIdx.x == 0) {
    memeplex.used += proposed;
    memeplex.worst = fmax(memeplex.worst, band.trial_values()[band.order()[proposed - 1]]);
    memeplex.idle = has_gained ? 0 : memeplex.idle + 1;
    if (has_gained) memeplex.best = band.trial_values()[best];
    if (pond.season == AXIAL) judge_axial(band);
  }
  if (pond.season == SCATTER)
    keep_scattered(band);
  else if (pond.season == DIFFERENTIAL)
    learn_differentially(band);
  else if (pond.season == CLASSIC)
    learn_classically(band);
  else if (leaps_by_covariance(pond) && proposed == band.size)
    learn_covariance(band);
  __syncthreads();
  if (threadIdx.x == 0) {
    memeplex.steps += 1;
    memeplex.steps_left -= memeplex.attempt == 0;
    if (memeplex.best <= band.rules.target) memeplex.steps_left = 0;
  }
  __syncthreads();
}

template <class Record>
__device__ void copy_record(const Record &source, Record &target) {
  FOR_BLOCK(word, sizeof(Record) / 8) ((long long *)&target)[word] = ((long long *)&source)[word];
}

// Runs `work(band)` for this block's memeplex, unless that has no part in the season.
template <class Work>
__device__ void with_band(const State &state, Work work) {
  __shared__ Memeplex memeplex;
  __shared__ Pond pond;
  int problem = blockIdx.x / state.slots, number = blockIdx.x % state.slots;
  Memeplex &stored = state.memeplexes[blockIdx.x];
  if (state.ponds[problem].ending || number >= state.ponds[problem].count) {
    if (threadIdx.x == 0) stored.proposed = 0;
    return;
  }
  copy_record(stored, memeplex);
  copy_record(state.ponds[problem], pond);
  __syncthreads();
  int size = pond.size;
  work(Band{state, *state.rules, pond, memeplex, problem, number, size, dimension_of(state)});
  __syncthreads();
  copy_record(memeplex, stored);
}

// A variable of a trial, which may be a fixed one.
__device__ inline double variable_of(const Band &band, int frog, int variable) {
  int axis = band.state.axes[variable];
  if (axis >= 0) return band.trial(frog)[axis];
  return band.state.starts[(long long)band.problem * band.state.width + variable];
}
