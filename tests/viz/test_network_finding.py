"""viz.network finds the same neurons however they were written, and refuses what has none."""

import math
import random

import numpy as np
import pytest
from networks import (
    B1,
    B2,
    CLASSES,
    W1,
    W2,
    T,
    X,
    by_hand,
    linear_model,
    mazur,
    mlp,
    scalars,
    squares,
    with_weights,
)
from optional import needs

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value


def check(root, loss="squares", rows=1, biases=True, example=0):
    """Every number of the picture, and the end of the walkthrough, against NumPy's."""
    net = viz.network(root, example=example, rate=0.3)
    right = by_hand(loss, rows, biases, rate=0.3)

    def same(found, wanted):
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-6)

    assert net.sizes == [2, 3, 2]
    same([x.value for x in net.layers.inputs], X[example])
    for at, (layer, W, B) in enumerate(zip(net.layers.neurons, [W1, W2], [B1, B2])):
        same([[w.value for w in x.weights] for x in layer], W)
        same([[w.gradient for w in x.weights] for x in layer], right["slopes"][at])
        same([x.out.value for x in layer], right["outs"][at][example])
        same([x.net.gradient for x in layer], right["deltas"][at][example])
        same([x.bias.value if x.bias else 0 for x in layer], B * biases)
        assert {x.activation and x.activation.name for x in layer} == {("tanh", None)[at]}
    targets = T[example] if loss == "squares" else np.eye(2)[CLASSES[example]]
    same([t.value for t in net.objective.targets], targets)
    same(net.objective.loss.value, right["loss"])
    walk = viz.walkthrough(net)
    same(walk.steps[-1].lines[-1].result.number, right["after"])
    lines_add_up(walk)


def lines_add_up(walk):
    from gradwire.viz.lessons.symbols import Call, evaluate

    for line in (line for step in walk.steps for line in step.lines):
        if len(line.sides) > 2 and type(line.sides[-2]) is Call:
            assert evaluate(line.sides[-2]) == pytest.approx(line.result.number), line.text
    assert walk.html


def looped(w, x, b):
    total = Value(0.0)
    for wi, xi in zip(w, x):
        total += wi * xi
    return total + b


SUMS = {
    "bias first": lambda w, x, b: sum((wi * xi for wi, xi in zip(w, x)), b),
    "bias last": lambda w, x, b: sum(wi * xi for wi, xi in zip(w, x)) + b,
    "input first": lambda w, x, b: b + sum(xi * wi for wi, xi in zip(w, x)),
    "a loop": looped,
    "dot": lambda w, x, b: ag.dot(w, x) + b,
    "NumPy's dot": lambda w, x, b: np.dot(np.array(w, object), np.array(x, object)) + b,
}


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("way", SUMS)
def test_sums_written_by_hand(way, rows, wrap):
    check(squares(scalars(total=SUMS[way], rows=rows, wrap=wrap)), rows=rows, example=rows - 1)


@pytest.mark.parametrize("way", ["bias first", "bias last", "dot"])
def test_no_biases(way):
    check(squares(scalars(total=SUMS[way], biases=False)), biases=False)


@pytest.mark.parametrize(
    "tanh",
    [
        lambda z: ((2 * z).exp() - 1) / ((2 * z).exp() + 1),
        lambda z: 2 / (1 + math.e ** (-2 * z)) - 1,
        lambda z: Value(2.0) / (Value(1.0) + (z * -2).exp()) - Value(1.0),
    ],
)
def test_an_activation_spelt_out(tanh):
    check(squares(scalars(tanh=tanh)))


@pytest.mark.parametrize(
    "squash", [lambda z: 1 / (1 + (-z).exp()), lambda z: (1 + (z * -1).exp()) ** -1]
)
def test_a_sigmoid_spelt_out_gives_the_same_picture(squash):
    assert mazur(squash=squash).svg == mazur().svg


