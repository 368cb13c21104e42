"""Module: a function that owns parameters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..autograd.scope import OFF, Group, current
from .parameter import adopt


class Module:
    """Subclass it, keep parameters and other modules in attributes, and write `forward`."""

    training = True
    _name = ""

    def forward(self, *inputs: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a method forward(self, x)")

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        """`forward`, inside a group that pictures draw as this module's box."""
        if current.get() is OFF:
            return self.forward(*inputs, **options)
        kind = type(self).__name__
        token = current.set(Group(self._name or kind, kind))
        try:
            return self.forward(*inputs, **options)
        finally:
            current.reset(token)

    def named_parameters(self) -> list[tuple[str, Any]]:
        return [(path, held) for path, held in _walk("", self, set()) if adopt(held)]

    def parameters(self) -> list[Any]:
        return [parameter for _, parameter in self.named_parameters()]

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = 0.0


def _walk(path: str, held: Any, seen: set[int]) -> Iterator[tuple[str, Any]]:
    if id(held) in seen:
        return
    seen.add(id(held))
    yield path, held
    if isinstance(held, (Module, list, tuple)):
        for key, part in vars(held).items() if isinstance(held, Module) else enumerate(held):
            yield from _walk(f"{path}.{key}" if path else str(key), part, seen)
