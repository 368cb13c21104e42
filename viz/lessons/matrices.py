"""The matrix rules, with shapes, as the operations' own vector-Jacobian products spell them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...autograd import Gate, gates
from ...autograd.operators import Operators
from ...autograd.tensors.indexing import Patches
from ...autograd.tensors.methods import Methods
from ...autograd.tensors.products import MATMUL
from ...autograd.tensors.shapes import broadcast_axes, unbroadcast
from ..circuit.circuit import Branch, Wire
from ..circuit.inscriptions import subscript
from ..layout.picture import printable
from ..traces import numbers
from ..traces.operations import is_built_in
from ..traces.trace import TracedWire
from .model import MAX_SPELLED, Equation
from .naming import Names
from .symbols import Call, Slot, Term, textbook


class ArraySymbol(Methods, Operators):
    """A symbol that carries an array along, because the rules ask for shapes.

    `product` has the shapes of the last matrix product on the way, if there was one.
    """

    def __init__(self, term: Term, array: Any, product: str = "") -> None:
        self.term, self._array, self.product = term, np.asarray(array), product

    def apply(self, gate: Any, operands: Sequence[Any], **params: Any) -> ArraySymbol:
        symbols = [_symbol(x) for x in operands]
        arrays = [x._array for x in symbols]
        output = _shaped_like_output(gate, arrays, params)
        if gate.name == "reshape" and output.shape == self.shape:
            return self
        product = max(x.product for x in symbols)
        product = _shapes(gate, arrays, output) if gate.name == "matmul" else product
        term = _term(gate, [x.term for x in symbols], arrays, output, params)
        return ArraySymbol(term, output, product)

    def __bool__(self) -> bool:
        raise TypeError("a symbol has no number to branch on")


def _shaped_like_output(gate: Any, arrays: Sequence[Any], params: Mapping[str, Any]) -> Any:
    """The numbers do not matter, so the costly operations are not carried out."""
    if isinstance(gate, Gate):
        return np.broadcast_to(1.0, np.broadcast_shapes(*(x.shape for x in arrays)))
    if gate is MATMUL and arrays[1].ndim > 1:
        return arrays[0][..., :0] @ arrays[1][..., :0, :]
    return gate.kernel(*arrays, **params)


def _symbol(operand: Any) -> ArraySymbol:
    if isinstance(operand, ArraySymbol):
        return operand
    array = np.asarray(operand, float)
    return ArraySymbol(array.item() if array.size == 1 else _called(np.asarray(operand)), array)


def _called(array: np.ndarray) -> str:
    """A name for bare numbers that a rule brings in."""
    if array.dtype == bool:
        return "one_hot" if array.ndim == 2 and (array.sum(1) == 1).all() else "mask"
    square = array.ndim == 2 and array.shape[0] == array.shape[1]
    return "I" if square and np.array_equal(array, np.eye(len(array))) else "const"


def _term(
    gate: Any, terms: Sequence[Term], arrays: Sequence[Any], output: Any, params: Mapping[str, Any]
) -> Term:
    """One operation as a textbook writes it, with only the options that matter."""
    name, ndim = gate.name if is_built_in(gate) else "", np.ndim(arrays[0])
    if gate in (gates.mul, gates.chain) and all(np.ndim(x) for x in arrays):
        return Call("elementwise", tuple(terms), gate)
    if name == "transpose" and params["axes"] == (*range(ndim - 2), ndim - 1, ndim - 2):
        return Call("T", tuple(terms))
    if name == "index":
        return Call("index", (terms[0], _key(params["key"])))
    if name == "einsum":
        return Call(name, (f"'{params['subscripts']}'", *terms))
    if name == "affine":
        end = 2 * params.get("pairs", 1)
        pairs = zip(terms[:end:2], terms[1:end:2])
        products = [Call("matmul", (x, Call("T", (W,)))) for x, W in pairs]
        return Call("add", (*products, *terms[end:]))
    if name in ("reshape", "broadcast_to"):
        return Call(name.replace("broadcast_to", "repeat"), (*terms, _size(output.shape)), gate)
    options = [_option(*item, ndim + (name == "stack")) for item in params.items()]
    return Call(gate.name, (*terms, *filter(None, options)), gate)


def _option(option: str, setting: Any, ndim: int) -> str:
    if option in ("chain", "keepdims", "ends", "keys") or (option == "ddof" and not setting):
        return ""
    if option == "shape" and isinstance(setting, tuple):
        return _size(setting)
    if option == "axis" and setting is not None:
        axes = tuple(np.atleast_1d(setting).tolist())
        return "" if len(axes) == ndim else _axes(axes)
    brief = not isinstance(setting, np.ndarray) and len(str(setting)) <= 24
    return printable(f"{option}={setting}") if brief else option


def operation(node: TracedWire, operands: Sequence[Term]) -> Term:
    """What a tensor's gate computes from `operands`."""
    return _term(node.gate.rule, operands, node.seen, node.value, node.params)


