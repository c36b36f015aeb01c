"""The report's figures, as SVG that shows without a script. Class b3 is bin 3's colour."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biowarp.binning.outcome import UNBINNED, Outcome
from biowarp.binning.output.group_map import group_map
from biowarp.compute.arrays import Floats, Int64s

_WIDTH, _HEIGHT, _SPECTRUM_HEIGHT = 640, 440, 360
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 16, 12, 42
_MOST_LABELS = 40
_LABEL_WIDTH, _LABEL_HEIGHT = 22, 12
_MOST_TICKS = 9
_LEAST_DEPTH = 0.1


def colour_class(index: int) -> str:
    return "unbinned" if index == UNBINNED else f"b{index + 1}"


def map_plot(outcome: Outcome) -> str:
    x, y = group_map(outcome.group_profiles, outcome.groups.depth).astype(np.float64)
    x, y = _Axis.around(x, 20, _WIDTH - 20).at(x), _Axis.around(y, _HEIGHT - 16, 16).at(y)
    places = {}
    for index in range(min(len(outcome.bins.span), _MOST_LABELS)):
        if (members := np.flatnonzero(outcome.bin_of_group == index)).size:
            # A bin may lie in several clouds, so its label goes on a member, not between them.
            away = np.hypot(x[members] - np.median(x[members]), y[members] - np.median(y[members]))
            central = members[away.round(3).argmin()]
            places[index] = x[central], y[central]
    return _svg("The map of the groups", _HEIGHT, *_dots(outcome, x, y), *_labels(places))


def depth_plot(outcome: Outcome) -> str:
    (gc, depth), (bin_gc, bin_depth) = (
        (100 * each.gc, np.log10(np.maximum(each.depth.sum(axis=1), _LEAST_DEPTH)))
        for each in (outcome.groups, outcome.bins)
    )
    x = _Axis.around(np.append(gc, bin_gc), _LEFT, _WIDTH - _RIGHT, least_range=10)
    y = _Axis.around(np.append(depth, bin_depth), _HEIGHT - _BOTTOM, _TOP, least_range=0.8)
    centres = zip(x.at(bin_gc[:_MOST_LABELS]), y.at(bin_depth[:_MOST_LABELS]), strict=True)
    return _svg(
        "Depth against GC",
        _HEIGHT,
        *_frame(x, x.even_ticks(), "GC (%)", y, y.log_ticks(), "Depth"),
        *_dots(outcome, x.at(gc), y.at(depth)),
        *_labels(dict(enumerate(centres))),
    )


def spectrum_plot(spectrum: Int64s) -> str:
    """A bar for each number of occurrences, on log scales that keep scarce species in sight."""
    counts = np.flatnonzero(spectrum[1:]) + 1
    x = _Axis(math.log10(0.7), math.log10(max(int(counts[-1]), 20) + 1), _LEFT, _WIDTH - _RIGHT)
    y = _Axis(-0.3, max(math.log10(spectrum.max()), 1) + 0.2, _SPECTRUM_HEIGHT - _BOTTOM, _TOP)
    bars = []
    for count in counts.tolist():
        top = y.at(math.log10(spectrum[count]))
        left, right = (x.at(math.log10(edge)) for edge in (max(count - 0.5, 0.7), count + 0.5))
        more = " or more" if count == len(spectrum) - 1 else ""
        bars.append(
            f'<rect x="{left:.2f}" y="{top:.1f}" width="{right - left:.2f}" '
            f'height="{y.start - top:.1f}" '
            f'data-tip="K-mers with a count of {count:,}{more}: {spectrum[count]:,}"/>'
        )
    return _svg(
        "The k-mer spectrum",
        _SPECTRUM_HEIGHT,
        *_frame(x, x.log_ticks(), "Count in the reads", y, y.log_ticks(), "Distinct k-mers"),
        f'<g class="bars">{"".join(bars)}</g>',
    )


@dataclass(frozen=True)
class _Axis:
    """Values from `low` to `high` lie from `start` to `stop` in the picture."""

    low: float
    high: float
    start: float
    stop: float

    @classmethod
    def around(
        cls, values: NDArray[Any], start: float, stop: float, least_range: float = 1
    ) -> "_Axis":
        low, high = float(values.min()), float(values.max())
        reach = 0.54 * max(high - low, least_range)
        return cls((low + high) / 2 - reach, (low + high) / 2 + reach, start, stop)

    def at(self, value: Any) -> Any:
        return self.start + (value - self.low) / (self.high - self.low) * (self.stop - self.start)

    def even_ticks(self) -> dict[float, str]:
        steps = (digit * 10**power for power in range(12) for digit in (1, 2, 5))
        step = next(step for step in steps if self.high - self.low <= _MOST_TICKS * step)
        first = math.ceil(max(self.low, 0) / step) * step
        return {value: f"{value:,}" for value in range(first, int(self.high) + 1, step)}

    def log_ticks(self) -> dict[float, str]:
        """For an axis whose values are logarithms."""
        digits = (1, 2, 5) if 3 * (self.high - self.low) <= _MOST_TICKS else (1,)
        powers = range(math.floor(self.low), math.ceil(self.high) + 1)
        values = (digit * 10.0**power for power in powers for digit in digits)
        ticks = {math.log10(value): _short(value) for value in values}
        return {place: text for place, text in ticks.items() if self.low < place < self.high}


def _short(value: float) -> str:
    for unit, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= unit:
            return f"{value / unit:g}{letter}"
    return f"{value:g}"


def _svg(name: str, height: int, *parts: str) -> str:
    lines = "\n".join(parts)
    return f'<svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="{name}">\n{lines}</svg>'


def _frame(
    x: _Axis,
    x_ticks: dict[float, str],
    x_title: str,
    y: _Axis,
    y_ticks: dict[float, str],
    y_title: str,
) -> Iterator[str]:
    yield '<g class="frame">'
    for value, text in x_ticks.items():
        yield f'<path d="M{x.at(value):.1f} {y.start}V{y.stop}"/>'
        yield f'<text x="{x.at(value):.1f}" y="{y.start + 12}">{text}</text>'
    for value, text in y_ticks.items():
        yield f'<path d="M{x.start} {y.at(value):.1f}H{x.stop}"/>'
        yield f'<text class="beside" x="{x.start - 6}" y="{y.at(value):.1f}">{text}</text>'
    yield f'<text x="{(x.start + x.stop) / 2}" y="{y.start + 32}">{x_title}</text>'
    yield f'<text transform="translate(9 {(y.start + y.stop) / 2}) rotate(-90)">{y_title}</text>'
    yield "</g>"


def _dots(outcome: Outcome, x: Floats, y: Floats) -> Iterator[str]:
    """A layer for each bin. The unbinned lie lowest, and small bins on top."""
    spans = outcome.groups.span
    if not len(spans):
        return
    usual = min(max(110 / math.sqrt(len(spans)), 2.2), 5)
    radii = usual * np.sqrt(spans / max(spans.mean(), 1)).clip(0.6, 2.2)
    for index in np.unique(outcome.bin_of_group).tolist():
        circles = "".join(
            f'<circle cx="{x[at]:.1f}" cy="{y[at]:.1f}" r="{radii[at]:.1f}" data-group="{at}"/>'
            for at in np.flatnonzero(outcome.bin_of_group == index).tolist()
        )
        yield f'<g class="dots {colour_class(index)}" data-bin="{index + 1}">{circles}</g>'


def _labels(places: Mapping[int, tuple[float, float]]) -> Iterator[str]:
    """Bins' numbers. One that would run into a larger bin's is left out."""
    taken: list[tuple[float, float]] = []
    for index, (x, y) in places.items():
        if all(abs(x - u) > _LABEL_WIDTH or abs(y - v) > _LABEL_HEIGHT for u, v in taken):
            taken.append((x, y))
            number = index + 1
            yield f'<text class="label" x="{x:.1f}" y="{y:.1f}" data-bin="{number}">{number}</text>'
