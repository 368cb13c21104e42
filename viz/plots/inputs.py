"""From what users pass to a plot to plain numbers and names."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ...autograd import Node, Tensor, Value
from ...autograd.scope import recording
from ...nn.operands import elements, numbers_of
from ..readers.homemade.fields import number_of
from ..readers.variables import is_node
from ..traces.numbers import MINUS

MOST_CLASSES, MOST_FLAT_PIECES = 20, 20
_CALLED_WITH = (
    "A plot calls the function with gradwire's Values, so write it with operators and methods, as "
    "in lambda x: x * x.tanh()."
)


def plain(data: Any) -> Any:
    """A PyTorch tensor as an array, whatever its device and its graph, and a node of a student's
    engine as its number. Other data as it is."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(data, torch.Tensor):
        data = data.detach().cpu()
        return (data.double() if data.is_floating_point() else data).numpy()
    return number_of(data) if is_homemade(data) else data


def is_homemade(data: Any) -> bool:
    """Whether this is a node of a micrograd-like class. Those have no shape."""
    return is_node(data) and not isinstance(data, Node) and not hasattr(type(data), "shape")


def as_array(data: Any) -> np.ndarray:
    """The numbers of a Tensor, an array, a frame, or lists of numbers or Values."""
    if isinstance(data, (list, tuple)):
        data = [as_array(x) if isinstance(x, (Node, list, tuple)) else plain(x) for x in data]
    return np.asarray(numbers_of(elements(plain(data))), np.float64)


def as_names(names: Any, count: int, what: str) -> list[str]:
    """One name for each of `count` things. A string is its words, or else its characters."""
    if isinstance(names, str):
        names = names.split() if len(names.split()) == count else list(names)
    if isinstance(names, Mapping):  # a vocabulary, from numbers to names or the other way
        by_number = names if set(names) == set(range(count)) else {v: k for k, v in names.items()}
        if set(by_number) != set(range(count)):
            raise ValueError(f"a dict of {what} pairs each name with a number, 0 to {count - 1}")
        names = [by_number[i] for i in range(count)]
    names = [_name(name) for name in (names.data if isinstance(names, Node) else plain(names))]
    if len(names) != count:
        raise ValueError(f"{what} needs {count} names, one for each, but has {len(names)}")
    return names


def _name(name: Any) -> str:
    text = str(int(name) if isinstance(name, float) and name.is_integer() else name)
    return text.replace("-", MINUS) if isinstance(name, (int, float, np.number)) else text


def as_classes(y: Any, count: int, what: str) -> tuple[np.ndarray, np.ndarray]:
    """The classes in order, and each row's place among them. `y` may be names or one-hot rows."""
    y = plain(y)
    holds_nodes = isinstance(y, Node) or any(isinstance(x, Node) for x in y)
    y = as_array(y) if holds_nodes else np.asarray(y)
    if y.ndim == 2:
        y = y[:, 0] if y.shape[1] == 1 else y.argmax(1)
    if y.shape != (count,):
        raise ValueError(f"{what} needs a class for each of {count} rows, but has shape {y.shape}")
    gaps = [row for row, cell in enumerate(y) if str(cell) in ("nan", "None", "<NA>")]
    if gaps and y.dtype.kind != "U":
        raise ValueError(f"{what} has no class in row {gaps[0]}; drop that row or fill the gap")
    classes, places = np.unique(y, return_inverse=True)
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"{what} has {len(classes)} different values, and a plot tells at most "
            f"{MOST_CLASSES} classes apart; group them, or plot some of them"
        )
    return classes, places


def one_node(f: Callable[..., Any], *inputs: Value) -> Any:
    """`f` at Values, recorded, as a node that holds one number."""
    try:
        with recording():
            output = f(*inputs)
    except TypeError as error:
        error.add_note(_CALLED_WITH)
        raise
    while isinstance(output, (list, tuple)) and len(output) == 1:
        output = output[0]
    if isinstance(output, (int, float, np.number, np.bool_)):  # a flat piece, as in max(0, x)
        return Tensor(float(output), requires_grad=False)
    if is_node(output) and not isinstance(output, Node):
        raise TypeError(f"the function gave a node of another engine. {_CALLED_WITH}")
    if not isinstance(output, Node) or np.size(output.output) != 1:
        got = f"shape {np.shape(output.output)}" if isinstance(output, Node) else repr(output)
        raise TypeError(f"the function must return one number, got {got}")
    return output


def heights(f: Callable[..., Any], points: Iterable[Iterable[float]]) -> np.ndarray:
    """`f` at each point. Refuses a function that varies with no graph, whose slope would read 0."""
    numbers, bare = [], set()
    for point in points:
        node = one_node(f, *map(Value, point))
        numbers.append(node.item())
        if not node.requires_grad and np.isfinite(numbers[-1]):
            bare.add(numbers[-1])
    if len(bare) > MOST_FLAT_PIECES:
        raise TypeError(
            "the function returns bare numbers, which have no gradient; compute with its "
            "arguments themselves, as in ag.sin(x), without .data"
        )
    return np.array(numbers)


def as_span(low: Any, high: Any, what: str) -> tuple[float, float]:
    low, high = float(low), float(high)
    if not (low < high and np.isfinite(high - low)):
        raise ValueError(f"{what} is two finite numbers, the smaller first; got {low:g}, {high:g}")
    return low, high


def around(numbers: np.ndarray, margin: float) -> tuple[float, float]:
    """A range that holds `numbers`, with a share of their spread added at each end."""
    low, high = float(numbers.min()), float(numbers.max())
    room = margin * (high - low) or max(1.0, margin * abs(low))
    return low - room, high + room
