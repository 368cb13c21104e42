"""The checks of notebook 4: the engine that a student writes."""

from typing import Any

from .. import autograd as ag
from .. import viz
from .answers import Function, WrongAnswer, exercise, expect, gradient, require, returned
from .circuits import POINTS


def require_node(node: Any, scalar: type, what: str) -> None:
    """`node` is a Scalar, whose wires pair Scalars with numbers."""
    hint = "Wrap the number in a Scalar, with its wires."
    fault = f"{what} should be a Scalar, but is {node!r}."
    require(isinstance(returned(node, what), scalar), f"{fault}\n  {hint}")
    hint = "List a pair (input, local derivative) for each input, as in [(a, 2.0)]."
    require(node.wires, f"{what} has no wires.\n  {hint}")
    for wire in node.wires:
        paired = isinstance(wire, (tuple, list)) and len(wire) == 2
        require(paired, f"the wires of {what} are no list of pairs.\n  {hint}")
        fault = f"a wire of {what} should start with the input itself, not with its number."
        require(isinstance(wire[0], scalar), f"{fault}\n  {hint}")
    numbers = [node.data, *(local for _, local in node.wires)]
    fault = f"{what} holds a Scalar where a number belongs. A Scalar's number is its .data."
    require(not any(isinstance(number, scalar) for number in numbers), fault)


@exercise("4.1")
def more_gates(scalar: type, exp: Function, divide: Function) -> None:
    for a, b in POINTS:
        for name, theirs, ours, point in [
            (f"exp({a})", exp, ag.exp, [a]),
            (f"divide({a}, {b})", divide, lambda a, b: a / b, [a, b]),
        ]:
            inputs = [scalar(x) for x in point]
            out = theirs(*inputs)
            require_node(out, scalar, name)
            expect(out.data, ours(*point), name, "Look at the forward value.")
            out.backward()
            what, hint = f"the gradient of {name}", "Look at the local derivatives."
            expect([x.grad for x in inputs], gradient(ours, *point), what, hint)


@exercise("4.2")
def deep_order(scalar: type, order_of: Function) -> None:
    x = scalar(1.0)
    q = x * x
    chain = [x]
    for _ in range(20_000):
        chain.append(chain[-1] + x)
    p = q * x
    for name, nodes in [
        ("q + q·x, where q = x·x", [x, q, p, q + p]),
        ("q·x + q, where q = x·x", [x, q, p, p + q]),
        ("a chain of 20,000 gates", chain),
    ]:
        try:
            order = list(returned(order_of(nodes[-1]), "the order"))
        except RecursionError:
            raise WrongAnswer(f"{name} is too deep for a function that calls itself.") from None
        once = len(order) == len(nodes) and set(order) == set(nodes)
        require(once, f"for {name}, the list should hold each of the {len(nodes)} nodes once.")
        require(order[0] is not nodes[-1], "the output comes first in your list. It belongs last.")
        place = {node: i for i, node in enumerate(order)}
        late = any(place[source] > place[node] for node in order for source, _ in node.wires)
        require(not late, f"for {name}, a gate comes before one of its inputs.")


@exercise("4.3")
def whole_engine(engine: type) -> viz.Diagram:
    report = viz.check_engine(engine)
    if report.findings:
        first, *others = report.findings
        more = f"\nviz.check_engine({engine.__name__}) shows {len(others)} more." if others else ""
        raise WrongAnswer(f"{first}{more}", first.picture)
    for method in ("__add__", "__mul__", "relu"):
        require(hasattr(engine, method), f"{engine.__name__} has no {method} yet.")
    x, w, b = engine(2.0), engine(3.0), engine(-1.0)
    s = w * x + b
    f = s.relu() * x
    f.backward()
    return viz.draw(f, names={x: "x", w: "w", b: "b", s: "s", f: "f"} if engine.__hash__ else None)
