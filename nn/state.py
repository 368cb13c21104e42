"""A model's state: its weights and buffers as arrays, under PyTorch's dotted keys."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..autograd import Node, Value
from .parameter import read, write
from .tree import ModuleTree, join


def places(model: ModuleTree) -> dict[str, Any]:
    """Where each array lives, for `read` and `write`. A flat list of Values is one array."""
    found: dict[str, Any] = {}
    for path, module in model._tree():
        for key, parameter in module._own_parameters():
            attribute, _, index = key.partition(".")
            if index.isdigit() and isinstance(parameter, Value) and _is_row(module, attribute):
                found.setdefault(join(path, attribute), []).append(parameter)
            else:
                found[join(path, key)] = parameter
        found |= {join(path, key): constant for key, constant in module._own_constants()}
        found |= {join(path, name): (module, name) for name in module._buffers}
    if not model._finds_parameters:  # its own `parameters()` may list more than we can find
        named = {parameter for _, parameter in model.named_parameters()}
        found |= {f"parameters.{i}": p for i, p in enumerate(model.parameters()) if p not in named}
    return found


def _is_row(module: ModuleTree, attribute: str) -> bool:
    held = getattr(module, attribute)
    return isinstance(held, (list, tuple, np.ndarray)) and isinstance(next(iter(held)), Value)


def restore(model: ModuleTree, state: Mapping[str, Any], strict: bool) -> None:
    """Check every array of `state`, and only then write any."""
    if not hasattr(state, "keys"):
        raise TypeError(
            f"load_state_dict takes a dict of arrays, got {type(state).__name__}: pass "
            "other.state_dict(), or read a file with nn.load(model, path)"
        )
    own, arrays, faults = places(model), {}, []
    given = {_identity(place) for key, place in own.items() if key in state}
    # A tied weight needs only one of its keys, and PyTorch does not save constants.
    absent = [key for key, place in own.items() if _identity(place) not in given]
    constants = {id(x) for module in model.modules() for _, x in module._own_constants()}
    if strict and (missing := [key for key in absent if id(own[key]) not in constants]):
        faults.append(f"missing {_some(missing)}")
    if strict and (extra := [key for key in state if key not in own]):
        faults.append(f"the model has no {_some(extra)}")
    for key in (key for key in own if key in state):
        old, new = np.asarray(read(own[key])), state[key]
        new = np.asarray(new.data if isinstance(new, Node) else new)
        if new.dtype.kind not in "biuf":
            faults.append(f"{key} holds {new.dtype}, not real numbers")
        elif new.shape != old.shape:
            faults.append(f"{key} has shape {new.shape}, but the model's is {old.shape}")
        else:
            first, array = arrays.setdefault(_identity(own[key]), (key, new.astype(old.dtype)))
            if not np.array_equal(array, new.astype(old.dtype), equal_nan=True):
                faults.append(f"{first} and {key} differ, but the model ties them")
    if faults:
        raise ValueError(
            f"the weights do not fit this {type(model).__name__}: {_some(faults, '; ')}. "
            "Build the model as it was built when they were saved"
        )
    for key, array in arrays.values():
        write(own[key], array)


def _identity(place: Any) -> Any:
    """What is the same for two keys that lead to one array."""
    if type(place) is tuple:
        return id(place[0]), place[1]
    return tuple(map(id, place)) if type(place) is list else id(place)


def _some(items: list[str], separator: str = ", ") -> str:
    more = f" and {len(items) - 4} more" if len(items) > 4 else ""
    return separator.join(map(str, items[:4])) + more
