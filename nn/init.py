"""Starting weights. Each function fills a Tensor, its `.data`, a slice, or a list of Values."""

from __future__ import annotations

import math
import random
from typing import Any

import numpy as np

from ..autograd import Node
from .parameter import read, write


def manual_seed(seed: int) -> None:
    """Make a run repeatable: weights, dropout and shuffling. Seeds `random` and `np.random`.

    >>> nn.manual_seed(0); first = nn.Linear(2, 1).weight.data
    >>> nn.manual_seed(0); bool((nn.Linear(2, 1).weight.data == first).all())
    True
    """
    np.random.seed(seed)
    random.seed(int(seed))


def _numbers(weights: Any) -> np.ndarray:
    if _is_array(weights):
        return weights
    if isinstance(weights, (list, tuple, np.ndarray)):
        return np.asarray([*map(_numbers, weights)])
    if not isinstance(weights, Node):
        raise TypeError(
            f"nn.init fills weights such as layer.weight, got {type(weights).__name__}; "
            "a layer made with bias=False has None for its bias"
        )
    if getattr(weights, "is_detached_weight", False):
        raise ValueError("`.detach()` gives a copy of the weights; pass the weights themselves")
    whole: Any = weights
    while origin := getattr(whole, "_origin", None):  # a slice or a transpose writes through
        whole = origin[0]
    if whole.gate is not None:
        raise ValueError(
            f"this came out of a {whole.gate.name} gate, so filling it would leave the weights "
            "as they are; pass the weights themselves, or a slice of them"
        )
    return np.asarray(read(weights))


def _is_array(weights: Any) -> bool:
    return isinstance(weights, np.ndarray) and weights.dtype.kind == "f"


def _fill(weights: Any, numbers: Any) -> Any:
    if _is_array(weights):  # a Tensor's .data, or a slice of it
        weights[...] = numbers
    elif isinstance(weights, Node):
        write(weights, np.array(numbers, dtype=_numbers(weights).dtype))
    else:
        for part, share in zip(weights, numbers):
            _fill(part, share)
    return weights


def constant_(tensor: Any, val: float) -> Any:
    return _fill(tensor, np.full(_numbers(tensor).shape, val))


def zeros_(tensor: Any) -> Any:
    return constant_(tensor, 0.0)


def ones_(tensor: Any) -> Any:
    return constant_(tensor, 1.0)


def uniform_(tensor: Any, a: float = 0.0, b: float = 1.0) -> Any:
    return _fill(tensor, np.random.uniform(a, b, _numbers(tensor).shape))


def normal_(tensor: Any, mean: float = 0.0, std: float = 1.0) -> Any:
    return _fill(tensor, np.random.normal(mean, std, _numbers(tensor).shape))


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """How much wider the weights should be to make up for what an activation squashes.

    >>> nn.init.calculate_gain("relu") == 2**0.5
    True
    """
    slope = 0.01 if param is None else param
    gains = dict.fromkeys(("linear", "conv1d", "conv2d", "sigmoid"), 1.0)
    gains |= {"tanh": 5 / 3, "relu": math.sqrt(2), "leaky_relu": math.sqrt(2 / (1 + slope**2))}
    if nonlinearity not in gains:
        raise ValueError(f"no gain is known for {nonlinearity!r}; choose from {', '.join(gains)}")
    return gains[nonlinearity]


def _fans(tensor: Any) -> dict[str, int]:
    """How many weights go into one output, and how many come out of one input."""
    shape = _numbers(tensor).shape
    if len(shape) < 2:
        raise ValueError(
            f"Xavier and He initialisation need a matrix of weights, got shape {shape}; use "
            "zeros_ for a bias, and [n.w for n in layer.neurons] for a scalar layer"
        )
    window = math.prod(shape[2:])
    return {"fan_in": shape[1] * window, "fan_out": shape[0] * window}


def _xavier(tensor: Any, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_fans(tensor).values()))


def _he(tensor: Any, a: float, mode: str, nonlinearity: str) -> float:
    if mode not in ("fan_in", "fan_out"):
        raise ValueError(f"mode is 'fan_in' or 'fan_out', got {mode!r}")
    return calculate_gain(nonlinearity, a) / math.sqrt(_fans(tensor)[mode])


def _uniform_of(tensor: Any, std: float) -> Any:
    return uniform_(tensor, -math.sqrt(3) * std, math.sqrt(3) * std)


def xavier_normal_(tensor: Any, gain: float = 1.0) -> Any:
    """Xavier (Glorot) initialisation, for tanh and sigmoid: variance 2 / (fan in + fan out).

    >>> nn.init.xavier_normal_(nn.Linear(3, 2).weight).shape
    (2, 3)
    """
    return normal_(tensor, 0.0, _xavier(tensor, gain))


def xavier_uniform_(tensor: Any, gain: float = 1.0) -> Any:
    """`xavier_normal_`'s variance, from a uniform distribution."""
    return _uniform_of(tensor, _xavier(tensor, gain))


def kaiming_normal_(
    tensor: Any, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Any:
    """He (Kaiming) initialisation, for ReLU: variance 2 / fan in.

    >>> nn.init.kaiming_normal_(nn.Linear(3, 2).weight).shape
    (2, 3)
    """
    return normal_(tensor, 0.0, _he(tensor, a, mode, nonlinearity))


def kaiming_uniform_(
    tensor: Any, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Any:
    """`kaiming_normal_`'s variance, from a uniform distribution."""
    return _uniform_of(tensor, _he(tensor, a, mode, nonlinearity))
