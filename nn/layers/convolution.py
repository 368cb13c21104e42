"""Convolution and pooling. Both unfold an image into its windows ("im2col"), and then a
convolution is one matrix product, and pooling is a max or a mean."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ... import autograd as ag
from ..module import Module
from .basic import as_input, misfit, sizes, uniform

Ints = tuple[int, ...]
Size = int | Ints


class Windows(NamedTuple):
    """How a window slides over an image. Each field has one entry for each of the image's axes."""

    size: Ints
    stride: Ints
    dilation: Ints
    before: Ints  # the padding
    after: Ints

    def places(self, image: Ints) -> Ints:
        """How many places the window takes along each axis."""
        return tuple(
            (n + a + b - d * (k - 1) - 1) // s + 1 for n, k, s, d, a, b in zip(image, *self)
        )

    def border(self, image: Ints) -> tuple[Ints, tuple[slice, ...]]:
        """The shape of the padded image, and where the image lies in it."""
        shape = tuple(a + n + b for n, a, b in zip(image, self.before, self.after))
        return shape, tuple(slice(a, a + n) for n, a in zip(image, self.before))

    def taps(self, image: Ints) -> Iterator[tuple[slice, ...]]:
        """For each cell of the window, the pixels of the padded image that it passes over."""
        axes = zip(self.places(image), self.size, self.stride, self.dilation)
        return itertools.product(
            *[[slice(i * d, i * d + (n - 1) * s + 1, s) for i in range(k)] for n, k, s, d in axes]
        )


def _unfold(x: np.ndarray, windows: Windows, fill: float = 0.0) -> np.ndarray:
    """(N, C, *image) → (C, cells, *places, N). With the batch last, each copy is of long runs."""
    batch, channels, *image = x.shape
    shape, inside = windows.border(x.shape[2:])
    padded = np.full((channels, *shape, batch), fill, x.dtype)
    padded[:, *inside] = x.transpose(*range(1, x.ndim), 0)
    taps = list(windows.taps(x.shape[2:]))
    cells = np.empty((channels, len(taps), *windows.places(tuple(image)), batch), x.dtype)
    for cell, tap in enumerate(taps):
        cells[:, cell] = padded[:, *tap]
    return cells


def _fold(cells: np.ndarray, windows: Windows, image: Ints) -> np.ndarray:
    """Each cell added back onto its pixel. A pixel in several windows is a fork."""
    shape, inside = windows.border(image)
    padded = np.zeros((len(cells), *shape, cells.shape[-1]), cells.dtype)
    for cell, tap in enumerate(windows.taps(image)):
        padded[:, *tap] += cells[:, cell]
    return padded[:, *inside].transpose(-1, *range(padded.ndim - 1))


UNFOLD = ag.Op(
    "unfold",
    "im2col",
    _unfold,
    [lambda g, x, out, windows, fill=0.0: FOLD(g, windows=windows, image=x.shape[2:])],
)
FOLD = ag.Op(
    "fold", "col2im", _fold, [lambda g, x, out, windows, image: UNFOLD(g, windows=windows)]
)


class _Sliding(Module):
    """What convolution and pooling share: a window, and an input with or without a batch axis."""

    axes = 2
    in_channels: int | None = None

    def each(self, name: str, size: Any, least: int = 1) -> Ints:
        numbers = tuple(size) if isinstance(size, (tuple, list)) else (size,) * self.axes
        whole = all(isinstance(n, (int, np.integer)) and n >= least for n in numbers)
        if len(numbers) != self.axes or not whole:
            raise ValueError(
                f"{type(self).__name__}'s {name} is a whole number from {least} up, or one for "
                f"each of its {self.axes} axes; got {size!r}"
            )
        return tuple(map(int, numbers))

    def combine(self, x: Any, windows: Windows) -> Any:
        """The output for a batch, with the shape (channels, *places, N)."""
        raise NotImplementedError

    def windows(self) -> Windows:
        return Windows(self.kernel_size, self.stride, (1, 1), self.padding, self.padding)

    def forward(self, x: Any) -> Any:
        x, windows, axes = as_input(x), self.windows(), self.axes
        if x.ndim - axes not in (1, 2) or self.in_channels not in (None, x.shape[-axes - 1]):
            raise misfit(self, x, f"(N, {self.in_channels or 'C'}, {'L' if axes == 1 else 'H, W'})")
        if min(windows.places(x.shape[-axes:])) < 1:
            raise ValueError(f"the window of {self!r} is larger than its input, of shape {x.shape}")
        if x.ndim == axes + 1:
            return self.combine(x[None], windows)[..., 0]
        return self.combine(x, windows).transpose(-1, *range(axes + 1))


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
        sizes(self, in_channels=in_channels, out_channels=out_channels)
        self.kernel_size = self.each("kernel_size", kernel_size)
        self.stride, self.dilation = self.each("stride", stride), self.each("dilation", dilation)
        padding = 0 if padding == "valid" else padding
        self.padding: Any = padding if padding == "same" else self.each("padding", padding, 0)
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

    def combine(self, x: Any, windows: Windows) -> Any:
        cells = UNFOLD(x, windows=windows)
        filters = self.weight.reshape(self.out_channels, -1)
        y = filters @ cells.reshape(filters.shape[1], -1)
        y = y if self.bias is None else y + self.bias.reshape(-1, 1)
        return y.reshape(self.out_channels, *cells.shape[2:])


class Conv1d(Conv2d):
    """`Conv2d` for signals of shape (N, C, L).

    >>> nn.Conv1d(1, 4, 3)(np.zeros((5, 1, 10))).shape
    (5, 4, 8)
    """

    axes = 1


class _Pool(_Sliding):
    _shown = ("kernel_size", "stride", "padding")

    def __init__(self, kernel_size: Size, stride: Size | None = None, padding: Size = 0) -> None:
        self.kernel_size = self.each("kernel_size", kernel_size)
        self.stride = self.kernel_size if stride is None else self.each("stride", stride)
        self.padding = self.each("padding", padding, 0)
        if any(2 * p > k for p, k in zip(self.padding, self.kernel_size)):
            raise ValueError(f"padding {padding} is more than half of the window {kernel_size}")


class MaxPool2d(_Pool):
    """The largest of each window. Pixels that tie share the gradient.

    >>> nn.MaxPool2d(2)([[[1, 2], [3, 4]]]).data
    array([[[4.]]])
    """

    def combine(self, x: Any, windows: Windows) -> Any:
        return UNFOLD(x, windows=windows, fill=-np.inf).max(1)


class AvgPool2d(_Pool):
    """The mean of each window.

    >>> nn.AvgPool2d(2)([[[1, 2], [3, 4]]]).data
    array([[[2.5]]])
    """

    def combine(self, x: Any, windows: Windows) -> Any:
        return UNFOLD(x, windows=windows).mean(1)
