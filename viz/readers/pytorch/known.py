"""Which of our gates a PyTorch call is, so that it gets that gate's rule and sentence.

Each function here takes exactly the arguments for which the two agree. With any other, as in
`add(x, y, alpha=2)`, the call is an operation that we do not know, and keeps only its numbers.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch

from ....autograd.tensors.op import axes_of
from ...traces.operations import Operation, named
from ...traces.summary import Summary
from .tape import TorchCall, Version


class Known(NamedTuple):
    """`operands` are Versions and numbers. With no `rule`, only the sentence and traits apply."""

    name: str
    operands: Any
    options: dict[str, Any] | None = None
    rule: bool = True


def identify(call: TorchCall, result: Version) -> tuple[Operation, Any, dict[str, Any] | None]:
    """The call's gate, its operands in our order, and its options."""
    name, sources = plain_name(call.name), [port.source for port in call.ports]
    known = None
    if call.args is not None and name in _TABLE:
        try:
            known = _TABLE[name](result, *call.args, **call.kwargs)
        except (TypeError, ValueError):
            known = None
    if known is not None and _fits(known, sources):
        return _operation(known.name, name, known.rule), known.operands, known.options
    axis = call.kwargs.get("dim")
    options = {"axis": axis} if type(axis) is int else None
    for given in (*(call.args or ()), *call.kwargs.values()):
        if type(given) is float and math.isinf(given):  # as in masked_fill, where inf is no fault
            options = {**(options or {}), "value": given}
    if call.sentence:
        return Operation(call.name, call.name, sentence=call.sentence), sources, None
    if name in _TABLE and name not in _AKIN:  # our name, but with options that our gate lacks
        return Operation(name, name, expects=named(name).expects), sources, options
    return _operation(_AKIN.get(name, name), _WRITTEN.get(name, name), False), sources, options


def plain_name(name: str) -> str:
    """`x += y`, `x.add_(y)` and `y + x` are all add."""
    name = name.strip("_")
    return _SPELLINGS.get(name, name)


def _fits(known: Known, sources: list[Version]) -> bool:
    wires = [x for x in known.operands if isinstance(x, Version)]
    numbers = (Version, int, float, np.number, np.ndarray)
    complete = sorted(map(id, wires)) == sorted(map(id, sources))
    return complete and all(isinstance(x, numbers) for x in known.operands)


@cache
def _operation(name: str, written: str, rule: bool) -> Operation:
    ours = replace(named(name), reshapes=True) if name == "identity" else named(name)
    if rule and ours.rule is not None:
        return replace(ours, symbol=written) if written in _AS_WRITTEN else ours
    plain = dict.fromkeys(("infix", "built_in", "slices"), False)
    plain |= {"form": None, "kink": None, "cases": (), "with_constant": (), "in_words": ()}
    return replace(ours, symbol=written, written=written, rule=None, **plain)


def _axes(x: Version, dim: Any) -> tuple[int, ...]:
    dims = () if dim is None else tuple(np.atleast_1d(dim).tolist())
    return axes_of("dim", x.sizes, dims or None)


def _unary(name: str, out: Version, input: Any, inplace: bool = False) -> Known:
    return Known(name, [input])


def _binary(name: str, out: Version, input: Any, other: Any) -> Known:
    return Known(name, [input, other])


def _reflected(name: str, out: Version, input: Any, other: Any) -> Known:
    return Known(name, [other, input])


def _reduction(
    name: str, out: Version, input: Version, dim: Any = None, keepdim: Any = False, **options: Any
) -> Known | None:
    keepdim, dim = options.pop("keepdims", keepdim), options.pop("axis", dim)
    if any(setting is not None for setting in options.values()):
        return None
    return Known(name, [input], {"axis": _axes(input, dim), "keepdims": bool(keepdim)})


