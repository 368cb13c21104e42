"""A write takes effect or raises: in-place operators, views, and arrays that were handed out."""

import operator
import weakref

import numpy as np
import pytest

from gradwire import autograd as ag
from gradwire import nn, viz
from gradwire.autograd import Tensor, Value

both = pytest.mark.parametrize("kind", [Value, Tensor])
IN_PLACE = [operator.iadd, operator.isub, operator.imul, operator.itruediv, operator.ipow]


def weight(kind, number=3.0):
    w = kind(number)
    (w * w).backward()
    return w


def matrix():
    W = Tensor(np.arange(6.0).reshape(2, 3))
    (W * W).sum().backward()
    return W


@both
def test_a_loop_over_plain_leaves_trains_them(kind):
    weights = [kind(0.0), kind(4.0)]
    for _ in range(3):
        sum((w - 8) ** 2 for w in weights).backward()
        with ag.no_grad():
            for w in weights:
                w -= 0.25 * w.grad
                w.grad = 0
    assert [w.item() for w in weights] == [7.0, 7.5]


@both
@pytest.mark.parametrize("update", IN_PLACE)
def test_an_update_is_in_place_under_no_grad_and_raises_outside_it(kind, update):
    w = weight(kind)
    with pytest.raises(RuntimeError, match=r"w\.data .*= "):
        update(w, 2.0)
    with ag.no_grad():
        assert update(w, 2.0) is w
    assert w.item() == update(3.0, 2.0)


@both
def test_gradients_makes_a_weight_too_and_the_step_may_be_a_node(kind):
    w = kind(3.0)
    (slope,) = ag.gradients(w * w, [w])
    with ag.no_grad():
        assert operator.isub(w, Value(0.5) * slope + 0.0 * w) is w
    assert w.item() == 0.0


@both
def test_a_sum_that_starts_at_a_weight_changes_no_weight(kind):
    w, b = weight(kind), weight(kind, 1.0)

    def forward():
        total = b
        total += w * 2
        skip = total
        total += 1
        return (total * skip).item()

    assert forward() == ag.no_grad()(forward)() == forward() == 56
    assert (w.item(), b.item()) == (3, 1)


@both
def test_a_sum_inside_a_module_changes_no_weight_and_no_input(kind):
    class Shift(nn.Module):
        def __init__(self):
            self.b = kind(1.0)

        def forward(self, x):
            total = self.b
            x += 1
            with ag.group("sum"):
                total += x
            return total

    model, x = Shift(), weight(kind)
    assert model(x).item() == ag.no_grad()(model)(x).item() == 5
    assert (model.b.item(), x.item()) == (1, 3)


@both
def test_a_module_that_reads_gradients_takes_steps(kind):
    class Step(nn.Module):
        def forward(self, w):
            w += -0.5 * w.grad

    w = weight(kind)
    with pytest.raises(RuntimeError, match="no_grad"):
        Step()(w)
    ag.no_grad()(Step())(w)
    assert w.item() == 0


def test_recording_calls_changes_no_update():
    def step(p, slope):
        p += -0.5 * slope

    p = nn.Neuron(1).b
    with viz.record(), ag.no_grad():
        step(p, 2.0)
    assert p.data == -1


def test_init_writes_through_a_slice():
    lstm = nn.LSTM(2, 2)
    with ag.no_grad():
        nn.init.constant_(lstm.bias_ih_l0[2:4], 1)
    assert (lstm.bias_ih_l0.data == 1).tolist() == [False] * 2 + [True] * 2 + [False] * 4


@both
def test_plus_equals_that_could_be_a_step_or_a_sum_is_refused(kind):
    w = weight(kind)
    with ag.no_grad(), pytest.raises(RuntimeError, match="could change the weight"):
        w += -0.1 * (w.grad + 0.01 * w)


PARTS = [
    lambda W: W[1],
    lambda W: W[:, 1:],
    lambda W: W[0, 2, ...],
    lambda W: W.T,
    lambda W: W.T[2],
    lambda W: W.reshape(3, 2)[1],
    lambda W: W[0][1:][::-1],
    lambda W: np.flip(W)[0],
    lambda W: np.split(W, 3, axis=1)[1],
    lambda W: np.einsum("ij->ji", W),
    lambda W: np.einsum("ii->i", W[:, 1:]),
]


