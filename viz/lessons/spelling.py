"""When two spellings are one name, as θ₁ and theta_1 are."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol, TypeVar

from ..traces.tex import GREEK, Tex


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """What all spellings of one name share.

    >>> {key(name) for name in ["θ1", "theta_1", "θ₁", "θ_{1}", "θ[1]"]}
    {'θ1'}
    """
    name = unicodedata.normalize("NFKC", name).replace("][", ",")
    name = re.sub(r"[][{} ]", "", name)
    name = re.sub(r"(?<=[^\d_])_(?=\d)", "", name)
    return re.sub(r"^[a-zA-Z]+", lambda word: GREEK.get(word[0], word[0]), name)


def natural(name: str) -> list[str | int]:
    """A key that sorts w2 before w10."""
    parts = re.split(r"([0-9]{1,18})", unicodedata.normalize("NFKC", name))
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]


class _HasName(Protocol):
    name: str


Named = TypeVar("Named", bound=_HasName)


def called(name: str, among: Sequence[Named]) -> list[Named]:
    """Those that have just this name, or else those that have another spelling of it."""
    found = [x for x in among if x.name == name]
    found = found or [x for x in among if x.name and key(x.name) == key(name)]
    return found or [x for x in among if isinstance(x.name, Tex) and key(x.name.latex) == key(name)]
