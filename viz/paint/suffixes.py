"""Saving in the format that a file's name asks for."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from ...nn.atomic import atomic_write


def save_by_suffix(
    path: str | os.PathLike[str], formats: Mapping[str, Callable[[], str | bytes]]
) -> Path:
    """Write what `formats[suffix]()` gives. If anything fails, an existing file stays as it was.

    >>> save_by_suffix("note.txt", {".txt": lambda: "hello"}).name
    'note.txt'
    """
    make = formats.get(Path(path).suffix.lower())
    if make is None:
        raise ValueError(f"cannot save {path}: end the name with one of {', '.join(formats)}")
    content = make()
    atomic_write(path, content.encode() if isinstance(content, str) else content)
    return Path(path)
