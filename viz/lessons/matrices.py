"""The matrix rules, with shapes, as the operations' own vector-Jacobian products spell them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...autograd.operators import Operators
from ...autograd.tensors.indexing import Patches
from ...autograd.tensors.methods import Methods
from ...autograd.tensors.shapes import broadcast_axes, unbroadcast
from ..circuit.circuit import Branch, Wire
from ..circuit.inscriptions import subscript
from ..layout.picture import printable
from ..traces import escapes, numbers
from ..traces.operations import SUM, Operation, named, operation_of
from ..traces.summary import Summary
from ..traces.trace import TracedWire
from .model import MAX_ROW, Equation, is_spelled
from .naming import Names
from .notation import ELEMENTWISE, LIST, TRANSPOSED
from .symbols import (
    Call,
    Fixed,
    Name,
    NumberSlot,
    Settings,
    Term,
    call,
    in_formula,
    in_words,
    textbook,
    written_out,
)

Shape = tuple[int, ...]
INDEX, MATMUL, RESHAPE, TRANSPOSE = map(named, ("index", "matmul", "reshape", "transpose"))


class ArraySymbol(Methods, Operators):
    """A symbol that carries an array along, because the rules ask for shapes.

    `product` has the shapes of the last matrix product on the way, if there was one.
    """

    def __init__(self, term: Term, array: Any, product: tuple[Shape, ...] = ()) -> None:
        array = np.broadcast_to(1.0, array.shape) if isinstance(array, Summary) else array
        self.term, self._array, self.product = term, np.asarray(array), product

    def apply(self, gate: Any, operands: Sequence[Any], **params: Any) -> ArraySymbol:
        symbols, operation = [_symbol(x) for x in operands], operation_of(gate)
        arrays = [x._array for x in symbols]
        output = _shaped_like_output(operation, arrays, params)
        if operation is RESHAPE and output.shape == self.shape:
            return self
        shapes = [np.shape(x) for x in (*arrays, output)]
        product = max(x.product for x in symbols)
        product = tuple(shapes) if operation.matrix_product else product
        term = array_term(operation, [x.term for x in symbols], shapes, params)
        return ArraySymbol(term, output, product)

    def __bool__(self) -> bool:
        raise TypeError("a symbol has no number to branch on")


def _shaped_like_output(operation: Operation, arrays: Sequence[Any], params: Any) -> Any:
    """The numbers do not matter, so the costly operations are not carried out."""
    if operation.elementwise:
        return np.broadcast_to(1.0, np.broadcast_shapes(*(x.shape for x in arrays)))
    if operation.matrix_product and arrays[1].ndim > 1:
        return arrays[0][..., :0] @ arrays[1][..., :0, :]
    return operation.rule.kernel(*arrays, **params)


def _symbol(operand: Any) -> ArraySymbol:
    if isinstance(operand, ArraySymbol):
        return operand
    array = np.asarray(operand, float)
    term = array.item() if array.size == 1 else fixed(_called(np.asarray(operand)), array)
    return ArraySymbol(term, array)


def fixed(name: str, array: Any) -> Name:
    return Name(name, escapes.name(name), NumberSlot("value", Fixed(array)))


def _called(array: np.ndarray) -> str:
    """A name for bare numbers that a rule brings in."""
    if array.dtype == bool:
        return "one-hot" if array.ndim == 2 and (array.sum(1) == 1).all() else "mask"
    square = array.ndim == 2 and array.shape[0] == array.shape[1]
    return "I" if square and np.array_equal(array, np.eye(len(array))) else "const"


def array_term(
    operation: Operation, terms: Sequence[Term], shapes: Sequence[Shape], params: Mapping[str, Any]
) -> Term:
    """One operation as a textbook writes it, with only the options that matter.

    `shapes` are those of the operands, and then that of the result.
    """
    ndim, terms = len(shapes[0]), tuple(terms)
    if operation.parts:
        return written_out(
            operation,
            terms,
            lambda part, x: array_term(part.operation, x, part.shapes, part.params),
        )
    if operation.swaps and all(shapes):
        return Call(ELEMENTWISE, terms)
    if operation.linear_layer:
        end = 2 * params.get("pairs", 1)
        pairs = zip(terms[:end:2], terms[1:end:2])
        flipped = Settings((), {"axes": (1, 0)})
        products = [call(MATMUL, x, Call(TRANSPOSED, (W,), flipped)) for x, W in pairs]
        return call(SUM, *products, *terms[end:])
    if operation.slices and len(terms) > 1:  # the indices have wires
        return call(replace(operation, form=INDEX.form), terms[0], call(LIST, *terms[1:]))
    if not params:
        return in_formula(operation, terms)
    if operation is TRANSPOSE and params["axes"] == (*range(ndim - 2), ndim - 1, ndim - 2):
        return Call(TRANSPOSED, terms, Settings((), params))
    if operation.slices and "key" in params:
        return Call(operation, terms, Settings((key_text(params["key"]),), params))
    if "subscripts" in params:
        return Call(operation, terms, Settings((f"'{params['subscripts']}'",), params, lead=True))
    if operation is RESHAPE or operation.repeats:
        return Call(operation, terms, Settings((_size(shapes[-1]),), params))
    axes = max(ndim, len(shapes[-1])) if operation.joins else ndim
    options = [_option(*item, axes) for item in params.items()]
    if operation.classifies and len(terms) > 1:  # the labels have a wire
        options = []
    return Call(operation, terms, Settings(tuple(filter(None, options)), params))


def _option(option: str, setting: Any, ndim: int) -> str:
    if option in ("chain", "keepdims", "ends", "keys") or (option == "ddof" and not setting):
        return ""
    if option == "classes":
        return "labels"
    if option == "shape" and isinstance(setting, tuple):
        return _size(setting)
    if option == "axis" and setting is not None:
        axes = tuple(np.atleast_1d(setting).tolist())
        return "" if len(axes) == ndim else _axes(axes)
    brief = not isinstance(setting, np.ndarray) and len(str(setting)) <= 24
    return printable(f"{option}={setting}") if brief else option


def shapes_of(wire: TracedWire) -> tuple[Shape, ...]:
    return tuple([() if type(x) is float else np.shape(x) for x in (*wire.seen, wire.value)])


def sent_back(
    operation: Operation,
    index: int,
    upstream: ArraySymbol,
    operands: Sequence[Any],
    output: ArraySymbol,
    params: Any,
) -> Any:
    """An operand's share by the rule of a Gate or of an Op, before any broadcast is undone."""
    if operation.in_words and operation.in_words[index]:
        symbols = [*map(_symbol, operands)]
        words = Call(in_words(operation, index), tuple([x.term for x in symbols]))
        if operation.elementwise:
            return upstream * ArraySymbol(words, output._array)
        (whole,) = symbols  # of a max along an axis
        if 0 < output.ndim < whole.ndim:
            kept = [1 if at in params["axis"] else n for at, n in enumerate(whole.shape)]
            upstream = upstream.reshape(kept)
        return upstream * ArraySymbol(words._replace(settings=Settings((), params)), whole._array)
    if operation.elementwise:
        return upstream * operation.rule.local(index, operands, output)
    if operation.usual_share:
        return operation.usual_share(upstream, *operands, output, **params)
    return operation.rule.vjp(index, upstream, operands, output, params)


