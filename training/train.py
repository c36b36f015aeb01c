"""Train the networks of `biowarp msa` on reference alignments.

    python training/train.py DATA src/biowarp/multiple/model
    python training/train.py DATA FOLDER --cross-validate

DATA holds families.tsv (name, set, group, sequences), in/NAME.fa and ref/NAME.fa. With
--cross-validate, FOLDER gets an alignment of each family by a model that never saw its group.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from fitting import Recipe, fitted
from references import Lesson, Reference, odds_of_pairs, read_references
from simulation import simulated

from biowarp.compute.arrays import Singles
from biowarp.compute.threads import Workers
from biowarp.multiple.annealing.search import anneal
from biowarp.multiple.engine import Engine
from biowarp.multiple.evidence import Survey, build_library
from biowarp.multiple.model.network import Network
from biowarp.multiple.model.stored import Model, save_model
from biowarp.multiple.settings import Settings

RECIPES = {
    False: Recipe(
        hidden=16, signals=6, reach=5, context=16, steps=6000, rate=0.0007, simulated=0.2
    ),
    True: Recipe(hidden=1, signals=1, reach=0, context=1, steps=2500, rate=0.001, simulated=0.4),
}
"""By nucleotide. Four RNA families teach only a nearly linear model."""
SAMPLE_SIZES = 24, 8, 4
SIMULATIONS = 150
FOLDS = {False: 3, True: 4}


def trained(
    references: Sequence[Reference], engine: Engine, recipe: Recipe, seed: int = 0
) -> Model:
    random = np.random.default_rng(seed)
    nucleotide = references[0].family.nucleotide
    references = [*references, *(simulated(nucleotide, random) for _ in range(SIMULATIONS))]
    alone = fitted([_alone(each, engine) for each in references], recipe, random)
    if nucleotide:
        return Model(alone)
    samples = (each.sample(size, random) for each in references for size in SAMPLE_SIZES)
    return Model(
        alone, fitted([_in_clades(each, alone, engine) for each in samples], recipe, random)
    )


def folds(references: Sequence[Reference]) -> Iterator[tuple[list[Reference], list[Reference]]]:
    """The families to learn from, and those left out."""
    groups = sorted({each.group for each in references})
    count = FOLDS[references[0].family.nucleotide]
    for left_out in (groups[fold::count] for fold in range(count)):
        yield (
            [each for each in references if each.group not in left_out],
            [each for each in references if each.group in left_out],
        )


def _alone(reference: Reference, engine: Engine) -> Lesson:
    own = Survey(reference.family, engine).own
    return Lesson(reference, odds_of_pairs(reference), lambda x, _: own[reference.rows(x)])


def _in_clades(reference: Reference, alone: Network, engine: Engine) -> Lesson:
    survey = Survey(reference.family, engine)
    views = survey.views(*survey.first_look(alone))

    def features(x: int, y: int) -> Singles:
        start = views.facing[x, y]
        return survey.features(views, slice(start, start + reference.family.lengths[x]))

    return Lesson(reference, odds_of_pairs(reference), features)


def _write_alignment(
    reference: Reference, model: Model, engine: Engine, data: Path, folder: Path
) -> None:
    family = reference.family
    aligned = anneal(family, *build_library(family, engine, model), Settings(), engine)
    rows = np.full((len(family), aligned.width), ord("-"), np.uint8)
    rows[family.owners, aligned.columns] = family.residues + ord("A")
    lines = (data / "in" / f"{reference.name}.fa").read_bytes().splitlines()
    headers = [line for line in lines if line.startswith(b">")]
    records = (
        b"%s\n%s\n" % (header, row.tobytes()) for header, row in zip(headers, rows, strict=True)
    )
    (folder / f"{reference.name}.fa").write_bytes(b"".join(records))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cross-validate", action="store_true")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    with Workers(options.threads) as workers:
        engine = Engine(workers, 4 << 30)
        for nucleotide, recipe in RECIPES.items():
            references = list(read_references(options.data, nucleotide))
            if not options.cross_validate:
                save_model(trained(references, engine, recipe), nucleotide, options.folder)
                continue
            for learned_from, left_out in folds(references):
                model = trained(learned_from, engine, recipe)
                for reference in left_out:
                    _write_alignment(reference, model, engine, options.data, options.folder)


if __name__ == "__main__":
    main()
