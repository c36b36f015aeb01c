"""A picture as plain shapes, the same for every format. Pixels count from the top left."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

INK, FAINT_INK = "#1f2933", "#616e7c"

_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_NARROW, _WIDE = frozenset(" .,:;'|!()[]/-fijlrtI"), frozenset("mwMW%@")


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: str
    title: tuple[str, ...] = ()
    """The lines that hovering shows."""


class Line(NamedTuple):
    """An upright one."""

    x: float
    top: float
    bottom: float
    colour: str
    width: float = 1.0
    dashes: tuple[float, ...] = ()


class Text(NamedTuple):
    x: float
    y: float
    """Of the middle of a capital."""
    content: str
    size: float = 12
    colour: str = INK
    anchor: Literal["start", "middle", "end"] = "start"
    bold: bool = False

    @property
    def baseline(self) -> float:
        return self.y + 0.36 * self.size


@dataclass
class Drawing:
    """Its lists are drawn in this order."""

    title: str
    width: float
    height: float = 0.0
    grid: list[Line] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    marks: list[Line] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)


def printable(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return _UNPRINTABLE.sub(" ", text)


def width_of(text: str, size: float) -> float:
    """The viewer chooses the font, so this allows for a wide one."""
    return size * sum(map(_ems, text))


def shortened(text: str, size: float, room: float) -> str:
    """Without its middle, as names tend to differ at their ends."""
    if width_of(text, size) <= room:
        return text
    for kept in range(min(len(text), int(room / size / _ems("i"))), 1, -1):
        short = f"{text[: kept - kept // 2]}\N{HORIZONTAL ELLIPSIS}{text[-(kept // 2) :]}"
        if width_of(short, size) <= room:
            return short
    return ""


def _ems(character: str) -> float:
    if character in _NARROW:
        return 0.36
    if character in _WIDE or unicodedata.east_asian_width(character) in "WFA":
        return 1.0
    return 0.7 if character.isupper() else 0.62
