"""Never a stale answer: what cannot be traced is refused, and what changes is noticed."""

import contextlib
import copy
import functools
import math
import operator
import os
import random
import threading
import weakref
from collections import ChainMap, OrderedDict, UserDict, defaultdict, deque
from contextvars import ContextVar
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire import nn
from gradwire.autograd import Value

X = [1.0, 2.0, 6.0]  # the mean is 3


def assign(value):
    value.data = 1.0


def swallow(value):
    try:
        return value.data
    except TypeError:
        return 0.0


@pytest.mark.parametrize(
    "leak, remedy",
    [
        (lambda v: 1.0 if v > 0 else 2.0, "ag.where"),
        (lambda v: max(v, 0), "ag.maximum"),
        (lambda v: sorted([v, v * 2])[0], "ag.maximum"),
        (lambda v: v.data, "ag.where and ag.maximum"),
        (lambda v: (v * 2).item(), "ag.where"),
        (lambda v: float(v > 0), "ag.where"),
        (lambda v: [1.0, 2.0][v > 0], "ag.where"),
        (lambda v: [1.0, 2.0][int(v)], "int"),
        (lambda v: [1.0, 2.0][v], r"scores\[y\]"),
        (lambda v: np.ones(2)[v], r"scores\[y\]"),
        (lambda v: ag.jit(abs).value_and_grad([], X)[0], "plain function"),
        (math.exp, "ag.exp"),
        (copy.deepcopy, "copy"),
        (lambda v: v.grad, "create_graph=True"),
        (lambda v: (v * v).backward(), "create_graph=True"),
        (lambda v: ag.gradients(v * v, [v])[0], "create_graph=True"),
        (assign, "outside the function"),
        (swallow, "ag.where"),
    ],
)
def test_no_number_reaches_python(leak, remedy):
    w, other = Value(2.0), Value(3.0)
    for function in (leak, lambda x: x * leak(w), lambda x: x * leak(other)):
        with pytest.raises(TypeError, match=remedy):
            ag.jit(function, [w])(X)
    assert (w.data, w.grad, max(w, other)) == (2.0, 0.0, other)


def test_other_threads_use_values_during_a_trace():
    found = []

    def elsewhere():
        v = Value(3.0)
        max(v * v, 0).backward()
        found.append((v.detach().data, v.grad))

    def function(x):
        thread = threading.Thread(target=elsewhere)
        thread.start()
        thread.join()
        return x

    assert ag.jit(function)(X).data == 3.0 and set(found) == {(3.0, 6.0)}


def test_other_values_are_read_afresh_and_get_their_gradient():
    w, scale, base = Value(2.0), Value(1.0), Value(1.0)
    offset = base * 5
    kernel = ag.jit(lambda x: w * x * scale.exp().log() + offset, [w])
    assert kernel(X).data == pytest.approx(11)
    w.data, scale.data = 1.0, 10.0
    assert kernel.value_and_grad([3.0], X) == (pytest.approx(95), pytest.approx([30]))
    kernel(X).backward()
    assert (w.grad, scale.grad, base.grad) == pytest.approx((30, 3, 5))


def test_a_node_made_from_the_parameters_beforehand_is_refused():
    w = Value(2.0)
    square = (w * w).exp()
    with pytest.raises(ValueError, match="compute it inside the function"):
        ag.jit(lambda x: square * x, [w])(X)


def test_no_grad_inside_stops_the_gradient():
    w = Value(2.0)

    def function(x):
        with ag.no_grad():
            target = w * x
        return w * target

    assert ag.jit(function, [w]).value_and_grad([3.0], X) == (27.0, [9.0])


def test_randomness_and_counters_are_refused():
    rng, counter, dropout = np.random.default_rng(0), iter(range(99)), nn.Dropout(1e-9)
    for function in [
        lambda x: x * (random.random() > 1e-9),
        lambda x: x * (np.random.rand() > 1e-9),
        lambda x: x * (rng.random() > 1e-9),
        lambda x: x * next(counter),
        lambda x: x * Value(next(counter)),
        lambda x: x * np.random.default_rng().random(),
        lambda x: x * random.SystemRandom().random(),
        lambda x: sum(dropout([x, x])),
    ]:
        with pytest.raises(TypeError, match="differs from call to call"):
            ag.jit(function)(X)


