"""The compiler and its peers. Each gives a function that returns the loss and the gradients."""

import gc
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
from harness import Row, race

from gradwire import autograd as ag
from gradwire.autograd import Value

QUICK = {"rounds": 5, "slot": 0.03}


def flatten(arrays):
    return np.concatenate([np.asarray(array).ravel() for array in arrays])


def library(module, **own):
    """The functions that the problems use, under one set of names."""

    def scan(step, h, X):
        for t in range(X.shape[1]):
            h = step(h, X[:, t : t + 1])
        return h

    shared = {name: getattr(module, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh")}
    shared |= {"scan": scan, "affine": lambda X, W, b: X @ W + b, "mean": lambda x: x.mean()}
    return SimpleNamespace(**shared | own)


def make_kernel(problem):
    params = [Value(x) for x in problem.theta]
    p = [array.tolist() for array in problem.split(np.array(params, dtype=object))]
    return ag.jit(lambda *row: problem.scalar(p, *row), params)


def with_jit(problem):
    value_and_grad, arguments = make_kernel(problem).value_and_grad, (problem.theta, *problem.data)
    return lambda: value_and_grad(*arguments)


def with_tensor(problem):
    p = [ag.Tensor(array) for array in problem.split(problem.theta)]
    lib = library(ag, relu=ag.relu)

    def step():
        loss = problem.matrix(lib, p, *problem.data)
        return loss.data, ag.gradients(loss, p)

    return step


def with_numpy(problem):
    p = [array[()] for array in problem.split(problem.theta)]
    return lambda: problem.by_hand(p, *problem.data)


def cast(arrays, dtype):
    return [array.astype(dtype) for array in arrays]


def with_jax(problem, unroll=False, dtype=np.float64):
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def scan(step, h, X):
        h, steps = h.astype(dtype), X.T[..., None]
        return jax.lax.scan(lambda h, x: (step(h, x), None), h, steps, unroll=unroll)[0]

    lib = library(
        jnp,
        relu=jax.nn.relu,
        scan=scan,
        cross_entropy=lambda scores, Y: -(jax.nn.log_softmax(scores) * Y).sum(1).mean(),
    )
    # A list of scalars travels fastest as one array.
    theta, *data = cast([problem.theta, *problem.data], dtype)
    p = problem.split(theta) if any(problem.shapes) else theta
    arguments = jax.block_until_ready(jax.device_put((p, *data)))
    compiled = jax.jit(jax.value_and_grad(lambda p, *data: problem.matrix(lib, p, *data)))

    def step():
        result = compiled(*arguments)
        result[0].block_until_ready()
        return result

    return step


def with_torch(problem, dtype=np.float64):
    import torch

    lib = library(
        torch,
        relu=torch.relu,
        affine=lambda X, W, b: torch.addmm(b, torch.as_tensor(X, dtype=W.dtype), W),
        cross_entropy=torch.nn.functional.cross_entropy,
    )
    theta, *data = cast([problem.theta, *problem.data], dtype)
    p = [torch.tensor(array, requires_grad=True) for array in problem.split(theta)]
    data = [torch.tensor(array) for array in data]

    def step():
        loss = problem.matrix(lib, p, *data)
        return loss.detach(), torch.autograd.grad(loss, p)

    return step


def casadi_function(problem, symbols):
    import casadi as ca

    def cross_entropy(scores, Y):
        return ca.sum1(ca.log(ca.sum2(ca.exp(scores))) - ca.sum2(scores * Y)) / Y.shape[0]

    lib = library(
        ca,
        relu=lambda x: ca.fmax(x, 0),
        mean=lambda x: ca.sum1(x) / x.shape[0],
        affine=lambda X, W, b: ca.mtimes(X, W) + ca.repmat(b, X.shape[0], 1),
        cross_entropy=cross_entropy,
    )
    theta = getattr(ca, symbols).sym("theta", len(problem.theta))
    places = [np.atleast_2d(x) for x in problem.split(np.arange(len(problem.theta)))]
    p = [ca.reshape(theta[x.ravel("F").tolist()], *x.shape) for x in places]
    loss = problem.matrix(lib, p, *map(ca.DM, problem.data))  # the data are constants
    return ca.Function("loss", [theta], [loss, ca.densify(ca.gradient(loss, theta))])


def with_casadi(problem, symbols, buffers=False):
    import casadi as ca

    function, theta = casadi_function(problem, symbols), ca.DM(problem.theta)
    if not buffers:
        return lambda: function.call([theta])
    buffer, evaluate = function.buffer()
    result = np.zeros(1), np.zeros(len(problem.theta))
    buffer.set_arg(0, memoryview(problem.theta))
    for index, array in enumerate(result):
        buffer.set_res(index, memoryview(array))
    return lambda keep=(buffer, function): evaluate() or result


def with_micrograd(problem):
    from micrograd.engine import Value
    from micrograd.nn import MLP

    p = problem.split(problem.theta)
    model = MLP(len(p[0]), [len(b) for b in p[1::2]])
    for layer, W, b in zip(model.layers, p[::2], p[1::2]):
        for neuron, weights, bias in zip(layer.neurons, W.T.tolist(), b.tolist()):
            neuron.w, neuron.b = [*map(Value, weights)], Value(bias)
    X, Y = (array.tolist() for array in problem.data)

    def step():
        model.zero_grad()
        loss = sum((1 + -y * model([*map(Value, x)])).relu() for x, (y,) in zip(X, Y)) / len(X)
        loss.backward()

    return step


def peers(problem):
    """Every peer, and each way of writing it that could be its fastest."""
    found = {"JAX": with_jax(problem), "PyTorch": with_torch(problem), "NumPy": with_numpy(problem)}
    if "RNN" in problem.title:
        found["JAX, unrolled"] = with_jax(problem, unroll=True)
    if problem.data:
        found["CasADi MX"] = with_casadi(problem, "MX", buffers=True)
    if problem.data and len(problem.data[0]) * len(problem.theta) < 50_000:
        found["CasADi SX"] = with_casadi(problem, "SX", buffers=True)
    if not problem.data:
        found["CasADi"] = with_casadi(problem, "SX")
    return found


def in_float32(problem):
    """The peers whose default it is."""
    found = {"JAX": with_jax(problem, dtype=np.float32), "PyTorch": with_torch(problem, np.float32)}
    if "RNN" in problem.title:
        found["JAX, unrolled"] = with_jax(problem, True, np.float32)
    return found


def checked(ours, others, rtol=1e-9):
    loss, gradient = ours()
    for name, step in others.items():
        theirs, slopes = step()
        slopes = flatten(slopes if isinstance(slopes, (list, tuple)) else [slopes])
        np.testing.assert_allclose(flatten([theirs]), loss, rtol, err_msg=name)
        np.testing.assert_allclose(slopes, gradient, 0, rtol * abs(gradient).max(), err_msg=name)
    gc.freeze()  # or every collection would go through all of JAX and PyTorch
    return others


def beside(work, ours, doubles, singles, target=None):
    """Two rows from one race: against the best peer in float64, and the best in float32."""
    singles = {f"{name} in float32": step for name, step in singles.items()}
    seconds = race({"": ours, **doubles, **singles}, **QUICK)
    for names, aim in ((doubles, target), (singles, None)):
        best = min(names, key=seconds.get)
        yield Row(work, seconds[""], best, seconds[best], aim)


def in_new_process(script, *arguments):
    """The seconds that a script prints when it is run with these arguments: the best of two."""
    command = [sys.executable, script, *arguments]
    return min(float(subprocess.check_output(command)) for _ in range(2))
