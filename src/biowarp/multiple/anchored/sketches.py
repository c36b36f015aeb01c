"""Distances from the words that sequences share."""

import numpy as np

from biowarp.compute.arrays import Bytes, Floats, Int32s, Int64s
from biowarp.compute.jit import kernel
from biowarp.compute.machine_words import count_bits
from biowarp.compute.threads import Workers
from biowarp.multiple.anchored.anchors import MIXER, NO_WORD, spell
from biowarp.multiple.anchored.letters import letters_of
from biowarp.multiple.family import Family

SKETCH_BITS = 1 << 15
_SPARE_BITS = 8  # one in 256 words is in an unrelated sequence too
_SEQUENCES_AT_ONCE = 16
_DISTANCES_AT_ONCE = 1 << 20


class Sketched:
    """Each sequence as a set of bits, one for each of a sample of its words."""

    def __init__(self, family: Family, workers: Workers) -> None:
        self.lengths, self._workers = family.lengths, workers
        letters, longest = letters_of(family.nucleotide), int(family.lengths.max())
        self._word_size = size = (longest.bit_length() + _SPARE_BITS - 1) // letters.information + 1
        hashes = max(4 * longest, SKETCH_BITS)  # so that at most a quarter of the bits are set

        def sketch_of(member: int) -> Bytes:
            residues = family.residues[family.offsets[member] : family.offsets[member + 1]]
            words, present = np.empty(len(residues), np.int64), np.zeros(SKETCH_BITS + 1, np.uint8)
            _mark(letters.classes.take(residues), size, letters.class_bits, hashes, words, present)
            return np.packbits(present[:-1])

        packed = np.array(list(workers.map(sketch_of, range(len(family)))))
        self._sketches = packed.view(np.int64)
        self._sizes = np.bitwise_count(packed).sum(axis=1, dtype=np.int64)

    def distances(self, members: Int64s, others: Int64s) -> Floats:
        """About the share of letters that differ. A fragment is close to what contains it."""
        theirs, their_sizes = self._sketches[others], self._sizes[others]
        distances = np.empty((len(members), len(others)))

        def fill(start: int) -> None:
            some = members[start : start + _SEQUENCES_AT_ONCE]
            shared = np.empty((len(some), len(others)), np.int32)
            _count_shared(self._sketches[some], theirs, shared)
            sizes = self._sizes[some, None]
            by_chance = sizes * their_sizes / SKETCH_BITS
            # With a word to spare, so that scraps are close to nothing.
            kept = (shared - by_chance) / (np.minimum(sizes, their_sizes) - by_chance + 1)
            # Square roots round alike on every processor, unlike powers.
            root = np.sqrt(np.sqrt(np.sqrt(np.sqrt(np.maximum(kept, 2.0**-10)))))
            distances[start : start + len(some)] = (1 - root) * (16 / self._word_size)

        self._workers.run(fill, range(0, len(members), _SEQUENCES_AT_ONCE))
        return distances

    def nearest(self, members: Int64s, others: Int64s) -> tuple[Int64s, Floats]:
        """For each member, the place in `others` of the closest, and its distance."""
        places, least = np.empty(len(members), np.int64), np.empty(len(members))
        rows = max(_DISTANCES_AT_ONCE // len(others), _SEQUENCES_AT_ONCE)
        for start in range(0, len(members), rows):
            part = slice(start, start + rows)
            distances = self.distances(members[part], others)
            places[part], least[part] = distances.argmin(axis=1), distances.min(axis=1)
        return places, least


@kernel
def _mark(classes: Bytes, size: int, bits: int, hashes: int, words: Int64s, present: Bytes) -> None:
    spell(classes, np.int64(0), len(classes), size, bits, words)  # type: ignore[arg-type]
    for word in words:
        if word != NO_WORD:
            present[min((word * MIXER >> 32 & 0xFFFFFFFF) * hashes >> 32, SKETCH_BITS)] = 1


@kernel
def _count_shared(ours: Int64s, theirs: Int64s, shared: Int32s) -> None:
    for other in range(len(theirs)):
        for one in range(len(ours)):
            count = 0
            for at in range(SKETCH_BITS // 64):
                count += count_bits(ours[one, at] & theirs[other, at])
            shared[one, other] = count
