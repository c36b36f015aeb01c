"""Mean SP and TC of folders of alignments, set by set.

Each folder holds NAME.fa for the families that a program has aligned. A set is shown only where
the folder has all of it. Peers take hours, so they are run once, and their folders kept:

    muscle -align IN -output OUT
    mafft --localpair --maxiterate 1000 --anysymbol IN > OUT
"""

import argparse
import csv
import re
import sys
from pathlib import Path
from statistics import mean

from harness import print_table, run


def scores_of(folder: Path, data: Path, scorer: Path) -> dict[str, tuple[float, float]]:
    checked = "--input", data / "in", "--per-family", "--subset"
    output = run(sys.executable, scorer, folder, data / "ref", *checked).output
    found = re.findall(r"^(\S+)\tSP=(\S+)\tTC=(\S+)$", output, re.MULTILINE)
    return {name: (float(sp), float(tc)) for name, sp, tc in found}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, help="holds families.tsv, in/, ref/")
    parser.add_argument("--scorer", type=Path, required=True, help="msa_score.py")
    parser.add_argument("folders", type=Path, nargs="+")
    options = parser.parse_args()
    sets: dict[str, list[str]] = {"BAliBASE": []}
    with (options.data / "families.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            for title in (row["set"], *["BAliBASE"] * row["set"].startswith("RV")):
                sets.setdefault(title, []).append(row["name"])
    scored = [scores_of(folder, options.data, options.scorer) for folder in options.folders]

    def means(scores: dict[str, tuple[float, float]], names: list[str]) -> str:
        if not scores.keys() >= set(names):
            return ""
        return " / ".join(f"{mean(scores[name][kind] for name in names):.3f}" for kind in (0, 1))

    rows = (
        (title, len(names), *(means(each, names) for each in scored))
        for title, names in sets.items()
    )
    print_table(("set", "families", *(folder.name for folder in options.folders)), *rows)


if __name__ == "__main__":
    main()
