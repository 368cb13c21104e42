"""The checks of notebooks 1 to 4: single circuits, and the engine behind them."""

import math
import random

import numpy as np

from gradwire import autograd as ag
from gradwire.autograd import Value

from .marking import as_numbers, exercise, expect, gradient, require

POINTS = [(0.5, -1.5), (2.0, 0.25), (-1.0, -0.75)]


@exercise("1.1")
def by_pencil(*answers):
    hints = (
        "Find ∂f/∂q for q = x − y first. How far does q move when x does?",
        "When y goes up, which way does q = x − y go?",
        "In a product, the slope for one factor is the other factor.",
    )
    slopes = gradient(lambda x, y, z: (x - y) * z, 4, 1, -2)
    for name, got, right, hint in zip("xyz", answers, slopes, hints, strict=True):
        expect(got, right, f"∂f/∂{name}", hint, secret=True)


@exercise("1.2")
def central_difference(slope):
    hint = "Take f at x + h and at x − h. How far apart are those two points?"
    for x, h in [(2.0, 0.1), (-1.0, 0.5)]:
        what = f"the slope of x³ at {x} with h = {h}"
        expect(slope(lambda x: x**3, x, h), 3 * x**2 + h**2, what, hint)
    expect(slope(math.sin, 1.0, 1e-5), math.cos(1), "the slope of sin at 1", hint)


@exercise("1.3")
def one_step(step):
    hint = "Each input moves against its own gradient, by `rate` times that gradient."
    for *point, rate in [(-2.0, 5.0, -4.0, 0.01), (1.0, 2.0, 5.0, 0.5)]:
        right = np.array(point) - rate * np.array(gradient(lambda x, y, z: (x + y) * z, *point))
        expect(step(*point, rate), right, f"step_down{(*point, rate)}", hint)


@exercise("2.1")
def patterns(*answers):
    hints = (
        "a is used twice, so add the shares of its two branches.",
        "Which input did the max choose?",
        "A multiply gives each input the value of the other.",
    )
    slopes = gradient(lambda a, b, c: ag.maximum(a, b) * c + a, 3, 1, -2)
    for name, got, right, hint in zip("abc", answers, slopes, hints, strict=True):
        expect(got, right, f"∂f/∂{name}", hint, secret=True)


@exercise("2.2")
def backward_rules(multiply, maximum):
    for rule, gate, name, hint in [
        (multiply, lambda a, b: a * b, "multiply", "Each gets upstream times the other input."),
        (maximum, ag.maximum, "max", "The winner gets all of upstream, and a tie splits it."),
    ]:
        for a, b, upstream in [(3.0, -4.0, 2.0), (-1.0, 5.0, -3.0), (2.0, 2.0, 6.0)]:
            right = upstream * np.array(gradient(gate, a, b))
            expect(rule(a, b, upstream), right, f"{name}_backward{a, b, upstream}", hint)


@exercise("2.3")
def design(*point):
    point = as_numbers(point, "the point").tolist()
    slopes = gradient(lambda x, y, z: x * y + ag.maximum(x, z), *point)
    hint = "Start from ∂f/∂y. Then decide who must win the max, and make x's branches cancel."
    expect(slopes, [0, 3, 0], "the gradient at your point", hint)


@exercise("3.1")
def tanh_from_its_output(slope):
    for x in (0.5, -2.0, 0.0):
        out = math.tanh(x)
        hint = "`out` is tanh(x) already. Find the slope in terms of σ, then σ in terms of `out`."
        expect(slope(out), ag.grad(ag.tanh)(x), f"tanh_slope({out:.4f})", hint)


@exercise("3.2")
def staged(function):
    for x, y in POINTS:
        f, slopes = ag.value_and_grad(lambda x, y: ag.sigmoid(x * y) * (x + y), (0, 1))(x, y)
        hint = "x and y each reach f twice: through the product and through the sum."
        expect(function(x, y), [f, *slopes], f"staged{x, y}", hint)


@exercise("3.3")
def two_inputs(*rules):
    gate = ag.Gate("hypot", "hyp", math.hypot, derivatives=rules)
    for a, b in [(3.0, 4.0), *POINTS]:
        right = gradient(lambda a, b: ag.sqrt(a**2 + b**2), a, b)
        hint = "Differentiate out² = a² + b² on both sides."
        expect(gradient(gate, a, b), right, f"the gradient at {a, b}", hint)


@exercise("4.1")
def more_gates(scalar, exp, divide):
    for a, b in POINTS:
        for name, theirs, ours in [
            ("exp(a) * b", lambda a, b: exp(a) * b, lambda a, b: ag.exp(a) * b),
            ("divide(a, b)", divide, lambda a, b: a / b),
        ]:
            inputs = scalar(a), scalar(b)
            out = theirs(*inputs)
            expect(out.data, ours(a, b), f"{name} at {a, b}", "Look at the forward value.")
            out.backward()
            what, hint = f"the gradient of {name} at {a, b}", "Look at the local derivatives."
            expect([x.grad for x in inputs], gradient(ours, a, b), what, hint)


@exercise("4.2")
def deep_order(scalar, order_of):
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
        order = list(order_of(nodes[-1]))
        place = {node: i for i, node in enumerate(order)}
        once = len(order) == len(nodes) and set(order) == set(nodes)
        require(once, f"for {name}, the list should hold each of the {len(nodes)} nodes once.")
        late = any(place[source] > place[node] for node in order for source, _ in node.wires)
        require(not late, f"for {name}, a gate comes before one of its inputs.")


def random_circuit(kind, seed):
    """Three inputs and eight gates, each fed by any earlier wires, so forks abound."""
    rng = random.Random(seed)
    wires = [kind(rng.uniform(-1.5, 1.5)) for _ in range(3)]
    for _ in range(8):
        a, b = wires[-1], rng.choice(wires)
        wires.append(rng.choice([a + b, b + a, a * b, b * a, a.relu()]))
    return wires[:3], wires[-1]


@exercise("4.3")
def whole_engine(engine):
    circuits = {
        "a + b": (lambda a, b: a + b, "Add passes the upstream gradient on."),
        "a * b": (lambda a, b: a * b, "Multiply swaps."),
        "a.relu() + b.relu()": (
            lambda a, b: a.relu() + b.relu(),
            "Do the gates go from the output back? Does relu stop the gradient below 0?",
        ),
        "a * a + b": (lambda a, b: a * a + b, "The shares of a fork add up."),
        "q + q * a, where q = a * b": (
            lambda a, b: (q := a * b) + q * a,
            "A gate must wait until all of its gradient has arrived.",
        ),
    }
    for name, (f, hint) in circuits.items():
        inputs = engine(2.0), engine(-3.0)
        f(*inputs).backward()
        what = f"at a = 2, b = −3, the gradient of {name}"
        expect([x.grad for x in inputs], gradient(f, 2.0, -3.0), what, hint)
    for seed in range(100):
        results = []
        for kind in (engine, Value):
            inputs, out = random_circuit(kind, seed)
            out.backward()
            results.append([out.data, *(x.grad for x in inputs)])
        hint = "Each gate takes one turn, after all the gates that use its output."
        expect(results[0], results[1], "[value, gradients] of a random circuit", hint)
