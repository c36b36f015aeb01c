"""Write BIF with labelled rows, the form on which all readers agree."""

import itertools
import re
from collections.abc import Iterator

from biowarp.errors import OutputError
from biowarp.files.input import FilePath
from biowarp.files.output import open_output
from biowarp.inference.formats.bif import NO_NAME
from biowarp.inference.formats.finishing import Contents

_BARE = re.compile(r"[A-Za-z0-9_.-]+")
_UNWRITABLE = re.compile('["\n\r\ud800-\udfff]')


def write_bif(contents: Contents, path: FilePath) -> None:
    if not contents.network.is_bayesian:
        raise OutputError("BIF holds only Bayesian networks, and this is a Markov network")
    for name in itertools.chain([contents.name], contents.variables, *contents.states):
        if unwritable := _UNWRITABLE.search(name):
            raise OutputError(f"BIF cannot hold the {unwritable[0]!r} in {name!r}; rename it")
    with open_output(path) as output:
        for line in _lines(contents):
            output.write(f"{line}\n".encode())


def _lines(contents: Contents) -> Iterator[str]:
    network = contents.network
    names = [_spelled(name) for name in contents.variables]
    states = [[_spelled(state) for state in each] for each in contents.states]
    yield f"network {_spelled(contents.name or NO_NAME)} {{\n}}"
    for name, own in zip(names, states, strict=True):
        yield f"variable {name} {{\n  type discrete [ {len(own)} ] {{ {', '.join(own)} }};\n}}"
    for variable, name in enumerate(names):
        parents = network.scopes[slice(*network.scope_starts[variable : variable + 2])][:-1]
        values = network.values[slice(*network.value_starts[variable : variable + 2])]
        given = " | " + ", ".join(names[parent] for parent in parents) if len(parents) else ""
        yield f"probability ( {name}{given} ) {{"
        labels = itertools.product(*(states[parent] for parent in parents))
        for label, row in zip(labels, values.reshape(-1, len(states[variable])), strict=True):
            start = f"({', '.join(label)})" if label else "table"
            yield f"  {start} {', '.join(map(repr, row.tolist()))};"
        yield "}"


def _spelled(name: str) -> str:
    return name if _BARE.fullmatch(name) else f'"{name}"'
