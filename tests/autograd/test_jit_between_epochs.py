"""Whatever the user's code does between epochs, `fit(jit=True)` ends where `jit=False` does."""

import copy
import itertools
import sys
from collections import UserDict
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from gradwire import nn
from gradwire.autograd import Tensor, Value
from gradwire.nn.optim.lr_scheduler import LambdaLR, LRScheduler

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(21, 4)), rng.normal(size=21)
fit = partial(nn.fit, progress=False)
BOTH = pytest.mark.parametrize("jit", [False, True])


@pytest.fixture(params=["Tensor", "Value"])
def model(request):
    nn.manual_seed(0)
    if request.param == "Value":
        return nn.MLP(4, [3, 1], "tanh")
    return nn.Sequential(nn.Linear(4, 5), nn.Tanh(), nn.Linear(5, 1))


def weights(model):
    return np.concatenate([p.data for p in model.parameters()], None)


def assert_alike(model, train):
    results = []
    for jit in (False, True):
        np.random.seed(0)
        train(twin := copy.deepcopy(model), partial(fit, twin, X, Y, batch_size=4, jit=jit))
        results.append(weights(twin))
    assert_allclose(*results, 1e-9, 1e-12)


@BOTH
def test_a_callback_that_loads_a_checkpoint_and_raises_keeps_it(model, jit):
    saved = copy.deepcopy(model.state_dict())

    def go_back(history):
        model.load_state_dict(saved)
        raise StopIteration

    with pytest.raises(StopIteration):
        fit(model, X, Y, batch_size=2, callback=go_back, jit=jit)
    assert_equal(model.state_dict(), saved)


@pytest.mark.parametrize("learns", [False, True])
def test_divergence_just_after_a_weight_is_frozen_or_thawed(model, learns):
    def train(twin, fit):
        first, *_, last = twin.parameters()
        first.requires_grad = not learns

        def spoil(_):
            first.requires_grad, last.data = learns, last.data * np.nan

        with pytest.raises(nn.Diverged):
            fit(callback=spoil)
        assert np.isfinite(weights(twin)).all()

    assert_alike(model, train)


@BOTH
def test_a_group_that_a_callback_adds_is_trained_like_the_others(model, jit):
    late, optimizer = Value(1.0), nn.optim.SGD(model.parameters(), 0.1)

    def add(history):
        if history.epochs == 2:
            optimizer.add_param_group({"params": [late]})

    options = {"penalty": lambda _: late * late, "callback": add, "epochs": 7, "jit": jit}
    fit(model, X, Y, optimizer=optimizer, **options)
    assert late.data == pytest.approx(0.8**5)


@BOTH
def test_a_group_added_just_before_divergence_stays_in_the_optimizer(model, jit):
    late, optimizer = Value(1.0), nn.optim.SGD(model.parameters(), 0.1)

    def add(_):
        optimizer.add_param_group({"params": [late]})
        model.parameters()[0].data *= np.nan

    with pytest.raises(nn.Diverged):
        fit(model, X, Y, optimizer=optimizer, batch_size=2, callback=add, jit=jit)
    late.grad = 1.0
    optimizer.step()
    assert late.data == 0.9


@pytest.mark.parametrize("way", ["closure", "default", "unseen"])
def test_a_schedule_may_read_the_model(model, way):
    def train(twin, fit):
        own, settings = twin.parameters(), UserDict(model=twin)

        def factor(parameters):
            return 1 / (1 + nn.utils.grad_norm(parameters))

        schedule = {
            "closure": lambda _: factor(twin.parameters()),
            "default": lambda _, own=own: factor(own),
            "unseen": lambda _: factor(settings["model"].parameters()),
        }[way]
        optimizer = nn.optim.SGD(twin.parameters(), 0.1)
        fit(scheduler=LambdaLR(optimizer, schedule), epochs=6)

    assert_alike(model, train)


class Shrink(LRScheduler):
    def rate(self, base, epoch):
        for p in self.optimizer.parameters():
            p.data = 0.9 * p.data
        return base


