"""Opening pickles made by gradwire 0.1.0, which name private classes and slots of that version."""

from __future__ import annotations

import sys
from typing import Any

from .pickles import unpickle

_MARKS = {"no_grad": {"no_grad"}, "parameter": {"parameter", "weight"}}


def provide_old_names(**modules: Any) -> None:
    """Let `pickle.load` find what 0.1.0 wrote. Its subclasses of Value are marks on a Value now."""
    sys.modules["gradwire.autograd.pickling"] = sys.modules[__name__]
    modules["gate"]._find = unpickle
    modules["value"]._Unrecorded = "no_grad"


def _blank(kind: Any, *written_first: Any) -> Any:
    node = unpickle("gradwire.autograd", "Value") if kind in _MARKS else unpickle(kind)
    role = "parameter" if any(c.__name__ == "Parameter" for c in type(node).__mro__) else kind
    node.marks = frozenset(_MARKS.get(role, ()))
    return node


def upgraded_group(state: Any) -> dict[str, Any]:
    return state[1] if type(state) is tuple else state


def upgraded_node(node: Any, state: Any) -> dict[str, Any]:
    """A node's state as `Node.__getstate__` gives it today."""
    if type(state) is not tuple:
        return state
    attributes, old = state
    new = {name: old[name] for name in ("gate", "group", "label", "output")}
    new["marks"] = [*node.marks, *(["branched"] if "_branched" in old else [])]
    new["attributes"] = attributes or {}
    if "_array" in old:  # a Tensor
        new |= {name: old[name] for name in ("inputs", "seen", "params", "requires_grad")}
        return new | {
            "data": old["_array"],
            "grad": old["_grad"],
            "frozen": old.get("_frozen", ()),
        }
    inputs, seen = old["_a"], old["_x"]
    if old["_y"] is not None:
        inputs, seen = (inputs, old["_b"]), (seen, old["_y"])
    elif type(inputs) is not tuple:
        inputs, seen = ((inputs,), (seen,)) if old["gate"] else ((), ())
    new |= {"inputs": inputs, "seen": seen, "requires_grad": True}
    return new | {"data": old["_data"], "grad": old["grad"]}
