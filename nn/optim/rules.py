"""The update rules. In each, `w` is an array of weights and `g` is its gradient."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .optimizer import Optimizer


def _decayed(g: Any, w: Any, weight_decay: float) -> Any:
    """The gradient with that of the penalty ½·weight_decay·w² added."""
    return g + weight_decay * w if weight_decay else g


class SGD(Optimizer):
    """Gradient descent, w ← w − lr·g. With momentum, g is replaced by a running sum of itself.

    >>> x = Value(1.0)
    >>> (x * x).backward()
    >>> nn.optim.SGD([x], lr=0.1).step()
    >>> x.data
    0.8
    """

    memory = ("momentum_buffer",)
    elementwise = True

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
    ) -> None:
        if nesterov and (not momentum or dampening):
            raise ValueError("nesterov=True needs a momentum, such as 0.9, and no dampening")
        settings = {"dampening": dampening, "weight_decay": weight_decay, "nesterov": nesterov}
        super().__init__(params, lr=lr, momentum=momentum, **settings)

    def update(self, w: Any, g: Any, state: Any, options: Any) -> Any:
        g = _decayed(g, w, options.weight_decay)
        if options.momentum:
            push = (1 - options.dampening) * g if options.dampening and state.step > 1 else g
            velocity = state.momentum_buffer = options.momentum * state.momentum_buffer + push
            g = g + options.momentum * velocity if options.nesterov else velocity
        return -options.lr * g + w


class Adagrad(Optimizer):
    """Divides each weight's step by the root of the sum of all its squared gradients.

    >>> nn.optim.Adagrad([Value(1.0)]).lr
    0.01
    """

    memory = ("sum",)
    elementwise = True

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
    ) -> None:
        settings = {"initial_accumulator_value": initial_accumulator_value, "eps": eps}
        super().__init__(params, lr=lr, lr_decay=lr_decay, weight_decay=weight_decay, **settings)

    def update(self, w: Any, g: Any, state: Any, options: Any) -> Any:
        g = _decayed(g, w, options.weight_decay)
        state.sum = (state.sum if state.step > 1 else options.initial_accumulator_value) + g * g
        lr = options.lr / (1 + (state.step - 1) * options.lr_decay)
        return w - lr * g / (np.sqrt(state.sum) + options.eps)


class RMSprop(Optimizer):
    """Divides each weight's step by the root of a running average of its squared gradient.

    >>> nn.optim.RMSprop([Value(1.0)]).lr
    0.01
    """

    memory = ("square_avg", "momentum_buffer", "grad_avg")
    elementwise = True

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
    ) -> None:
        settings = {"weight_decay": weight_decay, "momentum": momentum, "centered": centered}
        super().__init__(params, lr=lr, alpha=alpha, eps=eps, **settings)

    def update(self, w: Any, g: Any, state: Any, options: Any) -> Any:
        g, alpha = _decayed(g, w, options.weight_decay), options.alpha
        spread = state.square_avg = alpha * state.square_avg + (1 - alpha) * g * g
        if options.centered:
            state.grad_avg = alpha * state.grad_avg + (1 - alpha) * g
            spread = spread - state.grad_avg**2
        step = g / (np.sqrt(spread) + options.eps)
        if options.momentum:
            step = state.momentum_buffer = options.momentum * state.momentum_buffer + step
        return w - options.lr * step


class Adam(Optimizer):
    """Steps by m / √v, where m and v are running averages of g and g².

    >>> x = Value(1.0)
    >>> (x * x).backward()
    >>> nn.optim.Adam([x], lr=0.1).step()
    >>> round(x.data, 6)
    0.9
    """

    memory = ("exp_avg", "exp_avg_sq")
    elementwise = True

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay)

    def update(self, w: Any, g: Any, state: Any, options: Any) -> Any:
        return w - self.stride(_decayed(g, w, options.weight_decay), state, options)

    def stride(self, g: Any, state: Any, options: Any) -> Any:
        beta1, beta2 = options.betas
        m = state.exp_avg = beta1 * state.exp_avg + (1 - beta1) * g
        v = state.exp_avg_sq = beta2 * state.exp_avg_sq + (1 - beta2) * g * g
        # Both averages start at 0, so the first few are too small by these factors.
        short1, short2 = 1 - beta1**state.step, (1 - beta2**state.step) ** 0.5
        return m / (np.sqrt(v) + options.eps * short2) * (options.lr * short2 / short1)


class AdamW(Adam):
    """Adam whose weight decay shrinks the weights directly, not through the gradient.

    >>> nn.optim.AdamW([Value(1.0)]).defaults["weight_decay"]
    0.01
    """

    elementwise = True

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)

    def update(self, w: Any, g: Any, state: Any, options: Any) -> Any:
        return w * (1 - options.lr * options.weight_decay) - self.stride(g, state, options)


class Rprop(Optimizer):
    """Uses only the gradient's sign. A weight's step grows while that holds, and else shrinks.

    >>> nn.optim.Rprop([Value(1.0)]).lr
    0.01
    """

    memory = ("prev", "step_size")
    elementwise = True

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
    ) -> None:
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"etas is a factor below 1 and then one above 1, got {etas}")
        super().__init__(params, lr=lr, etas=etas, step_sizes=step_sizes)

    def update(self, w: Any, g: Any, state: Any, options: Any) -> Any:
        shrink, grow = options.etas
        size = state.step_size if state.step > 1 else np.full_like(w, options.lr)
        agreement = g * state.prev
        size = np.where(agreement > 0, size * grow, np.where(agreement < 0, size * shrink, size))
        state.step_size = np.clip(size, *options.step_sizes)
        state.prev = np.where(agreement < 0, 0, g)  # after overshooting, rest for a step
        return w - np.sign(state.prev) * state.step_size
