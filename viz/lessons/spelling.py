"""When two spellings are one name, as θ₁ and theta_1 are."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from ..traces.tex import GREEK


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
