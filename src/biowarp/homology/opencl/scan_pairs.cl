// Scores with one group for each pair, for targets that would keep one work item busy long after
// the rest had finished.
//
// Here the target runs down the rows and the query along the columns. Each work item holds PAIR_ROWS
// rows, and works one column behind the one above. A target longer than the group's rows takes
// several passes, which hand their last row on through the border.
#include "gotoh.cl"

#define PASS_CHUNKS (GROUP * PAIR_ROWS / CHUNK)

INLINE Block block_of(__global const Block* blocks, int block_count, int rank) {
  int low = 0, high = block_count - 1;
  while (low < high) {
    const int middle = (low + high + 1) / 2;
    if (blocks[middle].rank <= rank) low = middle;
    else high = middle - 1;
  }
  return blocks[low];
}

// residues, offsets: the queries. border: [target][residue], kept from one launch to the next.
// scores: [query][rank - first_rank], zeroed before the first launch.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void scan_pairs(
    __global int* scores, __global int2* border, __global const int* matrix, int first_gap,
    int next_gap, __global const uchar* residues, __global const int* offsets, int queries,
    __global const uint* words, __global const Block* blocks, int block_count, int first_rank,
    int targets, int first_pass, int last_pass) {
  __local int table[LETTERS * LETTERS];
  __local int2 handed[2][GROUP];  // h and f of each work item's last row, in even and odd steps
  const Gaps gaps = {first_gap, next_gap};
  const int item = get_local_id(0);
  const int query = get_group_id(0) % queries, target = get_group_id(0) / queries;
  const Block block = block_of(blocks, block_count, first_rank + target);
  const int columns = offsets[query + 1] - offsets[query];
  residues += offsets[query];
  border += (size_t)target * offsets[queries] + offsets[query];
  words += block.start + first_rank + target - block.rank;
  for (int i = item; i < LETTERS * LETTERS; i += GROUP) table[i] = matrix[i];

  int best = 0;
  const int passes = min(last_pass, (block.chunks + PASS_CHUNKS - 1) / PASS_CHUNKS);
  for (int pass = first_pass; pass < passes; pass++) {
    const int chunks_left = block.chunks - pass * PASS_CHUNKS;
    const int busy_items = min((chunks_left * CHUNK + PAIR_ROWS - 1) / PAIR_ROWS, GROUP);
    int letters[PAIR_ROWS], h[PAIR_ROWS], e[PAIR_ROWS], corner = 0;
#pragma unroll
    for (int row = 0; row < PAIR_ROWS; row++) {
      const int chunk = pass * PASS_CHUNKS + item * (PAIR_ROWS / CHUNK) + row / CHUNK;
      letters[row] =
          chunk < block.chunks ? letter_of(words[chunk * block.width], row % CHUNK) : PADDING;
      h[row] = e[row] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    const bool reads_border = item == 0 && pass > 0;
    int next_residue = residues[0];
    int2 next_edge = reads_border ? border[0] : (int2)(0);
    for (int step = 0; step < columns + busy_items - 1; step++) {
      const int column = step - item;
      if (item < busy_items && column >= 0 && column < columns) {
        __local const int* scores_of = table + next_residue * LETTERS;
        const int2 above = item ? handed[(step + 1) % 2][item - 1] : next_edge;
        const int next = min(column + 1, columns - 1);
        next_residue = residues[next];
        if (reads_border) next_edge = border[next];
        int diagonal = corner, f = above.y;
        corner = above.x;
#pragma unroll
        for (int row = 0; row < PAIR_ROWS; row++) {
          const int here = cell(diagonal, scores_of[letters[row]], &e[row], &f, &best, gaps);
          diagonal = h[row];
          h[row] = here;
        }
        const int2 below = (int2)(h[PAIR_ROWS - 1], f);
        handed[step % 2][item] = below;
        if (item == GROUP - 1) border[column] = below;
      }
      // Global too: the last work item overwrites the border that the first read in earlier steps.
      barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
  }
  if (best) atomic_max(scores + query * targets + target, best);
}
