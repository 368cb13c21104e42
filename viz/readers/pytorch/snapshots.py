"""A tensor's numbers as they are now, copied to NumPy from whatever device they are on."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from ...traces.summary import Summary

_IN_NUMPY = (torch.float32, torch.float64)


def snapshot(tensor: torch.Tensor, largest: float, with_rms: bool = False) -> Any:
    """An array, or a Summary of more than `largest` elements. Narrow floats become float32,
    which holds each of them exactly, and a complex number becomes two along a last axis."""
    tensor = tensor.detach()
    if tensor.is_nested:
        tensor = torch.nested.to_padded_tensor(tensor, 0.0)
    if tensor.layout is not torch.strided:
        tensor = tensor.to_dense()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())
    if tensor.numel() > largest:
        return _summary(tensor, with_rms)
    if tensor.is_floating_point() and tensor.dtype not in _IN_NUMPY:
        tensor = tensor.float()
    return tensor.numpy(force=True).copy()


def _summary(tensor: torch.Tensor, with_rms: bool) -> Summary:
    """Worked out on the tensor's own device, so that only a few numbers are copied."""
    shape = tuple(tensor.shape)
    if tensor.element_size() == 1:
        tensor = tensor.to(torch.float32 if tensor.is_floating_point() else torch.int16)
    tensor = tensor.permute(sorted(range(tensor.ndim), key=tensor.stride, reverse=True))
    low, high = map(float, torch.aminmax(tensor))  # fastest in the order of memory
    if math.isnan(low):
        numbers = tensor[~tensor.isnan()]
        low, high = map(float, torch.aminmax(numbers)) if len(numbers) else (low, high)
        return Summary(shape, low, high, True)
    return Summary(shape, low, high, False, _rms(tensor, max(-low, high)) if with_rms else None)


def _rms(tensor: torch.Tensor, peak: float) -> float:
    if peak in (0, math.inf):
        return abs(peak)
    scale = 1.0 if 1e-10 < peak < 1e10 else peak  # or the squares could vanish or overflow
    total = 0.0
    for part in tensor.reshape(-1).split(2**18):  # a long float32 sum would lose its small terms
        part = part if part.dtype in _IN_NUMPY else part.float()
        part = part if scale == 1 else part / scale
        total += float(part.dot(part))
    return scale * math.sqrt(total / tensor.numel())


def same(first: Any, second: Any) -> bool:
    """Whether two snapshots hold the same numbers, with a nan equal to a nan."""
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return first.shape == second.shape and first.tobytes() == second.tobytes()
    return type(first) is type(second) and first == second
