"""`biowarp pedigree`."""

import time
from typing import Any

import click

from biowarp.cli import options
from biowarp.cli.messages import show_messages
from biowarp.inference.pedigrees.output.choice import FORMATS, Format, format_for
from biowarp.inference.pedigrees.settings import BUILDS, DEFAULTS, MODELS, REPORTS, checked_settings

_EPILOG = """\b
Examples:
  biowarp pedigree family.ped
  biowarp pedigree family.ped --model recessive --disease-frequency 0.02 --report risks
  biowarp pedigree trios.bed --report inconsistencies -o errors.csv
  biowarp pedigree calls.vcf.gz --fam family.fam --error-rate 0.001 -o results.json
"""


@click.command(epilog=_EPILOG)
@click.argument("file")
@click.option("--fam", metavar="FILE", show_default="beside FILE", help="For a .bed or a VCF.")
@click.option(
    "--map", "map_file", metavar="FILE", show_default="beside FILE", help="The .map or .bim."
)
@click.option(
    "--report",
    multiple=True,
    metavar="|".join(REPORTS),
    show_default="all that the input allows",
    help="What to report; repeat the option or join them with commas. A table holds one.",
)
@click.option(
    "--frequencies",
    "--allele-frequency",
    metavar="FILE|NUMBER",
    show_default="estimated from the calls",
    help="The markers' allele frequencies: PLINK's .frq or .afreq, a table of marker, allele and "
    "frequency, or one minor allele frequency for all.",
)
@click.option(
    "--error-rate", default=DEFAULTS.error_rate, metavar="P", help="That a call is wrong."
)
@click.option(
    "--mutation-rate",
    default=DEFAULTS.mutation_rate,
    metavar="P",
    help="That an allele changes as it is passed on.",
)
@click.option(
    "--model",
    metavar="|".join(MODELS),
    show_default="the first three, side by side",
    help="How the disease is inherited. x-linked is recessive.",
)
@click.option(
    "--disease-frequency",
    default=DEFAULTS.disease_frequency,
    metavar="P",
    help="The frequency of the disease allele.",
)
@click.option(
    "--penetrance",
    default=DEFAULTS.penetrance,
    metavar="P",
    help="That someone with a disease genotype is affected.",
)
@click.option(
    "--phenocopy-rate", default=DEFAULTS.phenocopy_rate, metavar="P", help="That anyone else is."
)
@click.option(
    "--disease-allele",
    metavar="MARKER=ALLELE",
    help="The variant that causes the disease, so that its calls count towards the risks.",
)
@click.option(
    "--build",
    metavar="|".join(BUILDS),
    show_default="from a VCF's header",
    help="The genome, which places the pseudoautosomal regions of X.",
)
@click.option(
    "--autosomes",
    default=DEFAULTS.autosomes,
    metavar="N",
    help="How many the species has. PLINK numbers X next.",
)
@options.output
@click.option(
    "--format",
    "chosen_format",
    type=options.choice(*FORMATS),
    show_default="by the output's extension, or text",
    help="How to write the reports.",
)
@options.cpu_or_cuda
@options.threads
@options.max_memory
@options.max_gpu_memory
@options.quiet
@options.verbose
def pedigree(
    file: str,
    fam: str | None,
    map_file: str | None,
    report: tuple[str, ...],
    frequencies: str | None,
    output: str,
    chosen_format: Format | None,
    device: str,
    threads: int | None,
    max_memory: str | None,
    max_gpu_memory: str | None,
    quiet: bool,
    verbose: bool,
    **assumed: Any,
) -> None:
    """Genotype posteriors, Mendelian errors and carrier risks in families.

    FILE is PLINK's .ped or .bed, a VCF with a .fam, or a .fam alone; - is stdin. Markers are taken
    as unlinked.
    """
    started = time.perf_counter()
    show_messages(quiet=quiet, verbose=verbose)
    settings = checked_settings(
        report=",".join(report) or None, frequencies=_number_or_path(frequencies), **assumed
    )
    from biowarp.compute.device_choice import start_gpu_if_needed
    from biowarp.compute.resources import Resources

    resources = Resources.checked(device, threads, max_memory, max_gpu_memory)
    start_gpu_if_needed(resources, 0)
    from biowarp.cli.pedigree_run import PedigreeRun
    from biowarp.inference.pedigrees.readers.sources import Sources

    sources = Sources(file, fam, map_file, settings.frequencies)
    chosen = chosen_format or format_for(output)
    PedigreeRun(sources, settings, output, chosen, resources, quiet, started).run()


def _number_or_path(given: str | None) -> float | str | None:
    try:
        return None if given is None else float(given)
    except ValueError:
        return given
