"""Every loss, layer and operation in every view: each one works, or is refused with a reason.

A run takes a sample of the pairs. Set EVERY_VIEW=1 to take them all, which needs some minutes.
"""

import os
import pickle
import traceback
import warnings

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire import nn, viz

X = np.array([[0.5, -0.8, 0.3], [0.9, 0.2, -0.4]])
GIVEN = {
    "y": np.array([2, 0]),
    "t": np.array([[1.0, 0, 1], [0, 1, 0]]),
    "soft": np.array([[0.5, 0.25, 0.25], [0, 1, 0]]),
    "k": np.array([1.0, 2, 3]),
    "mask": X > 0,
}


def listed(text):
    return [case.strip() for line in text.splitlines() for case in line.split(";") if case.strip()]


# In these x and w are 2 × 3, `image` is x as one 2 × 3 image, and `steps` is x as two time steps.
LAYERS = listed("""
    nn.Linear(3, 2)(x); nn.Linear(3, 1, bias=False)(x[0]); nn.Linear(3, 2)(steps)
    nn.LayerNorm(3)(x); nn.LayerNorm((2, 3), elementwise_affine=False)(x)
    nn.BatchNorm1d(3)(x); nn.BatchNorm1d(3).eval()(x); nn.Dropout()(x); nn.Identity()(x)
    nn.Conv1d(1, 2, 2, stride=2, padding=1)(steps); nn.Conv2d(1, 1, 2)(image)
    nn.Conv2d(1, 2, 2, padding=1, dilation=2, bias=False)(image)
    nn.MaxPool2d(2, 1, 1)(image); nn.AvgPool2d(2)(image); nn.Flatten()(image)
    nn.Unflatten(1, (3, 1))(x); nn.Embedding(3, 3, padding_idx=0)(y) * x
    nn.RNNCell(3, 2)(x); nn.GRUCell(3, 2)(x); nn.LSTMCell(3, 2)(x)[0]
    nn.RNN(3, 2)(steps)[0]; nn.GRU(3, 1, bidirectional=True)(steps)[1]; nn.LSTM(3, 2)(steps)[0]
    nn.MultiheadAttention(3, 1)(steps, steps, steps)[0]
    nn.Softmax(0)(x); nn.LogSoftmax(1)(x); nn.GELU()(x); nn.LeakyReLU(0.2)(x); nn.ReLU()(x)
    nn.Sigmoid()(x); nn.Softplus()(x); nn.Softsign()(x); nn.Tanh()(x)
    F.mse_loss(nn.Sequential(nn.Linear(3, 2), nn.Tanh(), nn.Linear(2, 3))(x), t)
    F.cross_entropy(nn.Sequential(nn.Linear(3, 2), nn.ReLU(), nn.Linear(2, 3))(x), y, k)
    F.scaled_dot_product_attention(x, w, w, is_causal=True)
""")
LOSSES = listed("""
    F.mse_loss(x, t); F.mse_loss(x, w, reduction="none"); F.l1_loss(x, t, reduction="sum")
    F.cross_entropy(x, y); F.cross_entropy(x, y, k); F.cross_entropy(x, y, ignore_index=0)
    F.cross_entropy(x, y, label_smoothing=0.1); F.cross_entropy(x, soft)
    F.cross_entropy(x, y, reduction="none"); F.cross_entropy(x[0], y[0])
    F.cross_entropy(x, w.softmax(1)); F.cross_entropy(x, soft, k, reduction="sum")
    F.cross_entropy(x, y, k, ignore_index=0, label_smoothing=0.2)
    F.nll_loss(x.log_softmax(1), y); F.nll_loss(x, y, k, ignore_index=0)
    F.nll_loss(x.softmax(1).log(), y, reduction="none")
    F.binary_cross_entropy(x.sigmoid(), t); F.binary_cross_entropy(x.sigmoid(), w, k)
    F.binary_cross_entropy_with_logits(x, t, reduction="none")
    F.binary_cross_entropy_with_logits(x, t, k, pos_weight=k)
    F.multi_margin_loss(x, y); F.multi_margin_loss(x, y, margin=0.5, reduction="none")
    F.triplet_margin_loss(x, w, t); F.triplet_margin_loss(x, w, t, p=1, reduction="sum")
""")
OPERATIONS = listed("""
    x + w[0]; x - 2; 2 / x; x / w; w**x; x**2; 2**x; -x; abs(x); x * x; x * (x > 0); x
    x @ w.T; x[0] @ w[0]; x @ k; x[:, 0] @ w; steps @ w.mT; ag.outer(x[0], w[1])
    ag.einsum("ij,kj->ik", x, w); ag.einsum("ii", x[:, :2]); ag.einsum("ij,ij,j->", x, w, k)
    x.sum(0); x.prod(); x.prod(1); x.mean(1); x.max(); x.min(); x.var(); x.std(1); x.norm()
    x.cumsum(1); x.reshape(3, 2); x.swapaxes(0, 1); steps.squeeze(); x.ravel()
    x.broadcast_to((2, 2, 3)); x.tile((2, 1)); x.flip(0); x.roll(1); x.diag(); x[0].diag()
    x.trace(); x.tril(); x.triu(1); ag.concatenate([x, w, x]); ag.stack([x, t], 1)
    x[0, 1]; x[mask]; x[[0, 0, 1]]; x[[0, 1], y]; x[..., None]; x[:0].sum() + x; x * x.detach()
    x.softmax(1); x.log_softmax(0); x.logsumexp(1); ag.where(mask, -np.inf, x).softmax(1)
    ag.where(mask, x, w); ag.maximum(x, w); ag.minimum(x, w[0]); x.clip(0, 0.6); x.logaddexp(w)
    x.exp(); x.expm1(); x.log1p(); abs(x).log2(); abs(x).log10(); abs(x).sqrt(); x.sin(); x.cos()
    x.tan(); x.arcsin(); x.arccos(); x.arctan(); x.sinh(); x.cosh()
""")
OURS_ALONE = listed("""
    nn.hinge_loss(x, 2 * t - 1); nn.negative_sampling_loss(x, w, ag.stack([w, x], 1))
    nn.l1_penalty([x, w]); nn.l2_penalty([x, w]); nn.Residual(nn.Linear(3, 3))(x)
    nn.RNN(3, 2, 2, truncate=1)(steps)[0]; x.max(1, keepdims=True); x.min((0, 1))
    x.var(0, ddof=1); x.norm(1, 1); x.norm(np.inf, 0); x.cumsum(); x.astype(np.float32)
    x.repeat(2); x.repeat([1, 2], axis=0); x.split(3, 1)[1]; x.pad(1); x.pad(1, "edge"); x[:, ::-1]
    x.expand_dims(0); x.logsumexp()
    x.clip(None, w); ag.where(x > 0, x, 0); ag.dot(x[0], w[0], 1.0)
    ag.take(x, 1); x.sum().to_value().tanh(); x * ag.Value(2.0); ag.leaky_relu(x, w)
    ag.concatenate([x, w], None); image.transpose(3, 0, 2, 1)
    ag.gradients((x @ w.T).tanh().max(), [x], create_graph=True)[0]
    ag.gradients(nn.cross_entropy(x, y), [x], create_graph=True)[0]
""")
# Here x and w are Values, z is [x, w, another], and p is the sigmoid of each in z.
SCALARS = listed("""
    x; x * x; x / w; w**x; 2**x; 1 - x; -x; abs(x); x * (x > 0); x * x.detach(); x.exp()
    x.expm1(); x.log(); x.log1p(); x.log2(); x.log10(); x.sqrt(); x.sin(); x.cos(); x.tan()
    x.arcsin(); x.arccos(); x.arctan(); x.sinh(); x.cosh(); x.tanh(); x.relu(); x.leaky_relu()
    x.softplus(); x.softsign(); x.gelu(); x.logaddexp(w); ag.maximum(x, w); ag.minimum(x, 0)
    ag.clip(x, 0, w); ag.where(x > w, x, w); ag.dot(z, k, x); ag.dot(z, z); ag.softmax(z)[0]
    ag.log_softmax(z)[1]; ag.logsumexp(z); ag.take(z, ag.Value(0)); ag.stack(z); ag.Tensor(z) @ k
    nn.mse_loss(z, t[0]); nn.mse_loss(x, w); nn.l1_loss(z, t[0]); nn.hinge_loss(z, [1, -1, 1])
    nn.cross_entropy(z, 1); nn.cross_entropy([z, p], y, k); nn.cross_entropy(z, soft[0])
    nn.cross_entropy([z, p], y, ignore_index=0, label_smoothing=0.1)
    nn.nll_loss(ag.log_softmax(z), 0); nn.binary_cross_entropy(p, t[0], k)
    nn.binary_cross_entropy(p[0], 1); nn.binary_cross_entropy_with_logits(z, t[0], pos_weight=2)
    nn.multi_margin_loss(z, 1); nn.triplet_margin_loss(z, p, k); nn.l1_penalty(z)
    nn.negative_sampling_loss(z, p, [p, z]); nn.l2_penalty(z); nn.Neuron(3, activation="tanh")(z)
    nn.cross_entropy(nn.Layer(3, 2, False)(z), 0); nn.mse_loss(nn.MLP(3, [2, 1], "tanh")(z), 1)
    ag.gradients(x.gelu() * w, [x], create_graph=True)[0]
""")
TORCH_ALONE = listed("""
    x.max(1).values; x.sort().values; x.topk(2).values; x.split(2, 1)[1]; F.pad(x, (1, 0))
    x.gather(1, y[:, None]); F.silu(x); F.elu(x); F.huber_loss(x, t); F.normalize(x)
    F.cosine_similarity(x, w); F.kl_div(x.log_softmax(1), soft, reduction="batchmean")
    x.float(); x.clone().mul_(w); x.repeat(2, 1); x.unbind()[0]; x.masked_fill(mask, 0)
""")
SHARED = LAYERS + LOSSES + OPERATIONS
CASES = [
    *(("Tensor", source) for source in SHARED + OURS_ALONE),
    *(("Value", source) for source in SCALARS),
    *(("torch", source) for source in SHARED + TORCH_ALONE),
]
VIEWS = listed("""
    viz.draw(f).svg; viz.draw(f, open=True, local=True, widths=True).svg
    viz.draw(f, direction="TB", detail="names").svg; viz.draw(f, numbers=False, open=True).svg
    viz.draw(f, forward_from=x).svg; viz.draw(pickle.loads(pickle.dumps(viz.trace(f)))).svg
    viz.explain(f).latex; str(viz.explain(f, numbers=False)); str(viz.explain(f, forward_from=x))
    viz.explain(f, detail="names", numbers=False).latex; str(viz.explain(f, table=True))
    str(viz.paths(f, x)); str(viz.paths(f, x, numbers=False)); viz.mistakes(f).text
    viz.walkthrough(f).html; viz.walkthrough(f, open=True, local=True).html
    viz.walkthrough(f, numbers=False).html; viz.worksheet(f).html; viz.worksheet(f).csv
    viz.worksheet(f, numbers=False).html; viz.network(f).svg
""")
SLOW_VIEWS = listed("""
    viz.walkthrough(f).save(folder / "slides.pdf"); viz.worksheet(f).save(folder / "sheet.pdf")
""")


