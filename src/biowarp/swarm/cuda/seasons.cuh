// What a pond does next; cpu/seasons.py explains it. All of this is for one thread.

struct Survey {
  int leaping;
  bool is_closing_in;
  long long steps;
};

__device__ inline void enter(Pond &pond, int season, int size, int count) {
  pond.season = season, pond.size = size, pond.count = count, pond.season_round = pond.round;
}

__device__ inline long long even(double size) { return 2 * (long long)(size / 2); }

__device__ inline double first_stride(const Rules &rules, int season, Key key, long long counter) {
  return rules.strides[season] * exp10(-rules.stride_decades[season] * random_share(key, counter));
}

__device__ inline void plan(Pond &pond, const Rules &rules, int season) {
  long long size = rules.usual_size, count = 1;
  if (season == WIDE) {
    double affordable = (rules.budget - pond.used) / rules.evaluations_per_frog;
    size = even(fmin(affordable, double(min(pond.wide_size, rules.largest_size))));
    size = max(size, rules.usual_size);
    pond.wide_size = even(fmin(pond.wide_size * rules.growth + 1, double(rules.largest_size)));
  } else if (season == NEAR) {
    size = min(2 * size, rules.largest_size);
  } else if (season == DIFFERENTIAL) {
    count = DIFFERENTIAL_MEMEPLEXES;
    size = max(min(pond.differential_size, rules.largest_size / count), 4ll);
    pond.differential_size = 2 * size;
  }
  if (rules.fixed_size) size = rules.fixed_size, count = rules.fixed_count;
  pond.stride = pond.season == POLISH ? pond.stride * rules.polish_shrinkage : rules.polish_stride;
  if (season < RIVALS) pond.stride = first_stride(rules, season, pond.key, pond.round);
  pond.coming_season = season, pond.coming_size = size, pond.coming_count = count;
  pond.season_used = pond.used, pond.incumbent = pond.best;
  if (season == NEAR || season == AXIAL || season == POLISH)
    enter(pond, season, size, count);
  else if (rules.spread_first_pond)
    enter(pond, SCATTER, max(2 * size, even(rules.least_scatter / count)), count);
  else
    enter(pond, SCATTER, size, count);
}

__device__ inline bool is_over(const Pond &pond, const Rules &rules, Survey survey) {
  if (pond.season == DIFFERENTIAL) {
    bool is_winning = pond.best < pond.incumbent;
    if (is_winning && rules.budget - pond.used < rules.polish_evaluations) return true;
    return survey.leaping == 0 || survey.steps > rules.differential_steps * (is_winning ? 3 : 1);
  }
  return pond.season != CLASSIC && 4 * survey.leaping < pond.count && !survey.is_closing_in;
}

__device__ inline int neediest(const Pond &pond, const Rules &rules) {
  if (pond.best == INFINITE) return NARROW;
  int chosen = WIDE;
  double least = INFINITE;
  for (int season = 0; season < RIVALS; season++) {
    double share = rules.shares[season] * (season == pond.winner ? rules.boost : 1);
    double turn = pond.spent[season] / share + rules.delays[season];
    if (turn < least) chosen = season, least = turn;
  }
  return chosen;
}

__device__ inline bool advance_season(Pond &pond, const Rules &rules, Survey survey,
                                      bool start_is_best) {
  int season = pond.season, coming;
  if (pond.used == 0) {
    pond.wide_size = rules.first_size, pond.differential_size = 6, pond.winner = -1;
    coming = rules.first_season;
  } else if (season == SCATTER) {
    if (!start_is_best || pond.coming_season == CLASSIC) {
      pond.to_sort = pond.size * pond.count;
      enter(pond, pond.coming_season, pond.coming_size, pond.coming_count);
      return true;
    }
    coming = POLISH;
  } else if (season == CLASSIC && pond.settled && rules.restarts == 0) {
    return false;
  } else if (!is_over(pond, rules, survey)) {
    pond.to_sort = season == DIFFERENTIAL || season == CLASSIC ? pond.size * pond.count : 0;
    return true;
  } else {
    bool has_gained = pond.best < pond.incumbent - pond.noise;
    if (season != POLISH && !(season == AXIAL && has_gained)) {
      pond.spent[season] += pond.used - pond.season_used;
      if (has_gained && pond.incumbent < INFINITE) pond.winner = season;
    }
    bool may_polish = season == POLISH ? pond.stride > rules.least_polish_stride : has_gained;
    if (may_polish && !pond.settled) {
      coming = POLISH;
    } else if (pond.restarts == rules.restarts) {
      return false;
    } else {
      pond.restarts += 1;
      coming = neediest(pond, rules);
    }
  }
  plan(pond, rules, coming);
  return true;
}
