"""Models and training state in safetensors files, which hold numbers and never code."""

from __future__ import annotations

import json
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .atomic import atomic_write
from .module import Module, check_model
from .optim import Optimizer
from .optim.lr_scheduler import LRScheduler

VERSION = 1
_MEMORY, _RANDOM = "optimizer/", "random/key"


def save(
    model: Module,
    path: str | os.PathLike[str],
    optimizer: Optimizer | None = None,
    scheduler: LRScheduler | None = None,
) -> None:
    """Write the model's `state_dict`. With an optimizer, add all that a resumed run needs.

    >>> model = nn.Linear(2, 1)
    >>> nn.save(model, "line.safetensors")
    >>> nn.load(nn.Linear(2, 1), "line.safetensors")
    """
    from safetensors.numpy import save as encode

    optimizer = _arguments("save", model, optimizer, scheduler)
    arrays = model.state_dict()
    notes: dict[str, Any] = {"version": VERSION, "columns": list(map(str, model._columns))}
    if optimizer is not None:
        state = optimizer.state_dict()
        for index, memory in state["state"].items():
            arrays |= {f"{_MEMORY}{index}/{name}": array for name, array in memory.items()}
        notes["optimizer"] = {**_identity(optimizer, model), "param_groups": state["param_groups"]}
        random: Any = np.random.get_state()  # where shuffling and dropout have got to
        arrays[_RANDOM], notes["random"] = random[1], random[2:]
    if scheduler is not None:
        notes["scheduler"] = {"kind": type(scheduler).__name__, "state": scheduler.state_dict()}
    arrays = {key: np.asarray(array, order="C") for key, array in arrays.items()}
    notes = json.loads(json.dumps(notes, default=lambda number: number.tolist()))
    notes["crc32"] = _checksum(arrays, notes)
    atomic_write(path, encode(arrays, {"gradwire": json.dumps(notes)}))  # one key: a fixed order


def load(
    model: Module,
    path: str | os.PathLike[str],
    optimizer: Optimizer | None = None,
    scheduler: LRScheduler | None = None,
) -> None:
    """Read a file into a model built like the saved one. If it does not fit, nothing changes.

    A safetensors file of a PyTorch `state_dict` loads too. With an optimizer, `np.random` is
    also set back to where it was, so the run goes on as if it had never stopped.

    >>> model = nn.MLP(2, [1]); optimizer = nn.optim.Adam(model.parameters())
    >>> nn.save(model, "run.safetensors", optimizer)
    >>> nn.load(model, "run.safetensors", optimizer)
    """
    optimizer = _arguments("load", model, optimizer, scheduler)
    arrays, notes = _read(path)
    weights = {k: v for k, v in arrays.items() if not k.startswith(_MEMORY) and k != _RANDOM}
    if notes and "columns" not in notes:
        weights = _upgraded(weights, model)
    parts: list[tuple[Any, Any]] = []
    try:
        if optimizer is not None:
            saved = _section(notes, "optimizer", optimizer)
            memory: dict[int, dict[str, Any]] = {}
            for key in (key for key in arrays if key.startswith(_MEMORY)):
                _, index, name = key.split("/", 2)
                memory.setdefault(int(index), {})[name] = arrays[key]
            if saved["order"] != _identity(optimizer, model)["order"]:
                raise ValueError("its optimizer trains other parameters, or lists them otherwise")
            parts.append((optimizer, {"state": memory, "param_groups": saved["param_groups"]}))
        if scheduler is not None:
            parts.append((scheduler, _section(notes, "scheduler", scheduler)["state"]))
        _load_all([(model, weights), *parts])
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
    model._columns = tuple(notes.get("columns", model._columns))
    if optimizer is not None:
        np.random.set_state(("MT19937", arrays[_RANDOM], *notes["random"]))


