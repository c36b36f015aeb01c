"""The rows of the three reports."""

from typing import NamedTuple

from biowarp.wording import listed


class GenotypePosterior(NamedTuple):
    """For someone whose call at a marker is missing, wholly or in part."""

    marker: str
    chromosome: str | None
    position: int | None
    family: str
    person: str
    inconsistent: bool
    """Whether the family's calls at this marker break Mendel's laws."""
    posteriors: dict[str, float]
    """By genotype: "A/G", or "A" for a male on X."""


class Inconsistency(NamedTuple):
    """The likeliest wrong call in a family whose calls at a marker break Mendel's laws."""

    marker: str
    chromosome: str | None
    position: int | None
    family: str
    person: str
    call: str
    probability: float
    """That this call is wrong."""
    true_genotype: str
    """The likeliest of those that differ from the call."""
    true_probability: float
    mutation_probability: float
    """That no call in the family is wrong."""
    tied_with: tuple[str, ...]
    """People whose call is just as likely to be the wrong one."""


class CarrierRisk(NamedTuple):
    """One person's chances under one model, with all that they assume."""

    family: str
    person: str
    sex: str
    phenotype: str
    noncarrier: float
    carrier: float
    """Heterozygous for the disease allele."""
    homozygous: float
    hemizygous: float
    affected: float
    """0 or 1 where the phenotype is known."""
    log10_likelihood: float
    """Of all that is known of those who are linked to the person by parents and children."""
    model: str
    disease_frequency: float
    penetrance: float
    phenocopy_rate: float
    mutation_rate: float
    disease_allele: str | None
    error_rate: float
    """Of the calls of the disease allele, if there is one."""


class ImpossibleFamily(NamedTuple):
    """One that has no risks under a model, since its phenotypes cannot arise."""

    family: str
    model: str
    people: tuple[str, ...]
    """Those who fit the model least."""

    def __str__(self) -> str:
        return (
            f"family {self.family} cannot arise under the {self.model} model "
            f"(least fitting: {listed(self.people)})"
        )
