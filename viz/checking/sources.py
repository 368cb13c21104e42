"""Reading a submission, a .py file or a notebook, without running it."""

from __future__ import annotations

import ast
import json
import tokenize
from pathlib import Path

SUFFIXES = (".py", ".ipynb")


def parse(path: Path) -> tuple[str, ast.Module]:
    """The source and its tree. Of a notebook, the cells that are Python, one after another."""
    if path.suffix.lower() == ".ipynb":
        cells = json.loads(path.read_bytes())["cells"]
        codes = (_python("".join(cell["source"])) for cell in cells if cell["cell_type"] == "code")
        source = "\n".join(codes)
    else:
        with tokenize.open(path) as file:
            source = file.read()
    return source, ast.parse(source)


def _python(cell: str) -> str:
    """Without IPython's own lines, such as `%matplotlib inline` and `!pip install`."""
    plain = "\n".join("" if line[:1] in ("%", "!") else line for line in cell.splitlines())
    try:
        ast.parse(plain)
    except SyntaxError:
        if "__add__" not in cell:  # a mistake in the engine itself is worth reporting
            return ""
    return plain


def engine_classes(tree: ast.Module) -> list[str]:
    """The names of the classes that a file defines, if anything in it defines + or *."""
    words = ast.dump(tree)
    names = [node.name for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    return names if "'__add__'" in words or "'__mul__'" in words else []
