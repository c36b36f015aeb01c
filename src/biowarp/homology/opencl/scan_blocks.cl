// Scores with one work item for each target, and one group for each block and track.
#include "tile.cl"

// strips: [step][track]. border: [block][track][chunk][target], kept from one launch to the next.
// scores: [query][rank - that of the first block], zeroed before the first launch.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void scan_blocks(
    __global int* scores, __global Edge* border, __global const int* matrix, int first_gap,
    int next_gap, __global const Strip* strips, int steps, int tracks,
    __global const uint* words, __global const Block* blocks, int first_block, int targets) {
  __local int profile[ROWS * LETTERS];
  const Gaps gaps = {first_gap, next_gap};
  const int target = get_local_id(0), track = get_group_id(0) % tracks;
  const Block first = blocks[first_block], block = blocks[first_block + get_group_id(0) / tracks];
  const int size = block.chunks * block.width;
  words += block.start;
  border += (size_t)(block.start - first.start) * tracks + (size_t)size * track;
  scores += block.rank - first.rank;

  for (int step = 0; step < steps; step++) {
    __global const Strip* strip = strips + step * tracks + track;
    fill_profile(profile, strip, matrix);
    if (strip->query >= 0 && target < block.width) {
      const bool continues = strip->continues, goes_on = strip->goes_on;
      Tile tile;
      start_tile(&tile, 0, continues);
      uint next_word = words[target];
      Edge next_edge = continues ? border[target] : (Edge)(0);
      for (int at = target; at < size; at += block.width) {
        // The next chunk is asked for now, so that it arrives while this one is computed.
        const uint word = next_word;
        const Edge above = next_edge;
        const int next = at + block.width < size ? at + block.width : at;
        next_word = words[next];
        if (continues) next_edge = border[next];
        const Edge below = advance_chunk(&tile, profile, word, above, gaps);
        if (goes_on) border[at] = below;
      }
      __global int* score = scores + strip->query * targets + target;
      *score = max(*score, tile.best);
    }
  }
}
