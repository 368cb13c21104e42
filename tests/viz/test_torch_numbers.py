"""Every wire of a recorded PyTorch program has PyTorch's own value, gradient and shares."""

import pickle
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from optional import needs

from gradwire import viz
from gradwire.viz.readers.roots import read
from gradwire.viz.traces.summary import Summary

torch = needs("torch")
F, nn = torch.nn.functional, torch.nn


def leaves(count=2, shape=(3, 3), dtype=torch.float64, seed=0):
    torch.manual_seed(seed)
    return [torch.randn(shape, dtype=dtype, requires_grad=True) for _ in range(count)]


def numbers(tensor):
    return tensor.detach().double().numpy()


def assert_adds_up(trace, tolerance=1e-9):
    shares = defaultdict(list)
    for wire in trace.order:
        for index, source in enumerate(wire.inputs):
            if source is not None and wire.share(index) is not None:
                assert np.shape(wire.share(index)) == np.shape(source.value)
                shares[source].append(wire.share(index))
    for wire in trace.order[:-1]:
        if wire.gradient is not None and not wire.first_result and wire.requires_grad:
            assert np.allclose(sum(shares[wire]), wire.gradient, tolerance, tolerance), wire
    assert not trace.stored


def assert_rules_agree(trace):
    """A gate that claims one of our rules gives our output, and sends back our shares."""
    for wire in trace.order:
        rule = wire.gate and wire.gate.rule
        if rule is None or wire.first_result:
            continue
        operands = [viz_tensor(x) for x in wire.seen]
        ours = rule(*operands, **wire.params)
        assert np.allclose(np.asarray(ours.data), wire.value), wire.gate
        if wire.gradient is not None and wire.shares:
            ours.backward(np.asarray(wire.gradient))
            for index, operand in enumerate(operands):
                if wire.share(index) is not None:
                    assert np.allclose(operand.grad, wire.share(index)), wire.gate


def viz_tensor(seen):
    from gradwire import autograd as ag

    return ag.Tensor(np.array(seen, float))


def assigned(a, b):
    c = a * 1
    c[0] = b[1] * 2
    c[:, 1] += b[2]
    return c


def through_a_view(a, b):
    c = a + b
    row = c[1]
    c.t()[0].mul_(3)
    return c + row


def out_of_sight(a, b):
    """On three axes, `linear` returns a view of a tensor that the user never sees."""
    h = F.linear(a.expand(2, 3, 3).contiguous(), b, b[0])
    early = h.sum(0)
    h += 1
    h[0].mul_(2)
    return F.relu(h, inplace=True).mean(0) + early


STEPS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a / (b * b + 1),
    lambda a, b: a @ b / 3,
    lambda a, b: 1 - a,
    lambda a, b: 2 / (1 + a**2),
    lambda a, b: 2 ** a.tanh(),
    lambda a, b: torch.add(a, b, alpha=2),
    lambda a, b: a.sigmoid() * -b.abs(),
    lambda a, b: F.gelu(a) + F.gelu(b, approximate="tanh"),
    lambda a, b: F.leaky_relu(a, 0.2) + F.softplus(b, 2) + F.silu(a),
    lambda a, b: F.softmax(a, 0) + b.log_softmax(dim=-1),
    lambda a, b: a.sum(0) + b.mean(1, keepdim=True),
    lambda a, b: a * b.var(0) + a.logsumexp((0, 1)),
    lambda a, b: a + b.max(1).values - b.min(),
    lambda a, b: a.clamp(min=-0.3) + torch.maximum(a, b + 0.1),
    lambda a, b: torch.where(a > 0, a, b),
    lambda a, b: a.masked_fill(b < 0, 0.5),
    lambda a, b: a.T.reshape(-1).view(3, 3).cumsum(1),
    lambda a, b: torch.cat([a, b, a])[2:5],
    lambda a, b: torch.stack([a, b], -1).permute(2, 0, 1).transpose(1, 2)[1],
    lambda a, b: torch.cat(a.chunk(3, 1)[::-1], 1),
    lambda a, b: a[torch.tensor([2, 2, 0])] + b[[0, 1, 1]],
    lambda a, b: a.sort(1)[0] * torch.var_mean(b)[0] + torch.var_mean(b)[1],
    lambda a, b: F.linear(a, b, a[0]),
    lambda a, b: F.layer_norm(a, (3,), b[0], b[1]),
    lambda a, b: torch.einsum("ij,kj->ik", a, b) / 3,
    lambda a, b: F.dropout(a, 0.3),
    lambda a, b: (a * 1).add_(b).relu_(),
    lambda a, b: a * b.detach(),
    lambda a, b: a[range(3)] + b[torch.tensor(1) : 2],
    lambda a, b: a.gather(1, (top := b.max(1, True)).indices) * top.values + a,
    assigned,
    through_a_view,
    out_of_sight,
]
PROGRAMS = st.lists(
    st.tuples(st.sampled_from(STEPS), st.integers(0, 99), st.integers(0, 99)),
    min_size=1,
    max_size=7,
)


