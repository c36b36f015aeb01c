"""Trim a batch of fragments and cut them into pieces."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from biowarp.binning.pieces import PIECE_BASES, PIECE_WORDS, SHORTEST_PIECE, Words
from biowarp.binning.reads import adapters, trimming
from biowarp.binning.reads.names import fragment_names
from biowarp.binning.reads.packed_bases import SPARE_BYTES, bases_at, pack
from biowarp.binning.reads.pairing import Fragments, LibraryReader
from biowarp.compute.arrays import Bytes, Int32s, Int64s
from biowarp.compute.jit import helper, kernel
from biowarp.errors import InputError
from biowarp.sequences.read_batch import BASES, LENGTH, QUALITIES


class Trimming(NamedTuple):
    """What was read, and what was left out of the binning. Every read is written out whole."""

    reads: int
    bases: int
    adapter_reads: int
    """Cut at a known adapter, or where they ran past the start of their mate."""
    adapter_bases: int
    quality_reads: int
    """Cut for low qualities or unknown bases."""
    quality_bases: int
    tail_reads: int
    """Cut before a tail of poly-G or another homopolymer."""
    tail_bases: int
    short_reads: int
    """With fewer than SHORTEST_PIECE bases left, so not used. Empty reads are among them."""
    short_bases: int
    primer_reads: int
    """Cut after what many reads of their library begin with."""
    primer_bases: int

    @property
    def kept_bases(self) -> int:
        cut = self.adapter_bases + self.quality_bases + self.tail_bases + self.short_bases
        return self.bases - cut - self.primer_bases


_ALL, _ADAPTER, _QUALITY, _TAIL, _SHORT = range(5)
_FEWEST_AMINO_ACIDS = 3
_RESIDUES_PER_AMINO_ACID = 10  # a third of a typical protein's letters are no nucleotide code


@dataclass(frozen=True)
class Packed:
    mates: int
    words: Words
    lengths: Bytes
    piece_ends: Int32s
    names: Bytes
    name_ends: Int64s
    counts: Int64s
    """The fields of Trimming."""


@helper
def _count(counts: Int64s, cause: int, applies: bool, bases: int) -> None:
    counts[2 * cause] += applies
    counts[2 * cause + 1] += applies * bases


@helper
def _cut(packed: Bytes, start: int, length: int, words: Words, lengths: Bytes, piece: int) -> int:
    """Returns the next free piece."""
    for remaining in range((length + PIECE_BASES - 1) // PIECE_BASES, 0, -1):
        size = length if remaining == 1 else (length + remaining - 1) // remaining
        lengths[piece] = size
        for word in range(PIECE_WORDS):
            position, left = start + 32 * word, size - 32 * word
            low = bases_at(packed, position, min(max(left, 0), 16))
            high = bases_at(packed, position + 16, min(max(left - 16, 0), 16))
            words[np.uint64(PIECE_WORDS * piece + word)] = low | high << 32
        start += size
        length -= size
        piece += 1
    return piece


@kernel
def _trim_and_cut(
    texts: tuple[Bytes, Bytes],
    places: tuple[Int64s, Int64s],
    is_fastq: tuple[bool, bool],
    mates: int,
    is_seed: Bytes,
    packed: tuple[Bytes, Bytes],
    ends: Int64s,
    words: Words,
    lengths: Bytes,
    piece_ends: Int32s,
    counts: Int64s,
) -> int:
    """Returns the number of reads before the first protein. `packed` and `ends` are scratch."""
    piece = 0
    for row in range(len(piece_ends)):
        for mate in range(mates):
            length = places[mate][row, LENGTH]
            pack(texts[mate], places[mate][row, BASES], length, packed[mate])
            ends[mate] = adapters.adapter_start(packed[mate], length, is_seed)
        if mates == 2:
            insert = adapters.insert_size(packed[0], packed[1], min(ends[0], ends[1]))
            if insert:
                ends[0] = ends[1] = insert

        for mate in range(mates):
            text, read, inside = texts[mate], packed[mate], ends[mate]
            bases, length = places[mate][row, BASES], places[mate][row, LENGTH]
            qualities = places[mate][row, QUALITIES]
            limit = trimming.low_limit(text, qualities, inside) if is_fastq[mate] else 1
            start, good_end, amino_acids = trimming.best_stretch(
                text, bases, qualities, limit, inside, read
            )
            if amino_acids >= max(_FEWEST_AMINO_ACIDS, inside // _RESIDUES_PER_AMINO_ACID):
                return mates * row + mate
            end = trimming.tail_start(read, start, good_end)
            _count(counts, _ALL, True, length)
            _count(counts, _ADAPTER, inside < length, length - inside)
            _count(counts, _QUALITY, good_end - start < inside, inside - (good_end - start))
            _count(counts, _TAIL, end < good_end, good_end - end)
            _count(counts, _SHORT, end - start < SHORTEST_PIECE, end - start)
            if end - start >= SHORTEST_PIECE:
                piece = _cut(read, start, end - start, words, lengths, piece)
        piece_ends[row] = piece
    return mates * len(piece_ends)


def pack_fragments(library: LibraryReader, fragments: Fragments) -> Packed:
    mates = len(fragments.mates)
    first, last = fragments.mates[0], fragments.mates[-1]
    names, name_ends = fragment_names(first, last if mates == 2 else None)
    read_lengths = np.concatenate([each.places[:, LENGTH] for each in fragments.mates])
    most_pieces = len(read_lengths) + int(read_lengths.sum()) // PIECE_BASES
    packed = np.zeros((2, int(read_lengths.max()) // 4 + SPARE_BYTES), np.uint8)
    words = np.empty(PIECE_WORDS * most_pieces, np.uint64)
    lengths = np.empty(most_pieces, np.uint8)
    piece_ends = np.empty(len(name_ends), np.int32)
    counts = np.zeros(len(Trimming._fields), np.int64)
    done = _trim_and_cut(
        (first.text, last.text),
        (first.places, last.places),
        (first.is_fastq, last.is_fastq),
        mates,
        adapters.IS_SEED,
        (packed[0], packed[1]),
        np.zeros(2, np.int64),
        words,
        lengths,
        piece_ends,
        counts,
    )
    if done < mates * len(piece_ends):
        raise InputError(
            f"{library.where(fragments, *divmod(done, mates))}: this is protein, and binning needs "
            "DNA; give the sequencing reads"
        )
    if len(name_ends) < len(fragments):
        raise library.not_mates(fragments, len(name_ends))
    pieces = piece_ends[-1]
    return Packed(
        mates, words[: PIECE_WORDS * pieces], lengths[:pieces], piece_ends, names, name_ends, counts
    )
