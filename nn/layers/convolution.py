"""Convolution and pooling. Both unfold an image into its windows ("im2col"), and then a
convolution is one matrix product, and pooling is a max or a mean."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from ... import autograd as ag
from ...autograd import gates
from ...autograd.tensors.products import chain_product
from ..module import Module
from ..operands import numbers_of
from .affine import add_into
from .building import as_input, shape_error, store_sizes, uniform
from .windows import FOLD, UNFOLD, Ints, Windows

Size = int | Ints
_MAX_SAVED = 2**20  # numbers that one layer may keep for its backward pass


def _batch_first(y: Any) -> Any:
    return y.transpose(-1, *range(y.ndim - 1))


def _batch_last(y: Any) -> Any:
    return y.transpose(*range(1, y.ndim), 0)


def _as_matrix(x: Any, axes: int) -> Any:
    """One row for each index of the first `axes` axes."""
    return x.reshape(math.prod(x.shape[:axes]), math.prod(x.shape[axes:]))


def _cells(x: Any, *weights: Any, windows: Windows, saved: Any = None) -> Any:
    """The image's windows, which the forward pass may have saved."""
    return UNFOLD(x, windows=windows) if saved is None else saved


def _convolve(x: Any, filters: Any, *bias: Any, windows: Windows, saved: Any = None) -> Any:
    """Y = F·X + b, where F has a row for each filter and X a column for each window."""
    cells = _cells(x, windows=windows, saved=saved)
    y = _as_matrix(filters, 1) @ _as_matrix(cells, 2)
    y = add_into(y, bias[0][:, None]) if bias else y
    return _batch_first(y.reshape(len(filters), *cells.shape[2:]))


def _convolve_vjp(
    index: int, g: Any, operands: Any, out: Any, windows: Windows, saved: Any = None
) -> Any:
    x, filters, g = operands[0], operands[1], _batch_last(g)
    dy = _as_matrix(g, 1)
    if index == 0:  # dX = Fᵀ·dY, with each window put back on its pixels
        cells = chain_product(_as_matrix(filters, 1).T, dy)
        cells = cells.reshape(x.shape[1], math.prod(windows.size), *g.shape[1:])
        return FOLD(cells, windows=windows, image=x.shape[2:])
    if index == 1:  # dF = dY·Xᵀ
        cells = _cells(x, windows=windows, saved=saved)
        return chain_product(dy, _as_matrix(cells, 2).T).reshape(filters.shape)
    return dy.sum(1)


def _pooled_cells(x: Any, windows: Windows, saved: Any = None) -> Any:
    """The image's windows, padded with −inf so that the padding never wins."""
    return UNFOLD(x, windows=windows, fill=-np.inf) if saved is None else saved


def _max_pool(x: np.ndarray, windows: Windows, saved: Any = None) -> Any:
    return _batch_first(_pooled_cells(x, windows, saved).max(1))


def _max_pool_vjp(g: Any, x: Any, out: Any, windows: Windows, saved: Any = None) -> Any:
    """Each window's gradient goes to its largest pixel, or in equal shares to those that tie."""
    won = _pooled_cells(numbers_of(x), windows, saved) == _batch_last(numbers_of(out))[:, None]
    winners = won.sum(1, np.min_scalar_type(won.shape[1]), keepdims=True)
    share = _batch_last(g)[:, None] / np.maximum(winners, 1).astype(out.dtype)
    return FOLD(gates.chain(share, won.astype(out.dtype)), windows=windows, image=x.shape[2:])


def _if_small(unfold: Any, x: np.ndarray, *weights: Any, windows: Windows) -> Any:
    """What the forward pass saves. Windows that overlap are many times the size of the image,
    and would stay for as long as the graph does, so large ones are unfolded again instead."""
    each = math.prod(windows.size) * math.prod(windows.places(x.shape[2:]))
    small = math.prod(x.shape[:2]) * each <= max(x.size, _MAX_SAVED)
    return unfold(x, windows=windows) if small else None


CONVOLVE = ag.Op("conv", "conv", _convolve, _convolve_vjp, saves=partial(_if_small, _cells))
MAX_POOL = ag.Op(
    "max_pool", "max", _max_pool, [_max_pool_vjp], saves=partial(_if_small, _pooled_cells)
)


