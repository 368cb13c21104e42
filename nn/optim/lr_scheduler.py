"""Learning-rate schedules. Call `scheduler.step()` after each epoch, or pass it to `nn.fit`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

from ...autograd import Node
from .optimizer import Optimizer


class LRScheduler:
    """A subclass writes `rate`. Several schedules on one optimizer multiply.

    >>> optimizer = nn.optim.SGD([Value(1.0)], lr=0.1)
    >>> scheduler = nn.optim.lr_scheduler.ExponentialLR(optimizer, gamma=0.5)
    >>> scheduler.step()
    >>> optimizer.lr
    0.05
    """

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer, self.last_epoch = optimizer, 0
        groups = optimizer.param_groups
        self.base_lrs = [group.setdefault("initial_lr", group["lr"]) for group in groups]
        self._move()

    def rate(self, base: float, epoch: int) -> float:
        """The learning rate at `epoch`, for a run that was given the rate `base`."""
        raise NotImplementedError

    def next_rate(self, lr: float, base: float, epoch: int) -> float:
        """The rate that follows `lr`, which the user or another schedule may have changed."""
        old, new = self.rate(base, epoch - 1) if epoch else base, self.rate(base, epoch)
        if new == old:
            return lr
        return new if lr == old or old == 0 else lr * new / old

    def step(self) -> None:
        self.last_epoch += 1
        self._move()

    def _move(self) -> None:
        for group, base in zip(self.optimizer.param_groups, self.base_lrs):
            lr = self.next_rate(group["lr"], base, self.last_epoch)
            if lr < 0:
                raise ValueError(f"the schedule gives a negative learning rate, {lr:g}; end at 0")
            group["lr"] = lr

    def get_last_lr(self) -> list[float]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def state_dict(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k != "optimizer" and not callable(v)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if set(state) != set(self.state_dict()):
            raise ValueError(f"the saved schedule is not a {type(self).__name__}")
        vars(self).update(state)


class LambdaLR(LRScheduler):
    """The starting rate times `lr_lambda(epoch)`, whatever the rate has become since."""

    def __init__(self, optimizer: Optimizer, lr_lambda: Callable[[int], float]) -> None:
        self.lr_lambda = lr_lambda
        super().__init__(optimizer)

    def rate(self, base: float, epoch: int) -> float:
        return base * self.lr_lambda(epoch)

    def next_rate(self, lr: float, base: float, epoch: int) -> float:
        return self.rate(base, epoch)


class StepLR(LRScheduler):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1) -> None:
        self.step_size, self.gamma = _positive("step_size", step_size), gamma
        super().__init__(optimizer)

    def rate(self, base: float, epoch: int) -> float:
        return base * self.gamma ** (epoch // self.step_size)


class MultiStepLR(LRScheduler):
    """Multiplies the rate by `gamma` at each epoch in `milestones`."""

    def __init__(self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1) -> None:
        self.milestones, self.gamma = list(milestones), gamma
        super().__init__(optimizer)

    def rate(self, base: float, epoch: int) -> float:
        return base * self.gamma ** sum(epoch >= milestone for milestone in self.milestones)


class ExponentialLR(StepLR):
    """Multiplies the rate by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float) -> None:
        super().__init__(optimizer, 1, gamma)


class LinearLR(LRScheduler):
    """Moves the rate in a straight line from `start_factor` to `end_factor` times itself."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
    ) -> None:
        self.start_factor, self.end_factor = start_factor, end_factor
        self.total_iters = _positive("total_iters", total_iters)
        super().__init__(optimizer)

    def rate(self, base: float, epoch: int) -> float:
        done = min(epoch / self.total_iters, 1)
        return base * (self.start_factor + (self.end_factor - self.start_factor) * done)


class CosineAnnealingLR(LRScheduler):
    """Lowers the rate to `eta_min` over `T_max` epochs, along half a cosine wave."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0) -> None:
        self.T_max, self.eta_min = _positive("T_max", T_max), eta_min
        super().__init__(optimizer)

    def rate(self, base: float, epoch: int) -> float:
        wave = (1 + math.cos(math.pi * epoch / self.T_max)) / 2
        return self.eta_min + (base - self.eta_min) * wave

    def next_rate(self, lr: float, base: float, epoch: int) -> float:
        """What is scaled is the height above `eta_min`."""
        if epoch == 0:
            return lr
        old, new = self.rate(base, epoch - 1), self.rate(base, epoch)
        if lr == old or old == self.eta_min:
            return lr - old + new
        return self.eta_min + (lr - self.eta_min) * (new - self.eta_min) / (old - self.eta_min)


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the rate by `factor` once `step(loss)` has seen no progress for a while."""

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        *,
        min_lr: float = 0.0,
    ) -> None:
        if mode not in ("min", "max") or not 0 < factor < 1:
            raise ValueError(
                f"mode is 'min' or 'max' and factor is below 1; got {mode!r}, {factor}"
            )
        self.mode, self.factor, self.patience = mode, factor, patience
        self.threshold, self.min_lr = threshold, min_lr
        self.best: float | None = None
        self.optimizer, self.last_epoch, self.num_bad_epochs = optimizer, 0, 0
        self.base_lrs = self.get_last_lr()

    def step(self, metrics: Any) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        score = float(metrics.data if isinstance(metrics, Node) else metrics)
        self.last_epoch += 1
        self.num_bad_epochs += 1
        sign = 1 if self.mode == "min" else -1
        bar = math.inf if self.best is None else sign * self.best * (1 - sign * self.threshold)
        if sign * score < bar:  # never for nan
            self.best, self.num_bad_epochs = score, 0
        if self.num_bad_epochs > self.patience:
            self.num_bad_epochs = 0
            for group in self.optimizer.param_groups:
                lower = max(group["lr"] * self.factor, self.min_lr)
                if group["lr"] - lower > 1e-8:  # PyTorch's `eps`: smaller cuts are not made
                    group["lr"] = lower


def _positive(name: str, epochs: int) -> int:
    if not epochs > 0:
        raise ValueError(f"{name} is a number of epochs, at least 1; got {epochs}")
    return epochs
