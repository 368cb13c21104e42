"""Steps that `fit(jit=True)` takes in machine code are those that the optimizer would take."""

import copy
import itertools
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from gradwire import autograd as ag
from gradwire import nn
from gradwire.autograd.compiler.step_loop import StepLoop

rng = np.random.default_rng(0)
X, Y, CLASSES = rng.normal(size=(21, 4)), rng.normal(size=21), rng.integers(0, 3, 21)
fit = partial(nn.fit, progress=False)
MODELS = {
    "Tensor": lambda: nn.Sequential(nn.Linear(4, 5), nn.Tanh(), nn.Linear(5, 1)),
    "Value": lambda: nn.MLP(4, [3, 1], "tanh"),
}
KINDS = pytest.mark.parametrize("kind", MODELS)


@pytest.fixture(autouse=True)
def steps_in_machine_code(monkeypatch):
    """How many each call took."""
    counts, run = [], StepLoop.run

    def counted(*arguments):
        taken = run(*arguments)
        counts.append(len(taken.records))
        return taken

    monkeypatch.setattr(StepLoop, "run", counted)
    np.random.seed(0)
    return counts


def both_ways(model, train):
    """What `train(model, jit)` gives, and the weights, without and with the compiler."""
    results = []
    for jit in (False, True):
        np.random.seed(0)
        twin = copy.deepcopy(model)
        history = train(twin, jit)
        series = history.batch_loss, *history.values(), *history.grad_norms.values()
        results.append(np.concatenate([*series, *[p.data for p in twin.parameters()]], None))
    return results


@KINDS
@pytest.mark.parametrize(
    "name, settings",
    [
        ("SGD", {}),
        ("SGD", {"momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1}),
        ("SGD", {"momentum": 0.9, "nesterov": True}),
        ("Adagrad", {"lr_decay": 0.1, "initial_accumulator_value": 0.5}),
        ("RMSprop", {}),
        ("RMSprop", {"momentum": 0.5, "centered": True, "weight_decay": 0.1}),
        ("Adam", {"weight_decay": 0.1}),
        ("AdamW", {"betas": [0.8, 0.9]}),
        ("Rprop", {}),
    ],
)
def test_each_rule_gives_numpys_bits(kind, name, settings, steps_in_machine_code):
    """A subclass is the user's own, so its steps run in NumPy, on the same gradients."""
    ours, model, results = getattr(nn.optim, name), MODELS[kind](), []
    for rule in (type("Mine", (ours,), {}), ours):
        assert not steps_in_machine_code
        np.random.seed(0)
        twin = copy.deepcopy(model)
        optimizer = rule(twin.parameters(), lr=0.01, **settings)
        history = fit(twin, X, Y, optimizer=optimizer, epochs=5, batch_size=4, jit=True)
        slopes = [p.grad for p in twin.parameters()]
        results.append([history.batch_loss, twin.state_dict(), optimizer.state_dict(), slopes])
    assert_equal(*results)
    assert sum(steps_in_machine_code) >= 25


@KINDS
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"batch_size": 5},
        {"epochs": np.int64(7)},
        {"batch_size": np.int32(5)},
        {"batch_size": 7, "shuffle": False},
        {"batch_size": 1, "epochs": 2},
        {"batch_size": 100, "clip_norm": 0.05},
        {"batch_size": 4, "clip_norm": 0.05, "clip_value": 0.02},
        {"validation": (X[:5], Y[:5])},
    ],
    ids=str,
)
def test_the_history_is_the_eager_one(kind, options, steps_in_machine_code):
    def train(model, jit):
        return fit(model, X, Y, jit=jit, **{"epochs": 20} | options)

    assert_allclose(*both_ways(MODELS[kind](), train), 1e-9, 1e-12)
    assert max(steps_in_machine_code) > 1 or "validation" in options


def test_a_setting_that_changes_between_epochs_is_followed():
    def train(model, jit):
        optimizer = nn.optim.SGD(model.parameters(), 0.05)
        momenta = itertools.cycle([0, 0.5, 0.9])

        def rate(_):
            optimizer.param_groups[0]["momentum"] = next(momenta)
            return 1.0

        schedule = nn.optim.lr_scheduler.LambdaLR(optimizer, rate)
        return fit(model, X, Y, optimizer=optimizer, scheduler=schedule, batch_size=4, jit=jit)

    assert_allclose(*both_ways(MODELS["Tensor"](), train), 1e-7, 1e-10)


