// Count the q-mers of groups, and hand their bins back to their fragments.

// Whether a piece is among those that leave its group about so deep.
__device__ bool is_sampled(Word piece, Word mass, Word depth) {
    return (Word)(scrambled(piece + 1) >> 48) * depth_of(mass) < depth * DEPTH_UNIT << 16;
}

STEP tally_samples(Word pieces, const int* labels, const Word* masses, const int* sample_starts,
                   Word* tallies) {
    const Word piece = own_item();
    if (piece >= pieces) return;
    const int group = labels[piece];
    if (group == SET_ASIDE || !is_sampled(piece, masses[group], TALLY_DEPTH)) return;
    int sample = 0;
    while (piece >= sample_starts[sample + 1]) ++sample;
    add_to(tallies + group, 1LL << 16 * (sample & 3));
}

STEP profile_groups(Word pieces, const Bits* __restrict__ words, const Byte* lengths, const int* labels,
                    Word first_group, Word groups, const Word* masses, const int* sample_starts,
                    Word samples, const Byte* __restrict__ columns, Word* rows) {
    constexpr int QMERS_PER_WINDOW = 32 - Q + 1;
    const Word piece = own_item();
    if (piece >= pieces) return;
    const Word group = labels[piece] - first_group;
    if (group < 0 || group >= groups) return;
    int sample = 0;
    while (piece >= sample_starts[sample + 1]) ++sample;
    Word* row = rows + group * (PROFILE_WORDS + samples);
    const int length = lengths[piece];
    add_to(row + PROFILE_WORDS + sample, length);
    if (!is_sampled(piece, masses[group], PROFILE_DEPTH)) return;
    for (int first = 0; first < length - Q + 1; first += QMERS_PER_WINDOW) {
        Bits bases = window(words + piece * PIECE_WORDS, first);
        for (int left = min(length - Q + 1 - first, QMERS_PER_WINDOW); left; --left, bases >>= 2) {
            atomicAdd((int*)row + columns[bases & ((1 << 2 * Q) - 1)], 1);
        }
    }
}

STEP place_fragments(Word fragments, const int* starts, const int* labels, const Word* ballots, int* bins) {
    const Word fragment = own_item();
    if (fragment >= fragments) return;
    Word best = -1;
    for (int piece = starts[fragment]; piece < starts[fragment + 1]; ++piece) {
        if (labels[piece] != SET_ASIDE) best = max(best, ballots[labels[piece]]);
    }
    bins[fragment] = best >= 0 ? (int)best : NO_GROUP;
}
