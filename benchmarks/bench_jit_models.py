"""The compiler on the classroom's models, beside the faster of JAX and PyTorch.

We compute in float64. The targets are for peers in float64; their float32 is reported too.
"""

import sys
import time
from unittest import mock

import numpy as np
from harness import Row, race
from jit_contestants import QUICK, beside, checked, in_new_process
from jit_models import WORKLOADS

from gradwire import autograd as ag
from gradwire import nn
from gradwire.nn import training

PRECISIONS = (np.float64, np.float32)
BATCHES = 50  # in an epoch of `fit`


def cast(work, dtype):
    data = [x.astype(dtype) if x.dtype.kind == "f" else x for x in (work.X, work.y)]
    return [array.astype(dtype) for array in work.arrays], *data


def with_jit(work):
    value_and_grad = ag.jit(*work.example()).value_and_grad
    arguments = work.theta, work.X.astype(float), work.y.astype(float)
    return lambda: value_and_grad(*arguments)


def with_jax(work, forward, dtype, train=False, scan=False):
    """With `scan`, a call is a whole epoch, as one of ours can be."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def loss(p, X, y):
        outputs = forward(p, X)
        if work.y.dtype.kind == "f":
            return ((outputs - y) ** 2).mean()
        return -jnp.take_along_axis(jax.nn.log_softmax(outputs), y[..., None], -1).mean()

    def adam(state, X, y):
        p, m, v, t = state
        value, g = jax.value_and_grad(loss)(p, X, y)
        m = [0.9 * a + 0.1 * b for a, b in zip(m, g)]
        v = [0.999 * a + 0.001 * b * b for a, b in zip(v, g)]
        short1, short2 = 1 - 0.9**t, 1 - 0.999**t
        p = [w - 1e-3 * a / short1 / (jnp.sqrt(b / short2) + 1e-8) for w, a, b in zip(p, m, v)]
        return value, (p, m, v, t + 1)

    def epoch(state, X, y):
        return jax.lax.scan(lambda state, batch: adam(state, *batch)[::-1], state, (X, y))[::-1]

    p, *data = cast(work, dtype)
    data = [np.stack([x] * BATCHES) for x in data] if scan else data
    p, X, y = jax.block_until_ready(jax.device_put((p, *data)))
    if train:
        compiled = jax.jit(epoch if scan else adam, donate_argnums=0)
        p = p, [0 * w for w in p], [0 * w for w in p], jnp.ones((), dtype)
    else:
        compiled = jax.jit(jax.value_and_grad(loss))

    def step():
        nonlocal p
        value, result = compiled(p, X, y)
        p = result if train else p
        return value.block_until_ready(), result

    return step


def with_torch(work, dtype, train=False):
    import torch
    import torch.nn.functional as F

    arrays, X, y = cast(work, dtype)
    p, X, y = [torch.tensor(x, requires_grad=True) for x in arrays], *map(torch.tensor, (X, y))
    optimizer = torch.optim.Adam(p, fused=True)

    def step():
        outputs = work.in_torch(p, X)
        if work.y.dtype.kind == "f":
            loss = F.mse_loss(outputs, y)
        else:
            loss = F.cross_entropy(outputs.flatten(0, -2), y.flatten())
        if not train:
            return loss.detach(), torch.autograd.grad(loss, p)
        optimizer.zero_grad()
        loss.backward()
        return optimizer.step()

    return step


def peers(work, dtype, train=False):
    found = {"PyTorch": with_torch(work, dtype, train)}
    for name, forward in zip(["JAX", "JAX, unrolled"], work.in_jax):
        found[name] = with_jax(work, forward, dtype, train)
    return found


def fit_step(work, batches=BATCHES, scheduled=False):
    """Seconds for each step of `fit`, in its best epoch.

    The clock is read as each epoch joins the history. A callback would add work of its own.
    """
    X, y = (np.concatenate([x] * batches) for x in (work.X, work.y))
    optimizer, clock, record = nn.optim.Adam(work.model.parameters()), [], training._record
    options = {"epochs": 30, "batch_size": len(work.X), "progress": False}
    if scheduled:
        options["scheduler"] = nn.optim.lr_scheduler.ExponentialLR(optimizer, 0.99)

    def timed_record(*arguments):
        record(*arguments)
        clock.append(time.perf_counter())

    with mock.patch.object(training, "_record", timed_record):
        nn.fit(work.model, X, y, work.loss, optimizer, jit=True, **options)
    return np.diff(clock[-20:]).min() / batches


def first_call(contestant, number):
    """Tracing, compiling and one call. Ours includes loading llvmlite; JAX is loaded before."""
    work = WORKLOADS[int(number)]()
    step = with_jax(work, work.in_jax[0], np.float64) if contestant == "jax" else None
    start = time.perf_counter()
    (step or with_jit(work))()
    return time.perf_counter() - start


def rows():
    for number, make in enumerate(WORKLOADS):
        work = make()
        ours = with_jit(work)
        doubles, singles = (peers(work, dtype) for dtype in PRECISIONS)
        doubles, singles = checked(ours, doubles), checked(ours, singles, 1e-3)
        yield from beside(work.title, ours, doubles, singles, work.target)

        ours, title = fit_step(work), f"a step of `fit` with Adam: {work.title}"
        alone = fit_step(work, 1, scheduled=True)  # which goes back to Python after each step
        for dtype in PRECISIONS:
            seconds, double = race(peers(work, dtype, train=True), **QUICK), dtype is np.float64
            if double:
                best = min(seconds, key=seconds.get)
                yield Row(f"{title}, with a scheduler at each", alone, best, seconds[best], 2)
            epoch = with_jax(work, work.in_jax[0], dtype, train=True, scan=True)
            seconds["JAX, an epoch in one scan"] = race({"": epoch}, **QUICK)[""] / BATCHES
            best = min(seconds, key=seconds.get)
            peer = best if double else f"{best} in float32"
            yield Row(title, ours, peer, seconds[best], 2 if double else None)

        ours, jax = (in_new_process(__file__, name, str(number)) for name in ("jit", "jax"))
        yield Row(f"first call: {work.title}", ours, "JAX", jax, 1)


if __name__ == "__main__":
    print(first_call(*sys.argv[1:]))
