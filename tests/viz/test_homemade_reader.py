"""Pictures and lessons of graphs that another engine made."""

import copy
import math
import pickle
import random
import sys

import pytest
from homemade_engines import STYLES, engine
from micrograd.engine import Value as Micrograd
from micrograd.nn import MLP

from gradwire import viz
from gradwire.autograd import Value

READABLE = [style for style in STYLES if style != "tape"]  # whose nodes do not know their inputs


def gates(root):
    """Each gate by name, with its operands' numbers in order."""
    names = {x: name for name, x in sys._getframe(1).f_locals.items() if type(x) is type(root)}
    return [(x.gate.name, *x.seen) for x in viz.trace(root, names=names).order if x.gate]


def go_back(root):
    root.backward(*[1.0] * hasattr(root, "deriv"))


def random_graph(kind, seed, ops):
    rng = random.Random(seed)
    leaves = [kind(rng.uniform(0.3, 1.5)) for _ in range(3)]
    wires = [*leaves]
    for _ in range(9):
        wires.append(rng.choice(ops)(*rng.sample([wires[-1], rng.choice(wires)], 2)).tanh())
    return leaves, wires[-1]


@pytest.mark.parametrize("style", READABLE)
def test_random_graphs_have_our_gradients_and_no_accusation(style):
    ops = [lambda a, b: a + b, lambda a, b: a * b, lambda a, b: a - b * b]
    if style in ("closures", "stored", "dispatch"):
        ops += [lambda a, b: a / (b * b + 2), lambda a, b: 3 - a * 0.5 + b]
    kind, carried = engine(style), 0
    for seed in range(25):
        leaves, root = random_graph(kind, seed, ops)
        ours, our_root = random_graph(Value, seed, ops)
        go_back(root)
        our_root.backward()
        trace = viz.trace(root)
        assert not trace.notes
        assert not any(wire.theirs is not None or wire.remark for wire in trace.wires)
        got = {wire.name: wire.gradient for wire in trace.wires}
        got = [got.get(f"leaves[{n}]", 0.0) for n in range(3)]
        assert got == pytest.approx([x.grad for x in ours], rel=1e-3, abs=1e-6)
        carried += any(got)
    assert carried == 25


@pytest.mark.parametrize("kind", [Micrograd, engine("closures"), engine("stored")])
def test_the_spelling_is_folded_back(kind):
    a, b = kind(6.0), kind(-1.5)
    assert gates(a - b) == [("sub", 6, -1.5)]
    assert gates(b - a) == [("sub", -1.5, 6)]
    assert gates(1 - a) == [("sub", 1, 6)]
    assert gates(a - 2) == [("add", 6, -2)]  # so that it folds with an a + 2 beside it
    assert "f = a − 2 = 6 − 2 = 4" in viz.explain(a - 2).text
    assert gates(a / b) == [("div", 6, -1.5)]
    assert gates(2 / b) == [("div", 2, -1.5)]
    assert gates(-a) == [("neg", 6)]
    assert gates(a**3) == [("pow", 6, 3)]
    assert gates(a + a) == [("add", 6, 6)]
    assert gates(sum([a, b])) == [("add", 6, -1.5)]
    assert [wire.name for wire in viz.trace(a * 2 + 1).wires if not wire.gate] == ["a"]
    minus = -b  # with a name of its own, it stays
    assert gates(a + minus) == [("neg", -1.5), ("add", 6, 1.5)]


def test_a_set_gives_back_order_and_repeats_by_the_numbers():
    class Node:
        def __init__(self, data, prev=(), op=""):
            self.data, self.grad, self.kids, self.op = data, 0.0, set(prev), op

        def __add__(self, other):
            return Node(self.data + other.data, (self, other), "+")

    for _ in range(10):
        a, b, same = Node(8.0), Node(2.0), Node(8.0)
        assert gates(Node(4.0, (a, b), "/")) == [("div", 8, 2)]
        assert gates(Node(-6.0, (a, b), "-")) == [("sub", 2, 8)]
        assert viz.trace(a + a)["a"].gradient == 2
        either_way = viz.trace(Node(0.0, (a, same), "-"))
        assert not either_way.root.gate.built_in
        assert either_way["a"].gradient is None


