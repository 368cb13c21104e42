"""The matrix rules, with shapes, as the operations' own vector-Jacobian products spell them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...autograd import Gate, Node, gates
from ...autograd.operators import Operators
from ...autograd.tensors.indexing import Patches
from ...autograd.tensors.methods import Methods
from ...autograd.tensors.shapes import broadcast_axes, unbroadcast
from ..pictures import numbers
from ..pictures.circuit import Branch, Wire
from .model import MAX_SPELLED, Line
from .naming import Names
from .symbols import Call, Slot, Term, textbook


class ArraySymbol(Methods, Operators):
    """A symbol that carries its numbers along, because the rules ask for shapes.

    `product` has the shapes of the last matrix product on the way, if there was one.
    """

    def __init__(self, term: Term, array: Any, product: str = "") -> None:
        self.term, self._array, self.product = term, np.asarray(array), product

    def apply(self, gate: Any, operands: Sequence[Any], **params: Any) -> ArraySymbol:
        symbols = [_symbol(x) for x in operands]
        arrays = [x._array for x in symbols]
        if isinstance(gate, Gate):
            output = np.asarray(gate.on_arrays(*arrays), float)
        else:
            output = gate.kernel(*arrays, **params)
        if gate.name == "reshape" and output.shape == self.shape:
            return self
        product = max(x.product for x in symbols)
        product = _shapes(gate, arrays, output) if gate.name == "matmul" else product
        return ArraySymbol(_term(gate, [x.term for x in symbols], arrays, params), output, product)

    def __bool__(self) -> bool:
        raise TypeError("a symbol has no number to branch on")


def _symbol(operand: Any) -> ArraySymbol:
    if isinstance(operand, ArraySymbol):
        return operand
    array = np.asarray(operand, float)
    identity = array.ndim == 2 and np.array_equal(array, np.eye(len(array)))
    return ArraySymbol(array.item() if array.size == 1 else "I" if identity else "const", array)


def _term(
    gate: Any, terms: Sequence[Term], arrays: Sequence[Any], params: Mapping[str, Any]
) -> Term:
    """One operation as a textbook writes it, with only the options that matter."""
    name, ndim = gate.name, np.ndim(arrays[0])
    if gate in (gates.mul, gates.chain) and all(np.ndim(x) for x in arrays):
        return Call("elementwise", tuple(terms), gate)
    if (
        name == "transpose"
        and ndim > 1
        and params["axes"] == (*range(ndim - 2), ndim - 1, ndim - 2)
    ):
        return Call("T", tuple(terms))
    if name == "index":
        return Call("index", (terms[0], _key(params["key"])))
    if name == "einsum":
        return Call(name, (f"'{params['subscripts']}'", *terms))
    options = []
    for option, setting in params.items():
        if option == "shape":
            options.append(_size(tuple(setting)))
        elif option == "axis":
            axes = tuple(np.atleast_1d(setting).tolist())
            whole = len(axes) == ndim and name != "stack"
            options += [] if whole else [_axes(axes)]
        elif option not in ("chain", "keepdims", "ends", "keys") and (option, setting) != (
            "ddof",
            0,
        ):
            options.append(f"{option}={setting}")
    return Call("repeat" if name == "broadcast_to" else name, (*terms, *options), gate)


def operation(node: Node, operands: Sequence[Term]) -> Term:
    """What a tensor's gate computes from `operands`."""
    return _term(node.gate, operands, node.seen, node.params)


