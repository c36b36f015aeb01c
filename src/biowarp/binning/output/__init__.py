"""The files of a binning's output folder."""
