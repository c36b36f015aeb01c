// Lifting, weighing and merging: see cpu/joining.py. Each step ends with a barrier.

STEP void lift(const Work& work, const Move& move, const int* source) {
  EACH(row, move.rows) work.heads()[row] = -1;
  __syncthreads();
  EACH(index, move.moving * work.longest) {
    const int sequence = work.movers[index / work.longest];
    const int residue = work.offsets[sequence] + index % work.longest;
    if (residue >= work.offsets[sequence + 1]) continue;
    const int row = source[residue] - move.low;
    if (row < 0 || row >= move.rows) continue;
    work.links[residue] = atomicExch(work.heads() + row, residue);
    work.columns[residue] = ~row;
  }
  __syncthreads();
}

STEP void put_back(const Work& work, const Move& move) {
  EACH(index, move.moving * work.longest) {
    const int sequence = work.movers[index / work.longest];
    const int residue = work.offsets[sequence] + index % work.longest;
    if (residue < work.offsets[sequence + 1] && work.columns[residue] < 0)
      work.columns[residue] = move.low + ~work.columns[residue];
  }
  __syncthreads();
}

// For one warp: calls visit(the partner's column, weight) for a row's entries, with all lanes
// together. Lanes without an entry get PARKED.
template <class Visit>
STEP void visit_row(const Work& work, int row, Visit visit) {
  constexpr int AHEAD = 4;
  for (int residue = work.heads()[row]; residue >= 0;) {
    const Long first = __ldg(work.starts + residue);
    const int count = __ldg(work.starts + residue + 1) - first;
    residue = work.links[residue];
    for (int base = 0; base < count; base += AHEAD * WARP) {
      unsigned entries[AHEAD];
      int columns[AHEAD];
#pragma unroll
      for (int k = 0; k < AHEAD; k++) {
        const int at = base + k * WARP + lane();
        entries[k] = at < count ? __ldg(work.entries + first + at) : 0;
      }
#pragma unroll
      for (int k = 0; k < AHEAD; k++)
        columns[k] = entries[k] ? work.columns[entries[k] >> WEIGHT_BITS] : PARKED;
#pragma unroll
      for (int k = 0; k < AHEAD; k++)
        if (base + k * WARP < count) visit(columns[k], weight_of(entries[k]));
    }
  }
}

// For one warp: what a lifted row adds to the objective in each of two columns.
STEP void weigh(const Work& work, int row, int one, int other, Long& in_one, Long& in_other) {
  in_one = in_other = 0;
  visit_row(work, row, [&](int there, int weight) {
    in_one += weight * (2 * (there == one) + (there == ~row));
    in_other += weight * (2 * (there == other) + (there == ~row));
  });
  in_one = over_lanes(in_one, Sum()) / 2;
  in_other = over_lanes(in_other, Sum()) / 2;
}

// Whether the pairing changes anything, and its gain. Rows that stay put need no scan.
STEP bool weigh_changes(const Work& work, const Move& move, Long& gain) {
  const bool grafting = move.action == GRAFT;
  bool changed = grafting;
  gain = 0;
  // Changes come in runs, so neighbouring rows go to different warps.
  for (int base = warp(); base < move.rows; base += blockDim.x) {
    const int own = base + lane() * warps();
    const int partner = own < move.rows ? work.pairing()[own] : own;
    const bool moves = own < move.rows && (grafting || partner != own) && work.heads()[own] >= 0;
    changed |= moves;
    Long lost = 0, gained = 0;
    for (unsigned left = __ballot_sync(ALL, moves && !SUM_OF_PAIRS); left; left &= left - 1) {
      const int owner = __ffs(left) - 1, row = base + owner * warps();
      const int column = __shfl_sync(ALL, partner == UNPAIRED ? PARKED : move.low + partner, owner);
      Long before, after;
      weigh(work, row, move.low + row, column, before, after);
      if (lane() == owner) lost = before, gained = after;
    }
    if (own < move.rows) work.gained()[own] = gained;
    if (own < move.rows && !grafting) work.lost()[own] = lost;
    gain += gained - lost;
  }
  if (!__syncthreads_or(changed)) return false;
  gain = over_block(gain, Sum(), Long(0));
  return true;
}

// For each row, the last paired one up to it, or -1.
STEP void find_anchors(const Work& work, int rows, int* anchors) {
  scan(rows, Largest(), -1, [&](int row) { return work.pairing()[row] == UNPAIRED ? -1 : row; },
       [&](int row, int anchor) { anchors[row] = anchor; });
}

