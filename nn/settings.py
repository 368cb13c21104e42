"""Checking the arguments of `fit`, and filling in their defaults."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .data import columns_of, examples, in_order
from .evaluation import accuracy, for_model
from .features import Features, check_targets, computed_from
from .losses import binary_cross_entropy, binary_cross_entropy_with_logits, hinge_loss
from .module import Module, check_model
from .optim import Adam, Optimizer
from .optim.lr_scheduler import LRScheduler
from .utils import positive

Metric = Callable[[np.ndarray, np.ndarray], Any]
_THRESHOLDS = {hinge_loss: 0.0, binary_cross_entropy_with_logits: 0.0, binary_cross_entropy: 0.5}


def optimizer_for(model: Module, optimizer: Any, scheduler: LRScheduler | None) -> Optimizer:
    check_model("fit", model)
    parameters = model.parameters()
    if not any(p.requires_grad for p in parameters):
        raise ValueError(f"this {type(model).__name__} has no parameters to train")
    if optimizer is None:
        optimizer = scheduler.optimizer if scheduler else Adam(parameters, 0.01)
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            f"fit needs an optimizer such as nn.optim.Adam(model.parameters()), got {optimizer!r}"
        )
    if set(parameters).isdisjoint(optimizer.parameters()):
        raise ValueError(
            "the optimizer holds none of this model's parameters; if the model was built again, "
            "make a new optimizer from model.parameters()"
        )
    if scheduler is not None and scheduler.optimizer is not optimizer:
        raise ValueError("the scheduler belongs to another optimizer; make it from this one")
    return optimizer


def check_settings(loss: Any, epochs: Any, batch_size: Any, **bounds: float | None) -> None:
    if not callable(loss) or isinstance(loss, type):
        raise TypeError(f"loss is a function such as nn.mse_loss or nn.cross_entropy, got {loss!r}")
    counts = ("epochs", epochs, 0), ("batch_size", 1 if batch_size is None else batch_size, 1)
    for name, count, least in counts:
        if not isinstance(count, (int, np.integer)) or count < least:
            raise ValueError(f"{name} is a whole number from {least} up, got {count!r}")
    for name, bound in bounds.items():
        if bound is not None:
            positive(name, bound)


def datasets(model: Module, X: Any, y: Any, validation: Any, trained: list[Any]) -> dict[str, Any]:
    """The training rows under "", and any validation rows under "val_"."""
    if set(map(str, columns_of(X))) == set(map(str, model._columns)):  # the same features again
        X = in_order(X, model._columns)
    check_targets(y, trained)
    sets = {"": (X, *examples(X, y))}
    if validation is not None:
        if not isinstance(validation, (tuple, list)) or len(validation) != 2:
            raise TypeError("validation is a pair of held-out inputs and targets, (X_val, y_val)")
        inputs, targets = map(in_order, validation, (columns_of(X), columns_of(y)))
        sets["val_"] = inputs, *examples(inputs, targets, ("the validation X", "the validation y"))
    model._columns = columns_of(X)
    ready = {}
    for prefix, (given, rows, targets) in sets.items():
        rows = for_model(model, rows)
        moves = computed_from(given, trained)
        ready[prefix] = Features(model, given, rows.shape) if moves else rows, targets
    return ready


def named_metrics(metrics: Any, loss: Any, evaluate: Metric) -> dict[str, Metric]:
    if not isinstance(metrics, Mapping):
        listed = [metrics] if callable(metrics) or isinstance(metrics, str) else list(metrics)
        listed = [accuracy if metric == "accuracy" else metric for metric in listed]
        metrics = {}
        for number, metric in enumerate(listed, 1):
            name = getattr(metric, "__name__", "")
            usable = name.isidentifier() and name not in metrics
            metrics[name if usable else f"metric {number}"] = metric
    for name, metric in metrics.items():
        if not callable(metric) or name in ("loss", "val_loss", "lr"):
            raise TypeError(
                f"a metric is a function of (outputs, targets) such as nn.accuracy, and is not "
                f"named 'loss' or 'lr'; got {name!r}: {metric!r}"
            )
    if accuracy not in metrics.values():
        return dict(metrics)
    scored = _Accuracy(getattr(loss, "func", loss), evaluate)
    return {name: scored if metric is accuracy else metric for name, metric in metrics.items()}


class _Accuracy:
    """`accuracy` in a run, where the loss tells whether a lone score is a logit."""

    def __init__(self, loss: Any, evaluate: Metric) -> None:
        self.evaluate = evaluate
        self.threshold = next((t for known, t in _THRESHOLDS.items() if known is loss), None)

    def __call__(self, outputs: np.ndarray, y: np.ndarray) -> float:
        one_hot = y.ndim > 1 and y.shape[1] > 1 and np.allclose(y.sum(1), 1)
        if self.threshold is None and outputs.shape == y.shape and not one_hot:
            self.threshold = 0.0 if y.min() < 0 or self.takes_logits(y) else 0.5
        return accuracy(outputs, y, self.threshold)

    @np.errstate(all="ignore")
    def takes_logits(self, y: np.ndarray) -> bool:
        """For a target of 0, only a loss on logits likes a score of −1 better than one of 0."""
        try:
            below, at = (self.evaluate(np.full(y.shape, score), 0 * y) for score in (-1.0, 0.0))
        except ValueError:  # it takes probabilities only
            return False
        return below < at
