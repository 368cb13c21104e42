"""Checking one submission. `gradwire check` runs this as a program, once for each."""

from __future__ import annotations

import ast
import json
import linecache
import sys
import types
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from typing import Any

from .check_engine import check_engine
from .sources import engine_classes, parse, place
from .subject import Subject


def check_file(path: Path, class_name: str) -> dict[str, Any]:
    """The report as plain data with its `html`, or a `problem` that kept it from being made."""
    try:
        parsed = parse(path)
    except SyntaxError as error:
        if error.lineno:
            where = place(error.filename or "", error.lineno)
            return {"problem": f"{where} is not Python: {error.msg}"}
        return {"problem": "it cannot be read: it is not text in UTF-8"}
    except (ValueError, OSError) as error:
        return {"problem": f"it cannot be read: {error}"}
    sys.path.insert(0, str(path.parent))
    module, failures = _from_its_package(path), []
    if module is None:
        module = sys.modules["submission"] = types.ModuleType("submission")
        module.__file__ = str(path)
        sys.modules.setdefault(path.stem, module)  # a file beside it may import it back
        for name, (source, tree) in parsed.items():
            linecache.cache[name] = len(source), None, source.splitlines(True), name
            failures += _run(tree, name, vars(module))
    names = [class_name] if class_name else engine_classes(parsed)
    classes = [vars(module).get(name) for name in names]
    engines = [kind for kind in classes if isinstance(kind, type) and Subject(kind).methods]
    if not engines:
        wanted = f"called {class_name} " if class_name else ""
        return {"problem": "; ".join([f"it has no class {wanted}with + or *", *failures[:1]])}
    called_value = [kind for kind in engines if kind.__name__ == "Value"]
    complete = [kind for kind in engines if Subject(kind).backward_method]
    try:
        report = check_engine((called_value or complete or engines)[-1])
    except TypeError as refusal:
        return {"problem": str(refusal)}
    if failures and any("raises NameError" in found.evidence for found in report.findings):
        return {"problem": f"{failures[0]}, and the class needs a name that is not defined"}
    report.remarks += [f"Outside the class, {failure}." for failure in failures[:3]]
    return report.as_dict() | {"html": report._repr_html_()}


def _from_its_package(path: Path) -> types.ModuleType | None:
    """A file such as micrograd/engine.py, which may import the rest of its package."""
    folders = [*takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents)]
    if not folders or path.suffix != ".py":
        return None
    sys.path.insert(0, str(folders[-1].parent))
    try:
        module = import_module(".".join([*(x.name for x in reversed(folders)), path.stem]))
    except (Exception, SystemExit):
        return None
    return module if module.__file__ == str(path) else None


def _run(tree: ast.Module, name: str, variables: dict[str, Any]) -> list[str]:
    """A statement at a time, so that a failing demonstration does not hide the class after it."""
    failures = []
    futures = [x for x in tree.body if isinstance(x, ast.ImportFrom) and x.module == "__future__"]
    for statement in tree.body:
        try:
            code = ast.Module([*futures, statement], [])
            exec(compile(code, name, "exec", dont_inherit=True), variables)
        except (Exception, SystemExit) as error:
            where = place(name, statement.lineno)
            failures.append(f"{where} raised {type(error).__name__}: {error}"[:200])
    return failures


if __name__ == "__main__":
    file, name, answer = sys.argv[1:]
    Path(answer).write_text(json.dumps(check_file(Path(file), name)), encoding="utf-8")
