"""Checking the arguments of `fit`, and filling in their defaults."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from .data import columns_of, examples, in_order
from .evaluation import accuracy, for_model
from .losses import binary_cross_entropy, binary_cross_entropy_with_logits, hinge_loss
from .module import Module
from .optim import Adam, Optimizer
from .optim.lr_scheduler import LRScheduler
from .utils import positive

Metric = Callable[[np.ndarray, np.ndarray], Any]
_THRESHOLDS = {hinge_loss: 0.0, binary_cross_entropy_with_logits: 0.0, binary_cross_entropy: 0.5}


def optimizer_for(model: Module, optimizer: Any, scheduler: LRScheduler | None) -> Optimizer:
    if not isinstance(model, Module):
        raise TypeError(f"fit trains an nn.Module, got {type(model).__name__}")
    if not any(p.requires_grad for p in model.parameters()):
        raise ValueError(f"this {type(model).__name__} has no parameters to train")
    if optimizer is None:
        optimizer = scheduler.optimizer if scheduler else Adam(model.parameters(), 0.01)
    if not isinstance(optimizer, Optimizer):
        raise TypeError(
            f"fit needs an optimizer such as nn.optim.Adam(model.parameters()), got {optimizer!r}"
        )
    if set(model.parameters()).isdisjoint(optimizer.parameters()):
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


def datasets(model: Module, X: Any, y: Any, validation: Any) -> dict[str, Any]:
    """The training rows under "", and any validation rows under "val_"."""
    if set(columns_of(X)) == set(model._columns):  # more training, on the same features
        X = in_order(X, model._columns)
    sets = {"": examples(X, y)}
    if validation is not None:
        if not isinstance(validation, (tuple, list)) or len(validation) != 2:
            raise TypeError("validation is a pair of held-out inputs and targets, (X_val, y_val)")
        inputs, targets = map(in_order, validation, (columns_of(X), columns_of(y)))
        sets["val_"] = examples(inputs, targets, ("the validation X", "the validation y"))
    model._columns = columns_of(X)
    return {prefix: (for_model(model, X), y) for prefix, (X, y) in sets.items()}


def named_metrics(metrics: Any, loss: Any) -> dict[str, Metric]:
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
    # The loss tells whether a lone score is a probability or a logit.
    known = next((t for f, t in _THRESHOLDS.items() if f is getattr(loss, "func", loss)), None)
    return {k: partial(f, threshold=known) if f is accuracy else f for k, f in metrics.items()}
