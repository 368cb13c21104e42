"""Reading a submission, a .py file or a notebook, without running it."""

from __future__ import annotations

import ast
import json
import re
import tokenize
from pathlib import Path

SUFFIXES = (".py", ".ipynb")


def parse(path: Path) -> dict[str, tuple[str, ast.Module]]:
    """The source and its tree, under the name that errors give. A notebook has one a cell."""
    if path.suffix.lower() == ".ipynb":
        sources = {f"{path}, cell {at}": _python(cell) for at, cell in enumerate(_cells(path), 1)}
    else:
        with tokenize.open(path) as file:
            sources = {str(path): file.read()}
    return {name: (source, ast.parse(source, name)) for name, source in sources.items()}


def _cells(path: Path) -> list[str]:
    try:
        cells = json.loads(path.read_bytes())["cells"]
        return ["".join(cell["source"]) if cell["cell_type"] == "code" else "" for cell in cells]
    except (ValueError, KeyError, TypeError):
        raise ValueError("it is not a notebook as Jupyter saves one") from None


def cell_of(name: str) -> int | None:
    """Which cell of a notebook one of `parse`'s names stands for."""
    found = re.search(r", cell (\d+)$", name)
    return int(found[1]) if found else None


def place(name: str, line: int) -> str:
    return f"cell {cell}, line {line}" if (cell := cell_of(name)) else f"line {line}"


def _python(cell: str) -> str:
    """Without IPython's own lines, such as `%matplotlib inline` and `!pip install`."""
    plain = "\n".join("" if line[:1] in ("%", "!") else line for line in cell.splitlines())
    try:
        ast.parse(plain)
    except SyntaxError:
        if "__add__" not in cell:  # a mistake in the engine itself is worth reporting
            return ""
    return plain


def engine_classes(parsed: dict[str, tuple[str, ast.Module]]) -> list[str]:
    """The names of the classes that a file defines, if anything in it defines + or *."""
    trees = [tree for _, tree in parsed.values()]
    words = "".join(map(ast.dump, trees))
    names = [x.name for tree in trees for x in ast.walk(tree) if isinstance(x, ast.ClassDef)]
    return names if "'__add__'" in words or "'__mul__'" in words else []
