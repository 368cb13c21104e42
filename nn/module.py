"""Module: a function that owns parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, Self

import numpy as np

from ..autograd import Node, Value
from ..autograd.plumbing import pickles
from ..autograd.scope import Group, current, tracing
from .overview import summary
from .parameter import adopt, read, zero_grad
from .state import places, restore
from .tree import ModuleTree

_switching: ContextVar[tuple[int, ...]] = ContextVar("modules in train()", default=())
_built: ContextVar[list[Module] | None] = ContextVar("new modules", default=None)


def _call_in_a_group(method: Any = None) -> Callable[..., Any]:
    """A `__call__` that runs `method`, or else `forward`, in the module's group."""

    def __call__(self: Module, *inputs: Any, **options: Any) -> Any:
        if not self._used and not tracing():
            self._start_using()
        elif self._watched and self._edited():
            self._follow_edits()
        call = self.forward if method is None else method.__get__(self)
        kind = type(self).__name__
        token = current.set(Group(self._name or kind, kind))
        try:
            return call(*inputs, **options)
        finally:
            current.reset(token)

    return __call__


@contextmanager
def new_modules() -> Iterator[list[Module]]:
    """A list of the modules that are built inside the block."""
    built: list[Module] = []
    token = _built.set(built)
    try:
        yield built
    finally:
        _built.reset(token)


class Module(ModuleTree):
    """Subclass it, keep parameters and other modules in attributes, and write `forward`.

    Every leaf Value or Tensor in an attribute is a parameter, also inside lists and dicts.
    A call is a group, which pictures draw as a box named after the module's attribute.

    >>> class Line(nn.Module):
    ...     def __init__(self):
    ...         self.slope, self.offset = Value(2.0), Value(1.0)
    ...     def forward(self, x):
    ...         return self.slope * x + self.offset
    >>> line = Line()
    >>> line(3.0).data, [p.label for p in line.parameters()]
    (7.0, ['slope', 'offset'])
    """

    training = True
    _columns: tuple[Any, ...] = ()  # those of the frame that `fit` was last given
    _shown: tuple[str, ...] = ()  # the attributes that `repr` lists

    def forward(self, *inputs: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a method forward(self, x)")

    __call__ = _call_in_a_group()

    def __init_subclass__(cls) -> None:
        """A module in micrograd's style defines `__call__` in place of `forward`. Python calls it
        directly, so only here, as its class is defined, can it be given its group."""
        if "__call__" in vars(cls) and cls.forward is Module.forward:
            cls.__call__ = wraps(cls.__call__)(_call_in_a_group(cls.__call__))

    def __setattr__(self, key: str, held: Any) -> None:
        if not vars(self) and (built := _built.get()) is not None:
            built.append(self)
        super().__setattr__(key, held)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle names the class as `gradwire.nn` exports it, whatever file it is in."""
        return *pickles.blank(self), self.__getstate__()

    def apply(self, fn: Callable[[Module], Any]) -> Self:
        """Call `fn` on each module inside and then on this one, as to set starting weights."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def register_buffer(self, name: str, array: Any) -> None:
        """Keep an array that is saved with the model but not trained."""
        setattr(self, name, np.array(array.data if isinstance(array, Node) else array))
        self._buffers = tuple(dict.fromkeys((*self._buffers, name)))

    def zero_grad(self) -> None:
        parameters = self.parameters()
        zero_grad(parameters if self._finds_parameters else filter(adopt, parameters))

    def train(self, mode: bool = True) -> Self:
        """Switch dropout and batch normalisation to training, or with False to testing."""
        self.training = mode
        above = (*_switching.get(), id(self))  # a child may hold its own parent
        token = _switching.set(above)
        try:
            for child in self.children():
                if id(child) not in above:
                    child.train(mode)
        finally:
            _switching.reset(token)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """With False, freeze the weights: they get no gradient and optimizers leave them."""
        if any(isinstance(parameter, Value) for parameter in self.parameters()):
            raise TypeError("a Value cannot be frozen; leave it out of the optimizer's list")
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad
        return self

    def state_dict(self) -> dict[str, np.ndarray]:
        """A copy of all weights, buffers and constant Tensors as arrays, under PyTorch's keys."""
        return {key: np.array(read(place)) for key, place in places(self).items()}

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> None:
        """Take the arrays of a `state_dict`. If any does not fit, nothing changes.

        With `strict=False`, keys that only one side has are passed over.
        """
        restore(self, state, strict)

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in self._shown)

    def __repr__(self) -> str:
        lines = [
            f"({key}): {child!r}".replace("\n", "\n  ")
            for key, child in self.named_children()
            if self not in child.modules()
        ]
        if not lines:
            return f"{type(self).__name__}({self.extra_repr()})"
        body = "\n  ".join(filter(None, [self.extra_repr(), *lines]))
        return f"{type(self).__name__}(\n  {body}\n)"

    def summary(self) -> str:
        """A table of the layers and their parameters.

        >>> nn.MLP(2, [3, 1]).summary()
        Layer    Kind   Shapes  Parameters
        layer 1  Layer                   9
        layer 2  Layer                   4
        Total                           13
        """
        return summary(self)


def check_model(function: str, model: Any) -> None:
    """Refuse what is not one of our modules. PyTorch's have the same names, so say whose it is."""
    if isinstance(model, Module):
        return
    kind, package = type(model), type(model).__module__.partition(".")[0]
    if any(base.__module__.startswith("torch.") for base in kind.__mro__):
        raise TypeError(
            f"nn.{function} takes a gradwire nn.Module, but this {kind.__name__} is PyTorch's: "
            "build it from gradwire.nn, which has the common layers, or keep to PyTorch's tools"
        )
    whose = "" if package in ("builtins", "__main__") else f" from {package}"
    raise TypeError(f"nn.{function} takes an nn.Module first, got a {kind.__name__}{whose}")
