"""Under `viz.record()`, the user's functions are boxes and their variables name the wires."""

import bdb
import cProfile
import gc
import pickle
import pstats
import sys
import threading
import weakref
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from scalar_gpt import linear, recorded_loss

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.viz.readers.recording.record import recent
from gradwire.viz.readers.variables import attribute_names, names_in


def wrapped(cls, other):
    return other if isinstance(other, cls) else cls(other)


class Slotted:
    """A student's class that cannot be hashed, weakly referred to or given an attribute."""

    __slots__ = ("_children", "_local_grads", "data", "grad")
    __hash__ = None

    def __init__(self, data, children=(), local_grads=()):
        self.data, self.grad, self._children, self._local_grads = data, 0, children, local_grads

    def __add__(self, other):
        other = wrapped(type(self), other)
        return type(self)(self.data + other.data, (self, other), (1, 1))

    def __mul__(self, other):
        return self.times(wrapped(type(self), other))

    def times(self, other):
        return type(self)(self.data * other.data, (self, other), (other.data, self.data))

    __radd__ = __add__


class Open(Slotted):
    pass


ENGINES = pytest.mark.parametrize("Value", [ag.Value, Slotted, Open])


def square(side):
    area = side * side
    return area


def paths(trace):
    return [trace.path(group) for group in trace.groups]


@ENGINES
def test_calls_are_groups_and_variables_are_names(Value):
    def total(a, b):
        return square(a + b) + square(b)

    x, y = Value(1.0), Value(2.0)
    with viz.record():
        f = total(x, y) * x
    trace = viz.trace(f)
    assert paths(trace) == ["total", "total/square#1", "total/square#2"]
    assert [(w.name, w.value) for w in trace.wires] == [
        *[("x", 1), ("y", 2), ("side", 3), ("area", 9), ("area", 4), ("total", 13), ("f", 13)]
    ]
    assert trace["x"].gradient == 19


@ENGINES
def test_lists_are_vectors_and_matrices(Value):
    def model(x, state):
        x = linear(x, state["first"])
        x = linear(x, state["second"])
        return x[0] * x[1]

    state = {
        key: [[Value(1.0 + i + j) for j in range(2)] for i in range(2)]
        for key in ("first", "second")
    }
    inputs = [Value(1.0), Value(2.0)]
    with viz.record():
        loss = model(inputs, state)
    trace = viz.trace(loss)
    lists = {(x.name, x.shape, trace.path(x.group)) for x in trace.lists}
    assert {("first", (2, 2), ""), ("inputs", (2,), ""), ("x", (2,), "model")} <= lists
    assert trace["second[1][0]"].value == 2
    assert [wire.value for wire in trace.order if wire.name == "x[0]"] == [5, 21]


@ENGINES
def test_a_layer_is_named_after_its_class(Value):
    class Neuron:
        def __init__(self):
            self.w, self.b = [Value(1.0), Value(2.0)], Value(3.0)

        def __call__(self, x):
            return self.forward(x)

        def forward(self, x):
            return self.weighted(x) + self.b

        def weighted(self, x):
            return self.w[0] * x[0] + self.w[1] * x[1]

    with viz.record():
        out = Neuron()([Value(4.0), Value(5.0)])
    trace = viz.trace(out)
    assert paths(trace) == ["Neuron", "Neuron/weighted"]
    assert trace["w[1]"].gradient == 5 and trace["b"].value == 3


def test_our_modules_have_one_box_and_labels_stay():
    class Twice(nn.Module):
        def forward(self, x):
            doubled = x * 2
            doubled.label = "2x"
            again = doubled * 1.5
            return square(again)

    with viz.record():
        y = Twice()(ag.Tensor([1.0])).sum()
    trace = viz.trace(y)
    assert paths(trace) == ["Twice", "Twice/square"]
    assert trace["2x"].value == 2 and trace["again"].value == 3


def test_what_is_no_call_of_the_users_is_no_box():
    def logged(function):
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)

        return wrapper

    @contextmanager
    def stage():
        with ag.group("stage"):
            yield

    def doubles(x):
        yield x * 2

    with viz.record(), stage():
        y = logged(square)((lambda v: v + 1)(next(doubles(ag.Value(1.0)))))
    assert paths(viz.trace(y)) == ["stage", "stage/square"]


def test_recursion_exceptions_and_no_grad():
    def power(x, n):
        if n == 0:
            raise ArithmeticError
        try:
            return x * power(x, n - 1)
        except ArithmeticError:
            return x + 0.5

    with viz.record():
        y = power(ag.Value(2.0), 3) + 1
        with ag.no_grad():
            z = square(y)
    assert paths(viz.trace(y)) == ["power", "power/power", "power/power/power"]
    assert y.group is None and z.inputs == ()