def test_eval_and_train_are_noticed():
    dropout = nn.Dropout(0.5)
    kernel = ag.jit(lambda x: sum(dropout([x, x])))
    dropout.eval()
    assert kernel(X).data == 6.0
    dropout.train()
    with pytest.raises(TypeError, match="dropout"):
        kernel(X)


GAIN = 1.0


def amplify(x, settings):
    return GAIN * settings.shape(x) * settings.factor


def test_python_variables_are_followed(monkeypatch):
    number, value, weights, table, array = 1.0, Value(1.0), [[1.0]], {"k": 1.0}, np.ones(2)
    settings = SimpleNamespace(factor=1.0, shape=lambda x: x, steps=0)

    def function(x):
        return amplify(x, settings) * number * value * sum(weights[0]) * table["k"] * array[1]

    def doubled():
        expected.append(2 * expected[-1])
        return kernel(X).data == expected[-1]

    kernel, expected = ag.jit(function), [1.5]
    assert doubled()
    number = 2.0
    assert doubled()
    value += 1
    assert doubled()
    weights[0][0] = 2.0
    assert doubled()
    weights[0].append(2.0)
    assert doubled()
    table["k"] = 2.0
    assert doubled()
    array[1] = 2.0
    assert doubled()
    settings.factor = 2.0
    assert doubled()
    settings.shape = lambda x: x + x
    assert doubled()
    monkeypatch.setitem(globals(), "GAIN", 2.0)
    assert doubled()

    traces = list(kernel._traces.values())
    settings.steps += 1  # which the function does not read
    assert kernel(X).data == expected[-1] and next(iter(kernel._traces.values())) is traces[0]
    del settings.factor
    with pytest.raises(AttributeError):
        kernel(X)


def test_a_replaced_weight_is_noticed():
    model = nn.MLP(1, [2, 1], activation="tanh")
    kernel = ag.jit(model, model.parameters())
    kernel([[1.0]])
    model.layers[0].neurons[1].w[0] = fresh = Value(0.25)
    loss = kernel([[1.0]])
    loss.backward()
    plain = model([1.0])
    assert [loss.data, fresh.grad] == pytest.approx([plain.data, *ag.gradients(plain, [fresh])])


def test_rows_of_another_width_are_traced_again():
    kernel = ag.jit(sum)
    assert [kernel(np.ones((3, width))).data for width in (2, 5, 0, 2)] == [2, 5, 0, 2]


def test_a_traced_value_prints(capsys):
    assert ag.jit(lambda x: print(x) or x[0])([[2.0]]).data == 2.0
    assert capsys.readouterr().out.startswith("[Value(traced)]\n")


class Base:
    rate = 1.0

    def scale(self, x):
        return self.rate * GAIN * x

    def __getitem__(self, index):
        return GAIN

    @classmethod
    def shared(cls):
        return cls.rate

    @property
    def gain(self):
        return GAIN


class Derived(Base):
    def scale(self, x):
        return super().scale(x)


class Slotted:
    __slots__ = ("rate",)

    def __init__(self):
        self.rate = 1.0


def item(key):
    return lambda held, patch: held.__setitem__(key, 2)


def attribute(held, patch):
    held.rate = 2.0


def gain(held, patch):
    patch.setitem(globals(), "GAIN", 2.0)


def class_attribute(held, patch):
    patch.setattr(Base, "rate", 2.0)


def table(**columns):
    return pytest.importorskip("pandas").DataFrame(columns)


def cell(held, patch):
    held.loc[0, "a"] = 2.0


def on_subclass(held, patch):
    patch.setattr(Derived, "rate", 2.0, raising=False)


def on_instance(held, patch):
    held.scale = lambda x: 2


def reorder(held, patch):
    held["a"] = held.pop("a")


class Slotless:
    rate = 1.0


class Twice:
    rate = 2.0


@dataclass
class Settings:
    rate: float = 1.0


class Pair(NamedTuple):
    first: list
    second: int


def matched(settings):
    match settings:
        case Settings(rate=1.0):
            return 1
    return 2


