// Turn profiles into points, pool them, and find their nearest centres.

// In NATs. A parabola bends the line between powers of two.
__device__ int log_of(Word value) {
    const int zeros = __clzll(value);
    Word fraction = (Bits)value << zeros >> 47 & 0xFFFF;
    fraction += fraction * (0x10000 - fraction) * 355 >> 26;
    return (((Word)(63 - zeros) << 16) + fraction) * 45426 >> 22;
}

STEP compose_points(Word rows, const int* profiles, const int* __restrict__ matrix, short* compositions) {
    const Word row = own_item();
    if (row >= rows) return;
    const int* profile = profiles + row * PROFILE_SIZE;
    Bits total = 1;
    for (int column = 0; column < PROFILE_SIZE; ++column) total += profile[column];
    short roots[PROFILE_SIZE];
    for (int column = 0; column < PROFILE_SIZE; ++column) {
        roots[column] = (int)sqrt((double)(((Bits)profile[column] << 2 * ROOT_BITS) / total));
    }
    for (int axis = 0; axis < COMPOSITION_SIZE; ++axis) {
        Word value = 1 << (MATRIX_BITS - 1);
        for (int column = 0; column < PROFILE_SIZE; ++column) {
            value += (Word)roots[column] * matrix[axis * PROFILE_SIZE + column];
        }
        value = min(value >> MATRIX_BITS, (Word)MOST_COORDINATE);
        compositions[row * COMPOSITION_SIZE + axis] = max(value, (Word)-MOST_COORDINATE);
    }
}

STEP rank_profiles(Word entries, const short* rows, Word width, short* ranked) {
    const Word entry = own_item();
    const int column = entry % width;
    if (entry >= entries || column >= PROFILE_SIZE) return;
    const short* profile = rows + entry - column;
    const int own = profile[column] << 8 | column;
    int rank = 0;
    for (int other = 0; other < PROFILE_SIZE; ++other) rank += (profile[other] << 8 | other) < own;
    ranked[entry] = rank;
}

STEP pool_points(Word count, const short* rows, Word width, const Word* weights, const Word* labels,
                 Word* sums) {
    const Word row = own_item();
    if (row >= count) return;
    for (int column = 0; column < width; ++column) {
        add_to(sums + labels[row] * width + column, weights[row] * rows[row * width + column]);
    }
}

// Every thread of a warp reads the same centre, and keeps its own point in registers.
template <bool FOOTRULE>
__device__ void find_nearest_by(const short* own, const Word* noise, const short* __restrict__ centres,
                                const Word* centre_noise, int centre_count, int width, int* found) {
    constexpr int SIZE = FOOTRULE ? PROFILE_SIZE : COMPOSITION_SIZE;
    constexpr int NO_COST = 1 << 30;
    int point[SIZE];
#pragma unroll
    for (int column = 0; column < SIZE; ++column) point[column] = own[column];
    int best = 0, second = 0, best_depth_cost = 0, best_cost = NO_COST, second_cost = NO_COST;
    for (int centre = 0; centre < centre_count; ++centre, centre_noise += 3) {
        const short* other = centres + (Word)centre * width;
        int total = 0;
#pragma unroll
        for (int column = 0; column < SIZE; ++column) {
            const int apart = point[column] - other[column];
            total += FOOTRULE ? abs(apart) : apart * apart;
        }
        const Word distance = FOOTRULE ? (Word)total * total : total;
        Word apart = own[SIZE] - other[SIZE];
        Word misfit = apart * apart * NAT / (noise[1] + centre_noise[1]), squares = 0;
        for (int column = SIZE + 1; column < width; ++column) {
            apart = own[column] - other[column];
            squares += apart * apart;
        }
        misfit += squares * NAT / (noise[2] + centre_noise[2]);
        const int depth_cost = DEPTH_WEIGHT * (log_of(7 * NAT + misfit) - log_of(7 * NAT));
        const Word expected = noise[0] + centre_noise[0];
        const int cost = COMPOSITION_WEIGHT * (log_of(3 * distance + expected) - log_of(expected)) + depth_cost;
        if (cost < best_cost) {
            second = best, second_cost = best_cost;
            best = centre, best_cost = cost, best_depth_cost = depth_cost;
        } else if (cost < second_cost) {
            second = centre, second_cost = cost;
        }
    }
    found[0] = best, found[1] = second, found[2] = second_cost - best_cost, found[3] = best_depth_cost;
}

STEP find_nearest(Word count, const short* points, const Word* noise, const short* centres,
                  const Word* centre_noise, Word centre_count, Word width, Word footrule, int* found) {
    const Word point = own_item();
    if (point >= count) return;
    points += point * width, noise += 3 * point, found += 4 * point;
    if (footrule) {
        find_nearest_by<true>(points, noise, centres, centre_noise, centre_count, width, found);
    } else {
        find_nearest_by<false>(points, noise, centres, centre_noise, centre_count, width, found);
    }
}
