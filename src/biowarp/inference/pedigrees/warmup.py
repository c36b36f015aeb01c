"""Compile the kernels of the pedigree readers. The engine's are those of inference."""

from biowarp.inference.pedigrees.people import UNKNOWN, Row, people_of
from biowarp.inference.pedigrees.readers.vcf import read_vcf

_VCF = (
    b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tchild\n"
    b"1\t1\t.\tA\tC\t.\t.\t.\tGT\t0/1\n"
)


def warm_up() -> None:
    people = people_of([Row(1, "family", "child", None, None, UNKNOWN, UNKNOWN)], "warm-up")
    list(read_vcf(iter([_VCF]), "warm-up", people).blocks(1))
