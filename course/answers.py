"""What the checks share: the table of exercises, and comparing an answer with the right one."""

import reprlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import autograd as ag
from .. import viz

Function = Callable[..., Any]

EXERCISES: dict[str, Function] = {}


class WrongAnswer(Exception):
    """An answer is not right yet. The message and the picture are for the student."""

    def __init__(self, message: str, picture: viz.Diagram | None = None) -> None:
        super().__init__(message)
        self.picture = picture


def exercise(number: str) -> Callable[[Function], Function]:
    """Files a function as an exercise's check. It gets the answers, and may raise WrongAnswer."""
    return lambda function: EXERCISES.setdefault(number, function)


def require(condition: Any, message: str) -> None:
    if not condition:
        raise WrongAnswer(message)


def returned(result: Any, what: str) -> Any:
    require(result is not None, f"{what} is None. Is a `return` missing?")
    return result


def unpack(result: Any, *names: str) -> Sequence[Any]:
    """The parts of a result that should have one for each name."""
    returned(result, "the result")
    fits = isinstance(result, (tuple, list)) and len(result) == len(names)
    require(fits, f"return {len(names)} things ({', '.join(names)}), not {reprlib.repr(result)}.")
    return result


def as_numbers(answer: Any, what: str, plain: bool = False) -> np.ndarray:
    """The floats in a number, an array, a node, or a list of these. `plain` refuses nodes."""
    if isinstance(returned(answer, what), (ag.Value, ag.Tensor)):
        require(not plain, f"{what} should be plain numbers. A Value's number is its .data.")
        answer = answer.data
    if isinstance(answer, np.ndarray) and answer.dtype == object:
        return as_numbers(answer.tolist(), what, plain)
    if isinstance(answer, (list, tuple, Iterator)):
        items = [as_numbers(item, what, plain) for item in answer]
        even = len({item.shape for item in items}) <= 1
        require(even, f"the parts of {what} differ in shape. Is there a stray comma?")
        return np.array(items)
    require(hasattr(answer, "__float__"), f"{what} should be numbers, but is {answer!r}.")
    return np.asarray(answer, dtype=float)


def one_number(answer: Any, what: str) -> float:
    if isinstance(answer, tuple):
        hint = "A comma makes a tuple. Leave it out, and write a decimal with a point."
        raise WrongAnswer(f"{what} should be one number, but is {answer}.\n  {hint}")
    numbers = as_numbers(answer, what)
    require(numbers.ndim == 0, f"{what} should be one number, but is {answer!r}.")
    return float(numbers)


def expect(
    got: Any,
    right: Any,
    what: str,
    hint: str,
    *,
    slips: Sequence[tuple[Any, str]] = (),
    plain: bool = False,
    rtol: float = 1e-6,
) -> None:
    """Raises WrongAnswer unless the numbers agree.

    `slips` pairs the results of common mistakes with better hints than `hint`.
    """
    got, right = as_numbers(got, what, plain), as_numbers(right, what)

    def equals(numbers: Any) -> bool:
        return got.shape == np.shape(numbers) and np.allclose(got, numbers, rtol=rtol, atol=1e-9)

    if equals(right):
        return
    hint = next((better for numbers, better in slips if equals(numbers)), hint)
    if got.shape != right.shape:
        fault = f"has shape {got.shape}, but should have shape {right.shape}"
        if got.shape == (1, *right.shape):
            hint = "Is there a stray comma, or a pair of brackets too many?"
    elif got.size > 6:
        fault = "has the wrong numbers"
    else:
        fault = f"is {show(got)}, but should be {show(right)}"
    raise WrongAnswer(f"{what} {fault}.\n  {hint}")


def expect_number(got: Any, right: float, what: str, hint: str) -> None:
    """For an answer worked out with a pencil. The right number stays untold."""
    number = one_number(got, what)
    require(np.isclose(number, right, rtol=1e-6), f"{what} is not {number:.6g}.\n  {hint}")


def show(numbers: np.ndarray) -> str:
    return f"{numbers:z.6g}" if numbers.ndim == 0 else f"[{', '.join(map(show, numbers))}]"


def gradient(f: Function, *point: Any) -> Any:
    """gradwire's gradient of `f` for each of its arguments."""
    return ag.grad(f, tuple(range(len(point))))(*point)


def normal(*shapes: int | tuple[int, ...]) -> list[np.ndarray]:
    """An array of each shape, the same in every run."""
    rng = np.random.default_rng(0)
    return [rng.normal(size=shape) for shape in shapes]
