"""The examples in the page's menu, read from a TOML file."""

from __future__ import annotations

import re
import tomllib
from typing import Any

from ..lessons.spelling import key
from .typed_circuit import TypedCircuit

MOST_BYTES = 1_000_000
_KINDS = {"title": str, "formula": str, "inputs": dict, "view": str, "python": str}
_FORM = 'an example is [[example]], title = "…", and either formula = "…" or python = "…"'
_BACKSLASH = "in double quotes TOML swallows a backslash, so put LaTeX in single quotes"
_SWALLOWED = re.compile(r"[\b\f]|\t(an|imes|heta|ext|au)|\r(ight|ho)")  # of \beta, \frac, \tanh…


def read_examples(content: bytes, source: str) -> list[dict[str, Any]]:
    """Each example as the page's state, with its title. Every formula is tried; no code is run.

    >>> read_examples(b'[[example]]\\ntitle = "Square"\\nformula = "x^2"', "week1.toml")
    [{'title': 'Square', 'tab': 'formula', 'formula': 'x^2', 'numbers': {'x': '2'}, ...}]
    """
    if len(content) > MOST_BYTES:
        raise ValueError(f"{source} is larger than {MOST_BYTES:,} bytes; split it between pages")
    try:
        tables = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{source} is not UTF-8; save it again with that encoding") from None
    except tomllib.TOMLDecodeError as error:
        remedy = _BACKSLASH if "\\" in str(error) else _FORM
        raise ValueError(f"{source} is not TOML: {error}; {remedy}") from None
    entries = tables.pop("example", None)
    if tables or not isinstance(entries, list) or not entries:
        problem = f"has {next(iter(tables))!r} outside any example" if tables else "has no examples"
        raise ValueError(f"{source} {problem}; {_FORM}")
    examples = []
    for number, entry in enumerate(entries, 1):
        try:
            examples.append(_example(entry))
        except ValueError as error:
            raise ValueError(f"{source}, example {number}: {error}") from None
    return examples


def _example(entry: Any) -> dict[str, Any]:
    if not isinstance(entry, dict) or "title" not in entry:
        raise ValueError(_FORM)
    for name, value in entry.items():
        if name not in _KINDS:
            raise ValueError(f"{name!r} is not one of {', '.join(_KINDS)}")
        if not isinstance(value, _KINDS[name]):
            form = "{ x = 2, y = -1 }" if name == "inputs" else '"…"'
            raise ValueError(f"write {name} = {form}")
    if entry.keys() == {"title", "python"}:
        return {"title": entry["title"], "tab": "python", "code": entry["python"]}
    if "python" in entry or "formula" not in entry:
        raise ValueError(f"{_FORM}; inputs and view go with a formula")
    formula, numbers = entry["formula"].strip(), entry.get("inputs", {})
    if _SWALLOWED.search(entry["formula"]):
        raise ValueError(_BACKSLASH)
    for name, number in numbers.items():
        if type(number) not in (int, float):
            raise ValueError(f"the input {name} is {number!r}; give it one number, with no quotes")
    circuit = TypedCircuit(formula, numbers, entry.get("view", "gates"))
    if unused := [name for name in numbers if key(name) not in map(key, circuit.numbers)]:
        raise ValueError(f"the formula has no input {unused[0]} that still needs a number")
    _ = circuit.page  # which raises if the view does not suit the formula
    typed = {"formula": formula, "numbers": circuit.numbers, "view": circuit.view}
    return {"title": entry["title"], "tab": "formula", **typed}
