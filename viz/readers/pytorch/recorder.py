"""The mode that sees each PyTorch call as the user wrote it, and keeps its numbers."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, Protocol

import numpy as np
import torch
from torch._C import DisableTorchFunction
from torch._C._autograd import _top_saved_tensors_default_hooks
from torch._C._functorch import maybe_current_level
from torch.overrides import TorchFunctionMode, _get_current_function_mode

from ...traces.summary import Summary
from ..recording.marks import ByIdentity
from .backward_pass import BackwardPass, NextPass, go_back
from .cuts import CUTTING, LEAVING, Exits, source_line
from .hierarchy import Hierarchy, may_fuse
from .tape import Tape, Version, ancestors
from .versions import Versions, group_now, memory_of, node_of, writes_to

finished: ByIdentity[tuple[Version, Tape]] = ByIdentity()
"""The results of blocks that have ended, each for as long as its tensor lives."""
last_failure: ContextVar[str] = ContextVar("why the last recording stopped early", default="")

_MOST_ROOTS = 4  # backward passes that are run unasked, before PyTorch can free its graph
_VIEWS = {"data", "T", "mT", "H", "mH", "real", "imag"}  # the properties that are operations
# These overwrite every number, so what was there before is no input.
_FILLS = {"zero_", "uniform_", "normal_", "constant_", "kaiming_uniform_", "kaiming_normal_"}
# These only ask about a tensor, and compute nothing.
_ABOUT = set(
    """size dim ndimension numel nelement stride element_size data_ptr untyped_storage get_device
    storage_offset is_contiguous is_floating_point is_complex retain_grad
    requires_grad_ __len__ __set__ __delete__ __repr__ __format__ __hash__ __reduce_ex__""".split()
)


class Follower(Protocol):
    """What follows the user's calls."""

    @property
    def in_library(self) -> bool: ...
    def look(self) -> None: ...


@dataclass(slots=True)
class _Begun:
    """A call whose operands have been read, and which is yet to run."""

    name: str
    args: Any = None
    kwargs: Any = None
    sources: list[Version] = field(default_factory=list)
    tensors: list[tuple[torch.Tensor, int]] = field(default_factory=list)  # with their counters
    sentence: str = ""
    custom: bool = False  # it has a `backward` method in Python


