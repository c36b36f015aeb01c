"""Names on the command line. They may hold "=" and commas, so the model decides where they end."""

from collections.abc import Iterable, Iterator

from biowarp.errors import OptionError
from biowarp.inference.evidence.headings import splits
from biowarp.inference.model import Model


def evidence_in(texts: Iterable[str], model: Model) -> Iterator[tuple[int, int]]:
    """Each variable with its state."""
    for text in texts:
        parts = text.split(",")
        is_list = not _exact(text, model) and all("=" in part for part in parts)
        for part in parts if is_list else [text]:
            name, state = _observation(part, model)
            variable = model.variable_index(name)
            yield variable, model.state_index(variable, state)


def likelihoods_in(texts: Iterable[str], model: Model) -> Iterator[tuple[str, list[float]]]:
    for text in texts:
        name, sign, weights = text.rpartition("=")
        try:
            numbers = [float(weight) for weight in weights.split(",")]
        except ValueError:
            numbers = []
        if not (sign and numbers):
            raise OptionError(
                f"--likelihood takes a variable and a number for each of its states, as in "
                f"Xray=0.7,0.3, not {text!r}"
            )
        yield name if name in model.states else name.strip(), numbers


def query_in(texts: Iterable[str], model: Model) -> Iterator[str]:
    """The longest run of parts that is a variable's name counts as one."""
    for text in texts:
        parts = text.split(",")
        while parts:
            runs = range(len(parts), 1, -1)
            count = next((run for run in runs if ",".join(parts[:run]) in model.states), 1)
            name, parts = ",".join(parts[:count]), parts[count:]
            yield name if name in model.states else name.strip()


def _exact(text: str, model: Model) -> list[tuple[str, str]]:
    return [(name, state) for name, state in splits(text) if state in model.states.get(name, ())]


def _observation(text: str, model: Model) -> tuple[str, str]:
    """If no reading fits, the one that makes for the most helpful error."""
    if "=" not in text:
        raise OptionError(
            f"--evidence takes VARIABLE=STATE, not {text!r}; a file goes with --cases or "
            "--evidence-file"
        )
    exact = _exact(text, model)
    if len(exact) > 1:
        raise OptionError(
            f"--evidence {text} may observe {exact[0][0]!r} or {exact[1][0]!r}; give it in a table "
            "with --cases"
        )
    stripped = [(name.strip(), state.strip()) for name, state in splits(text)]
    return (exact or [pair for pair in stripped if pair[0] in model.states] or stripped)[-1]
