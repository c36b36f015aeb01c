"""Answers for a person at a terminal."""

import locale
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len

from biowarp.inference.answered import Answered
from biowarp.inference.evidence.spelling import text_of

_BAR_WIDTH = 30
_EIGHTHS = " ▏▎▍▌▋▊▉"
_LEAST_PLAIN = 0.001
_LARGEST_LOG10 = 300


def bars(block: Answered) -> Iterator[bytes]:
    encoding = locale.getpreferredencoding(False)
    for case in range(len(block)):
        lines = list(lines_of(block, case, plain=not encoding.lower().startswith("utf")))
        if block.batch.count > 1 or block.written_labels:
            labels = (f"{name} {text_of(of[case])}" for name, of in block.written_labels.items())
            title = _shown(", ".join([f"Case {block.start + case + 1:,}", *labels]))
            lines = [""] * bool(block.start + case) + [title, *(f"  {line}" for line in lines)]
        yield "".join(f"{line.rstrip()}\n" for line in lines).encode(encoding, "backslashreplace")


def lines_of(block: Answered, case: int, *, plain: bool = False) -> Iterator[str]:
    """`plain` keeps the bars to ASCII."""
    answers, observed = block.answers, block.evidence(case)
    if not block.possible[case]:
        yield "impossible: the model gives this evidence a probability of 0"
        return
    probabilities = answers.probabilities[case].tolist()
    if block.maximises:
        best = block.best_states(case).items()
        yield from _aligned((name, state, "observed" * (name in observed)) for name, state in best)
        posterior = _power(answers.log10_best[case] - answers.log10_evidence[case])
        yield f"P(these states | evidence) = {posterior}"
    elif block.question.task == "joint":
        entries = zip(block.combinations(), probabilities, strict=True)
        rows = [(*states, _bar(probability, plain)) for states, probability in entries]
        yield from _aligned([(*block.states, ""), *rows])
    else:
        rows = []
        for name, states in block.states.items():
            if name in observed:
                rows.append((name, observed[name], "observed"))
                continue
            for at, probability in enumerate(probabilities[block.spans[name]]):
                rows.append(("" if at else name, states[at], _bar(probability, plain)))
        yield from _aligned(rows)
    log10 = answers.log10_evidence[case]
    name = "P(evidence)" if block.model.is_bayesian else "Z"
    yield f"{name} = {_power(log10)} (log10 {round(log10, 6) + 0.0:.6f})"


def _aligned(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    shown = [list(map(_shown, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*shown, strict=True)]
    for row in shown:
        cells = zip(row, widths, strict=True)
        yield "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in cells).rstrip()


def _shown(text: str) -> str:
    """A name must not steer the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def _bar(probability: float, plain: bool) -> str:
    if 0 < probability < _LEAST_PLAIN:
        figure = f"{probability:.2e}"
    elif 0.9999 < probability < 1 - 1e-12:
        figure = ">0.9999"
    else:
        figure = f"{probability:.4f}"
    whole, eighths = divmod(round(probability * _BAR_WIDTH * 8), 8)
    bar = "#" * (whole + (eighths >= 4)) if plain else "█" * whole + _EIGHTHS[eighths]
    return f"{figure:<8}  {bar}"


def _power(log10: float) -> str:
    """Also where a double would overflow or underflow."""
    if abs(log10) < _LARGEST_LOG10:
        return f"{10**log10:.6g}"
    exponent, rest = divmod(log10, 1)
    return f"{10**rest:.4g}e{exponent:+.0f}"