def test_cross_entropy_written_by_hand():
    (scores,) = scalars()
    raised = [score.exp() for score in scores]
    check(-(raised[1] / sum(raised)).log(), "entropy")
    t1, t2 = Value(0.0), Value(1.0)
    p1, p2 = (x / sum(raised) for x in raised)
    check(-(t1 * p1.log() + t2 * p2.log()), "entropy")


@pytest.mark.parametrize("rows", [1, 3])
def test_mlp(rows):
    model = mlp()
    outputs = [model(x) for x in X[:rows].tolist()]
    check(squares(outputs), rows=rows)
    check(sum(map(nn.cross_entropy, outputs, CLASSES)) / rows, "entropy", rows, example=rows - 1)


@pytest.mark.parametrize("rows", [1, 3])
def test_linear_layers(rows):
    model = linear_model()
    check(nn.mse_loss(model(X[:rows]), T[:rows]), rows=rows, example=rows - 1)
    check(nn.cross_entropy(model(X[:rows]), CLASSES[:rows]), "entropy", rows)
    check(sum(((model(x) - t) ** 2).mean() for x, t in zip(X[:rows], T)) / rows, rows=rows)


def test_matrices_written_by_hand():
    U, V, b, c = map(Tensor, [W1, W2, B1, B2])
    check((((X @ U.T + b).tanh() @ V.T + c - T) ** 2).mean(), rows=3, example=1)
    check(((V @ (U @ X[0] + b).tanh() + c - T[0]) ** 2).mean())
    x = Tensor(X[0])
    check(((V @ (U @ x).tanh() - T[0]) ** 2).mean(), biases=False)
    U, V, b, c = map(Tensor, [W1, W2, B1[:, None], B2[:, None]])
    check(((V @ (U @ X.T + b).tanh() + c - T.T) ** 2).mean(), rows=3, example=2)
    U, V, b, c = map(Tensor, [W1.T, W2.T, B1, B2])
    p = ag.softmax((X @ U + b).tanh() @ V + c, axis=1)
    check(-(np.eye(2)[CLASSES] * p.log()).sum() / 3, "entropy", 3)


@pytest.mark.parametrize("rows", [1, 3])
def test_pytorch(rows):
    torch = needs("torch")
    F, layers = torch.nn.functional, torch.nn
    model = with_weights(layers.Sequential(layers.Linear(2, 3), layers.Tanh(), layers.Linear(3, 2)))
    x, t = (torch.tensor(numbers[:rows], dtype=torch.float32) for numbers in (X, T))
    y = torch.tensor(CLASSES[:rows])
    for loss, kind in [
        (lambda: layers.MSELoss()(model(x), t), "squares"),
        (lambda: ((model(x.view(rows, 1, 2).flatten(1)) - t) ** 2).mean(), "squares"),
        (lambda: F.cross_entropy(model(x), y), "entropy"),
        (lambda: F.nll_loss(F.log_softmax(model(x), 1), y), "entropy"),
    ]:
        with viz.record():
            root = loss()
        check(root, kind, rows, example=rows - 1)


@pytest.mark.parametrize("wrap", [False, True])
def test_micrograd(wrap):
    theirs, Theirs = needs("micrograd.nn"), needs("micrograd.engine").Value
    random.seed(3)
    model = theirs.MLP(3, [4, 4, 1])
    xs, ys = [[2.0, 3.0, -1.0], [3.0, -1.0, 0.5], [0.5, 1.0, 1.0]], [1.0, -1.0, -1.0]
    scores = [model([*map(Theirs, x)] if wrap else x) for x in xs]
    penalty = 1e-4 * sum(p * p for p in model.parameters())
    hinge = sum((1 + -y * score).relu() for y, score in zip(ys, scores)) * (1 / 3) + penalty
    for loss in hinge, sum((score - y) ** 2 for score, y in zip(scores, ys)):
        model.zero_grad()
        net = viz.network(loss, example=1)
        assert net.sizes == [3, 4, 4, 1]
        assert [x.value for x in net.layers.inputs] == xs[1]
        lines_add_up(viz.walkthrough(net))
    loss.backward()
    found = [x for layer in net.layers.neurons for n in layer for x in (*n.weights, n.bias)]
    assert [x.value for x in found] == [p.data for p in model.parameters()]
    assert [x.gradient for x in found] == pytest.approx([p.grad for p in model.parameters()])
    assert [t.value for t in net.objective.targets] == [-1.0]


