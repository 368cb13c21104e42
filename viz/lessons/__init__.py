"""Lessons from any circuit: its steps, its explanation, classic mistakes and fresh exercises."""

from .comparison import mistakes
from .explanation import Explanation, explain
from .generator import exercise, exercises
from .routes import paths
from .stages import formula
from .tokens import FormulaError

__all__ = [
    "Explanation",
    "FormulaError",
    "exercise",
    "exercises",
    "explain",
    "formula",
    "mistakes",
    "paths",
]
