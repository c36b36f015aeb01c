"""Search from Python."""

from collections.abc import Iterator
from functools import cached_property
from typing import Unpack

import numpy as np

from biowarp.compute.arrays import Int32s
from biowarp.errors import OptionError
from biowarp.files.input import is_standard_stream
from biowarp.homology.all_pairs import score_all_pairs
from biowarp.homology.hits import Hits, QueryHits
from biowarp.homology.pipeline import Search
from biowarp.homology.placement import Placement
from biowarp.homology.queries import QueryStream
from biowarp.homology.settings import Mask, Matrix, Mode, SearchOptions, Settings, checked_settings
from biowarp.sequences.sources import SequenceSource, describe, read_sequences


class Database:
    """Targets that are read once and stay loaded on their device between searches.

    With `device="auto"`, searches run on the CPU until their total size repays starting a GPU.
    Several threads may search one database at once.
    """

    def __init__(
        self, targets: SequenceSource, *, device: str = "auto", threads: int | None = None
    ) -> None:
        self._placement = Placement(targets, device, threads)

    def __len__(self) -> int:
        return len(self._placement.targets)

    def __repr__(self) -> str:
        size = f"{len(self):,} sequences, {self.residue_count:,} residues"
        return f"<Database: {size}, on {self.device}>"

    @property
    def residue_count(self) -> int:
        return len(self._placement.targets.sequences.residues)

    @property
    def device(self) -> str:
        """The device in use, in words; "auto" until the first search has chosen."""
        return self._placement.device

    @cached_property
    def ids(self) -> tuple[str, ...]:
        """The identifiers in input order, which is that of a score matrix's columns."""
        labels = self._placement.targets.sequences.labels(np.arange(len(self)))
        return tuple(name for name, _ in labels)

    def search(self, queries: SequenceSource, **options: Unpack[SearchOptions]) -> Hits:
        """`biowarp.search` against this database."""
        return search(queries, self, **options)

    def iter_search(
        self, queries: SequenceSource, **options: Unpack[SearchOptions]
    ) -> Iterator[QueryHits]:
        """`biowarp.iter_search` against this database."""
        return iter_search(queries, self, **options)

    def score_matrix(
        self,
        queries: SequenceSource | None = None,
        *,
        matrix: Matrix = "BLOSUM62",
        gap_open: int | None = None,
        gap_extend: int | None = None,
        mode: Mode = "auto",
    ) -> Int32s:
        """`biowarp.score_matrix` against this database; with no queries, of it against itself."""
        rows = self if queries is None else queries
        return score_matrix(
            rows, self, matrix=matrix, gap_open=gap_open, gap_extend=gap_extend, mode=mode
        )


def search(
    queries: SequenceSource,
    targets: SequenceSource | Database,
    *,
    matrix: Matrix = "BLOSUM62",
    gap_open: int | None = None,
    gap_extend: int | None = None,
    evalue: float = 10.0,
    max_hits: int = 500,
    mask: Mask = "seg",
    mode: Mode = "auto",
    alignments: bool = True,
    device: str = "auto",
    threads: int | None = None,
) -> Hits:
    """Find every target whose optimal local alignment with a query is significant.

    Args:
        queries: A FASTA or FASTQ path, FASTA text, a sequence, a (name, sequence) pair or a
            Biopython record; a list or other iterable of these; or a dict of sequences by name.
        targets: The same, or a `Database`.
        matrix: A BLOSUM or PAM name, or the path of a matrix in NCBI format.
        gap_open: A gap of k residues costs gap_open + k x gap_extend. Both follow the matrix
            by default, as in BLAST+.
        gap_extend: See `gap_open`.
        evalue: The largest E-value to report.
        max_hits: The most hits to report for each query; 0 means all.
        mask: "seg" scores low-complexity regions of the queries as X; "none" gives raw scores.
        mode: "auto" refuses DNA; "blastp" takes whatever is given as protein.
        alignments: False skips the traceback, and leaves each hit's `alignment` None.
        device: "auto", "cpu", "cuda" or "cuda:N". The result is the same on all.
        threads: By default, all the cores that this job was granted.

    Example:
        >>> hits = search("MKVLAWCHGY", {"a": "PPMKVLAWCHGYPP", "b": "MKVIAWCGY"}, evalue=0.001)
        >>> [(hit.target_id, hit.score, hit.alignment.cigar) for hit in hits]
        [('a', 63, '10M'), ('b', 41, '7M1I2M')]
    """
    settings = checked_settings(
        matrix=matrix,
        gap_open=gap_open,
        gap_extend=gap_extend,
        evalue=evalue,
        max_hits=max_hits,
        mask=mask,
        mode=mode,
        alignments=alignments,
    )
    return Hits(start_search(queries, targets, settings, device, threads), aligned=alignments)


def iter_search(
    queries: SequenceSource,
    targets: SequenceSource | Database,
    *,
    device: str = "auto",
    threads: int | None = None,
    **options: Unpack[SearchOptions],
) -> Iterator[QueryHits]:
    """As `search`, but yield each query's hits in turn, in memory that does not grow."""
    if unknown := options.keys() - SearchOptions.__optional_keys__:
        raise TypeError(f"iter_search() got an unexpected keyword argument {min(unknown)!r}")
    return iter(start_search(queries, targets, checked_settings(**options), device, threads))


def score_matrix(
    queries: SequenceSource | Database,
    targets: SequenceSource | Database | None = None,
    *,
    matrix: Matrix = "BLOSUM62",
    gap_open: int | None = None,
    gap_extend: int | None = None,
    mode: Mode = "auto",
    device: str = "auto",
    threads: int | None = None,
) -> Int32s:
    """The raw, unmasked score of every pair: a row for each query and a column for each target.

    With no targets, the queries are compared with each other. The options are those of `search`.

    Example:
        >>> score_matrix(["MKVLAW", "MKILGW"]).tolist()
        [[33, 28], [28, 35]]
    """
    settings = checked_settings(matrix=matrix, gap_open=gap_open, gap_extend=gap_extend, mode=mode)
    if isinstance(queries, Database):
        queries, targets = (
            queries._placement.targets.sequences,
            queries if targets is None else targets,
        )
    if targets is None:
        placement = Placement(queries, device, threads)
        rows = placement.targets.sequences
    else:
        _refuse_two_from_stdin(queries, targets)
        rows = read_sequences(queries, role="query")
        placement = _place(targets, device, threads, len(rows.residues))
    return score_all_pairs(rows, describe(queries), placement, settings)


def start_search(
    queries: SequenceSource,
    targets: SequenceSource | Database,
    settings: Settings,
    device: str,
    threads: int | None,
) -> Search:
    _refuse_two_from_stdin(queries, targets)
    stream = QueryStream(queries, settings)
    return Search(stream, _place(targets, device, threads, stream.first_residues), settings)


def _place(
    targets: SequenceSource | Database, device: str, threads: int | None, query_residues: int
) -> Placement:
    if not isinstance(targets, Database):
        return Placement(targets, device, threads, query_residues)
    if device != "auto" or threads is not None:
        raise OptionError("a Database keeps its own device and threads; give them when creating it")
    return targets._placement


def _refuse_two_from_stdin(*sources: object) -> None:
    if all(isinstance(source, str) and is_standard_stream(source) for source in sources):
        raise OptionError("the queries and the targets cannot both come from standard input")