@pytest.mark.parametrize("x", [[-1.0], [-1.0, -1.0], [-1.0, 2.0, 1.0], [0.0, 1.0, -1.0]])
@pytest.mark.parametrize("layers", [[1], [2, 1]])
def test_micrograd_on_inputs_that_read_as_a_subtraction(x, layers):
    model = needs("micrograd.nn").MLP(len(x), layers)
    net = viz.network((model(x) - 0.5) ** 2)
    assert [source.value for source in net.layers.inputs] == x
    assert net.sizes == [len(x), *layers]
    lines_add_up(viz.walkthrough(net))


def neuron():
    x1, x2, w1, w2, b = map(Value, [2.0, 0.5, -0.3, 1.0, 0.4])
    return x1 * w1 + x2 * w2 + b


@pytest.mark.parametrize("y", [1, 0, 0.3, Value(1.0), Value(0.0, requires_grad=False)])
def test_logistic_regression(y):
    a = neuron().sigmoid()
    net = viz.network(-(y * a.log() + (1 - y) * (1 - a).log()))
    label = getattr(y, "data", y)
    assert net.sizes == [2, 1]
    assert [t.value for t in net.objective.targets] == [label]
    assert net.layers.neurons[0][0].net.gradient == pytest.approx(a.data - label)
    lines_add_up(viz.walkthrough(net))


def test_a_loss_on_logits_or_with_named_constants():
    net = viz.network(nn.binary_cross_entropy_with_logits(neuron(), 1.0))
    assert (net.sizes, net.objective.link, net.objective.targets[0].value) == ([2, 1], "sigmoid", 1)
    half, y = Value(0.5), Value(-1.0)
    for loss in half * (y - neuron().tanh()) ** 2, (1 - y * neuron()).relu(), abs(neuron() - y):
        net = viz.network(loss)
        assert net.sizes == [2, 1]
        lines_add_up(viz.walkthrough(net))


def test_names_tell_a_weight_from_its_input():
    x1, x2, w1, w2 = map(Value, [2.0, 0.5, -0.3, 1.0])
    assert [x.name for x in viz.network((x1 * w1 + w2 * x2).tanh()).layers.inputs] == ["x1", "x2"]


def test_no_loss():
    for outputs in mlp()(X[0].tolist()), scalars()[0], scalars(biases=False)[0], linear_model()(X):
        net = viz.network(outputs)
        assert (net.sizes, net.objective) == ([2, 3, 2], None)
        assert "δ" not in net.svg
        with pytest.raises(ValueError, match="give viz.network a loss"):
            viz.walkthrough(net)
    for output in nn.MLP(2, [3, 1])([1.0, 2.0]), nn.Linear(2, 1)(X[0]), neuron().tanh():
        net = viz.network(output)
        assert net.objective is None
        assert net.layers.neurons[-1][0].out.gradient == 1
        assert "update" not in [step.kind for step in viz.walkthrough(net).steps]


