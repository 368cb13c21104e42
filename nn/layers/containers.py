"""Modules that hold other modules."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ..module import Module
from ..operands import elements, shape_of


class ModuleList(Module):
    """A list of modules, under the keys "0", "1", ...

    >>> len(nn.ModuleList(nn.Linear(2, 2) for _ in range(3)))
    3
    """

    def __init__(self, modules: Iterable[Module] = ()) -> None:
        self.extend(modules)

    def append(self, module: Module) -> None:
        taken = [int(key) for key in vars(self) if key.isdecimal()]  # a slice keeps its old keys
        self._add(str(max(len(self), max(taken, default=-1) + 1)), module)

    def extend(self, modules: Iterable[Module]) -> None:
        for module in modules:
            self.append(module)

    def _add(self, key: str, module: Any) -> None:
        if not isinstance(module, Module):
            raise TypeError(
                f"{type(self).__name__} holds modules, got {module!r}: write nn.ReLU(), with the "
                "brackets, and pass the modules of a list as *modules"
            )
        setattr(self, key, module)

    def __iter__(self) -> Iterator[Module]:
        return iter([held for held in vars(self).values() if isinstance(held, Module)])

    def __len__(self) -> int:
        return len([*iter(self)])

    def __getitem__(self, index: Any) -> Any:
        return [*self][index]

    def __setitem__(self, index: int, module: Module) -> None:
        self._add(self.named_children()[index][0], module)


class Sequential(ModuleList):
    """Modules one after another. Give a dict to name them.

    >>> nn.Sequential(nn.Linear(2, 3), nn.ReLU())
    Sequential(
      (0): Linear(in_features=2, out_features=3, bias=True)
      (1): ReLU()
    )
    """

    def __init__(self, *modules: Any) -> None:
        named = len(modules) == 1 and isinstance(modules[0], Mapping)
        for key, module in modules[0].items() if named else enumerate(modules):
            self._add(str(key), module)

    def forward(self, x: Any) -> Any:
        for module in self:
            x = module(x)
        return x

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Sequential(dict(self.named_children()[index]))
        return super().__getitem__(index)


class Residual(Sequential):
    """x + f(x), where f is the given modules in turn. The gradient has a way round them.

    >>> nn.Residual(nn.Linear(3, 3), nn.ReLU())(np.zeros((5, 3))).shape
    (5, 3)
    """

    def forward(self, x: Any) -> Any:
        skip, change = elements(x), elements(super().forward(x))
        if shape_of(skip) != shape_of(change):
            raise ValueError(
                f"a residual block adds its input to its output, but their shapes are "
                f"{shape_of(skip)} and {shape_of(change)}; make its last layer give the first"
            )
        total = skip + change
        return total.tolist() if type(x) is list and isinstance(total, np.ndarray) else total
