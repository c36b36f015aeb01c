// What all kernels share: the recurrence and the layout of the targets.
//
// h is a cell's best score, and e and f its best that ends in a gap along the row and down the
// column. Only f is held at zero or more, which does the same for h.
//
// Compiled with GROUP (work items in a group), LETTERS and PADDING defined. The letter PADDING
// scores below zero against all, so rows and columns of it raise no maximum.

#define CHUNK 4  // letters in a word of the targets
#define INLINE static inline __attribute__((always_inline))

typedef struct {
  int first, next;  // what the first residue of a gap costs, and each one after it
} Gaps;

// Up to GROUP targets of similar length, padded to the longest and interleaved, so that neighbouring
// work items read neighbouring words. Word c of its target t is words[start + c x width + t].
typedef struct {
  int start, width, chunks;
  int rank;  // of its first target
} Block;

// Returns h, and moves e and f on to the next cells. A sum can wrap only after a score too large to
// report has been seen, so it is unsigned merely to be defined.
INLINE int cell(int diagonal, int score, int* e, int* f, int* best, Gaps gaps) {
  const int matched = as_int(as_uint(diagonal) + as_uint(score));
  const int h = max(max(matched, *e), *f);
  // The best alignment ends in a match. Using the sum twice also keeps NVIDIA's compiler from
  // fusing it into a maximum, so it runs on another pipe, beside the maxima.
  *best = max(*best, matched);
  const int opened = h - gaps.first;
  *e = max(*e - gaps.next, opened);
  *f = max(max(*f - gaps.next, opened), 0);
  return h;
}

INLINE int letter_of(uint word, int column) {
#ifdef __ENDIAN_LITTLE__
  return word >> 8 * column & 0xff;
#else
  return word >> 8 * (CHUNK - 1 - column) & 0xff;
#endif
}
