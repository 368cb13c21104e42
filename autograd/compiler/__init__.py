"""`ag.jit`: scalar code for one example becomes vector machine code for a batch.

The way through, one file a step:

- `trace` runs the function on Values and writes down its gates, under the eye of `guard`;
- `program` adds the backward pass, from the gates' own derivatives;
- `fuse` drops dead work and finds the sums of products, and `schedule` orders what is left;
- `emit` spells the schedule in LLVM's language, with `steps`, `formulas` and `elementary`, on
  top of `ir` and `lanes`;
- `machine` compiles that, and `native` runs it;
- `kernel` is what the user holds, `result` the Value that it returns, and `slots` their loops;
- `watch` and `checks` tell the kernel when a variable has changed, so that it traces again.
"""

from .kernel import Kernel, jit

__all__ = ["Kernel", "jit"]
