"""The record of a training run."""

from __future__ import annotations

from collections.abc import Iterable


class History(dict[str, list[float]]):
    """One number per epoch for "loss", "lr", each metric, and their "val_" twins.

    `grad_norms` has each layer's gradient norm per epoch (the mean over its steps, before
    clipping), and `batch_loss` has the loss of every step.
    """

    def __init__(self, names: Iterable[str] = (), layers: Iterable[str] = ()) -> None:
        super().__init__({name: [] for name in names})
        self.grad_norms: dict[str, list[float]] = {layer: [] for layer in layers}
        self.batch_loss: list[float] = []
        self.interrupted = False

    @property
    def epochs(self) -> int:
        """How many were finished."""
        return min(map(len, [*self.values(), *self.grad_norms.values()]), default=0)

    def latest(self) -> str:
        return ", ".join(f"{k}={v[-1]:.4g}" for k, v in self.items() if v and k != "lr")

    def __repr__(self) -> str:
        notes = [f"{self.epochs} epochs", self.latest(), "interrupted" if self.interrupted else ""]
        return f"History({', '.join(filter(None, notes))})"