def test_a_scheduler_of_ones_own_may_change_the_model(model):
    assert_alike(model, lambda twin, fit: fit(scheduler=Shrink(nn.optim.Adam(twin.parameters()))))


@BOTH
@pytest.mark.parametrize("rule", [nn.optim.AdamW, partial(nn.optim.SGD, momentum=0.9)])
def test_a_frozen_weight_stays_where_it_is(model, rule, jit):
    first, optimizer = model.parameters()[0], rule(model.parameters())
    fit(model, X, Y, optimizer=optimizer, epochs=3, jit=jit)
    first.requires_grad, before, others = False, np.copy(first.data), weights(model)
    fit(model, X, Y, optimizer=optimizer, epochs=7, jit=jit)
    assert_equal(first.data, before)
    assert not np.any(first.grad)
    assert (weights(model) != others).sum() == others.size - before.size


def test_the_data_of_a_weight_in_a_variable_is_refused_and_a_copy_is_not():
    layer = nn.Linear(4, 1)
    held = layer.weight.data[0]
    train = partial(fit, layer, X, Y, penalty=lambda w: ((w[1] - held) ** 2).sum(), jit=True)
    with pytest.raises(TypeError, match="weight.detach"):
        train()
    held = held.copy()
    assert train().epochs == 100


def test_clipping_where_the_squares_of_the_layers_lengths_overflow_together():
    def train(twin, fit):
        for p in twin.parameters():
            p.data = np.ones(p.shape)
        shift = Tensor(0.0)
        optimizer = nn.optim.SGD([*twin.parameters(), shift])

        def loss(output, y):
            return 1e154 * (twin.bias.sum() + shift) + 0 * output.mean()

        fit(loss=loss, optimizer=optimizer, clip_norm=1, epochs=3)

    assert_alike(nn.Linear(4, 1), train)


@BOTH
def test_small_numpy_integers_do_not_overflow(jit):
    options = {"batch_size": np.int8(100), "epochs": np.int8(50), "jit": jit}
    assert len(fit(nn.Linear(1, 1), np.ones(300), np.ones(300), **options).batch_loss) == 150


def test_one_bad_target_among_many_distinct_rows_is_found():
    labels = np.array([*itertools.product([0.0, 1.0], repeat=6)])
    labels[30, 3] = 1.5
    with pytest.raises(ValueError, match="from 0 to 1"):
        fit(nn.MLP(1, [6]), np.ones((64, 1)), labels, nn.binary_cross_entropy_with_logits, jit=True)


@BOTH
@pytest.mark.parametrize("batch_size", [None, 7])
def test_ctrl_c_at_any_line_leaves_the_weights_that_the_history_leads_to(batch_size, jit):
    start = nn.Linear(4, 1)
    options = {"batch_size": batch_size, "shuffle": False}
    losses = fit(copy.deepcopy(start), X, Y, epochs=40, **options).batch_loss
    files = tuple(f"{name}.py" for name in ("training", "compiled", "descent"))

    def interrupt(frame, event, _):
        if event == "line" and next(countdown) == 0:
            raise KeyboardInterrupt
        return interrupt if frame.f_code.co_filename.endswith(files) else None

    for lines in range(300, 800, 23):
        twin, countdown, tracer = copy.deepcopy(start), itertools.count(-lines), sys.gettrace()
        with suppress(KeyboardInterrupt):  # before or after the loop
            try:
                sys.settrace(interrupt)
                history = fit(twin, X, Y, epochs=39, jit=jit, **options)
            finally:
                sys.settrace(tracer)
            steps = len(history.batch_loss)
            rows = slice(7 * (steps % 3), 7 * (steps % 3) + 7) if batch_size else slice(None)
            loss = np.mean((nn.predict(twin, X[rows])[:, 0] - Y[rows]) ** 2)
            assert loss == pytest.approx(losses[steps], 1e-9)
