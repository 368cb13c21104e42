"""ModuleTree: how a module finds its parameters, and the modules inside it."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import is_not
from typing import TYPE_CHECKING, Any

import numpy as np

from ..autograd import Node, Tensor, Value
from ..autograd.backward import topological_order
from .holders import entries_of, is_holder, items_of, live_items, put
from .listing import recall, remember
from .parameter import adopt, read, write

_BOOKKEEPING = frozenset({"_name", "_buffers", "_columns", "_used", "_constants", "_watched"})
Pairs = list[tuple[str, Any]]
_PLAIN = frozenset({int, float, bool, str, type(None)})
_NUMBERS = (float, int, np.floating, np.integer)


class ModuleTree:
    """The part of `Module` that looks through attributes, and guards assignments to them."""

    _name = ""
    _buffers: tuple[str, ...] = ()
    _one_layer = False  # True where the modules inside are parts of one layer, as neurons are
    _short_labels = False  # True where the parameters' labels stay without their paths
    _used = False  # True after its first call, when a stored node may be a result and no weight
    _constants: tuple[tuple[str, Any], ...] = ()  # path and shape of each untrained node to save
    _watched: tuple[tuple[str, Any, tuple[Any, ...]], ...] = ()  # path, list of weights, its items

    if TYPE_CHECKING:

        def __getattr__(self, key: str) -> Any: ...

    def named_children(self) -> list[tuple[str, Any]]:
        return [(path, part) for path, part in self._parts() if isinstance(part, ModuleTree)]

    def children(self) -> list[Any]:
        return [child for _, child in self.named_children()]

    def named_modules(self) -> list[tuple[str, Any]]:
        """This module and all those inside it, each with its dotted path."""
        first: dict[int, tuple[str, Any]] = {}
        for path, module in self._tree():
            first.setdefault(id(module), (path, module))
        return list(first.values())

    def modules(self) -> list[Any]:
        return [module for _, module in self.named_modules()]

    def named_parameters(self) -> list[tuple[str, Any]]:
        """Each parameter with its dotted path. A shared one is listed once."""
        found: dict[Any, str] = {}
        self._collect_parameters("", found, set())
        return [(path, parameter) for parameter, path in found.items()]

    def _collect_parameters(self, prefix: str, found: dict[Any, str], visited: set[int]) -> None:
        visited.add(id(self))
        children = []
        for key, part in self._checked_parts():
            if adopt(part):
                found.setdefault(part, prefix + key)
            elif isinstance(part, ModuleTree):
                children.append((key, part))
        for key, child in children:
            if id(child) not in visited:
                child._collect_parameters(f"{prefix}{key}.", found, visited)

    def parameters(self) -> list[Any]:
        found = recall(self)
        if found is None:
            found = [parameter for _, parameter in self.named_parameters()]
            scalar = found and all(type(parameter) is Value for parameter in found)
            if scalar and (searched := _searched(self)):
                remember(self, found, searched)
        return found

    def _tree(self, path: str = "", above: tuple[Any, ...] = ()) -> Iterator[tuple[str, Any]]:
        """Every path to a module; one that is used twice has two."""
        yield path, self
        above = (*above, self)
        for key, child in self.named_children():
            if child not in above:
                yield from child._tree(join(path, key), above)

    def _attributes(self) -> dict[str, Any]:
        """Those of the instance, and then those that the user's classes declare."""
        found = {key: held for key, held in vars(self).items() if key not in _BOOKKEEPING}
        for cls in _users_classes(type(self)):
            for key, held in vars(cls).items():
                if not key.startswith("__"):
                    found.setdefault(key, held)
        return found

    def _contents(self) -> tuple[Pairs, Pairs]:
        """The modules and nodes in the attributes, and the lists and dicts that hold them."""
        return _unpack(self._attributes().items())

    def _parts(self) -> Pairs:
        return self._contents()[0]

    def _checked_parts(self) -> Pairs:
        """The modules and nodes in the attributes, after `_follow_edits` and `_classify_nodes`."""
        parts = self._follow_edits()
        if not self._used:
            self._classify_nodes(parts, surely_weights=False)
        return parts

    def _own_parameters(self) -> Pairs:
        return [(path, part) for path, part in self._checked_parts() if adopt(part)]

    def _own_constants(self) -> list[tuple[str, Any]]:
        """The nodes with requires_grad=False that the module was built with."""
        return [
            (path, part)
            for path, part in (self._parts() if self._constants else ())
            if _is_constant(part) and (path, np.shape(read(part))) in self._constants
        ]

    @property
    def _finds_parameters(self) -> bool:
        """False if a subclass lists its parameters itself, as micrograd's do."""
        return type(self).parameters is ModuleTree.parameters

    def __set_name__(self, owner: type, key: str) -> None:
        """Python calls this for a module that is written as a class attribute."""
        _give_names(key, self)

    def __setattr__(self, key: str, held: Any) -> None:
        """Name what is stored after the attribute, and let no parameter drop out of training."""
        if key in _BOOKKEEPING:
            return super().__setattr__(key, held)
        if self._assign_numbers(key, held):
            return
        parts, holders = _unpack([(key, held)])
        if any(isinstance(part, Node) and not adopt(part) for _, part in parts):
            methods = _running_methods(self)
            if "__init__" in methods or not (methods or self._used):
                self._classify_nodes(parts, surely_weights="__init__" in methods)
            elif methods:
                self._start_using()
            else:
                self._note_constants(parts)
        super().__setattr__(key, held)
        for path, part in parts:
            _give_names(path, part)
        if holders or any(path.partition(".")[0] == key for path, *_ in self._watched):
            self._follow_edits()

    def _start_using(self) -> None:
        if not self._used:
            self._own_parameters()
            self._used = True

    def _assign_numbers(self, key: str, new: Any) -> bool:
        """For `neuron.b = 0.5`, put the numbers into the Values that are there, and return True.

        Any other assignment that would replace a parameter by something untrained is refused.
        """
        old = vars(self).get(key)
        weights = [part for _, part in _unpack([(key, old)])[0]]
        if new is None or not weights or not all(map(adopt, weights)):
            return False
        after = [part for _, part in _unpack([(key, new)])[0]]
        if isinstance(old, Tensor):
            lost = not adopt(new)
        elif not self._finds_parameters:
            return False
        elif after:
            lost = all(isinstance(part, Node) and not adopt(part) for part in after)
        else:
            numbers = np.array(new, object).ravel()
            lost = len(numbers) > 0 and all(isinstance(x, _NUMBERS) for x in numbers)
            if lost and len(numbers) == len(weights) and all(isinstance(w, Value) for w in weights):
                write(weights, numbers.astype(np.float64))
                return True
        if lost:
            raise _would_leave_training(f"{key} = ...")
        return False

    def _classify_nodes(self, parts: list[tuple[str, Any]], surely_weights: bool) -> None:
        """Sort the stored nodes that are not parameters yet into weights, constants and mistakes.

        One that was made under `no_grad()` is a weight. One that came out of a gate is a mistake,
        since only leaves are trained, unless it is a result that the model kept from a call.
        """
        parts = [(path, part) for path, part in parts if isinstance(part, Node) and not adopt(part)]
        for path, part in parts if self._finds_parameters else ():
            if part.cut == "no_grad" and not part.is_weight:  # not a view of another weight
                part.requires_grad, part.marks = True, frozenset()
            elif part.cut == "no_grad" or (
                part.gate is not None and (surely_weights or not self._is_own_result(part))
            ):
                source = f"a {part.gate.name} gate" if part.gate else "another weight"
                raise TypeError(
                    f"{type(self).__name__}'s `{path}` came out of {source}, so "
                    "training would never change it. For a weight, compute the numbers first, as "
                    "in Tensor(0.01 * array), or wrap it in nn.Parameter. Compute what depends on "
                    "weights in forward, and keep a constant as an array or a float"
                )
        self._note_constants(parts)

    def _is_own_result(self, node: Node) -> bool:
        """Whether this is a result of the model's: made in a call, or from its own nodes."""
        own = {id(part) for module in self.modules() for _, part in module._parts()}
        return any(x.group or (x is not node and id(x) in own) for x in topological_order(node))

    def _note_constants(self, parts: list[tuple[str, Any]]) -> None:
        shapes = {path: np.shape(read(part)) for path, part in parts if _is_constant(part)}
        if shapes:
            self._constants = tuple((dict(self._constants) | shapes).items())

    def _edited(self) -> bool:
        """Whether a list or dict of weights has had an item replaced since it was last seen."""
        for _, holder, items in self._watched:
            if any(map(is_not, holder if type(holder) is list else items_of(holder), items)):
                return True
        return False

    def _follow_edits(self) -> Pairs:
        """Make `w[0] = w[0] - 0.1` a change to the weight's numbers, so that it is still trained.

        A plain list cannot tell us of an assignment, so it is compared with what it last held.
        Gives the module's parts as they are afterwards.
        """
        edited = self._edited()
        for path, holder, items in self._watched if edited else ():
            entries = entries_of(holder)
            if len(entries) == len(items):
                for (key, new), old in zip(entries, items):
                    if new is not old and _is_update(f"{path}[{key!r}] = ...", old, new):
                        numbers = np.array(read(new) if isinstance(new, Node) else new)
                        write(old, float(numbers) if isinstance(old, Value) else numbers)
                        put(holder, key, old)
        parts, holders = self._contents()
        watched = []
        for path, holder in holders if self._finds_parameters else ():
            if not isinstance(holder, tuple) and any(map(adopt, items := items_of(holder))):
                watched.append((path, holder, items))
        if (edited and self._edited()) or _outline(watched) != _outline(self._watched):
            self._watched = tuple(watched)
        return parts


