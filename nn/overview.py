"""A model as a list of layers, for tables and for gradient norms."""

from __future__ import annotations

from typing import Any

from ..autograd import Tensor
from .tree import ModuleTree


def summary(model: ModuleTree) -> str:
    rows = [("Layer", "Kind", "Shapes", "Parameters")]
    for name, module, parameters in layers(model):
        shapes = ["×".join(map(str, p.shape)) for p in parameters if isinstance(p, Tensor)]
        rows.append((name, type(module).__name__, ", ".join(shapes), _count(parameters)))
    rows.append(("Total", "", "", _count(model.parameters())))
    a, b, c, d = (max(map(len, column)) for column in zip(*rows))
    return _SummaryText("\n".join(f"{w:{a}}  {x:{b}}  {y:{c}}  {z:>{d}}" for w, x, y, z in rows))


def layers(model: ModuleTree) -> list[tuple[str, ModuleTree, list[Any]]]:
    """The name, module and parameters of each layer, in order. Activations have no parameters.

    >>> [name for name, _, _ in layers(nn.Sequential(nn.Linear(2, 3), nn.ReLU()))]
    ['Linear 0', 'ReLU 1']
    """
    found, names, inside = {}, {"": ""}, set()
    for path, module in model.named_modules():
        if module in inside:
            continue
        for key, child in module.named_children():
            own = child._name if " " in child._name else key
            names[f"{path}.{key}".lstrip(".")] = f"{names[path]}.{own}".lstrip(".")
        name = names[path] or type(module).__name__
        name = path if name in found else name
        if module._one_layer or not module.children():
            inside.update(module.modules())
            found[name] = name, module, module.parameters()
        elif parameters := [parameter for _, parameter in module._own_parameters()]:
            found[name] = name, module, parameters
    return list(found.values())


class _SummaryText(str):
    """Text that a notebook shows as it would be printed."""

    __repr__ = str.__str__


def _count(parameters: list[Any]) -> str:
    return f"{sum(getattr(parameter, 'size', 1) for parameter in parameters):,}"
