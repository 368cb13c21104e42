"""What runs in the browser: it answers each of the page's requests, JSON for JSON."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from ..exams.worksheet import Worksheet
from ..paint.diagram import Diagram
from .programs import check_program, failure, page_of, picture_of, run_program
from .typed_circuit import TypedCircuit, fresh_exercise

ON_DEMAND = ("sympy", "mpmath")  # fetched when something first imports them


class _NotFetchedYet(BaseException):
    """Not an ImportError, on which a lesson would go on and leave its formulas unsimplified."""


class _OnDemand:
    """Stops a request that imports SymPy, so that the worker can fetch it and ask again.

    It is the last of the import system's finders, so it is asked only for what is not installed.
    """

    def find_spec(self, name: str, path: Any = None, target: Any = None, /) -> None:
        if name in ON_DEMAND:
            raise _NotFetchedYet


def start() -> Session:
    """The worker calls this once."""
    sys.meta_path.append(_OnDemand())
    return Session()


class Session:
    """Each request names one of the methods below, and gives its arguments.

    >>> request = '{"method": "show", "formula": "x*y", "numbers": {"x": -1}}'
    >>> json.loads(Session().answer(request))["numbers"]
    {'x': '-1', 'y': '2'}
    """

    def __init__(self) -> None:
        self._result: Any = None  # of the last program

    def answer(self, request: str) -> str:
        arguments = json.loads(request)
        method = arguments.pop("method")
        try:
            reply = getattr(self, method)(**arguments)
        except _NotFetchedYet:
            reply = {"needs": ON_DEMAND}
        except BaseException as error:  # a program may call exit()
            if isinstance(error, ValueError) and method != "run":
                reply = {"error": str(error), "place": getattr(error, "place", None)}
            else:
                reply = failure(error)
        sys.stdout.flush()
        return json.dumps(reply)

    def show(self, **typed: Any) -> dict[str, Any]:
        circuit = TypedCircuit(**typed)
        found = {"numbers": circuit.numbers, "inputs": circuit.inputs, "start": circuit.start}
        return {"html": circuit.page.html, **found}

    def exercise(self) -> dict[str, Any]:
        formula, numbers = fresh_exercise()
        return {"formula": formula, "numbers": numbers}

    def run(self, code: str) -> dict[str, Any]:
        self._result = None
        result = run_program(code)
        html = page_of(result)
        if html is None and result is not None:
            print(repr(result))
        self._result = result
        return {"html": html}

    def check(self, code: str) -> dict[str, Any]:
        self._result = None
        with tempfile.TemporaryDirectory() as folder:
            return check_program(code, Path(folder))

    def download(self, suffix: str, **typed: Any) -> dict[str, Any]:
        picture = TypedCircuit(**typed).picture if typed else picture_of(self._result)
        if picture is None:
            raise ValueError("there is no picture yet; end the code with a Value, and press Run")
        return {"text": _saved(picture, suffix)}


def _saved(picture: Diagram | Worksheet, suffix: str) -> str:
    """A quiz comes without its answers."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"circuit{suffix}")
        options: dict[str, Any] = {"key": False} if isinstance(picture, Worksheet) else {}
        return picture.save(path, **options).read_text(encoding="utf-8")
