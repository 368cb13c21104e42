"""How `np.exp(x)` reaches a gate, and how all that would drop a gradient is refused."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

import numpy as np

from ..scope import leaves_the_graph


class NumPyProtocols:
    """Sends a NumPy function to the entry for it in `numpy_functions`."""

    __slots__ = ()
    numpy_functions: ClassVar[dict[Any, Callable[..., Any]]]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        if method != "__call__":
            self._refuse(f"np.{ufunc.__name__}.{method}")
        if not kwargs and ufunc in self.numpy_functions:  # the usual case, as in `X[0, 0] * w`
            return self.numpy_functions[ufunc](*args)
        (out,) = kwargs.pop("out", (None,))
        if kwargs or not (out is None or (isinstance(out, np.ndarray) and out.dtype == object)):
            self._refuse(f"np.{ufunc.__name__} with options, or in place as in `array += x`,")
        result = self.__array_function__(ufunc, tuple(map(type, args)), args, {})
        if out is None or result is NotImplemented:
            return result
        out[...] = result
        return out

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function in self.numpy_functions:
            return self.numpy_functions[function](*args, **kwargs)
        if any(function in getattr(kind, "numpy_functions", ()) for kind in types):
            return NotImplemented  # another operand knows it
        self._refuse(f"gradwire does not record np.{function.__name__}, so it")

    def _refuse(self, what: str) -> NoReturn:
        numbers = "numbers" if getattr(self, "ndim", 0) else "number"
        raise TypeError(
            f"{what} would drop the gradient of this {type(self).__name__}. To keep it, use "
            "operators, indexing and gradwire's own functions (ag.exp, ag.log, ag.sum, ...), or "
            f"declare an ag.Gate or an ag.Op. For the bare {numbers}, use .data"
        )

    def __float__(self) -> float:
        self._refuse("float(), or a function such as math.exp that calls it,")

    def __int__(self) -> int:
        leaves_the_graph("index")
        self._refuse("int()")

    def __round__(self, digits: int | None = None) -> Any:
        self._refuse("round()")
