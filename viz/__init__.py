"""Pictures, explanations, walkthroughs and plots. matplotlib loads only when it is needed."""

from .lessons import (
    Explanation,
    FormulaError,
    exercise,
    exercises,
    explain,
    formula,
    mistakes,
    paths,
)
from .page import Walkthrough, Worksheet, walkthrough, worksheet
from .pictures import Diagram, draw, draw_dot
from .plots import (
    Diagnosis,
    Finding,
    diagnose,
    plot_activations,
    plot_attention,
    plot_boundary,
    plot_descent,
    plot_embeddings,
    plot_function,
    plot_gradient_flow,
    plot_gradient_time,
    plot_history,
)

__all__ = [
    "Diagnosis",
    "Diagram",
    "Explanation",
    "Finding",
    "FormulaError",
    "Walkthrough",
    "Worksheet",
    "diagnose",
    "draw",
    "draw_dot",
    "exercise",
    "exercises",
    "explain",
    "formula",
    "mistakes",
    "paths",
    "plot_activations",
    "plot_attention",
    "plot_boundary",
    "plot_descent",
    "plot_embeddings",
    "plot_function",
    "plot_gradient_flow",
    "plot_gradient_time",
    "plot_history",
    "walkthrough",
    "worksheet",
]
