"""Check what the user asked for. Nothing here needs NumPy, since --help reads it."""

from numbers import Integral, Real
from typing import Any

from biowarp.binning.settings import Settings
from biowarp.errors import OptionError

DEFAULTS = Settings()

_MOST_SPECIES = 1_000
_LARGEST_SEED = (1 << 63) - 1


def checked_settings(species: Any, min_confidence: Any, seed: Any) -> Settings:
    if species is not None and not _is_within(species, Integral, 1, _MOST_SPECIES):
        raise OptionError(
            f"the number of species must be a whole number from 1 to {_MOST_SPECIES:,}, not "
            f"{species!r}; leave it out to have it found"
        )
    if not _is_within(min_confidence, Real, 0, 1):
        raise OptionError(f"the least confidence must be from 0 to 1, not {min_confidence!r}")
    if not _is_within(seed, Integral, 0, _LARGEST_SEED):
        raise OptionError(
            f"the seed must be a whole number from 0 to {_LARGEST_SEED:,}, not {seed!r}"
        )
    return Settings(None if species is None else int(species), float(min_confidence), int(seed))


def check_device(device: str) -> None:
    if device.startswith("opencl"):
        raise OptionError("binning does not run on OpenCL; choose cpu, cuda or auto")
    if "," in device:
        raise OptionError(f"binning runs on one GPU; choose {device.partition(',')[0]}, say")


def _is_within(value: Any, kind: type, least: int, most: int) -> bool:
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    return is_number and bool(least <= value <= most)
