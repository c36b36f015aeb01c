"""Pedigree analysis from the command line, from its files to its closing line."""

import sys
import time
from dataclasses import dataclass, replace

from biowarp.cli.messages import log, progress
from biowarp.compute.resources import Resources
from biowarp.files.input import is_standard_stream
from biowarp.files.output import check_outputs, open_output
from biowarp.inference.pedigrees.analysis import Analysis, Outline, outline_of
from biowarp.inference.pedigrees.output.choice import Format, reports_in
from biowarp.inference.pedigrees.output.writing import write_reports
from biowarp.inference.pedigrees.readers.sources import Sources
from biowarp.inference.pedigrees.settings import Settings
from biowarp.wording import counted


@dataclass(frozen=True)
class PedigreeRun:
    sources: Sources
    settings: Settings
    output: str
    format: Format
    resources: Resources
    quiet: bool
    started: float

    def run(self) -> None:
        check_outputs([self.output], self.sources.paths)
        with self.sources.opened(self.resources) as dataset:
            log.debug("read %s", counted(len(dataset.people.names), "person", "people"))
            whole = outline_of(dataset, self.settings)
            reports = reports_in(self.format, self.settings.reports, whole.reports, self.settings)
            outline = replace(whole, reports=reports)
            analysis = Analysis(dataset, outline, self.resources)
            with (
                open_output(self.output) as stream,
                progress("Analysing", dataset.marker_count, shown=self._shows_bar) as advance,
            ):
                findings = analysis.findings(advance)
                write_reports(stream, self.format, outline, findings, analysis.risks)
        if others := [name for name in whole.reports if name not in reports]:
            log.info(f"the table holds the {reports[0]}; --report gives the {' or '.join(others)}")
        log.info(self._summary(outline, analysis))

    @property
    def _shows_bar(self) -> bool:
        """Not among the results."""
        on_terminal = is_standard_stream(self.output) and sys.stdout and sys.stdout.isatty()
        return not (self.quiet or on_terminal)

    def _summary(self, outline: Outline, analysis: Analysis) -> str:
        seconds = time.perf_counter() - self.started
        people = counted(len(outline.people.names), "person", "people")
        if not outline.scans_markers:
            return f"found the risks of {people} on {analysis.device} in {seconds:.1f} s"
        rate = analysis.marker_count / seconds
        return (
            f"found {counted(analysis.inconsistency_count, 'inconsistency', 'inconsistencies')} "
            f"among {people} at {counted(analysis.marker_count, 'marker')}, taken as unlinked, on "
            f"{analysis.device} in {seconds:.1f} s "
            f"({rate:{',.0f' if rate >= 10 else '.2g'}} markers/s)"
        )
