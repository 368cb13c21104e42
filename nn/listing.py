"""A scalar model's parameters, remembered for as long as nothing in the model moves.

A training loop asks for the parameters at every step, and a scalar model has a module for each
neuron. To check that each attribute and list holds what it did is much faster than a new search.
"""

from __future__ import annotations

import weakref
from collections.abc import Collection
from functools import partial
from itertools import chain
from operator import is_
from typing import Any

# By the id of the model, and not in an attribute, which would be copied, pickled and watched by
# `ag.jit`. A model that refers to itself is kept alive by its listing, so only a few are kept.
_listings: dict[int, ParameterListing] = {}
_MAX_LISTINGS = 8


class ParameterListing:
    """The parameters that a search found, and the live collections that it looked through."""

    def __init__(self, model: Any, parameters: list[Any], searched: list[Collection[Any]]) -> None:
        self.parameters, self.searched = tuple(parameters), searched
        self.sizes, self.items = [*map(len, searched)], [*chain.from_iterable(searched)]
        self.model = weakref.ref(model, partial(_listings.pop, id(model)))  # it goes with the model

    def is_current(self) -> bool:
        same_sizes = [*map(len, self.searched)] == self.sizes
        return same_sizes and all(map(is_, chain.from_iterable(self.searched), self.items))


def remember(model: Any, parameters: list[Any], searched: list[Collection[Any]]) -> None:
    if len(_listings) >= _MAX_LISTINGS:
        _listings.clear()
    _listings[id(model)] = ParameterListing(model, parameters, searched)


def recall(model: Any) -> list[Any] | None:
    """A new list of the model's parameters, or None if they must be searched for."""
    listing = _listings.get(id(model))
    if listing is not None and listing.is_current():
        return list(listing.parameters)
    _listings.pop(id(model), None)
    return None