def test_round_numbers_do_not_confuse_gates_with_no_name():
    x, y = map(engine("stored"), (2.0, 2.0))
    assert [gates(f)[0][0] for f in (x + y, x * y, x**2, x.relu())] == ["add", "mul", "pow", "relu"]


def swish(kind, x, *stored):
    slope = 0.7
    out = kind(x.data / (1 + math.exp(-x.data)), (x,), *(stored or [(slope,)]))
    if stored:
        out._backward = lambda: setattr(x, "grad", x.grad + slope * out.grad)
    return out


def test_an_unknown_gate_keeps_its_name_and_says_what_is_unknown():
    kind = engine("closures")
    x, w = kind(0.5), kind(3.0)
    f = swish(kind, x, "swish") * w
    trace = viz.trace(f)
    assert (trace["x"].gradient, trace["w"].gradient) == (None, pytest.approx(0.31123, abs=1e-5))
    assert "“swish” could not be identified" in trace.notes[0]
    assert ">swish<" in viz.draw(f).svg
    assert "swish" in str(viz.explain(f))
    f.backward()
    trace = viz.trace(f)
    assert trace["x"].gradient == pytest.approx(2.1)
    assert "your engine's, unchecked" in trace.notes[0]
    stored = engine("stored")
    x = stored(0.5)
    assert viz.trace(swish(stored, x)).root.gate.symbol == "?"


def test_a_changed_input_is_not_passed_off():
    w, x = Micrograd(2.0), Micrograd(3.0)
    f = w * x
    f.backward()
    w.data, w.grad = 1.5, 0
    assert "changed after the forward pass" in viz.trace(f).notes[0]
    assert (viz.trace(f)["w"].gradient, viz.trace(f)["x"].gradient) == (None, 2)


@pytest.mark.parametrize(
    ("changes", "gate", "words"),
    [
        (("closures", "self.grad += other.data", "self.grad = other.data"), None, "fork"),
        (("closures", "(1 - t * t)", "(1 - t)"), "tanh", "for its local derivative"),
        (("closures", "(1 - t * t) * out.grad", "(1 - t * t)"), "tanh", "upstream"),
        (("closures", "out._backward = squash", "pass"), "tanh", "sent nothing back"),
        (("dispatch", "b.gradient -= up", "b.gradient += up"), "sub", "wrong sign"),
    ],
)
def test_the_first_gate_at_which_they_part_is_marked(changes, gate, words):
    kind = engine(*changes)
    a, b, c = kind(0.4), kind(1.5), kind(-0.7)
    f = (c - (a * b + a * c).tanh()) * 3
    assert not any(wire.remark for wire in viz.trace(f).wires)  # no backward pass yet
    f.backward()
    trace = viz.trace(f)
    (marked,) = [wire for wire in trace.wires if wire.remark]
    assert words in marked.remark
    assert marked.gate.name == (gate or "mul")
    assert trace["a"].gradient == pytest.approx(-2.4 / math.cosh(0.32) ** 2)
    assert trace["a"].theirs == getattr(a, "grad", None) or trace["a"].theirs == a.gradient
    assert words in " ".join(str(viz.explain(f)).split())


def test_gradients_from_an_earlier_or_a_later_pass():
    a, b = Micrograd(2.0), Micrograd(3.0)
    q = a * b
    (q * 5).backward()
    assert "not compared" in viz.trace(q).notes[0]
    a.grad = b.grad = 0
    for _ in range(2):
        f = a * b
        f.backward()
    assert "not zeroed" in viz.trace(f).root.remark


