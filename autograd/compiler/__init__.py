"""`ag.jit`: code for one example becomes vector machine code for a batch.

The way through, in order:

- `tracer` runs the function and writes its gates on a `scalar_tape`, with `unroll` for arrays;
- `fuse` finds the dot products, `lowered` and `simplified` shorten the rest, and `reverse` adds
  the backward pass;
- `schedule` orders the work, and `memory` gives each number a place;
- `emit` writes that for LLVM, with `routines`, `formulas`, `elementary`, `lanes` and `builder`;
- `machine` compiles it, and `native` runs it, with `workers` on the other cores.

For `fit`, `step_loop` takes many steps in one call, and `elementwise` compiles the optimizer.

`kernel` is what the user holds, and `result` the node that it returns. `watch` tells the kernel
when a variable has changed, and `compilation` then decides whether to compile again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from ..node import Node

if TYPE_CHECKING:
    from .kernel import Kernel


def jit(fn: Callable[..., Any], params: Iterable[Node] = ()) -> Kernel:
    """Compile `fn`, the loss of one example, together with its gradient at `params`.

    Calling the kernel gives the mean over the rows of its arguments. `fn` gets a Value from each
    1-D argument. A longer row is a list of Values, or a Tensor if any of `params` is one.

    >>> w = Value(1.0)
    >>> kernel = ag.jit(lambda x, y: (w * x - y) ** 2, [w])
    >>> loss = kernel([1.0, 2.0], [3.0, 6.0])
    >>> loss.backward()
    >>> loss.data, w.grad
    (10.0, -10.0)
    """
    from .kernel import Kernel  # it needs llvmlite, which is optional

    return Kernel(fn, params)
