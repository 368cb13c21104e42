"""`gradwire check`."""

from __future__ import annotations

import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any

from ...nn.atomic import atomic_write
from ..checking.check_engine import as_page
from ..checking.submissions import check_all, find_submissions

PURPOSE = "test the engines that students wrote; this runs their files, with your permissions"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="a .py file, a notebook, or a folder")
    add("-o", "--output", type=Path, metavar="FOLDER", help="write an HTML report for each there")
    add("--json", action="store_true", help="print the results as JSON, for an autograder")
    add("--class", dest="name", default="", help="the class to test, where a file has several")
    add("--timeout", type=float, default=30.0, metavar="SECONDS", help="for each (default 30)")


def run(options: Namespace) -> int:
    if not 0 < options.timeout < 1e6:
        raise ValueError(f"--timeout is a number of seconds above 0; got {options.timeout:g}")
    files = find_submissions(options.files)
    if options.output:
        options.output.mkdir(parents=True, exist_ok=True)
    results = list(check_all(files, options.name, options.timeout))
    for result, name in zip(results, _report_names(files)):
        body = result.pop("html", "") or f"<p>Not checked: {escape(result['problem'])}.</p>"
        if options.output:
            page = as_page(name, f"{body}\n").encode(errors="backslashreplace")
            atomic_write(options.output / f"{name}.html", page)
    if options.json:
        print(json.dumps(results, indent=2))
    else:
        print(_details(results[0]) if len(results) == 1 else _table(results))
        if options.output:
            print(f"Wrote a report for each to {options.output}")
    return 0 if all(result["passed"] for result in results) else 1


def _report_names(files: Sequence[Path]) -> list[str]:
    """ada/engine.py gives ada-engine. No two are alike, even where capitals do not count."""
    whole = [Path(os.path.abspath(file)) for file in files]
    shared = len(os.path.commonprefix([file.parent.parts for file in whole]))
    names: dict[str, str] = {}
    for file in whole:
        name = stem = "-".join([*file.parts[shared:-1], file.stem])
        while name.casefold() in names:
            name = f"{stem}-{len(names) + 1}" if name == stem else f"{name}+"
        names[name.casefold()] = name
    return [*names.values()]


def _verdict(result: dict[str, Any]) -> str:
    if result["problem"]:
        return f"not checked: {result['problem']}"
    lacks = f" (has no {', '.join(result['missing'])})" if result["missing"] else ""
    if result["passed"]:
        return f"right{lacks}"
    first, *others = result["findings"]
    line = f", {_place(first)}" if first["line"] else ""
    more = f"; and {len(others)} more" if others else ""
    return f"{first['kind']}: {first['title']}{line}{more}"


def _place(finding: dict[str, Any]) -> str:
    cell = f"cell {finding['cell']}, " if finding["cell"] else ""
    return f"{cell}line {finding['line']}"


def _shown(text: str) -> str:
    """A student's words cannot move the teacher's cursor, or start a row of their own."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _table(results: Sequence[dict[str, Any]]) -> str:
    width = max(len(result["file"]) for result in results)
    rows = [_shown(f"{result['file']:{width}}  {_verdict(result)}") for result in results]
    right = sum(result["passed"] for result in results)
    return "\n".join([*rows, "", f"{right} of {len(results)} right"])


def _details(result: dict[str, Any]) -> str:
    rows = [f"{result['file']}: {_verdict(result)}"]
    for finding in result["findings"]:
        rows += ["", f"{finding['title']}.", f"  {finding['message']}"]
        rows += [f"  {_place(finding)}: {finding['source']}"] if finding["line"] else []
    return "\n".join(map(_shown, [*rows, *result.get("remarks", [])]))
