"""Tables that come as a pandas Series or DataFrame, whose labels say which entry is which."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biowarp.errors import InputError
from biowarp.inference.names import unknown_state


def is_labelled(given: object) -> bool:
    return hasattr(given, "axes") and hasattr(given, "to_numpy")


def in_order_of_states(given: Any, states: Mapping[str, Sequence[str]], title: str) -> NDArray[Any]:
    """An array with an axis for each variable of `states`, which a level of labels stands for."""
    values = given.to_numpy()
    levels = [
        (dimension, axis.get_level_values(level))
        for dimension, axis in enumerate(given.axes)
        for level in range(axis.nlevels)
    ]
    if len(levels) != len(states):
        raise InputError(
            f"{title} needs a level of labels for each of ({', '.join(states)}), but has "
            f"{len(levels)}; give a MultiIndex, or a plain array"
        )
    by_name = {str(labels.name): place for place, (_, labels) in enumerate(levels)}
    named = {variable: by_name[variable] for variable in states if variable in by_name}
    others = (place for place in range(len(levels)) if place not in named.values())
    places = []
    for variable, names in states.items():
        dimension, labels = levels[named[variable] if variable in named else next(others)]
        shape = [-1 if each == dimension else 1 for each in range(values.ndim)]
        places.append(_places_of(labels, variable, names, title).reshape(shape))
    counts = np.zeros([len(names) for names in states.values()], np.int64)
    np.add.at(counts, tuple(places), 1)
    for wrong in np.argwhere(counts != 1).tolist():
        entry = ", ".join(
            f"{name}={states[name][at]}" for name, at in zip(states, wrong, strict=True)
        )
        raise InputError(
            f"{title} has {counts[tuple(wrong)]} entries for {entry}; give exactly one"
        )
    table = np.empty(counts.shape, values.dtype)
    table[tuple(places)] = values
    return table


def _places_of(labels: Any, variable: str, states: Sequence[str], title: str) -> NDArray[np.int64]:
    """pandas' own 0, 1, ... are taken as places, unless they are the states' names."""
    places, texts = {state: place for place, state in enumerate(states)}, list(map(str, labels))
    unknown = [text for text in texts if text not in places]
    if not unknown:
        return np.array([places[text] for text in texts], np.int64)
    if type(labels).__name__ == "RangeIndex" and list(labels) == list(range(len(states))):
        return np.arange(len(states))
    raise InputError(f"in the labels of {title}, {unknown_state(unknown[0], variable, states)}")
