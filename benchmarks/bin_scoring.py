"""Score a binning of read pairs against their true species. Needs only NumPy."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

HEADINGS = ("F1", "precision", "binned", "bins", "recovered")

_CHUNK_BYTES = 1 << 17


class Accuracy(NamedTuple):
    precision: float
    """The share of binned reads that are of their bin's main species."""
    recall: float
    """The share of all reads that are in their species' main bin."""
    binned: float
    bins: int
    recovered: int
    """Species of which a bin at least 90% pure holds at least 50%."""
    species: int

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall or 1)

    def cells(self) -> tuple[object, ...]:
        shares = (f"{share:.4f}" for share in (self.f1, self.precision, self.binned))
        return *shares, self.bins, f"{self.recovered} of {self.species}"


def accuracy_of(truth: Path, assignments: Path, *, by_mate: bool = False) -> Accuracy:
    """Rows name pairs, or `by_mate` reads as NAME/1 and NAME/2. One without a row is unbinned."""
    pairs, species, species_names = _read_labels(truth)
    names, bins, bin_names = _read_labels(assignments)
    sizes = np.bincount(species)
    if by_mate:
        pairs = np.concatenate([np.strings.add(pairs, mate) for mate in (b"/1", b"/2")])
        species, sizes = np.tile(species, 2), 2 * sizes
    if not np.array_equal(names, pairs):
        _, ours, theirs = np.intersect1d(names, pairs, return_indices=True)
        if len(ours) < len(names):
            raise ValueError(f"{assignments} repeats reads, or has some that {truth} lacks")
        bins, species = bins[ours], species[theirs]
    shape = len(bin_names), len(species_names)
    counts = np.bincount(bins * shape[1] + species, minlength=shape[0] * shape[1]).reshape(shape)
    counts = counts[[number for name, number in bin_names.items() if name != b"unbinned"]]
    good = (10 * counts >= 9 * counts.sum(axis=1, keepdims=True)) & (2 * counts >= sizes)
    return Accuracy(
        precision=float(counts.max(axis=1).sum() / max(counts.sum(), 1)),
        recall=float(counts.max(axis=0, initial=0).sum() / sizes.sum()),
        binned=float(counts.sum() / sizes.sum()),
        bins=len(counts),
        recovered=int(good.any(axis=0).sum()),
        species=len(sizes),
    )


def _read_labels(path: Path) -> tuple[np.ndarray, np.ndarray, dict[bytes, int]]:
    """Of two columns: the names, their labels as numbers, and each label's number."""
    names, labels = [np.empty(0, "S1")], [np.empty(0, int)]
    numbers: dict[bytes, int] = {}
    with path.open("rb") as file:
        if not file.readline().startswith(b"read_id\t"):
            file.seek(0)
        while chunk := file.read(_CHUNK_BYTES) + file.readline():
            text = np.frombuffer(chunk.rstrip(b"\n") + b"\n", np.uint8)
            tabs, ends = np.flatnonzero(text <= ord("\n")).reshape(-1, 2).T
            names.append(_fields(text, np.append(0, ends[:-1] + 1), tabs))
            labels.append(_numbered(_fields(text, tabs + 1, ends), numbers))
    return np.concatenate(names), np.concatenate(labels), numbers


def _numbered(labels: np.ndarray, numbers: dict[bytes, int]) -> np.ndarray:
    """Adds new labels to `numbers`. Searching the known ones is far faster than sorting all."""
    known = np.array(sorted(numbers) or [b""])
    places = known.searchsorted(labels).clip(max=len(known) - 1)
    if len(new := labels[known[places] != labels]):
        numbers.update({label: at for at, label in enumerate(set(new.tolist()), len(numbers))})
        return _numbered(labels, numbers)
    return np.array([numbers[label] for label in known.tolist()])[places]


def _fields(text: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    lengths = ends - starts
    width = lengths.max()
    rows = sliding_window_view(np.pad(text, (0, width)), width)[starts]
    if lengths.min() < width:
        rows *= np.tri(width + 1, width, -1, np.uint8).take(lengths, axis=0)
    return rows.view(f"S{width}").ravel()