def rule(branch: Branch, names: Names) -> Equation:
    """dW = dD · Xᵀ   (5×3)(3×10) → 5×10"""
    gate, result, name = branch.gate, Slot("share", branch), names.share(branch)
    assert gate.traced is not None
    node, shape = gate.traced, np.shape(branch.value)
    operands = [ArraySymbol(*pair) for pair in zip(names.operands(gate), node.seen)]
    upstream = ArraySymbol(names.gradient(gate.output), gate.output.gradient)
    output = ArraySymbol(names.value(gate.output), node.value)
    try:
        with np.errstate(all="ignore"):
            if isinstance(node.gate.rule, Gate):
                share = upstream * node.gate.rule.local(branch.index, operands, output)
            else:
                share = node.gate.rule.vjp(branch.index, upstream, operands, output, node.params)
            if isinstance(share, Patches):
                part = Call("index", (name, _key(share.keys[0])))
                note = f"{_size(upstream.shape)} into {_size(shape)}"
                return Equation("chain", result, (part, upstream.term), note, sign="+=")
            repeated = _symbol(share)
            share = unbroadcast(repeated, shape)
    except Exception:  # a user's rule that worked in the real pass, and needs real arrays
        return Equation("chain", result, (name, result), size_of(branch.wire))
    vectors = node.gate.name == "matmul" or (node.gate.name == "affine" and output.ndim == 1)
    term = _tidied(textbook(share.term), vectors)
    spelled = (result,) if np.size(branch.share) <= MAX_SPELLED else ()
    note = share.product or (_size(repeated.shape) if repeated.ndim else "")
    if note and not note.endswith(f" {_size(shape)}") and note != _size(shape):
        note += f" → {_size(shape)}"
    return Equation("chain", result, (name, term, *spelled), _alone(note))


def _tidied(term: Term, vectors: bool) -> Term:
    """Without what a textbook leaves out: a second rounding, and the reshapes that only keep a
    summed axis or, with `vectors`, make a vector a row or a column."""
    if not isinstance(term, Call):
        return term
    match term:
        case Call("sum", (Call("reshape", (vector, str(shape))), "axis 0")) if vectors:
            if shape.startswith("1×"):
                return vector  # the sum of a single row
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
        node = branch.gate.traced
        assert node is not None
        shape, full = np.shape(branch.value), np.shape(node.value)
        if node.gate.name == "matmul" and len(full) > 2 and len(shape) > 1:
            batch = np.broadcast_shapes(*(np.shape(x)[:-2] for x in node.seen))
            full = (*batch, *shape[-2:])
        elif not (isinstance(node.gate.rule, Gate) or node.gate.name == "broadcast_to"):
            continue
        if len(full) >= len(shape) and (axes := broadcast_axes(shape, full)):
            how = f" was broadcast from {_size(shape)} to {_size(full)}"
            words += [" ", names.value(branch.wire), how]
            words.append(f", so its gradient is summed over {_axes(axes)}.")
    return words


def forward_shapes(node: TracedWire) -> str:
    return _shapes(node.gate.rule, node.seen, node.value)


def size_of(wire: Wire) -> str:
    """The shape of a tensor, the count of a bundle, and nothing for a scalar."""
    if wire.count > 1:
        return f"{wire.count:,} {'parameters' if wire.trained else 'wires'}"
    return _alone(_size(np.shape(wire.value))) if np.ndim(wire.value) else ""


def _alone(note: str) -> str:
    """A bare 3 at the end of a line would read as one more number."""
    return f"length {note}" if note.isdigit() else note


def _shapes(gate: Any, arrays: Sequence[Any], output: Any) -> str:
    sizes = [_size(np.shape(x)) for x in arrays if np.ndim(x)]
    after = _size(np.shape(output))
    if gate.name == "matmul":
        return f"({sizes[0]})({sizes[1]}) → {after}"
    if not sizes and not np.ndim(output):
        return ""
    return _alone(after) if set(sizes) <= {after} else f"{', '.join(sizes[:4])} → {after}"


def _size(shape: tuple[int, ...]) -> str:
    return numbers.shape(shape) or "scalar"


def _axes(axes: tuple[int, ...]) -> str:
    *first, last = map(str, axes or ("none",))
    return f"axes {', '.join(first)} and {last}" if first else f"axis {last}"


def _key(key: tuple[Any, ...]) -> str:
    """As in the picture, but a line has room for a few indices."""

    def few(part: Any) -> bool:
        listed = isinstance(part, np.ndarray) and part.ndim == 1 and part.dtype != bool
        return listed and part.size <= MAX_SPELLED

    return ", ".join(str(part.tolist()) if few(part) else subscript(part) for part in key)
