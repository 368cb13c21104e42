"""The Python tab: runs a few lines, or checks the engine that they define."""

from __future__ import annotations

import ast
import linecache
import sys
import traceback
import types
from pathlib import Path
from typing import Any

from ..checking.worker import check_file
from ..drawing import draw
from ..exams.worksheet import Worksheet
from ..page.walkthrough import Walkthrough, walkthrough
from ..paint.diagram import Diagram
from ..readers.roots import trace
from ..readers.variables import is_node
from ..traces.trace import Trace
from . import web

FILE = "your_code.py"


def run_program(code: str) -> Any:
    """The value of the last line, as in a notebook; a node comes as its Trace.

    >>> run_program("x = 6\\nx * 7")
    42
    """
    linecache.cache[FILE] = len(code), None, code.splitlines(True), FILE
    tree = ast.parse(code, FILE)
    last = tree.body[-1] if tree.body else None
    module, outer = types.ModuleType("__main__"), sys.modules["__main__"]
    sys.modules["__main__"], variables = module, vars(module)  # dataclasses look their module up
    try:
        statements = tree.body[:-1] if isinstance(last, ast.Expr) else tree.body
        exec(compile(ast.Module(statements, []), FILE, "exec", dont_inherit=True), variables)
        if not isinstance(last, ast.Expr):
            return None
        result = eval(compile(ast.Expression(last.value), FILE, "eval"), variables)
        if not is_node(result):
            return result
        # Called from among the program's variables, so that they name the wires.
        return eval("_trace(_result)", variables, {"_trace": trace, "_result": result})
    finally:
        sys.modules["__main__"] = outer


def page_of(result: Any) -> str | None:
    """The page that shows `result`, unless it is better printed."""
    if isinstance(result, Trace):
        if result.order[-1].gradient is not None or result.forward_from is not None:
            return walkthrough(result).html
        result = draw(result)
    if isinstance(result, (Walkthrough, Worksheet)):
        return result.html
    rich = None if isinstance(result, type) else getattr(result, "_repr_html_", None)
    return web.output_page(rich()) if rich else None


def picture_of(result: Any) -> Diagram | Worksheet | None:
    if isinstance(result, Trace):
        return draw(result)
    if isinstance(result, Walkthrough):
        return result._still()
    return result if isinstance(result, (Diagram, Worksheet)) else None


def check_program(code: str, folder: Path) -> dict[str, Any]:
    """`check_engine`'s report on the class that `code` defines, and the line of the first fault."""
    ast.parse(code, FILE)  # a syntax error is then shown at its place
    (folder / FILE).write_text(code, encoding="utf-8")
    search_path = list(sys.path)
    try:
        report = check_file(folder / FILE, "")
    finally:
        sys.path[:] = search_path
    if "html" not in report:
        raise ValueError(f"this code cannot be checked: {report['problem']}")
    line = report["findings"][0]["line"] if report["findings"] else None
    return {"html": web.output_page(report["html"]), "line": line}


def failure(error: BaseException) -> dict[str, Any]:
    """The error in one line, and where the program raised it. Prints the calls that led there."""
    calls = [x for x in traceback.extract_tb(error.__traceback__) if x.filename == FILE]
    line = calls[-1].lineno if calls else None
    words = traceback.format_exception_only(error)[-1].strip()
    if isinstance(error, SyntaxError) and error.filename == FILE:
        line = error.lineno
    if isinstance(error, ModuleNotFoundError):
        words = f"{error.name} is not here: the playground has gradwire, NumPy and SymPy"
    if len(calls) > 1:
        print(*traceback.StackSummary.from_list(calls).format(), sep="", end="")
    return {"error": f"Line {line}: {words}" if line else words, "line": line}
