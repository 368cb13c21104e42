"""Plots of training and of gradients, and `diagnose`. matplotlib loads with the first plot."""

from .boundary import plot_boundary
from .curves import plot_function, plot_history
from .diagnosis import diagnose
from .findings import Diagnosis, Finding
from .flow import plot_activations, plot_gradient_flow, plot_gradient_time
from .maps import plot_attention, plot_embeddings
from .surface import plot_descent

__all__ = [
    "Diagnosis",
    "Finding",
    "diagnose",
    "plot_activations",
    "plot_attention",
    "plot_boundary",
    "plot_descent",
    "plot_embeddings",
    "plot_function",
    "plot_gradient_flow",
    "plot_gradient_time",
    "plot_history",
]
