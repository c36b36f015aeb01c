"""Format 0: alignments for people to read, laid out as BLAST users know them."""

from collections.abc import Iterator

import numpy as np

from biowarp._version import __version__
from biowarp.homology.alignment import Alignment
from biowarp.homology.hits import Hit, QueryHits
from biowarp.homology.reports.columns import format_evalue, whole_percent
from biowarp.homology.reports.context import ReportContext
from biowarp.homology.reports.layout import Layout, alignment_of, by_target
from biowarp.homology.reports.rows import Marker, blocks

_TITLE_WIDTH = 60


class Pairwise(Layout):
    def __init__(self, context: ReportContext) -> None:
        super().__init__(context)
        self._marker = Marker(context.scoring, nucleotides=context.mode == "blastn")

    def opening(self) -> Iterator[str]:
        context, scoring = self.context, self.context.scoring
        yield (
            f"biowarp {__version__}: exact Smith-Waterman search ({context.mode})\n\n"
            f"Database: {context.database}\n"
            f"{'':10}{context.target_count:,} sequences; "
            f"{context.target_residues:,} total letters\n"
            f"Matrix: {scoring.name}\n"
            f"Gap Penalties: Existence: {scoring.gap_open}, Extension: {scoring.gap_extend}\n"
        )

    def section(self, query: QueryHits) -> str:
        lines = ["", "", f"Query= {query.query_title or query.query_id}", ""]
        lines += [f"Length={query.query_length}", ""]
        if query.masked_residues:
            is_dna = self.context.mode in ("blastn", "blastx")
            masked = "Bases that count as unknown" if is_dna else "Residues that score as X"
            lines += [f"{masked}, after masking: {query.masked_residues}", ""]
        targets = by_target(query)
        if targets:
            lines += self._overview([hits[0] for hits in targets])
        else:
            lines.append("***** No hits found *****")
        for hits in targets:
            title = hits[0].target_title or hits[0].target_id
            lines += ["", "", f">{title}", f"Length={hits[0].target_length}", ""]
            lines.append("\n\n\n".join(map(self.describe, hits)))
        return "\n".join(lines) + "\n"

    def describe(self, hit: Hit) -> str:
        """The figures of one alignment, and its rows."""
        return "\n".join([*self._figures(hit), *self._rows(alignment_of(hit))])

    def _overview(self, best_hits: list[Hit]) -> Iterator[str]:
        statistics = f"{'Bits':>9}{'E-value':>11}" if self.context.has_statistics else ""
        yield f"{'Sequences producing alignments:':<{_TITLE_WIDTH}}{'Score':>8}{statistics}"
        yield ""
        for hit in best_hits:
            title = hit.target_title.replace("\t", " ") or hit.target_id
            if len(title) > _TITLE_WIDTH:
                title = title[: _TITLE_WIDTH - 3] + "..."
            if self.context.has_statistics:
                statistics = f"{hit.bit_score:>9.1f}{format_evalue(hit.evalue):>11}"
            yield f"{title:<{_TITLE_WIDTH}}{hit.score:>8}{statistics}"

    def _figures(self, hit: Hit) -> Iterator[str]:
        alignment, mode = alignment_of(hit), self.context.mode
        if self.context.has_statistics:
            expect = format_evalue(hit.evalue)
            yield f" Score = {hit.bit_score:.1f} bits ({hit.score}),  Expect = {expect}"
        else:
            yield f" Score = {hit.score}"
        counts = {
            "Identities": alignment.identities,
            **({} if mode == "blastn" else {"Positives": alignment.positives}),
            "Gaps": alignment.gaps,
        }
        yield " " + ", ".join(
            f"{name} = {count}/{alignment.length} ({whole_percent(count, alignment.length)}%)"
            for name, count in counts.items()
        )
        if mode == "blastn":
            yield f" Strand=Plus/{'Minus' if alignment.target_frame < 0 else 'Plus'}"
        elif mode != "blastp":
            yield f" Frame = {alignment.query_frame or alignment.target_frame:+}"

    def _rows(self, alignment: Alignment) -> Iterator[str]:
        query, target = (
            np.frombuffer(row.encode(), np.uint8)
            for row in (alignment.query_row, alignment.target_row)
        )
        marks = self._marker.between(query, target)
        return blocks(alignment, marks, self.context.query_step, self.context.target_step)
