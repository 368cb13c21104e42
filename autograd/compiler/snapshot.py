"""What some dicts, lists and objects hold now, and a quick test of whether they still do."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from operator import is_
from typing import Any

import numpy as np

from ..scope import Group, current
from ..value import Value


class Snapshot:
    """Each method adds conditions, as Python source, such as `_1[_2] is _3`.

    They are joined into one function, since a loop over them would take longer than a small
    kernel does. The source holds nothing of the user's but the names of attributes.
    """

    def __init__(self) -> None:
        self.conditions: list[str] = []
        self.objects: dict[str, Any] = {"is_": is_}
        self.value_lists: list[list[Value]] = []
        self.arrays: list[np.ndarray] = []

    def _require(self, condition: str, *objects: Any) -> None:
        names = [f"_{len(self.objects) + k}" for k in range(len(objects))]
        self.objects.update(zip(names, objects))
        self.conditions.append(condition.format(*names))

    def entry(self, mapping: Mapping[Any, Any], key: Any) -> Any:
        """The same object under this key, or still none. Gives that object."""
        if key in mapping:
            self._require("{}[{}] is {}", mapping, key, mapping[key])
        else:
            self._require("{} not in {}", key, mapping)
        return mapping.get(key)

    def attribute(self, owner: Any, name: str) -> Any:
        """The same object as this attribute, which must have one. Gives that object."""
        found = getattr(owner, name)
        if name.isidentifier():
            self._require(f"{{}}.{name} is {{}}", owner, found)
        else:
            self._require("getattr({}, {}) is {}", owner, name, found)
        return found

    def names(self, namespace: Mapping[str, Any]) -> None:
        """No name gained or lost."""
        self._require("[*{}] == {}", namespace, [*namespace])

    def items(self, collection: Any) -> None:
        """The same objects in the same order."""
        if type(collection) is list and collection and all(type(x) is Value for x in collection):
            self.value_lists.append(collection)
        else:
            self._one_by_one(collection)

    def _one_by_one(self, collection: Any) -> None:
        items = [*collection]
        self._require(f"len({{}}) == {len(items)}", collection)
        if type(collection) is list and len(items) < 16:
            for index, item in enumerate(items):
                self._require(f"{{}}[{index}] is {{}}", collection, item)
        elif items:
            self._require("all(map(is_, {}, {}))", collection, items)

    def numbers(self, array: np.ndarray) -> None:
        """The same bytes, in the same shape."""
        self.arrays.append(array)
        form = array.shape, array.dtype
        self._require("({0}.shape, {0}.dtype) == {1}", array, form)
        self._require("{}.tobytes() == {}", array, array.tobytes())

    def test(self) -> Callable[[], bool]:
        """A function that says whether every condition holds. It may raise if one does not."""
        if sum(map(len, self.value_lists)) < 40:
            for values in self.value_lists:
                self._one_by_one(values)
        else:
            copies = [*map(list, self.value_lists)]
            self._require("{}()", functools.partial(_same_values, copies, self.value_lists))
        return eval(f"lambda: {' and '.join(self.conditions) or True}", self.objects)


def _same_values(copies: list[list[Value]], lists: list[list[Value]]) -> bool:
    """A model's weights are compared ten times as fast by the lists' `==` as by `is`.

    Lists call their items' `==` only where these are not the same object. For a Value that is a
    gate, and the tracer gives False for its result.
    """
    group = Group("jit")  # as `traced_by` does, which would take longer than the comparison
    group.recording, group.tracer = True, _NoGates
    token = current.set(group)
    try:
        return copies == lists
    finally:
        current.reset(token)


class _NoGates:
    @staticmethod
    def record(*_: Any) -> bool:
        return False
