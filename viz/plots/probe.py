"""One forward and backward pass that leaves the model as it was."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import nn
from ...autograd import Node
from ...autograd.backward import all_gradients
from ...autograd.scope import recording
from ...nn.data import examples
from ...nn.descent import Descent
from ...nn.evaluation import for_model
from ...nn.summary import layers
from ...nn.utils import norm
from .anatomy import Anatomy

_VIEWS = ("transpose", "swapaxes", "reshape")
_STACKED = (nn.RNN, nn.GRU, nn.LSTM, nn.RNNCell, nn.GRUCell, nn.LSTMCell, nn.MultiheadAttention)


@contextmanager
def untouched(model: nn.Module) -> Iterator[None]:
    """Afterwards, put back the modules' attributes and buffers, and the random generators."""
    if not isinstance(model, nn.Module):
        raise TypeError(f"the model is an nn.Module, got {type(model).__name__}")
    attributes = [(vars(module), dict(vars(module))) for module in model.modules()]
    held = [thing for _, old in attributes for thing in old.values()]
    contents: Any = [(x, x.copy()) for x in held if isinstance(x, list) or _is_writable(x)]
    generators = [(x, x.bit_generator.state) for x in held if isinstance(x, np.random.Generator)]
    states = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        for now, old in attributes:
            now.clear()
            now.update(old)
        for thing, old in contents:
            thing[slice(None) if isinstance(thing, list) else ...] = old
        for generator, state in generators:
            generator.bit_generator.state = state
        random.setstate(states[0])
        np.random.set_state(states[1])


def _is_writable(thing: Any) -> bool:
    return isinstance(thing, np.ndarray) and thing.flags.writeable


def loss_of(model: nn.Module, X: Any, y: Any, loss: Any) -> Node:
    """The loss on these rows, as `nn.fit` computes it. With no `y`, `X` is that loss already."""
    with untouched(model), recording():
        if not any(parameter.requires_grad for parameter in model.parameters()):
            raise ValueError(f"this {type(model).__name__} has no parameters to train")
        if y is None:
            if not (isinstance(X, Node) and X.gate is not None and np.size(X.output) == 1):
                raise TypeError(
                    "after the model come X, y and a loss function, as for nn.fit, or else one "
                    "loss that the model computed outside no_grad()"
                )
            return X
        if not callable(loss):
            raise TypeError(f"loss is a function such as nn.cross_entropy, got {loss!r}")
        X, y = examples(X, y)
        descent = Descent(model, loss, None, nn.optim.SGD(model.parameters(), lr=0.0))
        return descent.graph(for_model(model, X), y)


def length(arrays: Iterable[Any]) -> float:
    """The norm of all these numbers as one vector."""
    return norm(np.concatenate([np.zeros(1), *map(np.ravel, arrays)]))


@dataclass
class Layer:
    """`gradient` is the norm at the parameters, and `signal` at the gates that use them."""

    name: str
    parameters: list[Any]
    gradient: float
    signal: float
    depth: int  # the place of its last gate in the forward pass, or -1 if it has none


class Probe:
    """The gradient at every node behind a loss, summed up by layer and by time step."""

    def __init__(self, model: nn.Module, loss: Node) -> None:
        self.loss, self.anatomy = loss, Anatomy(model, loss)
        self.value: float = np.asarray(loss.output).item()
        self.gradient = all_gradients(loss) if loss.requires_grad else {}
        found = [self._layer(name, own) for name, own in _trained_layers(model)]
        self.layers = sorted(found, key=lambda layer: layer.depth)

    def norm(self, nodes: Iterable[Node]) -> float:
        return length(self.gradient[node] for node in nodes if node in self.gradient)

    def _layer(self, name: str, parameters: list[Any]) -> Layer:
        anatomy, users, waiting = self.anatomy, {}, list(parameters)
        while waiting:
            for user in anatomy.readers.get(waiting.pop(), ()):
                if user.gate.name in _VIEWS:
                    waiting.append(user)
                elif anatomy.inside(user):  # a penalty reads the weights too
                    users[user] = anatomy.position[user]
        depth = max(users.values(), default=-1)
        return Layer(name, parameters, self.norm(parameters), self.norm(users), depth)

    def through_time(self) -> dict[str, dict[int, float]]:
        """For each recurrent layer, the gradient norm at each step's state, in running order."""
        return {
            name: {step: self.norm(state) for step, state in steps.items()}
            for name, steps in self.anatomy.states().items()
        }


def _trained_layers(model: nn.Module) -> Iterator[tuple[str, list[Any]]]:
    """The layers of `model.summary()`. A user's module of several matrices counts as several."""
    for name, module, parameters in layers(model):
        own = [parameter for parameter in parameters if parameter.requires_grad]
        if (
            not isinstance(module, _STACKED)
            and sum(np.ndim(parameter.output) > 1 for parameter in own) > 1
        ):
            paths = {parameter: path for path, parameter in model.named_parameters()}
            yield from ((paths[parameter], [parameter]) for parameter in own)
        elif own:
            yield name, own
