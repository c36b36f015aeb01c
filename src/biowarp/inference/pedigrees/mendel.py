"""Find the calls that are likeliest to be wrong where a family breaks Mendel's laws."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from biowarp.compute.arrays import Flags, Floats, Int64s
from biowarp.inference.pedigrees.locus import call_likelihoods
from biowarp.inference.pedigrees.markers import NO_CALL
from biowarp.inference.pedigrees.solver import VANISHING_RATE, Batch, Posteriors, Solver

TIE = 1 - 1e-7
"""Probabilities within this factor are equal, so that rounding never picks the suspect."""

_LEAST_REAL_PROBABILITY = VANISHING_RATE**0.5


@dataclass(frozen=True, eq=False)
class Suspects:
    """One member's calls, in those cases where they take the blame."""

    member: int
    cases: Int64s
    probabilities: Floats
    true_states: Int64s
    true_probabilities: Floats
    mutation_probabilities: Floats
    tied: Flags
    """By case and member."""


def explain(solver: Solver, batch: Batch, persons: Int64s) -> tuple[Posteriors, list[Suspects]]:
    """All cases must be inconsistent. Of tied members, the lowest in `persons` takes the blame."""
    doubted = replace(batch.without_mutation(), error_rate=batch.error_rate or VANISHING_RATE)
    everyone = range(len(batch.shape))
    posteriors = ranking = solver.posteriors(doubted, everyone)
    by_mutation = np.zeros(len(batch))
    if batch.locus.mutation_rate:
        posteriors = solver.posteriors(batch if batch.error_rate else _possible(batch), everyone)
        faultless = replace(
            batch,
            error_rate=0.0,
            likelihoods=[_chance_of_right_call(batch, member) for member in everyone],
        )
        by_mutation = 10 ** (solver.log10_likelihood(faultless) - posteriors.log10_likelihood)
    elif not batch.error_rate:
        posteriors = _without_traces(posteriors)
    found = []
    for cases, blamed, tied in _rounds(solver, doubted, ranking, persons):
        for member in np.unique(blamed).tolist():
            own = cases[blamed == member]
            wrong = _wrong_genotypes(batch, posteriors, member)[own]
            # Mutations may leave no chance to any other genotype, so the ranking picks it.
            ranks = _wrong_genotypes(batch, ranking, member)[own]
            best = (ranks >= ranks.max(axis=1, keepdims=True) * TIE).argmax(axis=1)
            found.append(
                Suspects(
                    member,
                    own,
                    np.minimum(wrong.sum(axis=1), 1),
                    best,
                    wrong[np.arange(len(own)), best],
                    np.minimum(by_mutation[own], 1),
                    tied[blamed == member],
                )
            )
    return posteriors, found


def _possible(batch: Batch) -> Batch:
    """Without the calls that no mutation explains: those of heterozygous males on X."""
    calls = batch.calls.copy()
    for column, sex in zip(calls.T, batch.shape.sexes, strict=True):
        fits = call_likelihoods(batch.locus.ploidy(sex), 0.0)
        column[fits.sum(axis=1)[column] == 0] = NO_CALL
    return replace(batch, calls=calls)


def _without_traces(posteriors: Posteriors) -> Posteriors:
    """What has a chance only through a needless error has none as the error rate vanishes."""
    by_member = {
        member: np.where(rows < _LEAST_REAL_PROBABILITY, 0, rows)
        for member, rows in posteriors.by_member.items()
    }
    return replace(posteriors, by_member=by_member)


def _rounds(
    solver: Solver, batch: Batch, posteriors: Posteriors, persons: Int64s
) -> Iterator[tuple[Int64s, Int64s, Flags]]:
    """Blank each case's most doubtful call, again and again, until the rest are consistent."""
    cases, doubts = np.arange(len(batch)), doubts_of(batch, posteriors)
    while len(cases):
        rows = np.arange(len(cases))
        tied = (doubts >= doubts.max(axis=1, keepdims=True) * TIE) & (batch.calls != NO_CALL)
        blamed = np.where(tied, persons[cases], persons.max() + 1).argmin(axis=1)
        tied[rows, blamed] = False
        batch = replace(batch, calls=batch.calls.copy())
        batch.calls[rows, blamed] = NO_CALL
        remains = ~solver.is_mendelian(batch)
        batch, before = batch.taken(remains), doubts[remains]
        if remains.any():
            doubts = doubts_of(batch, solver.posteriors(batch, range(len(batch.shape))))
            # A call that is no less doubtful now is a second error, not a rival for this one.
            tied[remains] &= doubts < before * TIE
        yield cases, blamed, tied
        cases = cases[remains]


def doubts_of(batch: Batch, posteriors: Posteriors) -> Floats:
    """By case and member: the probability that the call is wrong."""
    members = range(len(batch.shape))
    return np.stack([_wrong_genotypes(batch, posteriors, each).sum(axis=1) for each in members], 1)


def _wrong_genotypes(batch: Batch, posteriors: Posteriors, member: int) -> Floats:
    """The member's posteriors, with 0 for the genotypes that fit the call."""
    fits = call_likelihoods(batch.locus.ploidy(batch.shape.sexes[member]), 0.0)
    wrong: Floats = posteriors.by_member[member] * (1 - fits)[batch.calls[:, member]]
    return wrong


def _chance_of_right_call(batch: Batch, member: int) -> Floats:
    ploidy = batch.locus.ploidy(batch.shape.sexes[member])
    return call_likelihoods(ploidy, batch.error_rate)[batch.calls[:, member]]
