"""Every array operation through one set of checks, on shapes that Hypothesis makes.

A case draws shapes and options, and gives a function written with NumPy's own spelling. On
arrays that function is the oracle for the values; finite differences are the oracle for the rest.
"""

import numpy as np
import pytest
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from gradwire import autograd as ag
from gradwire.autograd import Tensor, gates
from gradwire.autograd.backward import topological_order


def shapes(min_dims=0, min_side=0):
    return hnp.array_shapes(min_dims=min_dims, max_dims=3, min_side=min_side, max_side=3)


def broadcasting(function, count, signature=None):
    def case(draw):
        options = {"signature": signature} if signature else {"num_shapes": count}
        drawn = hnp.mutually_broadcastable_shapes(max_dims=2, min_side=0, max_side=3, **options)
        return function, draw(drawn).input_shapes

    return case


def reducing(function, min_side=1, **options):
    def case(draw):
        shape = draw(shapes(min_side=min_side))
        one = st.integers(-len(shape), len(shape) - 1) if shape else st.none()
        axis, keep = draw(st.none() | one | hnp.valid_tuple_axes(len(shape))), draw(st.booleans())
        return lambda x: function(x, axis=axis, keepdims=keep, **options), [shape]

    return case


def on_axis(function, count=1, min_side=0):
    def case(draw):
        shape = draw(shapes(1, min_side))
        axis = draw(st.integers(-len(shape), len(shape) - 1))
        return lambda *x: function(*x, axis=axis), [shape] * count

    return case


def with_option(function, options, **limits):
    def case(draw):
        shape = draw(shapes(**limits))
        option = draw(options(shape))
        return lambda x: function(x, option), [shape]

    return case


def fixed(function, *shapes):
    return lambda draw: (function, shapes)


def either(ours, oracle):
    return lambda x, **options: (ours if isinstance(x, Tensor) else oracle)(x, **options)


def einsum(subscripts, *shapes):
    return fixed(lambda *x: np.einsum(subscripts, *x), *shapes)


def read(x, key):
    return x[key]


