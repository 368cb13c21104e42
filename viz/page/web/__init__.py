"""The pages' HTML, CSS and JavaScript, and how they become one file that needs no other."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Sequence
from functools import cache
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from ...paint.theme import INKS


@cache
def source(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def shared_style() -> str:
    """The colours and buttons that all pages share."""
    light, dark = ("".join(_inks(shade)) for shade in (0, 1))
    return Template(source("page.css")).substitute(light=light, dark=dark)


def page(kind: str, title: str, theme: str, scripts: Sequence[str], data: Any) -> str:
    """`kind` names the body and its style sheet. `data` is the scripts' `DATA`."""
    return Template(source("page.html")).substitute(
        title=escape(title),
        theme=theme,
        style=shared_style() + source(f"{kind}.css"),
        body=Template(source(f"{kind}.html")).substitute(title=escape(title)),
        data=_json(data)
        .replace("</", "<\\/")
        .replace("<!", "\\u003c!"),  # no label ends the script
        script="\n".join(source(f"{name}.js") for name in ["dom", *scripts]),
    )


def _json(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def compressed(data: Any) -> str:
    """For `expanded` in dom.js. A page's views and wiring shrink about tenfold."""
    return base64.b64encode(zlib.compress(_json(data).encode())).decode()


def _inks(shade: int) -> list[str]:
    return [f"--{name.replace(' ', '-')}:{inks[shade]};" for name, inks in INKS.items()]
