"""Running a PyTorch model for the plots and for `diagnose`, and leaving it as it was."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from ... import autograd as ag
from ... import nn
from ...nn.data import as_rows
from ...nn.tree import join
from .recording.record import record
from .roots import read
from .runs import ModelRun, TracedWeight, attributes_kept, by_layer, not_a_loss


def run_loss(model: Any, X: Any, y: Any, loss: Any) -> ModelRun:
    import torch

    if y is None:
        if not (isinstance(X, torch.Tensor) and X.numel() == 1):
            raise not_a_loss()
        return _run(model, X, gradients=True)
    if str(getattr(loss, "__module__", "")).startswith(nn.__name__):  # as the default is
        loss = getattr(torch.nn.functional, loss.__name__, loss)
    X, y = _inputs(model, X), _tensor(model, y, "y")
    with _untouched(model), torch.enable_grad():
        with _stepwise(model), record(largest=math.inf, functions=False):
            outputs = model(X)
            if loss is torch.nn.functional.mse_loss:
                _refuse_other_shapes(outputs, y)
            value = loss(outputs, y)
        if not (isinstance(value, torch.Tensor) and value.numel() == 1):
            raise TypeError(
                "the loss function must give a tensor of one number: take the mean, and leave "
                f"out .item(); got {getattr(value, 'shape', type(value).__name__)}"
            )
        return _run(model, value, gradients=True)


def _refuse_other_shapes(outputs: Any, y: Any) -> None:
    """A classifier's scores meet its labels in mse_loss when the loss was left out."""
    shapes = [tuple(x.shape) for x in (*_tensors(outputs)[:1], y)]
    try:
        np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(
            f"mse_loss, the default, cannot compare outputs of shape {shapes[0]} with targets of "
            f"shape {shapes[1]}; pass your own loss, such as F.cross_entropy"
        ) from None


def run_forward(model: Any, X: Any) -> ModelRun:
    X = _inputs(model, X)
    with _untouched(model):
        with record(largest=math.inf, functions=False):
            total = sum(output.sum() for output in _tensors(model(X)))
        return _run(model, total, gradients=False)


def predictions(model: Any, rows: np.ndarray) -> np.ndarray:
    import torch

    with _untouched(model), torch.no_grad():
        model.eval()
        return _tensors(model(_tensor(model, rows, "X")))[0].cpu().double().numpy()


def takes_tensors(f: Any) -> bool:
    """Whether this is a PyTorch module, or one of PyTorch's own functions."""
    torch = sys.modules.get("torch")
    package = str(getattr(f, "__module__", "")).partition(".")[0]
    return torch is not None and (isinstance(f, torch.nn.Module) or package == "torch")


def derivatives(f: Any, xs: Any, order: int) -> np.ndarray:
    """A row for `f` at each of `xs`, and one for each derivative up to `order`."""
    import torch

    model = f if isinstance(f, torch.nn.Module) else torch.nn.Identity()
    column = _tensor(model, np.array(xs, float)[:, None], "x").requires_grad_()
    with _untouched(model), torch.enable_grad():
        model.eval()
        rows = [_tensors(f(column.clone()))[0]]  # a layer may work in place
        if rows[0].numel() != len(xs):
            got = rows[0].numel() // len(xs)
            raise TypeError(f"the function must return one number, and this one returns {got}")
        for _ in range(order):  # each output depends on its own row alone, so one pass serves all
            total = rows[-1].sum() + 0 * column.sum()  # a constant has the slope 0
            rows += torch.autograd.grad(total, column, create_graph=True)
    return np.array([row.detach().cpu().double().numpy().ravel() for row in rows])


@contextmanager
def _untouched(model: Any) -> Iterator[None]:
    """Afterwards, put back the model's buffers and attributes, and every random generator."""
    import torch

    if any(map(torch.nn.parameter.is_lazy, model.parameters())):
        raise ValueError("this model has lazy layers with no weights yet; call it once first")
    modules = list(model.modules())
    held = [thing for module in modules for thing in vars(module).values()]
    plain = (x for x in held if isinstance(x, torch.Tensor))
    tensors = {id(x): x for x in (*model.parameters(), *model.buffers(), *plain)}.values()
    before = [(tensor, tensor.data) for tensor in tensors]
    generators = [(x, x.get_state()) for x in held if isinstance(x, torch.Generator)]
    devices = {p.device for p in model.parameters() if p.device.type != "cpu"}
    kind = next((device.type for device in devices), "cuda")
    with attributes_kept(modules), torch.random.fork_rng(list(devices), device_type=kind):
        try:
            for tensor, data in before:  # the pass works on copies
                tensor.data = data.clone()
            yield
        finally:
            for tensor, data in before:
                tensor.data = data
            for generator, state in generators:
                generator.set_state(state)