class Share(NamedTuple):
    """What a gate sends back, in symbols. With a `key`, it is added into that part alone."""

    term: Term
    note: str
    key: Any = None


@np.errstate(all="ignore")
def share_of(branch: Branch, names: Names) -> Share | None:
    """None where the gate has no rule, or has one that needs real arrays."""
    gate, wire, shape = branch.gate, branch.gate.traced, np.shape(branch.value)
    assert wire is not None and wire.gate is not None
    has_rule = wire.gate.rule is not None or (wire.gate.classifies and "classes" in wire.params)
    if not has_rule or len(gate.outputs) > 1 or gate.output.gradient is None:
        return None
    operands = [ArraySymbol(*pair) for pair in zip(names.operands(gate), wire.seen)]
    upstream = ArraySymbol(names.gradient(gate.output), gate.output.gradient)
    output = ArraySymbol(names.value(gate.output), wire.value)
    own = _size(shape, names)
    try:
        sent = sent_back(wire.gate, branch.index, upstream, operands, output, wire.params)
        if isinstance(sent, Patches):
            part = _symbol(sent.parts[0])
            note = f"{_size(part.shape, names)} into {own}"
            return Share(textbook(part.term), note, sent.keys[0])
        repeated = _symbol(sent)
        share = unbroadcast(repeated, shape)
    except Exception:  # it worked in the real pass, so only the symbols can be at fault
        return None
    if share.product:
        note = _shapes(MATMUL, share.product, names)
    else:
        note = _size(repeated.shape, names) if repeated.ndim else ""
    if note and not note.endswith(f" {own}") and note != own:
        note += f" → {own}"
    return Share(textbook(share.term), _alone(note))


