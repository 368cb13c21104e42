"""The checks of notebook 13: three bugs in PyTorch programs.

Each imports PyTorch when it runs, since the other notebooks do without it.
"""

from typing import Any

from .answers import Function, exercise, expect, normal, require, returned, unpack


def tensors(*shapes: int | tuple[int, ...]) -> list[Any]:
    import torch

    return [torch.tensor(array, requires_grad=True) for array in normal(*shapes)]


def expect_tensor(got: Any, right: Any, what: str, hint: str) -> None:
    returned(got, what)
    require(hasattr(got, "detach"), f"{what} should be a torch tensor, but is {got!r}.")
    expect(got.detach().numpy(), right.detach().numpy(), what, hint)


def expect_gradient(got: Any, right: Any, weights: Any, hint: str) -> None:
    """The two losses send the same gradient back to `weights`."""
    import torch

    cut = f"no gradient comes back: a wire is cut.\n  {hint}"
    require(got.requires_grad, cut)
    (theirs,) = torch.autograd.grad(got, weights, allow_unused=True)
    require(theirs is not None, cut)
    expect_tensor(theirs, torch.autograd.grad(right, weights)[0], "the gradient", hint)


@exercise("13.1")
def squared_error(loss_of: Function) -> None:
    W, X, y = tensors((2, 1), (5, 2), (5,))
    got, right = loss_of(lambda rows: rows @ W, X, y), (((X @ W)[:, 0] - y) ** 2).mean()
    hint = "The model gives a column, and y is flat. How many errors should 5 examples have?"
    expect_tensor(got, right, "the loss", hint)
    expect_gradient(got, right, W, "Keep the predictions as tensors all the way to the loss.")


@exercise("13.2")
def loss_and_probabilities(both: Function) -> None:
    import torch

    W, X = tensors((2, 3), (5, 2))
    y, scores = torch.tensor([0, 2, 1, 1, 0]), X @ W
    loss, probabilities = unpack(both(lambda rows: rows @ W, X, y), "loss", "probabilities")
    right = -scores.log_softmax(1)[range(5), y].mean()
    expect_tensor(loss, right, "the loss", "F.cross_entropy takes a softmax of its own.")
    expect_tensor(probabilities, scores.softmax(1), "the probabilities", "Each row adds up to 1.")
    expect_gradient(loss, right, W, "Give the loss the scores themselves.")


@exercise("13.3")
def standardising(standardise: Function) -> None:
    h, upstream = tensors((6, 3), (6, 3))
    got, right = standardise(h), (h - h.mean(0)) / h.std(0, correction=0)
    hint = "Each column gets its own mean and spread, and the spread divides by n."
    expect_tensor(got, right, "the result", hint)
    hint = "The mean and the spread depend on h too, so a gradient must come back through both."
    expect_gradient((got * upstream.detach()).sum(), (right * upstream).sum(), h, hint)
