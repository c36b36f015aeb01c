"""SP of `biowarp msa`, MUSCLE 5 and MAFFT L-INS-i on evolved families, from variants to distant."""

import argparse
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
from harness import BIOWARP, print_row, print_table, read_fasta, run

SEQUENCES, MEAN_GAP = 10, 3
RATES = (0.002, 0.002), (0.02, 0.003), (0.06, 0.005), (0.12, 0.01), (0.2, 0.015)
"""Substitutions and gaps for each residue, on each branch."""

Residues = list[tuple[str, int]]  # a letter, and a number that its homologues share


def evolved(root: str, rates: tuple[float, float], random: np.random.Generator) -> list[Residues]:
    """New letters are drawn from the root's, whatever they replace."""
    letters, numbers = list(root), count()

    def child(parent: Residues) -> Residues:
        own = [
            (random.choice(letters) if random.random() < rates[0] else letter, number)
            for letter, number in parent
        ]
        for _ in range(random.poisson(rates[1] * len(own))):
            at, size = random.integers(len(own)), random.geometric(1 / MEAN_GAP)
            if random.random() < 0.5:
                del own[at : at + size]
            else:
                own[at:at] = zip(random.choice(letters, size), numbers, strict=False)
        return own

    living = [list(zip(root, numbers, strict=False))]
    while len(living) < SEQUENCES:
        parent = living.pop(random.integers(min(len(living), 3)))
        living += child(parent), child(parent)
    return living


def share_of_true_pairs(family: list[Residues], aligned: Path) -> float:
    rows = sorted(read_fasta(aligned), key=lambda record: int(record[0]))
    columns = [at for _, row in rows for at, letter in enumerate(row) if letter != "-"]
    numbers = [number for residues in family for _, number in residues]
    true = np.unique(numbers, return_counts=True)[1]
    found = np.unique([numbers, columns], axis=1, return_counts=True)[1]
    return found @ (found - 1) / (true @ (true - 1))


def scores_of(family: list[Residues], folder: Path) -> list[float]:
    given, outputs = folder / "in.fa", [folder / f"{number}.afa" for number in range(3)]
    texts = ("".join(letter for letter, _ in residues) for residues in family)
    given.write_text("".join(f">{number}\n{text}\n" for number, text in enumerate(texts)))
    run(*BIOWARP, "msa", given, "-o", outputs[0], "--device", "cpu")
    run("muscle", "-align", given, "-output", outputs[1])
    linsi = "mafft", "--quiet", "--localpair", "--maxiterate", "1000", "--anysymbol", given
    outputs[2].write_bytes(subprocess.check_output(linsi))
    return [share_of_true_pairs(family, output) for output in outputs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roots", type=Path, help="FASTA, of which 60 to 300 residues are taken")
    parser.add_argument("--families", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    roots = [text.upper()[:300] for _, text in read_fasta(options.roots) if len(text) >= 60]
    random = np.random.default_rng(options.seed)
    print_table(("substitutions", "gaps", "biowarp", "MUSCLE 5", "MAFFT L-INS-i"))
    with tempfile.TemporaryDirectory() as folder:
        for rates in RATES:
            families = (evolved(root, rates, random) for root in roots[: options.families])
            means = np.mean([scores_of(family, Path(folder)) for family in families], axis=0)
            print_row(*(f"{rate:.1%}" for rate in rates), *(f"{mean:.4f}" for mean in means))


if __name__ == "__main__":
    main()
