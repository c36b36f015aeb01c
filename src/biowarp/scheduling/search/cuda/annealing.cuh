// The annealing of cpu/annealing.py. A warp improves one frog. Sums keep the CPU's order.

constexpr int HUB_EDGES = 2 * WARP;  // a task with more would keep the other lanes waiting

__device__ inline double largest_of_warp(double own) {
  for (int distance = 1; distance < WARP; distance *= 2)
    own = larger(own, __shfl_xor_sync(ALL_LANES, own, distance));
  return own;
}

struct Score {
  double lateness, value, guide;
};

struct Annealer {
  const Model& model;
  const Rules& rules;
  double *ends, *busy, *free, *opening;
  Frog current, trial;
  Index* places;
  int lane;

  __device__ void copy(Frog source, Frog target) const {
    __syncwarp();
    for (int index = lane; index < model.tasks; index += WARP)
      target.order[index] = source.order[index], target.machines[index] = source.machines[index];
    __syncwarp();
  }

  // By all lanes, of a task whose parents are timed.
  __device__ double hub_arrival(int task, int direction) const {
    const Index* row = model.offsets + direction * model.tasks + task;
    int machine = trial.machines[task];
    double ready = 0;
    for (int edge = __ldg(row) + lane, stop = __ldg(row + 1); edge < stop; edge += WARP) {
      int other = __ldg(model.neighbours + edge);
      ready = larger(ready, ends[other] + transfer(model, edge, trial.machines[other], machine));
    }
    return largest_of_warp(ready);
  }

  // Lanes take 32 tasks of the list at a time. Each times its own as soon as its parents, and the
  // lanes before it with the same machine, are done. Unlike the CPU's, this pass begins at the
  // list's start: finding and copying what a move left unchanged takes a full GPU as long.
  __device__ double run_through(int direction) const {
    const int tasks = model.tasks;
    for (int task = lane; task < tasks; task += WARP) ends[task] = NEVER;
    __syncwarp();
    double last = 0;
    for (int first = 0; first < tasks; first += WARP) {
      bool waiting = first + lane < tasks;
      int index = min(first + lane, tasks - 1);
      int task = trial.order[direction ? tasks - 1 - index : index], machine = trial.machines[task];
      unsigned before = __match_any_sync(ALL_LANES, machine) & (1u << lane) - 1;
      const Index* row = model.offsets + direction * tasks + task;
      int edge = __ldg(row), stop = __ldg(row + 1);
      bool is_hub = stop - edge > HUB_EDGES;
      unsigned hubs = __ballot_sync(ALL_LANES, is_hub);
      double ready = 0, duration = duration_of(model, task, machine);
      while (unsigned unfinished = __ballot_sync(ALL_LANES, waiting)) {
        if (unsigned hub = hubs & unfinished & -unfinished) {  // all lanes before it are done
          int head = __ffs(hub) - 1;
          double arrival = hub_arrival(__shfl_sync(ALL_LANES, task, head), direction);
          if (lane == head) ready = arrival, edge = stop;
        }
        for (; waiting && !is_hub && edge < stop; edge++) {
          int other = __ldg(model.neighbours + edge);
          double end = ends[other], delay = transfer(model, edge, trial.machines[other], machine);
          if (end == NEVER) break;
          ready = larger(ready, end + delay);
        }
        __syncwarp();
        if (waiting && edge == stop && !(before & unfinished)) {
          // Held below NEVER, so that a sum which overflows cannot keep the others waiting.
          double end = smaller(larger(free[machine], ready) + duration, 1e308);
          ends[task] = free[machine] = end;
          last = larger(last, end), waiting = false;
        }
        __syncwarp();
      }
    }
    return largest_of_warp(last);
  }

  __device__ void measure_balance(double& imbalance, double& deviation) const {
    for (int machine = lane; machine < model.machines; machine += WARP) {
      double work = 0;
#pragma unroll 8
      for (int task = 0; task < model.tasks; task++) {
        double runtime = __ldg(model.runtimes + task);
        work += trial.machines[task] == machine ? runtime : 0.0;
      }
      busy[machine] = times(work, model.paces[machine]);
    }
    __syncwarp();
    double least = NEVER, most = 0, total = 0, squares = 0;
    for (int machine = 0; machine < model.machines; machine++) {
      double time = busy[machine];
      least = smaller(least, time), most = larger(most, time);
      total += time, squares += times(time, time);
    }
    double mean = total / model.machines;
    double variance = larger(squares / model.machines - times(mean, mean), 0.0);
    imbalance = total == 0 ? 0.0 : (most - least) / mean;
    deviation = total == 0 ? 0.0 : sqrt(variance) / mean;
  }

  __device__ Score score_trial(int direction, double penalty, double limit) const {
    double value = 0, unevenness = 0;
    if (rules.imbalance > 0) {
      double imbalance, deviation;
      measure_balance(imbalance, deviation);
      value = times(rules.imbalance, imbalance), unevenness = times(rules.imbalance, deviation);
      if (value + unevenness > limit) return {0.0, value, value + unevenness};
    }
    for (int machine = lane; machine < model.machines; machine += WARP) free[machine] = 0;
    double makespan = run_through(direction), lateness = larger(makespan - rules.deadline, 0.0);
    value += times(rules.makespan, makespan);
    if (rules.cost > 0 && value + unevenness + times(penalty, lateness) <= limit) {
      for (int machine = lane; machine < model.machines; machine += WARP)
        free[machine] = opening[machine] = makespan - free[machine];
      run_through(1 - direction);
      for (int machine = 0; machine < model.machines; machine++)
        value += times(rules.cost, times(model.prices[machine], free[machine] - opening[machine]));
    }
    return {lateness, value, value + unevenness};
  }

  __device__ void improve(const Batch& batch, Job& job, Frog kept) const {
    const Job given = job;
    Score score = {NEVER, NEVER, NEVER}, best = score;
    double heat = given.heat, penalty = given.penalty;
    long long made = 0;
    copy(kept, trial);
    while (true) {
      Key key = random_word(given.key, made);
      double limit = score.guide + times(penalty, score.lateness) + times(heat, batch.luck_of(key));
      Score tried = score_trial(given.direction, penalty, limit);
      if (made == 0 || tried.guide + times(penalty, tried.lateness) <= limit) {
        score = tried;
        copy(trial, current);
        for (int place = lane; place < model.tasks; place += WARP)
          places[current.order[place]] = place;
        if (score.lateness < best.lateness ||
            (score.lateness == best.lateness && score.value < best.value))
          best = score, copy(current, kept);
      } else {
        copy(current, trial);
      }
      made++;
      bool done = best.lateness == 0 && best.value <= rules.enough;
      if (done || made == given.evaluations || __any_sync(ALL_LANES, batch.stopped(made))) break;
      __syncwarp();
      Mover{model, current, trial, places, lane}.change(key);
      heat = times(heat, given.cooling), penalty = times(penalty, given.hardening);
      __syncwarp();
    }
    if (lane == 0) job.evaluations = made, job.lateness = best.lateness, job.value = best.value;
  }
};
