"""The examples in the docs and docstrings run."""

import doctest
import re
from pathlib import Path

import pytest

from biowarp.homology import api

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples(page, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S):
        exec(example, {})
    assert "P56285" in capsys.readouterr().out


def test_docstring_examples():
    results = doctest.testmod(api)
    assert (results.failed, results.attempted > 0) == (0, True)
