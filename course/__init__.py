"""The course's `check`, which says whether an exercise is waiting, wrong or right."""

import ast
import inspect
import textwrap
import traceback

from . import bugs, circuits, deep, gpt, networks  # noqa: F401  (importing them fills EXERCISES)
from .marking import EXERCISES, Wrong


def check(number, *answers):
    """Mark the answers to an exercise, as in `check("1.2", central_slope)`."""
    if number not in EXERCISES:
        raise ValueError(f'there is no exercise {number!r}; give its number as text, as in "1.2"')
    if any(map(is_blank, answers)):
        print(f"Exercise {number} is waiting for you: replace each ... and run the cell again.")
        return
    try:
        EXERCISES[number](*answers)
    except Wrong as wrong:
        print(f"✗ Exercise {number}, not yet: {wrong}")
    except Exception as error:
        print(f"✗ Exercise {number}, not yet: {describe(error, answers)}")
    else:
        print(f"✓ Exercise {number} is right.")


def functions_of(answer):
    """The answer itself if it was written with `def`, or its methods if it is a class."""
    parts = vars(answer).values() if inspect.isclass(answer) else [answer]
    return [part for part in parts if inspect.isfunction(part) and part.__name__ != "<lambda>"]


def is_blank(answer):
    """Whether a `...` is left in the answer. One in an index, as in x[..., 0], is no blank."""
    for function in functions_of(answer):
        nodes = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))))
        indices = {x for n in nodes if isinstance(n, ast.Subscript) for x in ast.walk(n.slice)}
        if any(isinstance(n, ast.Constant) and n.value is ... and n not in indices for n in nodes):
            return True
    return answer is ...


def describe(error, answers):
    """An error in a few words, with the last line of the student's that it passed through."""
    cells = {f.__code__.co_filename for answer in answers for f in functions_of(answer)}
    lines = [f.line for f in traceback.extract_tb(error.__traceback__) if f.filename in cells]
    place = f"\n  in your line: {lines[-1]}" if lines else ""
    return f"trying your answer raised {type(error).__name__}: {error}{place}"