def rule(branch: Branch, names: Names) -> Line:
    """dW = dD · Xᵀ   (5×3)(3×10) → 5×10"""
    gate, result, name = branch.gate, Slot("share", branch), names.share(branch)
    assert gate.node is not None
    node, shape = gate.node, np.shape(branch.value)
    operands = [ArraySymbol(*pair) for pair in zip(names.operands(gate), node.seen)]
    upstream = ArraySymbol(names.gradient(gate.output), gate.output.gradient)
    output = ArraySymbol(names.value(gate.output), node.output)
    try:
        with np.errstate(all="ignore"):
            if isinstance(node.gate, Gate):
                share = upstream * node.gate.local(branch.index, operands, output)
            else:
                share = node.gate.vjp(branch.index, upstream, operands, output, node.params)
            if isinstance(share, Patches):
                part = Call("index", (name, _key(share.keys[0])))
                note = f"{_size(upstream.shape)} into {_size(shape)}"
                return Line("chain", result, (part, upstream.term), note, sign="+=")
            repeated = _symbol(share)
            share = unbroadcast(repeated, shape)
    except (TypeError, ValueError, AttributeError):  # a user's rule that needs real arrays
        return Line("chain", result, (name, result), size_of(branch.wire))
    term = _tidied(textbook(share.term), vectors=node.gate.name == "matmul")
    spelled = (result,) if np.size(branch.share) <= MAX_SPELLED else ()
    note = share.product or (_size(repeated.shape) if repeated.ndim else "")
    if note and not note.endswith(f" {_size(shape)}") and note != _size(shape):
        note += f" → {_size(shape)}"
    return Line("chain", result, (name, term, *spelled), note)


def _tidied(term: Term, vectors: bool) -> Term:
    """Without what a textbook leaves out: a second rounding, and the reshapes that only keep a
    summed axis or, with `vectors`, make a vector a row or a column."""
    if not isinstance(term, Call):
        return term
    term = term._replace(operands=tuple(_tidied(x, vectors) for x in term.operands))
    match term:
        case Call("reshape", (Call("sum") as total, _)):
            return total
        case Call("reshape", (vector, str(shape))) if vectors:
            sizes = shape.split("×")
            return vector if len(sizes) == 1 or "1" in sizes else term
        case Call(
            "sub", (Call("sub", (_, Call(_, (p, _)))) as once, Call(_, (q, Call() as again)))
        ):
            return once if p == q and again.name == "sum" and again.operands[0] == once else term
    return term


def broadcasts(branches: Sequence[Branch], names: Names) -> list[Term]:
    """A sentence for each repeated operand, naming the axes that its gradient is summed over."""
    words: list[Term] = []
    for branch in branches:
        node = branch.gate.node
        assert node is not None
        shape, full = np.shape(branch.value), np.shape(node.output)
        if node.gate.name == "matmul" and len(full) > 2 and len(shape) > 1:
            batch = np.broadcast_shapes(*(np.shape(x)[:-2] for x in node.seen))
            full = (*batch, *shape[-2:])
        elif not (isinstance(node.gate, Gate) or node.gate.name == "broadcast_to"):
            continue
        if len(full) >= len(shape) and (axes := broadcast_axes(shape, full)):
            how = f" was broadcast from {_size(shape)} to {_size(full)}"
            words += [" ", names.value(branch.wire), how]
            words.append(f", so its gradient is summed over {_axes(axes)}.")
    return words


def forward_shapes(node: Node) -> str:
    return _shapes(node.gate, node.seen, node.output)


def size_of(wire: Wire) -> str:
    """The shape of a tensor, the count of a bundle, and nothing for a scalar."""
    if wire.count > 1:
        return f"{wire.count:,} wires"
    return _size(np.shape(wire.value)) if np.ndim(wire.value) else ""


def _shapes(gate: Any, arrays: Sequence[Any], output: Any) -> str:
    sizes = [_size(np.shape(x)) for x in arrays if np.ndim(x)]
    after = _size(np.shape(output))
    if gate.name == "matmul":
        return f"({sizes[0]})({sizes[1]}) → {after}"
    if not sizes and not np.ndim(output):
        return ""
    return after if set(sizes) <= {after} else f"{', '.join(sizes[:4])} → {after}"


def _size(shape: tuple[int, ...]) -> str:
    return numbers.shape(shape) or "scalar"


def _axes(axes: tuple[int, ...]) -> str:
    *first, last = map(str, axes or ("none",))
    return f"axes {', '.join(first)} and {last}" if first else f"axis {last}"


def _key(key: tuple[Any, ...]) -> str:
    def spelled(part: Any) -> str:
        if isinstance(part, slice):
            ends = ["" if end is None else str(end) for end in (part.start, part.stop, part.step)]
            return ":".join(ends).removesuffix(":" * (part.step is None))
        if isinstance(part, np.ndarray):
            few = part.ndim == 1 and part.size <= 6
            return "mask" if part.dtype == bool else str(part.tolist()) if few else "indices"
        return "…" if part is ... else str(part)

    return ", ".join(map(spelled, key))
