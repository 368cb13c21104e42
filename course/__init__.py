"""What the course's notebooks import: the checks of their exercises."""

from . import bugs, circuits, deep, engines, gpt, networks  # noqa: F401  (they fill EXERCISES)
from .check import check
from .has_compiler import has_compiler

__all__ = ["check", "has_compiler"]