def _extreme(name: str, out: Version, input: Version, *args: Any, **options: Any) -> Known | None:
    """Along a `dim`, PyTorch gives a tie to the first, where our rule would share it."""
    if args and isinstance(args[0], Version):
        return Known(f"{name}imum", [input, *args])
    known = _reduction(name, out, input, *args, **options)
    if known is None or out.made_by is None or out.made_by.results == 1:
        return known
    axis = known.options["axis"] if known.options else None
    ties = (
        not isinstance(input.value, np.ndarray)
        or (
            (input.value == getattr(np, name)(input.value, axis, keepdims=True)).sum(axis) > 1
        ).any()
    )
    return None if ties or out.place else known


def _var(
    out: Version,
    input: Version,
    dim: Any = None,
    unbiased: bool = True,
    keepdim: bool = False,
    correction: Any = None,
) -> Known | None:
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    ddof = int(unbiased) if correction is None else correction
    return Known("var", [input], {"axis": _axes(input, dim), "keepdims": keepdim, "ddof": ddof})


def _softmax(
    name: str, out: Version, input: Version, dim: Any, _stacklevel: int = 0, dtype: Any = None
) -> Known | None:
    return None if dim is None else Known(name, [input], {"axis": _axes(input, dim)})


def _reshape(out: Version, input: Version, *args: Any, **options: Any) -> Known | None:
    same = not any(isinstance(x, torch.dtype) for x in (*args, *options.values()))
    return Known("reshape", [input], {"shape": out.sizes}) if same else None


def _permute(out: Version, input: Version, *order: Any, dims: Any = None) -> Known:
    return Known("transpose", [input], {"axes": _axes(input, dims or np.ravel(order).tolist())})


def _transpose(out: Version, input: Version, dim0: int, dim1: int) -> Known:
    axes, (i,), (j,) = list(range(len(input.sizes))), _axes(input, dim0), _axes(input, dim1)
    axes[i], axes[j] = j, i
    return _permute(out, input, axes)


def _joined(name: str, out: Version, tensors: Any, dim: int = 0, axis: Any = None) -> Known:
    options: dict[str, Any] = {"axis": _axes(out, dim if axis is None else axis)[0]}
    if name == "concatenate":
        sizes = [sum(x.sizes[options["axis"] :][:1]) for x in tensors]
        options["ends"] = (0, *np.cumsum(sizes).tolist())
    return Known(name, list(tensors), options)


def _index(out: Version, input: Version, key: Any) -> Known | None:
    """With a tensor as its key, it has that as a wire, which our rule does not."""
    parts = key if isinstance(key, tuple) else (key,)
    if any(isinstance(x, (Version, Summary)) for x in parts):
        return None
    return Known(
        "index",
        [input],
        {"key": tuple(np.array(x) if type(x) in (list, range) else x for x in parts)},
    )


def _linear(out: Version, input: Version, weight: Version, bias: Any = None) -> Known | None:
    operands = [input, weight, *([] if bias is None else [bias])]
    return Known("affine", operands) if len(weight.sizes) == 2 else None


def _clamp(out: Version, input: Version, min: Any = None, max: Any = None) -> Known:
    return Known("clip", [input, -np.inf if min is None else min, np.inf if max is None else max])


def _cross_entropy(out: Version, input: Version, target: Version, **options: Any) -> Known | None:
    plain = options.get("reduction", "mean") == "mean" and not options.get("label_smoothing")
    plain = plain and all(options.get(x) is None for x in ("weight", "size_average", "reduce"))
    classes = target.value
    if not (plain and isinstance(classes, np.ndarray) and classes.dtype.kind == "i"):
        return None
    if len(input.sizes) != 2 or (classes == options.get("ignore_index", -100)).any():
        return None
    return Known("cross_entropy", [input, target], {"classes": classes}, rule=False)


def _each(make: Callable[..., Known | None], names: str) -> dict[str, Any]:
    """`names` has theirs=ours, or one name where both are the same."""
    pairs = (name.partition("=") for name in names.split())
    return {theirs: partial(make, ours or theirs) for theirs, _, ours in pairs}


