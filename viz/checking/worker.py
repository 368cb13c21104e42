"""Checking one submission. `gradwire check` runs this as a program, once for each."""

from __future__ import annotations

import ast
import json
import linecache
import sys
import types
from pathlib import Path
from typing import Any

from .check_engine import check_engine
from .sources import engine_classes, parse
from .subject import Subject


def check_file(path: Path, class_name: str) -> dict[str, Any]:
    """The report as plain data with its `html`, or a `problem` that kept it from being made."""
    try:
        source, tree = parse(path)
    except SyntaxError as error:
        return {"problem": f"line {error.lineno} is not Python: {error.msg}"}
    except (ValueError, KeyError, TypeError) as error:
        return {"problem": f"it cannot be read: {error}"}
    linecache.cache[str(path)] = len(source), None, source.splitlines(True), str(path)
    module = sys.modules["submission"] = types.ModuleType("submission")
    module.__file__ = str(path)
    sys.path.insert(0, str(path.parent))
    failures = _run(tree, path, vars(module))
    names = [class_name] if class_name else engine_classes(tree)
    classes = [vars(module).get(name) for name in names]
    engines = [kind for kind in classes if isinstance(kind, type) and Subject(kind).methods]
    if not engines:
        wanted = f"called {class_name} " if class_name else ""
        return {"problem": "; ".join([f"it has no class {wanted}with + or *", *failures[:1]])}
    called_value = [kind for kind in engines if kind.__name__ == "Value"]
    complete = [kind for kind in engines if Subject(kind).backward_method]
    report = check_engine((called_value or complete or engines)[-1])
    report.remarks += [f"Outside the class, {failure}." for failure in failures[:3]]
    return report.as_dict() | {"html": report._repr_html_()}


def _run(tree: ast.Module, path: Path, variables: dict[str, Any]) -> list[str]:
    """A statement at a time, so that a failing demonstration does not hide the class after it."""
    failures = []
    futures = [x for x in tree.body if isinstance(x, ast.ImportFrom) and x.module == "__future__"]
    for statement in tree.body:
        try:
            code = ast.Module([*futures, statement], [])
            exec(compile(code, str(path), "exec", dont_inherit=True), variables)
        except (Exception, SystemExit) as error:
            failures.append(f"line {statement.lineno} raised {type(error).__name__}: {error}"[:200])
    return failures


if __name__ == "__main__":
    file, name, answer = sys.argv[1:]
    Path(answer).write_text(json.dumps(check_file(Path(file), name)), encoding="utf-8")
