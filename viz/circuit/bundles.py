"""Bundles: many wires that run between the same two folds, and are drawn as one."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..traces.numbers import size
from ..traces.summary import Summary
from ..traces.trace import TracedWire
from .vectors import own_name, split_name

MOST_JOINED = 100_000  # numbers in a bundle of tensors; of more, only the range is kept


def joined(numbers: list[Any], shape: tuple[int, ...] = ()) -> Any:
    """The numbers of a bundle's wires as one array, or None if a wire has none."""
    if len(numbers) == 1:
        return numbers[0]
    if set(map(type, numbers)) == {float}:
        return np.array(numbers).reshape(shape or -1)
    if any(x is None for x in numbers):
        return None
    count = sum(map(size, numbers))
    if count <= MOST_JOINED and not any(isinstance(x, Summary) for x in numbers):
        return np.concatenate([np.ravel(x) for x in numbers]).reshape(shape or -1)
    spans = [Summary.of(x) for x in numbers if size(x)]
    low = min((x.low for x in spans if not math.isnan(x.low)), default=math.nan)
    high = max((x.high for x in spans if not math.isnan(x.high)), default=math.nan)
    return Summary((count,), low, high, any(x.has_nan for x in spans))


def bundle_name(wires: Sequence[TracedWire]) -> str:
    """What the names of `wires` have in common."""
    names = [wire.name for wire in wires]
    if len(set(names)) == 1:
        return names[0]
    lists = {split_name(name)[0] for name in names}
    if len(lists) == 1:
        return own_name(lists.pop())
    common = os.path.commonprefix(names)
    if wires[0].trained and not common:
        return "parameters"
    if "." in common:  # never half a word of a path
        return common.rpartition(".")[0]
    return common.partition("[")[0].rstrip("0123456789_ ")
