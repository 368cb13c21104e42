"""Penalties on the size of the weights."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ... import autograd as ag
from ...autograd import Value
from ..parameter import listed
from .reduction import in_a_group


def _split(parameters: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    every = listed(parameters)
    values = [p for p in every if isinstance(p, Value)]
    return values, [p for p in every if not isinstance(p, Value)]


def _total(terms: list[Any]) -> Any:
    return sum(terms[1:], terms[0]) if terms else 0.0


@in_a_group
def l1_penalty(parameters: Iterable[Any]) -> Any:
    """Σ|w| over all the weights.

    >>> nn.l1_penalty([Value(3), Value(-4)]).data
    7.0
    """
    values, tensors = _split(parameters)
    return _total([abs(w) for w in values] + [abs(w).sum() for w in tensors])


@in_a_group
def l2_penalty(parameters: Iterable[Any]) -> Any:
    """Σw² over all the weights.

    >>> nn.l2_penalty([Value(3), Value(-4)]).data
    25.0
    """
    values, tensors = _split(parameters)
    return _total(([ag.dot(values, values)] if values else []) + [(w**2).sum() for w in tensors])
