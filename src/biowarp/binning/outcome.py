"""What the method finds, before it meets read names and files."""

from dataclasses import dataclass

from biowarp.compute.arrays import Floats, Int32s, Int64s

UNBINNED = -1
UNBINNED_NAME = "unbinned"


@dataclass(frozen=True)
class Traits:
    """Of bins or of groups, a row for each."""

    span: Int64s
    """The estimated bases of genome that the reads cover."""
    depth: Floats
    """A column for each sample."""
    gc: Floats
    """From 0 to 1."""


@dataclass(frozen=True)
class Outcome:
    bin_of_fragment: Int32s
    """Bins count from 0, by falling number of fragments, and none is empty; or UNBINNED."""
    bins: Traits
    groups: Traits
    """Of the longest groups only, a few thousand at most, for the report."""
    bin_of_group: Int32s
    group_profiles: Int32s
    """A row of 136 counts of 4-mers, each with its reverse complement, for each of `groups`."""
    spectrum: Int64s
    """At index n, how many distinct sampled k-mers occur n times. The last holds all above it."""
    ungrouped: int
    """Fragments that have no piece, or none that shares a seed with another."""
    why_no_bins: str | None
    device: str
    """As a run's last line names it."""
    seconds: dict[str, float]
    """By stage."""
