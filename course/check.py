"""`check`, which says whether an exercise is waiting, wrong or right."""

import ast
import functools
import inspect
import linecache
import reprlib
import traceback
from collections.abc import Sequence
from types import CodeType
from typing import Any

from .. import viz
from .answers import EXERCISES, WrongAnswer


def check(number: str, *answers: Any) -> viz.Diagram | None:
    """Mark the answers to an exercise. Some also give a picture, which a notebook shows.

    >>> from gradwire.course import check
    >>> check("1.2", lambda f, x, h: (f(x + h) - f(x - h)) / (2 * h))
    ✓ Exercise 1.2 is right.
    """
    if number not in EXERCISES:
        raise ValueError(f'there is no exercise {number!r}; give its number as text, as in "1.2"')
    mark = EXERCISES[number]
    if len(answers) != (count := len(inspect.signature(mark).parameters)):
        raise TypeError(f"exercise {number} has {count} to check, but got {len(answers)} answers")
    calls: list[tuple[str, Any]] = []
    picture = None
    try:
        picture = mark(*(watched(answer, calls) for answer in answers))
    except WrongAnswer as wrong:
        verdict, picture = f"✗ Exercise {number}, not yet: {wrong}", wrong.picture
    except ImportError as error:
        verdict = f"Exercise {number} cannot be checked here: {error}"
    except Exception as error:
        verdict = f"✗ Exercise {number}, not yet: {describe(error, answers, calls)}"
    else:
        print(f"✓ Exercise {number} is right.")
        return picture
    if any(map(is_blank, answers)):
        print(f"Exercise {number} is waiting for you: replace each ... and run the cell again.")
        return None
    print(verdict)
    return picture


def watched(answer: Any, calls: list[tuple[str, Any]]) -> Any:
    """A function that also lists its name and each result in `calls`. Other answers as they are."""
    if not inspect.isfunction(answer):
        return answer

    @functools.wraps(answer)
    def call(*arguments: Any) -> Any:
        result = answer(*arguments)
        calls.append((answer.__name__, result))
        return result

    return call


def code_of(answer: Any) -> list[CodeType]:
    """The code of a function, or of each method of a class."""
    parts = vars(answer).values() if inspect.isclass(answer) else [answer]
    return [part.__code__ for part in parts if inspect.isfunction(part)]


def is_blank(answer: Any) -> bool:
    return answer is ... or any(map(has_blank, code_of(answer)))


def has_blank(code: CodeType) -> bool:
    """Whether a function still has a `...`. One in an index, as in x[..., 0], is no blank."""
    try:  # The whole cell is parsed, since a method cut out of it need not be valid by itself.
        cell = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:
        return False
    nodes = [
        node
        for function in ast.walk(cell)
        if isinstance(function, ast.FunctionDef) and function.lineno == code.co_firstlineno
        for node in ast.walk(function)
    ]
    indices = {x for n in nodes if isinstance(n, ast.Subscript) for x in ast.walk(n.slice)}
    return any(isinstance(n, ast.Constant) and n.value is ... and n not in indices for n in nodes)


def describe(error: Exception, answers: Sequence[Any], calls: list[tuple[str, Any]]) -> str:
    """An error in a few words: the student's line that raised it, or the result that led to it."""
    said = f"{type(error).__name__}: {error}"
    cells = {code.co_filename for answer in answers for code in code_of(answer)}
    lines = [f.line or "" for f in traceback.extract_tb(error.__traceback__) if f.filename in cells]
    if lines:
        power = "\n  In Python, a power is written with **." if "^" in lines[-1] else ""
        return f"trying your answer raised {said}\n  in your line: {lines[-1]}{power}"
    if calls:
        name, result = calls[-1]
        return f"`{name}` returned {reprlib.repr(result)}, and using that raised {said}"
    return f"trying your answer raised {said}"