CASES = {
    **{
        name: broadcasting(gate, len(gate.derivatives))
        for name, gate in ag.GATES.items()
        if gate not in gates.COMPARISONS
    },
    "arcsin": broadcasting(lambda x: np.arcsin(x * 0.4), 1),
    "arccos": broadcasting(lambda x: np.arccos(x * 0.4), 1),
    "tan": broadcasting(lambda x: np.tan(x * 0.5), 1),
    "matmul": broadcasting(np.matmul, 2, np.matmul.signature),
    "matmul, batch by matrix": fixed(np.matmul, (2, 3, 2), (2, 4)),
    "dot": fixed(np.dot, (2, 3), (3,)),
    "outer": fixed(np.outer, (2,), (3,)),
    "sum": reducing(np.sum, 0),
    **{f.__name__: reducing(f) for f in (np.mean, np.max, np.min, np.var)},
    "prod": reducing(np.prod, 0),
    "repeat": on_axis(lambda x, axis: np.repeat(x, 2, axis)),
    "repeat unevenly": fixed(lambda x: np.repeat(x, [2, 0, 1, 3]), (2, 2)),
    "tile": with_option(np.tile, lambda s: st.sampled_from([2, (1, 2), (2, 1, 1, 1), 0])),
    "flip": with_option(np.flip, lambda s: st.none() | hnp.valid_tuple_axes(len(s))),
    "roll": on_axis(lambda x, axis: np.roll(x, -4, axis)),
    "roll of all": fixed(lambda x: np.roll(x, 1) * np.roll(x, (1, 2), (0, 1)), (2, 3)),
    **{
        f"{f.__name__} {shape} {k}": fixed(lambda x, f=f, k=k: f(x, k), shape)
        for k in (-3, 0, 1)
        for f, shape in [
            (np.diag, (2,)),
            (np.diag, (2, 3)),
            (np.trace, (3, 2, 2)),
            (np.tril, (2, 3)),
            (np.triu, (2, 2, 3)),
        ]
    },
    "trace of the last two": fixed(lambda x: np.trace(x, 1, -1, -2), (2, 3, 2)),
    "std": fixed(lambda x: np.std(x, axis=1, ddof=1), (2, 3)),
    "norm": on_axis(np.linalg.norm),
    "norm of all": fixed(np.linalg.norm, (2, 3)),
    **{
        f"norm {p}": on_axis(lambda x, axis, p=p: np.linalg.norm(x - 1, p, axis), min_side=1)
        for p in (1, 2, 3, np.inf)
    },
    "logsumexp": reducing(either(ag.logsumexp, lambda x, **how: np.log(np.exp(x).sum(**how)))),
    "softmax": on_axis(either(ag.softmax, scipy.special.softmax), min_side=1),
    "log_softmax": on_axis(either(ag.log_softmax, scipy.special.log_softmax), min_side=1),
    "cumsum": on_axis(np.cumsum),
    "cumsum of all": fixed(np.cumsum, (2, 2)),
    "reshape": with_option(np.reshape, lambda s: st.permutations(s)),
    "ravel": fixed(lambda x: np.ravel(x.T), (2, 3)),
    "transpose": with_option(np.transpose, lambda s: st.none() | st.permutations(range(len(s)))),
    "swapaxes": on_axis(lambda x, axis: np.swapaxes(x, 0, axis)),
    "squeeze": with_option(np.squeeze, lambda s: st.none()),
    "expand_dims": with_option(np.expand_dims, lambda s: st.sampled_from([0, -1, (0, -1)])),
    "broadcast_to": broadcasting(
        lambda x, y: np.broadcast_to(x, np.broadcast_shapes(x.shape, y.shape)), 2
    ),
    "astype": fixed(lambda x: x.astype(x.dtype), (2,)),
    "stack": on_axis(lambda x, y, axis: np.stack([x, y, x], axis), 2),
    "concatenate": on_axis(lambda x, y, axis: np.concatenate([x, y, x], axis), 2),
    "hstack, vstack": fixed(lambda x, y: np.vstack([np.hstack([x, x]), y]), (1,), (2, 2)),
    "split": on_axis(lambda x, axis: np.split(x, [1, 2], axis)[1]),
    "split evenly": fixed(lambda x: np.multiply(*np.split(x, 2, axis=1)), (2, 4)),
    "pad": with_option(np.pad, lambda s: st.sampled_from([0, 1, (0, 2)]), min_dims=1),
    "pad with a constant": fixed(lambda x: np.pad(x, [(1, 0), (0, 2)], constant_values=5), (2, 2)),
    **{
        f"pad {mode}": fixed(lambda x, mode=mode: np.pad(x, (1, 2), mode), (2, 3))
        for mode in ("edge", "reflect", "symmetric", "wrap")
    },
    "basic index": with_option(read, lambda s: hnp.basic_indices(s, allow_newaxis=True)),
    "boolean index": with_option(read, lambda s: hnp.arrays(bool, s[:2]), min_dims=1),
    "fancy index": with_option(read, hnp.integer_array_indices, min_dims=1, min_side=1),
    "rows, repeated": fixed(lambda x: x[[[2, -1], [0, 2]]], (3, 2)),
    "mixed index": fixed(lambda x: x[1:, [0, 0, 1], None] * x[-1, 0] + x.sum(), (3, 2)),
    "no rows": fixed(lambda x: x[[]], (3, 2)),
    "einsum ij,jk": einsum("ij,jk", (2, 3), (3, 2)),
    "einsum trace": einsum("ii", (3, 3)),
    "einsum diagonal": einsum("iij,k->ik", (2, 2, 3), (2,)),
    "einsum three": einsum("i, ij, j ->", (2,), (2, 3), (3,)),
    "einsum ellipsis": einsum("...ij,...j->...i", (2, 1, 2, 3), (2, 3)),
    "einsum size one": einsum("ij,ij->i", (2, 1), (2, 3)),
    "einsum scalar": einsum(",ji", (), (2, 3)),
}


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=12)
@given(st.data())
def test_operation(name, data):
    function, input_shapes = CASES[name](data.draw)
    rng = np.random.default_rng(0)
    arrays = [np.asarray(rng.uniform(0.3, 2, shape)) for shape in input_shapes]
    expected = np.asarray(function(*arrays))
    np.testing.assert_allclose(function(*map(Tensor, arrays)).data, expected, 1e-12, strict=True)

    weights = rng.normal(size=expected.shape)
    everything = tuple(range(len(arrays)))
    gradient = ag.grad(lambda *x: (ag.sin(function(*x)) * weights).sum(), everything)
    assert ag.gradcheck(function, *arrays)
    assert ag.gradcheck(gradient, *arrays)

    def repeated(*x):  # enough rows for `jacobian` to take them all in one pass
        return ag.stack([function(*x)] * 4)

    leaves = list(map(Tensor, arrays))
    plain = ag.gradients(function(*leaves), leaves, upstream=weights)
    for block, row in zip(ag.jacobian(repeated, everything)(*arrays), plain):
        np.testing.assert_allclose(np.tensordot(weights, block[3], weights.ndim), row, 1e-9, 1e-12)

    moves = [np.asarray(rng.normal(size=shape)) for shape in input_shapes]
    for f in (function, lambda *x: gradient(*x)[0]):
        ends = [f(*[np.asarray(x + h * m) for x, m in zip(arrays, moves)]) for h in (1e-6, -1e-6)]
        slope = (ends[0] - ends[1]) / 2e-6
        np.testing.assert_allclose(ag.jvp(f, arrays, moves)[1], slope, 1e-5, 1e-7, strict=True)

    singles = [Tensor(x.astype(np.float32)) for x in arrays]
    output = function(*singles)
    output.backward(weights)
    assert output.dtype == np.float32
    assert [(x.grad.dtype, x.grad.shape) for x in singles] == [(x.dtype, x.shape) for x in singles]


@settings(max_examples=1)
@given(st.data())
def test_the_cases_reach_every_built_in_operation(data):
    reached = set()
    for case in CASES.values():
        function, input_shapes = case(data.draw)
        inputs = [Tensor(np.ones(shape)) for shape in input_shapes]
        slopes = ag.gradients((function(*inputs) ** 2).sum(), inputs, create_graph=True)
        reached |= {node.gate for slope in slopes for node in topological_order(slope)}
    assert set(ag.OPS.values()) <= reached
