// A strip of ROWS query rows, which a work item carries in registers from column to column.
//
// A group runs through the strips of one track, each of its work items on columns of its own. Only a
// strip's last row goes through global memory, the border, on its way to the strip below.
//
// Compiled with ROWS and WIDE defined. WIDE says that 16 bits may not hold a number of the border.
#include "gotoh.cl"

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

// The profile is [row][target letter]. Work items read one row at a time, whose letters lie in
// different banks. The whole group must call this.
INLINE void fill_profile(__local int* profile, __global const Strip* strip,
                         __global const int* matrix) {
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_local_id(0); i < ROWS * LETTERS; i += GROUP)
    profile[i] = matrix[strip->rows[i / LETTERS] * LETTERS + i % LETTERS];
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
INLINE int2 advance_column(Tile* tile, __local const int* scores, int above, int f, Gaps gaps) {
  int diagonal = tile->corner;
  tile->corner = above;
#pragma unroll
  for (int row = 0; row < ROWS; row++) {
    const int h = cell(diagonal, scores[row * LETTERS], &tile->e[row], &f, &tile->best, gaps);
    diagonal = tile->h[row];
    tile->h[row] = h;
  }
  return (int2)(tile->h[ROWS - 1], f);
}

INLINE Edge advance_chunk(Tile* tile, __local const int* profile, uint word, Edge above, Gaps gaps) {
  const int4 h = h_of(above), f = f_of(above);
  const int2 a = advance_column(tile, profile + letter_of(word, 0), h.s0, f.s0, gaps);
  const int2 b = advance_column(tile, profile + letter_of(word, 1), h.s1, f.s1, gaps);
  const int2 c = advance_column(tile, profile + letter_of(word, 2), h.s2, f.s2, gaps);
  const int2 d = advance_column(tile, profile + letter_of(word, 3), h.s3, f.s3, gaps);
  return edge_of((int4)(a.x, b.x, c.x, d.x), (int4)(a.y, b.y, c.y, d.y));
}