def test_a_weight_that_joins_late_has_its_own_count_of_steps():
    def train(model, jit):
        first = model.parameters()[0]
        first.requires_grad = False

        def thaw(history):
            first.requires_grad = history.epochs >= 2

        return fit(model, X, Y, epochs=6, batch_size=4, callback=thaw, jit=jit)

    assert_allclose(*both_ways(MODELS["Tensor"](), train), 1e-9, 1e-12)


@KINDS
@pytest.mark.parametrize("batch_size", [None, 4])
def test_divergence_in_mid_loop_keeps_the_last_good_weights(kind, batch_size):
    def train(model, jit):
        optimizer = nn.optim.SGD(model.parameters(), 100, 0.5)
        with pytest.raises(nn.Diverged, match="inf first came out of") as stop:
            fit(model, X, Y, optimizer=optimizer, epochs=500, batch_size=batch_size, jit=jit)
        steps = {int(state["step"]) for state in optimizer.state_dict()["state"].values()}
        assert steps == {len(stop.value.history.batch_loss) - 1}
        return stop.value.history

    model = nn.Linear(4, 1) if kind == "Tensor" else nn.MLP(4, [1])
    assert_allclose(*both_ways(model, train), 1e-9)


def test_a_nan_in_a_branch_not_taken_does_not_stop_the_loop(steps_in_machine_code):
    """Only the last row takes the other branch, and the first steps do not meet it."""

    def loss(output, y):
        return ag.where(y > 0, ag.sqrt(y * (1 + output * output)), output).mean()

    def train(model, jit):
        y = np.r_[np.ones(20), -1.0]
        return fit(model, X, y, loss, epochs=3, batch_size=3, shuffle=False, jit=jit)

    assert_allclose(*both_ways(MODELS["Tensor"](), train), 1e-9, 1e-12)
    assert sum(steps_in_machine_code) >= 14


def test_a_gradient_whose_squares_vanish_keeps_its_length():
    def train(model, jit):
        return fit(model, X, Y, lambda out, y: 1e-200 * nn.mse_loss(out, y), epochs=7, jit=jit)

    eager, compiled = both_ways(MODELS["Tensor"](), train)
    assert eager.all()
    assert_allclose(eager, compiled, 1e-9)


def test_an_interrupt_leaves_the_weights_that_the_history_leads_to(monkeypatch):
    run, calls = StepLoop.run, itertools.count()

    def interrupted(*arguments):
        taken = run(*arguments)
        if next(calls) == 3:
            raise KeyboardInterrupt
        return taken

    model = MODELS["Value"]()
    twin = copy.deepcopy(model)
    monkeypatch.setattr(StepLoop, "run", interrupted)
    history = fit(model, X, Y, epochs=10**7, jit=True)
    assert history.interrupted and history.epochs == len(history.batch_loss) > 3
    assert history == fit(twin, X, Y, epochs=history.epochs, jit=True)
    assert_equal(model.state_dict(), twin.state_dict())


@pytest.mark.parametrize("scale", [1.0, 1e6])
def test_an_exact_fit_can_go_on_training(scale):
    """Its loss is all rounding, which differs between the kernel and the graph."""
    model, rows = nn.Linear(4, 1), scale * X
    y = rows @ model.weight.data[0] + model.bias.data
    optimizer = nn.optim.SGD(model.parameters(), 0.01 / scale**2)
    assert max(fit(model, rows, y, optimizer=optimizer, jit=True)["loss"]) < 1e-25 * scale**2


def test_a_classifier_that_is_sure_can_go_on_training():
    model = nn.Linear(3, 3)
    model.weight.data, model.bias.data = 23 * np.eye(3), np.zeros(3)
    rows = np.eye(3)[CLASSES] + 0.01 * X[:, :3]
    assert fit(model, rows, CLASSES, nn.cross_entropy, jit=True)["loss"][-1] < 1e-9
