"""Write a made-up workflow in WfFormat 1.5, with log-normal run times and file sizes.

samples: each sample is split into chunks that pass through a chain of steps and are merged, and a
         report waits for all samples.
layers:  layers of random widths; each task reads one to four tasks of the layers before it.
mosaic:  tiles are projected, compared with their neighbours, fitted together, corrected and joined.
"""

import argparse
import json
import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

Step = tuple[float, list[int]]
"""A task's typical run time, and its parents."""


def samples(count: int, chance: random.Random) -> Iterator[Step]:
    steps = [chance.lognormvariate(3, 1.2) for _ in range(4)]
    made, merges = 0, []
    while made < count - 1:
        split, ends = made, []
        tasks: list[Step] = [(10.0, [])]
        for _ in range(chance.randint(2, 10)):
            for place, seconds in enumerate(steps):
                tasks.append((seconds, [split + len(tasks) - 1 if place else split]))
            ends.append(split + len(tasks) - 1)
        tasks = [*tasks, (30.0, ends)][: count - 1 - made]
        yield from tasks
        made += len(tasks)
        merges.append(made - 1)
    yield 20.0, merges


def layers(count: int, chance: random.Random) -> Iterator[Step]:
    made, earlier, last = 0, range(0), range(0)
    while True:
        width, seconds = chance.randint(1, int(2 * count**0.5)), chance.lognormvariate(3, 1)
        for _ in range(width):
            sources = [
                chance.choice([last, last, last, earlier]) for _ in range(chance.randint(1, 4))
            ]
            yield seconds, sorted({chance.choice(source) for source in sources if source})
        earlier, last, made = last, range(made, made + width), made + width


def mosaic(count: int, _: random.Random) -> Iterator[Step]:
    tiles = max((count - 2) // 5, 1)
    pairs, row = max(count - 2 - 2 * tiles, 0), max(int(tiles**0.5), 1)
    yield from [(40.0, [])] * tiles
    for pair in range(pairs):
        tile = pair % tiles
        yield 5.0, sorted({tile, (tile + (1, row, row + 1, 2)[pair // tiles % 4]) % tiles})
    fit = tiles + pairs
    yield 30.0, list(range(tiles, fit))
    yield from ((10.0, [tile, fit]) for tile in range(tiles))
    yield 40.0, list(range(fit + 1, fit + 1 + tiles))


KINDS = {"samples": samples, "layers": layers, "mosaic": mosaic}


def write_workflow(path: Path, kind: str, count: int, seed: int = 0) -> Path:
    chance, tasks, files, runs = random.Random(seed), [], [], []
    for number, (seconds, parents) in enumerate(islice(KINDS[kind](count, chance), count)):
        name = f"t{number}"
        tasks.append(
            {
                "id": name,
                "name": name,
                "parents": [f"t{parent}" for parent in parents],
                "inputFiles": [f"t{parent}.out" for parent in parents],
                "outputFiles": [f"{name}.out"],
            }
        )
        files.append({"id": f"{name}.out", "sizeInBytes": int(chance.lognormvariate(17.5, 1.5))})
        runtime = round(seconds * chance.lognormvariate(0, 0.4), 3)
        runs.append({"id": name, "runtimeInSeconds": runtime})
    workflow = {"specification": {"tasks": tasks, "files": files}, "execution": {"tasks": runs}}
    path.write_text(json.dumps({"name": kind, "schemaVersion": "1.5", "workflow": workflow}))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("tasks", type=int)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    write_workflow(options.output, options.kind, options.tasks, options.seed)


if __name__ == "__main__":
    main()