def through_data(W, part):
    part(W).data -= 10


def through_an_array(W, part):
    np.subtract.at(part(W).data, ..., 10)


def by_assignment(W, part):
    part(W).data = part(W).data - 10


@ag.no_grad()
def in_place(W, part):
    piece = part(W)
    piece -= 10


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("write", [through_data, through_an_array, by_assignment, in_place])
def test_a_write_through_a_view_reaches_the_whole_and_not_the_graph(part, write):
    W, expected = matrix(), np.arange(6.0).reshape(2, 3)
    held, loss = part(W), (part(W) ** 2).sum()
    (before,) = ag.gradients(loss, [W])
    write(W, part)
    part(expected)[...] -= 10
    assert W.tolist() == expected.tolist() == (W * 1).tolist()
    assert held.tolist() == part(expected).tolist() == (held * 1).tolist()
    assert ag.gradients(loss, [W])[0].tolist() == before.tolist()


@pytest.mark.parametrize("part", [*PARTS, lambda W: W[[1, 0]], lambda W: W[0, 1]])
def test_a_part_shows_its_part_of_the_gradient(part):
    W = matrix()
    np.testing.assert_array_equal(part(W).grad, part(W.grad))
    with ag.no_grad():
        np.testing.assert_array_equal(part(W).grad, part(W.grad))


def test_a_part_that_the_pass_went_through_has_a_gradient_of_its_own():
    W = Tensor([[1.0], [2.0]])
    row = W[0]
    (3 * row.sum() + W.sum()).backward()
    assert (row.grad.tolist(), W[0].grad.tolist()) == ([3], [4])
    W[0].grad = 0
    assert W.grad.tolist() == [[0], [1]]


def test_item_assignment_works_under_no_grad_only():
    W = matrix()
    with ag.no_grad():
        W[0] -= 0.5 * W[0].grad
        W[[1], 1:] += 1
        W[1, 0] = Value(9)
    assert W.tolist() == [[0, 0, 0], [9, 5, 6]]
    with pytest.raises(RuntimeError, match="no_grad"):
        W[0] -= 1


@pytest.mark.parametrize(
    "part",
    [
        lambda W: W[[0]],
        lambda W: W[W > 2],
        lambda W: W.T.ravel(),
        lambda W: W[[0]][0],
        lambda W: W.broadcast_to((2, 2, 3)),
        lambda W: W[0].broadcast_to((2, 3))[1],
    ],
)
@pytest.mark.parametrize("write", [through_data, by_assignment])
def test_a_write_to_a_copy_of_a_weight_raises(part, write):
    with pytest.raises(ValueError, match=r"read-only|would be lost"):
        write(matrix(), part)


@pytest.mark.parametrize("optimizer", [nn.optim.SGD, nn.optim.Adam])
def test_data_that_is_held_follows_the_optimizer(optimizer):
    layer = nn.Linear(2, 2)
    held, step = layer.weight.data, optimizer(layer.parameters(), lr=0.1).step
    for _ in range(2):
        layer(np.ones(2)).sum().backward()
        step()
        assert held.tolist() == layer.weight.tolist()
        held[:] = 0
        assert not layer.weight.data.any()
    layer.load_state_dict({"weight": np.ones((2, 2)), "bias": np.zeros(2)})
    held *= 3
    assert layer(np.ones(2)).tolist() == [6, 6]


def test_a_gradient_that_has_been_added_to_cannot_be_written_in_vain():
    W = matrix()
    old = W.grad
    W.sum().backward()
    with pytest.raises(ValueError, match="read-only"):
        old[:] = 0


def test_a_shuffled_constant_does_not_keep_the_one_before():
    X = Tensor(np.ones(4), requires_grad=False)
    old = weakref.ref(X.snapshot())
    X = X[[3, 2, 1, 0]]
    assert old() is None


def test_a_long_line_of_views_needs_no_recursion():
    whole = part = Tensor(np.zeros(3000))
    for _ in range(2999):
        part = part[1:]
    part.data += 1
    assert whole.data[-1] == 1 == whole.data.sum()