def _upgraded(weights: dict[str, Any], model: Module) -> dict[str, Any]:
    """The arrays of a file from gradwire 0.1, which looked only into attributes, lists and dicts.

    It saved any other weight under its place in `parameters()`, or not at all.
    """
    own, weights = model.state_dict(), dict(weights)
    paths = {parameter: path for path, parameter in model.named_parameters()}
    for index, parameter in enumerate(model.parameters()):
        if f"parameters.{index}" in weights and parameter in paths:
            weights[paths[parameter]] = weights.pop(f"parameters.{index}")
    for key, array in own.items():
        held: Any = model
        for name in key.split("."):
            if isinstance(held, (list, tuple, dict)):
                pairs = held.items() if isinstance(held, dict) else enumerate(held)
                held = {str(place): part for place, part in pairs}.get(name)
            elif isinstance(held, Module) and name in vars(held):
                held = vars(held)[name]
            elif not (held is None or isinstance(held, np.ndarray) or name == "parameters"):
                weights.setdefault(key, array)
    return weights


def _arguments(verb: str, model: Any, optimizer: Any, scheduler: Any) -> Optimizer | None:
    if isinstance(model, (str, os.PathLike)):
        raise TypeError(f"{verb} takes the model and then the path: nn.{verb}(model, 'name')")
    check_model(verb, model)
    return optimizer if optimizer is not None or scheduler is None else scheduler.optimizer


def _identity(optimizer: Optimizer, model: Module) -> dict[str, Any]:
    """The optimizer's class, and which of the model's parameters it trains, in its order."""
    position = {parameter: i for i, parameter in enumerate(model.parameters())}
    if any(parameter not in position for parameter in optimizer.parameters()):
        raise ValueError(
            "the optimizer trains parameters that are not this model's; "
            "make it from model.parameters(), or keep them all in one Module"
        )
    order = [position[parameter] for parameter in optimizer.parameters()]
    return {"kind": type(optimizer).__name__, "order": order}


def _section(notes: dict[str, Any], name: str, receiver: Any) -> dict[str, Any]:
    if name not in notes:
        raise ValueError(f"it holds no {name}; load the model alone, or save with {name}=")
    if notes[name]["kind"] != type(receiver).__name__:
        raise ValueError(f"its {name} is {notes[name]['kind']}, not {type(receiver).__name__}")
    return notes[name]


def _load_all(parts: list[tuple[Any, Any]]) -> None:
    before = [(receiver, receiver.state_dict()) for receiver, _ in parts]
    try:
        for receiver, state in parts:
            receiver.load_state_dict(state)
    except BaseException:
        for receiver, state in before:
            receiver.load_state_dict(state)
        raise


def _checksum(arrays: dict[str, np.ndarray], notes: dict[str, Any]) -> int:
    """safetensors checks a file's layout but not its numbers."""
    crc = zlib.crc32(json.dumps(notes).encode())
    for key, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{key} {array.dtype.name} {array.shape}".encode(), crc)
        crc = zlib.crc32(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes(), crc)
    return crc


def _read(path: str | os.PathLike[str]) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    from safetensors import SafetensorError, safe_open

    file = Path(path).expanduser()
    if not file.is_file():
        raise FileNotFoundError(f"cannot load {path}: there is no such file")
    damaged = f"cannot load {path}: it is damaged, or is not a safetensors file"
    try:
        with safe_open(file, "np") as opened:
            metadata = opened.metadata() or {}
            arrays = {key: opened.get_tensor(key) for key in opened.keys()}  # noqa: SIM118
    except SafetensorError as error:
        remedy = "from PyTorch, use safetensors.torch.save_file(model.state_dict(), path)"
        raise ValueError(f"{damaged} ({error}); {remedy}") from None
    except (TypeError, AttributeError) as error:
        raise ValueError(f"cannot load {path}: {error}; save it as float32 or float64") from None
    if "gradwire" not in metadata:  # safetensors' `save_model` lists tied weights here
        tied = {key: arrays[kept] for key, kept in metadata.items() if kept in arrays}
        return tied | arrays, {}
    try:
        notes = json.loads(metadata["gradwire"])
        version, crc = notes["version"], notes.pop("crc32", None)
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{damaged} (its metadata cannot be read)") from None
    if version != VERSION:
        raise ValueError(
            f"cannot load {path}: it is in format version {version!r}, and this gradwire reads "
            f"version {VERSION}; upgrade gradwire"
        )
    if crc != _checksum(arrays, notes):
        raise ValueError(f"cannot load {path}: it is damaged (its checksum does not match)")
    return arrays, notes
