"""Tell a model file's format from its content, and read it."""

import re

from biowarp.errors import InputError
from biowarp.files.input import FilePath, label_of, read_text
from biowarp.inference.formats.bif import read_bif
from biowarp.inference.formats.draft import Draft
from biowarp.inference.formats.uai import read_uai

_MOST_BYTES = 1 << 31
_FIRST_WORD = re.compile(r"(?:\s++|(?://|%|#)[^\n]*+|/\*.*?\*/)*+(<|\w*)", re.S)
_READERS = {
    **dict.fromkeys(["network", "variable", "probability"], read_bif),
    **dict.fromkeys(["bayes", "markov"], read_uai),
}


def read_model(path: FilePath) -> Draft:
    label = label_of(path)
    text = read_text(path, max_bytes=_MOST_BYTES)
    start = _FIRST_WORD.match(text)
    if start and (reader := _READERS.get(start[1].lower())):
        return reader(text, label)
    if not text.strip():
        raise InputError(f"{label}: the file is empty")
    beginning = text.lstrip()[:30].partition("\n")[0]
    raise InputError(
        f"{label}: not a model in BIF, XMLBIF, Hugin NET, GeNIe XDSL or UAI format (it starts "
        f"with {beginning!r}); save it in one of these"
    )
