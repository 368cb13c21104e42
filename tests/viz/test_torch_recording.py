"""Recording PyTorch changes nothing, names what it sees, and shows where a gradient is cut."""

import gc
import sys
import weakref
from contextlib import nullcontext
from xml.etree import ElementTree

import numpy as np
import pytest
from optional import needs

from gradwire import autograd as ag
from gradwire import viz

torch = needs("torch")
F, nn = torch.nn.functional, torch.nn
checkpoint = needs("torch.utils.checkpoint").checkpoint


def net():
    torch.manual_seed(0)
    layers = nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.ReLU(True), nn.Linear(4, 2)
    return nn.Sequential(*layers), torch.randn(6, 3), torch.randint(2, (6,))


def state(model):
    gradients = [p.grad for p in model.parameters() if p.grad is not None]
    return [x.clone() for x in (*model.state_dict().values(), *gradients, torch.get_rng_state())]


def assert_equal(first, second):
    assert len(first) == len(second) and all(map(torch.equal, first, second))


@pytest.mark.parametrize("checkpointed", [False, True])
@pytest.mark.parametrize("inside", [False, True], ids=["backward after", "backward inside"])
def test_no_result_random_draw_or_buffer_changes(inside, checkpointed):
    outcomes = []
    for block in nullcontext, viz.record:
        model, x, y = net()
        with block():
            scores = checkpoint(model, x, use_reentrant=False) if checkpointed else model(x)
            loss = F.cross_entropy(scores, y)
            if inside:
                loss.backward()
        if not inside:
            loss.backward()
        outcomes.append([loss, *state(model)])
    assert_equal(*outcomes)
    assert np.array_equal(viz.trace(loss)["0.weight"].gradient, model[0].weight.grad)


@pytest.mark.filterwarnings("ignore")
def test_the_fused_transformer_kernel_still_runs():
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 8, batch_first=True), 2).eval()
    x, padding = torch.randn(2, 3, 8), torch.tensor([[False] * 3, [False, False, True]])
    with torch.no_grad():
        plain = model(x, src_key_padding_mask=padding)
        with viz.record():
            recorded = model(x, src_key_padding_mask=padding) * 1
    assert torch.equal(plain, recorded)
    assert np.array_equal(viz.trace(recorded)["x"].value, x)


def test_drawing_touches_no_grad():
    model, x, y = net()
    with viz.record():
        scores = model(x)
        scores.retain_grad()
        loss = F.cross_entropy(scores, y)
    before = state(model)
    viz.draw(loss), viz.draw(scores, upstream=1.0)
    assert scores.grad is None
    assert_equal(before, state(model))


def meddled_with(how, model, x, log):
    """The scores, with code of the user's that runs on the way back and remembers that it has."""

    def clip(gradient):
        log.append(1)
        return gradient.clamp(-0.01 * len(log), 0.01 * len(log))

    def step(gradient):
        model[0].weight.data -= 0.1 * gradient

    class Clip(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, gradient: clip(gradient))

    if how in ("clip", "step"):
        model[0].weight.register_hook(clip if how == "clip" else step)
    elif how == "module":
        model[4].register_full_backward_hook(lambda *_: log.append(1))
    elif how == "checkpoint":
        model[0].register_forward_hook(lambda *_: log.append(1))
        return checkpoint(model, x, use_reentrant=False)
    scores = model(x)
    if how == "inner":
        scores.register_hook(clip)
    elif how == "node":
        scores.grad_fn.register_hook(lambda *_: log.append(1))
    return Clip.apply(scores) if how == "function" else scores * 1


@pytest.mark.parametrize("inside", [False, True], ids=["backward after", "backward inside"])
@pytest.mark.parametrize("how", "clip step module checkpoint inner node function".split())
def test_the_users_code_runs_once_on_the_way_back(how, inside):
    outcomes = []
    for block in nullcontext, viz.record:
        (model, x, y), log = net(), []
        with block():
            part = F.cross_entropy(meddled_with(how, model, x, log), y)
            loss = part * 2
            if inside:
                loss.backward()
        if not inside:
            if block is viz.record and how not in ("function", "checkpoint"):
                viz.trace(loss)
            loss.backward()
        outcomes.append([torch.tensor(log), *state(model)])
    assert_equal(*outcomes)
    assert np.array_equal(viz.trace(loss)["0.weight"].gradient, model[0].weight.grad)


