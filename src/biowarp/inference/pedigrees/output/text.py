"""The reports for people to read. The longest comes first, so the others stay on the screen."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

from biowarp.inference.pedigrees.analysis import Outline
from biowarp.inference.pedigrees.genotypes import GenotypeTable
from biowarp.inference.pedigrees.output.assumptions import allele_frequencies
from biowarp.inference.pedigrees.output.columns import joined, leading_entries, picked, spelled
from biowarp.inference.pedigrees.records import CarrierRisk, Inconsistency
from biowarp.inference.pedigrees.risks import Risks, is_x_linked
from biowarp.inference.pedigrees.scan import Findings
from biowarp.inference.pedigrees.settings import MODELS, Settings
from biowarp.wording import counted

_GAP = "  "
_LEAST_PLAIN = 1e-4
_ROUNDING = 1e-13
_NO_NEW_MUTATIONS = (
    "New mutations are ruled out, which overstates the risks around an isolated case; see "
    "--mutation-rate.\n"
)


def text(
    outline: Outline, findings: Iterable[Findings], risks: Callable[[], Risks]
) -> Iterator[str]:
    people, settings = outline.people, outline.settings
    families = counted(len(set(people.families)), "family", "families")
    yield f"{counted(len(people.names), 'person', 'people')} in {families}.\n"
    if outline.scans_markers:
        yield (
            "Markers are taken as unlinked: each is analysed on its own.\n"
            f"Allele frequencies {allele_frequencies(outline)}, genotyping error "
            f"{settings.error_rate:g}, mutation rate {settings.mutation_rate:g}.\n"
        )
    inconsistencies: list[Inconsistency] = []
    widths: list[int] = []
    shows_genotypes = "genotypes" in outline.reports
    if shows_genotypes:
        yield "\nGenotype posteriors of the untyped\n"
    for found in findings:
        inconsistencies += found.inconsistencies
        if shows_genotypes and len(table := found.genotypes):
            if not widths:
                headings = "marker", "family", "person"
                columns = [m.name for m in table.markers], people.families, people.names
                widths = [max(map(len, [h, *c])) for h, c in zip(headings, columns, strict=True)]
                yield _padded(headings, widths) + _GAP + "posteriors\n"
            yield _genotypes(table, widths)
    if shows_genotypes and not widths:
        yield "No call is missing.\n"
    if "inconsistencies" in outline.reports:
        yield "\nMendelian inconsistencies\n"
        yield from _inconsistencies(inconsistencies, settings)
    if "risks" in outline.reports:
        yield from _risks(risks(), settings)


def _probability(value: float) -> str:
    """Neither 0 nor 1 unless it is so."""
    if value == 0 or value > 1 - _ROUNDING:
        return f"{value:.0f}"
    if value < _LEAST_PLAIN:
        return f"{value:.1e}"
    return ">0.9999" if value > 1 - _LEAST_PLAIN else f"{value:.4f}"


def _padded(cells: Iterable[str], widths: Iterable[int]) -> str:
    return _GAP.join(map(str.ljust, cells, widths))


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return (_padded(row, widths).rstrip() + "\n" for row in rows)


def _genotypes(table: GenotypeTable, widths: list[int]) -> str:
    """Impossible genotypes are left out."""
    markers = (marker.name.ljust(widths[0]) + _GAP for marker in table.markers)
    persons = zip(table.people.families, table.people.names, strict=True)
    labels = picked((f"{_GAP}{label} " for label in table.labels), table.label_of_entry)
    labels[table.probabilities == 0] = ""
    endings = table.ends_row * (1 + table.inconsistent[table.row_of_entry])
    return joined(
        leading_entries(table, picked(markers, table.marker_of_row)),
        leading_entries(
            table, picked((_padded(p, widths[1:]) for p in persons), table.person_of_row)
        ),
        labels,
        spelled(table.probabilities, lambda value: _probability(value) if value else ""),
        picked(["", "\n", f"{_GAP}(inconsistent)\n"], endings),
    )


def _inconsistencies(found: list[Inconsistency], settings: Settings) -> Iterator[str]:
    if not found:
        yield "None found.\n"
        return
    mutates = bool(settings.mutation_rate)
    headings = "marker", "family", "person", "call", "P(wrong)", "likeliest instead"
    rows = [(*headings, *["P(mutation)"] * mutates, "as likely wrong")]
    rows += (
        (
            row.marker,
            row.family,
            row.person,
            row.call,
            _probability(row.probability),
            f"{row.true_genotype} {_probability(row.true_probability)}",
            *[_probability(row.mutation_probability)] * mutates,
            " ".join(row.tied_with),
        )
        for row in found
    )
    yield from _aligned(rows if any(row.tied_with for row in found) else [r[:-1] for r in rows])


def _risks(risks: Risks, settings: Settings) -> Iterator[str]:
    by_model = {
        model: list(rows) for model, rows in itertools.groupby(risks.rows, lambda r: r.model)
    }
    for model in MODELS:
        impossible = [family for family in risks.impossible if family.model == model]
        if not (impossible or model in by_model):
            continue
        yield f"\nCarrier risks, {model} model\n{_disease(settings)}\n"
        if model in by_model:
            yield from _risk_table(by_model[model], model)
            if model == "x-linked" and not settings.mutation_rate:
                yield _NO_NEW_MUTATIONS
        yield from (f"No risks: {family}.\n" for family in impossible)


def _disease(settings: Settings) -> str:
    words = (
        f"Disease allele frequency {settings.disease_frequency:g}, penetrance "
        f"{settings.penetrance:g}, phenocopy rate {settings.phenocopy_rate:g}, mutation rate "
        f"{settings.mutation_rate:g}"
    )
    if settings.disease_allele is None:
        return words + "; no genotypes used."
    allele = "=".join(settings.disease_allele)
    return f"{words}; calls of {allele} with genotyping error {settings.error_rate:g}."


def _risk_table(risks: list[CarrierRisk], model: str) -> Iterator[str]:
    hemizygous = ["hemizygous"] if is_x_linked(model) else []
    chances = ["noncarrier", "carrier", "homozygous", *hemizygous, "affected"]
    rows = [["family", "person", "sex", "phenotype", *chances]]
    rows += (
        [risk.family, risk.person, risk.sex, risk.phenotype]
        + [_probability(getattr(risk, name)) for name in chances]
        for risk in risks
    )
    return _aligned(rows)