@pytest.mark.parametrize("style", READABLE)
def test_every_view_takes_it_and_changes_nothing(style):
    kind = engine(style)
    x, y = kind(3.0), kind(-4.0)
    f = x * y + x
    go_back(f)
    nodes = x, y, f
    before = [copy.copy(node).__getstate__() for node in nodes]
    assert viz.paths(f, x).gradient == -3
    assert "∂f/∂y" in str(viz.explain(f))
    assert len(viz.mistakes(f)["overwrite"].wrong) == 1
    assert "−3.00" in viz.draw(f).svg
    assert "3.0000" in viz.draw_dot(f).source
    assert "The inputs are fixed" not in viz.walkthrough(f).html
    assert viz.worksheet(f).html
    assert [node.__getstate__() for node in nodes] == before
    assert pickle.loads(pickle.dumps(viz.trace(f)))["y"].gradient == 3


def test_a_models_weights_are_not_taken_for_constants():
    random.seed(1)
    model = MLP(2, [3, 1])
    out = model([1.0, -2.0])
    out.backward()
    weights = [wire for wire in viz.trace(out).wires if not wire.gate]
    assert all(wire.trained for wire in weights)
    assert sorted(x.gradient for x in weights) == sorted(p.grad for p in model.parameters())


def test_a_deep_chain_and_a_loop():
    x = f = Micrograd(1.0)
    for _ in range(5_000):
        f = f + x
    assert viz.trace(f)["x"].gradient == 5_001
    x._prev = {f}
    with pytest.raises(ValueError, match="among its own inputs"):
        viz.trace(f)


def test_a_node_that_knows_no_inputs_says_so():
    kind = engine("tape")
    assert "no inputs were found" in viz.trace(kind(2.0) * kind(3.0)).notes[0]


def test_a_long_sum_in_one_node():
    kind = engine("stored")
    a, b = kind(2.0), kind(3.0)
    f = kind(7.0, (a, b, a), (1.0, 1.0, 1.0)) * a
    f.backward()
    trace = viz.trace(f)
    assert (trace["a"].gradient, trace["b"].gradient, trace.notes) == (11, 2, [])
    assert not any(wire.remark for wire in trace.wires)
    x, y, z = map(Micrograd, (2.0, 3.0, 5.0))
    assert viz.trace(Micrograd(10.0, (x, y, z), "sum"))["z"].gradient == 1


def test_a_gate_is_not_taken_for_another_that_agrees_here():
    x = Micrograd(-0.37)
    assert viz.trace(Micrograd(math.expm1(-0.37), (x,), "elu")).root.gate.symbol == "elu"
    x = Micrograd(0.37)
    assert viz.trace(Micrograd(0.37, (x,), "leaky_relu")).root.seen == (0.37,)
    x = Micrograd(2.0)
    f = x**2
    x.data = 16.0  # so that f.data is its square root
    assert "changed after the forward pass" in viz.trace(f).notes[0]


def test_weights_that_no_variable_holds_stay_inputs():
    x = [Micrograd(1.0), Micrograd(2.0)]
    assert sum(not wire.gate for wire in viz.trace(MLP(2, [1])(x)).wires) == 5


def test_a_right_engine_is_given_the_innocent_reason():
    a, b = Micrograd(2.0), Micrograd(3.0)
    f = a * b
    f.backward()
    a.grad = b.grad = 0
    assert "has been zeroed since" in viz.trace(f).root.remark
    (a * a * b).backward()
    f.backward()
    assert "not zeroed" in viz.trace(f).root.remark


def test_under_record_an_input_outlives_its_variable():
    def line(x):
        slope, offset = Micrograd(2.0), Micrograd(-3.0)
        return (x * slope + offset) * 5

    x = Micrograd(4.0)
    with viz.record():
        f = line(x)
        during = viz.trace(f)
    for trace in during, viz.trace(f):
        inputs = {wire.name: wire.gradient for wire in trace.wires if not wire.gate}
        assert inputs == {"x": 10, "slope": 20, "offset": 5}
