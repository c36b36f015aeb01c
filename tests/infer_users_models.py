"""Small models, and their answers by enumeration."""

import itertools
import math

from conftest import EXAMPLES

from biowarp import Model

CANCER_FILE, PATIENTS = EXAMPLES / "cancer.bif", EXAMPLES / "patients.csv"
CANCER = Model.read(CANCER_FILE)

# `either` is the logical or of its parents, and no ancestor of `smoke`.
CLINIC = Model.bayesian(
    dict.fromkeys(["smoke", "lung", "tub", "either"], ("yes", "no")),
    {"lung": ["smoke"], "either": ["lung", "tub"]},
    {
        "smoke": [0.5, 0.5],
        "lung": [[0.1, 0.9], [0.01, 0.99]],
        "tub": [0.02, 0.98],
        "either": [[[1, 0], [1, 0]], [[1, 0], [0, 1]]],
    },
)
IMPOSSIBLE = {"either": "yes", "lung": "no", "tub": "no"}


def independent(states):
    """Uniform variables with these states."""
    tables = {name: [1 / len(names)] * len(names) for name, names in states.items()}
    return Model.bayesian(states, {}, tables)


def weights(model, variables, evidence=(), likelihoods=()):
    """Of each combination of these variables' states, together with the evidence."""
    sums = dict.fromkeys(itertools.product(*(model.states[name] for name in variables)), 0.0)
    for states in itertools.product(*model.states.values()):
        world = dict(zip(model.variables, states, strict=True))
        if dict(evidence).items() <= world.items():
            at = {name: model.states[name].index(state) for name, state in world.items()}
            parts = [table[tuple(map(at.get, scope))] for scope, table in model.factors]
            parts += [row[at[name]] for name, row in dict(likelihoods).items()]
            sums[tuple(map(world.get, variables))] += math.prod(parts)
    return sums


def log10_evidence(model, *given):
    return math.log10(weights(model, [], *given)[()])


def joint(model, variables, *given):
    sums = weights(model, variables, *given)
    return {states: weight / sum(sums.values()) for states, weight in sums.items()}


def posterior(model, variable, *given):
    return {state: share for (state,), share in joint(model, [variable], *given).items()}
