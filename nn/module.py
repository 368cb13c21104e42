"""Module: a function that owns parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..autograd import Node, Value
from ..autograd.scope import OFF, Group, current
from .parameter import Parameter, adopt, read, zero_grad
from .state import join, places, restore
from .summary import summary


def _grouped(method: Any = None) -> Callable[..., Any]:
    """A `__call__` that runs `method`, or else `forward`, in the module's group."""

    def grouped(self: Module, *inputs: Any, **options: Any) -> Any:
        call = self.forward if method is None else method.__get__(self)
        if current.get() is OFF:
            return call(*inputs, **options)
        kind = type(self).__name__
        token = current.set(Group(self._name or kind, kind))
        try:
            return call(*inputs, **options)
        finally:
            current.reset(token)

    return grouped


def _checked(init: Callable[..., None]) -> Callable[..., None]:
    """An `__init__` that refuses to keep a computed node, which training would never update."""

    @wraps(init)
    def checked(self: Module, *args: Any, **options: Any) -> None:
        init(self, *args, **options)
        if type(self).__init__ is not checked or not self._finds_parameters:
            return  # a subclass is not finished yet, or says itself what it trains
        for path, part in self._parts():
            if isinstance(part, Node) and part.gate is not None:
                raise TypeError(
                    f"{type(self).__name__}'s `{path}` came out of a {part.gate.name} gate, so "
                    "training would never change it. For a weight, compute the numbers first, as "
                    "in Tensor(0.01 * array), or wrap it in nn.Parameter. Compute what depends on "
                    "weights in forward, and keep a constant as an array or a float"
                )

    return checked


class Module:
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
    _name = ""
    _buffers: tuple[str, ...] = ()
    _columns: tuple[Any, ...] = ()  # those of the frame that `fit` was last given
    _shown: tuple[str, ...] = ()  # the attributes that `repr` lists
    _one_layer = False  # True where the modules inside are parts of one layer, as neurons are
    _short_labels = False  # True where the parameters' labels stay without their paths

    def forward(self, *inputs: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a method forward(self, x)")

    __call__ = _grouped()

    def __init_subclass__(cls) -> None:
        if "__init__" in vars(cls) and not cls.__module__.startswith("gradwire."):
            cls.__init__ = _checked(cls.__init__)
        # micrograd's modules define `__call__` where PyTorch's define `forward`.
        if "__call__" in vars(cls) and cls.forward is Module.forward:
            cls.__call__ = wraps(cls.__call__)(_grouped(cls.__call__))

    def __setattr__(self, key: str, held: Any) -> None:
        """Name what is stored after the attribute, unless it already has a name."""
        if key in vars(self) and self._would_lose(vars(self)[key], held):
            raise TypeError(
                f"`{key} = ...` would take a parameter out of training. To change its numbers, "
                "set its .data; to replace it, assign nn.Parameter(...) or a new Value. If it is "
                "not a weight, make its first value a float, an array or requires_grad=False"
            )
        super().__setattr__(key, held)
        for path, part in _unpack(key, held):
            if isinstance(part, Module):
                if not part._name:
                    part._name = f"{type(part).__name__} {path}" if path.isdigit() else path
                for inner, parameter in () if part._short_labels else part.named_parameters():
                    if parameter.label in ("", inner):
                        parameter.label = f"{path}.{inner}"
            elif adopt(part):
                part.label = part.label or path

    def _would_lose(self, old: Any, new: Any) -> bool:
        """Whether parameters give way to what cannot be trained, as in `w = w - step`."""
        if isinstance(old, Parameter):
            return not (new is None or adopt(new))
        before = [adopt(part) for _, part in _unpack("", old)]
        if not (before and all(before) and self._finds_parameters):
            return False
        after = [part for _, part in _unpack("", new)]
        return bool(after) and all(isinstance(part, Node) and not adopt(part) for part in after)

    @property
    def _finds_parameters(self) -> bool:
        """False if a subclass lists its parameters itself, as micrograd's do."""
        return type(self).parameters is Module.parameters

    if TYPE_CHECKING:

        def __getattr__(self, key: str) -> Any: ...

    def _parts(self) -> Iterator[tuple[str, Any]]:
        for key, held in vars(self).items():
            yield from _unpack(key, held)

    def named_children(self) -> list[tuple[str, Module]]:
        return [(path, part) for path, part in self._parts() if isinstance(part, Module)]

    def children(self) -> list[Module]:
        return [child for _, child in self.named_children()]

    def _tree(self, path: str = "", above: tuple[Module, ...] = ()) -> Iterator[tuple[str, Module]]:
        """Every path to a module; one that is used twice has two."""
        yield path, self
        above = (*above, self)
        for key, child in self.named_children():
            if child not in above:
                yield from child._tree(join(path, key), above)

    def named_modules(self) -> list[tuple[str, Module]]:
        """This module and all those inside it, each with its dotted path."""
        return _once(self._tree())

    def modules(self) -> list[Module]:
        return [module for _, module in self.named_modules()]

    def _own_parameters(self) -> list[tuple[str, Any]]:
        return [(path, part) for path, part in self._parts() if adopt(part)]

    def named_parameters(self) -> list[tuple[str, Any]]:
        """Each parameter with its dotted path. A shared one is listed once."""
        return _once(
            (join(path, key), parameter)
            for path, module in self._tree()
            for key, parameter in module._own_parameters()
        )

    def parameters(self) -> list[Any]:
        return [parameter for _, parameter in self.named_parameters()]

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
        zero_grad([parameter for parameter in self.parameters() if adopt(parameter)])

    def train(self, mode: bool = True) -> Self:
        """Switch dropout and batch normalisation to training, or with False to testing."""
        for module in self.modules():
            module.training = mode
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
        """A copy of all weights and buffers as NumPy arrays, under PyTorch's keys."""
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


def _unpack(path: str, held: Any) -> Iterator[tuple[str, Any]]:
    """The modules and nodes in an attribute, looking into lists, dicts and arrays of Values."""
    if isinstance(held, (Module, Node)):
        yield path, held
    elif isinstance(held, dict):
        for key, part in held.items():
            yield from _unpack(f"{path}.{key}", part)
    elif isinstance(held, (list, tuple)):
        for key, part in enumerate(held):
            if not isinstance(part, (float, int, str)):
                yield from _unpack(f"{path}.{key}", part)
    elif isinstance(held, np.ndarray) and held.dtype == object:
        yield from _unpack(path, held.tolist())


def _once(pairs: Iterator[tuple[str, Any]]) -> list[tuple[str, Any]]:
    first: dict[int, tuple[str, Any]] = {}
    for pair in pairs:
        first.setdefault(id(pair[1]), pair)
    return list(first.values())
