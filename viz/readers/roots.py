"""`trace`: finding the reader for whatever the user has computed."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from ...autograd import Node
from ..traces.trace import Trace
from .homemade.mirror import read_homemade
from .nodes import read_nodes
from .reading import Reading
from .recording.annotate import annotate
from .variables import attribute_names, attributes, is_node, size_names, variable_names


def trace(
    root: Any,
    *,
    gradients: bool | str = True,
    upstream: Any = None,
    names: Mapping[Any, str] | None = None,
) -> Trace:
    """Every wire behind `root` as plain data, which any picture or lesson takes in its place.

    The options are those of `viz.draw`.

    >>> x, y, z = Value(-2), Value(5), Value(-4)
    >>> q = x + y
    >>> wire = viz.trace(q * z)["q"]
    >>> wire.value, wire.gradient
    (3.0, -4.0)
    """
    return read(root, gradients=gradients, upstream=upstream, names=names).trace


def read(
    root: Any,
    *,
    gradients: bool | str = True,
    upstream: Any = None,
    names: Mapping[Any, str] | None = None,
) -> Reading:
    if gradients not in (True, False, "stored"):
        raise ValueError(f'gradients is True, False or "stored"; got {gradients!r}')
    gradients = gradients if gradients == "stored" else bool(gradients)
    if isinstance(root, Trace):
        return Reading(_as_asked(root, gradients, upstream, names))
    reading = _read_graph(root, gradients, upstream, names)
    sizes = size_names() if names is None else {x: names[x] for x in names if type(x) is int}
    reading.trace.size_names = sizes
    return reading


def _read_graph(
    root: Any, gradients: bool | str, upstream: Any, names: Mapping[Any, str] | None
) -> Reading:
    by_id = variable_names() if names is None else {id(x): name for x, name in names.items()}
    given = names is not None
    if isinstance(root, Node):
        return annotate(read_nodes(root, by_id, gradients, upstream), by_id, given)
    if (torch := sys.modules.get("torch")) is not None and isinstance(root, torch.Tensor):
        from .pytorch.torch_reader import read_torch  # PyTorch is optional, and slow to import

        return read_torch(root, by_id, given, gradients, upstream)
    if is_node(root):
        held = attribute_names()
        by_id = held | by_id
        return annotate(read_homemade(root, by_id, held, gradients, upstream), by_id, given)
    raise _not_a_node(root)


def _not_a_node(root: Any) -> TypeError:
    kind = type(root).__name__
    if isinstance(root, (list, tuple)) or (isinstance(root, np.ndarray) and root.dtype == object):
        remedy = "pick one, or add them up"
    elif isinstance(root, (Real, np.ndarray)):
        remedy = "make the inputs with Value(...), and pass the result itself, not its .data"
    elif callable(root):
        remedy = "call it, and pass what it computed, such as model(x) or a loss"
    elif attributes(root) and hasattr(root, "__add__"):
        return TypeError(f"this {kind} has no gradient to read: give each node a .data and a .grad")
    else:
        remedy = "make the inputs with Value(...)"
    return TypeError(f"expected one Value or Tensor, got {kind}: {remedy}")


def _as_asked(trace: Trace, gradients: bool | str, upstream: Any, names: Any) -> Trace:
    if upstream is not None or names is not None or (gradients == "stored" and not trace.stored):
        raise ValueError(
            "a Trace has its names and gradients already; pass this option to viz.trace instead"
        )
    return trace if gradients else trace.changed(gradient=None, shares=())
