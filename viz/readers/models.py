"""Running a model for the plots and for `diagnose`, and leaving it as it was."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ... import nn
from ...autograd import Node, Tensor, Value
from ...autograd.scope import recording
from ...nn.data import as_rows, examples, in_order
from ...nn.descent import Descent
from ...nn.evaluation import as_values, batch, for_model, is_scalar
from ...nn.layers.cells import Recurrent
from ...nn.operands import flattened, nodes_in
from ...nn.overview import layers
from ...nn.parameter import read as numbers_in
from ...nn.utils import norm
from . import torch_models
from .roots import read
from .runs import ModelRun, TracedWeight, attributes_kept, by_layer, no_parameters, not_a_loss

_CUTS = {"detach": ".detach()", "no_grad": "no_grad()"}


def is_model(thing: Any) -> bool:
    return isinstance(thing, nn.Module) or _is_torch(thing)


def run_loss(model: Any, X: Any, y: Any, loss: Any) -> ModelRun:
    """The loss on these rows, as `nn.fit` computes it, with its gradients.

    With no `y`, `X` is that loss already.
    """
    if y is not None and not callable(loss):
        raise TypeError(f"loss is a function such as nn.cross_entropy, got {loss!r}")
    if _is_torch(model):
        return torch_models.run_loss(model, X, y, loss)
    with untouched(model), recording():
        if not any(parameter.requires_grad for parameter in model.parameters()):
            raise no_parameters(type(model).__name__)
        weights = layers(model), model.named_parameters()  # before a pass can add to them
        if y is None:
            if not (isinstance(X, Node) and X.gate is not None and np.size(X.output) == 1):
                raise not_a_loss()
            return _run(model, X, *weights, given=None)
        X, y = examples(in_order(X, model._columns), y)
        descent = Descent(model, loss, None, nn.optim.SGD([Value(0.0)]))
        descent.shaped.strict = False
        rows = _inputs(model, X)
        return _run(model, descent.graph(rows, y), *weights, given=nodes_in(rows))


def run_forward(model: Any, X: Any) -> ModelRun:
    """The model's gates on these rows, frozen layers included, with no gradients."""
    if _is_torch(model):
        return torch_models.run_forward(model, X)
    with untouched(model), recording():
        rows = _inputs(model, as_rows(in_order(X, model._columns), "X"))
        frozen = [parameter for parameter in model.parameters() if not parameter.requires_grad]
        try:
            for parameter in frozen:  # or their layers would leave no graph
                parameter.requires_grad = True
            outputs = list(map(model, rows.tolist())) if is_scalar(model) else model(batch(rows))
            total = sum((x.sum() if isinstance(x, Tensor) else x for x in nodes_in(outputs)), 0.0)
            return _run(model, Value(0.0) + total, [], [], given=None, gradients=False)
        finally:
            for parameter in frozen:
                parameter.requires_grad = False


def predictions(model: Any, rows: np.ndarray) -> np.ndarray:
    """The model's outputs as an array, in `eval()` mode."""
    if _is_torch(model):
        return torch_models.predictions(model, rows)
    with untouched(model):
        return nn.predict(model, rows)


@contextmanager
def untouched(model: nn.Module) -> Iterator[None]:
    """Afterwards, put back the model's weights, buffers and attributes, and the generators."""
    if not isinstance(model, nn.Module):
        raise TypeError(
            f"the model is an nn.Module, gradwire's or PyTorch's; got {type(model).__name__}"
        )
    modules = model.modules()
    nodes = [x for module in modules for _, x in module._parts() if isinstance(x, Node)]
    before = [(node, np.copy(numbers_in(node))) for node in nodes if node.gate is None]
    try:
        with attributes_kept(modules):
            yield
    finally:
        for node, numbers in before:  # a `forward` may write to `.data`
            if np.asarray(numbers_in(node)).tobytes() != numbers.tobytes():
                node.data = numbers if isinstance(node, Tensor) else float(numbers)


def _is_torch(model: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module)


def _inputs(model: nn.Module, rows: np.ndarray) -> np.ndarray:
    """The rows, as Values for a scalar model, so that they can be told from its weights."""
    rows = for_model(model, rows)
    if not is_scalar(model):
        return rows
    return np.array(flattened(as_values(rows.tolist())), object).reshape(rows.shape)


def _run(
    model: nn.Module,
    root: Any,
    parts: list[tuple[str, Any, list[Any]]],
    parameters: list[tuple[str, Any]],
    given: list[Node] | None,
    gradients: bool = True,
) -> ModelRun:
    """`given` has the nodes of X, or is None if they are not known."""
    reading = read(root, gradients=gradients, names={})
    wires, paths = reading.wires, {parameter: path for path, parameter in parameters}

    def weight(parameter: Any) -> TracedWeight:
        numbers, path = numbers_in(parameter), paths.get(parameter) or parameter.label
        size = abs(numbers) if type(numbers) is float else norm(numbers)
        return TracedWeight(path, wires.get(parameter), size, getattr(numbers, "ndim", 0))

    stacked = (Recurrent, nn.MultiheadAttention)
    trained = by_layer(
        (name, isinstance(module, stacked), [weight(p) for p in own if p.requires_grad])
        for name, module, own in parts
    )
    kinds = {type(module).__name__ for module in model.modules()}
    run = ModelRun(reading.trace, type(model).__name__, kinds, trained)
    data = set(given or ())
    for node, wire in wires.items():
        if node.gate is None and node not in data:
            if node.cut:
                run.cuts[wire] = _CUTS[node.cut]
            elif node in paths and not node.requires_grad:
                run.frozen.append(wire)
            elif node.requires_grad and wire.trained:
                run.loose.append(wire)
            elif node.requires_grad and given is not None:  # any Tensor takes a gradient
                run.maybe.append(wire)
    return run
