"""What the reports on markers assume, in words."""

from collections.abc import Mapping

from biowarp.files.input import label_of
from biowarp.inference.pedigrees.analysis import Outline


def allele_frequencies(outline: Outline) -> str:
    given = outline.settings.frequencies
    if given is None:
        return "estimated from the calls"
    if isinstance(given, float):
        common = "reference" if outline.has_reference else "commonest"
        return f"{given:g} for all but the {common} allele"
    return "as given" if isinstance(given, Mapping) else f"from {label_of(given)}"
