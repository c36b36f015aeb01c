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


@pytest.mark.parametrize(("page", "printed"), [("minimize", "converged"), ("schedule", "align")])
def test_examples_of_a_tools_page(page, printed, tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.S):
        exec(example, {})
    assert printed in capsys.readouterr().out


def test_docstring_examples():
    results = doctest.testmod(api)
    assert (results.failed, results.attempted > 0) == (0, True)