@pytest.mark.parametrize(
    ("model", "last"),
    [
        (nn.MLP(2, [3, 1]), lambda model: model.layers[-1]),
        (nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 1), nn.Linear(1, 1)), lambda model: model[2]),
    ],
)
def test_in_asks_for_the_parameter_itself(model, last):
    for p in model.parameters():
        p.data = p.data * 0
    frozen = list(last(model).parameters())
    with ag.no_grad():
        rest = [p for p in model.parameters() if p not in frozen]
    assert list(map(id, rest + frozen)) == list(map(id, model.parameters()))
    assert model.parameters().index(frozen[-1]) == len(model.parameters()) - 1


def test_two_tensor_parameters_still_compare_element_by_element():
    p, q = nn.Parameter([[1.0], [2.0]]), nn.Parameter([[1.0], [2.0]])
    assert (p == q).all() and (p == q)[0] and not (p != q).any()
    assert (p == q).tolist() == [[True], [True]]


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize(
    "part", [lambda W: W.T.ravel(), lambda W: W[:, ::2].reshape(-1), lambda W: W.T.flatten()[1:]]
)
def test_where_numpy_copies_the_result_is_a_snapshot(part, held):
    W = Tensor(np.arange(6.0).reshape(2, 3))
    array = W.data if held else None
    before, row = part(W), W[1].reshape(3, 1)
    numbers = before.tolist()
    W.data += 10
    assert before.tolist() == numbers
    assert row.tolist() == [[13], [14], [15]]
    assert array is None or array[0, 0] == 10


@pytest.mark.parametrize("kind", [Value, Tensor])
def test_a_step_that_is_a_node_is_not_taken_for_a_sum(kind):
    w, b = kind(2.0), kind(1.0)
    (slope, _) = ag.gradients(w * w + b, [w, b], create_graph=True)
    with ag.no_grad():
        for step in (kind(0.5), 0.1 * kind(0.5), kind(0.5, requires_grad=False), -0.1 * slope):
            with pytest.raises(RuntimeError, match=r"w\.data \+="):
                w += step
        total = b
        total += (w * kind(3.0)).relu() * 2
    assert (total.item(), w.item(), b.item()) == (13.0, 2.0, 1.0)


def test_a_step_on_a_row_is_not_taken_for_a_sum():
    W = matrix()
    with ag.no_grad(), pytest.raises(RuntimeError, match=r"w\.data \+="):
        for row in W:
            row += Tensor(np.ones(3))


def test_a_forward_pass_that_has_trained_runs_under_no_grad():
    table, positions, b = Tensor([[1.0], [2.0]]), Tensor([[10.0]]), Value(100.0)

    def forward():
        x, total = table[1], b
        x += positions[0]
        total += x.to_value()
        return total

    forward().backward()
    with ag.no_grad():
        assert forward().data == 112
        for w in (table[1], b):
            with pytest.raises(RuntimeError, match="could change the weight"):
                w += Value(1.0)
    assert (table.tolist(), b.data) == ([[1], [2]], 100)


def by_item(W, part):
    with ag.no_grad():
        part(W)[0] = 0


@pytest.mark.parametrize(
    "part",
    [
        lambda W: W.detach(),
        lambda W: W[0].detach(),
        lambda W: W.detach().T,
        lambda W: W.detach().detach(),
    ],
)
@pytest.mark.parametrize("write", [through_data, by_item, in_place])
def test_a_write_to_a_detached_weight_raises(part, write):
    with pytest.raises((ValueError, RuntimeError), match=r"read-only|would be lost|gives a copy"):
        write(matrix(), part)


def test_init_refuses_a_detached_weight():
    with pytest.raises(ValueError, match="gives a copy"):
        nn.init.zeros_(nn.Linear(2, 2).weight.detach())


def test_a_detached_weight_can_become_a_tensor_of_its_own():
    W = matrix()
    average, attack = W.detach(), W.detach()
    average.data = 0.5 * average.data
    attack.requires_grad = True
    attack.data += 1
    assert (average[1, 0].item(), attack[1, 0].item(), W[1, 0].item()) == (1.5, 4, 3)
    result = (W * 2).detach()
    result.data[:] = 0
    assert not result.data.any()
