// What happens to a pond between rounds; see cpu/review.py.

__device__ inline void note_best(Pond &pond, const Memeplex &leader) {
  if (leader.best < pond.best - pond.noise) {
    pond.settled = false, pond.noise = 1e-9 * fabs(leader.best);
    pond.gain_round = pond.round;
  }
  pond.best = fmin(pond.best, leader.best);
  if (pond.season == CLASSIC) {
    pond.settled = pond.round - pond.gain_round >= CLASSIC_CALM_ROUNDS;
  } else if (leader.status == CONVERGED && pond.season != DIFFERENTIAL) {
    double noise = fmax(pond.noise, 20 * leader.spread);
    if (leader.latest - pond.best <= noise) pond.settled = true, pond.noise = noise;
  }
}

// A warp for each pond.
extern "C" __global__ void review(State state) {
  long long problem = (blockIdx.x * (long long)blockDim.x + threadIdx.x) / 32;
  if (problem >= state.problems || state.ponds[problem].ending) return;
  const Rules &rules = *state.rules;
  Pond &pond = state.ponds[problem];
  const Memeplex *memeplexes = state.memeplexes + problem * state.slots;
  long long used = 0, steps = 0;
  int leader = state.slots, leaping = 0;
  double own_least = INFINITE, worst = -INFINITE;
  FOR_WARP(number, pond.count) {
    const Memeplex &memeplex = memeplexes[number];
    used += memeplex.used, steps = max(steps, memeplex.steps), worst = fmax(worst, memeplex.worst);
    if (number < 32 || memeplex.best < own_least) leader = number, own_least = memeplex.best;
    leaping += memeplex.status == LEAPING && !memeplex.is_rerun;
  }
  double least = warp_min(own_least);
  worst = warp_max(worst);
  leader = warp_min(own_least == least ? leader : state.slots) % state.slots;
  used = warp_sum(used), steps = warp_max(steps), leaping = warp_sum(leaping);
  if (least < pond.best) {
    const double *best = state.own_best_points + (problem * state.slots + leader) * state.dimension;
    FOR_WARP(axis, state.dimension)
      state.best_points[problem * state.dimension + axis] = best[axis];
  }
  __syncwarp();
  if (threadIdx.x % 32) return;

  pond.used += used, pond.worst = fmax(pond.worst, worst);
  if (pond.count) note_best(pond, memeplexes[leader]);
  bool start_is_best = pond.round == 1 && rules.has_start && pond.best < INFINITE &&
                       state.values[problem * state.capacity] == pond.best;
  pond.round += 1, pond.to_sort = 0;
  bool is_leading = memeplexes[leader].status == LEAPING && least == pond.best;
  Survey survey{leaping, is_leading && !pond.settled, steps};
  if (pond.best <= rules.target) {
    pond.ending = AT_TARGET;
  } else if (pond.used == rules.budget) {
    pond.ending = OUT_OF_BUDGET;
  } else if (!advance_season(pond, rules, survey, start_is_best)) {
    pond.ending = OUT_OF_RESTARTS;
  } else {
    long long left = rules.budget - pond.used;
    pond.share = left / pond.count, pond.leftover = left % pond.count;
  }
  state.tallies[problem] = {pond.used, pond.ending, pond.best};
}
