"""The notebooks and their solutions, as the tests of the course read them."""

import importlib
import re
import sys
from pathlib import Path

import nbformat
import pytest

FOLDER = Path(__file__).resolve().parent.parent / "notebooks"
sys.path.insert(0, str(FOLDER))
refresh = importlib.import_module("refresh")
sys.path.remove(str(FOLDER))

each_notebook = pytest.mark.parametrize("number", refresh.NOTEBOOKS)


def read(number):
    return nbformat.read(refresh.NOTEBOOKS[number], as_version=4)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def by_exercise(sources):
    return {re.findall(r'^check\("([\d.]+)"', source, re.M)[0]: source for source in sources}


def solutions(number):
    page = FOLDER / "solutions" / f"{refresh.NOTEBOOKS[number].stem}.md"
    return by_exercise(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S))
