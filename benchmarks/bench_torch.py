"""PyTorch: from a model to an SVG with gradients.

torchlens needs Graphviz's `dot` on PATH. distilgpt2 is downloaded from Hugging Face. Each of its
memory figures is the peak of a process of its own, which has the model loaded.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import torch.nn.functional as F
from harness import Row, against_best, alone, race
from torch import nn

from gradwire import viz

SENTENCE = "The gradient of the loss flows back through every wire of the circuit."


class WithLoss(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x, y):
        return F.mse_loss(self.model(x), y)


def small_mlp():
    layers = nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 3)
    return nn.Sequential(*layers), torch.randn(8, 4), torch.randn(8, 3)


def transformer():
    layer = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
    return nn.TransformerEncoder(layer, 4), torch.randn(2, 16, 64), torch.randn(2, 16, 64)


def with_gradwire(model, x, y):
    with viz.record():
        loss = F.mse_loss(model(x), y)
    return viz.draw(loss).svg


def with_torchlens(model, x, y, folder):
    import torchlens

    options = torchlens.options.CaptureOptions(save_grads=True, backward_ready=True)
    log = torchlens.trace(model, (x, y), capture=options)
    log.log_backward(log[log.output_layers[0]].out)
    log.draw(vis_outpath=str(Path(folder, "graph")), vis_fileformat="svg", vis_save_only=True)


def distilgpt2():
    """The model's own forward and backward pass, and the same under `record()` to a Trace."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    ids = tokenizer(SENTENCE, return_tensors="pt").input_ids

    def plain():
        model(ids, labels=ids).loss.backward()
        model.zero_grad()

    def recorded():
        with viz.record():
            loss = model(ids, labels=ids).loss
        return viz.trace(loss)

    def both():
        with viz.record():
            loss = model(ids, labels=ids).loss
        loss.backward()
        model.zero_grad()
        return viz.trace(loss)

    return {"plain": plain, "recorded": recorded, "both": both}


def peak_memory(how):
    done = subprocess.run([sys.executable, __file__, how], capture_output=True, check=True)
    return float(done.stdout.split()[-1])


def rows():
    memory = {how: peak_memory(how) for how in ("plain", "recorded")}
    passes = distilgpt2()
    seconds = race(passes, rounds=5)
    own = "its own two passes"
    yield Row("distilgpt2, to a Trace", seconds["recorded"], own, seconds["plain"], 1 / 3)
    yield Row("… with backward() after the block", seconds["both"], own, seconds["plain"], 1 / 3)
    yield Row("distilgpt2, peak memory", memory["recorded"], own, memory["plain"], 1 / 2, "B")
    trace = passes["recorded"]()
    yield alone("distilgpt2, Trace to SVG (at most 1 s)", lambda: viz.draw(trace).svg)
    # These come last, since torchlens wraps PyTorch's functions for the rest of the process.
    with tempfile.TemporaryDirectory() as folder:
        for work, make in ("4-16-16-3 MLP", small_mlp), ("Four-layer transformer", transformer):
            torch.manual_seed(0)
            (model, x, y), twin = make(), WithLoss(make()[0])
            yield against_best(
                work,
                lambda model=model, x=x, y=y: with_gradwire(model, x, y),
                {"torchlens": lambda twin=twin, x=x, y=y: with_torchlens(twin, x, y, folder)},
                target=3,
            )


if __name__ == "__main__":
    result = distilgpt2()[sys.argv[1]]()
    if result is not None:
        viz.draw(result)
    print(
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        * (1 if sys.platform == "darwin" else 1024)
    )