// Follows the pairing, and returns the new width. If that is too wide, does nothing and returns 0.
STEP int merge(const Work& work, const Move& move, int width) {
  const int low = move.low, rows = move.rows, span = move.span;
  const int *pairing = work.pairing(), *heads = work.heads();
  int *filled = work.spare(0), *anchors = work.spare(1), *loners = work.spare(2);
  int* ends = work.spare(3);  // first the lone rows just before a column, then all up to its end
  int *row_numbers = work.spare(4), *column_numbers = work.spare(5);
  const auto is_lone = [&](int row) { return pairing[row] == UNPAIRED && heads[row] >= 0; };
  const auto gate = [&](int row) { return anchors[row] < 0 ? 0 : pairing[anchors[row]] + 1; };

  EACH(column, span + 1) filled[column] = move.action == JOIN && column < span, ends[column] = 0;
  find_anchors(work, rows, anchors);
  EACH(row, rows) {
    if (is_lone(row)) atomicAdd(ends + gate(row), 1);
    else if (heads[row] >= 0) filled[pairing[row]] = 1;
  }
  if (move.action != JOIN)
    visit_all(work.columns, work.residues, [&](int, int column) {
      if (unsigned(column - low) < unsigned(span)) filled[column - low] = 1;
    });
  scan(rows, Sum(), 0, is_lone, [&](int row, int total) { loners[row] = total; });
  const int growth = scan(span + 1, Sum(), 0, [&](int at) { return ends[at] + filled[at]; },
                          [&](int at, int total) { ends[at] = total; }) - span;
  if (width + growth > work.widest) return 0;

  EACH(column, width - low) {
    const bool inside = column < span;
    const int number = column_numbers[column] = low + (inside ? ends[column] - 1 : column + growth);
    if (!inside || filled[column])
      work.new_scores()[number] = work.scores[low + column] - (inside ? work.lost()[column] : 0);
  }
  __syncthreads();
  EACH(row, rows) {
    if (is_lone(row)) {
      const int before = anchors[row] < 0 ? 0 : ends[gate(row) - 1] - loners[anchors[row]];
      work.new_scores()[row_numbers[row] = low + before + loners[row] - 1] = work.gained()[row];
    } else if (heads[row] >= 0) {
      work.new_scores()[row_numbers[row] = column_numbers[pairing[row]]] += work.gained()[row];
    }
  }
  __syncthreads();
  EACH(column, width + growth - low) work.scores[low + column] = work.new_scores()[low + column];
  visit_all(work.columns, work.residues, [&](int residue, int column) {
    if (column < 0) work.columns[residue] = row_numbers[~column];
    else if (low <= column && column < PARKED) work.columns[residue] = column_numbers[column - low];
  });
  return width + growth;
}

// Calls put(residue, its weight with the others of its column from `least(residue)` on).
// Eight lanes share a residue. The calling threads are `thread` of `threads`.
template <class From, class Put>
STEP void weigh_residues(const Long* starts, const unsigned* entries, const int* columns,
                         int residues, int thread, int threads, From least, Put put) {
  constexpr int TEAM = 8;
  for (int base = (thread - lane()) / TEAM; base < residues; base += threads / TEAM) {
    const int residue = base + lane() / TEAM;
    int total = 0;
    if (residue < residues) {
      const int column = columns[residue];
      const Long stop = __ldg(starts + residue + 1);
#pragma unroll 4
      for (Long at = __ldg(starts + residue) + lane() % TEAM; at < stop; at += TEAM) {
        const unsigned entry = __ldg(entries + at);
        const int partner = entry >> WEIGHT_BITS;
        total += partner >= least(residue) && columns[partner] == column ? weight_of(entry) : 0;
      }
    }
    total = over_lanes(total, Sum(), TEAM);
    if (residue < residues && lane() % TEAM == 0) put(residue, total);
  }
}

STEP void score_columns(const Work& work, int width) {
  EACH(column, width) work.scores[column] = 0;
  __syncthreads();
  weigh_residues(
      work.starts, work.entries, work.columns, work.residues, threadIdx.x, blockDim.x,
      [](int residue) { return residue; },
      [&](int residue, int total) { add_to(work.scores + work.columns[residue], total); });
  __syncthreads();
}
