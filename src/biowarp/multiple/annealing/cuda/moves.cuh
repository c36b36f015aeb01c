// Choosing the next move: see cpu/moves.py. All threads come to the same one.

// Sets the sides from is_moving(place in the guide), and lists the movers. Returns their number.
template <class IsMoving>
STEP int list_movers(const Work& work, const int* guide, IsMoving is_moving) {
  return scan(work.sequences, Sum(), 0, is_moving, [&](int place, int movers) {
    if (is_moving(place)) work.movers[movers - 1] = guide[GUIDE_FIELDS * place + LEAF];
  });
}

// Parks all sequences but those of this join, whose smaller side moves.
STEP Move next_join(const Work& work, const int* guide, int join) {
  const int* fields = guide + GUIDE_FIELDS * join;
  const int first = fields[FIRST], middle = fields[MIDDLE], stop = fields[STOP];
  const auto side_of = [&](int place) {
    if (place < first || place >= stop) return ABSENT;
    return (place < middle) == (middle - first <= stop - middle) ? MOVING : STAYING;
  };
  int rows = 0, span = 0;
  for (int base = warp(); base < work.sequences; base += blockDim.x) {
    const int place = base + lane() * warps(), side = side_of(place);
    int start = 0, end = 0;
    bool rewrite = false;
    if (place < work.sequences) {
      const int sequence = guide[GUIDE_FIELDS * place + LEAF];
      start = work.offsets[sequence], end = work.offsets[sequence + 1];
      rewrite = join == 0 || (side == ABSENT) != (work.sides[sequence] == ABSENT);
      work.sides[sequence] = side;
      const int width = join ? work.columns[end - 1] % PARKED + 1 : end - start;
      if (side == MOVING) rows = max(rows, width);
      if (side == STAYING) span = max(span, width);
    }
    __syncwarp();
    for (unsigned left = __ballot_sync(ALL, rewrite); left; left &= left - 1) {
      const int owner = __ffs(left) - 1;
      const int from = __shfl_sync(ALL, start, owner), to = __shfl_sync(ALL, end, owner);
      const int parking = __shfl_sync(ALL, side, owner) == ABSENT ? PARKED : 0;
      for (int residue = from + lane(); residue < to; residue += WARP)
        work.columns[residue] = parking + (join ? work.columns[residue] % PARKED : residue - from);
    }
  }
  rows = over_block(rows, Largest(), 0), span = over_block(span, Largest(), 0);
  const int moving = list_movers(work, guide, [&](int place) { return side_of(place) == MOVING; });
  return {JOIN, 0, rows, span, 0, moving, stop - first - moving, 0};
}

// Lets the smaller side of a split move. Returns its size, and the columns of a gap nearby.
STEP int choose_sides(const Work& work, const int* guide, int width, int part, Long key,
                      int& gap_start, int& gap_stop) {
  const int count = work.sequences;
  const int* columns = work.columns;
  int first = below(key, 1, count), stop = first + 1;
  if (part == SUBTREE && count > 2) {
    const int* fields = guide + GUIDE_FIELDS * below(key, 1, count - 2);
    first = fields[FIRST], stop = fields[STOP];
  }

  // The first gap after a random residue of the first sequence.
  const int leader = guide[GUIDE_FIELDS * first + LEAF], end = work.offsets[leader + 1];
  const int from = work.offsets[leader] + below(key, 2, end - work.offsets[leader]);
  int after = end;
  EACH(step, end - from)
    if (columns[from + step] != columns[from] + step) after = min(after, from + step);
  after = over_block(after, Least(), end);
  gap_start = columns[after - 1] + 1;
  gap_stop = after < end ? columns[after] : width;

  int chosen = 0;
  EACH(place, count) {
    const int sequence = guide[GUIDE_FIELDS * place + LEAF];
    bool inside = first <= place && place < stop;
    if (part == RANDOM_PART) inside |= below(key, 16 + sequence, 2) == 0;
    if (part == GAP_SHARERS) {
      const int last = work.offsets[sequence + 1];
      const int residue = first_from(columns, work.offsets[sequence], last, gap_start);
      inside = residue == last || columns[residue] != gap_start;
    }
    work.sides[sequence] = inside ? MOVING : STAYING;
    chosen += inside;
  }
  if (2 * over_block(chosen, Sum(), 0) > count)
    EACH(sequence, count) work.sides[sequence] = MOVING + STAYING - work.sides[sequence];
  __syncthreads();
  return list_movers(work, guide, [&](int place) {
    return work.sides[guide[GUIDE_FIELDS * place + LEAF]] == MOVING;
  });
}

STEP Move next_mutation(const Work& work, Long sequence_cost, Long quota, const int* guide,
                        int width, int part, int action, Long key) {
  int gap_start, gap_stop;
  const int moving = choose_sides(work, guide, width, part, key, gap_start, gap_stop);
  Long column_cost = COLUMN_COST + moving * sequence_cost / width;
  int longest = width;
  if (SUM_OF_PAIRS && action == REALIGN)
    column_cost = DENSE_CELL_COST * DENSE_WINDOW, longest = min(width, DENSE_WINDOW);
  if (SUM_OF_PAIRS) column_cost += PAIR_STEP_COST * moving * (work.sequences - moving);
  int low = 0, span = width, distance = 0;
  if (action == SHIFT) {  // push a block of columns into the gap beside it
    const int length = max(gap_stop - gap_start, 1);
    const int block = 1 + below(key, 4, LONGEST_SHIFTED_BLOCK);
    distance = min(1 + below(key, 3, 2 * length), length);
    int high = gap_start + distance;
    low = gap_start - block;
    if (below(key, 5, 2)) low = gap_stop - distance, high = gap_stop + block, distance = -distance;
    low = max(low, 0);
    span = min(high, width) - low;
  } else if (action != GRAFT) {
    const int affordable = Least()(Long(longest), 4 * quota / column_cost);
    span = min(max(affordable >> below(key, 4, 3), SHORTEST_WINDOW), width);
    const int centre = part == GAP_SHARERS ? gap_start : below(key, 5, width);
    low = min(max(centre - span / 2, 0), width - span);
  }
  const Long cost = MOVE_COST + span * column_cost * (action == GRAFT ? 3 : 1);
  return {action, low, span, span, distance, moving, work.sequences - moving, cost};
}
