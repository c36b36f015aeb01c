// Crossover between the cuts that two alignments share: see cpu/crossover.py.

// Takes each block in which the other scores higher. Returns the width.
STEP int take_better_blocks(const Work& work, int width, const int* other_columns,
                            const Long* other_scores) {
  // Of the other's columns: the lowest of the residues from a cut on, and the end of those before.
  int *lowest = work.spare(0), *reach = work.spare(1);
  int *firsts = work.spare(2), *stops = work.spare(3);  // of each column's block
  int *taken = work.spare(4), *shifts = work.spare(5);
  Long* leads = work.gained();  // of the other over this one, before each cut
  const auto is_cut = [&](int at) { return reach[at] <= lowest[at]; };

  EACH(at, width + 1) lowest[at] = PARKED, reach[at] = 0;
  __syncthreads();
  visit_all(work.columns, work.residues, [&](int residue, int column) {
    const int there = __ldg(other_columns + residue);
    atomicMin(lowest + column, there);
    atomicMax(reach + column + 1, there + 1);
  });
  scan(width + 1, Least(), PARKED, [&](int back) { return lowest[width - back]; },
       [&](int back, int least) { lowest[width - back] = least; });
  scan(width + 1, Largest(), 0, [&](int at) { return reach[at]; },
       [&](int at, int most) { reach[at] = most; });
  scan(width, Largest(), 0, [&](int column) { return is_cut(column) ? column : 0; },
       [&](int column, int first) { firsts[column] = first; });
  scan(width, Least(), width, [&](int back) { return is_cut(width - back) ? width - back : width; },
       [&](int back, int stop) { stops[width - back - 1] = stop; });
  scan(width + 1, Sum(), Long(0),
       [&](int at) {
         if (at == 0) return Long(0);
         Long lead = -work.scores[at - 1];
         for (int there = reach[at - 1]; there < reach[at]; there++) lead += other_scores[there];
         return lead;
       },
       [&](int at, Long lead) { leads[at] = lead; });

  bool changed = false;
  EACH(column, width) {
    taken[column] = leads[stops[column]] > leads[firsts[column]];
    changed |= taken[column];
  }
  if (!__syncthreads_or(changed)) return width;
  const auto growth_at = [&](int column) {
    const int first = firsts[column], stop = stops[column];
    return taken[column] && column + 1 == stop ? reach[stop] - reach[first] - (stop - first) : 0;
  };
  const int new_width = width + scan(width, Sum(), 0, growth_at, [&](int column, int growth) {
    const int first = firsts[column];
    shifts[column] = growth - growth_at(column) + (taken[column] ? first - reach[first] : 0);
  });
  if (new_width > work.widest) return width;
  EACH(column, width) {
    if (!taken[column]) work.new_scores()[column + shifts[column]] = work.scores[column];
    else
      for (int there = reach[column]; there < reach[column + 1]; there++)
        work.new_scores()[there + shifts[column]] = other_scores[there];
  }
  __syncthreads();
  EACH(column, new_width) work.scores[column] = work.new_scores()[column];
  visit_all(work.columns, work.residues, [&](int residue, int column) {
    work.columns[residue] = shifts[column] + (taken[column] ? other_columns[residue] : column);
  });
  return new_width;
}