def join(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


@lru_cache(256)
def _users_classes(kind: type) -> list[type]:
    return [cls for cls in kind.__mro__[:-1] if not cls.__module__.startswith("gradwire.")]


def _unpack(
    entries: Iterable[tuple[Any, Any]], prefix: str = "", above: tuple[int, ...] = ()
) -> tuple[Pairs, Pairs]:
    """The modules and nodes among these items and inside them, and their holders, with paths."""
    parts, holders = [], []
    for key, item in entries:
        if isinstance(item, (Node, ModuleTree)):
            parts.append((f"{prefix}{key}", item))
        elif type(item) not in _PLAIN and is_holder(type(item)) and id(item) not in above:
            path = f"{prefix}{key}"
            inner, inner_holders = _unpack(entries_of(item), f"{path}.", (*above, id(item)))
            parts += inner
            holders += [(path, item), *inner_holders] if inner else []
    return parts, holders


def _searched(model: ModuleTree) -> list[Any] | None:
    """The live items of each module and holder in the model, which decide what its parameters are.

    None if something else may: the model's own `named_parameters`, a holder of an unusual kind,
    or a node that is no parameter yet.
    """
    if type(model).named_parameters is not ModuleTree.named_parameters:
        return None
    searched, waiting, visited = [], [model], set()
    while waiting:
        held = waiting.pop()
        if isinstance(held, Node):
            if not held.is_parameter:
                return None
        elif id(held) not in visited:
            visited.add(id(held))
            if isinstance(held, ModuleTree):
                searched += [vars(x).values() for x in (held, *_users_classes(type(held)))]
                waiting += held._attributes().values()
            elif is_holder(type(held)):
                if (items := live_items(held)) is None:
                    return None
                searched.append(items)
                waiting += items
    return searched


def _outline(watched: Iterable[tuple[str, Any, tuple[Any, ...]]]) -> list[Any]:
    return [(path, id(holder), len(items)) for path, holder, items in watched]


def _give_names(path: str, part: Any) -> None:
    if isinstance(part, ModuleTree):
        if not part._name:
            part._name = f"{type(part).__name__} {path}" if path.isdigit() else path
        for inner, parameter in () if part._short_labels else part.named_parameters():
            if parameter.label in ("", inner):
                parameter.label = f"{path}.{inner}"
    elif adopt(part):
        part.label = part.label or path


def _is_constant(part: Any) -> bool:
    return isinstance(part, Node) and part.gate is None and not adopt(part)


def _is_update(statement: str, old: Any, new: Any) -> bool:
    """Whether `new`, found in the place of the weight `old`, is new numbers for it."""
    if not adopt(old) or adopt(new) or not isinstance(new, (Node, np.ndarray, *_NUMBERS)):
        return False
    sources = topological_order(new) if isinstance(new, Node) else []
    from_others = any(x.gate is None and x.requires_grad and x is not old for x in sources[:-1])
    if from_others or np.shape(read(new) if isinstance(new, Node) else new) != np.shape(read(old)):
        raise _would_leave_training(statement)
    return True


def _would_leave_training(statement: str) -> TypeError:
    return TypeError(
        f"`{statement}` would take a parameter out of training. To change its numbers, "
        "set its .data; to replace it, assign nn.Parameter(...) or a new Value. If it is "
        "not a weight, make its first value a float, an array or requires_grad=False"
    )


def _running_methods(module: ModuleTree) -> set[str]:
    """The names of the module's methods that led to the present assignment."""
    names, frame = set(), sys._getframe()
    while frame := frame.f_back:
        code = frame.f_code
        if code.co_varnames[:1] == ("self",) and frame.f_locals.get("self") is module:
            names.add(code.co_name)
    return names - {"__setattr__"}