def evaluated(source, names):
    """The case as one number. Unequal weights keep a softmax's gradient from being zero."""
    if names["x"].ndim:
        names.update(image=names["x"][None, None], steps=names["x"][:, None])
    out = eval(source, {"np": np, **names})
    if not out.ndim:
        return out
    weights = np.arange(1.0, 1 + np.prod(out.shape)).reshape(out.shape)
    return (out * names.get("tensor", np.array)(weights)).sum()


def built(engine, source):
    """The output, its input x, and the gradient of x that the engine itself finds."""
    if engine == "torch":
        torch = pytest.importorskip("torch")
        torch.manual_seed(0)
        names = {name: torch.tensor(array) for name, array in GIVEN.items()}
        names.update(ag=torch, nn=torch.nn, F=torch.nn.functional, tensor=torch.tensor)
        x, w = (torch.tensor(array, requires_grad=True) for array in (X, abs(X[::-1])))
        before = torch.get_default_dtype()
        torch.set_default_dtype(torch.float64)
        try:
            with viz.record():
                f = evaluated(source, {**names, "x": x, "w": w})
        finally:
            torch.set_default_dtype(before)
        return f, x, torch.autograd.grad(f, x, retain_graph=True)[0].numpy()
    nn.manual_seed(0)
    names = {**GIVEN, "ag": ag, "nn": nn, "F": nn}
    if engine == "Value":
        x, w, _ = z = [ag.Value(0.5, "x"), ag.Value(0.8, "w"), ag.Value(-0.3, "u")]
        names.update(z=z, p=[one.sigmoid() for one in z])
    else:
        x, w = ag.Tensor(X, "x"), ag.Tensor(abs(X[::-1]), "w")
    f = evaluated(source, {**names, "x": x, "w": w})
    return f, x, ag.gradients(f, [x])[0]


