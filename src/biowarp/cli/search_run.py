"""A search from the command line, from its checked options to its closing line."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from biowarp.cli.inputs import as_sources
from biowarp.cli.messages import log, progress
from biowarp.cli.text import encoded, time_and_rate
from biowarp.compute.device_choice import start_gpu_if_needed
from biowarp.compute.resources import Resources
from biowarp.errors import OptionError
from biowarp.files.input import estimate_size, is_standard_stream
from biowarp.files.output import open_output
from biowarp.homology.hits import QueryHits
from biowarp.homology.reports.context import ReportContext
from biowarp.homology.reports.formats import Format, Report
from biowarp.homology.settings import Settings
from biowarp.wording import counted

if TYPE_CHECKING:
    from biowarp.compute.mpi import World
    from biowarp.homology.cluster import ClusterSearch
    from biowarp.homology.pipeline import Search


@dataclass(frozen=True)
class SearchRun:
    queries: str
    targets: str
    settings: Settings
    resources: Resources
    world: "World | None"
    started: float

    def assist(self) -> None:
        """As a rank that does not write."""
        for _ in self._start()[1]:
            pass

    def write(self, output: str, chosen: Format, *, quiet: bool) -> None:
        tally = _Tally()
        with open_output(output, inputs=self._inputs()) as sink:
            search, results = self._start()
            report = Report(chosen, _context_of(search))
            if report.notice:
                log.warning("warning: %s", report.notice)
            sink.writelines(map(encoded, report.opening()))
            writes_to_terminal = is_standard_stream(output) and sys.stdout.isatty()
            shown = not (quiet or writes_to_terminal)
            with progress("Searching", estimate_size(self.queries), shown=shown) as advance:
                for result in results:
                    sink.write(encoded(report.section(result)))
                    if writes_to_terminal:
                        sink.flush()
                    tally.add(result)
                    advance(result.query_length + len(result.query_title))
            sink.write(encoded(report.closing(tally.queries)))
        log.info(tally.summary(search, results.device, time.perf_counter() - self.started))

    def _inputs(self) -> list[str]:
        return [self.queries, self.targets, *filter(None, [str(self.settings.matrix or "")])]

    def _start(self) -> "tuple[Search, Search | ClusterSearch]":
        for name in self._inputs() if self.resources.ranks > 1 else ():
            if is_standard_stream(name) or Path(name).is_fifo():
                raise OptionError(
                    f"every rank reads the input, so {name} must be a file, not a pipe"
                )
        sizes = [estimate_size(name) or 0 for name in (self.queries, self.targets)]
        start_gpu_if_needed(self.resources, sizes[0] * sizes[1])
        from biowarp.homology.api import start_search

        queries, targets = as_sources((self.queries, self.targets))
        search = start_search(queries, targets, self.settings, self.resources)
        if self.world is None:
            return search, search
        from biowarp.homology.cluster import ClusterSearch

        return search, ClusterSearch(search, self.world)


def _context_of(search: "Search") -> ReportContext:
    targets = search.placement.targets
    return ReportContext(
        targets.label,
        len(targets),
        targets.census.residues,
        search.scoring,
        has_statistics=search.has_statistics,
        mode=search.mode.program,
        target_sizes=targets.iter_sizes,
    )


@dataclass
class _Tally:
    queries: int = 0
    residues: int = 0
    hits: int = 0
    truncated: int = 0
    all_masked: int = 0

    def add(self, result: QueryHits) -> None:
        self.queries += 1
        self.residues += result.query_length
        self.hits += len(result.hits)
        self.truncated += result.truncated
        self.all_masked += result.masked_residues == result.query_length

    def summary(self, search: "Search", device: str, seconds: float) -> str:
        census, mode = search.placement.targets.census, search.mode
        frames = mode.queries.expansion * mode.targets.expansion
        cells = self.residues * census.residues * frames
        queries, cut = (
            counted(count, "query", "queries") for count in (self.queries, self.truncated)
        )
        return (
            f"{queries} against {counted(census.records, 'target')} by {mode.program} on {device} "
            f"in {time_and_rate(cells, seconds)}: "
            f"{counted(self.hits, 'hit')}, {cut} cut short by --max-hits"
        ) + (f", {self.all_masked:,} all masked" if self.all_masked else "")
