"""Pictures, lessons and pages of recorded PyTorch programs."""

import re

import pytest
from optional import needs

from gradwire import autograd as ag
from gradwire import viz
from gradwire.viz.page.wiring import why_unwired

torch = needs("torch")
models = needs("torch_models")


def as_tensor(data):
    return torch.tensor(data, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize("options", [{}, {"detail": "names"}, {"numbers": False}])
def test_a_scalar_circuit_is_explained_as_our_own_is(options):
    def explained(number):
        x, w, b = number(2.0), number(-3.0), number(6.5)
        with viz.record():
            z = w * x + b
            out = (z.tanh() - 1) ** 2 * w
        return str(viz.explain(out, **options)), str(viz.paths(out, w, **options))

    assert explained(as_tensor) == explained(ag.Value)


def test_a_scalar_circuit_is_live():
    x, y = torch.tensor(2.0, requires_grad=True), torch.tensor(0.3, requires_grad=True)
    with viz.record():
        f = torch.sigmoid(1 - x * y) / y
    assert why_unwired(viz.trace(f)) == ""


@pytest.mark.parametrize(
    ("model", "parts"),
    [
        ("resnet", ["conv1", "layer1", "layer2", "layer3", "fc", "cross_entropy"]),
        ("encoder", ["TransformerEncoder", "self_attn", "linear1", "layers.1…3"]),
        ("character_mlp", ["emb", "mean", "std", "gain", "tanh", "logits"]),
    ],
)
def test_a_first_picture_shows_the_architecture(model, parts):
    loss = getattr(models, model)()
    svg = viz.draw(loss).svg
    assert all(f">{part}<" in svg for part in parts)
    assert float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1]) <= 1200  # 12 px shrink to 10
    assert viz.trace(loss).notes == [] and str(viz.explain(loss)) and viz.walkthrough(loss)


def test_an_open_block_shows_attention_and_the_mlp():
    svg = viz.draw(models.encoder(), open="layers.2").svg
    assert all(f">{part}<" in svg for part in ("self_attn", "linear1", "linear2", "norm1"))
