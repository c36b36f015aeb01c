// Count seeds in a hash table that all threads share.

// Past the multiprocessor's own cache, where a count that should have stopped could stay low.
__device__ Slot read_fresh(const Slot* slot) {
    const longlong2 both = __ldcg((const longlong2*)slot);
    return {both.x, both.y};
}

STEP count_seeds(Word pieces, const Bits* __restrict__ words, const Byte* lengths, Slot* table,
                 Word slots, Word low, Word high, Word dense, Word salt, Word* full) {
    const Bits* bases = staged_piece(words, pieces);
    const Word piece = own_item();
    if (piece >= pieces || *full) return;
    const int length = lengths[piece];
    Seeds seeds(bases, length, slots, low, high, dense);
    const Word leader = (Word)(scrambled(piece + salt) >> 49) << 48 | piece << 17 | length << 9;
    while (seeds.next()) {
        unsigned slot = seeds.slot;
        Slot held;
        for (int probes = 0;; slot = next_slot(slot, slots)) {
            held = read_fresh(table + slot);
            if (!held.key && !(held.key = claim(&table[slot].key, seeds.kmer << COUNT_BITS | 1))) break;
            if ((Bits)held.key >> COUNT_BITS == seeds.kmer) {
                if (count_in(held.key) < MOST_COUNT) add_to(&table[slot].key, 1);
                break;
            }
            if (++probes == MOST_PROBES) {
                *full = 1;
                return;
            }
        }
        const Word place = leader | seeds.position << 1 | seeds.reversed;
        if (place > held.value) atomicMax(&table[slot].value, place);
    }
}

STEP add_to_spectrum(Word slots, const Slot* table, Word* spectrum) {
    const Word slot = own_item();
    __shared__ unsigned counted[SPECTRUM_SIZE];
    for (int count = threadIdx.x; count < SPECTRUM_SIZE; count += THREADS) counted[count] = 0;
    __syncthreads();
    if (slot < slots && table[slot].key) {
        atomicAdd(&counted[min(count_in(table[slot].key), SPECTRUM_SIZE - 1)], 1u);
    }
    __syncthreads();
    for (int count = threadIdx.x; count < SPECTRUM_SIZE; count += THREADS) {
        if (counted[count]) add_to(&spectrum[count], counted[count]);
    }
}
