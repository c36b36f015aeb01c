// Check each piece against the leaders of its seeds.

// A leader, turned to face the same way as the piece.
struct Candidate {
    int leader;
    short offset;  // where it starts
    Byte length;
    bool opposite;
};

__device__ int overlap_score(const Bits* bases, int length, const Bits* words, Candidate other) {
    const Bits* leader = words + (Word)other.leader * PIECE_WORDS;
    const int begin = max(other.offset, 0), end = min(other.offset + other.length, length);
    int score = end - begin;
    for (int first = begin; first < end; first += 32) {
        const int count = min(end - first, 32), own = first - other.offset;
        Bits theirs = window(leader, other.opposite ? other.length - own - count : own);
        if (other.opposite) theirs = reverse_complement(theirs, count);
        const Bits unlike = window(bases, first) ^ theirs;
        score -= MISMATCH_COST * __popcll((unlike | unlike >> 1) & LOW_BITS >> (64 - 2 * count));
    }
    return score;
}

// Candidates wait in a buffer, so that a warp's threads check theirs at the same time.
STEP check_overlaps(Word pieces, const Bits* __restrict__ words, const Byte* lengths,
                    const Slot* __restrict__ table, Word slots, Word low, Word high, Word dense,
                    Word* seed_sums, longlong2* overlaps) {
    constexpr int BUFFERED = 8;
    __shared__ Candidate buffer[BUFFERED][THREADS];
    const Bits* bases = staged_piece(words, pieces);
    const Word piece = own_item();
    if (piece >= pieces) return;
    const int length = lengths[piece];
    Seeds seeds(bases, length, slots, low, high, dense);
    longlong2 best = overlaps[piece];  // to the left and to the right
    Word seed_sum = seed_sums[piece];
    Candidate last = {-1};
    for (bool more = true; more;) {
        int waiting = 0;
        while (waiting < BUFFERED && (more = seeds.next())) {
            const Slot held = seeds.look_up(table);
            if (count_in(held.key) > 1) seed_sum += 1LL << 32 | count_in(held.key);
            Candidate found = {(int)(held.value >> 17) & 0x7FFFFFFF, 0, (Byte)(held.value >> 9),
                               seeds.reversed != (held.value & 1)};
            const int position = held.value >> 1 & 255;
            found.offset = seeds.position - (found.opposite ? found.length - K - position : position);
            const bool seen = found.leader == last.leader && found.offset == last.offset &&
                              found.opposite == last.opposite;
            if (found.leader != piece && !seen) buffer[waiting++][threadIdx.x] = last = found;
        }
        for (int index = 0; index < waiting; ++index) {
            const Candidate other = buffer[index][threadIdx.x];
            const Word score = overlap_score(bases, length, words, other);
            if (score < K) continue;
            if (2 * other.offset + other.length > length) {
                best.y = max(best.y, score << 32 | other.leader);
            } else {
                best.x = max(best.x, score << 32 | other.leader);
            }
        }
    }
    overlaps[piece] = best;
    seed_sums[piece] = seed_sum;
}
