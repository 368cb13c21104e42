"""Pictures, explanations, walkthroughs and plots. matplotlib loads only when it is needed."""

from .checking.check_engine import check_engine
from .drawing import draw, draw_dot
from .exams.exercises import exercise, exercises
from .exams.grade import Grades, grade
from .exams.worksheet import Worksheet, worksheet
from .formulas.formula import formula
from .formulas.tokens import FormulaError
from .lessons.explain import Explanation, explain
from .lessons.mistakes import mistakes
from .lessons.paths import paths
from .networks.network import Network, network
from .page.walkthrough import Walkthrough, walkthrough
from .paint.diagram import Diagram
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
from .readers.recording.record import record
from .readers.roots import trace
from .traces.tex import tex
from .traces.trace import Trace

__all__ = [
    "Diagnosis",
    "Diagram",
    "Explanation",
    "Finding",
    "FormulaError",
    "Grades",
    "Network",
    "Trace",
    "Walkthrough",
    "Worksheet",
    "check_engine",
    "diagnose",
    "draw",
    "draw_dot",
    "exercise",
    "exercises",
    "explain",
    "formula",
    "grade",
    "mistakes",
    "network",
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
    "record",
    "tex",
    "trace",
    "walkthrough",
    "worksheet",
]
