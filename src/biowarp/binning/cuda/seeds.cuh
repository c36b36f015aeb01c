// Find the seeds of a piece, and their places in the seed table.

constexpr Bits LOW_BITS = 0x5555555555555555ULL;
constexpr int STARTS_PER_WINDOW = 28;

// Both words of a slot come in one read.
struct __align__(16) Slot {
    Word key, value;
};

__device__ Bits scrambled(Bits value) {
    constexpr Bits multiplier = 0x2545F4914F6CDD1DULL;
    value *= multiplier;
    return (value ^ value >> 29) * multiplier;
}

__device__ unsigned slot_for(Bits hashed, unsigned slots) { return __umulhi(hashed >> 32, slots); }

__device__ unsigned next_slot(unsigned slot, unsigned slots) { return slot + 1 < slots ? slot + 1 : 0; }

__device__ int count_in(Word key) { return min((int)key & ((1 << COUNT_BITS) - 1), MOST_COUNT); }

// 32 bases from `position` on. Those beyond the piece's end mean nothing.
__device__ Bits window(const Bits* bases, int position) {
    const unsigned* halves = (const unsigned*)bases + (position >> 4);
    const int shift = 2 * (position & 15);
    return (Bits)__funnelshift_r(halves[1], halves[2], shift) << 32 |
           __funnelshift_r(halves[0], halves[1], shift);
}

// Of the first `count` bases of a window.
__device__ Bits reverse_complement(Bits bases, int count) {
    bases = __brevll(~bases);
    return ((bases >> 1 & LOW_BITS) | (bases & LOW_BITS) << 1) >> (64 - 2 * count);
}

// Copies the thread block's pieces to shared memory in whole lines, since each is read many times.
// Every thread must call it. Returns its own piece.
__device__ const Bits* staged_piece(const Bits* __restrict__ words, Word pieces) {
    constexpr int BLOCK_WORDS = THREADS * PIECE_WORDS;
    __shared__ Bits staged[BLOCK_WORDS + 1];
    const Word first = (Word)blockIdx.x * BLOCK_WORDS;
    for (int word = threadIdx.x; word <= BLOCK_WORDS; word += THREADS) {
        if (first + word <= pieces * PIECE_WORDS) staged[word] = words[first + word];
    }
    __syncthreads();
    return staged + threadIdx.x * PIECE_WORDS;
}

// Walks one piece's seeds that belong to a block of the table.
class Seeds {
  public:
    Bits kmer;
    unsigned slot;  // where probing starts
    int position;
    bool reversed;

    __device__ Seeds(const Bits* bases, int length, unsigned slots, int low, int high, bool dense)
        : bases(bases), places(length - K + 1), slots(slots), low(low), range(high - low),
          dense(dense) {}

    __device__ bool next() {
        while (true) {
            while (!starts) {
                first += STARTS_PER_WINDOW;
                if (first >= places) return false;
                // A base's low bit tells pyrimidines from purines.
                const Bits middles = window(bases, first + K / 2 - 2);
                const Bits changes = middles ^ middles >> 2;
                starts = changes >> 2 & LOW_BITS;
                if (!dense) starts &= ~(changes | changes >> 4);
                starts &= (1ULL << 2 * min(places - first, STARTS_PER_WINDOW)) - 1;
            }
            position = first + (__ffsll(starts) - 1) / 2;
            starts &= starts - 1;
            const Bits forward = window(bases, position) & ((1ULL << 2 * K) - 1);
            const Bits backward = reverse_complement(forward, K);
            reversed = backward < forward;
            kmer = reversed ? backward : forward;
            const Bits hashed = scrambled(kmer);
            slot = slot_for(hashed, slots);
            if (((unsigned)hashed >> 16) - low < range) return true;
        }
    }

    // Of a seed that was counted.
    __device__ Slot look_up(const Slot* __restrict__ table) const {
        for (unsigned probe = slot;; probe = next_slot(probe, slots)) {
            const Slot held = table[probe];
            if ((Bits)held.key >> COUNT_BITS == kmer) return held;
        }
    }

  private:
    const Bits* bases;
    int places;
    unsigned slots, low, range;
    bool dense;
    int first = -STARTS_PER_WINDOW;
    Bits starts = 0;
};
