"""Keeping a backward pass of ours from being noticed by the user's program."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from .tape import Tape, Version

Hooks = dict[int, Callable[..., Any]]  # PyTorch keeps those of one tensor or node in a dict


@contextmanager
def unnoticed(start: Any, order: list[Version], tape: Tape) -> Iterator[list[Any]]:
    """Take the hooks off the graph below the node `start` for a while, and give a list of them.

    Also undo what else a pass may do: `retain_grad` stores a `.grad` in any pass, and `checkpoint`
    runs layers forward again.
    """
    with ExitStack() as undo:
        undo.enter_context(torch.random.fork_rng(devices=[]))
        undo.enter_context(warnings.catch_warnings(action="ignore"))
        tensors = [tensor for version in order if (tensor := version.tensor()) is not None]
        for tensor in tensors:
            if tensor.retains_grad:
                undo.callback(setattr, tensor, "grad", tensor.grad)
                tensor.grad = None
        for buffer in (held() for held in tape.buffers):
            if buffer is not None and buffer.numel() <= tape.largest and buffer.is_contiguous():
                undo.callback(buffer.data.copy_, buffer.detach().clone())
        on_tensors = [*(x._backward_hooks for x in tensors), *(x.hooks() for x in order)]
        muted = []
        for hooks in filter(None, [*on_tensors, *_hooks_below(start)]):
            muted += hooks.values()
            undo.callback(hooks.update, dict(hooks))
            hooks.clear()
        yield muted


def _hooks_below(start: Any) -> Iterator[Hooks | None]:
    """A node shows its hooks only through the handle of a new one. A module's are among them."""
    nodes, met = [start], {start, None}
    for node in nodes:
        if hasattr(node, "variable"):  # a leaf
            yield node.variable._backward_hooks
            continue
        for register in (node.register_prehook, node.register_hook):
            with register(id) as handle:
                hooks = handle.hooks_dict_ref()
            yield hooks
        for below, _ in node.next_functions:
            if below not in met:
                met.add(below)
                nodes.append(below)