class _Sliding(Module):
    """What convolution and pooling share: a window, and an input with or without a batch axis."""

    axes = 2
    in_channels: int | None = None

    def per_axis(self, name: str, size: Any, least: int = 1) -> Ints:
        numbers = tuple(size) if isinstance(size, (tuple, list)) else (size,) * self.axes
        whole = all(isinstance(n, (int, np.integer)) and n >= least for n in numbers)
        if len(numbers) != self.axes or not whole:
            raise ValueError(
                f"{type(self).__name__}'s {name} is a whole number from {least} up, or one for "
                f"each of its {self.axes} axes; got {size!r}"
            )
        return tuple(map(int, numbers))

    def forward_batch(self, x: Any, windows: Windows) -> Any:
        """The output for a batch."""
        raise NotImplementedError

    def windows(self) -> Windows:
        return Windows(self.kernel_size, self.stride, (1, 1), self.padding, self.padding)

    def forward(self, x: Any) -> Any:
        x, windows, axes = as_input(x), self.windows(), self.axes
        if x.ndim - axes not in (1, 2) or self.in_channels not in (None, x.shape[-axes - 1]):
            raise shape_error(
                self, x, f"(N, {self.in_channels or 'C'}, {'L' if axes == 1 else 'H, W'})"
            )
        if min(windows.places(x.shape[-axes:])) < 1:
            raise ValueError(f"the window of {self!r} is larger than its input, of shape {x.shape}")
        if x.ndim == axes + 1:
            return self.forward_batch(x[None], windows)[0]
        return self.forward_batch(x, windows)


class Conv2d(_Sliding):
    """Slides each filter over images of shape (N, C, H, W). `padding` may be "same" or "valid".

    >>> nn.Conv2d(1, 4, 3, padding=1)(np.zeros((5, 1, 8, 8))).shape
    (5, 4, 8, 8)
    """

    _shown = ("in_channels", "out_channels", "kernel_size", "stride", "padding")

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size | str = 0,
        dilation: Size = 1,
        *,
        bias: bool = True,
    ) -> None:
        store_sizes(self, in_channels=in_channels, out_channels=out_channels)
        self.kernel_size = self.per_axis("kernel_size", kernel_size)
        self.stride, self.dilation = (
            self.per_axis("stride", stride),
            self.per_axis("dilation", dilation),
        )
        padding = 0 if padding == "valid" else padding
        self.padding: Any = padding if padding == "same" else self.per_axis("padding", padding, 0)
        if padding == "same" and max(self.stride) > 1:
            raise ValueError("padding='same' needs stride 1; give the padding as a number")
        fan = in_channels * int(np.prod(self.kernel_size))
        self.weight = uniform(fan, out_channels, in_channels, *self.kernel_size)
        self.bias = uniform(fan, out_channels) if bias else None

    def windows(self) -> Windows:
        before = after = self.padding
        if self.padding == "same":
            lost = [d * (k - 1) for k, d in zip(self.kernel_size, self.dilation)]
            before, after = tuple(n // 2 for n in lost), tuple(n - n // 2 for n in lost)
        return Windows(self.kernel_size, self.stride, self.dilation, before, after)

    def forward_batch(self, x: Any, windows: Windows) -> Any:
        bias = () if self.bias is None else (self.bias,)
        return CONVOLVE(x, self.weight, *bias, windows=windows)


class Conv1d(Conv2d):
    """`Conv2d` for signals of shape (N, C, L).

    >>> nn.Conv1d(1, 4, 3)(np.zeros((5, 1, 10))).shape
    (5, 4, 8)
    """

    axes = 1


class _Pool(_Sliding):
    _shown = ("kernel_size", "stride", "padding")

    def __init__(self, kernel_size: Size, stride: Size | None = None, padding: Size = 0) -> None:
        self.kernel_size = self.per_axis("kernel_size", kernel_size)
        self.stride = self.kernel_size if stride is None else self.per_axis("stride", stride)
        self.padding = self.per_axis("padding", padding, 0)
        if any(2 * p > k for p, k in zip(self.padding, self.kernel_size)):
            raise ValueError(f"padding {padding} is more than half of the window {kernel_size}")


class MaxPool2d(_Pool):
    """The largest of each window. Pixels that tie share the gradient.

    >>> nn.MaxPool2d(2)([[[1, 2], [3, 4]]]).data
    array([[[4.]]])
    """

    def forward_batch(self, x: Any, windows: Windows) -> Any:
        return MAX_POOL(x, windows=windows)


class AvgPool2d(_Pool):
    """The mean of each window.

    >>> nn.AvgPool2d(2)([[[1, 2], [3, 4]]]).data
    array([[[2.5]]])
    """

    def forward_batch(self, x: Any, windows: Windows) -> Any:
        return _batch_first(UNFOLD(x, windows=windows).mean(1))
