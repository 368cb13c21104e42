"""Lessons from any circuit: its steps, its explanation, classic mistakes and fresh exercises."""

from .stages import formula
from .tokens import FormulaError

__all__ = ["FormulaError", "formula"]