def test_transforms_give_the_same_numbers():
    with viz.record():
        slope = ag.grad(square)(3.0), ag.grad(ag.grad(square))(3.0)
    assert slope == (6.0, 2.0)


def test_a_recorded_graph_pickles_with_its_boxes():
    with viz.record():
        y = square(ag.Value(3.0))
    assert paths(viz.trace(pickle.loads(pickle.dumps(y)))) == ["square"]


def test_names_that_are_given_win():
    x = ag.Value(3.0)
    with viz.record():
        y = square(x)
    assert [wire.name for wire in viz.trace(y, names={x: "a"}).wires] == ["a", "y"]


def test_nothing_is_left_on_and_other_threads_are_not_recorded():
    hooks, made = (sys.getprofile(), sys.gettrace()), []
    with pytest.raises(KeyError), viz.record(), viz.record():
        thread = threading.Thread(target=lambda: made.append(square(ag.Value(1.0))))
        thread.start()
        thread.join()
        raise KeyError
    assert (sys.getprofile(), sys.gettrace()) == hooks
    assert made[0].group is None and square(ag.Value(1.0)).group is None


def test_recordings_do_not_pile_up():
    def once(Value):
        with viz.record():
            return square(Value(2.0))

    gone = weakref.ref(once(Open))
    for _ in range(30):
        once(Slotted), once(ag.Value)
    gc.collect()
    assert gone() is None and len(recent) <= 12


def test_cprofile_goes_on_counting():
    with cProfile.Profile() as profile:
        with viz.record():
            y = square(square(ag.Value(3.0)))
        square(y)
    calls = {key[2]: row[0] for key, row in pstats.Stats(profile).stats.items()}
    assert calls["square"] == 3 and paths(viz.trace(y)) == ["square#1", "square#2"]


def test_a_profile_function_hears_every_call():
    heard, before = [], sys.getprofile()

    def profiler(frame, event, _):
        heard.append((frame.f_code.co_name, event))

    sys.setprofile(profiler)
    try:
        with viz.record():
            y = square(ag.Value(3.0))
        assert sys.getprofile() is profiler
    finally:
        sys.setprofile(before)
    assert heard.count(("square", "call")) == heard.count(("square", "return")) == 1
    assert paths(viz.trace(y)) == ["square"]


@pytest.mark.parametrize("profiled", [False, True])
def test_a_debugger_stops_at_every_line(profiled):
    lines, profile = [], cProfile.Profile()

    class Stepper(bdb.Bdb):
        def user_line(self, frame):
            if frame.f_code is square.__code__:
                lines.append(frame.f_lineno - frame.f_code.co_firstlineno)
            self.set_step()

    def program():
        with viz.record():
            return square(ag.Value(3.0)) + 1

    before = sys.gettrace()
    if profiled:
        profile.enable()
    try:
        y = Stepper().runcall(program)
    finally:
        profile.disable()
        sys.settrace(before)
    assert lines == [1, 2] and viz.trace(y)["area"].group.name == "square"


def test_a_scalar_gpt_has_its_authors_boxes():
    trace = viz.trace(recorded_loss(ag.Value, (1, 2, 0), heads=2, vocabulary=3, width=4))
    inside = [group.name for group in trace.groups if trace.path(group.parent) == "gpt#1"]
    assert sorted(inside) == ["attention", "linear", "mlp", "rmsnorm", "rmsnorm"]
    assert "gpt#2/attention/head#2/softmax" in paths(trace)
    assert trace["layer0.wq[3][1]"].gradient and trace["wte[1][0]"].gate is None
    assert {"q", "logits", "layer0.up"} <= {held.name for held in trace.lists}


def test_keys_that_clash_keep_their_dicts_name():
    def rows():
        return [ag.Value(1.0), ag.Value(2.0)]

    names = names_in({"layers": [{"w": rows()}, {"w": rows()}], "state": {"b": rows()}})
    assert list(names.values())[::2] == ["layers.0.w[0]", "layers.1.w[0]", "b[0]"]


def test_looking_for_names_runs_none_of_the_users_code():
    class Touchy:
        def __getattribute__(self, name):
            raise SystemExit(name)

        def __add__(self, other):
            return self

    @dataclass(slots=True)
    class Model:
        bias: object

    touchy, model = [Touchy()], Model(ag.Value(1.0))
    assert attribute_names()[id(model.bias)] == "bias" and names_in({"touchy": touchy}) == {}


def test_calls_are_numbered_in_the_order_in_which_they_ran():
    def square(x):
        return x * x

    with viz.record():
        first, second = square(ag.Value(2.0)), square(ag.Value(3.0))
        y = second + first
    trace = viz.trace(y)
    assert [trace.path(trace[x].group) for x in ("first", "second")] == ["square#1", "square#2"]