def run(program, seed):
    tensors = leaves(seed=seed)
    for step, first, second in program:
        tensors.append(step(tensors[-1 - first % len(tensors)], tensors[second % len(tensors)]))
    return tensors, sum(x.sin().sum() for x in tensors[-2:])


def check(program, seed, when):
    plain, expected = run(program, seed)
    gradients = torch.autograd.grad(expected, plain, allow_unused=True)
    with viz.record():
        tensors, loss = run(program, seed)
        if when == "inside":
            loss.backward()
    if when == "after":
        loss.backward()
    reading = read(loss)
    assert reading.trace.root.value == expected.item()
    for tensor, twin, gradient in zip(tensors, plain, gradients):
        wire = reading.wire_of(tensor)
        if gradient is None:
            assert wire is None or wire.gradient is None
        else:
            assert np.array_equal(wire.value, numbers(twin))
            assert np.allclose(wire.gradient, numbers(gradient), 1e-12, 1e-12)
    assert_adds_up(reading.trace)
    assert_rules_agree(reading.trace)
    return reading.trace


@settings(max_examples=120)
@given(PROGRAMS, st.integers(0, 9), st.sampled_from(["never", "inside", "after"]))
def test_random_programs_match_autograd(program, seed, when):
    check(program, seed, when)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("second", [0, 1], ids=["two tensors", "one tensor twice"])
def test_each_operation_is_right_and_can_be_shown(step, second):
    trace = pickle.loads(pickle.dumps(check([(step, 0, second)], 0, "never")))
    assert viz.draw(trace).svg and str(viz.explain(trace))


def test_a_fork_has_a_share_for_each_branch():
    x = torch.tensor(3.0, requires_grad=True)
    with viz.record():
        q = x / x.exp()
        f = q + x * x
    trace = viz.trace(f)
    square = trace["f"].inputs[1]
    assert [square.share(0), square.share(1)] == [3.0, 3.0]
    assert trace["q"].share(0) == pytest.approx(np.exp(-3))
    assert type(trace["x"].value) is type(trace["x"].gradient) is float


def test_gates_are_what_the_user_wrote():
    x, w = leaves()
    with viz.record():
        y = F.softmax(F.linear(x, w) + 1, 1)
    gates = [wire for wire in viz.trace(y).order if wire.gate]
    assert [wire.gate.symbol for wire in gates] == ["linear", "+", "softmax"]
    assert gates[1].seen[1] == 1.0 and gates[1].inputs[1] is None
    assert all(wire.gate.rule is not None for wire in gates)


def test_tensors_of_one_element_make_a_scalar_circuit():
    with viz.record():
        x, w = torch.Tensor([2.0]).double(), torch.Tensor([-3.0]).double()
        x.requires_grad = w.requires_grad = True
        o = torch.tanh(x * w + 6.8813735870195432)
    trace = viz.trace(o)
    assert (trace["x"].gradient, trace["w"].gradient) == pytest.approx((-1.5, 1.0))
    assert trace["x"].gate is None and type(trace["o"].value) is float


