"""What `walkthrough` takes and refuses."""

import os
import subprocess
import sys

import pytest

from gradwire import autograd as ag
from gradwire import viz
from gradwire.autograd import Tensor, Value
from gradwire.viz.page import walkthrough


def test_the_same_program_gives_the_same_page():
    code = (
        "import hashlib, random; from gradwire import nn, viz; random.seed(0);"
        "html = viz.walkthrough(nn.MLP(2, [2, 1])([1.0, 2.0])).html;"
        "print(hashlib.sha256(html.encode()).hexdigest())"
    )
    runs = [{**os.environ, "PYTHONHASHSEED": seed} for seed in "12"]
    assert len({subprocess.check_output([sys.executable, "-c", code], env=x) for x in runs}) == 1


def test_no_grad_is_touched_and_depth_is_no_limit():
    y = x = Value(1.0)
    for _ in range(1_500):
        y = y * 1.001
    assert len(viz.walkthrough(y).html) < 500_000
    assert x.grad == y.grad == 0.0


def test_bad_input_names_the_remedy(monkeypatch):
    x = Value(2.0)
    with ag.no_grad():
        unrecorded = x * x
    monkeypatch.setattr(walkthrough, "MOST_OPERANDS", 1_000)
    for error, words, call in [
        (TypeError, "Value", lambda: viz.walkthrough(3.0)),
        (TypeError, "pick one", lambda: viz.walkthrough([x, x])),
        (ValueError, "no_grad", lambda: viz.walkthrough(unrecorded)),
        (ValueError, "upstream=", lambda: viz.walkthrough(Tensor([1.0, 2.0]) * 2)),
        (ValueError, "precision", lambda: viz.walkthrough(x * x, precision="2")),
        (ValueError, "theme", lambda: viz.walkthrough(x * x, theme="blue")),
        (ValueError, "no group", lambda: viz.walkthrough(x * x, open="layer 9")),
        (ValueError, "one example", lambda: viz.walkthrough(sum([x] * 1_000))),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_plain_arrays_keep_the_names_of_their_variables():
    data, W = Tensor([[1.0, 2.0]]).data, Tensor([[3.0], [4.0]])
    assert viz.walkthrough((data @ W).sum()).title == "f = sum(data · W)"
