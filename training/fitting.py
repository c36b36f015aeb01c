"""Fit one network by Adam, starting from a substitution matrix and held near it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gradients import loss_and_gradient
from references import LEAST_CORE, SIMULATED, Lesson

from biowarp.compute.arrays import Floats, Int64s, Singles
from biowarp.multiple.model.features import AMINO_ACIDS, BASES, ENDS
from biowarp.multiple.model.network import OPPOSING, Network
from biowarp.multiple.pairs.steps import DIMENSIONS
from biowarp.sequences import alphabet
from biowarp.sequences.matrices.builtin import builtin_matrix

_LONGEST = 700  # shorter pieces would hide long extensions, and teach the model to align them
_DECAY = 3.0
_WARM_UP_STEPS = 50
_LARGEST_GRADIENT = 3.0
_GAP_RANGE = np.array([[0.1, 2.0**-14, 2.0**-10], [0.95, 2.0**-6, 1]], np.float32)


class Recipe(NamedTuple):
    hidden: int
    signals: int
    reach: int
    context: int
    steps: int
    rate: float
    simulated: float  # the share of the steps


def fitted(lessons: Sequence[Lesson], recipe: Recipe, random: np.random.Generator) -> Network:
    lessons = [lesson for lesson in lessons if lesson.odds.any()]
    turns = _turns(lessons, recipe.simulated)
    nucleotide, width = lessons[0].reference.family.nucleotide, lessons[0].features(0, 1).shape[1]
    network, anchor, pull = _start(nucleotide, width, recipe, random)
    means, squares = ([np.zeros_like(layer) for layer in network] for _ in range(2))
    for step, lesson in enumerate(random.choice(len(lessons), recipe.steps, p=turns), 1):
        features, matches = _draw(lessons[lesson], random)
        if len(matches[0]) < LEAST_CORE:
            continue
        gradient = loss_and_gradient(network, features, matches)[1]
        norm = np.sqrt(sum(float((layer**2).sum()) for layer in gradient))
        scale = min(0.1 / np.sqrt(len(matches[0])), _LARGEST_GRADIENT / (norm + 1e-9))
        rate = recipe.rate * min(step / _WARM_UP_STEPS, 1) * (1.01 - step / recipe.steps)
        for number, layer in enumerate(network):
            slope = gradient[number] * scale
            means[number] += 0.1 * (slope - means[number])
            squares[number] += 0.005 * (slope**2 - squares[number])
            move = rate * means[number] / (np.sqrt(squares[number] / (1 - 0.995**step)) + 1e-6)
            if layer is network.gaps:
                np.clip(layer * np.exp(-3 * move), *_GAP_RANGE, out=layer)
            else:
                layer -= move + rate * _DECAY * pull[number] * (layer - anchor[number])
    return network


def _turns(lessons: Sequence[Lesson], simulated: float) -> Floats:
    """How often each is drawn: less for one of many related families, and for an easy one."""
    groups = [lesson.reference.group for lesson in lessons]
    sizes, is_simulated = Counter(groups), np.array(groups) == SIMULATED
    turns = np.array([min(3 * lesson.odds.max(), 1) for lesson in lessons])
    turns *= np.array([sizes[group] for group in groups]) ** -0.7
    turns[is_simulated] = simulated / is_simulated.sum()
    turns[~is_simulated] *= (1 - simulated) / turns[~is_simulated].sum()
    return turns


def _draw(
    lesson: Lesson, random: np.random.Generator
) -> tuple[tuple[Singles, Singles], tuple[Int64s, Int64s]]:
    """The features of a pair, or of a piece of a long one, and its core matches."""
    reference, odds = lesson.reference, lesson.odds
    x, y = divmod(int(random.choice(odds.size, p=odds.ravel() / odds.sum())), len(odds))
    cores = [np.flatnonzero(reference.core[reference.rows(each)]) for each in (x, y)]
    columns = [
        reference.columns[reference.rows(each)][core]
        for each, core in zip((x, y), cores, strict=True)
    ]
    _, *shared = np.intersect1d(*columns, assume_unique=True, return_indices=True)
    matches = np.array([core[places] for core, places in zip(cores, shared, strict=True)])
    wholes = lesson.features(x, y), lesson.features(y, x)
    latest = np.maximum([len(whole) - _LONGEST for whole in wholes], 0)
    starts = np.clip(matches[:, random.integers(matches.shape[1])] - _LONGEST // 2, 0, latest)
    matches -= starts[:, None]
    rows, partners = matches[:, ((matches >= 0) & (matches < _LONGEST)).all(axis=0)]
    first, second = (
        whole[start : start + _LONGEST] for whole, start in zip(wholes, starts, strict=True)
    )
    return (first, second), (rows, partners)


def _start(
    nucleotide: bool, features: int, recipe: Recipe, random: np.random.Generator
) -> tuple[Network, list[Singles], list[Singles]]:
    """A network, and where and how hard each weight is pulled."""

    def layer(inputs: int, outputs: int, size: float = 1) -> Singles:
        weights = random.normal(0, size / np.sqrt(inputs), (inputs + 1, outputs))
        weights[-1] = 0
        return weights.astype(np.float32)

    network = Network(
        layer(features, recipe.hidden, 2),
        layer(recipe.hidden, recipe.signals),
        layer((2 * recipe.reach + 1) * recipe.signals, recipe.context),
        layer(features + recipe.hidden + recipe.context, DIMENSIONS, 0.1),
        np.array([0.7, 0.01, 0.05], np.float32),
    )
    anchor = [np.zeros_like(each) for each in network]
    pull = [np.ones_like(each) for each in network]
    embedding = _embedding(nucleotide)
    traits, direct = len(embedding), anchor[3]
    direct[:traits] = embedding
    if features > traits + ENDS:  # a profile is the better guide
        direct[:traits], direct[traits + ENDS : 2 * traits + ENDS] = (
            0.1 * embedding,
            1.1 * embedding,
        )
    network.output[:features] = direct[:features]
    for each in pull[:4]:
        each[-1] = 0
    pull[3][:, -1] *= 0.1
    pull[3][traits : traits + ENDS, -2:] = 0
    return network, anchor, pull


def _embedding(nucleotide: bool) -> Singles:
    """Vectors for the traits whose products are a softened BLOSUM62, or match and mismatch."""
    count = BASES + 3 if nucleotide else AMINO_ACIDS
    scores = np.zeros((count, count))
    if nucleotide:
        scores[:BASES, :BASES] = 1.8 * np.eye(BASES) - 0.8
        scores[BASES:, BASES:] = np.eye(3) - 1 / 3  # of the states of pairing
    else:
        codes, matrix = alphabet.encode(alphabet.STANDARD_AMINO_ACIDS), builtin_matrix("BLOSUM62")
        assert matrix is not None
        scores = 0.38 * matrix[np.ix_(codes, codes)]
    values, axes = np.linalg.eigh(scores)
    axes *= np.sqrt(np.abs(values))
    embedding = np.zeros((count, DIMENSIONS), np.float32)
    embedding[:, 1:count], embedding[:, -2 - OPPOSING] = axes[:, 1:], axes[:, 0]  # one is negative
    return embedding