def assert_weights_match(model, loss, tolerance=1e-5):
    trace = viz.trace(loss)
    named = dict(model.named_parameters())
    for name, gradient in zip(named, torch.autograd.grad(loss, [*named.values()])):
        assert np.array_equal(trace[name].gradient, numbers(gradient)), name
        assert trace[name].trained
    assert_adds_up(trace, tolerance)
    assert viz.draw(trace).svg and str(viz.explain(trace))
    return trace


@pytest.mark.parametrize("kind", ["LSTM", "GRU", "RNN"])
def test_recurrent_layers_with_several_results(kind):
    model = getattr(nn, kind)(3, 4, 2)
    with viz.record():
        out, state = model(torch.randn(5, 2, 3))
        loss = out.sum() + sum((x * x).sum() for x in state)
    trace = assert_weights_match(model, loss)
    assert any(wire.first_result for wire in trace.order)


def test_a_packed_sequence():
    model = nn.LSTM(3, 4)
    with viz.record():
        packed = nn.utils.rnn.pack_padded_sequence(torch.randn(5, 2, 3), [5, 3])
        loss = nn.utils.rnn.pad_packed_sequence(model(packed)[0])[0].sum()
    assert_weights_match(model, loss)


def test_shared_weights_are_one_wire():
    model = nn.Sequential(nn.Embedding(5, 3), nn.Tanh(), nn.Linear(3, 5, bias=False))
    model[2].weight = model[0].weight
    with viz.record():
        loss = F.cross_entropy(model(torch.tensor([1, 4, 1])), torch.tensor([0, 2, 3]))
    trace = assert_weights_match(model, loss)
    assert sum(trace["0.weight"] in wire.inputs for wire in trace.order) == 2


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision(dtype):
    model = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 3)).to(getattr(torch, dtype))
    x = torch.randn(2, 3).to(getattr(torch, dtype))
    with viz.record():
        h = model(x)
        loss = (model(h) * h + h).sum()
    assert_weights_match(model, loss, 0.05)


def test_autocast():
    model = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 3))
    with viz.record(), torch.autocast("cpu"):
        loss = model(torch.randn(2, 3)).float().square().mean()
    assert_weights_match(model, loss, 0.05)


def test_a_sparse_gradient():
    model = nn.Embedding(5, 3, sparse=True)
    with viz.record():
        loss = model(torch.tensor([1, 1])).sum()
    assert viz.trace(loss)["weight"].gradient[:, 0].tolist() == [0, 2, 0, 0, 0]


