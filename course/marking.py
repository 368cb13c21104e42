"""What the checks share: the table of exercises, and comparing an answer with the right one."""

import numpy as np

from gradwire import autograd as ag

EXERCISES = {}


class Wrong(Exception):
    """An answer is not right yet. The message is for the student."""


def exercise(number):
    """Files a function as the check of an exercise. It gets the answers, and may raise Wrong."""
    return lambda function: EXERCISES.setdefault(number, function)


def require(condition, message):
    if not condition:
        raise Wrong(message)


def as_numbers(answer, what):
    """The bare numbers in a number, an array, a node, or a list of these."""
    if isinstance(answer, (list, tuple)):
        return np.array([as_numbers(item, what) for item in answer])
    require(answer is not None, f"{what} is None. Is a `return` missing?")
    numbers = np.asarray(answer.data if isinstance(answer, ag.Node) else answer)
    require(numbers.dtype.kind in "iuf", f"{what} should be numbers, but is {answer!r}.")
    return numbers.astype(float)


def expect(got, right, what, hint, secret=False, rtol=1e-6):
    """Raises Wrong unless the numbers agree. With `secret`, the right ones stay untold."""
    got, right = as_numbers(got, what), as_numbers(right, what)
    shapes = f"{what} has shape {got.shape}, but should have shape {right.shape}."
    require(got.shape == right.shape, f"{shapes}\n  {hint}")
    if not np.allclose(got, right, rtol=rtol, atol=1e-9):
        fault = f"is {show(got)}, but should be {show(right)}"
        if secret or got.size > 6:
            fault = f"is not {show(got)}" if got.size == 1 else "has the wrong numbers"
        raise Wrong(f"{what} {fault}.\n  {hint}")


def show(numbers):
    return f"{numbers:.6g}" if numbers.ndim == 0 else f"[{', '.join(map(show, numbers))}]"


def gradient(f, *point):
    """gradwire's gradient of `f` for each of its arguments."""
    return ag.grad(f, tuple(range(len(point))))(*point)


def normal(*shapes):
    """An array of each shape, the same in every run."""
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape) for shape in shapes]
