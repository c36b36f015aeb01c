"""What each output format provides."""

import abc
import itertools
from collections.abc import Iterator
from operator import attrgetter

from biowarp.homology.alignment import Alignment
from biowarp.homology.hits import Hit, QueryHits
from biowarp.homology.reports.context import ReportContext


class Layout(abc.ABC):
    """The text of a search, piece by piece, so that it can be written as the results come."""

    def __init__(self, context: ReportContext) -> None:
        self.context = context

    def opening(self) -> Iterator[str]:
        return iter(())

    @abc.abstractmethod
    def section(self, query: QueryHits) -> str: ...

    def closing(self, query_count: int) -> str:
        return ""


def by_target(query: QueryHits) -> list[list[Hit]]:
    return [list(hits) for _, hits in itertools.groupby(query.hits, attrgetter("target_index"))]


def alignment_of(hit: Hit) -> Alignment:
    """For the formats that always ask for alignments."""
    assert hit.alignment is not None
    return hit.alignment