@pytest.mark.parametrize("later", ["scaled", "added to", "two roots", "seeded"])
def test_a_later_pass_from_another_root_is_not_taken_for_this_one(later):
    model, x, y = net()
    with viz.record():
        loss = F.cross_entropy(meddled_with("function", model, x, []), y)
    penalty = model[0].weight.sum()
    if later == "two roots":
        torch.autograd.backward([penalty, loss])
    elif later == "seeded":
        loss.backward(torch.tensor(2.0))
    else:
        (loss / 4 if later == "scaled" else loss + penalty).backward()
    assert viz.trace(loss)["0.weight"].gradient is None and "freed" in viz.trace(loss).notes[0]


def test_a_step_after_a_pass_that_keeps_the_graph():
    model, x, y = net()
    with viz.record():
        loss = F.cross_entropy(model(x), y)
        loss.backward(retain_graph=True)
        torch.optim.SGD(model.parameters(), 0.1).step()
    assert np.array_equal(viz.trace(loss)["0.weight"].gradient, model[0].weight.grad)


@pytest.mark.parametrize("where", ["block", "module", "function"])
def test_nothing_is_left_after_an_exception(where):
    class Broken(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            raise RuntimeError("broken")

    model, x, _ = net()
    hooks = sys.getprofile(), sys.gettrace()
    with pytest.raises(RuntimeError), viz.record():
        h = model(x)
        {"block": lambda: h @ h, "module": lambda: model(h), "function": lambda: Broken.apply(h)}[
            where
        ]()
    assert not torch.overrides._get_current_function_mode_stack()
    assert (sys.getprofile(), sys.gettrace()) == hooks
    assert (ag.Value(1.0) + 1).group is None
    assert viz.trace(h).root.name == "h"


def test_a_recording_goes_with_its_tensors():
    model, x, y = net()
    with viz.record():
        loss = F.cross_entropy(model(x), y)
    kept = [weakref.ref(viz.trace(loss)["x"].value), weakref.ref(model[0].weight)]
    del loss, model, x, y
    locals()  # before Python 3.13, a frame keeps its last snapshot of its variables
    gc.collect()
    assert [held() for held in kept] == [None, None]


def test_a_tensor_from_outside_gets_the_block():
    model, x, y = net()
    with pytest.raises(ValueError, match=r"with viz.record\(\):\n +loss = "):
        viz.draw(model(x).sum())
    with viz.record():
        loss = model(x).sum()
    loss += 1
    with pytest.raises(ValueError, match="changed in place after"):
        viz.draw(loss)


def test_a_tensor_with_no_numbers_does_not_stop_the_program():
    with viz.record():
        y = torch.ones(2, device="meta") * 2
    assert y.shape == (2,)
    with pytest.raises(ValueError, match="could not copy a tensor"):
        viz.draw(y)


def test_a_picture_inside_the_block():
    model, x, y = net()
    with viz.record():
        loss = F.cross_entropy(model(x), y)
        trace = viz.trace(loss)
        loss.backward()
    assert np.array_equal(trace["4.bias"].gradient, model[4].bias.grad)
    assert trace.root.name == "loss"


def test_the_parts_of_a_loss_after_backward():
    model, x, y = net()
    with viz.record():
        scores = model(x)
        loss = F.cross_entropy(scores, y)
        (loss / 4).backward()
    assert np.allclose(viz.trace(loss)["4.bias"].gradient, 4 * model[4].bias.grad)
    assert "has freed" in viz.trace(scores, upstream=1.0).notes[0]


def test_no_gradient_is_made_from_new_weights_and_old_values():
    w = torch.ones(2, requires_grad=True)
    with viz.record():
        y = w * w
    w.data *= 3
    trace = viz.trace(y, upstream=1.0)
    assert trace["w"].gradient is None and "changed through .data" in trace.notes[0]


def test_an_in_place_mistake_is_told_in_pytorchs_words():
    x = torch.ones(2, requires_grad=True)
    with viz.record():
        loss = x.exp().add_(1).sum()
    assert "modified by an inplace operation" in viz.trace(loss).notes[0]


def test_modules_weights_and_variables_have_their_names():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.blocks = nn.ModuleList([nn.Sequential(nn.Linear(3, 3)) for _ in range(2)])

        def forward(self, x):
            hidden = self.blocks[0](x)
            with ag.group("last"):
                return self.blocks[1](hidden)

    model, batch = Net(), torch.randn(2, 3)
    with viz.record():
        loss = nn.MSELoss()(model(batch), batch)
    trace = viz.trace(loss)
    assert [(trace.path(group), group.kind) for group in trace.groups] == [
        ("Net", "Net"),
        ("Net/blocks.0", "Sequential"),
        ("Net/blocks.0/Linear 0", "Linear"),
        ("Net/last", ""),
        ("Net/last/blocks.1", "Sequential"),
        ("Net/last/blocks.1/Linear 0", "Linear"),
        ("MSELoss", "Loss"),
    ]
    names = {wire.name for wire in trace.order}
    assert {"batch", "hidden", "loss", "blocks.1.0.weight"} <= names and "x" not in names
    assert viz.trace(loss, names={batch: "X"})["X"].value.shape == (2, 3)


def test_a_model_and_its_data_may_be_made_in_the_block():
    data = torch.utils.data.TensorDataset(torch.tensor([[1], [2]]), torch.randn(2, 1, 2))
    with viz.record():
        model = nn.Sequential(nn.Embedding(3, 4, padding_idx=0), nn.LazyLinear(2))
        optimizer = torch.optim.AdamW(model.parameters())
        for x, y in torch.utils.data.DataLoader(data, 1):
            loss = F.mse_loss(model(x), y)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    trace = viz.trace(loss)
    inputs = {wire.name for wire in trace.order if wire.gate is None}
    assert inputs == {"x", "y", "0.weight", "1.weight", "1.bias"}
    assert np.array_equal(trace["1.weight"].gradient, model[1].weight.grad)


def test_a_training_loop_keeps_no_more_for_more_steps():
    def kept_after(steps):
        model, x, y = net()
        optimizer = torch.optim.Adam(model.parameters())
        with viz.record():
            for _ in range(steps):
                loss = F.cross_entropy(model[0](x), y)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        gc.collect()
        return sum(type(held) is Version for held in gc.get_objects())

    from gradwire.viz.readers.pytorch.tape import Version

    kept_after(1)
    assert kept_after(8) <= kept_after(2)


def test_two_models_are_told_apart():
    encoder, decoder = nn.Linear(3, 2), nn.Linear(2, 3)
    with viz.record():
        loss = decoder(encoder(torch.ones(3))).sum()
    assert viz.trace(loss)["decoder.weight"].value.shape == (3, 2)


def test_functions_are_boxes():
    def swish(z):
        gate = z.sigmoid()
        return z * gate

    x = torch.ones(2, requires_grad=True)
    with viz.record():
        loss = swish(x * 2).sum()
    trace = viz.trace(loss)
    assert trace["gate"].group.name == trace["swish"].group.name == "swish"
    assert trace["z"].group is None


def without_gradients(h):
    with torch.no_grad():
        return (h + 1).exp()


def by_way_of_numpy(h):
    array = h.detach().numpy()
    scaled = np.exp(array)
    return torch.from_numpy(scaled)


def by_way_of_floats(h):
    first = h[0].item()
    numbers = []
    numbers.append(first * 2)
    return torch.Tensor(numbers)


def wrap(unused, number):
    return torch.tensor(number)


CUTS = {
    "wrap(1.0, h[0].item() * 2)": lambda h: wrap(1.0, h[0].item() * 2),
    "h.detach()": lambda h: h.detach(),
    "h.data": lambda h: h.data,
    "h.clone().detach_()": lambda h: h.clone().detach_(),
    "h.detach().requires_grad_()": lambda h: h.detach().requires_grad_(),
    "h.sum().item()": lambda h: h.sum().item(),
    "float(h.sum())": lambda h: float(h.sum()),
    "torch.tensor(h)": lambda h: torch.tensor(h),
    "torch.tensor([h[0], h[1]])": lambda h: torch.tensor([h[0], h[1]]),
    "torch.tensor(h.tolist())": lambda h: torch.tensor(h.tolist()),
    "torch.tensor(h.sum().item() + 1)": lambda h: torch.tensor(h.sum().item() + 1),
    "h.sum().item() / 2": lambda h: h.sum().item() / 2,
    "torch.tensor(h.detach().numpy())": lambda h: torch.tensor(h.detach().numpy()),
    "torch.from_numpy(h.numpy(force=True))": lambda h: torch.from_numpy(h.numpy(force=True)),
    "array = h.detach().numpy()": by_way_of_numpy,
    "first = h[0].item()": by_way_of_floats,
    "return (h + 1).exp()": without_gradients,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("line", CUTS)
def test_a_cut_has_its_line(line):
    w, v = torch.ones(2, requires_grad=True), torch.ones(2, requires_grad=True)
    with viz.record():
        loss = (v * CUTS[line](w * 3)).sum()
    trace = viz.trace(loss)
    cuts = {wire.cut for wire in trace.order if wire.cut}
    assert len(cuts) == 1 and line in (cut := cuts.pop())
    assert cut.startswith("test_torch_recording.py:")
    assert trace["w"].gradient is None and trace["v"].gradient is not None
    assert "test_torch_recording.py:" in viz.draw(loss).svg


def test_a_loss_that_was_wrapped_again_is_cut():
    w = torch.ones(2, requires_grad=True)
    with viz.record():
        error = w.sum()
        loss = torch.tensor(error.item(), requires_grad=True)
        loss.backward()
    trace = viz.trace(loss)
    assert trace["error"].gradient is None and "error.item()" in trace.root.inputs[0].cut


@pytest.mark.parametrize("form", ["list", "comprehension", "total"])
def test_every_number_of_a_list_or_a_total_is_cut(form):
    w = torch.ones(3, requires_grad=True)
    with viz.record():
        errors, total = [], 0.0
        for part in w:
            errors.append(2 * part.item())
            total += part.item() ** 2
        if form == "list":
            loss = torch.tensor(errors).mean()
        elif form == "comprehension":
            loss = torch.tensor([part.item() / 2 for part in w]).mean()
        else:
            loss = torch.tensor(total / 3)
    trace = viz.trace(loss)
    assert sum(bool(wire.cut) for wire in trace.order) == 3 and "cut off" in trace.notes[0]


def test_a_constant_beside_a_cut_is_not_cut():
    w = torch.ones(3, requires_grad=True)
    with viz.record():
        scale = w.sum().item() + 1
        scaled = (w * scale) * 2.5
        scale = 0.5
        loss = (scaled * scale + 1.5).sum()
    trace = viz.trace(loss)
    assert sum(wire.gate is not None and wire.gate.name == "Python" for wire in trace.order) == 1
    assert trace["scaled"].inputs[1] is None


def test_a_line_of_source_stays_text():
    θ = torch.ones(2, requires_grad=True)
    with viz.record():
        größe = θ.sum() * torch.tensor(θ[0].item() + 1)  # <b>&amp; $x$
    assert "# <b>&amp; $x$" in "".join(ElementTree.fromstring(viz.draw(größe).svg).itertext())


def test_logging_and_running_means_are_no_cuts():
    model, x, y = net()
    with viz.record():
        scores = model(x)
        spread = scores.std().item()
        with torch.no_grad():
            accuracy = (scores.argmax(1) == y).float().mean()
        loss = F.cross_entropy(scores, y) * torch.tensor(0.5) + torch.zeros_like(scores).sum()
    trace = viz.trace(loss)
    assert spread > 0 <= accuracy and not any(wire.cut for wire in trace.order) and not trace.notes


@pytest.mark.parametrize("block", ["no_grad", "inference_mode"])
def test_a_whole_pass_without_gradients(block):
    model, x, _ = net()
    with viz.record(), getattr(torch, block)():
        loss = model(x).sum()
    trace = viz.trace(loss)
    assert "no_grad()" in trace.notes[0] and not any(wire.cut for wire in trace.order)
    assert "relu" in [wire.gate.name for wire in trace.order if wire.gate]
