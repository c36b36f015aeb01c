"""Names for the formats that know a row by its name, and so cannot hold every name."""

import re
import warnings

from biowarp.errors import BiowarpWarning
from biowarp.files.encoding import decode
from biowarp.sequences.verbatim import name_in
from biowarp.wording import listed

# Readers would take a row with such a name for markup, or for the start of another alignment.
_RESERVED = {
    "Stockholm": re.compile(rb"#|//"),
    "Clustal": re.compile(rb"[*:.]+$|(CLUSTAL|MUSCLE|PROBCONS|MSAPROBS|Kalign|Biopython)$"),
}


def distinct(names: list[bytes]) -> list[bytes]:
    """The second `a` becomes `a_2`, or takes the next number that no other name has."""
    taken, made = set(names), []
    numbers: dict[bytes, int] = {}
    for name in names:
        free = name
        while name in numbers and free in taken:
            numbers[name] += 1
            free = b"%b_%d" % (name, numbers[name])
        numbers.setdefault(name, 1)
        taken.add(free)
        made.append(free)
    return made


def names_for(format_name: str, headers: list[bytes], label: str) -> list[bytes]:
    """Warns of those that had to change."""
    given = [name_in(header) for header in headers]
    reserved = _RESERVED.get(format_name)
    names = [b"_" + name if reserved and reserved.match(name) else name for name in given]
    names = distinct(names if format_name == "Newick" else list(map(_unspaced, names)))
    changes = [
        f"{decode(old)!r} as {decode(new)!r}"
        for old, new in zip(given, names, strict=True)
        if old != new
    ]
    if changes:
        warnings.warn(
            f"{label}: {format_name} cannot hold repeated or reserved names, so it has "
            f"{listed(changes)}; FASTA keeps every name",
            BiowarpWarning,
            stacklevel=2,
        )
    return names


def _unspaced(name: bytes) -> bytes:
    """Readers also end a name at white space beyond ASCII, as pasted from a web page."""
    text, count = re.subn(r"\s", "_", decode(name))
    return text.encode() if count else name


def padded(names: list[bytes], least: int = 0) -> tuple[list[bytes], int]:
    """All as wide as each other on a screen, with a space to spare; and that width."""
    widths = [len(decode(name)) for name in names]
    width = max(max(widths) + 1, least)
    return [name + b" " * (width - own) for name, own in zip(names, widths, strict=True)], width
