"""The training loop, and the data that it takes."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal

from gradwire import autograd as ag
from gradwire import nn
from gradwire.autograd import Tensor, Value

rng = np.random.default_rng(0)
X = rng.normal(size=(12, 2))
Y = X @ [2.0, -1.0] + 0.5
CLASSES = np.arange(12) % 3
KINDS = pytest.mark.parametrize("kind", ["tensor", "scalar", "jit"])


def net(kind, outputs=1):
    """The same function in each form."""
    nn.manual_seed(0)
    scalar = nn.MLP(2, [3, outputs], "tanh")
    if kind != "tensor":
        return scalar
    model = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, outputs))
    for linear, layer in zip(model[::2], scalar.layers):
        linear.weight.data = [[w.data for w in neuron.w] for neuron in layer.neurons]
        nn.init.zeros_(linear.bias)
    return model


def fit(model, *arguments, kind="", **options):
    np.random.seed(1)
    return nn.fit(
        model, *arguments, **{"epochs": 3, "progress": False, "jit": kind == "jit"} | options
    )


@KINDS
def test_xor(kind):
    model, corners, answers = net(kind), [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    arguments = nn.binary_cross_entropy_with_logits, nn.optim.Adam(model.parameters(), 0.1)
    history = fit(model, corners, answers, *arguments, kind=kind, epochs=150, metrics=nn.accuracy)
    assert history["accuracy"][-1] == 1 and history["loss"][-1] < 0.05


def test_fit_is_the_textbook_loop():
    model, twin = net("tensor"), net("tensor")
    history = fit(model, X, Y, batch_size=5, validation=(X[:4], Y[:4]))
    np.random.seed(1)
    optimizer = nn.optim.Adam(twin.parameters(), 0.01)
    for epoch in range(3):
        total, norms = 0, []
        for rows in np.split(np.random.permutation(12), [5, 10]):
            optimizer.zero_grad()
            loss = ((twin(X[rows])[:, 0] - Y[rows]) ** 2).mean()
            loss.backward()
            optimizer.step()
            total += loss.item() * len(rows) / 12
            norms.append(np.linalg.norm([*twin[0].weight.grad.flat, *twin[0].bias.grad]))
        assert history["loss"][epoch] == pytest.approx(total)
        assert history.grad_norms["Linear 0"][epoch] == pytest.approx(np.mean(norms))
    assert history["val_loss"][-1] == pytest.approx(((twin(X[:4]).data[:, 0] - Y[:4]) ** 2).mean())


@pytest.mark.parametrize("kind", ["scalar", "jit"])
@pytest.mark.parametrize(
    ("loss", "outputs", "y"),
    [
        (nn.mse_loss, 1, Y[:, None]),
        (nn.l1_loss, 2, X[::-1]),
        (nn.cross_entropy, 3, CLASSES),
        (nn.cross_entropy, 3, CLASSES[:, None]),
        (nn.cross_entropy, 3, np.eye(3)[CLASSES]),
        (nn.multi_margin_loss, 3, CLASSES),
        (nn.binary_cross_entropy_with_logits, 2, X > 0),
    ],
)
def test_all_three_ways_train_alike(kind, loss, outputs, y):
    def run(kind):
        model = net(kind, outputs)
        optimizer = nn.optim.SGD(model.parameters(), 0.1, 0.9, weight_decay=0.01)
        history = fit(
            *(model, X, y, loss, optimizer),
            kind=kind,
            batch_size=5,
            validation=(X[:4], y[:4]),
            penalty=lambda weights: 0.01 * nn.l2_penalty(weights),
            scheduler=nn.optim.lr_scheduler.ExponentialLR(optimizer, 0.5),
            clip_norm=0.6,
            clip_value=0.3,
        )
        outputs_now = nn.predict(model, np.tile(X, (3, 1))).ravel()
        return np.concatenate([*history.values(), *history.grad_norms.values(), outputs_now])

    assert_allclose(run(kind), run("tensor"), rtol=1e-9)


FORMS = {
    "lists": lambda a: a.tolist(),
    "tuples": lambda a: tuple(a.tolist()),
    "Tensors": Tensor,
    "Values": lambda a: np.vectorize(Value, otypes=[object])(a).tolist(),
    "frames": pd.DataFrame,
    "nullable frames": lambda a: pd.DataFrame(a).convert_dtypes(),
    "series of rows": lambda a: pd.Series(list(a), index=range(100, 112)),
    "decimals": np.vectorize(Decimal),
    "iterators": iter,
    "objects": lambda a: a.astype(object),
    "big-endian columns": lambda a: np.asfortranarray(a).astype(">f8"),
}


@pytest.mark.parametrize("form", FORMS)
def test_data_in_any_form(form):
    assert fit(net("tensor"), FORMS[form](X), FORMS[form](Y)) == fit(net("tensor"), X, Y)


def test_validation_columns_go_by_name():
    frame = pd.DataFrame(X, columns=["a", "b"])
    swapped = fit(net("tensor"), frame, Y, validation=(frame[["b", "a"]], Y))
    assert swapped == fit(net("tensor"), X, Y, validation=(X, Y))


def test_a_model_remembers_the_columns_that_it_was_trained_on():
    model, twin, frame = net("tensor"), net("tensor"), pd.DataFrame(X, columns=["a", "b"])
    for inputs in (frame, frame[["b", "a"]]):
        assert fit(model, inputs, Y) == fit(twin, X, Y)
    assert_equal(nn.predict(model, frame[["b", "a"]]), nn.predict(twin, X))
    with pytest.raises(ValueError, match=r"training data has \['a', 'b'\]"):
        nn.predict(model, frame.rename(columns={"b": "c"}))


def spoiled(cell, dtype=object):
    array = X.astype(dtype)
    array[7, 1] = cell
    return array


FRAME = pd.DataFrame(spoiled(np.nan, float), columns=["age", "size"], index=range(10, 22))
BAD = [
    ("nan in row 7, column 1", spoiled(np.nan, float), Y),
    ("inf in row 7", spoiled(np.inf).tolist(), Y),
    ("None in row 7", spoiled(None), Y),
    ("nan in row 7", np.ma.masked_equal(spoiled(-9, float), -9), Y),
    (r"row 7 \(labelled 17\), column 'size'", FRAME, Y),
    ("row 7 .*'size'", FRAME.convert_dtypes(), Y),
    ("text '1,5' in row 7", spoiled("1,5").tolist(), Y),
    (r"text '\?' in row 7", pd.DataFrame(spoiled("?")).astype({1: str}), Y),
    ("y has nan in row 7", X, FRAME["size"]),
    ("y has the text 'cat'", X, ["cat"] * 12),
    ("Timestamp in row 0", pd.DataFrame({"a": pd.date_range("2020", periods=12), "b": Y}), Y),
    ("datetime64", np.zeros((12, 2), "datetime64[ns]"), Y),
    ("complex", X + 1j, Y),
    ("12 rows but y has 11", X, Y[1:]),
    (r"row 1 has \(1,\)", [[1, 2], [3]], [1, 2]),
    ("no examples", [], []),
    ("got str", "data.csv", Y),
    ("different orders", pd.DataFrame(X), pd.Series(Y).sort_values()),
]


@pytest.mark.parametrize(("message", "inputs", "targets"), BAD)
def test_bad_data_is_refused_with_its_place(message, inputs, targets):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(net("tensor"), inputs, targets)


@KINDS
def test_wrong_labels_are_refused(kind):
    with pytest.raises(ValueError, match="0 to 2, got 3"):
        fit(net(kind, 3), X, CLASSES + 1, nn.cross_entropy, kind=kind)
    with pytest.raises(ValueError, match=r"-1 and \+1, got 0"):
        fit(net(kind), X, CLASSES - 1, nn.hinge_loss, kind=kind)


def test_a_wrong_label_is_named_by_its_row_in_y():
    with pytest.raises(ValueError, match="got 5 in row 9"):
        labels = np.where(np.arange(12) == 9, 5, CLASSES)
        fit(net("tensor", 3), X, labels, nn.cross_entropy, batch_size=2)


@pytest.mark.parametrize("jit", [False, True])
def test_a_scalar_model_of_one_input_takes_a_flat_list(jit):
    model, x = nn.MLP(1, [3, 1]), np.linspace(-1, 1, 40)
    fit(model, x, x * x, jit=jit, validation=(x, x * x))
    assert_allclose(nn.predict(model, x), [model(v).data for v in x])


def test_wrong_settings_are_refused():
    model = net("tensor")
    for message, options in {
        "none of this model's": {"optimizer": nn.optim.SGD(net("tensor").parameters())},
        "loss is a function": {"loss": nn.optim.SGD},
        "batch_size is": {"batch_size": 0},
        "take their mean": {"loss": lambda output, y: output - y},
        "without .data": {"loss": lambda output, y: output.data.sum()},
        "validation X has nan in row 7": {"validation": (FRAME, Y)},
    }.items():
        with pytest.raises((ValueError, TypeError), match=message):
            fit(model, X, Y, **options)


@KINDS
def test_an_interrupt_in_mid_step_leaves_the_last_whole_step(kind):
    class Impatient(nn.optim.Adam):
        def update(self, w, g, state, options):
            if state.step == 3 and w.shape != (3, 2):  # after the first Tensor has moved
                raise KeyboardInterrupt
            return super().update(w, g, state, options)

    model, twin = net(kind), net(kind)
    optimizer = Impatient(model.parameters(), 0.01)
    history = fit(model, X, Y, optimizer=optimizer, kind=kind, epochs=10)
    assert history.interrupted and history == fit(twin, X, Y, kind=kind, epochs=2)
    assert_equal(model.state_dict(), twin.state_dict())
    assert {slot.state["step"] for slot in optimizer.slots} == {2}


@KINDS
def test_divergence_names_the_gate_and_keeps_good_weights(kind):
    model = net(kind)
    optimizer = nn.optim.SGD(model.parameters(), 1e6)
    with pytest.raises(nn.Diverged, match="inf first came out of the pow gate in mse_loss") as stop:
        fit(model, X, Y, optimizer=optimizer, kind=kind, epochs=200)
    last = stop.value.history["loss"][-1]
    assert np.isfinite(last)
    assert np.mean((nn.predict(model, X).ravel() - Y) ** 2) == pytest.approx(last)


@KINDS
def test_a_gradient_that_is_not_finite_names_its_gate(kind):
    def root(output, y):
        loss = ag.sqrt(output - output.detach()) + 1
        return loss.mean() if kind == "tensor" else loss

    model = net(kind)
    with pytest.raises(nn.Diverged, match="backward step of the sqrt gate"):
        fit(model, X, Y, root, kind=kind)
    assert_equal(model.state_dict(), net(kind).state_dict())


def test_blame_passes_over_a_mask_of_minus_infinity():
    class Model(nn.Module):
        def __init__(self):
            self.attend = nn.MultiheadAttention(2, 1)

        def forward(self, x):
            with ag.group("odd"):
                return ag.log(self.attend(x, x, x, is_causal=True)[0] - 100)

    with pytest.raises(nn.Diverged, match="nan first came out of the log gate in Model > odd"):
        fit(Model(), X, X)


def test_one_seed_repeats_a_run_and_modes_are_kept():
    def run(seed):
        nn.manual_seed(seed)
        layers = nn.Linear(2, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 1)
        model = nn.Sequential(*layers).eval()
        history = nn.fit(model, X, Y, epochs=2, batch_size=11, validation=(X, Y), progress=False)
        assert not model[2].training and model[1].num_batches_tracked == 2
        return history

    assert run(0) == run(0) != run(1)


@KINDS
def test_a_callback_sees_the_weights_may_change_them_and_may_stop(kind):
    model, seen = net(kind), []

    def callback(history):
        seen.append(nn.mse_loss(nn.predict(model, X).ravel(), Y))
        nn.init.zeros_(model.parameters()[-1])
        seen.append(nn.mse_loss(nn.predict(model, X).ravel(), Y))
        return history.epochs == 2

    history = fit(model, X, Y, kind=kind, epochs=9, callback=callback)
    assert history.epochs == 2 and seen[0] < history["loss"][0]
    assert history["loss"][1] == pytest.approx(seen[1])


def test_the_progress_bar(capsys):
    fit(net("tensor"), X, Y)
    assert capsys.readouterr() == ("", "")
    fit(net("tensor"), X, Y, batch_size=1, progress=True)
    shown = capsys.readouterr().err
    assert "epoch 3/3" in shown and "36/36" in shown and "loss=" in shown
