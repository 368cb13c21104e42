"""Saving in the format that a file's name asks for."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from ...nn.atomic import atomic_write

Content = str | bytes


def save_by_suffix(
    path: str | os.PathLike[str], formats: Mapping[str, Callable[[], Content | list[Content]]]
) -> Path:
    """Write what `formats[suffix]()` gives. If that fails, an existing file stays as it was.

    A list goes into numbered files, step-01.svg and step-02.svg for step.svg. Gives the first.

    >>> save_by_suffix("note.txt", {".txt": lambda: "hello"}).name
    'note.txt'
    """
    path = Path(path)
    make = formats.get(path.suffix.lower())
    if make is None:
        raise ValueError(f"cannot save {path}: end the name with one of {', '.join(formats)}")
    made = make()
    if isinstance(made, list):
        digits = max(len(str(len(made))), 2)
        files = {path.with_stem(f"{path.stem}-{n:0{digits}}"): x for n, x in enumerate(made, 1)}
    else:
        files = {path: made}
    for file, content in files.items():
        atomic_write(file, content.encode() if isinstance(content, str) else content)
    return next(iter(files))
