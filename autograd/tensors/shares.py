"""A Tensor's part in the backward pass: the share of the gradient that each input gets."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..backward import NOTHING
from ..gate import Gate
from ..node import Node
from ..plumbing.masked import Masked, through
from ..scope import tracing
from .indexing import Patches
from .masks import masked_vjp, numbers_of
from .methods import Methods
from .op import Op
from .shapes import as_tensor, unbroadcast
from .storage import Storage


class Shares(Methods, Storage):
    """`send_back` is the usual pass. The methods with masks serve `plumbing/masked.py`."""

    # `_constants` has the places of the inputs that had requires_grad=False in the forward pass.
    # `_saved` is what the Op's `saves` computed then, or None.
    __slots__ = ("_constants", "_saved", "inputs", "params", "seen")
    _constants: Any
    _saved: Any

    def new_leaf(self, array: np.ndarray, requires_grad: bool = False) -> Any:
        """A new leaf Tensor with these numbers."""
        raise NotImplementedError

    def send_back(self, upstream: Any, gradient: dict[Any, Any]) -> None:
        """The chain rule: send each input its share of the upstream gradient, to be added up."""
        if type(upstream) is not np.ndarray:
            upstream = gradient[self] = self.assemble(upstream)
        for index, operand in enumerate(self.inputs):
            if operand in gradient and operand.requires_grad:
                share = self.plain_share(index, upstream)
                if share is not None:
                    so_far = gradient[operand]
                    gradient[operand] = share if so_far is NOTHING else so_far + share

    def plain_share(self, index: int, upstream: np.ndarray) -> Any:
        """What goes back along input wire `index`, in plain arithmetic. None is nothing."""
        if index in self._constants:
            return None
        gate, seen = self.gate, self.seen
        if isinstance(gate, Gate):
            local = gate.local(index, seen, self.output)
            if type(local) is not float:
                share = upstream * local
            elif local or gate.switch(index, seen, local, self.has_constant) != 0:
                share = upstream if local == 1.0 else upstream * local
            else:
                return None
        else:
            params = self.params if self._saved is None else dict(self.params, saved=self._saved)
            share = gate.vjp(index, upstream, seen, self.output, params)
        like = seen[index]
        if type(share) is type(like) is np.ndarray:
            if share.dtype is like.dtype and share.shape == like.shape != ():
                return share
        elif type(share) is Patches:
            return share
        return self._fitted(index, share)

    def _fitted(self, index: int, share: Any) -> Any:
        """A share in the shape and type of input `index`."""
        if type(share) is Patches:
            return share
        if type(share) is float:
            share = np.float64(share)
        if not self.inputs[index].is_array:  # a Value
            share = unbroadcast(share, ())
            return as_tensor(share).to_value() if isinstance(share, Node) else float(share)
        like = self.seen[index]
        share = unbroadcast(share, like.shape)
        return share if share.dtype == like.dtype else share.astype(like.dtype)

    def masked_share(self, index: int, upstream: Masked, create_graph: bool = False) -> Any:
        if index in self._constants or not self.inputs[index].requires_grad:
            return None
        operands, output = self.operands() if create_graph else (self.seen, self.output)
        if isinstance(self.gate, Op):
            share = masked_vjp(self, index, upstream, operands, output)
        else:
            share = through(self.gate, index, operands, output, upstream, self.has_constant)
        if share is None:
            return None
        taken = share.taken
        if taken is not True and type(taken) is not Patches:
            taken = 1.0 * ((taken if tracing() else numbers_of(taken)) != 0)
            if not isinstance(taken, Node) and not np.any(taken):
                return None
            if not isinstance(self.gate, Op):
                taken = taken * np.ones(self.shape, self.dtype)
            taken = self._fitted(index, taken)
        return Masked(self._fitted(index, share.gradient), True if type(taken) is float else taken)

    def assemble_masked(self, total: Masked) -> Masked:
        """`assemble`, for a gradient and for its mask."""
        taken = total.taken
        if taken is not True:
            taken = taken.total() if type(taken) is Patches else taken
            if not (isinstance(taken, Node) and tracing()):
                taken = numbers_of(taken) != 0
                taken = True if taken.all() else np.asarray(taken, self.dtype)
        return Masked(self.assemble(total.gradient), taken)

    def assemble(self, total: Any) -> Any:
        """The sum of this node's shares as one array, or as one Tensor if any is a node."""
        if type(total) is np.ndarray:
            return total
        if type(total) is Patches:
            total = total.total()
        return as_tensor(total) if isinstance(total, Node) else np.asarray(total, self.dtype)

    def as_gradient(self, total: Any, create_graph: bool = False) -> Any:
        """This node's gradient as users get it: an array, or with `create_graph` a node."""
        if type(total) is np.ndarray and not create_graph:
            return total
        nothing = total is None or total is NOTHING
        total = np.zeros(self.shape, self.dtype) if nothing else self.assemble(total)
        if isinstance(total, Node):
            return total if create_graph else total.snapshot()
        return self.new_leaf(total, requires_grad=True) if create_graph else total
