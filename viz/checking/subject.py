"""A student's class, driven without knowing how it is written."""

from __future__ import annotations

import inspect
import operator
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ...autograd import Node
from ..readers.homemade import fields
from ..readers.homemade.identify import gates_called

OPERATORS: dict[str, tuple[str, Callable[..., Any]]] = {
    "add": ("__add__", operator.add),
    "sub": ("__sub__", operator.sub),
    "mul": ("__mul__", operator.mul),
    "div": ("__truediv__", operator.truediv),
    "pow": ("__pow__", operator.pow),
    "neg": ("__neg__", operator.neg),
}
USUAL = (*OPERATORS, "relu", "tanh", "exp", "log", "sigmoid")
FURTHER = ("sqrt", "abs", "sin", "cos", "tan", "softplus", "maximum", "minimum")
_BACKWARD = ("backward", "backprop", "backpropagate", "backwards", "back_prop", "backward_pass")


class Subject:
    """`methods` names the class's method for each operation that it has."""

    def __init__(self, kind: type) -> None:
        self.kind = kind
        self.backward_method = next((name for name in _BACKWARD if hasattr(kind, name)), None)
        self.methods = {op: name for op, (name, _) in OPERATORS.items() if hasattr(kind, name)}
        for name in dir(kind):
            plain = not name.startswith("_") and "backward" not in name.lower()
            if (plain or name == "__abs__") and callable(getattr(kind, name, None)):
                for op in {*gates_called(name)} & {*USUAL, *FURTHER} - {*OPERATORS}:
                    self.methods.setdefault(op, name)
        self.methods = {op: self.methods[op] for op in (*USUAL, *FURTHER) if op in self.methods}

    def reflection(self, op: str) -> str:
        """The name of the method for `2 - a`, where `op`'s own is for `a - 2`."""
        return f"__r{self.methods[op][2:]}"

    def apply(self, op: str, operands: Sequence[Any]) -> Any:
        if op in OPERATORS:
            result = OPERATORS[op][1](*operands)
        else:
            result = getattr(self.kind, self.methods[op])(*operands)
        if not isinstance(result, fields.family(next(x for x in operands if type(x) is not float))):
            hint = "; is a `return` missing?" if result is None else ""
            got = "None" if result is None else f"a {type(result).__name__}"
            raise TypeError(f"{self.methods[op]} gave {got}, not a {self.kind.__name__}{hint}")
        return result

    @contextmanager
    def calls(self) -> Iterator[set[str]]:
        """Collects the operations whose methods run inside the block."""
        methods = {op: inspect.unwrap(getattr(self.kind, x)) for op, x in self.methods.items()}
        codes = {op: getattr(method, "__code__", None) for op, method in methods.items()}
        users = Counter(codes.values())  # code that several operations share tells nothing
        ops = {code: op for op, code in codes.items() if users[code] == 1}
        called: set[str] = set()
        before: Any = sys.getprofile()

        def notice(frame: Any, event: str, _: Any) -> None:
            if event == "call" and frame.f_code in ops:
                called.add(ops[frame.f_code])

        sys.setprofile(notice)
        try:
            yield called
        finally:
            sys.setprofile(before if callable(before) else None)
            if before is not None and not callable(before):  # cProfile, before Python 3.12
                before.enable()

    def value(self, node: Any) -> float:
        if isinstance(node, Node):
            return node.data
        return fields.number_of(node)

    def has_rule(self, leaf: Any) -> bool:
        """Whether an input holds a backward rule that a new node does not."""
        if isinstance(leaf, Node):
            return False
        used, new = (fields.fields_of(x, fields.family(x)) for x in (leaf, self.kind(1.0)))
        return used.hints != new.hints

    def gradient(self, node: Any, returned: Any = None) -> float:
        """From the node, or from the dict that `backward()` has `returned`, by node or by `id`."""
        if isinstance(returned, Mapping):
            held = returned[id(node)] if id(node) in returned else returned.get(node)
        elif isinstance(node, Node):
            held = node.grad
        else:
            held = getattr(node, self._gradient_name(node), None)
            held = held() if inspect.ismethod(held) else held
        if isinstance(held, fields.family(node)):  # an engine that records its backward pass
            return self.value(held)
        return 0.0 if held is None else fields.as_number(held)

    def set_gradient(self, node: Any, number: float) -> None:
        setattr(node, self._gradient_name(node), number)

    def _gradient_name(self, node: Any) -> str:
        return fields.gradient_attribute(fields.attributes(node)) or "grad"

    def backward(self, node: Any) -> Any:
        """Passes the 1 to start from, if the method insists on being told."""
        method = getattr(node, self.backward_method or "backward")
        needed = [x for x in inspect.signature(method).parameters.values() if x.default is x.empty]
        return method(*[1.0 for x in needed if x.kind is x.POSITIONAL_OR_KEYWORD][:1])
