"""`==` between two parameters, which `p in parameters` asks as well."""

from __future__ import annotations

from typing import Any

import numpy as np


class _Matches(np.ndarray):
    """`p == q` for two parameters. It is false to `if` and `in`, since `p` is not `q`."""

    is_original = False  # and False for a slice of it, which acts as an ordinary array

    def __bool__(self) -> bool:
        return not self.is_original and super().__bool__()

    def __array_wrap__(self, array: Any, context: Any = None, scalar: bool = False) -> Any:
        return array[()] if scalar else array.view(np.ndarray)


def compare_parameters(p: Any, q: Any) -> Any:
    """Where two different parameters hold the same numbers."""
    try:
        matches = np.asarray(np.equal(p.peek(), q.snapshot())).view(_Matches)
    except ValueError:  # their shapes differ
        return np.False_
    matches.is_original = True
    return matches
