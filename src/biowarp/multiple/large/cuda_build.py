"""How place.cu is compiled. This needs no GPU."""

from pathlib import Path

from biowarp.multiple.large import layout

_INTEGERS = {name: value for name, value in vars(layout).items() if isinstance(value, int)}
_FRACTIONS = {"ONE_IN_FLANK": round(1 / layout.FLANK), "ONE_IN_JUMP": round(1 / layout.JUMP)}

PLACE = Path(__file__).with_name("place.cu"), _INTEGERS | _FRACTIONS
BUILDS = [PLACE]