def test_a_custom_function_is_one_gate_with_its_own_gradient():
    class StraightThrough(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return (x * 2).round()

        @staticmethod
        def backward(ctx, upstream):
            return 7 * upstream

    (x,) = leaves(1)
    with viz.record():
        y = StraightThrough.apply(x)
        loss = y.sum()
    trace = viz.trace(loss)
    assert [wire.gate.symbol for wire in trace.order[1:]] == ["StraightThrough", "Σ"]
    assert (trace["y"].share(0) == 7).all() and (trace["x"].gradient == 7).all()
    assert "StraightThrough" in viz.draw(loss).svg and "StraightThrough" in str(viz.explain(loss))


@pytest.mark.filterwarnings("ignore")
def test_code_that_no_mode_sees_is_still_wired():
    x, w = leaves()
    unseen = torch.jit.trace(lambda a, b: (a * b).tanh(), (x, w))
    with viz.record():
        loss = unseen(unseen(x, w) + 1, w).sum()
    trace = viz.trace(loss)
    assert np.allclose(trace["w"].gradient, torch.autograd.grad(loss, w)[0])
    assert_adds_up(trace)


def test_a_gradient_penalty():
    x, w = leaves()
    with viz.record():
        (slope,) = torch.autograd.grad((x * w).tanh().sum(), x, create_graph=True)
        loss = slope.square().sum()
    trace = viz.trace(loss)
    assert np.allclose(trace["w"].gradient, torch.autograd.grad(loss, w)[0])
    assert_adds_up(trace)


def test_a_large_tensor_is_kept_as_its_range():
    x, w = leaves(shape=(300, 300))
    with viz.record():
        h = x * w
        loss = (h + x).sum()
    trace = viz.trace(loss)
    assert trace["h"].value == Summary.of(numbers(h))
    total = numbers(w + 1)
    assert (trace["x"].gradient.low, trace["x"].gradient.high) == (total.min(), total.max())
    assert trace["x"].gradient.rms == pytest.approx(np.sqrt(np.mean(total**2)))
    assert trace["h"].share(0).high == w.max().item() and not trace.stored
    assert len(pickle.dumps(trace)) < 10_000
    assert "300×300" in viz.draw(loss).svg and "300×300" in str(viz.explain(loss))


@pytest.mark.parametrize("update", ["optimizer", "data", "no_grad", "numpy"])
def test_each_step_of_a_training_loop_keeps_its_own_weights(update):
    (w,) = leaves(1)
    optimizer, losses, before = torch.optim.SGD([w], lr=0.1), [], []
    with viz.record():
        for _ in range(3):
            before.append(numbers(w).copy())
            losses.append((w * w).sum())
            w.grad = None
            losses[-1].backward()
            if update == "optimizer":
                optimizer.step()
            elif update == "data":
                w.data -= 0.1 * w.grad
            elif update == "numpy":
                w.detach().numpy()[...] *= 0.5
            else:
                with torch.no_grad():
                    w -= 0.1 * w.grad
    for loss, weights in zip(losses, before):
        wire = viz.trace(loss)["w"]
        assert np.array_equal(wire.value, weights) and np.allclose(wire.gradient, 2 * weights)


def test_a_hook_or_an_outside_path_is_not_shown_as_a_sum():
    x, w = leaves()
    outside = w * 3
    with viz.record():
        loss = (outside * w).sum()
        h = x * 2
        h.register_hook(lambda gradient: gradient * 5)
        hooked = h.sum()
    trace = viz.trace(loss)
    assert np.allclose(trace["w"].gradient, 6 * numbers(w)) and trace.stored
    assert "outside" in trace.notes[0]
    before = viz.trace(hooked)
    assert (before["x"].gradient == 2).all() and "without your backward hooks" in before.notes[0]
    hooked.backward()
    assert (viz.trace(hooked)["x"].gradient == 10).all() and viz.trace(hooked).stored


def test_branches_that_pytorch_adds_up_unseen_get_no_share():
    layer, x = nn.Linear(3, 2), torch.randn(4, 3)
    with viz.record(), torch.autocast("cpu"):
        loss = (layer(x) + layer(x * 2)).sum()
    loss.backward()
    trace = viz.trace(loss)
    assert np.array_equal(trace["weight"].gradient, layer.weight.grad) and not trace.notes
    linears = [wire for wire in trace.order if trace["weight"] in wire.inputs]
    assert [wire.share(1) for wire in linears] == [None, None]
    assert str(viz.explain(trace)) and viz.walkthrough(trace).html


def test_a_layer_written_by_hand_has_weights_and_a_mask_keeps_its_number():
    class Scale:
        def __init__(self):
            self.gain = torch.ones(2, requires_grad=True)

        def __call__(self, x):
            return (x * self.gain).masked_fill(x < 0, -np.inf).clone()

    layer, x = Scale(), torch.tensor([1.0, -1.0], requires_grad=True)
    with viz.record():
        y = layer(x)
    trace = viz.trace(y)
    assert trace["gain"].trained and not trace["x"].trained
    assert trace.root.gate.reshapes and trace.root.inputs[0].options == {"value": -np.inf}


def test_upstream_and_stored_gradients():
    x, w = leaves()
    with viz.record():
        y = x * w
    assert "Pass upstream=" in viz.trace(y).notes[0]
    assert np.allclose(viz.trace(y, upstream=np.eye(3))["x"].gradient, np.eye(3) * numbers(w))
    with pytest.raises(ValueError, match=r"upstream has shape \(2,\)"):
        viz.trace(y, upstream=[1, 2])
    x.grad = torch.full_like(x, 4.0)
    stored = viz.trace(y, gradients="stored")
    assert (stored["x"].gradient == 4).all() and stored["w"].gradient is None
