"""`trace`: finding the reader for whatever the user has computed."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...autograd import Node
from ..traces.trace import Trace
from .homemade.mirror import read_homemade
from .nodes import read_nodes
from .reading import Reading
from .recording.annotate import annotate
from .variables import attribute_names, attributes, is_node, variable_names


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
    several = isinstance(root, (list, tuple, np.ndarray))
    remedy = "pick one, or add them up" if several else "make the inputs with Value(...)"
    if attributes(root) and hasattr(root, "__add__") and not several:
        kind = type(root).__name__
        raise TypeError(f"this {kind} has no gradient to read: give each node a .data and a .grad")
    raise TypeError(f"expected one Value or Tensor, got {type(root).__name__}: {remedy}")


def _as_asked(trace: Trace, gradients: bool | str, upstream: Any, names: Any) -> Trace:
    if upstream is not None or names is not None or (gradients == "stored" and not trace.stored):
        raise ValueError(
            "a Trace has its names and gradients already; pass this option to viz.trace instead"
        )
    return trace if gradients else trace.changed(gradient=None, shares=())
