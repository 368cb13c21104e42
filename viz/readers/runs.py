"""A ModelRun: one pass through a model, of ours or of PyTorch's, as plain data."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..traces.trace import Trace, TracedWire


@dataclass
class TracedWeight:
    """A trained parameter. It has no `wire` if the loss was not computed from it."""

    path: str
    wire: TracedWire | None
    norm: float
    ndim: int


@dataclass
class ModelRun:
    """A Trace, and what the model says of itself.

    `kinds` has the class names of its modules, and `layers` their trained parameters. `loose` has
    the leaves that are meant as weights, whether the model lists them or not, and `maybe` those
    that could be weights or constants. `frozen` has the parameters that it does not train.
    """

    trace: Trace
    model: str
    kinds: set[str]
    layers: dict[str, list[TracedWeight]]
    loose: list[TracedWire] = field(default_factory=list)
    maybe: list[TracedWire] = field(default_factory=list)
    frozen: list[TracedWire] = field(default_factory=list)
    cuts: dict[TracedWire, str] = field(default_factory=dict)  # what stopped the gradient there


def by_layer(
    layers: Iterable[tuple[str, bool, list[TracedWeight]]],
) -> dict[str, list[TracedWeight]]:
    """A module of several matrices counts as several layers, unless it is marked as one."""
    found: dict[str, list[TracedWeight]] = {}
    for name, whole, weights in layers:
        if not whole and sum(weight.ndim > 1 for weight in weights) > 1:
            found |= {weight.path: [weight] for weight in weights}
        elif weights:
            found[name] = weights
    return found


def no_parameters(model: str) -> ValueError:
    return ValueError(
        f"this {model} has no parameters to train: they are all frozen, or its layers are not "
        "built in __init__ and kept in attributes"
    )


def not_a_loss() -> TypeError:
    return TypeError(
        "after the model come X, y and a loss function, as for nn.fit, or else one "
        "loss that the model computed outside no_grad()"
    )


@contextmanager
def attributes_kept(modules: Iterable[Any]) -> Iterator[None]:
    """Afterwards, put back the modules' attributes, and Python's and NumPy's generators."""
    attributes = [vars(module) for module in modules]
    held = [*attributes, *(thing for each in attributes for thing in each.values())]
    contents: Any = [(x, x.copy()) for x in held if _can_change(x)]
    generators = [(x, x.bit_generator.state) for x in held if isinstance(x, np.random.Generator)]
    older = [(x, x.get_state()) for x in [np.random, *held] if _is_legacy_generator(x)]
    plain = [(x, x.getstate()) for x in [random, *held] if x is random or type(x) is random.Random]
    try:
        yield
    finally:
        for thing, old in contents:
            if isinstance(thing, np.ndarray):
                thing[...] = old
            else:
                thing.clear()
                (thing.update if isinstance(thing, (dict, set)) else thing.extend)(old)
        for generator, state in generators:
            generator.bit_generator.state = state
        for generator, state in older:
            generator.set_state(state)
        for generator, state in plain:
            generator.setstate(state)


def _can_change(thing: Any) -> bool:
    if isinstance(thing, np.ndarray):
        return thing.flags.writeable
    return isinstance(thing, (list, dict, set, deque))


def _is_legacy_generator(thing: Any) -> bool:
    return thing is np.random or isinstance(thing, np.random.RandomState)