def slider():
    traitlets = pytest.importorskip("traitlets")
    return type("Slider", (traitlets.HasTraits,), {"value": traitlets.Float(1.0)})()


# How to make an object, how a function reads 1 from it, and how that comes to be 2
ROUTES = {
    "long array": (lambda: np.ones(50_000), lambda a: a[-1], item(-1)),
    "long list": (lambda: [1.0] * 50_000, lambda a: a[-1], item(-1)),
    "view": (lambda: np.ones(4)[::2], lambda a: a[1], lambda a, _: a.base.fill(2)),
    "deque": (lambda: deque([1.0]), lambda a: a[0], item(0)),
    "bytearray": (lambda: bytearray([1]), lambda a: a[0], item(0)),
    "set": (lambda: {1.0}, len, lambda a, _: a.add(5.0)),
    "new key": (dict, lambda a: a.get("k", 1), item("k")),
    "bound built-in": (lambda: {"k": 1}.get, lambda a: a("k"), lambda a, _: a.__self__.update(k=2)),
    "table": (lambda: table(a=[1.0]), lambda a: a["a"].sum(), cell),
    "table with text": (lambda: table(a=[1.0], b=["b"]), lambda a: a.a.sum(), cell),
    "getattr": (lambda: SimpleNamespace(rate=1), lambda a: getattr(a, "RATE".lower()), attribute),
    "__dict__": (Derived, lambda a: a.__dict__.get("rate", 1), attribute),
    "slot": (Slotted, lambda a: a.rate, attribute),
    "hidden default": (Derived, lambda a: a.rate, attribute),
    "class attribute": (Derived, lambda a: a.scale(1), class_attribute),
    "class method": (lambda: Derived, lambda a: a.shared(), class_attribute),
    "super": (Derived, lambda a: a.scale(1), gain),
    "operator": (Derived, lambda a: a[0], gain),
    "property": (Derived, lambda a: a.gain, gain),
    "made inside": (lambda: Derived, lambda a: a()[0], gain),
    "method": (Derived, lambda a: a.scale(1), lambda _, p: p.setattr(Base, "scale", lambda *_: 2)),
    "on a subclass": (Derived, lambda a: a.rate, on_subclass),
    "method on an instance": (Derived, lambda a: a.scale(1), on_instance),
    "another class": (Slotless, lambda a: a.rate, lambda a, _: setattr(a, "__class__", Twice)),
    "another __dict__": (
        Derived,
        lambda a: a.rate,
        lambda a, _: setattr(a, "__dict__", {"rate": 2}),
    ),
    "reordered": (lambda: {"a": 1, "b": 2}, lambda a: [*a.values()][0], reorder),
    "moved to the end": (
        lambda: OrderedDict(a=1, b=2),
        lambda a: [*a.values()][0],
        lambda a, _: a.move_to_end("a"),
    ),
    "default factory": (
        lambda: defaultdict(lambda: 1),
        lambda a: a.default_factory(),
        lambda a, _: setattr(a, "default_factory", lambda: 2),
    ),
    "dataclass": (Settings, lambda a: a.rate, attribute),
    "named tuple": (lambda: Pair([1], 0), lambda a: a.first[0], lambda a, _: a[0].insert(0, 2)),
    "match": (Settings, matched, attribute),
    "requires_grad": (
        lambda: Value(0.0),
        lambda a: 2 - a.requires_grad,
        lambda a, _: setattr(a, "requires_grad", False),
    ),
    "UserDict": (lambda: UserDict(k=1), lambda a: a["k"], item("k")),
    "ChainMap": (lambda: ChainMap({"k": 1}), lambda a: a["k"], item("k")),
    "traitlets": (slider, lambda a: a.value, lambda a, _: setattr(a, "value", 2)),
    "attrgetter": (Settings, lambda a: operator.attrgetter("rate")(a), attribute),
    "environment": (dict, lambda _: int(os.getenv("GAIN", 1)), lambda _, p: p.setenv("GAIN", "2")),
    "eval": (dict, lambda _: eval("GAIN"), gain),
    "globals": (dict, lambda _: globals()["GAIN"], gain),
    "weak reference": (lambda: weakref.ref(Base), lambda a: a().rate, class_attribute),
    "context variable": (lambda: ContextVar("", default=1), ContextVar.get, lambda a, _: a.set(2)),
}
UNSEEN = {"table", "table with text", *list(ROUTES)[list(ROUTES).index("UserDict") :]}


