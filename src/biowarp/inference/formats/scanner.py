"""A cursor over a model's text, whose messages name the line."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.errors import InputError

_SPACE = re.compile(r"\s*")
_WORD = re.compile(r"\S+")
_NOT_LINE_END = re.compile(r"[^\n]")
_MOST_SHOWN = 30


class NumberError(ValueError):
    """For the reader to turn into a message with the place."""

    def __init__(self, word: str, index: int) -> None:
        super().__init__(f"{word[:_MOST_SHOWN]!r} is not a number")
        self.index = index


class Scanner:
    def __init__(self, text: str, label: str) -> None:
        self.text = text
        self.label = label
        self.position = 0
        self.context = ""
        """What is being read, such as "the variable 'A'"."""

    def locate(self, position: int) -> str:
        """The line of the first thing at or after `position`, or else the last line with text."""
        position = min(self._after_space(position), len(self.text.rstrip()))
        line = self.text.count("\n", 0, position) + 1
        return f"{self.label}, line {line}"

    def error(self, position: int, message: str) -> InputError:
        return InputError(f"{self.locate(position)}: {message}")

    def at_end(self) -> bool:
        return self._after_space(self.position) == len(self.text)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match

    def expect(self, pattern: re.Pattern[str], wanted: str) -> re.Match[str]:
        if match := self.take(pattern):
            return match
        raise self.unexpected(wanted)

    def unexpected(self, wanted: str) -> InputError:
        within = f" in {self.context}" if self.context else ""
        rest = self.text[self.position :].strip()
        # Whatever is opened in these formats is closed by a brace.
        if not rest or (self.context and "}" not in rest):
            return self.error(len(self.text), f"the file ends{within}; it may be cut short")
        found = rest[:_MOST_SHOWN].partition("\n")[0]
        return self.error(self.position, f"expected {wanted}{within}, but found {found!r}")

    def word_position(self, index: int, start: int = 0, word: re.Pattern[str] = _WORD) -> int:
        """Where the word with this index lies, counting from `start`."""
        match = next(itertools.islice(word.finditer(self.text, start), index, None), None)
        return match.start() if match else len(self.text)

    def _after_space(self, position: int) -> int:
        match = _SPACE.match(self.text, position)
        return match.end() if match else position


def without_comments(text: str, pattern: re.Pattern[str]) -> str:
    """Blanks the matches that set the group "comment". The others protect quoted text."""
    return pattern.sub(
        lambda match: _NOT_LINE_END.sub("", match[0]) + " " if match["comment"] else match[0], text
    )


def numbers(words: Sequence[str]) -> Floats:
    try:
        if "_" not in "".join(words):  # Python would read 1_0 as 10
            return np.fromiter(map(float, words), np.float64, len(words))
    except ValueError:
        pass
    index = next(index for index, word in enumerate(words) if not _is_number(word))
    raise NumberError(words[index], index)


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return "_" not in word
