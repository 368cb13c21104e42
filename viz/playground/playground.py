"""`write_playground`: the page, with this package inside it."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import shutil
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from ... import autograd, nn, viz
from ...nn.atomic import atomic_write
from ..page.web import compressed
from ..page.web import source as page_source
from . import web
from .examples import MOST_BYTES, read_examples
from .runtime import FOLDER, Runtime, local_runtime
from .session import Session
from .typed_circuit import VIEWS, TypedCircuit

_OPENING = "address viewer opening".split()
_SCRIPTS = "downloads bytecode python editor formula_tab python_tab playground".split()
_PACKED = (".py", ".js", ".css", ".html", ".tex", ".json")


def write_playground(
    path: Path, examples: Path | None = None, runtime: Path | None = None, title: str = "gradwire"
) -> None:
    """Write the page. With a `runtime`, that is copied into a folder beside it."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"cannot save {path}: end the name with .html")
    source = local_runtime(runtime) if runtime else Runtime()
    usual = read_examples(_own_file("examples.toml").encode(), "gradwire")
    menu = usual
    if examples:
        with examples.open("rb") as file:
            menu = read_examples(file.read(MOST_BYTES + 1), str(examples))
    html = _page(menu, usual, source, title)
    (path.parent / FOLDER if runtime else path.parent).mkdir(parents=True, exist_ok=True)
    for original in source.to_copy:
        copy = path.parent / FOLDER / original.name
        if not (copy.exists() and copy.samefile(original)):
            shutil.copyfile(original, copy)
    atomic_write(path, html.encode())


def _page(menu: list[Any], usual: list[Any], runtime: Runtime, title: str) -> str:
    """Each tab opens with the menu's first example of its kind, or else with gradwire's."""
    formula = next(x for x in menu + usual if x["tab"] == "formula")
    code = next(x for x in menu + usual if x["tab"] == "python")
    typed = {name: formula[name] for name in ("formula", "numbers", "view")}
    prebuilt, package = Session().show(**typed), compressed(package_files())
    # A browser keeps its bytecode under this digest of all the source that Python compiles.
    digest = hashlib.sha256(f"{package} {runtime.address}".encode())
    for path in runtime.to_copy:
        digest.update(path.read_bytes())
    data = {
        "examples": menu,
        "opening": {**typed, "start": "", "code": code["code"], "tab": menu[0]["tab"]},
        "prebuilt": prebuilt,
        "digest": digest.hexdigest(),
        "views": VIEWS,
        "runtime": runtime.for_page,
        "frame": _frame(),
        "sandbox": Template(web.source("sandbox.html")).substitute(script=web.source("sandbox.js")),
        "worker": _own_file("vendor/fflate.min.js") + web.source("interpreter.js"),
    }
    return Template(web.source("playground.html")).substitute(
        title=escape(title),
        connect=runtime.address if "://" in runtime.address else "'self'",
        style=web.style("playground.css"),
        data=json.dumps(data, ensure_ascii=False).replace("<", "\\u003c"),
        package=package,
        editor=_own_file("vendor/codemirror.min.js"),
        opening=page_source("dom.js") + page_source("storage.js") + web.script(_OPENING),
        script=web.script(_SCRIPTS),
    )


def _own_file(path: str) -> str:
    return files(__package__ or "").joinpath(path).read_text(encoding="utf-8")


def _frame() -> str:
    """The frame that shows a result. It runs gradwire's own scripts, and no others."""
    # Every walkthrough has the same script, and so has every quiz.
    pages = [TypedCircuit("x*y", {}, view).page.html for view in ("gates", "quiz")]
    loader = web.source("frame.js")
    scripts = [loader]
    for page in pages:
        scripts += re.findall("(?s)<script>(.*?)</script>", page)
    digests = (base64.b64encode(hashlib.sha256(x.encode()).digest()).decode() for x in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    return Template(web.source("frame.html")).substitute(allowed=allowed, script=loader)


def package_files() -> dict[str, str]:
    """The text of each file of the installed package, by its path."""
    roots = [Path(package.__path__[0]) for package in (autograd, nn, viz)]
    return {
        f"gradwire/{root.name}/{path.relative_to(root).as_posix()}": path.read_text("utf-8")
        for root in roots
        for path in sorted(root.rglob("*"))
        if path.suffix in _PACKED and path.parent.name != "vendor"
    }
