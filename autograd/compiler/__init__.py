"""`ag.jit`: code for one example becomes vector machine code for a batch.

The way through, in order:

- `tracer` runs the function and writes its gates on a `tape`; `unroll` turns arrays into gates;
- `fuse` finds the dot products, `passes` simplifies, and `reverse` adds the backward pass;
- `schedule` orders the work, and `memory` gives each number a place;
- `emit` writes that for LLVM, with `routines`, `formulas`, `elementary`, `lanes` and `builder`;
- `machine` compiles it, and `native` runs it.

`kernel` is what the user holds, and `result` the node that it returns. `watch` tells the kernel
when a variable has changed, and `compilation` then decides whether to compile again.
"""

from .kernel import Kernel, jit

__all__ = ["Kernel", "jit"]
