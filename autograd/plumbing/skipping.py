"""Leaving part of a graph out of a walk, at no cost to the walks that leave nothing out."""

from __future__ import annotations

from collections.abc import Container
from typing import Any


class Skipping(dict[Any, Any]):
    """A dict of the nodes visited, which claims to hold those of `skip` as well."""

    def __init__(self, skip: Container[Any]) -> None:
        self.skip = skip

    def __contains__(self, node: Any) -> bool:
        return node in self.skip or dict.__contains__(self, node)