def test_other_activations():
    for activation, symbol in [(ag.sin, "sin"), (lambda z: z * z.sigmoid(), "f"), (None, None)]:
        net = viz.network((nn.MLP(2, [2, 1], activation)([1.0, 2.0]) - 1) ** 2)
        found = net.layers.neurons[0][0].activation
        assert (net.sizes, found and found.symbol) == ([2, 2, 1], symbol)
        lines_add_up(viz.walkthrough(net))
    model = nn.Sequential(nn.Linear(2, 2), nn.LeakyReLU(0.1), nn.Linear(2, 1), nn.Sigmoid())
    net = viz.network(nn.binary_cross_entropy(model(X), [[1.0], [0.0], [1.0]]), example=1)
    assert [x[0].activation.name for x in net.layers.neurons] == ["leaky_relu", "sigmoid"]
    assert net.objective.targets[0].value == 0
    lines_add_up(viz.walkthrough(net))


@pytest.mark.parametrize("seed", range(12))
def test_any_mlp_is_found_whole(seed):
    random.seed(seed)
    sizes = [random.randint(1, 6) for _ in range(random.randint(2, 5))]
    model = nn.MLP(sizes[0], sizes[1:], random.choice(["relu", "tanh", "sigmoid", None]))
    rows = [[random.choice([0.0, 1.0]) for _ in range(sizes[0])] for _ in range(seed % 3 + 1)]
    loss = sum((y - 0.5) ** 2 for row in rows for y in np.ravel(model(row)))
    net = viz.network(loss, example=-1)
    loss.backward()
    found = [x for layer in net.layers.neurons for n in layer for x in (*n.weights, n.bias)]
    assert (net.sizes, len(net.layers.outputs)) == (sizes, len(rows))
    assert [x.value for x in net.layers.inputs] == rows[-1]
    assert [x.gradient for x in found] == pytest.approx([p.grad for p in model.parameters()])


def skip():
    x, w1, w2, w3 = map(Value, [1.0, 0.5, -0.5, 2.0])
    return (w2 * (w1 * x).tanh() + w3 * x).tanh()


def recurrent():
    h, w, b = map(Value, [1.0, 0.5, 0.1])
    for _ in range(3):
        h = (w * h + b).tanh()
    return h


def residual():
    first, second, third = nn.Layer(2, 2), nn.Layer(2, 2), nn.Layer(2, 1)
    h = first([1.0, 2.0])
    return third([a + b for a, b in zip(h, second(h))])


def after(*layers, x=X):
    return lambda: nn.Sequential(*layers)(x).sum()


@pytest.mark.parametrize(
    "make, said",
    [
        (lambda: (Value(1.0) + Value(2.0)) * Value(3.0), "no weighted sum"),
        (lambda: Value(1.0) * Value(2.0), "no weighted sum"),
        (lambda: Value(1.0), "no weighted sum"),
        (lambda: Tensor([1.0, 2.0]).sum(), "no weighted sum"),
        (skip, "skips a layer"),
        (recurrent, "recurrent"),
        (residual, "belongs to no such layer"),
        (after(nn.Linear(2, 3), nn.LayerNorm(3), nn.Linear(3, 1)), "LayerNorm"),
        (after(nn.Linear(2, 30), nn.Dropout(0.5), nn.Linear(30, 1)), "model.eval"),
        (after(nn.Linear(2, 2), nn.Residual(nn.Linear(2, 2)), nn.Linear(2, 1)), "Residual"),
        (after(nn.Linear(2, 2), nn.Residual(nn.Linear(2, 2))), "reads a hidden neuron"),
        (after(nn.Conv2d(1, 1, 2), nn.Flatten(), nn.Linear(4, 1), x=np.ones((1, 1, 3, 3))), "Conv"),
    ],
)
def test_what_is_no_network_is_refused(make, said):
    with pytest.raises(ValueError, match=f"{said}.*viz.draw shows any circuit"):
        viz.network(make())


def test_bad_arguments():
    with pytest.raises(TypeError, match=r"pass model\(x\)"):
        viz.network(mlp())
    for options in {"example": 1}, {"rate": 0}, {"rate": "1"}, {"precision": -1}, {"theme": "x"}:
        with pytest.raises(ValueError, match=next(iter(options))):
            mazur(**options)