@pytest.mark.parametrize("route", ROUTES)
def test_a_change_is_noticed_by_any_route(route, monkeypatch):
    make, read, change = ROUTES[route]
    held = make()
    kernel = ag.jit(lambda x: x * read(held))
    assert kernel(X).data == 3.0
    ((_, watch),) = kernel._traces.values()
    assert not watch.differs() and bool(kernel.doubt) == (route in UNSEEN)
    change(held, monkeypatch)
    assert kernel(X).data == 6.0


def test_a_coin_from_a_new_generator_is_never_frozen():
    kernel, seen = ag.jit(lambda x: x * (np.random.default_rng().random() < 0.5)), set()
    for _ in range(80):
        with contextlib.suppress(TypeError):  # its two traces differed
            seen.add(kernel(X).data)
    assert seen == {0.0, 3.0} and "default_rng" in repr(kernel)


def test_a_file_is_read_at_each_call_and_the_same_tape_is_not_compiled_again(tmp_path):
    name = str(tmp_path / "gain.txt")
    kernel, compilations = ag.jit(lambda x: x * float(np.loadtxt(name))), []
    for number in (1.0, 1.0, 2.0):
        np.savetxt(name, [number])
        assert kernel(X).data == 3 * number
        compilations.append(kernel._traces[((),)][0])
    assert compilations[0] is compilations[1] is not compilations[2]


def test_a_function_that_counts_its_calls_runs_at_each():
    calls = []
    kernel = ag.jit(lambda x: calls.append(0) or (x if len(calls) < 5 else 2 * x))
    assert [kernel(X).data for _ in range(5)] == [3, 3, 3, 6, 6]


def test_a_variable_in_a_users_gate_is_followed(monkeypatch):
    scale, w = ag.Gate("s", "s", lambda x: GAIN * x, derivatives=[lambda x, out: GAIN]), Value(1.0)
    kernel = ag.jit(lambda x: scale(w * x), [w])
    assert kernel.value_and_grad([1.0], X) == (3.0, [3.0])
    monkeypatch.setitem(globals(), "GAIN", 2.0)
    assert kernel.value_and_grad([1.0], X) == (6.0, [6.0])


def test_a_method_given_to_value_is_followed(monkeypatch):
    kernel = ag.jit(lambda x: x.boosted())
    for factor in (1, 2):
        monkeypatch.setattr(Value, "boosted", lambda x, k=factor: k * x, raising=False)
        assert kernel(X).data == 3 * factor


def test_a_reordered_dict_of_layers_is_noticed():
    class Net(nn.Module):
        def __init__(self):
            self.steps = {"a": nn.ReLU(), "b": nn.Sigmoid()}

        def forward(self, x):
            return functools.reduce(lambda x, step: step(x), self.steps.values(), -x)

    net = Net()
    kernel = ag.jit(net)
    assert kernel(X).data == 0.5 and not kernel.doubt
    reorder(net.steps, None)
    assert kernel(X).data == pytest.approx(np.mean(1 / (1 + np.exp(X))))


@pytest.mark.parametrize("new", [Value(1.0), 1.0, np.float64(1), np.ones(()), ag.Tensor(1.0)])
def test_a_value_in_a_long_list_replaced_by_an_equal_one_is_noticed(new):
    weights = [Value(1.0) for _ in range(20)]
    kernel, old = ag.jit(lambda x: x * weights[11]), weights[11]
    kernel(X)
    weights[11], old.data = new, 1.0
    kernel(X)
    old.data = 5.0
    assert kernel(X).item() == 3.0


def test_what_only_a_constructor_reads_is_not_a_reason_to_trace_again(tmp_path):
    @dataclass
    class Config:
        rate: float
        folder: object

        def __post_init__(self):
            self.noise = np.random.default_rng().random()

    config = Config(2.0, tmp_path)
    kernel = ag.jit(lambda x: config.rate * x * isinstance(config, Config))
    assert kernel(X).data == 6.0 and not kernel.doubt
