"""What users do today: assemble with MEGAHIT, map with minimap2, bin with MetaBAT2."""

import subprocess
from pathlib import Path


def bin_by_assembly(first: Path, second: Path, folder: Path, threads: int) -> None:
    """Leaves the contigs' bins and the mapped reads in `folder`, which must be empty."""
    script = """set -eo pipefail
        megahit -1 "$1" -2 "$2" -t $3 -o asm
        minimap2 -t $3 -ax sr asm/final.contigs.fa "$1" "$2" | samtools sort -o reads.bam
        jgi_summarize_bam_contig_depths --outputDepth depth.tsv reads.bam
        metabat2 -i asm/final.contigs.fa -a depth.tsv -o bins/bin -m 1500 -s 20000 -t $3 --seed 1 -l
    """
    arguments = [str(first.resolve()), str(second.resolve()), str(threads)]
    subprocess.run(
        ["bash", "-c", script, "-", *arguments], cwd=folder, check=True, capture_output=True
    )


def write_assignments(folder: Path) -> Path:
    """Each read takes the bin of its contig."""
    bin_of = {
        line.split()[0]: listing.name
        for listing in (folder / "bins").glob("bin.*")
        for line in listing.read_text().splitlines()
    }
    primary = ["samtools", "view", "-F", "0x904", str(folder / "reads.bam")]
    path = folder / "assignments.tsv"
    with (
        subprocess.Popen(primary, stdout=subprocess.PIPE, text=True) as view,
        path.open("w") as out,
    ):
        for line in view.stdout:
            name, flags, contig, _ = line.split("\t", 3)
            mate = 2 if int(flags) & 0x80 else 1
            out.write(f"{name}/{mate}\t{bin_of.get(contig, 'unbinned')}\n")
    return path
