"""Trimming spelt out on strings, and what the tests of reading share."""

import random
from itertools import pairwise

from biowarp.binning.pieces import PIECE_BASES, PIECE_WORDS, SHORTEST_PIECE
from biowarp.binning.reads.adapters import ADAPTERS
from biowarp.binning.reads.loading import load_reads
from biowarp.binning.reads.sources import Library, Sample
from biowarp.compute.resources import Resources

SEEDS = {adapter[i : i + 8] for adapter in ADAPTERS.values() for i in range(17)}


def dna(length, seed):
    """With ends that are no homopolymer."""
    return "".join(random.Random(seed).choices("ACGT", k=length - 8)) + "ACGTTGCA"


def reverse_complement(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


def fastq(name, bases, qualities=None):
    return f"@{name}\n{bases}\n+\n{'I' * len(bases) if qualities is None else qualities}\n"


def write(path, *records):
    path.write_bytes("".join(records).encode())
    return path


def ignore(stage, done, total):
    pass


def load(*libraries, threads=1, max_memory=None, keep=False):
    """One sample. A library may be given as its one file."""
    given = tuple(each if isinstance(each, Library) else Library(each) for each in libraries)
    resources = Resources("cpu", threads, max_memory)
    return load_reads([Sample("s", given)], resources, ignore, keep_for_writing=keep)


def names_of(reads):
    text = reads.name_bytes.tobytes()
    return [text[start:end].decode() for start, end in pairwise(reads.name_offsets)]


def pieces_of(reads):
    """A list of strings for each fragment."""
    pieces, strings = reads.pieces, []
    assert len(pieces.words) == PIECE_WORDS * len(pieces) + 1
    for index, length in enumerate(pieces.lengths.tolist()):
        words = pieces.words[PIECE_WORDS * index : PIECE_WORDS * (index + 1)].tolist()
        number = sum(word << 64 * place for place, word in enumerate(words))
        assert number >> 2 * length == 0
        strings.append("".join("ACGT"[number >> 2 * place & 3] for place in range(length)))
    return [strings[start:end] for start, end in pairwise(pieces.fragment_starts)]


def expected_pieces(*mates):
    """Each mate is its letters and its qualities, which are None in FASTA."""
    coded = [
        "".join("ACGT"[(ord(letter) >> 1 ^ ord(letter) >> 2) & 3] for letter in letters)
        for letters, _ in mates
    ]
    ends = [_adapter_start(bases) for bases in coded]
    if len(mates) == 2 and (insert := _insert_size(*coded, min(ends))):
        ends = [insert, insert]
    pieces = []
    for (letters, qualities), end in zip(mates, ends, strict=True):
        kept = _without_tails(_best_stretch(letters[:end], qualities and qualities[:end]))
        if len(kept) >= SHORTEST_PIECE:
            count = -(-len(kept) // PIECE_BASES)
            size, longer = divmod(len(kept), count)
            cuts = [index * size + min(index, longer) for index in range(count + 1)]
            pieces += [kept[start:stop] for start, stop in pairwise(cuts)]
    return pieces


def _differences(first, second):
    return sum(one != other for one, other in zip(first, second, strict=False))


def _adapter_start(bases):
    for seed in [*range(0, len(bases) - 8, 4), len(bases) - 8]:
        if bases[seed : seed + 8] in SEEDS:
            for start in range(max(seed - 16, 0), seed + 1):
                window = bases[start : start + 24]
                fewest = min(_differences(window, adapter) for adapter in ADAPTERS.values())
                if fewest <= (len(window) - 4) // 6:
                    return start
    return len(bases)


def _insert_size(first, second, longest):
    for size in range(min(longest, 1024), 27, -1):
        one, other = first[:size], reverse_complement(second[:size])
        if _differences(one[-28:], other[-28:]) <= 4 and 7 * _differences(one, other) <= size:
            return size
    return 0


def _best_stretch(letters, qualities):
    letters = letters.upper().replace("U", "T")
    phreds = [ord(quality) - 33 for quality in qualities or "I" * len(letters)]
    total = sum(phreds)
    best, stretch, score, start = 0, slice(0), 0, 0
    for place, (letter, phred) in enumerate(zip(letters, phreds, strict=True)):
        is_low = phred < 13 and 2 * phred * len(phreds) < total
        score += -4 if letter not in "ACGT" else -2 if is_low else 1
        if score < 0 or (place >= 3 and not set(letters[place - 3 : place + 1]) & set("ACGT")):
            score, start = 0, place + 1
        if score > best:
            best, stretch = score, slice(start, place + 1)
    return "".join(
        letter if letter in "ACGT" else "ACGT"[place * 0x9E3779B1 >> 30 & 3]
        for place, letter in enumerate(letters)
    )[stretch]


def _without_tails(bases):
    for base in "ACGT":
        if len(bases) >= 12 and bases[-12:].count(base) >= 10:
            scores = [0]
            for letter in reversed(bases):
                scores.append(scores[-1] + (1 if letter == base else -3))
                if scores[-1] <= max(scores) - 12:
                    break
            return _without_tails(bases[: -scores.index(max(scores))])
    return bases
