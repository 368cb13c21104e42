"""What torch modules and their weights are called: by their place in the model."""

from __future__ import annotations

import weakref
from typing import Any

import torch

from ..recording.marks import ByIdentity
from .tape import Tape

_HOLDERS = (torch.nn.ModuleList, torch.nn.ModuleDict)  # never called, so they have no box
_FUSED = (
    torch.nn.TransformerEncoder,
    torch.nn.TransformerEncoderLayer,
    torch.nn.MultiheadAttention,
)


class Hierarchy:
    """The modules that a recording has met, in variables or in calls."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self.names: ByIdentity[str] = ByIdentity()
        self.models: set[str] = set()

    def is_module(self, held: Any) -> bool:
        return issubclass(type(held), torch.nn.Module) and "_modules" in vars(held)

    def meet(self, held: torch.nn.Module, variable: str) -> None:
        """A module that is new is a model: it names all that it holds."""
        if self.names.get(held) is None:
            model = stem = variable if variable not in ("", "self") else type(held).__name__
            count = 1
            while model in self.models:
                count += 1
                model = f"{stem}{count}"
            self.models.add(model)
            self.names.put(held, type(held).__name__)
            self.name_parts(held, "", {id(held)})
            buffers = [*held.named_buffers()]
            self.tape.buffers += [weakref.ref(buffer) for _, buffer in buffers]
            for path, tensor in [*held.named_parameters(), *buffers]:
                self.tape.paths.put(tensor, (model, path))

    def name_parts(self, module: torch.nn.Module, prefix: str, met: set[int]) -> None:
        for key, part in module.named_children():
            if id(part) not in met:
                met.add(id(part))
                name = prefix + key
                self.names.put(part, f"{type(part).__name__} {name}" if name.isdigit() else name)
                self.name_parts(part, f"{name}." if isinstance(part, _HOLDERS) else "", met)

    def box(self, module: torch.nn.Module) -> tuple[str, str]:
        """The name and the kind of a module's group."""
        kind = type(module).__name__
        is_loss = type(module).__module__ == "torch.nn.modules.loss"
        return self.names.get(module) or kind, "Loss" if is_loss else kind


def may_fuse(module: torch.nn.Module) -> bool:
    """Whether PyTorch would run this module as one kernel, which it does not while a mode listens.

    The kernel rounds differently, and gives 0 at padded positions.
    """
    if not isinstance(module, _FUSED) or module.training:
        return False
    return not torch.is_grad_enabled() or not any(x.requires_grad for x in module.parameters())