class Recorder(TorchFunctionMode):
    def __init__(self, calls: Follower, largest: float) -> None:
        super().__init__()
        self.calls, self.tape = calls, Tape(largest)
        self.modules = Hierarchy(self.tape)
        self.versions = Versions(self.tape)
        self.exits = Exits(self.versions)
        self.scalars: list[weakref.ref[Version]] = []  # that may yet be asked for their gradients
        self.one_gate: tuple[_Begun | None, ExitStack] | None = None  # see `begin_custom`

    @contextmanager
    def listening(self) -> Iterator[None]:
        with ExitStack() as undo:
            undo.callback(self.publish)
            if "torch._dynamo" in sys.modules:  # compiled code would run with nothing to see
                undo.enter_context(torch.compiler.set_stance("force_eager"))
            undo.enter_context(self)
            undo.callback(self.end_one_gate, None)
            yield
            self.guarded(self.go_back_early, None)

    def returned(self, frame: FrameType, result: Any) -> None:
        if frame in self.exits.made_at:
            self.guarded(self.exits.returning, frame, result)

    def owns(self, node: Any) -> bool:
        return isinstance(node, torch.Tensor)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "operation")
        if name == "__get__":
            name = getattr(func.__self__, "__name__", "")
            if name not in _VIEWS:
                return func(*args)
        if name == "register_hook":
            handle = func(*args, **kwargs)
            self.versions.peek(args[0]).hooks = handle.hooks_dict_ref
            return handle
        if name in _ABOUT or self.one_gate or self.tape.failure:
            return func(*args, **kwargs)
        with ExitStack() as around:
            if name in ("backward", "grad"):
                self.guarded(self.before_backward, name, args, kwargs, around)
            begun = None if name == "backward" else self.guarded(self.begin, name, args, kwargs)
            result = func(*args, **kwargs)
        if begun is not None:
            self.guarded(self.end, begun, result)
        return result

    def guarded(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Do the recorder's own work, unseen by any mode. The user's program goes on regardless."""
        try:
            with DisableTorchFunction():
                return work(*arguments)
        except Exception as error:  # a tensor with no numbers to copy, as on the meta device
            self.tape.failure = self.tape.failure or f"{source_line()} ({error})"
            return None

    def begin(self, name: str, args: Any, kwargs: dict[str, Any]) -> _Begun | None:
        if maybe_current_level() is not None:
            return None  # inside vmap or torch.func.grad, whose tensors have no numbers
        self.calls.look()
        begun = _Begun(name.partition(".")[0])
        if name.endswith("_like") or name.startswith("new_"):  # these take only a shape
            args = args[1:]
        elif name.endswith("_as") or name == "to":
            args = args[:1]
        if self.exits.taken:
            self.exits.entering([*args])
        begun.args = self.operands(args, begun)
        begun.kwargs = {key: self.operands(x, begun) for key, x in kwargs.items() if key != "out"}
        begun.tensors += [(x, -1) for x in _tensors_in(kwargs.get("out"))]
        return begun

    def operands(self, held: Any, begun: _Begun) -> Any:
        """The argument with a Version in place of each tensor."""
        if isinstance(held, torch.Tensor):
            version = self.versions.read(held)
            begun.tensors.append((held, writes_to(held)))
        elif (version := self.exits.find(held)) is None:
            if isinstance(held, (list, tuple)) and not isinstance(held, torch.Size):
                items = [self.operands(item, begun) for item in held]
                return items if isinstance(held, list) else tuple(items)
            if isinstance(held, slice):  # its ends may be tensors
                ends = held.start, held.stop, held.step
                return slice(*(x if x is None else int(x) for x in ends))
            if isinstance(held, np.ndarray):
                return held.copy() if held.size <= self.tape.largest else Summary.of(held)
            return held
        begun.sources.append(version)
        return version

    def end(self, begun: _Begun, result: Any) -> None:
        name, versions = begun.name, self.versions
        if name in LEAVING and begun.sources[0].from_trainable and _holds_floats(begun.sources[0]):
            self.exits.note(name, begun.sources[0], result)
        if name == "__bool__":
            for version in ancestors(begun.sources[0], skip=lambda x: x.branched):
                version.branched = True
        operands = {id(tensor) for tensor, _ in begun.tensors}
        made = [x for x in _tensors_in(result) if id(x) not in operands]
        changed = {id(x): x for x, count in begun.tensors if writes_to(x) != count}
        for first, _ in begun.tensors[:1]:
            if _writes_uncounted(name, first, begun.kwargs):
                changed[id(first)] = first
        for tensor in changed.values():
            versions.writes[memory_of(tensor)] += 1
            base, own = versions.base_of(tensor), versions.peek(tensor)
            if tensor.requires_grad and node_of(tensor) is own.grad_fn:
                continue  # as in optimizer.step(): to autograd it is the same tensor
            if base is None or base is own:
                made.append(tensor)
            else:
                others = [x for x in begun.sources if x is not own]
                call = versions.call(f"{name.strip('_')} on a view", [base, *others])
                versions.made(tensor._base, call)  # pyright: ignore[reportArgumentType]
        if made:
            self.keep(begun, [*{id(x): x for x in made}.values()])

    def keep(self, begun: _Begun, made: list[torch.Tensor]) -> None:
        sources, versions = begun.sources, self.versions
        library = self.calls.in_library
        plumbing = library and not any(x.from_floats or x.from_trainable for x in sources)
        no_inputs = plumbing or not sources or begun.name in _FILLS
        if no_inputs and all(node_of(x) is None for x in made):
            for tensor in made:  # a constant: how a library builds its masks is not drawn
                version = versions.first_seen(tensor, versions.successor(tensor))
                if library:
                    version.group, version.from_floats = group_now(), False
            return
        call = versions.call(begun.name, sources)
        call.args, call.kwargs, call.sentence = begun.args, begun.kwargs, begun.sentence
        call.in_library = library
        call.runs_python = begun.custom or _top_saved_tensors_default_hooks(False) is not None
        if not torch.is_grad_enabled() and any(x.from_trainable for x in sources):
            call.no_grad = source_line()
        cuts = begun.name in CUTTING and any(x.requires_grad for x in sources)
        for version in versions.results(made, call):
            if cuts and version.edge is None:
                version.cut = source_line()
            if version.edge is not None and version.value.size == 1:
                self.scalars.append(weakref.ref(version))

    # Calls that are one gate, though they run Python code

    def begin_custom(self, frame: FrameType) -> bool:
        """`Function.apply` is starting. No mode sees it, only the operations inside.

        Or a DataLoader or an optimizer is: a batch or a weight is an input, however it was made.
        """
        if self.one_gate or _get_current_function_mode() is None:
            return False
        variables = frame.f_locals
        if "cls" not in variables:
            self.one_gate = None, ExitStack()
            return True
        name = variables["cls"].__name__
        if name == "BackwardHookFunction":
            name = "backward hook"
        begun = self.guarded(self.begin, name, variables["args"], variables.get("kwargs", {}))
        if begun is not None:
            begun.args, begun.custom = None, name != "backward hook"
            begun.sentence = f"{name} has a backward method of its own, which gives these numbers."
        self.one_gate = begun, ExitStack()
        return True

    def begin_fused(self, frame: FrameType, module: torch.nn.Module) -> bool:
        """Step out of the way of a module that PyTorch may run as one kernel."""
        if self.one_gate or _get_current_function_mode() is not self or not may_fuse(module):
            return False
        given = [*frame.f_locals.values(), *module.parameters()]
        begun = self.guarded(self.begin, type(module).__name__, _tensors_in(given), {})
        self.one_gate = begun, ExitStack()
        self.__exit__(None, None, None)
        self.one_gate[1].callback(self.__enter__)
        return True

    def end_one_gate(self, result: Any) -> None:
        if self.one_gate is not None:
            (begun, undo), self.one_gate = self.one_gate, None
            undo.close()
            if begun is not None and result is not None:
                self.guarded(self.end, begun, result)

    # Getting the gradients before `backward()` frees the graph

    def before_backward(self, name: str, args: Any, kwargs: Any, around: ExitStack) -> None:
        """Listen to the user's own pass if it is the one that a picture shows."""
        self.calls.look()
        if name == "grad" and (kwargs.get("retain_graph") or kwargs.get("create_graph")):
            return
        roots = _tensors_in(args[0])
        if self.exits.taken:
            self.exits.entering(roots)
        options = [kwargs.get(key) for key in ("inputs", "gradient", "grad_tensors")]
        root = self.versions.read(roots[0]) if len(roots) == 1 else None
        if name == "grad" or len(args) > 1 or any(x is not None for x in options):
            root = None
        self.go_back_early(root)
        if root is not None and root.edge is not None and root.value.size == 1:
            heard = BackwardPass(self.tape.largest)

            def keep(error: object, *_: object) -> None:
                root.backward = root.backward if error else heard

            around.push(keep)
            around.enter_context(heard.listening(ancestors(root)))

    def go_back_early(self, heard: Version | None) -> None:
        """Run the passes that may be asked for later: from each last scalar, and from those that
        the block holds in variables. Where the user's code would run, wait for their own pass."""
        alive = [x for held in self.scalars if (x := held()) and x.tensor() is not None]
        self.scalars.clear()
        behind, roots = set(ancestors(heard)) if heard else set(), 0
        for root in reversed(alive):
            last = root not in behind
            if root is heard or (not last and root.depth > 0):
                continue
            behind.update(order := ancestors(root))
            if not any(x.made_by and x.made_by.runs_python for x in order):
                seed = torch.ones_like(root.tensor())
                root.backward = root.backward or go_back(root, self.tape, seed)
            if last and (root.backward is None or root.backward.muted):
                NextPass(root, self.tape.largest)
            roots += 1
            if roots == _MOST_ROOTS:
                break

    def publish(self) -> None:
        for held, version in [*self.versions.latest.entries.values()]:
            tensor = held()
            if tensor is None or version.tensor() is not tensor or version.trained:
                continue
            if (version.made_by or node_of(tensor)) and not self.tape.failure:
                version = self.guarded(self.versions.read, tensor) or version
            if version.value is not None and (version.made_by or version.edge is None):
                finished.put(tensor, (version, self.tape))
        last_failure.set(self.tape.failure)


def _holds_floats(version: Version) -> bool:
    return not isinstance(version.value, np.ndarray) or version.value.dtype.kind == "f"


def _writes_uncounted(name: str, first: torch.Tensor, kwargs: dict[str, Any]) -> bool:
    """Whether a call changed its first operand, where PyTorch's counter of writes does not say."""
    if not first.is_inference():
        return name == "detach_"
    in_place = name.endswith("_") and not name.endswith("__")
    return in_place or name == "__setitem__" or kwargs.get("inplace") is True


def _tensors_in(held: Any) -> list[torch.Tensor]:
    if isinstance(held, torch.Tensor):
        return [held]
    if isinstance(held, (list, tuple)) and not isinstance(held, torch.Size):
        return [tensor for item in held for tensor in _tensors_in(item)]
    return []
