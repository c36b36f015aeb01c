"""The steps of binning on the CPU. Each kernel does items `start` to `stop` of its work."""
