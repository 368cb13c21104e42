"""Pictures as a PDF or a PNG."""

from typing import Any


def pdf(*arguments: Any) -> bytes:
    from .pdf import to_pdf

    return to_pdf(*arguments)


def png(*arguments: Any) -> bytes:
    from .raster import to_png

    return to_png(*arguments)
