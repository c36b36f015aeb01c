// A strip of ROWS query rows, which a work item carries in registers from column to column.
//
// A group runs through the strips of one track, each of its work items on columns of its own. Only a
// strip's last row goes through global memory, the border, on its way to the strip below.
//
// Compiled with these defined:
//   ROWS    a multiple of 4
//   COPIES  of the profile. With 8, neighbours never read different words from one bank.
//   WIDE    whether the border needs 32 bits for a number, or 16 will do
#include "gotoh.cl"

#define QUADS (ROWS / 4)
#define PROFILE_SIZE (LETTERS * QUADS * COPIES)

typedef struct {
  int query;      // negative once the track has ended
  int continues;  // whether the strip above holds the same query
  int goes_on;    // whether the strip below does
  int cutoff;
  uchar rows[ROWS];
} Strip;

typedef struct {
  int h[ROWS], e[ROWS];
  int corner;  // h in the row above
  int best;
} Tile;

// h and f of one row, for each column of a chunk.
#if WIDE
typedef int8 Edge;
INLINE int4 h_of(Edge edge) { return edge.lo; }
INLINE int4 f_of(Edge edge) { return edge.hi; }
INLINE Edge edge_of(int4 h, int4 f) { return (int8)(h, f); }
#else
typedef uint4 Edge;
INLINE int4 h_of(Edge edge) { return as_int4(edge & 0xffffu); }
INLINE int4 f_of(Edge edge) { return as_int4(edge >> 16); }
INLINE Edge edge_of(int4 h, int4 f) { return as_uint4(h) + (as_uint4(f) << 16); }
#endif

// The profile is [target letter][four rows][copy]. The whole group must call this.
INLINE void fill_profile(__local int4* profile, __global const Strip* strip,
                         __global const int* matrix) {
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int entry = get_local_id(0); entry < LETTERS * QUADS; entry += GROUP) {
    __global const uchar* rows = strip->rows + entry % QUADS * 4;
    __global const int* column = matrix + entry / QUADS;
    const int4 scores = (int4)(column[rows[0] * LETTERS], column[rows[1] * LETTERS],
                               column[rows[2] * LETTERS], column[rows[3] * LETTERS]);
    for (int copy = 0; copy < COPIES; copy++)
      profile[entry * COPIES + (entry + copy) % COPIES] = scores;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// As if every cell to the left held `score`.
INLINE void start_tile(Tile* tile, int score, bool continues) {
#pragma unroll
  for (int row = 0; row < ROWS; row++) tile->h[row] = tile->e[row] = score;
  tile->corner = continues ? score : 0;
  tile->best = 0;
}

// Takes h and f of the row above, and returns those of the last row.
INLINE int2 advance_column(Tile* tile, __local const int4* profile, int letter, int above, int f,
                           Gaps gaps) {
  __local const int4* column = profile + letter * QUADS * COPIES + get_local_id(0) % COPIES;
  int diagonal = tile->corner;
  tile->corner = above;
#pragma unroll
  for (int quad = 0; quad < QUADS; quad++) {
    const int4 four = column[quad * COPIES];
    const int scores[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int row = 4 * quad + i;
      const int h = cell(diagonal, scores[i], &tile->e[row], &f, gaps);
      diagonal = tile->h[row];
      tile->h[row] = h;
      tile->best = max(tile->best, h);
    }
  }
  return (int2)(tile->h[ROWS - 1], f);
}

INLINE Edge advance_chunk(Tile* tile, __local const int4* profile, uint word, Edge above,
                          Gaps gaps) {
  const int4 h = h_of(above), f = f_of(above);
  const int2 a = advance_column(tile, profile, letter_of(word, 0), h.s0, f.s0, gaps);
  const int2 b = advance_column(tile, profile, letter_of(word, 1), h.s1, f.s1, gaps);
  const int2 c = advance_column(tile, profile, letter_of(word, 2), h.s2, f.s2, gaps);
  const int2 d = advance_column(tile, profile, letter_of(word, 3), h.s3, f.s3, gaps);
  return edge_of((int4)(a.x, b.x, c.x, d.x), (int4)(a.y, b.y, c.y, d.y));
}
