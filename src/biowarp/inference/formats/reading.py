"""Tell a model file's format from its content, and read it."""

import re

from biowarp.errors import InputError
from biowarp.files.input import FilePath, label_of, read_text
from biowarp.files.xml_tree import parse_xml
from biowarp.inference.formats.bif import read_bif
from biowarp.inference.formats.draft import Draft
from biowarp.inference.formats.hugin import read_hugin
from biowarp.inference.formats.uai import read_uai
from biowarp.inference.formats.xdsl import read_xdsl
from biowarp.inference.formats.xmlbif import read_xmlbif

_MOST_BYTES = 1 << 31
_FIRST_WORD = re.compile(r"(?:\s++|(?://|%|#)[^\n]*+|/\*.*?\*/)*+(<|\w*)", re.S)
_XML_READERS = {"bif": read_xmlbif, "smile": read_xdsl}


def read_model(path: FilePath) -> Draft:
    label = label_of(path)
    text = read_text(path, max_bytes=_MOST_BYTES)
    start = _FIRST_WORD.match(text)
    match start[1].lower() if start else "":
        case "network" | "variable" | "probability":
            return read_bif(text, label)
        case "net" | "class" | "node" | "discrete" | "continuous":
            return read_hugin(text, label)
        case "bayes" | "markov":
            return read_uai(text, label)
        case "<":
            return _read_xml(text, label)
    if not text.strip():
        raise InputError(f"{label}: the file is empty")
    beginning = text.lstrip()[:30].partition("\n")[0]
    raise _other_format(label, repr(beginning))


def _read_xml(text: str, label: str) -> Draft:
    root = parse_xml(text, label)
    if root.tag not in _XML_READERS:
        raise _other_format(label, f"<{root.tag}>")
    draft = Draft(lambda line: f"{label}, line {max(line, root.line)}")
    _XML_READERS[root.tag](root, draft)
    return draft


def _other_format(label: str, beginning: str) -> InputError:
    return InputError(
        f"{label}: not a model in BIF, XMLBIF, Hugin NET, GeNIe XDSL or UAI format (it starts "
        f"with {beginning}); save it in one of these"
    )
