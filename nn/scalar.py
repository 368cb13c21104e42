"""Networks of single numbers, where every weight is a Value. They take micrograd's arguments."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from typing import Any

from .. import autograd as ag
from ..autograd import Value
from ..autograd.plumbing.coercion import is_collection
from ..autograd.plumbing.dispatch import Interpreter
from .module import Module

Activation = str | Callable[[Any], Any] | None
ACTIVATIONS = ("relu", "leaky_relu", "tanh", "sigmoid", "softplus", "softsign", "gelu")


class Neuron(Module):
    """activation(w₀x₀ + w₁x₁ + ... + b), or the bare sum with `nonlin=False`.

    `activation` is a name such as "tanh", or any function of one Value.

    >>> neuron = nn.Neuron(2, activation="tanh")
    >>> neuron([0.0, 0.0]).data
    0.0
    """

    _short_labels = True

    def __init__(self, nin: int, nonlin: bool = True, activation: Activation = "relu") -> None:
        self.w = [Value(random.uniform(-1, 1), f"w{i}") for i in range(nin)]
        self.b = Value(0.0, "b")
        self.activation = _function(activation)
        self.nonlin = nonlin and activation is not None

    def forward(self, x: Any) -> Any:
        x = x if type(x) is list else _listed(x)
        if x and type(x[0]) is not Value and is_collection(x[0]):
            raise _not_one_example(f"{len(x)} rows")
        if len(x) != len(self.w):
            raise ValueError(f"a neuron with {len(self.w)} weights got {len(x)} inputs")
        total = ag.dot(self.w, x, self.b)
        return self.activation(total) if self.nonlin else total

    def __repr__(self) -> str:
        f = self.activation
        name = getattr(f, "name", None) or getattr(f, "__name__", type(f).__name__)
        title = (name if self.nonlin else "linear").title().replace("_", "").replace("Relu", "ReLU")
        return f"{title}Neuron({len(self.w)})"


class Layer(Module):
    """`nout` neurons that read the same inputs. Gives a list, or a lone Value for one neuron.

    >>> len(nn.Layer(2, 3)([1.0, -2.0]))
    3
    """

    _one_layer = True

    def __init__(
        self, nin: int, nout: int, nonlin: bool = True, activation: Activation = "relu"
    ) -> None:
        self.neurons = [Neuron(nin, nonlin, activation) for _ in range(nout)]
        for number, neuron in enumerate(self.neurons, 1):
            neuron._name = f"neuron {number}"

    def forward(self, x: Any) -> Any:
        x = _listed(x)
        outputs = [neuron(x) for neuron in self.neurons]
        return outputs[0] if len(outputs) == 1 else outputs

    def __repr__(self) -> str:
        return f"Layer of [{', '.join(map(repr, self.neurons))}]"


class MLP(Module):
    """Layers of the sizes `nouts`, one after another. The last has no activation.

    >>> model = nn.MLP(2, [16, 16, 1])
    >>> len(model.parameters())
    337
    """

    def __init__(self, nin: int, nouts: Sequence[int], activation: Activation = "relu") -> None:
        if not hasattr(nouts, "__len__") or min(nouts, default=0) < 1:
            raise ValueError(f"MLP takes a list of layer sizes, as in MLP(2, [4, 1]); got {nouts}")
        sizes = [nin, *nouts]
        self.layers = [
            Layer(sizes[i], sizes[i + 1], nonlin=i < len(nouts) - 1, activation=activation)
            for i in range(len(nouts))
        ]
        for number, layer in enumerate(self.layers, 1):
            layer._name = f"layer {number}"

    def forward(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x

    def __repr__(self) -> str:
        return f"MLP of [{', '.join(map(repr, self.layers))}]"


def _function(activation: Activation) -> Any:
    if isinstance(activation, str) and activation.lower() in ACTIVATIONS:
        return getattr(ag, activation.lower())
    if isinstance(activation, type):
        return activation()
    if activation is None or callable(activation):
        return activation
    raise ValueError(
        f"unknown activation {activation!r}: pass a function or one of {', '.join(ACTIVATIONS)}"
    )


def _listed(x: Any) -> list[Any]:
    """One example as a list. A lone number is a list of one."""
    if type(x) is list:
        return x
    if getattr(x, "ndim", 0) > 1:
        raise _not_one_example(f"shape {x.shape}")
    lone = isinstance(x, Interpreter) or not hasattr(x, "__iter__")
    several: Any = [x] if lone and not getattr(x, "ndim", 0) else x
    return list(several)


def _not_one_example(got: str) -> ValueError:
    return ValueError(
        f"a scalar model takes one example at a time, got {got}: write [model(row) for row in X]"
    )
