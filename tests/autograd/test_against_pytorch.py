"""Values and gradients beside PyTorch's, for functions that the two have in common."""

import numpy as np
import pytest
from optional import needs

from gradwire import autograd as ag
from gradwire.autograd import Tensor, Value

torch = needs("torch")
ELEMENTWISE = "tan sinh cosh arcsin arccos arctan log1p expm1 log2 log10".split()
CASES = {
    **{name: (getattr(np, name), getattr(torch, name)) for name in ELEMENTWISE},
    "logaddexp": (lambda x: np.logaddexp(x, x[0]), lambda x: torch.logaddexp(x, x[0])),
    "prod": (lambda x: x.prod(1), lambda x: x.prod(1)),
    "repeat": (lambda x: x.repeat(2, axis=1), lambda x: x.repeat_interleave(2, 1)),
    "tile": (lambda x: x.tile((2, 1, 3)),) * 2,
    "flip": (lambda x: x.flip((1,)),) * 2,
    "roll": (lambda x: x.roll(2, 1),) * 2,
    "diag": (lambda x: x.diag(1).diag(-1),) * 2,
    "trace": (lambda x: x.trace(),) * 2,
    "tril": (lambda x: x.tril(),) * 2,
    "triu": (lambda x: x.triu(1),) * 2,
    "flatten": (lambda x: x.reshape(2, 3, 2).flatten(1),) * 2,
    "std": (lambda x: x.std(1, ddof=1), lambda x: x.std(1)),
}


@pytest.mark.parametrize("name", CASES)
def test_the_same_as_pytorch(name):
    ours, theirs = CASES[name]
    numbers = np.random.default_rng(0).uniform(0.1, 0.9, (3, 4))
    x, twin = Tensor(numbers), torch.tensor(numbers, requires_grad=True)
    np.testing.assert_allclose(ours(x).data, theirs(twin).detach(), 1e-13)
    ours(x).sin().sum().backward()
    theirs(twin).sin().sum().backward()
    np.testing.assert_allclose(x.grad, twin.grad, 1e-12)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_every_spelling_of_a_gate(name):
    for x in (Value(0.5), Tensor(0.5)):
        spellings = getattr(x, name)(), getattr(ag, name)(x), getattr(np, name)(x)
        assert {y.gate.name for y in spellings} == {name}


@pytest.mark.parametrize("numbers", [[2, 0, 3], [0, 5, 0, 2], [0], [1e-200, 1e-200, 7]])
def test_prod_is_right_at_a_zero(numbers):
    x = np.array(numbers, float)
    places = range(len(x))
    assert ag.grad(ag.prod)(x).tolist() == [np.delete(x, i).prod() for i in places]
    second = [[np.delete(x, [i, j]).prod() * (i != j) for j in places] for i in places]
    assert ag.hessian(ag.prod)(x).tolist() == second


def test_repeat_refuses_what_numpy_and_pytorch_read_differently():
    with pytest.raises(TypeError, match="tile"):
        Tensor([[1.0]]).repeat(2, 1)
