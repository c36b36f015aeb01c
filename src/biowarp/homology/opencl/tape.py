"""A tape on an OpenCL device, and the launches that mark it. scan_tape.cl has the reasoning."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from biowarp.compute.arrays import Bytes, Int32s, Int64s
from biowarp.compute.opencl import Buffer
from biowarp.compute.threads import Workers
from biowarp.homology.opencl.programs import CHUNK, NARROW_LIMIT, PADDING, border_bytes_per_cell
from biowarp.homology.opencl.tracks import by_launch, lay_tracks, most_tracks, strip_counts
from biowarp.homology.opencl.workspace import Launch, Workspace
from biowarp.homology.scanning import LARGEST_SCORE, SEGMENT, BatchLimits, Marks
from biowarp.homology.tape_bound import composition, joined, segment_count
from biowarp.sequences import alphabet
from biowarp.sequences.scoring import Scoring
from biowarp.sequences.sequence_set import SequenceSet

_BATCH_LAUNCHES = 10  # short, so that the host settles one batch while the next is scanned
_BATCH_RESIDUES = 1 << 21
_BATCH_QUERIES = 4096
# Leads and stretches are in segments.
_LONGEST_LEAD = 24
_LEAD_PER_FADING = 7  # gaps and luck keep a raised start alive for longer than its mean fall says
_MOST_STRETCH_PER_LEAD = 32
_MOST_GROUPS_PER_UNIT = 32
_IDLE_ROUNDS = 0.5  # what a compute unit loses as its last groups end, in the time of one


class _Reel(NamedTuple):
    """A part of the tape that fits one buffer. It repeats a lead of the part before."""

    words: Buffer
    word_count: int
    origin: int  # the segment of the tape at which the buffer starts
    segments: range  # of the buffer, those that are this reel's to mark


class _Plan(NamedTuple):
    lead: int
    stretch: int
    tracks: int
    most_segments: int  # in one launch


class OpenClTapeScanner:
    def __init__(self, tape: Bytes, workspace: Workspace) -> None:
        self._workspace, self._length = workspace, len(tape)
        self._composition = composition(tape) if len(tape) else np.zeros(alphabet.SIZE)
        segments = segment_count(len(tape))
        step = workspace.buffer_bytes // SEGMENT - _LONGEST_LEAD
        workspace.refuse_if_too_large((segments + segments // step * _LONGEST_LEAD) * SEGMENT)
        self._reels = [
            self._upload(tape, start, min(start + step, segments))
            for start in range(0, segments, step)
        ]

    def batch_limits(self) -> BatchLimits:
        cells = _BATCH_LAUNCHES * self._workspace.launch_cells
        return BatchLimits(
            residues=min(cells // max(self._length, 1), _BATCH_RESIDUES), queries=self._most_queries
        )

    def mark(
        self, queries: SequenceSet, scoring: Scoring, cutoffs: Int32s, workers: Workers
    ) -> Marks:
        cutoffs = cutoffs.clip(1, LARGEST_SCORE)
        parts = [Marks(np.empty(0, np.int32), np.empty(0, np.int64))]
        for start in range(0, len(queries), self._most_queries):
            stop = min(start + self._most_queries, len(queries))
            for reel in self._reels:
                for found in self._scan(
                    reel, queries.slice(start, stop), scoring, cutoffs[start:stop]
                ):
                    parts.append(Marks(found.queries + np.int32(start), found.segments))
        return joined(parts)

    @property
    def _most_queries(self) -> int:
        """So few that the marks for a group's shortest stretches fit the results."""
        return min(
            self._workspace.result_bytes // self._workspace.programs.group // 4, _BATCH_QUERIES
        )

    def _upload(self, tape: Bytes, start: int, stop: int) -> _Reel:
        origin = max(start - _LONGEST_LEAD, 0)
        letters = tape[origin * SEGMENT : stop * SEGMENT]
        padding = np.full(-len(letters) % CHUNK, PADDING, np.uint8)
        size = len(letters) + len(padding)
        words = self._workspace.upload(size, [letters, padding] if len(padding) else [letters])
        return _Reel(words, size // CHUNK, origin, range(start - origin, stop - origin))

    def _scan(
        self, reel: _Reel, queries: SequenceSet, scoring: Scoring, cutoffs: Int32s
    ) -> Iterator[Marks]:
        workspace, group = self._workspace, self._workspace.programs.group
        wide = int(cutoffs.max()) + SEGMENT * int(scoring.matrix.max()) > NARROW_LIMIT
        kernel, cell_bytes = (
            workspace.programs.scan_tape(wide=wide),
            border_bytes_per_cell(wide=wide),
        )
        lead = self._lead(queries, scoring, cutoffs)
        plan = self._plan(len(reel.segments), queries, lead, cell_bytes)
        strips = lay_tracks(queries, plan.tracks, cutoffs)
        for at in range(0, len(reel.segments), plan.most_segments):
            part = reel.segments[at : at + plan.most_segments]
            groups = -(-len(part) // (group * plan.stretch))
            columns = groups * group * (plan.lead + plan.stretch) * SEGMENT
            where = reel.words, reel.word_count, part.start, len(part), plan.stretch, plan.lead
            launches = (
                Launch(kernel, groups * plan.tracks, (some, len(some), plan.tracks, *where))
                for some in by_launch(strips, columns, workspace)
            )
            shape = len(queries), -(-len(part) // 32)
            bits = workspace.run(launches, scoring, shape, columns * plan.tracks * cell_bytes)
            marked, segments = _set_bits(bits)
            yield Marks(marked, segments + (reel.origin + part.start))

    def _lead(self, queries: SequenceSet, scoring: Scoring, cutoffs: Int32s) -> int:
        """Long enough for a raised start to fade. Any is correct, but a short one marks falsely."""
        mean_score = composition(queries.residues) @ scoring.matrix @ self._composition
        fall = max(min(float(-mean_score), scoring.gap_extend), 1e-9)
        columns = _LEAD_PER_FADING * float(np.median(cutoffs)) / fall
        return int(min(np.ceil(columns / SEGMENT), _LONGEST_LEAD))

    def _plan(self, segments: int, queries: SequenceSet, lead: int, cell_bytes: int) -> _Plan:
        """The fastest of many. Long stretches spare leads, but may leave compute units idle."""
        workspace, group = self._workspace, self._workspace.programs.group
        units, counts = workspace.device.abilities.compute_units, strip_counts(queries)
        # For each work item of a group, in segments:
        border_room = workspace.border_bytes // (cell_bytes * SEGMENT * group)
        marks_room = workspace.result_bytes // (4 * len(queries)) * 32 // group
        share = -(-segments // group)

        longest = min(_MOST_STRETCH_PER_LEAD * lead, border_room - lead, marks_room, share)
        stretches = np.arange(min(lead, longest), longest + 1)[:, np.newaxis]
        all_groups, fitting = -(-share // stretches), border_room // (lead + stretches)
        groups = np.minimum(all_groups, np.minimum(fitting, marks_room // stretches))
        wanted = units * np.arange(1, _MOST_GROUPS_PER_UNIT + 1)
        tracks = (np.minimum(wanted, fitting) // groups).clip(1, most_tracks(queries, workspace))
        busy = workspace.programs.busy_items / (units * group)
        rounds = np.maximum(np.ceil(groups * tracks / units), busy) + _IDLE_ROUNDS
        steps = np.maximum(counts.sum() / tracks, counts.max())
        times = (lead + stretches) * steps * rounds * all_groups / groups
        best = np.unravel_index(np.argmin(times), times.shape)
        stretch = int(stretches[best[0], 0])
        return _Plan(lead, stretch, int(tracks[best]), int(groups[best[0], 0]) * group * stretch)


def _set_bits(words: Int32s) -> tuple[Int32s, Int64s]:
    """The row of each, and its place in the row."""
    filled = np.flatnonzero(words)
    as_bytes = words.ravel()[filled].astype("<i4").view(np.uint8)
    word, bit = np.divmod(np.flatnonzero(np.unpackbits(as_bytes, bitorder="little")), 32)
    rows, places = np.divmod(filled[word] * 32 + bit, words.shape[1] * 32)
    return rows.astype(np.int32), places
