"""Guide trees as Newick."""

import re

from biowarp.multiple.formats.names import names_for
from biowarp.multiple.tree import Tree

_PLAIN_NAME = re.compile(rb"[\w.|/+-]+")


def newick(tree: Tree, headers: list[bytes], label: str) -> bytes:
    names = names_for("Newick", headers, label)
    joins, branches = tree.joins.tolist(), tree.branches.tolist()
    pieces = []
    waiting: list[int | bytes] = [b";", len(branches) - 1]  # a stack, as trees may be very deep
    while waiting:
        item = waiting.pop()
        if isinstance(item, bytes):
            pieces.append(item)
        elif item < len(names):
            pieces.append(_quoted(names[item]))
        else:
            left, right = joins[item - len(names)]
            pieces.append(b"(")
            waiting += b":%.6f)" % branches[right], right, b":%.6f," % branches[left], left
    return b"".join(pieces) if joins else b"(%b:0);" % pieces[0]


def _quoted(name: bytes) -> bytes:
    return name if _PLAIN_NAME.fullmatch(name) else b"'%b'" % name.replace(b"'", b"''")