def shown_gradient(f, x):
    inputs = viz.explain(f).circuit.inputs
    return next(wire.gradient for wire in inputs if wire.name == "x")


def refusal(view, **names):
    """None if the view works, or the message of a `raise` of ours. Other errors go on up."""
    try:
        with warnings.catch_warnings(action="error"):
            eval(view, {"viz": viz, "pickle": pickle, **names})
    except (ValueError, TypeError) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        if "site-packages" in last.filename or not (last.line or "").startswith("raise "):
            raise
        return str(error)
    return None


def sample(views, number, every):
    return views if os.environ.get("EVERY_VIEW") else views[number % every :: every]


@pytest.mark.parametrize(("engine", "source"), CASES)
def test_views_work_and_show_the_engines_gradient(engine, source, tmp_path):
    f, x, gradient = built(engine, source)
    shown = shown_gradient(f, x)
    np.testing.assert_allclose(shown, gradient, atol=1e-9)
    number = CASES.index((engine, source))
    for view in sample(VIEWS, number, 11) + sample(SLOW_VIEWS, number, 60):
        message = refusal(view, f=f, x=x, folder=tmp_path)
        assert message is None or not view.startswith(("viz.draw(f).", "viz.explain(f).")), message


@pytest.mark.parametrize(
    "source", ["F.cross_entropy(x[0], y[0])", "x[1].softmax(0)", "x[0].logsumexp(0)", "x[0].std()"]
)
def test_formulas_for_a_row_whose_elements_are_mixed(source):
    f, _, _ = built("Tensor", source)
    assert "dx" in str(viz.explain(f, numbers=False))


@pytest.mark.parametrize("view", [viz.walkthrough, viz.worksheet])
def test_a_networks_lesson_names_the_output_that_the_loss_leaves_out(view):
    drawn = viz.network(nn.nll_loss(nn.Linear(3, 2)(X[:1]), [0]))
    with pytest.raises(ValueError, match="this loss does not read"):
        view(drawn)


def test_network_gives_no_warning_of_a_nan():
    assert refusal("viz.network(f)", f=ag.Tensor(X[:1]).var(0, ddof=1).sum()) is not None


@pytest.mark.parametrize("engine", ["Tensor", "torch"])
@pytest.mark.parametrize(
    "source",
    listed("""
        F.l1_loss(x, t); F.mse_loss(x.tanh(), t)
        F.binary_cross_entropy(x.sigmoid(), t); F.binary_cross_entropy_with_logits(x, t)
    """),
)
def test_diagnose_takes_a_loss_that_belongs_to_no_module(engine, source):
    layers = pytest.importorskip("torch").nn if engine == "torch" else nn
    loss = eval(f"lambda x, t: {source}", {"F": getattr(layers, "functional", nn)})
    assert isinstance(viz.diagnose(layers.Linear(3, 3), X, GIVEN["t"], loss), viz.Diagnosis)
