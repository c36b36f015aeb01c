"""The ways to read a record: as it is, on both strands, or translated in six frames."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int8s, Int64s, Integers, offsets_of, spans
from biowarp.compute.jit import kernel
from biowarp.compute.threads import Workers
from biowarp.sequences import alphabet
from biowarp.sequences.sequence_set import SequenceSet
from biowarp.sequences.translation import COMPLEMENT, codon_table

_TASK_LETTERS = 1 << 22


class Pieces(NamedTuple):
    """Parts of frames. Positions count a frame's own letters, from its start."""

    records: Int64s
    frames: Int8s
    starts: Int64s
    stops: Int64s


class Frames(NamedTuple):
    """Records as they are compared, with the origin of each. A frame has no header."""

    sequences: SequenceSet
    records: Int64s
    frames: Int8s


@dataclass(frozen=True)
class Reading:
    """Frames have BLAST's numbers: 0 for a protein, and a sign for the strand of DNA."""

    frames: tuple[int, ...]
    genetic_code: int | None = None  # if it translates

    @property
    def nucleotides(self) -> bool:
        return self.frames != (0,)

    @property
    def step(self) -> int:
        """How many of a record's letters make one of a frame."""
        return 3 if self.genetic_code else 1

    @property
    def expansion(self) -> int:
        """How many letters all frames hold for each of the record's."""
        return len(self.frames) // self.step

    def frame_lengths(self, record_lengths: Int64s, frames: Int8s) -> Int64s:
        lengths: Int64s = (record_lengths - _skipped(frames)) // self.step
        return lengths

    def all_frames(
        self, sequences: SequenceSet, records: Int64s | None = None, workers: Workers | None = None
    ) -> Frames:
        """Each frame that is not empty, of these records or of all."""
        whole = records is None or len(records) == len(sequences)
        chosen = np.arange(len(sequences)) if records is None else records
        frames = np.tile(np.array(self.frames, np.int8), len(chosen))
        if whole and len(self.frames) == 1:
            return Frames(sequences, chosen, frames)
        chosen = np.repeat(chosen, len(self.frames))
        lengths = self.frame_lengths(sequences.lengths[chosen], frames)
        chosen, frames, lengths = chosen[lengths > 0], frames[lengths > 0], lengths[lengths > 0]
        pieces = Pieces(chosen, frames, np.zeros_like(lengths), lengths)
        return Frames(self.read(sequences, pieces, workers), chosen, frames)

    def read(
        self, sequences: SequenceSet, pieces: Pieces, workers: Workers | None = None
    ) -> SequenceSet:
        """A copy of the pieces, none of which is empty. In DNA, U becomes T."""
        offsets = offsets_of(pieces.stops - pieces.starts)
        letters = np.empty(offsets[-1], np.uint8)
        backward = pieces.frames < 0
        skipped = _skipped(pieces.frames) + pieces.starts * self.step
        origins = np.where(
            backward,
            sequences.offsets[pieces.records + 1] - 1 - skipped,
            sequences.offsets[pieces.records] + skipped,
        )
        tables = _tables(self.nucleotides, self.genetic_code)

        def read_some(span: tuple[int, int]) -> None:
            first, last = span
            _read(
                sequences.residues,
                origins[first:last],
                backward[first:last].view(np.int8),
                offsets[first : last + 1],
                tables,
                letters,
            )

        if workers and len(letters) > _TASK_LETTERS:
            workers.run(read_some, spans(offsets, _TASK_LETTERS))
        else:
            read_some((0, len(origins)))
        return SequenceSet(letters, offsets, np.empty(0, np.uint8), np.zeros_like(offsets))

    def on_records(self, parts: Int64s, frames: Int8s, record_lengths: Int64s) -> Int64s:
        """Where parts of frames, each a start and a stop, lie on the records as they were given."""
        on_strand = _skipped(frames)[:, None] + parts * self.step
        turned = record_lengths[:, None] - on_strand[:, ::-1]
        return np.where(frames[:, None] < 0, turned, on_strand)


PROTEIN = Reading((0,))
GIVEN_STRAND = Reading((1,))
BOTH_STRANDS = Reading((1, -1))


def translated(genetic_code: int) -> Reading:
    return Reading((1, 2, 3, -1, -2, -3), genetic_code)


def letters_in(residues: Bytes) -> Bytes:
    """The codes that occur, in order."""
    seen = np.zeros(alphabet.SIZE, np.uint8)
    _note_letters(residues, seen)
    return np.flatnonzero(seen).astype(np.uint8)


def _skipped(frames: Int8s) -> Int8s:
    """The letters of a strand before its frame starts."""
    skipped: Int8s = np.maximum(np.abs(frames) - 1, 0)
    return skipped


@functools.cache
def _tables(nucleotides: bool, genetic_code: int | None) -> Bytes:
    """For each strand, a frame's letter by the record's letter, or by its three."""
    if genetic_code:
        codons = codon_table(genetic_code)
        return np.stack([codons.ravel(), codons[np.ix_(*[COMPLEMENT] * 3)].ravel()])
    same = np.arange(alphabet.SIZE, dtype=np.uint8)
    if nucleotides:
        same[alphabet.LETTERS.index("U")] = alphabet.LETTERS.index("T")
    return np.stack([same, COMPLEMENT])


@kernel
def _read(
    residues: Bytes,
    origins: Int64s,
    backward: Integers,
    offsets: Int64s,
    tables: Bytes,
    letters: Bytes,
) -> None:
    for piece in range(len(origins)):
        table, direction = tables[backward[piece]], 1 - 2 * backward[piece]
        frame, at = letters[offsets[piece] : offsets[piece + 1]], origins[piece]
        if len(table) == alphabet.SIZE:
            for place in range(len(frame)):
                frame[place] = table[residues[np.uint64(at + place * direction)]]
        else:
            for place in range(len(frame)):
                codon = 0
                for _ in range(3):
                    codon = codon * alphabet.SIZE + residues[np.uint64(at)]
                    at += direction
                frame[place] = table[codon]


@kernel
def _note_letters(residues: Bytes, seen: Bytes) -> None:
    for residue in residues:
        seen[residue] = 1