_TABLE: dict[str, Callable[..., Known | None]] = {
    **_each(_unary, "neg abs exp log sqrt sin cos tanh sigmoid relu sign expm1 log1p log2 log10"),
    **_each(_unary, "tan sinh cosh asin=arcsin acos=arccos atan=arctan softsign"),
    **_each(_unary, "clone=identity contiguous=identity"),
    **_each(_binary, "add sub mul div pow maximum minimum logaddexp matmul mm=matmul bmm=matmul"),
    **_each(_binary, "mv=matmul dot=matmul lt=less le=less_equal gt=greater ge=greater_equal"),
    **_each(_binary, "eq=equal ne=not_equal"),
    **_each(_reflected, "rsub=sub rdiv=div rpow=pow rmatmul=matmul"),
    **_each(_reduction, "sum mean logsumexp amax=max amin=min"),
    **_each(_extreme, "max min"),
    **_each(_softmax, "softmax log_softmax"),
    **_each(_joined, "stack cat=concatenate"),
    **dict.fromkeys("view reshape flatten unflatten squeeze unsqueeze ravel".split(), _reshape),
    **dict.fromkeys(("view_as", "reshape_as"), _reshape),
    **dict.fromkeys(("t", "T"), lambda out, x: _permute(out, x, [*range(len(x.sizes))][::-1])),
    "mT": lambda out, x: _transpose(out, x, -2, -1),
    "transpose": _transpose,
    "permute": _permute,
    "expand": lambda out, x, *sizes: Known("broadcast_to", [x], {"shape": out.sizes}),
    "getitem": _index,
    "linear": _linear,
    "clamp": _clamp,
    "var": _var,
    "cross_entropy": _cross_entropy,
    "cumsum": lambda out, x, dim: Known("cumsum", [x], {"axis": _axes(x, dim)[0]}),
    "square": lambda out, x: Known("pow", [x, 2]),
    "reciprocal": lambda out, x: Known("div", [1, x]),
    "rsqrt": lambda out, x: Known("pow", [x, -0.5]),
    "where": lambda out, condition, x, y: Known("where", [condition, x, y]),
    "leaky_relu": lambda out, x, negative_slope=0.01, inplace=False: Known(
        "leaky_relu", [x, negative_slope]
    ),
    "gelu": lambda out, x, approximate="none": Known("gelu", [x], rule=approximate == "none"),
    "softplus": lambda out, x, beta=1, threshold=20: Known(
        "softplus", [x], rule=(beta, threshold) == (1, 20)
    ),
}
_SPELLINGS = {
    **dict.fromkeys(("iadd", "radd"), "add"),
    **dict.fromkeys(("isub", "subtract"), "sub"),
    **dict.fromkeys(("imul", "rmul", "multiply"), "mul"),
    **dict.fromkeys(("truediv", "itruediv", "idiv", "divide", "true_divide"), "div"),
    **dict.fromkeys(("concat", "concatenate"), "cat"),
    **{"ipow": "pow", "rtruediv": "rdiv", "negative": "neg", "absolute": "abs", "clip": "clamp"},
    **{"swapaxes": "transpose", "expand_as": "expand", "broadcast_to": "expand"},
}
_AS_WRITTEN = set("linear view flatten squeeze unsqueeze permute expand clone contiguous".split())
_AKIN = {
    **dict.fromkeys(("conv1d", "conv2d", "conv3d"), "conv"),
    **dict.fromkeys(("max_pool1d", "max_pool2d", "max_pool3d"), "max_pool"),
    **dict.fromkeys(("getitem", "embedding", "gather", "index_select"), "index"),
}
"""Operations that have no rule here, but that one of our sentences explains."""
_WRITTEN = {"getitem": "[ ]", "setitem": "[ ] =", "multi_head_attention_forward": "attention"}
