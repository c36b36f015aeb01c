"""Residue codes. Every letter keeps its own code, so a sequence prints as it was given."""

import numpy as np

from biowarp.compute.arrays import Bytes

LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ*"
"""A residue's code is its position here."""

SIZE = len(LETTERS)
UNKNOWN = LETTERS.index("X")
STOP = LETTERS.index("*")
STANDARD_AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"

_TO_TEXT = bytes.maketrans(bytes(range(SIZE)), LETTERS.encode())


def encode(letters: str) -> Bytes:
    """The codes of clean upper-case letters. Users' text goes through the readers instead."""
    return np.array([LETTERS.index(letter) for letter in letters], np.uint8)


def decode(codes: Bytes) -> str:
    return codes.tobytes().translate(_TO_TEXT).decode()
