"""Neural networks: modules, losses, optimizers and training, under PyTorch's names."""

from .module import Module
from .scalar import MLP, Layer, Neuron

__all__ = ["MLP", "Layer", "Module", "Neuron"]
