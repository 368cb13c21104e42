"""`fit`: the training loop, with its scores and its progress bar."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from operator import mul
from typing import Any

import numpy as np

from ..autograd import Node
from ..autograd.scope import no_grad, recording
from .descent import Descent, Steps
from .evaluation import modes_kept
from .features import Features, refuse_jit
from .history import History
from .losses import mse_loss
from .minibatches import Batches, batch_sizes, batches_from
from .module import Module, new_modules
from .operands import numbers_of
from .optim import Optimizer
from .optim.lr_scheduler import LambdaLR, LRScheduler, ReduceLROnPlateau
from .settings import Metric, check_settings, datasets, named_metrics, optimizer_for


class Diverged(FloatingPointError):
    """Training met an inf or a nan. The model has its last good weights; `history` leads there."""

    history: History


def fit(
    model: Module,
    X: Any,
    y: Any,
    loss: Callable[[Any, Any], Any] = mse_loss,
    optimizer: Optimizer | None = None,
    *,
    epochs: int = 100,
    batch_size: int | None = None,
    shuffle: bool = True,
    validation: tuple[Any, Any] | None = None,
    metrics: Mapping[str, Metric] | Iterable[Metric] | Metric = (),
    penalty: Callable[[list[Any]], Any] | None = None,
    scheduler: LRScheduler | None = None,
    clip_norm: float | None = None,
    clip_value: float | None = None,
    callback: Callable[[History], Any] | None = None,
    progress: bool = True,
    jit: bool = False,
) -> History:
    """Train `model` to map the rows of `X` to those of `y`, and give the run's History.

    `loss(output, target)` gets a batch from a Tensor model, and one example at a time from a
    scalar model. `penalty(parameters)` is added to it. The optimizer is Adam at 0.01 unless given.
    `batch_size` is None for all rows at once, and 1 for stochastic descent. After each epoch the
    scheduler steps, and `callback(history)` may return True to stop. `jit` compiles a small model.

    >>> model = nn.Linear(1, 1)
    >>> descent = nn.optim.SGD(model.parameters(), lr=0.2)
    >>> history = nn.fit(model, [0, 1, 2], [1, 3, 5], nn.mse_loss, descent, progress=False)
    >>> nn.predict(model, [10]).round(2)
    array([[21.]])
    """
    optimizer = optimizer_for(model, optimizer, scheduler)
    check_settings(loss, epochs, batch_size, clip_norm=clip_norm, clip_value=clip_value)
    sets = datasets(model, X, y, validation, optimizer.parameters())
    X, y = sets[""]
    if jit and isinstance(X, Features):
        refuse_jit()
    descent = _descent(jit)(model, loss, penalty, optimizer, clip_value, clip_norm)
    metrics = named_metrics(metrics, loss, descent.evaluate)
    if jit:  # a kernel cannot raise
        descent.check(_now(X), y)
    names = [prefix + name for name in ("loss", *metrics) for prefix in sets]
    history, sizes = History([*names, "lr"], descent.layers), batch_sizes(model, len(X), batch_size)
    between_epochs = metrics or any(x is not None for x in (scheduler, callback, validation))
    epochs, epoch = int(epochs), 0
    # Ctrl-C may come at any line, so it goes back to where the weights and the history agreed.
    agreed = descent.now, 0, 0

    def mark() -> None:
        nonlocal agreed
        agreed = descent.now, epoch, len(history.batch_loss)

    def take(batches: Batches) -> Steps:
        with nullcontext() if history.batch_loss else _no_new_layers(model):
            steps = descent.run(X, y, batches)
        history.batch_loss += steps.losses
        if len(sizes) > 1:
            mark()
        bar.update(len(steps.losses))
        return steps

    with modes_kept(model.modules()), recording(), _bar(epochs * len(sizes), progress) as bar:
        try:
            model.train()
            while epoch < epochs:
                if len(sizes) > 1:
                    steps = _epoch(take, sizes, shuffle)
                else:  # each step is an epoch, and a compiled descent can take many in one go
                    count = 1 if between_epochs else max(epochs - epoch - 1, 1)
                    steps = take(Batches(None, 0, len(X), count, 0))
                epoch += len(steps.losses)
                if epoch == epochs and descent.has_overflowed():
                    raise FloatingPointError("the optimizer's last step overflowed")
                scores = {"lr": optimizer.lr, **_scores(descent, sets, metrics)}
                _record(history, steps, scores)
                mark()
                if progress:
                    bar.set_description_str(f"epoch {epoch}/{epochs}", refresh=False)
                    bar.set_postfix_str(history.latest(), refresh=False)
                if scheduler is not None:
                    _step_scheduler(scheduler, descent, history, metrics)
                if callback is not None:
                    descent.hand_over()
                    stop = callback(history)
                    descent.reread()
                    mark()
                    model.train()
                    if isinstance(stop, (bool, np.bool_)) and stop:
                        break
        except KeyboardInterrupt:
            snapshot, epoch, count = agreed
            descent.restore(snapshot)
            _cut_short(history, epoch, count)
            message = f"Interrupted after {epoch} epochs; the model keeps its training"
            bar.write(message, sys.stderr)
        except ValueError:
            if len(sizes) > 1:  # a bad target: raise again with its row in y, not in the batch
                descent.publish()
                descent.check(_now(X), y)
            raise
        except FloatingPointError as error:
            descent.restore(descent.good)
            raise _diverged(error, history) from None
        finally:
            descent.publish()
    return history


def _descent(jit: bool) -> type[Descent]:
    if not jit:
        return Descent
    from .compiled import CompiledDescent  # it needs llvmlite, which is optional

    return CompiledDescent


def _epoch(take: Callable[[Batches], Steps], sizes: list[int], shuffle: bool) -> Steps:
    """Go through all the batches, and give the means over them."""
    rows = sum(sizes)
    order = np.random.permutation(rows) if shuffle else None
    losses, norms = take(batches_from(0, sizes, order))
    while len(losses) < len(sizes):
        more = take(batches_from(len(losses), sizes, order))
        for series, added in zip([losses, *norms], [more.losses, *more.norms]):
            series += added
    loss = sum(map(mul, losses, [size / rows for size in sizes]))
    return Steps([loss], [[sum(lengths) / len(lengths)] for lengths in norms])


def _record(history: History, epochs: Steps, scores: dict[str, float]) -> None:
    """Add one or more epochs, all with these scores."""
    history["loss"] += epochs.losses
    for name, score in scores.items():
        history[name] += [score] * len(epochs.losses)
    for series, lengths in zip(history.grad_norms.values(), epochs.norms):
        series += lengths


def _cut_short(history: History, epochs: int, steps: int) -> None:
    history.interrupted = True
    del history.batch_loss[steps:]
    for series in (*history.values(), *history.grad_norms.values()):
        del series[epochs:]


@contextmanager
def _no_new_layers(model: Module) -> Iterator[None]:
    with new_modules() as built:
        yield
    if late := [module for module in built if any(p.requires_grad for p in module.parameters())]:
        raise TypeError(
            f"{type(model).__name__} builds a {type(late[0]).__name__} while it runs, so the "
            "optimizer does not have that layer's weights and they would never train; build it "
            "once, in __init__, and keep it in an attribute"
        )


def _now(X: Any) -> np.ndarray:
    """All the rows as numbers."""
    if not isinstance(X, Features):
        return X
    with no_grad():
        return numbers_of(X[:])


def _scores(descent: Descent, sets: dict[str, Any], metrics: dict[str, Metric]) -> dict[str, float]:
    """The metrics and the validation loss, at the weights that the epoch ended with."""
    scores = {}
    for prefix, (X, y) in sets.items():
        if prefix or metrics:
            descent.publish()
            outputs = descent.predict(_now(X))
            if prefix:
                scores[prefix + "loss"] = descent.evaluate(outputs, y)
            for name, metric in metrics.items():
                scores[prefix + name] = _score(metric, outputs, y)
    return scores


def _score(metric: Metric, outputs: np.ndarray, y: np.ndarray) -> float:
    same = outputs.size == y.size and outputs.squeeze().shape == y.squeeze().shape  # (n, 1), (n,)
    score: Any = metric(outputs.reshape(y.shape) if same else outputs, y.copy())
    return score.item() if isinstance(score, Node) else float(score)  # pyright: ignore


def _step_scheduler(
    scheduler: LRScheduler, descent: Descent, history: History, metrics: dict[str, Metric]
) -> None:
    """A user's own function may read the model, and a user's own class may change it too."""
    is_users = not type(scheduler).__module__.startswith("gradwire.")
    if is_users:
        descent.hand_over()
    elif isinstance(scheduler, LambdaLR):
        descent.publish_for(scheduler.lr_lambda)
    if isinstance(scheduler, ReduceLROnPlateau):
        scheduler.step(_watched(scheduler, history, list(metrics)))
    else:
        scheduler.step()
    if is_users:
        descent.reread()


def _watched(scheduler: ReduceLROnPlateau, history: History, metrics: list[str]) -> float:
    """The loss, or with mode "max" the first metric; on the validation rows if there are any."""
    if scheduler.mode == "max" and not metrics:
        raise ValueError("ReduceLROnPlateau(mode='max') watches the first metric; pass metrics=")
    name = metrics[0] if scheduler.mode == "max" else "loss"
    return history.get(f"val_{name}", history[name])[-1]


def _diverged(error: FloatingPointError, history: History) -> Diverged:
    steps = len(history.batch_loss)
    remedy = (
        "The model has the last weights that gave a finite loss. Try a lower learning rate, "
        "clip_norm=1.0, or inputs of a smaller scale"
        if steps
        else "No weight was changed. Check what goes into that gate"
    )
    when = f"in epoch {history.epochs + 1}, after {steps} steps"
    diverged = Diverged(f"training stopped {when}, because {error}. {remedy}")
    diverged.history = history
    return diverged


def _bar(steps: int, shown: bool) -> Any:
    """A widget in a notebook that has them, and a line of text anywhere else."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # tqdm warns when it goes without widgets
        from tqdm.auto import tqdm
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # stderr is red there
    return tqdm(total=steps, unit="step", disable=not shown, file=stream, dynamic_ncols=True)
