// What comes before the steps and after them. `first_case` is that of lane 0.

__device__ void reset(const Job& job, const Range& range, int first, int last) {
    int* scales = job.batched ? job.own_scales : job.common_scales;
    for (Long index = first * job.lanes + threadIdx.x; index < last * job.lanes; index += THREADS) {
        scales[2 * index + PEAK] = index < job.leaf_count * job.lanes ? range.top + PEAK_BIAS : 0;
        scales[2 * index + EXPONENT] = -range.top;
    }
}

// Spare lanes repeat the last case.
__device__ void fill(const Job& job, const Cases& cases, const Range& range, Long first_case,
                     int first, int last) {
    const int lanes = job.lanes, lane = threadIdx.x % lanes;
    const Long own_case = min(first_case + lane, job.last_case - 1);
    const int* states = cases.states + own_case * cases.variables;
    for (int entry = first + threadIdx.x / lanes; entry < last; entry += THREADS / lanes) {
        const Long* leaf = job.leaves + job.sources[2 * Long(entry)] * RECORD_FIELDS;
        if (leaf[IS_BATCHED] != job.batched) continue;
        Long source = job.sources[2 * Long(entry) + 1];
        for (Long pin = leaf[FIRST_PIN]; pin < leaf[LAST_PIN]; pin++) {
            source += job.pins[2 * pin + 1] * states[job.pins[2 * pin]];
        }
        double value;
        if (leaf[KIND] == INDICATOR) {
            const int observed = leaf[ORIGIN] < 0 ? -1 : states[leaf[ORIGIN]];
            value = observed < 0 || observed == source;
        } else if (leaf[KIND] == LIKELIHOOD) {
            value = cases.likelihoods[own_case * cases.likelihood_width + source];
        } else {
            value = cases.values[source];
        }
        value *= power_of_two(range.top);
        if (value < range.floor && value > 0) value = range.replacement, cases.lost[own_case] = true;
        entries_of(job, leaf[PLACE] + entry - leaf[FIRST], job.batched, lane)[0] = value;
    }
}

// A thread takes an output of one case; but a warp takes a lone case's joint table, which is large.
__device__ void collect(const Job& job, const Cases& cases, Long first_case, int first, int last) {
    const int lanes = job.lanes, lane = threadIdx.x % lanes;
    const Long own_case = first_case + lane;
    if (own_case >= job.last_case) return;
    const int team = lanes == 1 && job.outputs[LAST] > 0 ? WARP : 1, member = threadIdx.x % team;
    for (int index = first + threadIdx.x / (lanes * team); index < last; index += THREADS / (lanes * team)) {
        const Long* output = job.outputs + Long(index) * RECORD_FIELDS;
        const Real* entries = entries_of(job, output[PLACE], output[IS_BATCHED], lane);
        const Long size = output[LAST] - output[FIRST], stride = stride_of(job, output[IS_BATCHED]);
        double total = 0;
        for (Long entry = member; entry < max(size, 1LL); entry += team) total += entries[entry * stride];
        for (int distance = team / 2; distance; distance /= 2) {
            total += __shfl_xor_sync(ALL_LANES, total, distance);
        }
        if (index == 0 && member == 0) {
            const int bits = __double2hiint(total) >> 20;  // so that large exponents cancel exactly
            const int exponent = scale_of(job, output[TENSOR], output[IS_BATCHED], lane)[EXPONENT];
            cases.log2_totals[own_case] = log2(total * power_of_two(1023 - bits)) + (exponent + bits - 1023);
        }
        double* row = cases.probabilities + own_case * cases.result_width;
        for (Long entry = member; entry < size && total > 0; entry += team) {
            row[job.columns[output[FIRST] + entry]] = entries[entry * stride] / total;
        }
    }
}

// From the root down, find each maximum's term again. A thread takes a case; its choices start as 0.
__device__ void trace(const Job& job, const Cases& cases, Long first_case) {
    const int lane = threadIdx.x;
    if (lane >= job.lanes || first_case + lane >= job.last_case) return;
    int* choices = cases.choices + (first_case + lane) * cases.variables;
    for (Long index = job.step_count - 1; index >= 0; index--) {
        const Long* step = job.steps + index * STEP_FIELDS;
        if (step[OPERATION] != MAXIMISED || step[TERM_BITS] == 0) continue;
        const int* scopes[2];
        const Real* entries[2];
        int corner[2], best_at[2];
#pragma unroll
        for (int which = 0; which < 2; which++) {
            scopes[which] = job.scopes + step[TENSORS + which] * job.scope_width;
            entries[which] = entries_of(job, step[PLACES + which], step[BATCHED + which], lane);
            corner[which] = 0;
            for (int place = 1; place <= scopes[which][0]; place++) {
                const int variable = scopes[which][place];
                corner[which] = corner[which] * job.counts[variable] + choices[variable];
            }
        }
        const List terms(job, step, INNER_TERMS), outer_terms(job, step, OUTER_TERMS);
        const Long left_stride = stride_of(job, step[BATCHED + LEFT]);
        const Long right_stride = stride_of(job, step[BATCHED + RIGHT]);
        double best = -1;
        for (int high = 0; high < outer_terms.length; high++) {
            for (int term = 0; term < terms.length; term++) {
                const int one = corner[LEFT] + outer_terms(LEFT, high) + terms(LEFT, term);
                const int other = corner[RIGHT] + outer_terms(RIGHT, high) + terms(RIGHT, term);
                const double value = double(entries[LEFT][one * left_stride]) * entries[RIGHT][other * right_stride];
                if (value > best) best = value, best_at[LEFT] = one, best_at[RIGHT] = other;
            }
        }
#pragma unroll
        for (int which = 0; which < 2; which++) {
            for (int place = scopes[which][0]; place > 0; place--) {
                const int variable = scopes[which][place];
                choices[variable] = best_at[which] % job.counts[variable];
                best_at[which] /= job.counts[variable];
            }
        }
    }
    for (Long variable = 0; variable < cases.variables; variable++) {
        choices[variable] = job.states[job.state_starts[variable] + choices[variable]];
    }
}
