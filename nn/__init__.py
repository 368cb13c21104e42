"""Neural networks: modules, losses, optimizers and training, under PyTorch's names."""

from typing import NoReturn

from . import init, optim, utils
from .evaluation import accuracy, predict
from .history import History
from .init import manual_seed
from .layers.activations import (
    GELU,
    Identity,
    LeakyReLU,
    LogSoftmax,
    ReLU,
    Sigmoid,
    Softmax,
    Softplus,
    Softsign,
    Tanh,
)
from .layers.attention import MultiheadAttention, scaled_dot_product_attention
from .layers.basic import Dropout, Embedding, Flatten, Linear, Unflatten
from .layers.cells import GRUCell, LSTMCell, RNNCell
from .layers.containers import ModuleList, Residual, Sequential
from .layers.convolution import AvgPool2d, Conv1d, Conv2d, MaxPool2d
from .layers.normalization import BatchNorm1d, LayerNorm
from .layers.recurrent import GRU, LSTM, RNN
from .losses import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    cross_entropy,
    hinge_loss,
    l1_loss,
    l1_penalty,
    l2_penalty,
    mse_loss,
    multi_margin_loss,
    negative_sampling_loss,
    nll_loss,
    triplet_margin_loss,
)
from .module import Module
from .parameter import Parameter
from .saving import load, save
from .scalar import MLP, Layer, Neuron
from .training import Diverged, fit
from .utils import clip_grad_norm_, clip_grad_value_

__all__ = [
    "AvgPool2d",
    "BatchNorm1d",
    "Conv1d",
    "Conv2d",
    "Diverged",
    "Dropout",
    "Embedding",
    "Flatten",
    "GELU",
    "GRU",
    "GRUCell",
    "History",
    "Identity",
    "LSTM",
    "LSTMCell",
    "Layer",
    "LayerNorm",
    "LeakyReLU",
    "Linear",
    "LogSoftmax",
    "MLP",
    "MaxPool2d",
    "Module",
    "ModuleList",
    "MultiheadAttention",
    "Neuron",
    "Parameter",
    "RNN",
    "RNNCell",
    "ReLU",
    "Residual",
    "Sequential",
    "Sigmoid",
    "Softmax",
    "Softplus",
    "Softsign",
    "Tanh",
    "Unflatten",
    "accuracy",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "clip_grad_norm_",
    "clip_grad_value_",
    "cross_entropy",
    "fit",
    "hinge_loss",
    "init",
    "l1_loss",
    "l1_penalty",
    "l2_penalty",
    "load",
    "manual_seed",
    "mse_loss",
    "multi_margin_loss",
    "negative_sampling_loss",
    "nll_loss",
    "optim",
    "predict",
    "save",
    "scaled_dot_product_attention",
    "triplet_margin_loss",
    "utils",
]


def __getattr__(name: str) -> NoReturn:
    """PyTorch's loss classes and `functional` have no twin here, so say what to use."""
    spelled = name.lower().replace("bce", "binarycrossentropy").removesuffix("loss")
    functions = {x.replace("_", "").removesuffix("loss"): x for x in __all__ if x.islower()}
    hint = ""
    if name.endswith("Loss") and spelled in functions:
        hint = f"; losses are functions: use nn.{functions[spelled]}(output, target)"
    elif name == "functional":
        hint = "; losses are in nn, as nn.mse_loss, and activations in autograd, as ag.relu"
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}{hint}")
