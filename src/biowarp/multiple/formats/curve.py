"""The annealing curve, as a figure for the report."""

import math
from collections.abc import Sequence

from biowarp.multiple.family import Generation
from biowarp.wording import counted

_WIDTH, _HEIGHT = 760, 220
_LEFT, _RIGHT, _TOP, _BOTTOM = 100, 700, 24, 180
_MOST_TICKS = 6
_MOST_POINTS = 1200


def curve_figure(curve: Sequence[Generation], method: str) -> str:
    if not curve:
        return f'<p class="summary">Nothing was annealed: {_reason(method)}.</p>'
    note = '<p class="summary">This is of the representatives that the other sequences follow.</p>'
    return note * (method != "accurate") + _figure(curve)


def _figure(curve: Sequence[Generation]) -> str:
    first, last = curve[0].best, curve[-1].best
    if len(curve) == 1:
        return (
            '<p class="summary">No generation was run. This is the best progressive alignment, '
            f"with an objective of {first:,}.</p>"
        )
    generations = counted(len(curve) - 1, "generation")
    share = (last - first) / abs(first) if first else None
    gain = "" if share is None else f" ({share:+.2%})" if share >= 1e-4 else " (under 0.01%)"
    summary = (
        f"{generations} took the objective from {first:,} to {last:,}{gain}."
        if last != first
        else f"{generations} found nothing better than the start's objective of {first:,}."
    )
    return (
        f'<figure class="curve">{_drawing(curve)}<figcaption><span>{summary}</span>'
        '<span class="key best">best</span><span class="key mean">population mean</span>'
        '<span class="key temperature">temperature</span></figcaption></figure>'
    )


def _reason(method: str) -> str:
    if method == "added":
        return "sequences were added to an alignment that stays as it was"
    if method == "accurate":
        return "these sequences leave nothing to search"
    return f"the {method} method built this alignment progressively"


def _drawing(curve: Sequence[Generation]) -> str:
    last = len(curve) - 1
    low = math.floor(min(min(point.mean, point.best) for point in curve))
    high = max(max(point.best for point in curve), low + 1)
    hottest = max(point.temperature for point in curve) or 1.0

    def x(generation: int) -> float:
        return _LEFT + (_RIGHT - _LEFT) * generation / last

    def y(share: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * share

    def line(name: str, shares: list[float]) -> str:
        shown = [*range(0, last, last // _MOST_POINTS + 1), last]
        points = " ".join(f"{x(at):.1f},{y(shares[at]):.1f}" for at in shown)
        return f'<polyline class="{name}" points="{points}"/>'

    def text(anchor: str, left: float, top: float, words: str) -> str:
        return f'<text text-anchor="{anchor}" x="{left:.1f}" y="{top:.1f}">{words}</text>'

    parts = [
        text("end", _LEFT - 8, _TOP - 14, "Objective"),
        text("end", _WIDTH, _TOP - 14, "Temperature"),
        text("middle", (_LEFT + _RIGHT) / 2, _HEIGHT - 4, "Generation"),
        text("start", _RIGHT + 8, _TOP + 4, f"{hottest:.3g}"),
        text("start", _RIGHT + 8, _BOTTOM + 4, "0"),
        f'<path d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}V{_TOP}"/>',
        *(text("middle", x(tick), _BOTTOM + 16, f"{tick:,}") for tick in _ticks(0, last)),
    ]
    for tick in _ticks(low, high):
        level = y((tick - low) / (high - low))
        parts += (
            text("end", _LEFT - 8, level + 4, f"{tick:,}"),
            f'<path d="M{_LEFT} {level:.1f}H{_RIGHT}"/>',
        )
    parts += (
        line("temperature", [point.temperature / hottest for point in curve]),
        line("mean", [(point.mean - low) / (high - low) for point in curve]),
        line("best", [(point.best - low) / (high - low) for point in curve]),
    )
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="The objective and the '
        f'temperature by generation">{"".join(parts)}</svg>'
    )


def _ticks(low: int, high: int) -> range:
    steps = (digit * 10**power for power in range(len(str(high - low)) + 1) for digit in (1, 2, 5))
    step = next(each for each in steps if each * _MOST_TICKS >= high - low)
    return range(-(-low // step) * step, high + 1, step)