def rule(branch: Branch, names: Names) -> Equation:
    """dW = dD · Xᵀ   (5×3)(3×10) → 5×10"""
    result, name, share = NumberSlot("share", branch), names.share(branch), share_of(branch, names)
    if share is None:
        return Equation("chain", result, (name, result), size_of(branch.wire, names))
    term = tidied(share.term, branch)
    if share.key is not None:
        part = Call(INDEX, (name,), Settings((key_text(share.key),), {"key": share.key}))
        return Equation("chain", result, (part, term), share.note, sign="+=")
    spelled = (result,) if is_spelled(branch.share) else ()
    return Equation("chain", result, (name, term, *spelled), share.note)


def tidied(term: Term, branch: Branch) -> Term:
    """Without the reshapes that a textbook leaves out: those that only keep a summed axis, or
    that make a vector a row or a column for a matrix product."""
    wire = branch.gate.traced
    assert wire is not None and wire.gate is not None
    gates = [(part.operation, part.shapes) for part in wire.gate.parts]
    gates = gates or [(wire.gate, shapes_of(wire))]
    vectors = any(x.matrix_product or (x.linear_layer and len(s[-1]) == 1) for x, s in gates)

    def tidy(term: Term) -> Term:
        if type(term) is not Call:
            return term
        first = term.operands[0]
        over_rows = vectors and term.operation.sums and _shown(term) == "axis 0"
        reshaped = first if type(first) is Call and first.operation is RESHAPE else None
        if over_rows and reshaped and _shown(reshaped).startswith("1×"):
            return tidy(reshaped.operands[0])  # the sum of a single row
        term = term._replace(operands=tuple(map(tidy, term.operands)))
        if term.operation is RESHAPE:
            first, sizes = term.operands[0], _shown(term).split("×")
            summed = type(first) is Call and first.operation.sums
            return first if summed or (vectors and (len(sizes) == 1 or "1" in sizes)) else term
        return term

    return tidy(term)


def _shown(term: Call) -> str:
    return ", ".join(term.settings.shown) if term.settings else ""


def broadcasts(branches: Sequence[Branch], names: Names) -> list[Term]:
    """A sentence for each repeated operand, naming the axes that its gradient is summed over."""
    words: list[Term] = []
    for branch in branches:
        wire = branch.gate.traced
        assert wire is not None and wire.gate is not None
        shape, full = np.shape(branch.value), np.shape(wire.value)
        if wire.gate.matrix_product and len(full) > 2 and len(shape) > 1:
            batch = np.broadcast_shapes(*(np.shape(x)[:-2] for x in wire.seen))
            full = (*batch, *shape[-2:])
        elif not (wire.gate.elementwise or wire.gate.repeats):
            continue
        if len(full) >= len(shape) and (axes := broadcast_axes(shape, full)):
            how = f" was broadcast from {_size(shape, names)} to {_size(full, names)}"
            words += [" ", names.value(branch.wire), how]
            words.append(f", so its gradient is summed over {_axes(axes)}.")
    return words


def forward_shapes(wire: TracedWire, names: Names) -> str:
    assert wire.gate is not None
    return _shapes(wire.gate, shapes_of(wire), names)


def size_of(wire: Wire, names: Names) -> str:
    """The shape of a tensor, the count of a bundle, and nothing for a scalar."""
    if wire.count > 1:
        return f"{wire.count:,} {'parameters' if wire.trained else 'wires'}"
    if type(wire.value) is float or not np.ndim(wire.value):
        return ""
    return _alone(_size(np.shape(wire.value), names))


def _alone(note: str) -> str:
    """A bare 3 at the end of a line would read as one more number."""
    return f"length {note}" if note.replace("_", "").isalnum() and note != "scalar" else note


def _shapes(operation: Operation, shapes: Sequence[Shape], names: Names) -> str:
    sizes, after = [_size(x, names) for x in shapes[:-1] if x], _size(shapes[-1], names)
    if operation.matrix_product and len(sizes) == 2:
        return f"({sizes[0]})({sizes[1]}) → {after}"
    if not sizes and not shapes[-1]:
        return ""
    return _alone(after) if set(sizes) <= {after} else f"{', '.join(sizes[:4])} → {after}"


def _size(shape: Shape, names: Names | None = None) -> str:
    return numbers.shape(shape, names.sizes if names else {}) or "scalar"


def _axes(axes: tuple[int, ...]) -> str:
    *first, last = map(str, axes or ("none",))
    return f"axes {', '.join(first)} and {last}" if first else f"axis {last}"


def key_text(key: Any) -> str:
    """As in the picture, but a line has room for a few indices."""

    def few(part: Any) -> bool:
        listed = isinstance(part, np.ndarray) and part.ndim == 1 and part.dtype != bool
        return listed and part.size <= MAX_ROW

    parts = key if isinstance(key, tuple) else (key,)
    return ", ".join(str(part.tolist()) if few(part) else subscript(part) for part in parts)
