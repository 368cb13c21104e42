"""`network`, and the Network that it gives."""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Mapping
from functools import reduce
from numbers import Real
from typing import TYPE_CHECKING, Any

from ..layout.labels import Look
from ..paint.diagram import Diagram
from ..readers.roots import read
from ..readers.variables import is_node
from ..traces.trace import Trace
from .labelling import Labels
from .network_picture import Sketch
from .objective import objective_of
from .pen import Style
from .scalar_neurons import scalar_layers
from .tensor_neurons import has_matrix_product, tensor_layers
from .unrolling import has_small_arrays_of_weights, unrolled

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Network(Diagram):
    """A picture of a neural network. `viz.walkthrough` and `viz.worksheet` take it as their root.

    `sizes` counts the inputs, and then the neurons of each layer.
    """

    def __init__(
        self,
        trace: Trace,
        example: int,
        rate: float,
        precision: int | None,
        gradients: bool,
        theme: str | None,
        has_loss: bool = True,
    ) -> None:
        find = tensor_layers if has_matrix_product(trace) else scalar_layers
        if find is scalar_layers and has_small_arrays_of_weights(trace):
            trace, _ = unrolled(trace)
        self.trace, self.layers, self.rate = trace, find(trace, example), rate
        objective = objective_of(trace, self.layers)
        self.objective = objective if has_loss else None
        self.labels = Labels(self.layers, self.objective)
        self.sizes = self.layers.sizes
        look = Look((4 if sum(self.sizes) <= 6 else 3) if precision is None else precision)
        self._gradients = gradients and self.layers.gradients is not None
        sketch = self.sketch(Style(look.precision, self._gradients))
        super().__init__(None, sketch.picture(self._notes(), self._title), theme, look)

    def sketch(self, style: Style) -> Sketch:
        return Sketch(self.layers, self.objective, self.labels, style)

    @property
    def _title(self) -> str:
        return f"A {'-'.join(map(str, self.sizes))} network"

    def _notes(self) -> list[str]:
        layers, labels, notes = self.layers, self.labels, []
        top = labels[self.objective.loss if self.objective else layers.neurons[-1][0].out]
        if self._gradients:
            whose = f" of {top}" if self.objective or layers.outputs.size == 1 else ""
            notes.append(
                f"Values are blue, and gradients{whose} orange. "
                "δ is the gradient at a neuron’s weighted sum."
            )
            uses = Counter(neuron.bias for layer in layers.neurons for neuron in layer)
            if any(bias and bias.gradient is not None and n > 1 for bias, n in uses.items()):
                notes[0] += " A shared bias gets the sum of its neurons’ δ."
        if self.objective and self.objective.link in ("softmax", "sigmoid"):
            notes.append(
                f"p is the {self.objective.link} of the outputs, and the loss its cross-entropy."
            )
        if (count := len(layers.outputs)) > 1:
            notes.append(f"The circles show example {layers.example} of a batch of {count:,}.")
            if self.objective:
                whole = f"{top} and the weights’ gradients are" if self._gradients else f"{top} is"
                notes[-1] += f" {whole} for the whole batch."
        if not all(layer[0].weights[0].is_known for layer in layers.neurons):
            notes.append("Grey edges belong to a matrix that was too large to record.")
        if self._gradients and any(wire.theirs is not None for wire in self.trace.order):
            notes.append("Your engine stored other gradients than these; viz.draw shows where.")
        return notes

    def _dot(self) -> str:
        from .network_digraph import network_dot

        return network_dot(self.sketch(Style(self.look.precision, self._gradients)))

    def __repr__(self) -> str:
        return f"<Network: {'-'.join(map(str, self.sizes))}; .save('network.svg') writes it>"


def network(
    root: Any,
    *,
    example: int = 0,
    rate: float = 0.5,
    gradients: bool = True,
    precision: int | None = None,
    theme: str | None = None,
    names: Mapping[Any, str] | None = None,
    ax: Axes | None = None,
) -> Network:
    """The neurons behind `root` as circles, with the weights on the edges between them.

    `root` is a loss, an output, or a list of outputs. `example` picks one of a batch. `rate` is
    the learning rate of the update that ends its walkthrough. The rest is as in `viz.draw`.

    >>> model = nn.MLP(2, [3, 1], activation="tanh")
    >>> loss = (model([1.0, -2.0]) - 0.5) ** 2
    >>> viz.network(loss)
    <Network: 2-3-1; .save('network.svg') writes it>
    """
    if not (isinstance(rate, Real) and 0 < rate < math.inf):
        raise ValueError(f"rate is a learning rate above 0, such as 0.5; got {rate!r}")
    if gradients not in (True, False):
        raise ValueError(f"gradients is True or False; got {gradients!r}")
    if hasattr(type(root), "parameters"):
        raise TypeError("viz.network draws what a model computed: pass model(x), or a loss")
    several = isinstance(root, (list, tuple)) and len(root) > 0 and all(map(is_node, root))
    has_loss = not several or len(root) == 1
    if several:  # their sum has all of them behind it, and is not drawn
        root = reduce(operator.add, root)
    trace = read(root, gradients=has_loss, names=names).trace
    if trace.forward_from is not None:
        raise ValueError("viz.network shows a backward pass, and this Trace is of forward mode")
    drawn = Network(trace, example, float(rate), precision, gradients, theme, has_loss)
    if ax is not None:
        drawn.plot(ax)
    return drawn
