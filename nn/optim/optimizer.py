"""What all optimizers share: their parameters, their settings and their memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...autograd import Node, Value
from ..parameter import listed, read, zero_grad
from .slots import Slot, packed


class Optimizer:
    """A subclass names its `memory` and writes `update`, the rule for one array of weights.

    `params` is a list of parameters, or of dicts such as `{"params": [...], "lr": 0.1}`.

    >>> class SignDescent(nn.optim.Optimizer):
    ...     def update(self, w, g, state, options):
    ...         return w - options.lr * np.sign(g)
    >>> x = Value(1.0)
    >>> (x * x).backward()
    >>> SignDescent([x], lr=0.25).step()
    >>> x.data
    0.75
    """

    memory: tuple[str, ...] = ()
    """What the rule remembers between steps. Each starts at 0; `step` counts from 1."""

    elementwise = False
    """True where the rule treats each weight by itself, so that small Tensors can share a call.
    A subclass must say so again, since its rule may not."""

    def __init__(self, params: Iterable[Any], **defaults: Any) -> None:
        self.defaults = defaults
        self.param_groups: list[dict[str, Any]] = []
        self.slots: list[Slot] = []
        self._packed_for: Any = None
        given = listed(params)
        for group in given if given and isinstance(given[0], dict) else [{"params": given}]:
            self.add_param_group(group)

    def add_param_group(self, group: dict[str, Any]) -> None:
        """Train more parameters, with settings of their own."""
        if unknown := set(group) - {"params", "name", *self.defaults}:
            raise ValueError(f"{type(self).__name__} has no setting {min(unknown)!r}")
        parameters = list(dict.fromkeys(map(_leaf, listed(group["params"]))))
        if not parameters:
            raise ValueError("the optimizer got no parameters; pass it model.parameters()")
        if not set(self.parameters()).isdisjoint(parameters):
            raise ValueError("a parameter is in two of the optimizer's groups; keep it in one")
        group = {**self.defaults, **group, "params": parameters}
        for name in self.defaults:
            _check(name, group[name])
        self.param_groups.append(group)
        self.slots += [Slot(p, group) for p in parameters if not isinstance(p, Value)]
        if values := [p for p in parameters if isinstance(p, Value)]:
            self.slots.append(Slot(values, group))
        self._tensors = [p for p in self.parameters() if not isinstance(p, Value)]

    def parameters(self) -> list[Any]:
        return [parameter for group in self.param_groups for parameter in group["params"]]

    @property
    def lr(self) -> float:
        """The first group's learning rate. Setting it sets every group's."""
        return self.param_groups[0]["lr"]

    @lr.setter
    def lr(self, lr: float) -> None:
        _check("lr", lr)
        for group in self.param_groups:
            group["lr"] = lr

    def update(self, w: Any, g: Any, state: Any, options: Any) -> Any:
        """The new weights. Rebind what is in `state`; change no array in place."""
        raise NotImplementedError

    def advance(self, slot: Slot, w: Any, g: Any) -> Any:
        """Apply the rule once to a slot's weights `w` and gradient `g`."""
        state = SimpleNamespace(**slot.state or dict.fromkeys(("step", *self.memory), 0))
        state.step += 1
        w = self.update(w, g, state, SimpleNamespace(**slot.group))
        slot.state = vars(state)
        return w

    @np.errstate(all="ignore")
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Move each parameter by its `.grad`. A `closure` that computes the loss runs first."""
        loss = closure() if closure else None
        kinds = [tensor.requires_grad and tensor.dtype.char for tensor in self._tensors]
        if kinds != self._packed_for and vars(type(self)).get("elementwise"):
            self.slots, self._packed_for = packed(self._unpacked()), kinds
        for slot in self.slots:
            if not slot.frozen:
                slot.write(self.advance(slot, *slot.read()))
        return loss

    def _unpacked(self) -> list[Slot]:
        """For each group in turn, a slot for each Tensor and then one for the Values."""
        slots = [part for slot in self.slots for part in slot.unpacked()]
        groups = {id(group): i for i, group in enumerate(self.param_groups)}
        tensors = {id(tensor): i for i, tensor in enumerate(self._tensors)}
        return sorted(
            slots, key=lambda s: (groups[id(s.group)], tensors.get(id(s.place), math.inf))
        )

    def checkpoint(self) -> Any:
        """The memory as it is now, for `rewind`. Steps make new arrays, so this needs no copies."""
        return [(slot, slot.state) for slot in self.slots], self._packed_for

    def rewind(self, checkpoint: Any) -> None:
        """Go back to a `checkpoint`. A group that was added since then stays."""
        states, self._packed_for = checkpoint
        groups = {id(slot.group) for slot, _ in states}
        added = [slot for slot in self.slots if id(slot.group) not in groups]
        self.slots = [slot for slot, _ in states] + added
        for slot, state in states:
            slot.state = state

    def zero_grad(self) -> None:
        for group in self.param_groups:
            zero_grad(group["params"])

    def state_dict(self) -> dict[str, Any]:
        """A copy of the memory, as NumPy arrays, and of the settings."""
        slots = self._unpacked()
        state = {
            index: {name: np.array(array) for name, array in slot.state.items()}
            for index, slot in enumerate(slots)
            if slot.state
        }
        groups = [
            {**group, "params": [i for i, slot in enumerate(slots) if slot.group is group]}
            for group in self.param_groups
        ]
        return {"state": state, "param_groups": groups}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """Carry on from a `state_dict`. If it does not fit, nothing changes."""
        groups, mine = saved["param_groups"], self.state_dict()["param_groups"]
        misfit = f"the saved state does not fit this {type(self).__name__}"
        slots = self._unpacked()
        extra = set(saved["state"]) - set(range(len(slots)))
        if extra or [g["params"] for g in groups] != [g["params"] for g in mine]:
            raise ValueError(f"{misfit}: it is for other parameters")
        for group in groups:
            for name in self.defaults:
                if name not in group:
                    raise ValueError(f"{misfit}: it has no setting {name!r}")
                _check(name, group[name])
        states = []
        for index, slot in enumerate(slots):
            state = {k: np.array(v) for k, v in saved["state"].get(index, {}).items()}
            if state and not set(state) >= {"step", *self.memory}:
                raise ValueError(f"{misfit}: it remembers {', '.join(sorted(state))}")
            if any(array.shape not in ((), np.shape(read(slot.place))) for array in state.values()):
                raise ValueError(f"{misfit}: parameter {index} has another shape")
            states.append({k: v if v.ndim else v.item() for k, v in state.items()})
        self.rewind((list(zip(slots, states)), None))
        for own, group in zip(self.param_groups, groups):
            own.update(
                {k: tuple(v) if type(v) is list else v for k, v in group.items() if k != "params"}
            )

    def __repr__(self) -> str:
        settings = (f"{name}={self.param_groups[0][name]!r}" for name in self.defaults)
        return f"{type(self).__name__}({', '.join(settings)})"


def _leaf(parameter: Any) -> Node:
    if not isinstance(parameter, Node):
        raise TypeError(
            f"an optimizer trains Values and Tensors, got {type(parameter).__name__}; "
            "pass it model.parameters()"
        )
    if parameter.gate is not None:
        raise ValueError(
            f"an optimizer trains leaves, but this one came out of a {parameter.gate.name} gate; "
            "scale the numbers first, as in Tensor(0.1 * array)"
        )
    return parameter


def _check(name: str, setting: Any) -> None:
    """Numeric settings are never negative, and the rates of running averages are below 1."""
    if name in ("betas", "step_sizes") and np.shape(setting) != (2,):
        raise ValueError(f"{name} is a pair of numbers, got {setting!r}")
    limit = {"betas": 1, "alpha": 1}.get(name, math.inf)
    for number in setting if isinstance(setting, (tuple, list)) else [setting]:
        numeric = isinstance(number, (int, float, np.number))
        if (numeric and not 0 <= number < limit) or (name == "lr" and not numeric):
            raise ValueError(f"{name} must be a number from 0 to below {limit}, got {setting!r}")
