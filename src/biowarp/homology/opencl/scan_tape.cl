// Marks with one work item for each stretch of a tape, and one group for GROUP stretches and a track.
//
// Until its last cell, an alignment's head scores below the cutoff. So nothing is lost if
//   - a stretch starts as if every cell to its left held the cutoff less one. That fades over `lead`
//     columns, in which nothing is marked, since the stretch before covers them;
//   - cells are lowered to the cutoff less one after each segment. A strong match then casts no
//     long shadow of marks, and the numbers stay small.
//
// Compiled with SEGMENT defined.
#include "tile.cl"

#define SEGMENT_CHUNKS (SEGMENT / CHUNK)

INLINE uint word_at(__global const uint* words, int word_count, int at) {
  return at >= 0 && at < word_count ? words[at] : PADDING * 0x01010101u;
}

INLINE void lower_tile(Tile* tile, int ceiling) {
#pragma unroll
  for (int row = 0; row < ROWS; row++) {
    tile->h[row] = min(tile->h[row], ceiling);
    tile->e[row] = min(tile->e[row], ceiling);
  }
  tile->corner = min(tile->corner, ceiling);
  tile->best = 0;
}

// first_segment, segments, stretch, lead: in segments. The launch covers `segments` from the first.
// strips: [step][track]. border: [group][chunk][work item], kept from one launch to the next.
// marks: a bit for each [query][segment], with rows of whole words; zeroed before the first launch.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void scan_tape(
    __global uint* marks, __global Edge* border, __global const int* matrix, int first_gap,
    int next_gap, __global const Strip* strips, int steps, int tracks, __global const uint* words,
    int word_count, int first_segment, int segments, int stretch, int lead) {
  __local int profile[ROWS * LETTERS];
  const Gaps gaps = {first_gap, next_gap};
  const int track = get_group_id(0) % tracks;
  const int start = (get_group_id(0) / tracks * GROUP + get_local_id(0)) * stretch;
  const int stop = min(start + stretch, segments);
  const int first_word = (first_segment + start - lead) * SEGMENT_CHUNKS;
  const int chunks = (lead + stop - start) * SEGMENT_CHUNKS;
  border += get_group_id(0) * (lead + stretch) * SEGMENT_CHUNKS * GROUP + get_local_id(0);

  for (int step = 0; step < steps; step++) {
    __global const Strip* strip = strips + step * tracks + track;
    fill_profile(profile, strip, matrix);
    if (strip->query >= 0 && start < stop) {
      const bool continues = strip->continues, goes_on = strip->goes_on;
      const int cutoff = strip->cutoff;
      Tile tile;
      start_tile(&tile, first_word >= 0 ? cutoff - 1 : 0, continues);
      uint next_word = word_at(words, word_count, first_word);
      Edge next_edge = continues ? border[0] : (Edge)(0);
      for (int chunk = 0; chunk < chunks; chunk++) {
        const uint word = next_word;
        const Edge above = next_edge;
        next_word = word_at(words, word_count, first_word + chunk + 1);
        if (continues) next_edge = border[min(chunk + 1, chunks - 1) * GROUP];
        const Edge below = advance_chunk(&tile, profile, word, above, gaps);
        if (goes_on) border[chunk * GROUP] = below;
        if ((chunk + 1) % SEGMENT_CHUNKS == 0) {
          const int segment = start - lead + chunk / SEGMENT_CHUNKS;
          if (tile.best >= cutoff && segment >= start)
            atomic_or(marks + strip->query * ((segments + 31) / 32) + segment / 32,
                      1u << segment % 32);
          lower_tile(&tile, cutoff - 1);
        }
      }
    }
  }
}
