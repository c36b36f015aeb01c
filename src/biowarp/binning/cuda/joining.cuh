// A union-find with a size guard, in rounds whose result does not depend on any order.

__device__ Word depth_of(Word mass) {
    return ((Bits)mass >> 32) * (SPAN_UNIT * DEPTH_UNIT) / max((unsigned)mass, 1u);
}

__device__ bool within_reach(Word depth, Word higher) { return 3 * higher <= 4 * depth + 12 * DEPTH_UNIT; }

__device__ void offer(int group, Word mass, Word large, Word choice, Word* choices) {
    if ((mass & LOW_HALF) < large && choice > choices[group]) atomicMax(&choices[group], choice);
}

// Adds to a counter once for a warp. Returns this thread's place among all that were counted.
__device__ Word count_by_warp(Word* counter, bool counts) {
    const unsigned counting = __ballot_sync(WHOLE_WARP, counts), lane = threadIdx.x % 32;
    const Word before = lane == 0 && counting ? add_to(counter, __popc(counting)) : 0;
    return __shfl_sync(WHOLE_WARP, before, 0) + __popc(counting & ((1u << lane) - 1));
}

STEP weigh_pieces(Word pieces, Word* masses, int* labels) {
    const Word piece = own_item();
    if (piece >= pieces) return;
    const Word shared = masses[piece] >> 32, counts = masses[piece] & LOW_HALF;
    labels[piece] = shared ? piece : SET_ASIDE;
    if (!shared) return;
    const Word span = max((unsigned)(shared * shared * SPAN_UNIT) / (unsigned)counts, 1u);
    masses[piece] = shared << 32 | (2 * counts < shared * MOST_COUNT ? span : 0);
}

STEP offer_overlaps(Word sides, Word* overlaps, Word least_score, Word most_depth, const int* labels,
                    const Word* masses, Word large, Word* choices) {
    const Word side = own_item();
    if (side >= sides) return;
    const Word overlap = overlaps[side];
    if (overlap >> 32 < least_score) return;
    const int first = labels[side / 2], second = labels[overlap & LOW_HALF];
    if (first == second) {
        overlaps[side] = 0;
        return;
    }
    const Word one = masses[first], other = masses[second];
    if (min(one & LOW_HALF, other & LOW_HALF) >= large) {
        overlaps[side] = 0;
        return;
    }
    const Word deeper = max(depth_of(one), depth_of(other));
    if (deeper > most_depth || !within_reach(min(depth_of(one), depth_of(other)), deeper)) return;
    const Word choice = (overlap & ~LOW_HALF) | (first ^ second);
    offer(first, one, large, choice, choices);
    offer(second, other, large, choice, choices);
}

STEP hook_groups(Word pieces, const Word* choices, int* labels, Word* hooked) {
    const Word group = own_item();
    const Word choice = group < pieces ? choices[group] : 0, chosen = group ^ (choice & LOW_HALF);
    const bool hooks = choice && (chosen < group || choices[chosen] != choice);
    if (hooks) labels[group] = chosen;
    const int count = __syncthreads_count(hooks);
    if (threadIdx.x == 0 && count) add_to(hooked, count);
}

STEP flatten_groups(Word pieces, Word* choices, int* labels, Word* masses) {
    const Word piece = own_item();
    if (piece >= pieces) return;
    const int label = labels[piece];
    if (label == SET_ASIDE) return;
    int root = label;
    while (labels[root] != root) root = labels[root];
    if (root != label) labels[piece] = root;
    if (choices[piece]) {
        choices[piece] = 0;
        if (root != piece) add_to(&masses[root], masses[piece]);
    }
}

STEP list_groups(Word pieces, const int* labels, const Word* masses, Slot* listed, Word* count) {
    const Word piece = own_item();
    const bool is_root = piece < pieces && labels[piece] == piece;
    const Word row = count_by_warp(count, is_root);
    if (is_root) listed[row] = {piece, masses[piece]};
}

STEP number_roots(Word count, const Word* roots, Word* numbers) {
    if (own_item() < count) numbers[roots[own_item()]] = own_item();
}

STEP renumber_labels(Word pieces, const Word* numbers, int* labels) {
    const Word piece = own_item();
    if (piece < pieces && labels[piece] != SET_ASIDE) labels[piece] = numbers[labels[piece]];
}