def test_a_neuron_of_tensors_with_no_matrix_product():
    w, b = Tensor([0.5, -1.0]), Value(0.25)
    net = viz.network((((w * np.array([2.0, 3.0])).sum() + b) - 1) ** 2)
    (found,) = net.layers.neurons[0]
    assert [(x.name, x.gradient) for x in found.weights] == [("w[0]", -11.0), ("w[1]", -16.5)]
    lines_add_up(viz.walkthrough(net))


def test_bare_inputs_in_any_order():
    w1, w2, w3, w4 = map(Value, [0.1, 0.2, 0.3, 0.4])
    assert viz.network([(w1 * 5 + w2 * 7).tanh(), (w3 * 7 + w4 * 5).tanh()]).sizes == [2, 2]


@pytest.mark.parametrize("model", [mlp, linear_model])
def test_weights_are_those_that_the_forward_pass_saw(model):
    model = model()
    loss = nn.mse_loss(model(X[0]), T[0])
    loss.backward()
    nn.optim.SGD(model.parameters(), lr=1.0).step()
    check(loss)


def test_a_matrix_too_large_to_record_has_plain_edges():
    torch = needs("torch")
    layers = torch.nn
    model = layers.Sequential(
        layers.Flatten(),
        layers.Linear(784, 512),
        layers.SiLU(),
        layers.Dropout(),
        layers.Linear(512, 10),
    ).eval()
    with viz.record():
        loss = layers.CrossEntropyLoss()(model(torch.rand(8, 1, 28, 28)), torch.arange(8))
    net = viz.network(loss, example=3)
    assert net.sizes == [784, 512, 10]
    assert [t.value for t in net.objective.targets] == np.eye(10)[3].tolist()
    assert "too large to record" in net.svg and "nan" not in net.svg


HINGES = {
    "ours": lambda score, t: nn.hinge_loss(score, t, margin=2.0),
    "minus first": lambda score, t: (1 + -t * score).relu(),
    "max": lambda score, t: ag.maximum(0, 1 - score * Value(t, requires_grad=False)),
    "sign folded in": lambda score, t: (2 - score if t > 0 else 2 + score).relu(),
    "squared": lambda score, t: (1 - t * score).relu() ** 2,
}


@pytest.mark.parametrize("target", [1.0, -1.0])
@pytest.mark.parametrize("hinge", HINGES)
@pytest.mark.parametrize("inputs", [[1.0, -2.0], [0.0, 0.0]])
def test_a_hinge_loss_shows_its_target(hinge, target, inputs):
    nn.manual_seed(0)
    net = viz.network(HINGES[hinge](nn.MLP(2, [3, 1])(inputs), target))
    assert [x.value for x in net.objective.targets] == [target]
    assert net.objective.link == ""
    lines_add_up(viz.walkthrough(net))


def test_a_hinge_loss_on_a_batch_shows_the_target_of_its_example():
    targets = np.array([[1.0], [-1.0], [1.0]])
    loss = nn.hinge_loss(nn.Linear(2, 1)(np.ones((3, 2))), targets)
    shown = [viz.network(loss, example=at).objective.targets[0].value for at in range(3)]
    assert shown == [1.0, -1.0, 1.0]


def test_an_output_of_exactly_zero_is_not_taken_for_a_cross_entropy():
    outputs = nn.MLP(2, [2, 2])([0.0, 0.0])
    objective = viz.network(nn.mse_loss(outputs, [1.0, 0.0])).objective
    assert ([x.value for x in objective.targets], objective.link) == ([1.0, 0.0], "")


@pytest.mark.parametrize("label", [0.0, 1.0])
def test_the_1_of_a_weighted_cross_entropy_is_not_taken_for_the_target(label):
    p = nn.MLP(2, [3, 1])([1.0, -2.0]).sigmoid()
    loss = -(2 * label * p.log() + 3 * (1 - label) * (1 - p).log())
    assert [x.value for x in viz.network(loss).objective.targets] in ([], [label])