@contextmanager
def _stepwise(model: Any) -> Iterator[None]:
    """Run each one-way recurrent layer a step at a time: as one gate, it hides its states."""
    import torch

    def unrolled(layer: Any, name: str, x: Any, hx: Any = None) -> Any:
        forward = type(layer).forward
        if not isinstance(x, torch.Tensor):  # a packed sequence
            return forward(layer, x, hx)
        time = 1 if layer.batch_first and x.ndim == 3 else 0
        outputs = []
        with ag.group(name, type(layer).__name__):
            for t in range(x.shape[time]):
                one = x.narrow(time, t, 1)
                with ag.group(f"step {t + 1}", "step"):
                    _, hx = forward(layer, one, hx)
                outputs.append((hx[0] if isinstance(hx, tuple) else hx)[-1])
        return torch.stack(outputs, time), hx

    layers = {
        layer: _layer_name(path.rpartition(".")[2], layer)
        for path, layer in model.named_modules()
        if type(layer) in (torch.nn.RNN, torch.nn.GRU, torch.nn.LSTM) and not layer.bidirectional
    }
    with attributes_kept(layers):
        for layer, name in layers.items():
            layer.forward = partial(unrolled, layer, name)
        yield


def _layer_name(key: str, module: Any) -> str:
    """As ours are named: by the attribute, or as "Linear 0" by the place in a Sequential."""
    return f"{type(module).__name__} {key}".strip() if key.isdigit() or not key else key


def _tensor(model: Any, data: Any, name: str) -> Any:
    """The user's tensor as it is. Other data takes the precision and the device of the model."""
    import torch

    if isinstance(data, torch.Tensor):
        return data.detach().clone()
    tensor = torch.tensor(as_rows(data, name))
    like = next((p for p in model.parameters() if p.is_floating_point()), torch.zeros(()))
    return tensor.to(like.device, like.dtype if tensor.is_floating_point() else None)


def _inputs(model: Any, X: Any) -> Any:
    """Whole numbers are indices if the model has a table to look them up in, and else numbers."""
    import torch

    X = _tensor(model, X, "X")
    looks_up = any(isinstance(module, torch.nn.Embedding) for module in model.modules())
    first = next(model.children(), model)
    numeric = not (X.is_floating_point() or looks_up) and isinstance(first, torch.nn.Linear)
    return X.to(first.weight.dtype) if numeric else X


def _tensors(output: Any) -> list[Any]:
    """The tensors in a model's output, which may be a tuple or a dict of them."""
    import torch

    if isinstance(output, (tuple, list, Mapping)):
        parts = output.values() if isinstance(output, Mapping) else output
        return [tensor for part in parts for tensor in _tensors(part)]
    return [output] if isinstance(output, torch.Tensor) else []


def _run(model: Any, root: Any, gradients: bool) -> ModelRun:
    import torch

    reading = read(root, gradients=gradients, names={})
    wires = reading.by_id
    if gradients and reading.trace.root.requires_grad and reading.trace.root.gradient is None:
        raise ValueError(" ".join(reading.trace.notes))  # such as a graph that has been freed
    paths = {id(parameter): path for path, parameter in model.named_parameters()}
    stacked = torch.nn.RNNBase, torch.nn.RNNCellBase, torch.nn.MultiheadAttention

    def weight(p: Any) -> TracedWeight:
        return TracedWeight(paths[id(p)], wires.get(id(p)), float(p.detach().norm()), p.ndim)

    def parts(module: Any, name: str) -> Iterator[tuple[str, bool, list[TracedWeight]]]:
        whole = isinstance(module, stacked)
        own = [weight(p) for p in module.parameters(recurse=whole) if p.requires_grad]
        yield name or type(module).__name__, whole, own
        for key, child in () if whole else module.named_children():
            in_list = isinstance(module, torch.nn.ModuleList)
            yield from parts(child, join(name, key if in_list else _layer_name(key, child)))

    kinds = {type(module).__name__ for module in model.modules()}
    run = ModelRun(reading.trace, type(model).__name__, kinds, by_layer(parts(model, "")))
    run.cuts = {wire: wire.cut for wire in run.trace.order if wire.cut}
    run.loose = [wire for wire in run.trace.order if wire.gate is None and wire.requires_grad]
    run.frozen = [
        wires[id(p)] for p in model.parameters() if not p.requires_grad and id(p) in wires
    ]
    attributes = (thing for module in model.modules() for thing in vars(module).values())
    run.maybe = [wires[id(x)] for x in attributes if isinstance(x, torch.Tensor) and id(x) in wires]
    return run
