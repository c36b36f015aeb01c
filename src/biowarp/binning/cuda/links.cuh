// Find the neighbours of groups, by shared seeds and by mates.

__device__ void add_link(Slot* links, unsigned slots, int first, int second, Word evidence, Word* full) {
    const Word key = (Word)max(first, second) << 32 | min(first, second);
    unsigned slot = slot_for(scrambled(key), slots);
    for (int probes = 0; probes < MOST_PROBES; ++probes, slot = next_slot(slot, slots)) {
        Word held = links[slot].key;
        if (!held) held = claim(&links[slot].key, key);
        if (!held || held == key) {
            add_to(&links[slot].value, evidence);
            return;
        }
    }
    *full = 1;
}

STEP label_seeds(Word slots, Slot* table, const int* labels, const Word* masses) {
    const Word slot = own_item();
    if (slot >= slots) return;
    const Slot held = table[slot];
    if (count_in(held.key) > 1) {
        const int group = labels[held.value >> 17 & 0x7FFFFFFF];
        table[slot].value = min(depth_of(masses[group]), LOW_HALF) << 32 | group;
    }
}

// A run of seeds that lead to one group is added at once.
STEP link_by_seeds(Word pieces, const Bits* __restrict__ words, const Byte* lengths,
                   const Slot* __restrict__ table, Word slots, Word low, Word high, Word dense,
                   const int* labels, const Word* masses, Slot* links, Word link_slots, Word* full) {
    const Bits* bases = staged_piece(words, pieces);
    const Word piece = own_item();
    if (piece >= pieces || *full) return;
    const int own = labels[piece];
    if (own == SET_ASIDE) return;
    Seeds seeds(bases, lengths[piece], slots, low, high, dense);
    const Word own_depth = depth_of(masses[own]);
    int neighbour = own;
    Word evidence = 0;
    while (seeds.next()) {
        const Slot held = seeds.look_up(table);
        const int other = (int)held.value;
        const Word count = count_in(held.key) * DEPTH_UNIT;
        const Word depth = min(own_depth, (Word)((Bits)held.value >> 32));
        if (count == DEPTH_UNIT || other == own || !within_reach(depth, count)) continue;
        if (other != neighbour && evidence) {
            add_link(links, link_slots, own, neighbour, evidence, full);
            evidence = 0;
        }
        neighbour = other;
        ++evidence;
    }
    if (evidence) add_link(links, link_slots, own, neighbour, evidence, full);
}

STEP link_by_mates(Word fragments, const int* starts, const int* labels, Slot* links, Word slots,
                   Word* full) {
    const Word fragment = own_item();
    if (fragment >= fragments) return;
    int before = SET_ASIDE;
    for (int piece = starts[fragment]; piece < starts[fragment + 1] && !*full; ++piece) {
        const int group = labels[piece];
        if (group == SET_ASIDE) continue;
        if (before != group && before != SET_ASIDE) {
            add_link(links, slots, before, group, 1LL << 32, full);
        }
        before = group;
    }
}

STEP contract_links(Word old_slots, const Slot* old, const int* labels, Slot* links, Word slots,
                    Word* full) {
    if (own_item() >= old_slots || *full) return;
    const Slot link = old[own_item()];
    if (!link.key) return;
    const int first = labels[link.key >> 32], second = labels[link.key & LOW_HALF];
    if (first != second) add_link(links, slots, first, second, link.value, full);
}

// Pearson's chi-square of two tallies.
__device__ Word tally_misfit(Bits one, Bits other) {
    Word ones = 0, others = 0, misfit = 0;
    for (int shift = 0; shift < 64; shift += 16) {
        ones += one >> shift & 0xFFFF;
        others += other >> shift & 0xFFFF;
    }
    for (int shift = 0; shift < 64; shift += 16) {
        const Word own = one >> shift & 0xFFFF, theirs = other >> shift & 0xFFFF;
        const Word apart = own * others - theirs * ones;
        misfit += (Bits)(apart * apart) / (ones * others * (own + theirs) + 1);
    }
    return misfit;
}

STEP offer_links(Word slots, const Slot* links, Word seed_weight, Word least, Word tallied,
                 const Word* tallies, const Word* masses, Word large, Word* choices) {
    if (own_item() >= slots) return;
    const Slot link = links[own_item()];
    if (!link.key) return;
    const int first = link.key >> 32, second = link.key & LOW_HALF;
    const Word one = masses[first], other = masses[second];
    const Word deeper = max(depth_of(one), depth_of(other));
    if (!within_reach(min(depth_of(one), depth_of(other)), deeper)) return;
    const Word weight = MATE_WEIGHT * (link.value >> 32) + seed_weight * (link.value & LOW_HALF);
    const Word strength = min(weight * 256 / max(deeper, 1LL), 1LL << 30);
    if (strength < least) return;
    if (tallied && tally_misfit(tallies[first], tallies[second]) > MOST_TALLY_MISFIT) return;
    offer(first, one, large, strength << 32 | (first ^ second), choices);
    offer(second, other, large, strength << 32 | (first ^ second), choices);
}
