"""The table of bins."""

from typing import Any

from biowarp.binning.findings import Findings

_FORMATS = {"bin": "", "reads": "d", "share": ".6f", "genome_size": "d", "gc": ".4f"}
_DEPTH_FORMAT = ".2f"


def bin_columns(findings: Findings) -> dict[str, Any]:
    """Lists and arrays by their headings."""
    bins = findings.outcome.bins
    columns = {
        "bin": findings.bin_names,
        "reads": findings.reads_in_bins,
        "share": findings.reads_in_bins / max(findings.reads.sum(), 1),
        "genome_size": bins.span,
        "depth": bins.depth.sum(axis=1),
        "gc": bins.gc,
    }
    if len(findings.samples) > 1:
        columns |= {f"depth_{name}": bins.depth[:, at] for at, name in enumerate(findings.samples)}
    return columns


def bin_table(findings: Findings) -> str:
    texts = (
        [heading, *(format(value, _FORMATS.get(heading, _DEPTH_FORMAT)) for value in values)]
        for heading, values in bin_columns(findings).items()
    )
    return "".join("\t".join(row) + "\n" for row in zip(*texts, strict=True))
